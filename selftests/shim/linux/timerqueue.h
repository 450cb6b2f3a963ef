/* SPDX-License-Identifier: GPL-2.0 */
/* A sorted list. */
#ifndef SHIM_LINUX_TIMERQUEUE_H
#define SHIM_LINUX_TIMERQUEUE_H

#include <linux/list.h>

struct timerqueue_node {
	struct list_head node;
	s64 expires;
};

struct timerqueue_head {
	struct list_head timers;
};

static inline void timerqueue_init_head(struct timerqueue_head *queue)
{
	INIT_LIST_HEAD(&queue->timers);
}

static inline void timerqueue_init(struct timerqueue_node *timer)
{
	INIT_LIST_HEAD(&timer->node);
}

static inline bool timerqueue_node_queued(const struct timerqueue_node *timer)
{
	return !list_empty(&timer->node);
}

static inline struct timerqueue_node *timerqueue_getnext(struct timerqueue_head *queue)
{
	return list_first_entry_or_null(&queue->timers, struct timerqueue_node, node);
}

static inline void timerqueue_add(struct timerqueue_head *queue, struct timerqueue_node *timer)
{
	struct list_head *before = queue->timers.prev;

	while (before != &queue->timers &&
	       list_entry(before, struct timerqueue_node, node)->expires > timer->expires)
		before = before->prev;
	list_add(&timer->node, before);
}

#define timerqueue_del(queue, timer)	list_del_init(&(timer)->node)

#endif
