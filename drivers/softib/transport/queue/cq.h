/* SPDX-License-Identifier: GPL-2.0 */
/* The producing end of a completion ring. */
#ifndef SOFTIB_QUEUE_CQ_H
#define SOFTIB_QUEUE_CQ_H

#include "transport/queue/ring.h"

struct softib_cq;

/**
 * struct softib_cq_ops - called by the engine's owner
 * @notify: the completion that the CQ was armed for has come.
 * @overrun: a completion found no room. Called once.
 * @clock: the time in nanoseconds, for a CQ with timestamps.
 */
struct softib_cq_ops {
	void (*notify)(struct softib_cq *cq);
	void (*overrun)(struct softib_cq *cq);
	u64 (*clock)(void);
};

/* An event waits for @count completions, but for no longer than @period. */
struct softib_moderation {
	u32 count;		/* zero: any number */
	u64 period;		/* zero: no event waits */
	u32 waiting;		/* completions behind the event that is due */
	u64 due;
};

struct softib_cq {
	const struct softib_cq_ops *ops;
	struct softib_ring ring;
	bool has_timestamps;
	bool is_strict;
	u32 slack;		/* entries of the ring that it may not use */

	u32 producer;
	u32 known_consumer;
	struct softib_moderation moderation;
	struct softib_task task;

	/* If strict: how far the poller may see, and what follows the last solicited entry. */
	struct softib_delayed_index delayed_index;
	u32 solicited_end;
};

/* The caller zeroes @cq, and sets its first group of fields. Needs no ownership. */
void softib_cq_init(struct softib_cq *cq, struct softib_engine *engine);
void softib_cq_destroy(struct softib_cq *cq);
void softib_cq_moderate(struct softib_cq *cq, u16 count, u16 microseconds);
struct softib_resize softib_cq_begin_resize(const struct softib_cq *cq, struct softib_ring *to);
/* Returns as softib_ring_move() does. */
int softib_cq_resize(struct softib_cq *cq, struct softib_resize *resize);
/* Raises an event that moderation is holding back. */
void softib_cq_flush_event(struct softib_cq *cq);
/* Shows the completions that strict mode is holding back. @cq may be NULL. */
void softib_cq_publish_all(struct softib_cq *cq);
/* From now on it takes no completion. */
void softib_cq_overrun(struct softib_cq *cq);
/* False if the CQ has overrun, now or before. */
bool softib_cq_write_cqe(struct softib_cq *cq, struct softib_cqe *cqe, bool solicited);

/* Only a hint: a user writes the consumer. */
static inline bool softib_cq_is_empty(const struct softib_cq *cq)
{
	return READ_ONCE(cq->ring.header->consumer) == cq->producer;
}

#endif
