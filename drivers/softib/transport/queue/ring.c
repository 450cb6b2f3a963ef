// SPDX-License-Identifier: GPL-2.0
/* Resetting, resizing and closing the rings that are shared with users. */
#include <linux/string.h>

#include "transport/queue/ring.h"

u32 softib_ring_skip_all(struct softib_ring *ring)
{
	u32 producer;

	if (!softib_ring_exists(ring))
		return 0;
	producer = READ_ONCE(ring->header->producer);
	softib_ring_consume(ring, producer);
	return producer;
}

int softib_ring_move(struct softib_engine *engine, struct softib_resize *resize,
		     const struct softib_ring *from, u32 consumer, u32 producer)
{
	struct softib_ring *to = resize->to;

	if (producer - consumer > min(to->entries, from->entries))
		return -EINVAL;
	/* Skip the SRQ entries that the engine has consumed before they were copied. */
	if (resize->next - consumer > producer - consumer)
		resize->next = consumer;
	for (; resize->next != producer; resize->next++) {
		if (engine->budget <= 0)
			return -EAGAIN;
		memcpy(softib_ring_entry(to, resize->next), softib_ring_entry(from, resize->next),
		       to->stride);
		engine->budget -= to->stride;
	}
	WRITE_ONCE(to->header->producer, producer);
	WRITE_ONCE(to->header->consumer, consumer);
	WRITE_ONCE(to->header->arm, READ_ONCE(from->header->arm));
	softib_ring_set_flag(to, from->flags);
	return 0;
}

void softib_ring_close(struct softib_ring *ring)
{
	if (softib_ring_exists(ring))
		softib_ring_set_flag(ring, SOFTIB_RING_DEAD);
}
