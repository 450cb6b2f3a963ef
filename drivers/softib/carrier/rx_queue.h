/* SPDX-License-Identifier: GPL-2.0 */
/* The queue that passes sk_buffs from the network stack's softirq to a task of an engine. */
#ifndef SOFTIB_CARRIER_RX_QUEUE_H
#define SOFTIB_CARRIER_RX_QUEUE_H

#include <linux/skbuff.h>
#include <net/dst.h>

#include "carrier/carrier.h"
#include "engine/engine.h"

struct softib_rx_queue {
	struct softib_task *receiver;	/* set before anything is delivered */
	struct sk_buff_head arrived;
	u32 frames;			/* in @arrived, under its lock */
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

/* A GSO sk_buff holds several frames of this length, of which the last may be shorter. */
static inline u32 softib_skb_frame_len(const struct sk_buff *skb)
{
	return min_not_zero(skb->len, (u32)skb_shinfo(skb)->gso_size);
}

/* Drops the socket, route and conntrack references of an @skb that may stay queued for long. */
static inline void softib_skb_detach(struct sk_buff *skb)
{
	skb_orphan(skb);
	skb_dst_drop(skb);
	nf_reset_ct(skb);
}

#endif
