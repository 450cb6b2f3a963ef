// SPDX-License-Identifier: GPL-2.0
/* Fast registration, invalidation, and what a key does not reach. */
#include "link.h"

struct layout {
	u32 page_size;
	/* Zero for as many as the device allows. */
	u32 pages;
	/* Bytes left out of the first page and of the last. */
	u32 head, tail;
	/* Further bytes that ib_map_mr_sg() is told to skip. */
	u32 sg_offset;
	/* Replaces the address of the first page, unless it is negative. */
	s64 base;
};

enum { LONGEST, OFFSETS, ONE_BYTE, PAGES_64K, PAGES_512K, MOVED, MOVED_TO_ZERO };

static const struct layout layouts[] = {
	[LONGEST]	= { SZ_4K, 0, .base = -1 },
	[OFFSETS]	= { SZ_4K, 5, 1001, 77, 13, .base = -1 },
	[ONE_BYTE]	= { SZ_4K, 1, SZ_4K - 1, .base = -1 },
	[PAGES_64K]	= { SZ_64K, 3, 50001, 40003, .base = -1 },
	[PAGES_512K]	= { SZ_512K, 2, SZ_512K - 9001, SZ_512K - 5003, .base = -1 },
	[MOVED]		= { SZ_4K, 4, 123, 456, .base = 0x123400000000 },
	[MOVED_TO_ZERO]	= { SZ_4K, 4, .base = 0 },
};

/* A region whose pages lie backwards in a block of memory. */
struct region {
	struct layout layout;
	size_t block_size;
	u8 *block;
	u32 length;
	struct scatterlist *sg;
};

static u8 *page_of(const struct region *region, u8 *block, u32 index)
{
	return block + (size_t)(region->layout.pages - 1 - index) * region->layout.page_size;
}

static void lay_out(struct region *region, struct end *end, const struct layout *layout)
{
	u32 pages = layout->pages ?: end->device->attrs.max_fast_reg_page_list_len;

	region->layout = *layout;
	region->layout.pages = pages;
	/* Such a size is aligned to itself. */
	region->block_size = roundup_pow_of_two((size_t)pages * layout->page_size);
	region->block = test_alloc(region->block_size);
	region->length = pages * layout->page_size - layout->head - layout->tail -
			 layout->sg_offset;
	region->sg = test_alloc(pages * sizeof(*region->sg));
	sg_init_table(region->sg, pages);
	for (u32 i = 0; i < pages; i++) {
		u32 start = i ? 0 : layout->head;
		u32 stop = layout->page_size - (i == pages - 1 ? layout->tail : 0);

		sg_set_buf(&region->sg[i], page_of(region, region->block, i) + start, stop - start);
	}
	require_equal(ib_dma_map_sg(end->device, region->sg, pages, DMA_BIDIRECTIONAL), pages);
}

static void map_region(struct region *region, struct ib_mr *mr)
{
	const struct layout *layout = &region->layout;
	unsigned int skipped = layout->sg_offset;

	require(mr->device->attrs.page_size_cap & layout->page_size);
	require_equal(ib_map_mr_sg(mr, region->sg, layout->pages, &skipped, layout->page_size),
		      layout->pages);
	require_equal(mr->length, region->length);
	if (layout->base >= 0)
		mr->iova = layout->base + layout->head + layout->sg_offset;
}

/* The block holds @data in the region's order, and zeros elsewhere. */
static void require_region_holds(const struct region *region, const u8 *data)
{
	u32 offset = region->layout.head + region->layout.sg_offset;
	u8 *expected = test_alloc(region->block_size);

	for (u32 page = 0, done = 0; done < region->length; page++, offset = 0) {
		u32 piece = min(region->length - done, region->layout.page_size - offset);

		memcpy(page_of(region, expected, page) + offset, data + done, piece);
		done += piece;
	}
	require_same(region->block, expected, region->block_size);
}

/* Expects a remote access error. That puts the QPs in Error, so they are replaced. */
static void require_refusal(struct link *link, enum ib_wr_opcode opcode, u64 address, u32 rkey)
{
	require_equal(end_rdma(&link->near, opcode, link->near.buffer, 1, address, rkey),
		      IB_WC_REM_ACCESS_ERR);
	link_renew(link);
}

static void require_reach(struct link *link, const struct ib_mr *mr)
{
	struct end *near = &link->near;

	test_fill(near->buffer, LINK_BUFFER);
	require_ok(end_rdma(near, IB_WR_RDMA_WRITE, near->buffer, LINK_BUFFER, mr->iova, mr->rkey));
	require_same(link->far.buffer, near->buffer, LINK_BUFFER);
}

