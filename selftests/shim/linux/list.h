/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_LIST_H
#define SHIM_LINUX_LIST_H

#include <linux/kernel.h>

struct list_head {
	struct list_head *next, *prev;
};

static inline void INIT_LIST_HEAD(struct list_head *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool list_empty(const struct list_head *list)
{
	return list->next == list;
}

static inline void list_add(struct list_head *node, struct list_head *after)
{
	node->prev = after;
	node->next = after->next;
	node->next->prev = node;
	after->next = node;
}

static inline void list_add_tail(struct list_head *node, struct list_head *list)
{
	list_add(node, list->prev);
}

/* Any later use of @node faults, as it does in the kernel. */
static inline void list_del(struct list_head *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	node->next = NULL;
	node->prev = NULL;
}

static inline void list_del_init(struct list_head *node)
{
	list_del(node);
	INIT_LIST_HEAD(node);
}

static inline void list_move_tail(struct list_head *node, struct list_head *list)
{
	list_del(node);
	list_add_tail(node, list);
}

static inline void list_splice_tail_init(struct list_head *from, struct list_head *list)
{
	while (!list_empty(from))
		list_move_tail(from->next, list);
}

#define list_entry(node, type, field)		container_of(node, type, field)
#define list_first_entry(list, type, field)	list_entry((list)->next, type, field)
#define list_first_entry_or_null(list, type, field) \
	(list_empty(list) ? NULL : list_first_entry(list, type, field))
#define list_for_each_entry_safe(entry, later, list, field)			\
	for (entry = list_first_entry(list, __typeof__(*entry), field);		\
	     &entry->field != (list) &&						\
	     (later = list_first_entry(&entry->field, __typeof__(*entry), field), 1);	\
	     entry = later)

#define list_for_each_entry(entry, list, field)					\
	for (entry = list_first_entry(list, __typeof__(*entry), field);		\
	     &entry->field != (list);						\
	     entry = list_first_entry(&entry->field, __typeof__(*entry), field))

static inline void list_move(struct list_head *node, struct list_head *list)
{
	list_del(node);
	list_add(node, list);
}

static inline bool list_is_first(const struct list_head *node, const struct list_head *list)
{
	return list->next == node;
}

#endif
