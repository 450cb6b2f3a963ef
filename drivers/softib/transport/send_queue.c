// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "transport/qp.h"

#define MAX_WINDOW	256
#define KNOWN_FLAGS	(SOFTIB_SEND_FENCE | SOFTIB_SEND_SIGNALED | \
			 SOFTIB_SEND_SOLICITED | SOFTIB_SEND_INLINE)

static const struct {
	u8 completion;
	bool on_datagrams;
} operations[] = {
	[SOFTIB_WR_RDMA_WRITE]		= { IB_WC_RDMA_WRITE },
	[SOFTIB_WR_RDMA_WRITE_WITH_IMM]	= { IB_WC_RDMA_WRITE },
	[SOFTIB_WR_SEND]		= { IB_WC_SEND, true },
	[SOFTIB_WR_SEND_WITH_IMM]	= { IB_WC_SEND, true },
	[SOFTIB_WR_RDMA_READ]		= { IB_WC_RDMA_READ },
};

int softib_sq_init(struct softib_send_queue *sq)
{
	sq->window = min_t(u32, sq->ring.entries, MAX_WINDOW);
	sq->requests = kcalloc(sq->window, sizeof(*sq->requests), GFP_KERNEL_ACCOUNT);
	return sq->requests ? 0 : -ENOMEM;
}

void softib_sq_destroy(struct softib_send_queue *sq)
{
	kfree(sq->requests);
}

void softib_sq_reset(struct softib_send_queue *sq)
{
	sq->completed = softib_ring_skip_all(&sq->ring);
	sq->next = sq->completed;
	sq->started = sq->completed;
	sq->sending.valid = false;
	sq->reading.valid = false;
}

static bool is_well_formed(const struct softib_qp *qp, const struct softib_send_wqe *wqe)
{
	if (wqe->opcode >= ARRAY_SIZE(operations) || (wqe->flags & ~KNOWN_FLAGS))
		return false;
	if (softib_qp_service(qp) == SOFTIB_UD ?
	    !operations[wqe->opcode].on_datagrams || wqe->ud.reserved : wqe->rdma.reserved)
		return false;
	if (wqe->flags & SOFTIB_SEND_INLINE)
		return wqe->count <= qp->sq.max_inline && wqe->opcode != SOFTIB_WR_RDMA_READ;
	return wqe->count <= qp->sq.max_sge;
}

static enum ib_wc_status copy_entry(const struct softib_qp *qp,
				    const struct softib_send_wqe *entry,
				    struct softib_send_copy *copy)
{
	u64 length;

	copy->wqe = *entry;
	copy->length = 0;
	/* From here on, only the copy may be read. */
	barrier();
	if (!is_well_formed(qp, &copy->wqe))
		return IB_WC_LOC_QP_OP_ERR;

	if (copy->wqe.flags & SOFTIB_SEND_INLINE) {
		memcpy(copy->data, entry + 1, copy->wqe.count);
		length = copy->wqe.count;
	} else {
		memcpy(copy->sge, entry + 1, copy->wqe.count * sizeof(*copy->sge));
		length = softib_sge_total(copy->sge, copy->wqe.count);
	}
	if (length > SOFTIB_MAX_MESSAGE)
		return IB_WC_LOC_LEN_ERR;
	copy->length = length;
	return IB_WC_SUCCESS;
}

static bool holds(const struct softib_send_copy *copy, u32 index)
{
	return copy->valid && copy->index == index;
}

static void load(const struct softib_qp *qp, u32 index, struct softib_send_copy *copy)
{
	copy->status = copy_entry(qp, softib_ring_entry(&qp->sq.ring, index), copy);
	copy->index = index;
	copy->valid = true;
}

const struct softib_send_copy *softib_sq_peek(struct softib_qp *qp)
{
	struct softib_send_queue *sq = &qp->sq;

	if (!holds(&sq->sending, sq->started)) {
		if (!softib_ring_waiting(&sq->ring, sq->completed, sq->started))
			return NULL;
		if (sq->ring.flags & SOFTIB_RING_NEED_DOORBELL)
			softib_qp_count(qp, SOFTIB_DOORBELLS);
		softib_ring_mute(&sq->ring);
		load(qp, sq->started, &sq->sending);
	}
	return &sq->sending;
}

struct softib_request *softib_sq_start(struct softib_send_queue *sq)
{
	struct softib_request *request = softib_sq_request(sq, sq->started++);

	request->wr_id = sq->sending.wqe.wr_id;
	request->length = sq->sending.length;
	request->opcode = sq->sending.wqe.opcode;
	request->flags = sq->sending.wqe.flags;
	request->status = sq->sending.status;
	return request;
}

bool softib_sq_recall(struct softib_qp *qp, u32 index, struct softib_send_copy *copy)
{
	const struct softib_request *request = softib_sq_request(&qp->sq, index);

	if (!holds(copy, index))
		load(qp, index, copy);
	return copy->status == IB_WC_SUCCESS && copy->length == request->length &&
	       copy->wqe.opcode == request->opcode;
}

bool softib_sq_map(struct softib_qp *qp, struct softib_send_copy *copy, u32 offset,
		   u32 len, u32 access, struct softib_spans *spans)
{
	const struct softib_sge_list list = { qp->pd, copy->sge, copy->wqe.count };

	if (!(copy->wqe.flags & SOFTIB_SEND_INLINE))
		return softib_map_local(&qp->hca->keys, &list, offset, len, access, spans);
	spans->span[0] = (struct kvec){ copy->data + offset, len };
	spans->count = !!len;
	return true;
}

void softib_sq_complete(struct softib_qp *qp, enum ib_wc_status status)
{
	struct softib_send_queue *sq = &qp->sq;
	const struct softib_request *request = softib_sq_request(sq, sq->completed);

	if (sq->next == sq->completed)
		sq->next++;
	/* Indices wrap, so no copy may outlive its request. */
	if (sq->reading.index == sq->completed)
		sq->reading.valid = false;
	softib_ring_consume(&sq->ring, ++sq->completed);

	if (status || softib_sq_is_signalled(sq, request)) {
		struct softib_cqe cqe = { .wr_id = request->wr_id, .status = status };

		if (request->opcode < ARRAY_SIZE(operations))
			cqe.opcode = operations[request->opcode].completion;
		if (!status)
			cqe.byte_len = request->length;
		softib_qp_complete(qp, sq->cq, &cqe, false);
	}
	if (!status)
		softib_qp_check_drained(qp);
}

void softib_sq_flush(struct softib_qp *qp)
{
	struct softib_send_queue *sq = &qp->sq;

	while (!softib_sq_is_idle(sq))
		softib_sq_complete(qp, IB_WC_WR_FLUSH_ERR);

	/* What is posted after this look rings the doorbell. */
	softib_sq_await(sq);
	for (u32 left = softib_ring_waiting(&sq->ring, sq->completed, sq->started);
	     left; left--) {
		load(qp, sq->started, &sq->sending);
		softib_sq_start(sq);
		softib_sq_complete(qp, IB_WC_WR_FLUSH_ERR);
		softib_engine_spend(qp->hca->engine, 0);
	}
	sq->sending.valid = false;
}
