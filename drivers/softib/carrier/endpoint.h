/* SPDX-License-Identifier: GPL-2.0 */
/* A carrier whose frames are socket buffers: one cable's share of a medium. */
#ifndef SOFTIB_CARRIER_ENDPOINT_H
#define SOFTIB_CARRIER_ENDPOINT_H

#include <linux/skbuff.h>
#include <net/dst.h>

#include "carrier/carrier.h"
#include "engine/engine.h"

struct softib_rx_queue {
	struct softib_task *receiver;	/* set before anything is delivered */
	struct sk_buff_head arrived;
	struct sk_buff_head taken;	/* the engine's share of @arrived */
	atomic_t losses[SOFTIB_LOSSES];
};

void softib_rx_queue_init(struct softib_rx_queue *rx_queue);
void softib_rx_queue_purge(struct softib_rx_queue *rx_queue);
/* Takes over @skb, or counts one as lost if it is NULL. */
void softib_rx_queue_deliver(struct softib_rx_queue *rx_queue, struct sk_buff *skb);
void softib_rx_queue_count_loss(struct softib_rx_queue *rx_queue, enum softib_loss cause);

/* The rest is for the receiver, which must go on until it finds nothing. */

struct sk_buff *softib_rx_queue_take(struct softib_rx_queue *rx_queue);
/* How many since the last call. */
u32 softib_rx_queue_take_losses(struct softib_rx_queue *rx_queue, enum softib_loss cause);

struct softib_endpoint;

/**
 * struct softib_medium_ops - what differs between Ethernet and UDP
 * @mtu: as in struct softib_carrier_ops.
 * @transmit: takes over @skb, which has room for the medium's headers.
 * @start_rx: starts to deliver frames, and to ring the receiver.
 * @stop_rx: stops that, and waits. Frames can still be sent.
 * @close: frees the tap.
 *
 * The last three may sleep, and their callers take turns.
 */
struct softib_medium_ops {
	u32 (*mtu)(struct softib_endpoint *endpoint);
	void (*transmit)(struct softib_endpoint *endpoint, struct sk_buff *skb,
			 const struct softib_carrier_addr *to);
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

	struct list_head node;		/* on the medium, under RCU */
	struct softib_rx_queue rx_queue;
};

/* The rest is for media. */

void softib_endpoint_init(struct softib_endpoint *endpoint, const struct softib_medium_ops *ops);
/* Makes @skb a frame from @source. NULL, with @skb freed, if that fails. */
struct softib_frame *softib_endpoint_prepare(struct sk_buff *skb, const void *source);

/* Where the bytes beyond the head lie, if they can be read there. Else NULL. */
static inline void *softib_skb_only_fragment(const struct sk_buff *skb)
{
	const struct skb_shared_info *shared = skb_shinfo(skb);

	if (IS_ENABLED(CONFIG_HIGHMEM) || shared->nr_frags != 1 ||
	    skb_frag_size(shared->frags) != skb->data_len || skb_has_shared_frag(skb))
		return NULL;
	return skb_frag_address_safe(shared->frags);
}

/* A buffer that may be kept for long must not keep anything else. */
static inline void softib_skb_detach(struct sk_buff *skb)
{
	skb_orphan(skb);
	skb_dst_drop(skb);
	nf_reset_ct(skb);
}

#endif
