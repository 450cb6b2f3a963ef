// SPDX-License-Identifier: GPL-2.0
/* Atomics, fences, inline data, scatter lists and shared receive queues. */
#include "link.h"

struct atomic_example {
	u64 before, compare_add, compare_add_mask, swap, swap_mask, after;
};

struct atomic_kind {
	enum ib_wr_opcode opcode;
	enum ib_wc_opcode completion;
	struct atomic_example examples[3];
};

enum { FETCH_ADD, COMPARE_SWAP, MASKED_FETCH_ADD, MASKED_COMPARE_SWAP };

/* The plain operations ignore masks. In an addition, a mask's bit is the top of a field. */
static const struct atomic_kind atomic_kinds[] = {
	[FETCH_ADD] = { IB_WR_ATOMIC_FETCH_AND_ADD, IB_WC_FETCH_ADD, {
		{ 0x01020304050607ff, 1, .after = 0x0102030405060800 },
		{ U64_MAX, 3, .after = 2 },
		{ 0xffffffff, 1, U64_MAX, .after = 0x100000000 },
	} },
	[COMPARE_SWAP] = { IB_WR_ATOMIC_CMP_AND_SWP, IB_WC_COMP_SWAP, {
		{ 0x0102030405060708, 0x0102030405060708, 0, 0x1122, 0, .after = 0x1122 },
		{ 0x0102030405060708, 0x0807060504030201, 0, 0x1122, 0,
		  .after = 0x0102030405060708 },
		{ 0x1ff, 0xff, 0xff, 7, U64_MAX, .after = 0x1ff },
	} },
	[MASKED_FETCH_ADD] = { IB_WR_MASKED_ATOMIC_FETCH_AND_ADD, IB_WC_MASKED_FETCH_ADD, {
		{ 0xffffffff, 1, 0, .after = 0x100000000 },
		{ 0x00000005ffffffff, 0x0000000100000002, 0x80000000, .after = 0x0000000600000001 },
		{ 0xff7f80ff00ff01fe, 0x0101800100020203, 0x8080808080808080,
		  .after = 0x0080000000010301 },
	} },
	[MASKED_COMPARE_SWAP] = { IB_WR_MASKED_ATOMIC_CMP_AND_SWP, IB_WC_MASKED_COMP_SWAP, {
		{ 0x1122334455667788, 0xffffffffffff7788, 0xffff, 0xaabbccddeeff0011,
		  0xff000000ff000000, .after = 0xaa223344ee667788 },
		{ 0x1122334455667788, 0x1122334455667789, 0xffff, 0, U64_MAX,
		  .after = 0x1122334455667788 },
		{ 5, 6, 0, U64_MAX, 0xf0, .after = 0xf5 },
	} },
};

static void atomics(long variant)
{
	const struct atomic_kind *kind = &atomic_kinds[variant];
	struct link *link = link_open_rc();
	struct end *near = &link->near;
	struct ib_mr *mr = end_expose_buffer(&link->far, LINK_ACCESS);
	u64 *word = (u64 *)(link->far.buffer + SZ_8K), *fetched = (u64 *)near->buffer;

	require_equal(near->device->attrs.atomic_cap, IB_ATOMIC_HCA);
	require_equal(near->device->attrs.masked_atomic_cap, IB_ATOMIC_HCA);
	for (int i = 0; i < ARRAY_SIZE(kind->examples); i++) {
		const struct atomic_example *example = &kind->examples[i];
		struct request request;
		struct ib_wc wc;

		*word = example->before;
		request_atomic(&request, kind->opcode, end_sge(near, fetched, sizeof(*fetched)),
			       (uintptr_t)word, mr->rkey);
		request.atomic.compare_add = example->compare_add;
		request.atomic.compare_add_mask = example->compare_add_mask;
		request.atomic.swap = example->swap;
		request.atomic.swap_mask = example->swap_mask;
		wc = end_run(near, &request);
		require_success(wc, kind->completion);
		require_equal(wc.byte_len, sizeof(*word));
		require_equal(*fetched, example->before);
		require_equal(*word, example->after);
	}
}

