// SPDX-License-Identifier: GPL-2.0
/* MRs of type IB_MR_TYPE_SG_GAPS, whose entries have any address and length. */
#include "link.h"

#define ENTRIES		512
#define GAP		3
#define BLOCK		SZ_128K

/* An MR over entries that lie backwards in a block of zeros, with gaps between them. */
struct gapped {
	u8 *block;
	struct scatterlist sg[ENTRIES];
	u32 skipped;
	int mapped;
	struct ib_mr *mr;
};

static void dereg_mr(void *mr)
{
	ib_dereg_mr(mr);
}

/* The lengths repeat those of @lengths, which ends with a zero. */
static struct gapped *register_gapped(struct end *end, const u32 *lengths, int count, u32 skipped)
{
	struct gapped *gapped = test_alloc(sizeof(*gapped));
	const u32 *length = lengths;
	u8 *start;

	require(end->device->attrs.kernel_cap_flags & IBK_SG_GAPS_REG);
	gapped->block = test_alloc(BLOCK);
	gapped->skipped = skipped;
	start = gapped->block + BLOCK;
	sg_init_table(gapped->sg, count);
	for (int i = 0; i < count; i++, length = length[1] ? length + 1 : lengths) {
		start -= *length + GAP;
		sg_set_buf(&gapped->sg[i], start, *length);
	}
	require_equal(ib_dma_map_sg(end->device, gapped->sg, count, DMA_BIDIRECTIONAL), count);
	gapped->mr = require_pointer(ib_alloc_mr(end->pd, IB_MR_TYPE_SG_GAPS, count));
	test_defer(dereg_mr, gapped->mr);
	gapped->mapped = ib_map_mr_sg(gapped->mr, gapped->sg, count, &skipped, SZ_4K);
	require(gapped->mapped > 0);
	end_register(end, gapped->mr, LINK_ACCESS);
	return gapped;
}

static void require_holds(struct gapped *gapped, const u8 *data)
{
	u8 *expected = test_alloc(BLOCK);
	u32 done = 0;

	for (u32 i = 0, skipped = gapped->skipped; i < gapped->mapped; i++, skipped = 0) {
		u32 offset = (u8 *)sg_virt(&gapped->sg[i]) - gapped->block;

		memcpy(expected + offset + skipped, data + done, gapped->sg[i].length - skipped);
		done += gapped->sg[i].length - skipped;
	}
	require_equal(gapped->mr->length, done);
	require_same(gapped->block, expected, BLOCK);
}

/* The MR is the target of a WRITE and a READ, and the local buffer of a receive and a SEND. */
static void require_carries_data(struct link *link, struct gapped *gapped)
{
	struct end *near = &link->near, *far = &link->far;
	const struct ib_mr *mr = gapped->mr;
	struct ib_sge whole = { mr->iova, mr->length, mr->lkey };
	struct ib_recv_wr receive = { .sg_list = &whole, .num_sge = 1 };
	u8 *data = test_alloc(mr->length), *copy = test_alloc(mr->length);
	u32 start = mr->length / 3, rest = mr->length - start;
	struct request send;

	test_fill(data, mr->length);
	require_ok(end_rdma(near, IB_WR_RDMA_WRITE, data, mr->length, mr->iova, mr->rkey));
	require_holds(gapped, data);
	require_ok(end_rdma(near, IB_WR_RDMA_READ, copy, rest, mr->iova + start, mr->rkey));
	require_same(copy, data + start, rest);

	test_fill(data, mr->length);
	require_ok(ib_post_recv(far->qp, &receive, NULL));
	request_send(&send, end_sge(near, data, mr->length));
	require_success(end_run(near, &send), IB_WC_SEND);
	require_success(end_next_completion(far), IB_WC_RECV);
	require_ok(end_post_recv(near, near->qp, copy, rest));
	request_send(&send, (struct ib_sge){ mr->iova + start, rest, mr->lkey });
	require_success(end_run(far, &send), IB_WC_SEND);
	require_success(end_next_completion(near), IB_WC_RECV);
	require_same(copy, data + start, rest);

	require_equal(end_rdma(near, IB_WR_RDMA_WRITE, copy, 2, mr->iova + mr->length - 1,
			       mr->rkey), IB_WC_REM_ACCESS_ERR);
	require_holds(gapped, data);
}

static void odd_entries_carry_data(long skipped)
{
	static const u32 lengths[] = { 1001, 1, 4097, 7, 9999, 2, 513, 0 };
	struct link *link = link_open_rc();
	struct gapped *gapped = register_gapped(&link->far, lengths, 30, skipped);

	require_equal(gapped->mapped, 30);
	require_carries_data(link, gapped);
}

/* One packet can touch 64 entries. Entries of 66 bytes are the shortest that never need more. */
static void short_entries_carry_data(long length)
{
	struct link *link = link_open_rc();
	struct gapped *gapped = register_gapped(&link->far, (u32[]){ length, 0 }, ENTRIES, 0);

	require_equal(gapped->mapped, length < 66 ? 64 : ENTRIES);
	require_carries_data(link, gapped);
}

const struct test_case gap_cases[] = {
	{ "a region with gaps, at odd addresses", odd_entries_carry_data, 0 },
	{ "a region with gaps that starts inside an entry", odd_entries_carry_data, 998 },
	{ "entries of 1 byte give a short count", short_entries_carry_data, 1 },
	{ "entries of 65 bytes give a short count", short_entries_carry_data, 65 },
	{ "entries of 66 bytes are all mapped", short_entries_carry_data, 66 },
	{}
};
