/* SPDX-License-Identifier: GPL-2.0 */
/* The producing end of a completion ring. */
#ifndef SOFTIB_TRANSPORT_CQ_H
#define SOFTIB_TRANSPORT_CQ_H

#include "transport/ring.h"

struct softib_cq;

/**
 * struct softib_cq_ops - called by the engine's owner
 * @notify: the completion that the CQ was armed for has come.
 * @overrun: a completion found no room. Called once.
 */
struct softib_cq_ops {
	void (*notify)(struct softib_cq *cq);
	void (*overrun)(struct softib_cq *cq);
};

/* Ready once it is zeroed and has @ops and @ring. */
struct softib_cq {
	const struct softib_cq_ops *ops;
	struct softib_ring ring;
	u32 producer;
	u32 known_consumer;
};

/* False if the CQ has overrun, now or before. */
bool softib_cq_push(struct softib_cq *cq, const struct softib_cqe *cqe, bool solicited);

/* Only a hint: a user writes the consumer. */
static inline bool softib_cq_is_empty(const struct softib_cq *cq)
{
	return READ_ONCE(cq->ring.header->consumer) == cq->producer;
}

#endif