/* Without the fence, the WRITE would leave before the READ had filled its buffer. */
static void fenced_write_follows_read(long variant)
{
	struct link *link = link_open_rc();
	struct end *near = &link->near, *far = &link->far;
	struct ib_mr *mr = end_expose_buffer(far, LINK_ACCESS);
	struct ib_sge sge = end_sge(near, near->buffer, LINK_BUFFER / 2);
	struct request read, write;

	request_rdma(&read, IB_WR_RDMA_READ, sge, mr->iova, mr->rkey);
	request_rdma(&write, IB_WR_RDMA_WRITE, sge, mr->iova + sge.length, mr->rkey);
	read.wr.next = &write.wr;
	write.wr.send_flags |= IB_SEND_FENCE;
	require_success(end_run(near, &read), IB_WC_RDMA_READ);
	require_success(end_next_completion(near), IB_WC_RDMA_WRITE);
	require_same(far->buffer + sge.length, far->buffer, sge.length);
}

/* Without the fence, the READ's response would find its key gone. */
static void fenced_invalidate_follows_read(long variant)
{
	struct link *link = link_open_rc();
	struct end *near = &link->near, *far = &link->far;
	struct ib_mr *remote = end_expose_buffer(far, LINK_ACCESS);
	struct ib_mr *local = end_expose_buffer(near, IB_ACCESS_LOCAL_WRITE);
	struct ib_sge sge = { local->iova, LINK_BUFFER, local->lkey };
	struct request read, invalidate;

	request_rdma(&read, IB_WR_RDMA_READ, sge, remote->iova, remote->rkey);
	request_invalidate(&invalidate, local->rkey);
	read.wr.next = &invalidate.wr;
	invalidate.wr.send_flags |= IB_SEND_FENCE;
	require_success(end_run(near, &read), IB_WC_RDMA_READ);
	require_success(end_next_completion(near), IB_WC_LOCAL_INV);
	require_same(near->buffer, far->buffer, LINK_BUFFER);
}

static void inline_data_is_copied_at_once(long variant)
{
	struct link *link = link_open_rc();
	struct end *near = &link->near, *far = &link->far;
	u32 length = near->cap.max_inline_data;
	u8 *message = test_alloc(length + 1);
	const struct ib_send_wr *refused;
	struct request send;
	struct ib_wc wc;

	request_send(&send, (struct ib_sge){ (uintptr_t)message, length + 1, .lkey = U32_MAX });
	send.wr.opcode = IB_WR_SEND_WITH_IMM;
	send.wr.ex.imm_data = cpu_to_be32(0x01020304);
	send.wr.send_flags |= IB_SEND_INLINE;
	require_equal(ib_post_send(near->qp, &send.wr, &refused), -EINVAL);
	require(refused == &send.wr);

	/* The message cannot arrive until there is a receive, and by then its source is gone. */
	send.sge.length = length;
	memcpy(message, near->buffer, length);
	require_ok(ib_post_send(near->qp, &send.wr, NULL));
	memset(message, 0, length);
	require_ok(end_post_recv(far, far->qp, far->buffer, LINK_BUFFER));
	require_success(end_next_completion(near), IB_WC_SEND);
	wc = end_next_completion(far);
	require_success(wc, IB_WC_RECV);
	require_equal(wc.byte_len, length);
	require(wc.wc_flags & IB_WC_WITH_IMM);
	require_equal(be32_to_cpu(wc.ex.imm_data), 0x01020304);
	require_same(far->buffer, near->buffer, length);
}

#define PIECE	301

/* The pieces lie backwards in the end's buffer. */
static struct ib_sge *scatter(struct end *end, int count)
{
	struct ib_sge *list = test_alloc(count * sizeof(*list));

	require(count >= 3 && count * PIECE <= LINK_BUFFER);
	for (int i = 0; i < count; i++)
		list[i] = end_sge(end, end->buffer + (count - 1 - i) * PIECE, PIECE);
	return list;
}

static void require_reversed(const u8 *scattered, const u8 *straight, int count)
{
	for (int i = 0; i < count; i++)
		require_same(scattered + (count - 1 - i) * PIECE, straight + i * PIECE, PIECE);
}

