/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An endpoint is one cable's attachment to a medium, which is an Ethernet segment or a UDP socket.
 * It implements struct softib_carrier, with sk_buffs as frames.
 */
#ifndef SOFTIB_CARRIER_ENDPOINT_H
#define SOFTIB_CARRIER_ENDPOINT_H

#include <linux/skbuff.h>
#include <net/dst.h>

#include "carrier/carrier.h"
#include "engine/engine.h"

/* Passes sk_buffs from the network stack's softirq to the task @receiver. */
struct softib_rx_queue {
	struct softib_task *receiver;	/* set before anything is delivered */
	struct sk_buff_head arrived;
	struct sk_buff_head taken;	/* moved from @arrived in batches; needs no lock */
	atomic_t losses[SOFTIB_LOSSES];
};

void softib_rx_queue_init(struct softib_rx_queue *rx_queue);
void softib_rx_queue_purge(struct softib_rx_queue *rx_queue);
/*
 * Queues @skb and makes sure that the receiver runs. Counts a loss instead if @skb is NULL, or if
 * the queue is full, and then frees @skb.
 */
void softib_rx_queue_deliver(struct softib_rx_queue *rx_queue, struct sk_buff *skb);
void softib_rx_queue_count_loss(struct softib_rx_queue *rx_queue, enum softib_loss cause);

/*
 * Returns the next sk_buff, or NULL. The receiver is kicked only when @arrived was empty, so it
 * must keep calling this until it gets NULL.
 */
struct sk_buff *softib_rx_queue_take(struct softib_rx_queue *rx_queue);
/* Returns the number of losses for @cause since the last call. */
u32 softib_rx_queue_take_losses(struct softib_rx_queue *rx_queue, enum softib_loss cause);

struct softib_endpoint;

/* Returns the channel that selects a frame's endpoints: see struct softib_carrier. */
typedef u32 softib_channel_fn(const struct softib_frame *frame);

/**
 * struct softib_medium_ops - what differs between Ethernet and UDP
 * @mtu: as in struct softib_carrier_ops.
 * @transmit: sends and consumes @skb, which has room for the medium's headers.
 * @netdev: returns the netdev that frames leave by, or NULL. Called under RCU.
 * @start_rx: starts to deliver frames, and to kick the receiver.
 * @stop_rx: stops that, and waits for deliveries in progress. Frames can still be sent.
 * @close: frees the endpoint.
 *
 * The last three may sleep, and their callers serialize them.
 */
struct softib_medium_ops {
	u32 (*mtu)(struct softib_endpoint *endpoint);
	void (*transmit)(struct softib_endpoint *endpoint, struct sk_buff *skb,
			 const struct softib_carrier_addr *to);
	struct net_device *(*netdev)(struct softib_endpoint *endpoint);
	void (*start_rx)(struct softib_endpoint *endpoint);
	void (*stop_rx)(struct softib_endpoint *endpoint);
	void (*close)(struct softib_endpoint *endpoint);
};

struct softib_endpoint {
	struct softib_carrier carrier;
	const struct softib_medium_ops *ops;
	u32 headroom;
	u32 tailroom;
	u32 flow;
	struct socket *owner;		/* owns the frames that are sent, and so counts them */
	u32 last_len;			/* the length and the truesize of the last data frame */
	u32 last_truesize;
	struct softib_rx_queue rx_queue;
};

/* The functions below are for the code that implements a medium, and for RoCE. */

int softib_endpoint_init(struct softib_endpoint *endpoint, const struct softib_medium_ops *ops);
void softib_endpoint_destroy(struct softib_endpoint *endpoint);
/* Makes the received @skb a frame from @source. If that fails, frees @skb and returns NULL. */
struct softib_frame *softib_endpoint_prepare(struct sk_buff *skb,
					     const struct softib_carrier_addr *source);

/*
 * Returns the address of the paged data of @skb, if that is a single fragment that can be read in
 * place. Otherwise returns NULL.
 */
static inline void *softib_skb_only_fragment(const struct sk_buff *skb)
{
	const struct skb_shared_info *shared = skb_shinfo(skb);

	if (IS_ENABLED(CONFIG_HIGHMEM) || shared->nr_frags != 1 ||
	    skb_frag_size(shared->frags) != skb->data_len || skb_has_shared_frag(skb))
		return NULL;
	return skb_frag_address_safe(shared->frags);
}

/* Drops the socket, route and conntrack references of an @skb that may stay queued for long. */
static inline void softib_skb_detach(struct sk_buff *skb)
{
	skb_orphan(skb);
	skb_dst_drop(skb);
	nf_reset_ct(skb);
}

#endif
