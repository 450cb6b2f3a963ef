/* SPDX-License-Identifier: GPL-2.0 */
/* Inline helpers for fetching, starting and mapping send WQEs. They need struct softib_qp. */
#ifndef SOFTIB_QUEUE_WQE_H
#define SOFTIB_QUEUE_WQE_H

#include "transport/qp.h"

static inline struct softib_swqe *softib_sq_oldest(struct softib_qp *qp)
{
	return softib_sq_swqe(&qp->sq, qp->sq.completed);
}

/*
 * Fetches the next WQE to start into @qp->sq.tx_wqe, and returns that copy. Returns NULL if none
 * is posted, or if strict mode still delays it.
 */
static inline const struct softib_wqe_copy *softib_sq_peek(struct softib_qp *qp)
{
	struct softib_send_queue *sq = &qp->sq;

	if (!softib_wqe_copy_has(&sq->tx_wqe, sq->started)) {
		if (!softib_ring_posted(&sq->ring, sq->completed, sq->started) ||
		    (unlikely(sq->is_strict) && !softib_strict_may_fetch(qp)))
			return NULL;
		if (sq->ring.flags & SOFTIB_RING_NEED_DOORBELL)
			softib_qp_count(qp, SOFTIB_DOORBELLS);
		softib_ring_suppress_doorbell(&sq->ring, 0);
		softib_sq_fetch_wqe(qp, sq->started, &sq->tx_wqe);
	}
	return &sq->tx_wqe;
}

/*
 * Makes @copy hold the started WQE @index, reading it from the ring again if necessary, as hardware
 * does. Returns false if the WQE is now invalid, or the user has changed its length or opcode.
 */
static inline bool softib_sq_refetch_wqe(struct softib_qp *qp, u32 index,
					 struct softib_wqe_copy *copy)
{
	const struct softib_swqe *swqe = softib_sq_swqe(&qp->sq, index);

	if (!softib_wqe_copy_has(copy, index))
		softib_sq_fetch_wqe(qp, index, copy);
	return copy->status == IB_WC_SUCCESS && copy->length == swqe->length &&
	       copy->wqe.opcode == swqe->opcode;
}

/*
 * Maps @len bytes at @offset of a WQE's SGEs or inline data into @spans. Returns false if @part
 * has been parked. It also does if an L_Key check fails, and then records the cause: the WQE is to
 * complete with IB_WC_LOC_PROT_ERR.
 */
static inline bool softib_sq_map(struct softib_qp *qp, enum softib_qp_part part,
				 struct softib_wqe_copy *copy, u32 offset, u32 len,
				 struct softib_spans *spans)
{
	u32 access = part == SOFTIB_RX_RESPONSES ? IB_ACCESS_LOCAL_WRITE : 0;
	const struct softib_sge_list list = { qp->pd, copy->sge, copy->wqe.count };

	if (copy->wqe.flags & SOFTIB_SEND_INLINE) {
		spans->span[0] = (struct kvec){ copy->data + offset, len };
		spans->count = !!len;
		return true;
	}
	if (softib_qp_may_access(qp, part,
				 softib_map_sges(qp->keys, &list, offset, len, access, spans),
				 spans, copy->length - offset))
		return true;
	if (!softib_qp_is_parked(qp, part))
		softib_qp_record_sge_error(qp,
					   softib_sge_error(qp->keys, &list, offset, len,
							    access, spans),
					   SOFTIB_ERR_IN_SEND_WQE, copy->wqe.wr_id);
	return false;
}

/* Starts the WQE in @sq->tx_wqe, which is then outstanding until softib_sq_complete(). */
static inline struct softib_swqe *softib_sq_start(struct softib_send_queue *sq)
{
	struct softib_swqe *swqe = softib_sq_swqe(sq, sq->started++);
	const struct softib_qp *qp = container_of(sq, struct softib_qp, sq);

	swqe->wr_id = sq->tx_wqe.wqe.wr_id;
	swqe->length = sq->tx_wqe.length;
	swqe->opcode = sq->tx_wqe.wqe.opcode;
	swqe->flags = sq->tx_wqe.wqe.flags;
	swqe->status = sq->tx_wqe.status;
	trace_softib_post_send(softib_qp_port(qp)->addr.guid, qp->number, swqe->wr_id,
			       swqe->opcode, swqe->length);
	return swqe;
}

#endif
