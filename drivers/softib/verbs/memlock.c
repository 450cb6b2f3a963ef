// SPDX-License-Identifier: GPL-2.0
/*
 * A mapping may outlive its queue, its device and this module, so no code here
 * can hear of its end. Instead, a reference is kept to each page that somebody
 * else holds, and the page is refunded once that reference is the last.
 */
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "verbs/mmap.h"

#define SETTLE_INTERVAL	HZ

struct softib_charge {
	struct hlist_node node;
	struct mm_struct *payer;
	u32 count;
	struct page *pages[];	/* only once it has ended */
};

static void settle_all(struct work_struct *work);

/* Charges that have ended but still have pages, by payer. */
static DEFINE_HASHTABLE(debts, 8);
static DEFINE_MUTEX(debts_lock);
static DECLARE_DELAYED_WORK(settling, settle_all);

/* A page's place in @charge->pages, or in its ring, is one reference. */
static bool is_held_by_others(struct page *page)
{
	return page_count(page) > 1;
}

/* Frees @charge if nothing is left. */
static void reduce_to(struct softib_charge *charge, u32 count)
{
	atomic64_sub(charge->count - count, &charge->payer->pinned_vm);
	charge->count = count;
	if (count)
		return;
	hash_del(&charge->node);
	mmdrop(charge->payer);
	kvfree(charge);
}

static void settle(struct softib_charge *charge, bool forgive)
{
	u32 kept = 0;

	lockdep_assert_held(&debts_lock);
	for (u32 i = 0; i < charge->count; i++) {
		if (!forgive && is_held_by_others(charge->pages[i]))
			charge->pages[kept++] = charge->pages[i];
		else
			put_page(charge->pages[i]);
	}
	reduce_to(charge, kept);
	cond_resched();
}

static void settle_each(bool forgive)
{
	struct softib_charge *charge;
	struct hlist_node *next;
	int bucket;

	mutex_lock(&debts_lock);
	hash_for_each_safe(debts, bucket, next, charge, node)
		settle(charge, forgive);
	if (!hash_empty(debts))
		schedule_delayed_work(&settling, SETTLE_INTERVAL);
	mutex_unlock(&debts_lock);
}

static void settle_all(struct work_struct *work)
{
	settle_each(false);
}

void softib_charges_exit(void)
{
	cancel_delayed_work_sync(&settling);
	settle_each(true);
}

void softib_charges_settle(void)
{
	struct softib_charge *charge;
	struct hlist_node *next;

	mutex_lock(&debts_lock);
	hash_for_each_possible_safe(debts, charge, next, node, (uintptr_t)current->mm) {
		if (charge->payer == current->mm)
			settle(charge, false);
	}
	mutex_unlock(&debts_lock);
}

struct softib_charge *softib_charge_make(u32 pages)
{
	struct softib_charge *charge;

	charge = kvzalloc(struct_size(charge, pages, pages), GFP_KERNEL_ACCOUNT);
	if (!charge)
		return NULL;
	softib_charges_settle();
	charge->payer = current->mm;
	charge->count = pages;
	mmgrab(charge->payer);
	if (atomic64_add_return(pages, &charge->payer->pinned_vm) <=
	    rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT || capable(CAP_IPC_LOCK))
		return charge;
	reduce_to(charge, 0);
	return NULL;
}

void softib_charge_end(struct softib_charge *charge, const void *memory)
{
	u32 kept = 0;

	for (size_t i = 0; memory && i < charge->count; i++) {
		struct page *page = vmalloc_to_page(memory + i * PAGE_SIZE);

		if (is_held_by_others(page)) {
			get_page(page);
			charge->pages[kept++] = page;
		}
	}
	reduce_to(charge, kept);
	if (!kept)
		return;
	mutex_lock(&debts_lock);
	hash_add(debts, &charge->node, (uintptr_t)charge->payer);
	schedule_delayed_work(&settling, SETTLE_INTERVAL);
	mutex_unlock(&debts_lock);
}
