/* SPDX-License-Identifier: GPL-2.0 */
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

	u32 completed;
	u32 misses;		/* times that a message found none */
	u32 srq_number;		/* that an XRC target's latest message named */
	/* A checked copy of the oldest entry, while a message fills it. */
	bool taken;
	bool malformed;
	u64 capacity;
	struct softib_recv_wqe wqe;
	struct softib_sge sge[SOFTIB_MAX_SGE];
};

void softib_rq_reset(struct softib_recv_queue *rq);
/* Takes the oldest receive for a new message, unless one is taken. False if none is posted. */
bool softib_rq_take(struct softib_qp *qp);
/*
 * For UD and UC, where no peer may fail a QP: takes the oldest receive only if it holds @length
 * bytes. Returns -ENOENT if none is posted, and -EMSGSIZE if it is too short.
 */
int softib_rq_take_for(struct softib_qp *qp, u64 length);
/* Copies @len bytes, at most the MTU, into the receive that was taken. */
enum ib_wc_status softib_rq_scatter(struct softib_qp *qp, u32 offset,
				    const struct kvec *from, u32 len);
void softib_rq_complete(struct softib_qp *qp, struct softib_cqe *cqe, bool solicited);
void softib_rq_fail(struct softib_qp *qp, enum ib_wc_status status);
/* False if the budget has ended first. */
bool softib_rq_flush(struct softib_qp *qp);

static inline u32 softib_rq_stride(u32 max_sge)
{
	return sizeof(struct softib_recv_wqe) + max_sge * sizeof(struct softib_sge);
}

/* The one that is being filled counts too. */
static inline u32 softib_rq_posted(const struct softib_recv_queue *rq)
{
	return softib_ring_posted(&rq->ring, rq->completed, rq->completed);
}

/* Asks for a doorbell. True if a receive has been posted after all. */
static inline bool softib_rq_request_doorbell(struct softib_recv_queue *rq)
{
	return softib_ring_request_doorbell(&rq->ring, rq->completed, rq->completed);
}

#endif
