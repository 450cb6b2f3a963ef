/* SPDX-License-Identifier: GPL-2.0 */
/* A shared receive queue. It never needs a doorbell: its peers get no credits. */
#ifndef SOFTIB_QUEUE_SRQ_H
#define SOFTIB_QUEUE_SRQ_H

#include "transport/queue/cq.h"
#include "transport/hca.h"

/* An XRC domain is nothing but its identity. */
struct softib_xrcd {
	u8 unused;
};

struct softib_srq {
	struct softib_hca *hca;
	const struct softib_pd *pd;
	const struct softib_xrcd *xrcd;	/* both are NULL unless it is for XRC */
	struct softib_cq *cq;
	struct softib_ring ring;
	u32 max_sge;

	u32 number;
	u32 taken;		/* a ring index */
	u32 limit;		/* zero unless armed */
};

/*
 * The caller zeroes @srq, and sets its first group of fields. This lets packets
 * find it. It may sleep, and needs no ownership.
 */
int softib_srq_init(struct softib_srq *srq);
void softib_srq_destroy(struct softib_srq *srq);
struct softib_resize softib_srq_begin_resize(const struct softib_srq *srq, struct softib_ring *to);
/* Returns as softib_ring_move() does. */
int softib_srq_resize(struct softib_srq *srq, struct softib_resize *resize);

/* The rest is for this room alone. */

struct softib_srq *softib_srq_find(struct softib_hca *hca, const struct softib_xrcd *xrcd,
				   u32 number);
/* The oldest entry has been copied. */
void softib_srq_consume(struct softib_srq *srq);

static inline u32 softib_srq_posted(const struct softib_srq *srq)
{
	return softib_ring_posted(&srq->ring, srq->taken, srq->taken);
}

#endif
