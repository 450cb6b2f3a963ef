/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's view of a ring that a user may write at any time. Geometry and
 * progress live outside it, and an entry is used only as a checked copy.
 */
#ifndef SOFTIB_TRANSPORT_RING_H
#define SOFTIB_TRANSPORT_RING_H

#include <linux/atomic.h>
#include <linux/kernel.h>
#include <rdma/softib-abi.h>

struct softib_ring {
	struct softib_ring_header *header;
	u32 entries;		/* a power of two */
	u32 stride;
	u32 flags;
};

/* How many entries wait at @index and beyond, in a ring consumed to @consumer. */
u32 softib_ring_waiting(const struct softib_ring *ring, u32 consumer, u32 index);
/* Asks for a doorbell, unless @index has been posted. True if it has. */
bool softib_ring_await(struct softib_ring *ring, u32 consumer, u32 index);
/* Drops what waits, and returns the new consumer. */
u32 softib_ring_skip_all(struct softib_ring *ring);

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
static inline void softib_ring_mute(struct softib_ring *ring)
{
	if (!(ring->flags & SOFTIB_RING_NEED_DOORBELL))
		return;
	ring->flags &= ~SOFTIB_RING_NEED_DOORBELL;
	WRITE_ONCE(ring->header->flags, ring->flags);
}

#endif
