// SPDX-License-Identifier: GPL-2.0
/* The carrier operations that Ethernet and UDP endpoints share. */
#include <net/sch_generic.h>
#include <net/sock.h>

#include "carrier/endpoint.h"

/* A frame up to this length is copied into its sk_buff, and its memory can then be used again. */
#define MAX_COPIED	256
/* The limits of UDP segmentation, with room for the headers of a tunnel. */
#define MAX_BATCH_FRAMES	64
#define MAX_BATCH_LEN		(GSO_LEGACY_MAX_SIZE - 256)

static struct softib_endpoint *endpoint_of(struct softib_carrier *carrier)
{
	return container_of(carrier, struct softib_endpoint, carrier);
}

static u32 endpoint_mtu(struct softib_carrier *carrier)
{
	return endpoint_of(carrier)->ops->mtu(endpoint_of(carrier));
}

static struct softib_frame *endpoint_alloc(struct softib_carrier *carrier, u32 size)
{
	return softib_pool_alloc(&endpoint_of(carrier)->pool, size);
}

static void endpoint_free(struct softib_carrier *carrier, struct softib_frame *frame)
{
	softib_pool_free(&endpoint_of(carrier)->pool, frame);
}

/* Returns an sk_buff with room for the medium's headers and @len bytes, or NULL. */
static struct sk_buff *new_skb(const struct softib_endpoint *endpoint, u32 len)
{
	struct sk_buff *skb =
		alloc_skb(endpoint->headroom + len + endpoint->tailroom, GFP_ATOMIC | __GFP_NOWARN);

	if (!skb)
		return NULL;
	skb_reserve(skb, endpoint->headroom);
	/*
	 * All frames of an endpoint are one flow. A preset hash spares the stack from dissecting
	 * them.
	 */
	skb_set_hash(skb, endpoint->flow, PKT_HASH_TYPE_L4);
	return skb;
}

static void transmit(struct softib_endpoint *endpoint, struct sk_buff *skb,
		     const struct softib_carrier_addr *to)
{
	skb_set_owner_w(skb, endpoint->owner->sk);
	endpoint->ops->transmit(endpoint, skb, to);
}

static void endpoint_flush(struct softib_carrier *carrier)
{
	struct softib_endpoint *endpoint = endpoint_of(carrier);
	struct sk_buff *skb = endpoint->batch;
	struct skb_shared_info *shared;

	if (!skb)
		return;
	endpoint->batch = NULL;
	shared = skb_shinfo(skb);
	endpoint->last_len = shared->gso_size;
	endpoint->last_truesize = skb->truesize / shared->gso_segs;
	if (shared->gso_segs == 1) {
		shared->gso_size = 0;
		shared->gso_segs = 0;
	}
	transmit(endpoint, skb, endpoint->batch_to);
}

/* Returns the truesize of the sk_buff, or zero if out of memory. The frame is then lost. */
static u32 send_copy(struct softib_endpoint *endpoint, const struct softib_frame *frame,
		     const struct softib_carrier_addr *to)
{
	struct sk_buff *skb = new_skb(endpoint, frame->len);
	u32 truesize;

	if (!skb)
		return 0;
	truesize = skb->truesize;
	skb_put_data(skb, frame->data, frame->len);
	transmit(endpoint, skb, to);
	return truesize;
}

static void endpoint_send(struct softib_carrier *carrier, struct softib_frame *frame,
			  const struct softib_carrier_addr *to)
{
	endpoint_flush(carrier);
	send_copy(endpoint_of(carrier), frame, to);
	endpoint_free(carrier, frame);
}

/* All frames of a batch have the length of its first, but the last may be shorter. */
static bool fits_batch(const struct sk_buff *skb, u32 len)
{
	const struct skb_shared_info *shared = skb_shinfo(skb);

	return len <= shared->gso_size && skb->len == shared->gso_segs * shared->gso_size &&
	       skb->len + len <= MAX_BATCH_LEN && shared->gso_segs < MAX_BATCH_FRAMES &&
	       shared->nr_frags < MAX_SKB_FRAGS;
}

