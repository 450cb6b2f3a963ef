// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues: SRQ numbers, resize and the SRQ limit event. */
#include <linux/minmax.h>

#include "transport/queue/srq.h"

/* SRQ numbers are allocated cyclically, so that a stale XRC packet is unlikely to hit a new SRQ. */
#define SRQ_NUMBERS	XA_LIMIT(1, SOFTIB_24_BITS)

int softib_srq_init(struct softib_srq *srq)
{
	struct softib_hca *hca = srq->hca;

	spin_lock_init(&srq->lock);
	return min(xa_alloc_cyclic_bh(&hca->srqs, &srq->number, srq, SRQ_NUMBERS,
				      &hca->next_srq_number, GFP_KERNEL), 0);
}

void softib_srq_destroy(struct softib_srq *srq)
{
	xa_erase(&srq->hca->srqs, srq->number);
	softib_ring_close(&srq->ring);
}

struct softib_resize softib_srq_begin_resize(const struct softib_srq *srq, struct softib_ring *to)
{
	return (struct softib_resize){
		.to = to,
		.user_index = srq->taken + softib_srq_posted(srq),
		.next = srq->taken,
	};
}

int softib_srq_resize(struct softib_srq *srq, struct softib_resize *resize)
{
	int err = softib_ring_move(srq->hca->engine, resize, &srq->ring, srq->taken,
				   resize->user_index);

	if (!err)
		swap(srq->ring, *resize->to);
	return err;
}

struct softib_srq *softib_srq_find(struct softib_hca *hca, const struct softib_xrcd *xrcd,
				   u32 number)
{
	struct softib_srq *srq = xa_load(&hca->srqs, number);

	return srq && srq->xrcd == xrcd ? srq : NULL;
}

void softib_srq_consume(struct softib_srq *srq)
{
	softib_ring_consume(&srq->ring, ++srq->taken);
	if (!srq->limit || softib_srq_posted(srq) >= srq->limit)
		return;
	srq->limit = 0;
	srq->hca->ops->srq_limit(srq);
}
