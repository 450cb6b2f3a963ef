/* SPDX-License-Identifier: GPL-2.0 */
/* A QP's receive queue, and the receive WQE that an incoming message is filling. */
#ifndef SOFTIB_QUEUE_RQ_H
#define SOFTIB_QUEUE_RQ_H

#include "transport/queue/srq.h"

struct softib_qp;

struct softib_recv_queue {
	struct softib_ring ring;	/* none with an SRQ, or for XRC */
	struct softib_cq *cq;		/* none for XRC */
	u32 max_sge;
	struct softib_srq *srq;
	const struct softib_xrcd *xrcd;	/* of an XRC target */
	bool matches_tags;		/* @srq is a tag matching SRQ */

	u32 completed;
	u32 misses;		/* times that a message found no receive WQE */
	u32 srq_number;		/* XRC target: the SRQ that the latest packet named */
	/* A private copy of the receive WQE that is being filled, valid while @taken is set. */
	bool taken;
	bool malformed;
	u64 capacity;
	struct softib_tm_message tm;
	struct softib_recv_wqe wqe;
	struct softib_sge sge[SOFTIB_MAX_SGE];
};

void softib_rq_reset(struct softib_recv_queue *rq);
/* Forgets the message that is being received, when its QP is reset or destroyed. */
void softib_rq_abandon(struct softib_qp *qp);
/*
 * Takes the oldest receive WQE for a message, unless one is already taken. Returns false if none is
 * posted, for which RC sends an RNR NAK.
 */
bool softib_rq_take(struct softib_qp *qp);
/*
 * As softib_rq_take(), for UD and UC, where an overlong message is dropped and must not fail the
 * QP. Returns -ENOENT if no WQE is posted, and -EMSGSIZE, without consuming the WQE, if its SGEs
 * total less than @length bytes.
 */
int softib_rq_take_if_fits(struct softib_qp *qp, u64 length);
/*
 * Copies @len bytes, at most the MTU, to @offset in the receive WQE that was taken. Returns the
 * status for its CQE: IB_WC_LOC_QP_OP_ERR if the WQE is malformed, IB_WC_LOC_LEN_ERR if it is too
 * short, and IB_WC_LOC_PROT_ERR if an L_Key check fails or SOFTIB_RX_REQUESTS has been parked.
 * @wanted is as for softib_qp_may_access().
 */
enum ib_wc_status softib_rq_scatter(struct softib_qp *qp, u32 offset, const struct kvec *from,
				    u32 len, u32 wanted);
void softib_rq_complete(struct softib_qp *qp, struct softib_cqe *cqe, bool solicited);
void softib_rq_fail(struct softib_qp *qp, enum ib_wc_status status);
/* Completes all WQEs with IB_WC_WR_FLUSH_ERR. False if the engine's budget ran out first. */
bool softib_rq_flush(struct softib_qp *qp);

static inline u32 softib_rq_stride(u32 max_sge)
{
	return sizeof(struct softib_recv_wqe) + max_sge * sizeof(struct softib_sge);
}

/* The number of posted receive WQEs, including one that is being filled. */
static inline u32 softib_rq_posted(const struct softib_recv_queue *rq)
{
	return softib_ring_posted(&rq->ring, rq->completed, rq->completed);
}

/* Asks for a doorbell on the next post. True if a receive WQE is already posted. */
static inline bool softib_rq_request_doorbell(struct softib_recv_queue *rq)
{
	return softib_ring_request_doorbell(&rq->ring, rq->completed, rq->completed);
}

#endif
