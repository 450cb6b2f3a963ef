/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The shared receive queue. Posting to it never needs a doorbell, because a QP with an SRQ
 * advertises no end-to-end credits.
 */
#ifndef SOFTIB_QUEUE_SRQ_H
#define SOFTIB_QUEUE_SRQ_H

#include "transport/queue/cq.h"
#include "transport/hca.h"
#include "transport/tag_matching.h"

/* An XRC domain has no state: only its address is compared. */
struct softib_xrcd {
	u8 unused;
};

struct softib_srq {
	struct softib_hca *hca;
	const struct softib_pd *pd;
	const struct softib_xrcd *xrcd;	/* of an XRC SRQ */
	struct softib_tag_list *tags;	/* of a tag matching SRQ */
	struct softib_cq *cq;		/* of either; NULL for a basic SRQ */
	struct softib_ring ring;
	u32 max_sge;

	u32 number;
	spinlock_t lock;	/* held while a WQE is taken, since its QPs may be in any shard */
	u32 taken;		/* ring index of the oldest posted WQE */
	u32 limit;		/* the SRQ limit; zero unless armed */
};

/*
 * Allocates the SRQ number, by which XRC packets can then find @srq. The caller zeroes @srq, and
 * sets its first group of fields. May sleep, and does not need the engine lock.
 */
int softib_srq_init(struct softib_srq *srq);
void softib_srq_destroy(struct softib_srq *srq);
struct softib_resize softib_srq_begin_resize(const struct softib_srq *srq, struct softib_ring *to);
/* Returns as softib_ring_move() does. */
int softib_srq_resize(struct softib_srq *srq, struct softib_resize *resize);

/* The rest is internal to the transport layer. */

struct softib_srq *softib_srq_find(struct softib_hca *hca, const struct softib_xrcd *xrcd,
				   u32 number);
/*
 * Consumes the oldest WQE, which the caller has copied. If fewer WQEs than the armed limit remain,
 * raises IB_EVENT_SRQ_LIMIT_REACHED and disarms the limit.
 */
void softib_srq_consume(struct softib_srq *srq);

static inline u32 softib_srq_posted(const struct softib_srq *srq)
{
	return softib_ring_posted(&srq->ring, srq->taken, srq->taken);
}

#endif