static void region_carries_data(long variant)
{
	struct link *link = link_open_rc();
	struct end *near = &link->near, *far = &link->far;
	struct region region;
	struct request send;
	u32 start, length;
	struct ib_mr *mr;
	u8 *data;

	lay_out(&region, far, &layouts[variant]);
	mr = end_alloc_mr(far, region.layout.pages);
	map_region(&region, mr);
	end_register(far, mr, LINK_ACCESS);

	data = test_alloc(region.length);
	test_fill(data, region.length);
	require_ok(end_rdma(near, IB_WR_RDMA_WRITE, data, region.length, mr->iova, mr->rkey));
	require_refusal(link, IB_WR_RDMA_WRITE, mr->iova - 1, mr->rkey);
	require_refusal(link, IB_WR_RDMA_WRITE, mr->iova + mr->length, mr->rkey);
	require_region_holds(&region, data);

	length = min_t(u32, LINK_BUFFER - 1, region.length - region.length / 5);
	start = region.length - length;
	require_ok(end_rdma(near, IB_WR_RDMA_READ, near->buffer, length, mr->iova + start,
			    mr->rkey));
	require_same(near->buffer, data + start, length);

	require_ok(end_post_recv(near, near->qp, near->buffer, LINK_BUFFER));
	request_send(&send, (struct ib_sge){ mr->iova, length, mr->lkey });
	require_success(end_run(far, &send), IB_WC_SEND);
	require_success(end_next_completion(near), IB_WC_RECV);
	require_same(near->buffer, data, length);
}

static void one_page_more_is_refused(long variant)
{
	struct link *link = link_open_rc();
	struct end *far = &link->far;
	u32 limit = far->device->attrs.max_fast_reg_page_list_len;
	struct scatterlist *sg = test_alloc((limit + 1) * sizeof(*sg));
	struct ib_mr *mr = ib_alloc_mr(far->pd, IB_MR_TYPE_MEM_REG, limit + 1);

	if (!IS_ERR(mr))
		ib_dereg_mr(mr);
	require_equal(PTR_ERR_OR_ZERO(mr), -EINVAL);

	sg_init_table(sg, limit + 1);
	for (u32 i = 0; i <= limit; i++)
		sg_set_buf(&sg[i], far->buffer, SZ_4K);
	require_equal(ib_dma_map_sg(far->device, sg, limit + 1, DMA_BIDIRECTIONAL), limit + 1);
	mr = end_alloc_mr(far, limit);
	require_equal(ib_map_mr_sg(mr, sg, limit + 1, NULL, SZ_4K), limit);
	require_equal(mr->length, limit * SZ_4K);
	require_equal(ib_map_mr_sg(end_alloc_mr(far, 3), sg, 4, NULL, SZ_4K), 3);
}

static void only_granted_rights_serve(long variant)
{
	struct link *link = link_open_rc();
	struct end *far = &link->far;
	struct ib_mr *mr = end_alloc_mr(far, LINK_BUFFER / SZ_4K);

	require_ok(end_map_buffer(far, mr));
	require_refusal(link, IB_WR_RDMA_READ, mr->iova, mr->rkey);
	mr = end_expose_buffer(far, IB_ACCESS_REMOTE_READ);
	require_refusal(link, IB_WR_RDMA_WRITE, mr->iova, mr->rkey);
	mr = end_expose_buffer(far, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE);
	require_refusal(link, IB_WR_RDMA_READ, mr->iova, mr->rkey);
	require_reach(link, mr);
}

static void valid_region_is_not_registered_again(long variant)
{
	struct link *link = link_open_rc();
	struct ib_mr *mr = end_expose_buffer(&link->far, LINK_ACCESS);
	struct request reg;

	require_ok(end_map_buffer(&link->far, mr));
	request_register(&reg, mr, LINK_ACCESS);
	require_equal(end_run(&link->far, &reg).status, IB_WC_MW_BIND_ERR);
	link_renew(link);
	require_refusal(link, IB_WR_RDMA_READ, mr->iova, mr->rkey);
}

static void local_invalidate(long variant)
{
	struct link *link = link_open_rc();
	struct end *far = &link->far;
	struct ib_mr *mr = end_expose_buffer(far, LINK_ACCESS);
	u32 first_key = mr->rkey;
	struct request request;

	require_reach(link, mr);
	request_invalidate(&request, mr->rkey);
	require_success(end_run(far, &request), IB_WC_LOCAL_INV);
	require_refusal(link, IB_WR_RDMA_READ, mr->iova, mr->rkey);
	request_send(&request, (struct ib_sge){ mr->iova, 1, mr->lkey });
	require_equal(end_run(far, &request).status, IB_WC_LOC_PROT_ERR);
	link_renew(link);

	require_ok(end_map_buffer(far, mr));
	end_register(far, mr, LINK_ACCESS);
	require_refusal(link, IB_WR_RDMA_READ, mr->iova, first_key);
	require_reach(link, mr);
}

/* As iSER and the core's rdma_rw do: the next pages are mapped while the key is still valid. */
static void region_is_recycled_in_one_chain(long variant)
{
	struct link *link = link_open_rc();
	struct end *near = &link->near, *far = &link->far;
	struct ib_mr *mr = end_expose_buffer(far, LINK_ACCESS);
	struct request invalidate, reg;
	struct region region;

	lay_out(&region, far, &layouts[MOVED]);
	map_region(&region, mr);
	request_invalidate(&invalidate, mr->rkey);
	request_register(&reg, mr, LINK_ACCESS);
	invalidate.wr.send_flags = 0;
	invalidate.wr.next = &reg.wr;
	require_success(end_run(far, &invalidate), IB_WC_REG_MR);
	require_ok(end_rdma(near, IB_WR_RDMA_WRITE, near->buffer, region.length, mr->iova,
			    mr->rkey));
	require_region_holds(&region, near->buffer);
}

