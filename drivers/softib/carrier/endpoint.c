// SPDX-License-Identifier: GPL-2.0
/*
 * The receive queue between the network stack and an engine, and the carrier operations that
 * Ethernet and UDP endpoints share.
 */
#include <net/sch_generic.h>
#include <net/sock.h>

#include "carrier/endpoint.h"
#include "engine/runner.h"

/* Half of a cable's largest window, plus some room for status frames. */
#define MAX_BACKLOG	4224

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
	skb_set_owner_w(skb, endpoint->owner->sk);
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
	struct softib_endpoint *endpoint = endpoint_of(carrier);
	struct sk_buff *skb = skb_of(frame);

	endpoint->last_len = frame->len;
	endpoint->last_truesize = skb->truesize;
	skb_put(skb, frame->len);
	/* The clone may write its headers in front of the frame, without a copy. */
	__skb_header_release(skb);
	skb = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
	if (skb)
		transmit(endpoint, skb, to);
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

/* Returns the bytes in the qdiscs of @netdev. Its transmit queues may all share one qdisc. */
static u32 qdisc_backlog(struct net_device *netdev)
{
	struct gnet_stats_queue sum = {};
	const void *last = NULL;

	for (unsigned int i = 0; i < READ_ONCE(netdev->real_num_tx_queues); i++) {
		__auto_type qdisc = rcu_dereference(netdev_get_tx_queue(netdev, i)->qdisc);

		if (qdisc != last)
			gnet_stats_add_queue(&sum, qdisc->cpu_qstats, &qdisc->qstats);
		last = qdisc;
	}
	return sum.backlog;
}

/* netem disowns the frames that it delays, so a long path is not taken for a local queue. */
static struct softib_tx_queue endpoint_tx_queue(struct softib_carrier *carrier)
{
	struct softib_endpoint *endpoint = endpoint_of(carrier);
	u32 owned = sk_wmem_alloc_get(endpoint->owner->sk);
	struct softib_tx_queue queue = {};
	struct net_device *netdev;

	if (!owned || !endpoint->last_len)
		return queue;
	queue.own = DIV_ROUND_UP(owned, endpoint->last_truesize);
	rcu_read_lock();
	netdev = endpoint->ops->netdev(endpoint);
	if (netdev)
		queue.total = qdisc_backlog(netdev) / endpoint->last_len;
	rcu_read_unlock();
	return queue;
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
	.tx_queue = endpoint_tx_queue,
};

int softib_endpoint_init(struct softib_endpoint *endpoint, const struct softib_medium_ops *ops)
{
	endpoint->carrier.ops = &endpoint_ops;
	endpoint->ops = ops;
	endpoint->flow = get_random_u32() | 1;
	softib_rx_queue_init(&endpoint->rx_queue);
	/* The socket is never bound. Its frames may outlive the cable's own namespace. */
	return sock_create_kern(&init_net, AF_INET, SOCK_DGRAM, 0, &endpoint->owner);
}

void softib_endpoint_destroy(struct softib_endpoint *endpoint)
{
	softib_rx_queue_purge(&endpoint->rx_queue);
	sock_release(endpoint->owner);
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

struct softib_frame *softib_endpoint_prepare(struct sk_buff *skb,
					     const struct softib_carrier_addr *source)
{
	struct softib_frame *frame = frame_of(skb);

	frame->source = *source;
	frame->data = contiguous_data(skb);
	if (!frame->data) {
		kfree_skb(skb);
		return NULL;
	}
	softib_skb_detach(skb);
	frame->len = skb->len;
	return frame;
}
