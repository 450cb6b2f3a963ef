/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_LLIST_H
#define SHIM_LINUX_LLIST_H

#include <linux/kernel.h>

struct llist_node {
	struct llist_node *next;
};

struct llist_head {
	struct llist_node *first;
};

static inline void init_llist_head(struct llist_head *list)
{
	list->first = NULL;
}

static inline bool llist_empty(const struct llist_head *list)
{
	return !READ_ONCE(list->first);
}

static inline bool llist_add(struct llist_node *node, struct llist_head *list)
{
	struct llist_node *first = READ_ONCE(list->first);

	do {
		node->next = first;
	} while (!__atomic_compare_exchange_n(&list->first, &first, node, true, __ATOMIC_SEQ_CST,
					      __ATOMIC_RELAXED));
	return !first;
}

static inline struct llist_node *llist_del_all(struct llist_head *list)
{
	return __atomic_exchange_n(&list->first, NULL, __ATOMIC_SEQ_CST);
}

static inline struct llist_node *llist_reverse_order(struct llist_node *chain)
{
	struct llist_node *reversed = NULL;

	for (struct llist_node *rest; chain; chain = rest) {
		rest = chain->next;
		chain->next = reversed;
		reversed = chain;
	}
	return reversed;
}

#define shim_llist_entry(node, like, field) \
	((node) ? container_of(node, __typeof__(*(like)), field) : NULL)
#define llist_for_each_entry_safe(entry, following, chain, field)			\
	for (entry = shim_llist_entry(chain, entry, field);				\
	     entry && (following = shim_llist_entry(entry->field.next, entry, field), true); \
	     entry = following)

#endif