static void add_to_batch(struct sk_buff *skb, struct softib_pooled_frame *pooled)
{
	u32 offset = pooled->frame.data - (u8 *)page_address(pooled->page), len = pooled->frame.len;
	struct skb_shared_info *shared = skb_shinfo(skb);

	if (skb_can_coalesce(skb, shared->nr_frags, pooled->page, offset)) {
		skb_coalesce_rx_frag(skb, shared->nr_frags - 1, len, len);
	} else {
		get_page(pooled->page);
		skb_add_rx_frag(skb, shared->nr_frags, pooled->page, offset, len, len);
	}
	shared->gso_segs++;
	pooled->is_lent = true;
}

static void endpoint_send_kept(struct softib_carrier *carrier, struct softib_frame *frame,
			       const struct softib_carrier_addr *to)
{
	struct softib_endpoint *endpoint = endpoint_of(carrier);

	if (endpoint->batch &&
	    (to != endpoint->batch_to || !fits_batch(endpoint->batch, frame->len)))
		endpoint_flush(carrier);
	if (!endpoint->batch && frame->len <= MAX_COPIED) {
		endpoint->last_len = frame->len;
		endpoint->last_truesize = send_copy(endpoint, frame, to);
		return;
	}
	if (!endpoint->batch) {
		endpoint->batch = new_skb(endpoint, 0);
		if (!endpoint->batch)
			return;
		endpoint->batch_to = to;
		skb_shinfo(endpoint->batch)->gso_size = frame->len;
	}
	add_to_batch(endpoint->batch, softib_pooled(frame));
}

/* A page's reference count does not tell whether an sk_buff still refers to one frame in it. */
static bool endpoint_reclaim(struct softib_carrier *carrier, struct softib_frame *frame)
{
	return !softib_pooled(frame)->is_lent;
}

static struct softib_carrier_addr *source_of(struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct softib_carrier_addr) > sizeof(skb->cb));
	return (struct softib_carrier_addr *)skb->cb;
}

/* Returns the next frame of the sk_buff that is being read, or NULL if out of memory. */
static struct softib_frame *read_frame(struct softib_endpoint *endpoint)
{
	struct sk_buff *skb = endpoint->reading;
	u32 len = min(skb->len - endpoint->read_offset, softib_skb_frame_len(skb));
	struct softib_frame *frame =
		softib_pool_slice(&endpoint->pool, skb, endpoint->read_offset, len);

	if (frame) {
		frame->len = len;
		frame->source = *source_of(skb);
	}
	endpoint->read_offset += len;
	if (endpoint->read_offset == skb->len) {
		napi_consume_skb(skb, NAPI_POLL_WEIGHT);
		endpoint->reading = NULL;
		endpoint->read_offset = 0;
	}
	return frame;
}

static struct softib_frame *endpoint_receive(struct softib_carrier *carrier)
{
	struct softib_endpoint *endpoint = endpoint_of(carrier);
	struct softib_frame *frame;

	endpoint->reading = endpoint->reading ?: softib_rx_queue_take(&endpoint->rx_queue);
	if (!endpoint->reading)
		return NULL;
	frame = read_frame(endpoint);
	/* This also makes the receiver run again, for the frames that follow. */
	if (!frame)
		softib_rx_queue_count_loss(&endpoint->rx_queue, SOFTIB_LOSS_BACKLOG);
	return frame;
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
	struct softib_tx_queue queue = {};
	struct net_device *netdev;
	u32 owned;

	endpoint_flush(carrier);
	owned = sk_wmem_alloc_get(endpoint->owner->sk);
	if (!owned || !endpoint->last_truesize)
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
	.flush = endpoint_flush,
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
	kfree_skb(endpoint->reading);
	softib_rx_queue_purge(&endpoint->rx_queue);
	softib_pool_destroy(&endpoint->pool);
	sock_release(endpoint->owner);
}

u32 softib_endpoint_prepare(struct sk_buff *skb, const struct softib_carrier_addr *source,
			    softib_channel_fn *channel_of)
{
	struct softib_frame first = { .len = softib_skb_frame_len(skb) };
	u8 head[SOFTIB_CHANNEL_BYTES];

	*source_of(skb) = *source;
	softib_skb_detach(skb);
	first.data = skb_header_pointer(skb, 0, min_t(u32, first.len, sizeof(head)), head);
	return first.data ? channel_of(&first) : U32_MAX;
}
