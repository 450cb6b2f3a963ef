// SPDX-License-Identifier: GPL-2.0
#include <net/dst.h>

#include "carrier/tap.h"
#include "engine/runner.h"

/* Twice a cable's window, and some for its status frames. */
#define MAX_BACKLOG	1088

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
	frame_of(skb)->data = skb->data;
	return frame_of(skb);
}

static void tap_free(struct softib_carrier *carrier, struct softib_frame *frame)
{
	consume_skb(skb_of(frame));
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

static struct softib_frame *tap_receive(struct softib_carrier *carrier)
{
	struct softib_tap *tap = tap_of(carrier);
	struct sk_buff *skb;

	if (skb_queue_empty(&tap->taken) && !skb_queue_empty_lockless(&tap->arrived)) {
		spin_lock(&tap->arrived.lock);
		skb_queue_splice_init(&tap->arrived, &tap->taken);
		spin_unlock(&tap->arrived.lock);
	}
	skb = __skb_dequeue(&tap->taken);
	return skb ? frame_of(skb) : NULL;
}

static u32 tap_take_losses(struct softib_carrier *carrier, enum softib_loss cause)
{
	atomic_t *losses = &tap_of(carrier)->losses[cause];

	return atomic_read(losses) ? atomic_xchg(losses, 0) : 0;
}

static const struct softib_carrier_ops tap_ops = {
	.mtu = tap_mtu,
	.alloc = tap_alloc,
	.free = tap_free,
	.send = tap_send,
	.send_kept = tap_send_kept,
	.receive = tap_receive,
	.take_losses = tap_take_losses,
};

void softib_tap_init(struct softib_tap *tap, const struct softib_medium_ops *ops)
{
	tap->carrier.ops = &tap_ops;
	tap->ops = ops;
	skb_queue_head_init(&tap->arrived);
	__skb_queue_head_init(&tap->taken);
}

void softib_tap_purge(struct softib_tap *tap)
{
	__skb_queue_purge(&tap->arrived);
	__skb_queue_purge(&tap->taken);
}

struct softib_frame *softib_tap_prepare(struct sk_buff *skb, const void *source)
{
	struct softib_frame *frame = frame_of(skb);

	memcpy(&frame->source, source, sizeof(frame->source));
	if (skb_linearize(skb)) {
		kfree_skb(skb);
		return NULL;
	}
	/* A frame may be kept for long, and must not keep anything else. */
	skb_orphan(skb);
	skb_dst_drop(skb);
	nf_reset_ct(skb);
	frame->data = skb->data;
	frame->len = skb->len;
	return frame;
}

void softib_tap_count_loss(struct softib_tap *tap, enum softib_loss cause)
{
	atomic_inc(&tap->losses[cause]);
	softib_task_run_soon(tap->receiver);
}

void softib_tap_deliver(struct softib_tap *tap, struct sk_buff *skb)
{
	bool is_first;

	if (!skb || skb_queue_len_lockless(&tap->arrived) >= MAX_BACKLOG) {
		kfree_skb(skb);
		softib_tap_count_loss(tap, SOFTIB_LOSS_BACKLOG);
		return;
	}
	spin_lock(&tap->arrived.lock);
	is_first = skb_queue_empty(&tap->arrived);
	__skb_queue_tail(&tap->arrived, skb);
	spin_unlock(&tap->arrived.lock);
	/* The receiver, once rung, runs until it finds the queue empty. */
	if (is_first)
		softib_task_run_soon(tap->receiver);
}
