/* SPDX-License-Identifier: GPL-2.0 */
/* The completion queue, as seen by the engine, which produces its CQEs. */
#ifndef SOFTIB_QUEUE_CQ_H
#define SOFTIB_QUEUE_CQ_H

#include <linux/spinlock.h>

#include "transport/queue/ring.h"

struct softib_cq;

/**
 * struct softib_cq_ops - calls up to the verbs layer, made with the engine lock held
 * @notify: raises the completion event that the CQ was armed for.
 * @overrun: raises IB_EVENT_CQ_ERR, as the CQ has overrun. Called once.
 * @clock: the time in nanoseconds, for a CQ with timestamps.
 */
struct softib_cq_ops {
	void (*notify)(struct softib_cq *cq);
	void (*overrun)(struct softib_cq *cq);
	u64 (*clock)(void);
};

/* CQ moderation: a completion event is held for @count completions, but for at most @period. */
struct softib_moderation {
	u32 count;		/* zero: only @period ends the wait */
	u64 period;		/* in ns; zero: no moderation */
	u32 waiting;		/* completions since an event was held; zero if none is */
	u64 due;
};

struct softib_cq {
	const struct softib_cq_ops *ops;
	struct softib_ring ring;
	bool has_timestamps;
	bool is_strict;
	u32 slack;		/* ring entries beyond the CQ's reported size */

	spinlock_t lock;	/* held while CQEs are written, since its QPs may be in any shard */
	u32 producer;
	u32 known_consumer;
	struct softib_moderation moderation;
	struct softib_task task;

	/* Strict mode: the published producer index, and the index after the last solicited CQE. */
	struct softib_delayed_index delayed_index;
	u32 solicited_end;
};

/* The caller zeroes @cq, and sets its first group of fields. Does not need the engine lock. */
void softib_cq_init(struct softib_cq *cq, struct softib_engine *engine);
void softib_cq_destroy(struct softib_cq *cq);
void softib_cq_moderate(struct softib_cq *cq, u16 count, u16 microseconds);
struct softib_resize softib_cq_begin_resize(const struct softib_cq *cq, struct softib_ring *to);
/* Returns as softib_ring_move() does. */
int softib_cq_resize(struct softib_cq *cq, struct softib_resize *resize);
/* Raises an event that moderation is holding back. */
void softib_cq_release_event(struct softib_cq *cq);
/* Publishes at once all CQEs that strict mode is delaying. @cq may be NULL. */
void softib_cq_publish_all(struct softib_cq *cq);
/* Puts the CQ in the overrun state, where it accepts no CQE. Raises IB_EVENT_CQ_ERR once. */
void softib_cq_overrun(struct softib_cq *cq);
/* Returns false, and discards @cqe, if the CQ is full or has overrun before. */
bool softib_cq_write_cqe(struct softib_cq *cq, struct softib_cqe *cqe, bool solicited);

/* Only a hint, because the consumer index is written by the user. */
static inline bool softib_cq_is_empty(const struct softib_cq *cq)
{
	return READ_ONCE(cq->ring.header->consumer) == READ_ONCE(cq->producer);
}

#endif
