/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's view of a ring that a user may write at any time. Geometry and
 * progress live outside it, and an entry is used only as a checked copy.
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

/* A move into another ring, over several turns. The queue works on meanwhile. */
struct softib_resize {
	struct softib_ring *to;	/* gets the old ring in exchange */
	u32 users_index;	/* a CQ's consumer or an SRQ's producer, which is read once */
	u32 next;		/* to be copied */
};

/* Drops what waits, and returns the new consumer. */
u32 softib_ring_skip_all(struct softib_ring *ring);
/*
 * Copies what lies between the indices into the new ring. Returns -EINVAL if it does not fit, and
 * -EAGAIN if the budget has ended first.
 */
int softib_ring_move(struct softib_engine *engine, struct softib_resize *resize,
		     const struct softib_ring *from, u32 consumer, u32 producer);
/* Tells whoever has it mapped that the module is done with it. */
void softib_ring_close(struct softib_ring *ring);

/* A QP may lack either ring. */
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
	/* The entries have been read before the poster may reuse them. */
	smp_store_release(&ring->header->consumer, consumer);
}

static inline void softib_ring_set_flag(struct softib_ring *ring, u32 flag)
{
	ring->flags |= flag;
	/* A poller that sees a final flag sees the completions before it. */
	smp_store_release(&ring->header->flags, ring->flags);
}

/* The engine will look at the ring again by itself. */
static inline void softib_ring_suppress_doorbell(struct softib_ring *ring)
{
	if (!(ring->flags & SOFTIB_RING_NEED_DOORBELL))
		return;
	ring->flags &= ~SOFTIB_RING_NEED_DOORBELL;
	WRITE_ONCE(ring->header->flags, ring->flags);
}

/* How many entries wait at @index and beyond, in a ring consumed to @consumer. */
static inline u32 softib_ring_posted(const struct softib_ring *ring, u32 consumer, u32 index)
{
	/* Pairs with the poster's release: the entries are complete. */
	u32 posted = smp_load_acquire(&ring->header->producer) - consumer;
	u32 taken = index - consumer;

	/* A producer that makes no sense has posted nothing. */
	return posted > ring->entries || posted < taken ? 0 : posted - taken;
}

/* Asks for a doorbell, unless @index has been posted. True if it has. */
static inline bool softib_ring_request_doorbell(struct softib_ring *ring, u32 consumer, u32 index)
{
	if (!(ring->flags & SOFTIB_RING_NEED_DOORBELL)) {
		softib_ring_set_flag(ring, SOFTIB_RING_NEED_DOORBELL);
		/* The poster fences between producer and flags: one side sees the other. */
		smp_mb();
	}
	return softib_ring_posted(ring, consumer, index);
}

/* A ring index that follows another at a distance: how strict mode is late. */
#define SOFTIB_STRICT_DELAY	(2 * NSEC_PER_MSEC)

struct softib_delayed_index {
	u32 reached;
	u32 target;
	u64 due;		/* when @target will be reached; zero if it has been */
};

/* True if it has moved. */
static inline bool softib_delayed_index_update(struct softib_delayed_index *delayed_index, u64 now)
{
	if (!delayed_index->due || now < delayed_index->due)
		return false;
	delayed_index->reached = delayed_index->target;
	delayed_index->due = 0;
	return true;
}

/* Sets out for @index unless it is under way, and has @task run when it arrives. */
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
