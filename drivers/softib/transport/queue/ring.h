/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's side of a ring that a user may write at any time. The ring's size and the module's
 * indices are kept outside the shared memory, and each entry is copied and validated before use.
 */
#ifndef SOFTIB_QUEUE_RING_H
#define SOFTIB_QUEUE_RING_H

#include <linux/atomic.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <rdma/softib-abi.h>

#include "engine/engine.h"

struct softib_ring {
	struct softib_ring_header *header;
	u32 entries;		/* a power of two */
	u32 stride;
	u32 flags;
};

/*
 * A CQ or SRQ resize in progress. It may take several turns, during which the queue stays in use.
 */
struct softib_resize {
	struct softib_ring *to;	/* the new ring; holds the old one after the resize */
	u32 user_index;	/* the CQ's consumer or the SRQ's producer, read only once */
	u32 next;		/* index of the next entry to copy */
};

/* Discards all posted entries, and returns the new consumer index. */
u32 softib_ring_skip_all(struct softib_ring *ring);
/*
 * Copies the entries from @consumer to @producer into the new ring. Returns -EINVAL if they do not
 * fit, and -EAGAIN if the engine's budget ran out first: call again to continue.
 */
int softib_ring_move(struct softib_engine *engine, struct softib_resize *resize,
		     const struct softib_ring *from, u32 consumer, u32 producer);
/* Sets SOFTIB_RING_DEAD, which tells the user that the module no longer uses the ring. */
void softib_ring_close(struct softib_ring *ring);

/* A QP with an SRQ has no receive ring, nor has an XRC QP. An XRC target has no send ring. */
static inline bool softib_ring_exists(const struct softib_ring *ring)
{
	return ring->header;
}

static inline size_t softib_ring_size(const struct softib_ring *ring)
{
	return sizeof(*ring->header) + (size_t)ring->entries * ring->stride;
}

static inline void *softib_ring_entry(const struct softib_ring *ring, u32 index)
{
	return (u8 *)(ring->header + 1) +
	       (size_t)(index & (ring->entries - 1)) * ring->stride;
}

static inline void softib_ring_consume(struct softib_ring *ring, u32 consumer)
{
	/* Order the reads of the entries before the store that lets the poster reuse them. */
	smp_store_release(&ring->header->consumer, consumer);
}

static inline void softib_ring_set_flag(struct softib_ring *ring, u32 flag)
{
	ring->flags |= flag;
	/* A poller that sees SOFTIB_RING_DEAD or SOFTIB_RING_OVERRUN sees all earlier CQEs too. */
	smp_store_release(&ring->header->flags, ring->flags);
}

/*
 * Lets posts skip the doorbell. Use it only if the engine will read the ring again unprompted.
 * @lazy is SOFTIB_RING_LAZY_DOORBELL if that will take a timer, and otherwise zero.
 */
static inline void softib_ring_suppress_doorbell(struct softib_ring *ring, u32 lazy)
{
	const u32 both = SOFTIB_RING_NEED_DOORBELL | SOFTIB_RING_LAZY_DOORBELL;

	if ((ring->flags & both) == lazy)
		return;
	ring->flags = (ring->flags & ~both) | lazy;
	WRITE_ONCE(ring->header->flags, ring->flags);
}

/* Returns the number of posted entries from @index on. @consumer is the oldest entry in use. */
static inline u32 softib_ring_posted(const struct softib_ring *ring, u32 consumer, u32 index)
{
	/* Pairs with the poster's release: the entries are complete. */
	u32 posted = smp_load_acquire(&ring->header->producer) - consumer;
	u32 taken = index - consumer;

	/* The producer index is untrusted: one that is out of range counts as nothing posted. */
	return posted > ring->entries || posted < taken ? 0 : posted - taken;
}

/*
 * Asks for a doorbell on the next post, then checks the ring again. Returns true if entry @index is
 * already posted, in which case no doorbell may come for it.
 */
static inline bool softib_ring_request_doorbell(struct softib_ring *ring, u32 consumer, u32 index)
{
	if (!(ring->flags & SOFTIB_RING_NEED_DOORBELL)) {
		softib_ring_set_flag(ring, SOFTIB_RING_NEED_DOORBELL);
		/*
		 * Pairs with the poster's barrier between its store of the producer and its load of
		 * the flags: either it sees the flag, or the engine sees the entry.
		 */
		smp_mb();
	}
	return softib_ring_posted(ring, consumer, index);
}

/*
 * Strict mode fetches send WQEs and publishes CQEs late. A struct softib_delayed_index is a ring
 * index that reaches its target only after this delay.
 */
#define SOFTIB_STRICT_DELAY	(2 * NSEC_PER_MSEC)

struct softib_delayed_index {
	u32 reached;
	u32 target;
	u64 due;		/* when @target will be reached; zero if it has been */
};

/* Advances the index to its target if the delay has passed. Returns true if it did. */
static inline bool softib_delayed_index_update(struct softib_delayed_index *delayed_index, u64 now)
{
	if (!delayed_index->due || now < delayed_index->due)
		return false;
	delayed_index->reached = delayed_index->target;
	delayed_index->due = 0;
	return true;
}

/* Starts a delay towards @index unless one is running, and runs @task when the delay ends. */
static inline void softib_delayed_index_set(struct softib_delayed_index *delayed_index,
					    struct softib_task *task, u32 index)
{
	if (!delayed_index->due) {
		delayed_index->target = index;
		delayed_index->due = task->engine->now + SOFTIB_STRICT_DELAY;
	}
	softib_task_run_by(task, delayed_index->due);
}

#endif
