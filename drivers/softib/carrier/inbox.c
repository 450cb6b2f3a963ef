// SPDX-License-Identifier: GPL-2.0
#include "carrier/inbox.h"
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
