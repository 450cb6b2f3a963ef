/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory of an endpoint's frames. A new frame is a fragment of a page, directly after the one
 * before, so that a GSO sk_buff can refer to a run of them. A received frame is a part of its
 * sk_buff. Only the engine's owner uses a pool.
 */
#ifndef SOFTIB_CARRIER_FRAME_POOL_H
#define SOFTIB_CARRIER_FRAME_POOL_H

#include <linux/skbuff.h>

#include "carrier/carrier.h"

struct softib_pooled_frame {
	struct softib_frame frame;
	/* The frame holds a reference to one of these two, and the other is NULL. */
	struct page *page;
	struct sk_buff *skb;
	bool is_lent;		/* an sk_buff has referred to its part of @page */
};

struct softib_frame_pool {
	struct page_frag space;
	struct softib_frame *unused;	/* a stack of descriptors without memory */
	u32 unused_count;
};

/* These two return NULL if out of memory. A pool starts zeroed. */
struct softib_frame *softib_pool_alloc(struct softib_frame_pool *pool, u32 size);
/* Returns the @len bytes at @offset of @skb: in place if they are contiguous, or else a copy. */
struct softib_frame *softib_pool_slice(struct softib_frame_pool *pool, struct sk_buff *skb,
				       u32 offset, u32 len);
void softib_pool_free(struct softib_frame_pool *pool, struct softib_frame *frame);
/* All frames must have been freed. */
void softib_pool_destroy(struct softib_frame_pool *pool);

static inline struct softib_pooled_frame *softib_pooled(struct softib_frame *frame)
{
	return container_of(frame, struct softib_pooled_frame, frame);
}

#endif
