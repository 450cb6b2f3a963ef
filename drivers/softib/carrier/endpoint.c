// SPDX-License-Identifier: GPL-2.0
#include "carrier/endpoint.h"
#include "engine/runner.h"

/* Twice a cable's window, and some for its status frames. */
#define MAX_BACKLOG	2112

void softib_inbox_init(struct softib_inbox *inbox)
{
	skb_queue_head_init(&inbox->arrived);
	__skb_queue_head_init(&inbox->taken);
}

void softib_inbox_purge(struct softib_inbox *inbox)
{
	__skb_queue_purge(&inbox->arrived);
	__skb_queue_purge(&inbox->taken);
}

void softib_inbox_count_loss(struct softib_inbox *inbox, enum softib_loss cause)
{
	atomic_inc(&inbox->losses[cause]);
	softib_task_run_soon(inbox->receiver);
}

/* Returns the place of @skb in the queue, from 1. Zero if there is none for it. */
static u32 enqueue(struct sk_buff_head *queue, struct sk_buff *skb)
{
	u32 place = 0;

	spin_lock(&queue->lock);
	if (skb_queue_len(queue) < MAX_BACKLOG) {
		__skb_queue_tail(queue, skb);
		place = skb_queue_len(queue);
	}
	spin_unlock(&queue->lock);
	return place;
}

void softib_inbox_deliver(struct softib_inbox *inbox, struct sk_buff *skb)
{
	u32 place = skb ? enqueue(&inbox->arrived, skb) : 0;

	if (!place) {
		kfree_skb(skb);
		softib_inbox_count_loss(inbox, SOFTIB_LOSS_BACKLOG);
	} else if (place == 1) {
		softib_task_run_soon(inbox->receiver);
	}
}

struct sk_buff *softib_inbox_take(struct softib_inbox *inbox)
{
	if (skb_queue_empty(&inbox->taken) && !skb_queue_empty_lockless(&inbox->arrived)) {
		spin_lock(&inbox->arrived.lock);
		skb_queue_splice_init(&inbox->arrived, &inbox->taken);
		spin_unlock(&inbox->arrived.lock);
	}
	return __skb_dequeue(&inbox->taken);
}

u32 softib_inbox_take_losses(struct softib_inbox *inbox, enum softib_loss cause)
{
	atomic_t *losses = &inbox->losses[cause];

	return atomic_read(losses) ? atomic_xchg(losses, 0) : 0;
}

static struct softib_tap *tap_of(struct softib_carrier *carrier)
{
	return container_of(carrier, struct softib_tap, carrier);
}

static struct softib_frame *frame_of(struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct softib_frame) > sizeof(skb->cb));
	return (struct softib_frame *)skb->cb;
}

static struct sk_buff *skb_of(struct softib_frame *frame)
{
	return (void *)frame - offsetof(struct sk_buff, cb);
}

static u32 tap_mtu(struct softib_carrier *carrier)
{
	return tap_of(carrier)->ops->mtu(tap_of(carrier));
}

static struct softib_frame *tap_alloc(struct softib_carrier *carrier, u32 size)
{
	const struct softib_tap *tap = tap_of(carrier);
	struct sk_buff *skb;

	skb = alloc_skb_fclone(tap->headroom + size + tap->tailroom, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;
	skb_reserve(skb, tap->headroom);
	/* One flow, whose frames nobody need dissect. */
	skb_set_hash(skb, tap->flow, PKT_HASH_TYPE_L4);
	frame_of(skb)->data = skb->data;
	return frame_of(skb);
}

/* An engine runs with softirqs off, so the next arrival can have this buffer's head. */
static void tap_free(struct softib_carrier *carrier, struct softib_frame *frame)
{
	napi_consume_skb(skb_of(frame), NAPI_POLL_WEIGHT);
}

static void transmit(struct softib_tap *tap, struct sk_buff *skb, const struct softib_station *to)
{
	memset(skb->cb, 0, sizeof(struct softib_frame));
	tap->ops->transmit(tap, skb, to);
}

static void tap_send(struct softib_carrier *carrier, struct softib_frame *frame,
		     const struct softib_station *to)
{
	skb_put(skb_of(frame), frame->len);
	transmit(tap_of(carrier), skb_of(frame), to);
}

static void tap_send_kept(struct softib_carrier *carrier, struct softib_frame *frame,
			  const struct softib_station *to)
{
	struct sk_buff *skb = skb_of(frame);

	skb_put(skb, frame->len);
	/* The clone may write its headers in front of the frame, without a copy. */
	__skb_header_release(skb);
	skb = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
	if (skb)
		transmit(tap_of(carrier), skb, to);
}

static bool tap_reclaim(struct softib_carrier *carrier, struct softib_frame *frame)
{
	if (skb_cloned(skb_of(frame)))
		return false;
	__skb_trim(skb_of(frame), 0);
	return true;
}

static struct softib_frame *tap_receive(struct softib_carrier *carrier)
{
	struct sk_buff *skb = softib_inbox_take(&tap_of(carrier)->inbox);

	return skb ? frame_of(skb) : NULL;
}

static u32 tap_take_losses(struct softib_carrier *carrier, enum softib_loss cause)
{
	return softib_inbox_take_losses(&tap_of(carrier)->inbox, cause);
}

static const struct softib_carrier_ops tap_ops = {
	.mtu = tap_mtu,
	.alloc = tap_alloc,
	.free = tap_free,
	.send = tap_send,
	.send_kept = tap_send_kept,
	.reclaim = tap_reclaim,
	.receive = tap_receive,
	.take_losses = tap_take_losses,
};

void softib_tap_init(struct softib_tap *tap, const struct softib_medium_ops *ops)
{
	tap->carrier.ops = &tap_ops;
	tap->ops = ops;
	tap->flow = get_random_u32() | 1;
	softib_inbox_init(&tap->inbox);
}

/* Many drivers leave all of a frame in one fragment, where it can be read as well. */
static void *contiguous_data(struct sk_buff *skb)
{
	void *data = skb_headlen(skb) ? NULL : softib_skb_only_fragment(skb);

	if (data)
		return data;
	return skb_linearize(skb) ? NULL : skb->data;
}

struct softib_frame *softib_tap_prepare(struct sk_buff *skb, const void *source)
{
	struct softib_frame *frame = frame_of(skb);

	memcpy(&frame->source, source, sizeof(frame->source));
	frame->data = contiguous_data(skb);
	if (!frame->data) {
		kfree_skb(skb);
		return NULL;
	}
	softib_skb_detach(skb);
	frame->len = skb->len;
	return frame;
}
