// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the page table of an on-demand MR in step with that of its process.
 *
 * Pages are looked up with get_user_pages_remote(), and their references dropped at once: the MMU
 * notifier is what keeps an entry valid. hmm_range_fault() would also return pages that the kernel
 * has no address for, such as those of memfd_secret(), and cannot wait for a userfaultfd.
 */
#include <linux/hugetlb_inline.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/shmem_fs.h>

#include "compat.h"
#include "verbs/odp/odp.h"
#include "verbs/pmem.h"

/* The engine writes through the kernel's mapping, which leaves the process's PTE clean. */
static u32 dirty_and_count(const unsigned long *entries, u32 count)
{
	u32 present = 0;

	for (u32 i = 0; i < count; i++) {
		if (entries[i] & SOFTIB_PAGE_WRITABLE)
			set_page_dirty(virt_to_head_page((void *)(entries[i] & PAGE_MASK)));
		present += !!entries[i];
	}
	return present;
}

static void unmap_in_leaf(struct softib_odp *odp, unsigned long index,
			  struct softib_page_leaf *leaf, u32 first, u32 last)
{
	u32 present = dirty_and_count(&leaf->entries[first], last - first + 1);

	if (!present)
		return;
	/* The engine uses a page only within one pass, so none is in use once the lock is held. */
	softib_runner_lock(odp->runner);
	memset(&leaf->entries[first], 0, (last - first + 1) * sizeof(*leaf->entries));
	if (!memchr_inv(leaf, 0, sizeof(*leaf)))
		kfree(xa_erase(&odp->table.leaves, index));
	softib_runner_unlock(odp->runner);
	atomic64_add(present, &odp->invalidated);
}

static void unmap(struct softib_odp *odp, unsigned long first, unsigned long last)
{
	struct softib_page_table *table = &odp->table;
	unsigned long index, first_leaf, last_leaf;
	struct softib_page_leaf *leaf;

	lockdep_assert_held(&odp->lock);
	first = max_t(unsigned long, first, table->base);
	first_leaf = softib_leaf_index(table, first);
	last_leaf = softib_leaf_index(table, last);
	xa_for_each_range(&table->leaves, index, leaf, first_leaf, last_leaf) {
		u32 from = index == first_leaf ? softib_entry_index(first) : 0;
		u32 to = index == last_leaf ? softib_entry_index(last) : SOFTIB_LEAF_PAGES - 1;

		unmap_in_leaf(odp, index, leaf, from, to);
		cond_resched();
	}
}

