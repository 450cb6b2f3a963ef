// SPDX-License-Identifier: GPL-2.0
/* Allocates and frees the frames of an endpoint. */
#include <linux/netdevice.h>
#include <linux/slab.h>

#include "carrier/frame_pool.h"

#define GFP_FRAME	(GFP_ATOMIC | __GFP_NOWARN | __GFP_NOMEMALLOC)
#define SPACE_ORDER	get_order(SZ_32K)
#define MAX_UNUSED	256

static struct softib_pooled_frame *take_descriptor(struct softib_frame_pool *pool)
{
	struct softib_frame *frame = pool->unused;

	if (!frame)
		return kmalloc(sizeof(struct softib_pooled_frame), GFP_FRAME);
	pool->unused = frame->next;
	pool->unused_count--;
	return softib_pooled(frame);
}

/* A page that no frame or sk_buff refers to any more is used again. */
static bool renew_space(struct page_frag *space, u32 size)
{
	space->offset = 0;
	if (space->page && page_ref_count(space->page) == 1 && size <= space->size)
		return true;
	if (space->page)
		put_page(space->page);
	space->page = alloc_pages(GFP_FRAME | __GFP_COMP, SPACE_ORDER) ?:
		      alloc_pages(GFP_FRAME | __GFP_COMP, get_order(size));
	space->size = space->page ? page_size(space->page) : 0;
	return space->page;
}

struct softib_frame *softib_pool_alloc(struct softib_frame_pool *pool, u32 size)
{
	struct page_frag *space = &pool->space;
	struct softib_pooled_frame *pooled;

	if (size > PAGE_SIZE << SPACE_ORDER ||
	    (size >= space->size - space->offset && !renew_space(space, size)))
		return NULL;
	pooled = take_descriptor(pool);
	if (!pooled)
		return NULL;
	get_page(space->page);
	pooled->page = space->page;
	pooled->skb = NULL;
	pooled->is_lent = false;
	pooled->frame.data = page_address(space->page) + space->offset;
	space->offset += size;
	return &pooled->frame;
}

/* Returns NULL if the bytes are not contiguous, or if a program may still change them. */
static u8 *bytes_in_place(struct sk_buff *skb, u32 offset, u32 len)
{
	struct skb_seq_state state;
	const u8 *data;
	u32 contiguous;

	if (offset + len <= skb_headlen(skb))
		return skb->data + offset;
	if (IS_ENABLED(CONFIG_HIGHMEM) || skb_has_shared_frag(skb))
		return NULL;
	skb_prepare_seq_read(skb, offset, offset + len, &state);
	contiguous = skb_seq_read(0, &data, &state);
	skb_abort_seq_read(&state);
	return contiguous >= len ? (u8 *)data : NULL;
}

struct softib_frame *softib_pool_slice(struct softib_frame_pool *pool, struct sk_buff *skb,
				       u32 offset, u32 len)
{
	u8 *data = bytes_in_place(skb, offset, len);
	struct softib_pooled_frame *pooled;

	if (!data) {
		struct softib_frame *copy = softib_pool_alloc(pool, len);

		if (!copy || !skb_copy_bits(skb, offset, copy->data, len))
			return copy;
		softib_pool_free(pool, copy);
		return NULL;
	}
	pooled = take_descriptor(pool);
	if (!pooled)
		return NULL;
	pooled->page = NULL;
	pooled->skb = skb_get(skb);
	pooled->frame.data = data;
	return &pooled->frame;
}

void softib_pool_free(struct softib_frame_pool *pool, struct softib_frame *frame)
{
	struct softib_pooled_frame *pooled = softib_pooled(frame);

	/* An engine runs with softirqs disabled, so an sk_buff can go to NAPI's cache for reuse. */
	if (pooled->skb)
		napi_consume_skb(pooled->skb, NAPI_POLL_WEIGHT);
	else
		put_page(pooled->page);
	if (pool->unused_count == MAX_UNUSED) {
		kfree(pooled);
		return;
	}
	frame->next = pool->unused;
	pool->unused = frame;
	pool->unused_count++;
}

void softib_pool_destroy(struct softib_frame_pool *pool)
{
	while (pool->unused)
		kfree(take_descriptor(pool));
	if (pool->space.page)
		put_page(pool->space.page);
}