static void longest_scatter_lists(long variant)
{
	struct link *link = link_open_rc();
	struct end *near = &link->near, *far = &link->far;
	const struct ib_device_attr *limits = &near->device->attrs;
	struct ib_mr *mr = end_expose_buffer(far, LINK_ACCESS);
	struct ib_recv_wr recv = { .num_sge = limits->max_recv_sge };
	struct request request;

	request_rdma(&request, IB_WR_RDMA_WRITE, (struct ib_sge){}, mr->iova, mr->rkey);
	request.wr.num_sge = limits->max_send_sge;
	request.wr.sg_list = scatter(near, request.wr.num_sge);
	require_success(end_run(near, &request), IB_WC_RDMA_WRITE);
	require_reversed(near->buffer, far->buffer, request.wr.num_sge);

	test_fill(far->buffer, LINK_BUFFER);
	request.wr.opcode = IB_WR_RDMA_READ;
	request.wr.num_sge = limits->max_sge_rd;
	request.wr.sg_list = scatter(near, request.wr.num_sge);
	require_success(end_run(near, &request), IB_WC_RDMA_READ);
	require_reversed(near->buffer, far->buffer, request.wr.num_sge);

	test_fill(far->buffer, LINK_BUFFER);
	recv.sg_list = scatter(near, recv.num_sge);
	require_ok(ib_post_recv(near->qp, &recv, NULL));
	request_send(&request, end_sge(far, far->buffer, recv.num_sge * PIECE));
	require_success(end_run(far, &request), IB_WC_SEND);
	require_success(end_next_completion(near), IB_WC_RECV);
	require_reversed(near->buffer, far->buffer, recv.num_sge);
}

static void qps_share_a_receive_queue(long variant)
{
	struct link *link = link_open(&(struct link_options){ .type = IB_QPT_RC, .srq = true });
	struct end *near = &link->near, *far = &link->far;
	struct ib_qp *senders[2] = { near->qp }, *receivers[2] = { far->qp };
	struct ib_srq_attr attr = { .srq_limit = 2 };

	link_add_qps(link, &senders[1], &receivers[1]);
	for (int i = 0; i < LINK_DEPTH; i++)
		require_ok(end_post_recv(far, NULL, far->buffer + i * PIECE, PIECE));
	require_equal(end_post_recv(far, NULL, far->buffer, PIECE), -ENOMEM);
	require_ok(ib_modify_srq(far->srq, &attr, IB_SRQ_LIMIT));

	for (int i = 0; i < LINK_DEPTH; i++) {
		struct request send;
		struct ib_wc wc;

		if (LINK_DEPTH - i >= attr.srq_limit)
			require_equal(atomic_read(&far->limit_events), 0);
		request_send(&send, end_sge(near, near->buffer + i * PIECE, PIECE));
		require_ok(ib_post_send(senders[i % 2], &send.wr, NULL));
		require_success(end_next_completion(near), IB_WC_SEND);
		wc = end_next_completion(far);
		require_success(wc, IB_WC_RECV);
		require(wc.qp == receivers[i % 2]);
		require_equal(wc.wr_id, (uintptr_t)far->buffer + i * PIECE);
	}
	require_same(far->buffer, near->buffer, LINK_DEPTH * PIECE);
	require_soon(atomic_read(&far->limit_events) == 1);
	require_ok(ib_query_srq(far->srq, &attr));
	require_equal(attr.srq_limit, 0);
}

static void the_rest_is_not_supported(long variant)
{
	struct link *link = link_open(&(struct link_options){ .type = IB_QPT_RC, .srq = true });
	struct ib_srq_attr larger = { .max_wr = 2 * LINK_DEPTH };
	struct end *far = &link->far;
	struct ib_qp_init_attr xrc = {
		.send_cq = far->cq,
		.cap = { .max_send_wr = 1, .max_send_sge = 1 },
		.qp_type = IB_QPT_XRC_INI,
	};
	struct ib_qp *qp = ib_create_qp(far->pd, &xrc);

	if (!IS_ERR(qp))
		ib_destroy_qp(qp);
	require_equal(PTR_ERR_OR_ZERO(qp), -EOPNOTSUPP);
	require_equal(ib_modify_srq(far->srq, &larger, IB_SRQ_MAX_WR), -EOPNOTSUPP);
#ifdef HAVE_KERNEL_RESIZE_CQ
	require_equal(ib_resize_cq(far->cq, 2 * far->cq->cqe), -EOPNOTSUPP);
#endif
}

const struct test_case operation_cases[] = {
	{ "fetch-and-add", atomics, FETCH_ADD },
	{ "compare-and-swap", atomics, COMPARE_SWAP },
	{ "masked fetch-and-add", atomics, MASKED_FETCH_ADD },
	{ "masked compare-and-swap", atomics, MASKED_COMPARE_SWAP },
	{ "a fenced WRITE waits for a READ", fenced_write_follows_read },
	{ "a fenced LOCAL_INV waits for a READ", fenced_invalidate_follows_read },
	{ "inline data is copied by the post, up to its limit", inline_data_is_copied_at_once },
	{ "the longest lists for WRITE, READ and receives", longest_scatter_lists },
	{ "two QPs share an SRQ down to its limit", qps_share_a_receive_queue },
	{ "XRC and resizing give EOPNOTSUPP", the_rest_is_not_supported },
	{}
};
