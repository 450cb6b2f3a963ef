// SPDX-License-Identifier: GPL-2.0
#include "transport/ring.h"

u32 softib_ring_waiting(const struct softib_ring *ring, u32 consumer, u32 index)
{
	/* Pairs with the poster's release: the entries are complete. */
	u32 posted = smp_load_acquire(&ring->header->producer) - consumer;
	u32 taken = index - consumer;

	/* A producer that makes no sense has posted nothing. */
	return posted > ring->entries || posted < taken ? 0 : posted - taken;
}

bool softib_ring_await(struct softib_ring *ring, u32 consumer, u32 index)
{
	softib_ring_set_flag(ring, SOFTIB_RING_NEED_DOORBELL);
	/* The poster fences between producer and flags: one side sees the other. */
	smp_mb();
	return softib_ring_waiting(ring, consumer, index);
}

u32 softib_ring_skip_all(struct softib_ring *ring)
{
	u32 producer = READ_ONCE(ring->header->producer);

	softib_ring_consume(ring, producer);
	return producer;
}
