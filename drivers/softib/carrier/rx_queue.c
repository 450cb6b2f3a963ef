// SPDX-License-Identifier: GPL-2.0
/* The receive queue between the network stack and an engine. */
#include "carrier/rx_queue.h"
#include "engine/runner.h"

/* In frames: half of a cable's largest window, plus some room for status frames. */
#define MAX_BACKLOG	4224

void softib_rx_queue_init(struct softib_rx_queue *rx_queue)
{
	skb_queue_head_init(&rx_queue->arrived);
	rx_queue->frames = 0;
	__skb_queue_head_init(&rx_queue->taken);
}

void softib_rx_queue_purge(struct softib_rx_queue *rx_queue)
{
	__skb_queue_purge(&rx_queue->arrived);
	__skb_queue_purge(&rx_queue->taken);
}

static void count_losses(struct softib_rx_queue *rx_queue, enum softib_loss cause, u32 frames)
{
	atomic_add(frames, &rx_queue->losses[cause]);
	softib_task_run_soon(rx_queue->receiver);
}

void softib_rx_queue_count_loss(struct softib_rx_queue *rx_queue, enum softib_loss cause)
{
	count_losses(rx_queue, cause, 1);
}

/* Appends @skb and returns the queue's new length, or zero if the queue is full. */
static u32 enqueue(struct softib_rx_queue *rx_queue, struct sk_buff *skb, u32 frames)
{
	struct sk_buff_head *queue = &rx_queue->arrived;
	u32 place = 0;

	spin_lock(&queue->lock);
	if (rx_queue->frames + frames <= MAX_BACKLOG) {
		rx_queue->frames += frames;
		__skb_queue_tail(queue, skb);
		place = skb_queue_len(queue);
	}
	spin_unlock(&queue->lock);
	return place;
}

void softib_rx_queue_deliver(struct softib_rx_queue *rx_queue, struct sk_buff *skb)
{
	u32 frames = 1, place;

	if (skb && skb_is_gso(skb) && skb->len)
		frames = DIV_ROUND_UP(skb->len, skb_shinfo(skb)->gso_size);
	place = skb ? enqueue(rx_queue, skb, frames) : 0;
	if (!place) {
		kfree_skb(skb);
		count_losses(rx_queue, SOFTIB_LOSS_BACKLOG, frames);
	} else if (place == 1) {
		softib_task_run_soon(rx_queue->receiver);
	}
}

struct sk_buff *softib_rx_queue_take(struct softib_rx_queue *rx_queue)
{
	if (skb_queue_empty(&rx_queue->taken) && !skb_queue_empty_lockless(&rx_queue->arrived)) {
		spin_lock(&rx_queue->arrived.lock);
		skb_queue_splice_init(&rx_queue->arrived, &rx_queue->taken);
		rx_queue->frames = 0;
		spin_unlock(&rx_queue->arrived.lock);
	}
	return __skb_dequeue(&rx_queue->taken);
}

u32 softib_rx_queue_take_losses(struct softib_rx_queue *rx_queue, enum softib_loss cause)
{
	atomic_t *losses = &rx_queue->losses[cause];

	return atomic_read(losses) ? atomic_xchg(losses, 0) : 0;
}
