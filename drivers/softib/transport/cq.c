// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_verbs.h>

#include "transport/cq.h"

/* Reads the poller's cache line only when the ring looks full. */
static bool has_room(struct softib_cq *cq)
{
	if (cq->producer - cq->known_consumer < cq->ring.entries)
		return true;
	/* Pairs with the poller's release: it is done with those entries. */
	cq->known_consumer = smp_load_acquire(&cq->ring.header->consumer);
	return cq->producer - cq->known_consumer < cq->ring.entries;
}

static bool disarm(struct softib_cq *cq, bool solicited)
{
	u32 wanted = SOFTIB_CQ_ARM_NEXT | (solicited ? SOFTIB_CQ_ARM_SOLICITED : 0);

	/* The poller fences between arming and polling: one side sees the other. */
	smp_mb();
	return (READ_ONCE(cq->ring.header->arm) & wanted) && xchg(&cq->ring.header->arm, 0);
}

bool softib_cq_push(struct softib_cq *cq, const struct softib_cqe *cqe, bool solicited)
{
	if (cq->ring.flags & SOFTIB_RING_OVERRUN)
		return false;
	if (!has_room(cq)) {
		softib_ring_set_flag(&cq->ring, SOFTIB_RING_OVERRUN);
		cq->ops->overrun(cq);
		return false;
	}

	*(struct softib_cqe *)softib_ring_entry(&cq->ring, cq->producer) = *cqe;
	/* The entry and the data that it reports come first. */
	smp_store_release(&cq->ring.header->producer, ++cq->producer);
	if (disarm(cq, solicited || cqe->status != IB_WC_SUCCESS))
		cq->ops->notify(cq);
	return true;
}
