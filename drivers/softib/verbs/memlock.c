// SPDX-License-Identifier: GPL-2.0
/*
 * Charges user-space rings, and likewise device memory, to RLIMIT_MEMLOCK.
 *
 * A mapping may outlive its queue, its device and this module, so no callback can report that it
 * has ended. Instead, when a ring is freed, a reference is kept to each page that something else
 * still holds, and the page is uncharged once that reference is the last.
 */
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "verbs/objects.h"

#define RECLAIM_INTERVAL	HZ

struct softib_memlock {
	struct hlist_node node;
	struct mm_struct *mm;
	u32 count;
	struct page *pages[];	/* those still mapped after the ring was freed */
};

static void reclaim_all(struct work_struct *work);

/* The charges of freed rings that still have pages mapped, hashed by mm. */
static DEFINE_HASHTABLE(pending, 8);
/* Guards that table and the charges in it. */
static DEFINE_MUTEX(pending_lock);
static DECLARE_DELAYED_WORK(reclaim_work, reclaim_all);

/* This module holds exactly one reference: the ring's, or later that of @charge->pages. */
static bool is_held_by_others(struct page *page)
{
	return page_count(page) > 1;
}

/* Uncharges all but @count pages, and frees @charge if none is left. */
static void reduce_to(struct softib_memlock *charge, u32 count)
{
	atomic64_sub(charge->count - count, &charge->mm->pinned_vm);
	charge->count = count;
	if (count)
		return;
	hash_del(&charge->node);
	mmdrop(charge->mm);
	kvfree(charge);
}

static void reclaim(struct softib_memlock *charge, bool force)
{
	u32 kept = 0;

	lockdep_assert_held(&pending_lock);
	for (u32 i = 0; i < charge->count; i++) {
		if (!force && is_held_by_others(charge->pages[i]))
			charge->pages[kept++] = charge->pages[i];
		else
			put_page(charge->pages[i]);
	}
	reduce_to(charge, kept);
	cond_resched();
}

static void reclaim_each(bool force)
{
	struct softib_memlock *charge;
	struct hlist_node *next;
	int bucket;

	mutex_lock(&pending_lock);
	hash_for_each_safe(pending, bucket, next, charge, node)
		reclaim(charge, force);
	if (!hash_empty(pending))
		schedule_delayed_work(&reclaim_work, RECLAIM_INTERVAL);
	mutex_unlock(&pending_lock);
}

static void reclaim_all(struct work_struct *work)
{
	reclaim_each(false);
}

void softib_memlock_exit(void)
{
	cancel_delayed_work_sync(&reclaim_work);
	reclaim_each(true);
}

void softib_memlock_reclaim(void)
{
	struct softib_memlock *charge;
	struct hlist_node *next;

	mutex_lock(&pending_lock);
	hash_for_each_possible_safe(pending, charge, next, node, (uintptr_t)current->mm) {
		if (charge->mm == current->mm)
			reclaim(charge, false);
	}
	mutex_unlock(&pending_lock);
}

struct softib_memlock *softib_memlock_charge(u32 pages)
{
	struct softib_memlock *charge;

	charge = kvzalloc(struct_size(charge, pages, pages), GFP_KERNEL_ACCOUNT);
	if (!charge)
		return NULL;
	softib_memlock_reclaim();
	charge->mm = current->mm;
	charge->count = pages;
	mmgrab(charge->mm);
	if (atomic64_add_return(pages, &charge->mm->pinned_vm) <=
	    rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT || capable(CAP_IPC_LOCK))
		return charge;
	reduce_to(charge, 0);
	return NULL;
}

void softib_memlock_uncharge(struct softib_memlock *charge, const void *memory)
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
	mutex_lock(&pending_lock);
	hash_add(pending, &charge->node, (uintptr_t)charge->mm);
	schedule_delayed_work(&reclaim_work, RECLAIM_INTERVAL);
	mutex_unlock(&pending_lock);
}
