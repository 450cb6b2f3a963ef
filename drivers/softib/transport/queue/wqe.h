/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_QUEUE_WQE_H
#define SOFTIB_QUEUE_WQE_H

#include "transport/qp.h"

static inline struct softib_request *softib_sq_oldest(struct softib_qp *qp)
{
	return softib_sq_request(&qp->sq, qp->sq.completed);
}

/* The entry that would start next, in @sq->sending. NULL if none is posted. */
static inline const struct softib_send_copy *softib_sq_peek(struct softib_qp *qp)
{
	struct softib_send_queue *sq = &qp->sq;

	if (!softib_sq_holds(&sq->sending, sq->started)) {
		if (!softib_ring_waiting(&sq->ring, sq->completed, sq->started) ||
		    (unlikely(sq->is_strict) && !softib_strict_may_read(qp)))
			return NULL;
		if (sq->ring.flags & SOFTIB_RING_NEED_DOORBELL)
			softib_qp_count(qp, SOFTIB_DOORBELLS);
		softib_ring_mute(&sq->ring);
		softib_sq_load(qp, sq->started, &sq->sending);
	}
	return &sq->sending;
}

/*
 * Brings a started request's entry into @copy, from the ring again if need be,
 * as a card does. False if its user has changed it meanwhile.
 */
static inline bool softib_sq_recall(struct softib_qp *qp, u32 index, struct softib_send_copy *copy)
{
	const struct softib_request *request = softib_sq_request(&qp->sq, index);

	if (!softib_sq_holds(copy, index))
		softib_sq_load(qp, index, copy);
	return copy->status == IB_WC_SUCCESS && copy->length == request->length &&
	       copy->wqe.opcode == request->opcode;
}

static inline bool softib_sq_map(struct softib_qp *qp, struct softib_send_copy *copy, u32 offset,
				 u32 len, u32 access, struct softib_spans *spans)
{
	const struct softib_sge_list list = { qp->pd, copy->sge, copy->wqe.count };

	if (copy->wqe.flags & SOFTIB_SEND_INLINE) {
		spans->span[0] = (struct kvec){ copy->data + offset, len };
		spans->count = !!len;
	} else if (!softib_map_local(&qp->hca->keys, &list, offset, len, access, spans)) {
		softib_qp_blame_key(
			qp, softib_sge_error(&qp->hca->keys, &list, offset, len, access, spans),
			SOFTIB_CULPRIT_REQUEST, copy->wqe.wr_id);
		return false;
	}
	return true;
}

static inline struct softib_request *softib_sq_start(struct softib_send_queue *sq)
{
	struct softib_request *request = softib_sq_request(sq, sq->started++);
	const struct softib_qp *qp = container_of(sq, struct softib_qp, sq);

	request->wr_id = sq->sending.wqe.wr_id;
	request->length = sq->sending.length;
	request->opcode = sq->sending.wqe.opcode;
	request->flags = sq->sending.wqe.flags;
	request->status = sq->sending.status;
	trace_softib_post_send(softib_qp_port(qp)->guid, qp->number, request->wr_id,
			       request->opcode, request->length);
	return request;
}

#endif