static bool invalidate(struct mmu_interval_notifier *notifier,
		       const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct softib_odp *odp = container_of(notifier, struct softib_odp, notifier);

	if (!mmu_notifier_range_blockable(range))
		return false;
	mutex_lock(&odp->lock);
	mmu_interval_set_seq(notifier, sequence);
	if (range->start < range->end)
		unmap(odp, range->start, range->end - 1);
	mutex_unlock(&odp->lock);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = { .invalidate = invalidate };

/* A fault here reads no file. With FOLL_NOWAIT it waits only for shared memory in swap. */
static bool is_memory(struct vm_area_struct *vma)
{
	return vma_is_anonymous(vma) || is_vm_hugetlb_page(vma) ||
	       (vma->vm_file && shmem_mapping(vma->vm_file->f_mapping));
}

/* Returns as softib_odp_map() does, with a reference to each page. */
static long get_pages(struct mm_struct *mm, unsigned long address, unsigned long count,
		      unsigned int flags, struct page **pages)
{
	unsigned int gup_flags = flags & SOFTIB_ODP_WRITE ? FOLL_WRITE : 0;
	bool may_block = flags & SOFTIB_ODP_MAY_BLOCK;
	struct vm_area_struct *vma;
	long got = -EFAULT;
	int locked = 1;

	if (may_block ? mmap_read_lock_killable(mm) : !mmap_read_trylock(mm))
		return -EAGAIN;
	/* This also refuses a tagged address, for which the notifier would never be called. */
	vma = vma_lookup(mm, address);
	if (vma) {
		if ((flags & SOFTIB_ODP_NO_FAULT) || (!may_block && !is_memory(vma)))
			gup_flags |= FOLL_NOFAULT;
		else if (!may_block)
			gup_flags |= FOLL_NOWAIT;
		got = softib_get_user_pages(mm, address,
					    min(count, (vma->vm_end - address) >> PAGE_SHIFT),
					    gup_flags, pages, may_block ? &locked : NULL);
		if (got <= 0 && (flags & SOFTIB_ODP_NO_FAULT))
			got = 0;
		else if (got <= 0 && !may_block)
			got = -EAGAIN;
	}
	if (locked)
		mmap_read_unlock(mm);
	return got;
}

/* Allocating under the lock could deadlock, since reclaim calls the notifier. */
static int provide_leaf(struct softib_odp *odp, unsigned long index)
{
	struct softib_page_leaf *leaf;
	int err;

	if (xa_load(&odp->table.leaves, index))
		return 0;
	leaf = kzalloc(sizeof(*leaf), GFP_KERNEL_ACCOUNT);
	err = leaf ? xa_insert_bh(&odp->table.leaves, index, leaf, GFP_KERNEL) : -ENOMEM;
	if (err)
		kfree(leaf);
	return err == -EBUSY ? 0 : err;
}

static void store(unsigned long *entries, struct page **pages, long count, bool is_write)
{
	for (long i = 0; i < count; i++) {
		unsigned long entry = (unsigned long)page_address(pages[i]);

		if (is_write || entries[i] == (entry | SOFTIB_PAGE_WRITABLE))
			entry |= SOFTIB_PAGE_WRITABLE;
		/* The engine reads the table without a lock, and must see the page's contents. */
		smp_store_release(&entries[i], entry);
	}
}

/* Returns -ESTALE if a mapping has changed since @sequence was read. */
static long insert_pages(struct softib_odp *odp, unsigned long sequence, unsigned long address,
			 struct page **pages, long count, bool is_write)
{
	unsigned long index = softib_leaf_index(&odp->table, address);
	struct softib_page_leaf *leaf;
	int err;

	for (long i = 0; odp->needs_pmem && i < count; i++) {
		if (!softib_is_pmem(pages[i]))
			count = i;
	}
	err = count ? provide_leaf(odp, index) : -EFAULT;
	if (err)
		return err;

	mutex_lock(&odp->lock);
	leaf = xa_load(&odp->table.leaves, index);
	if (!odp->runner)
		err = -ECANCELED;
	else if (!leaf || mmu_interval_read_retry(&odp->notifier, sequence))
		err = -ESTALE;
	else
		store(&leaf->entries[softib_entry_index(address)], pages, count, is_write);
	mutex_unlock(&odp->lock);
	return err ?: count;
}

long softib_odp_map(struct softib_odp *odp, unsigned long address, unsigned long count,
		    unsigned int flags, struct page **pages)
{
	struct mm_struct *mm = odp->notifier.mm;
	struct mem_cgroup *memcg, *previous;
	long result = -ESTALE;

	count = min_t(unsigned long, count, SOFTIB_LEAF_PAGES - softib_entry_index(address));
	if (!mmget_not_zero(mm))
		return -ESRCH;
	/* The owner is charged for the leaf, and for its own page tables and page cache. */
	memcg = get_mem_cgroup_from_mm(mm);
	previous = set_active_memcg(memcg);
	while (result == -ESTALE) {
		unsigned long sequence = mmu_interval_read_begin(&odp->notifier);
		long got = get_pages(mm, address, count, flags, pages);

		result = got > 0 ? insert_pages(odp, sequence, address, pages, got,
						flags & SOFTIB_ODP_WRITE) : got;
		for (long i = 0; i < got; i++)
			put_page(pages[i]);
		cond_resched();
	}
	set_active_memcg(previous);
	mem_cgroup_put(memcg);
	mmput_async(mm);
	return result;
}

struct softib_odp *softib_odp_create(struct softib_runner *runner, u64 start, u64 length,
				     bool needs_pmem)
{
	u64 first = start & PAGE_MASK, last = start + (length - 1);
	struct softib_odp *odp;
	int err;

	if (last < start || !current->mm)
		return ERR_PTR(-EINVAL);
	odp = kzalloc(sizeof(*odp), GFP_KERNEL_ACCOUNT);
	if (!odp)
		return ERR_PTR(-ENOMEM);
	xa_init_flags(&odp->table.leaves, XA_FLAGS_LOCK_BH | XA_FLAGS_ACCOUNT);
	odp->table.base = ALIGN_DOWN(start, SOFTIB_LEAF_SPAN);
	kref_init(&odp->refcount);
	mutex_init(&odp->lock);
	odp->runner = runner;
	odp->last = last;
	odp->needs_pmem = needs_pmem;
	odp->user = current_uid();
	/* The length of the whole address space does not fit, and its last byte is never mapped. */
	err = mmu_interval_notifier_insert(&odp->notifier, current->mm, first,
					   last - first + 1 ?: ULONG_MAX, &notifier_ops);
	if (err) {
		kfree(odp);
		return ERR_PTR(err);
	}
	odp->owner = get_pid(task_tgid(current));
	return odp;
}

static void release(struct kref *refcount)
{
	struct softib_odp *odp = container_of(refcount, struct softib_odp, refcount);
	struct softib_page_leaf *leaf;
	unsigned long index;

	mmu_interval_notifier_remove(&odp->notifier);
	xa_for_each(&odp->table.leaves, index, leaf)
		kfree(leaf);
	xa_destroy(&odp->table.leaves);
	put_pid(odp->owner);
	kfree(odp);
}

void softib_odp_put(struct softib_odp *odp)
{
	kref_put(&odp->refcount, release);
}

void softib_odp_destroy(struct softib_odp *odp)
{
	mutex_lock(&odp->lock);
	unmap(odp, 0, ULONG_MAX);
	WRITE_ONCE(odp->runner, NULL);
	mutex_unlock(&odp->lock);
	softib_odp_put(odp);
}
