// SPDX-License-Identifier: GPL-2.0
/*
 * The receive queue between the network stack and an engine, and the carrier operations that
 * Ethernet and UDP endpoints share.
 */
#include "carrier/endpoint.h"
#include "engine/runner.h"

/* Twice SOFTIB_MAX_UNACKED, plus some room for status frames. */
#define MAX_BACKLOG	2112

void softib_rx_queue_init(struct softib_rx_queue *rx_queue)
{
	skb_queue_head_init(&rx_queue->arrived);
	__skb_queue_head_init(&rx_queue->taken);
}

void softib_rx_queue_purge(struct softib_rx_queue *rx_queue)
{
	__skb_queue_purge(&rx_queue->arrived);
	__skb_queue_purge(&rx_queue->taken);
}

void softib_rx_queue_count_loss(struct softib_rx_queue *rx_queue, enum softib_loss cause)
{
	atomic_inc(&rx_queue->losses[cause]);
	softib_task_run_soon(rx_queue->receiver);
}

/* Appends @skb and returns the queue's new length, or zero if the queue is full. */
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

void softib_rx_queue_deliver(struct softib_rx_queue *rx_queue, struct sk_buff *skb)
{
	u32 place = skb ? enqueue(&rx_queue->arrived, skb) : 0;

	if (!place) {
		kfree_skb(skb);
		softib_rx_queue_count_loss(rx_queue, SOFTIB_LOSS_BACKLOG);
	} else if (place == 1) {
		softib_task_run_soon(rx_queue->receiver);
	}
}

struct sk_buff *softib_rx_queue_take(struct softib_rx_queue *rx_queue)
{
	if (skb_queue_empty(&rx_queue->taken) && !skb_queue_empty_lockless(&rx_queue->arrived)) {
		spin_lock(&rx_queue->arrived.lock);
		skb_queue_splice_init(&rx_queue->arrived, &rx_queue->taken);
		spin_unlock(&rx_queue->arrived.lock);
	}
	return __skb_dequeue(&rx_queue->taken);
}

u32 softib_rx_queue_take_losses(struct softib_rx_queue *rx_queue, enum softib_loss cause)
{
	atomic_t *losses = &rx_queue->losses[cause];

	return atomic_read(losses) ? atomic_xchg(losses, 0) : 0;
}

static struct softib_endpoint *endpoint_of(struct softib_carrier *carrier)
{
	return container_of(carrier, struct softib_endpoint, carrier);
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

static u32 endpoint_mtu(struct softib_carrier *carrier)
{
	return endpoint_of(carrier)->ops->mtu(endpoint_of(carrier));
}

static struct softib_frame *endpoint_alloc(struct softib_carrier *carrier, u32 size)
{
	const struct softib_endpoint *endpoint = endpoint_of(carrier);
	struct sk_buff *skb;

	skb = alloc_skb_fclone(endpoint->headroom + size + endpoint->tailroom,
			       GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;
	skb_reserve(skb, endpoint->headroom);
	/*
	 * All frames of an endpoint are one flow. A preset hash spares the stack from dissecting
	 * them.
	 */
	skb_set_hash(skb, endpoint->flow, PKT_HASH_TYPE_L4);
	frame_of(skb)->data = skb->data;
	return frame_of(skb);
}

/* An engine runs with softirqs disabled, so the sk_buff can go to NAPI's cache for reuse. */
static void endpoint_free(struct softib_carrier *carrier, struct softib_frame *frame)
{
	napi_consume_skb(skb_of(frame), NAPI_POLL_WEIGHT);
}

static void transmit(struct softib_endpoint *endpoint, struct sk_buff *skb,
		     const struct softib_carrier_addr *to)
{
	memset(skb->cb, 0, sizeof(struct softib_frame));
	endpoint->ops->transmit(endpoint, skb, to);
}

static void endpoint_send(struct softib_carrier *carrier, struct softib_frame *frame,
			  const struct softib_carrier_addr *to)
{
	skb_put(skb_of(frame), frame->len);
	transmit(endpoint_of(carrier), skb_of(frame), to);
}

static void endpoint_send_kept(struct softib_carrier *carrier, struct softib_frame *frame,
			       const struct softib_carrier_addr *to)
{
	struct sk_buff *skb = skb_of(frame);

	skb_put(skb, frame->len);
	/* The clone may write its headers in front of the frame, without a copy. */
	__skb_header_release(skb);
	skb = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
	if (skb)
		transmit(endpoint_of(carrier), skb, to);
}

static bool endpoint_reclaim(struct softib_carrier *carrier, struct softib_frame *frame)
{
	if (skb_cloned(skb_of(frame)))
		return false;
	__skb_trim(skb_of(frame), 0);
	return true;
}

static struct softib_frame *endpoint_receive(struct softib_carrier *carrier)
{
	struct sk_buff *skb = softib_rx_queue_take(&endpoint_of(carrier)->rx_queue);

	return skb ? frame_of(skb) : NULL;
}

static u32 endpoint_take_losses(struct softib_carrier *carrier, enum softib_loss cause)
{
	return softib_rx_queue_take_losses(&endpoint_of(carrier)->rx_queue, cause);
}

static const struct softib_carrier_ops endpoint_ops = {
	.mtu = endpoint_mtu,
	.alloc = endpoint_alloc,
	.free = endpoint_free,
	.send = endpoint_send,
	.send_kept = endpoint_send_kept,
	.reclaim = endpoint_reclaim,
	.receive = endpoint_receive,
	.take_losses = endpoint_take_losses,
};

void softib_endpoint_init(struct softib_endpoint *endpoint, const struct softib_medium_ops *ops)
{
	endpoint->carrier.ops = &endpoint_ops;
	endpoint->ops = ops;
	endpoint->flow = get_random_u32() | 1;
	softib_rx_queue_init(&endpoint->rx_queue);
}

/*
 * Returns the frame's bytes in one piece, or NULL if out of memory. Many drivers put a whole frame
 * in one page fragment, which is read in place.
 */
static void *contiguous_data(struct sk_buff *skb)
{
	void *data = skb_headlen(skb) ? NULL : softib_skb_only_fragment(skb);

	if (data)
		return data;
	return skb_linearize(skb) ? NULL : skb->data;
}

struct softib_frame *softib_endpoint_prepare(struct sk_buff *skb, const void *source)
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