static struct ib_wc send_with_invalidate(struct link *link, u32 length, u32 key)
{
	struct request send;

	require_ok(end_post_recv(&link->far, link->far.qp, link->far.buffer, LINK_BUFFER));
	request_send(&send, end_sge(&link->near, link->near.buffer, length));
	send.wr.opcode = IB_WR_SEND_WITH_INV;
	send.wr.ex.invalidate_rkey = key;
	return end_run(&link->near, &send);
}

static void remote_invalidate(long length)
{
	struct link *link = link_open_rc();
	struct ib_mr *mr = end_expose_buffer(&link->far, LINK_ACCESS);
	struct ib_wc wc;

	require_success(send_with_invalidate(link, length, mr->rkey), IB_WC_SEND);
	wc = end_next_completion(&link->far);
	require_success(wc, IB_WC_RECV);
	require_equal(wc.wc_flags & (IB_WC_WITH_INVALIDATE | IB_WC_WITH_IMM),
		      IB_WC_WITH_INVALIDATE);
	require_equal(wc.ex.invalidate_rkey, mr->rkey);
	require_equal(wc.byte_len, length);
	require_same(link->far.buffer, link->near.buffer, length);
	require_refusal(link, IB_WR_RDMA_READ, mr->iova, mr->rkey);

	require_ok(end_map_buffer(&link->far, mr));
	end_register(&link->far, mr, LINK_ACCESS);
	require_reach(link, mr);
}

static void dma_key_serves_no_peer(long variant)
{
	struct link *link = link_open_rc();
	struct end *near = &link->near, *far = &link->far;
	u64 address = (uintptr_t)far->buffer;
	u32 key = far->pd->local_dma_lkey;
	u8 *zeros = test_alloc(LINK_BUFFER);
	struct request request;

	memset(far->buffer, 0, LINK_BUFFER);
	memset(near->buffer, 0xff, LINK_BUFFER);
	require_refusal(link, IB_WR_RDMA_WRITE, address, key);
	require_refusal(link, IB_WR_RDMA_READ, address, key);
	request_atomic(&request, IB_WR_ATOMIC_FETCH_AND_ADD,
		       end_sge(near, near->buffer, sizeof(u64)), address, key);
	request.atomic.compare_add = 1;
	require_equal(end_run(near, &request).status, IB_WC_REM_ACCESS_ERR);
	require_same(far->buffer, zeros, LINK_BUFFER);
	require(!memchr_inv(near->buffer, 0xff, LINK_BUFFER));
	link_renew(link);

	/* Nor can the peer take the key away. */
	require_equal(send_with_invalidate(link, 1, key).status, IB_WC_REM_ACCESS_ERR);
	require_equal(end_next_completion(far).status, IB_WC_REM_INV_REQ_ERR);
	link_renew(link);
	require_ok(end_post_recv(far, far->qp, far->buffer, LINK_BUFFER));
	request_send(&request, end_sge(near, near->buffer, LINK_BUFFER));
	require_success(end_run(near, &request), IB_WC_SEND);
	require_success(end_next_completion(far), IB_WC_RECV);
	require_same(far->buffer, near->buffer, LINK_BUFFER);
}

static void there_is_no_global_rkey(long variant)
{
	struct ib_pd *pd = ib_alloc_pd(test_device, IB_PD_UNSAFE_GLOBAL_RKEY);

	if (!IS_ERR(pd))
		ib_dealloc_pd(pd);
	require_equal(PTR_ERR_OR_ZERO(pd), -EOPNOTSUPP);
}

const struct test_case fast_reg_cases[] = {
	{ "a region of max_fast_reg_page_list_len pages", region_carries_data, LONGEST },
	{ "one page more is refused", one_page_more_is_refused },
	{ "a region that starts and ends inside pages", region_carries_data, OFFSETS },
	{ "a region of one byte", region_carries_data, ONE_BYTE },
	{ "a region of 64 KiB pages", region_carries_data, PAGES_64K },
	{ "a region of 512 KiB pages", region_carries_data, PAGES_512K },
	{ "a region with a changed iova", region_carries_data, MOVED },
	{ "a region at iova 0", region_carries_data, MOVED_TO_ZERO },
	{ "a region has no rights but those that REG_MR gave", only_granted_rights_serve },
	{ "REG_MR fails on a valid region", valid_region_is_not_registered_again },
	{ "LOCAL_INV ends both keys", local_invalidate },
	{ "LOCAL_INV and REG_MR in one chain", region_is_recycled_in_one_chain },
	{ "SEND_WITH_INV in one packet", remote_invalidate, 16 },
	{ "SEND_WITH_INV in several packets", remote_invalidate, 10001 },
	{ "a peer reaches nothing through the DMA key", dma_key_serves_no_peer },
	{ "a PD with a global rkey is refused", there_is_no_global_rkey },
	{}
};
