// SPDX-License-Identifier: GPL-2.0
/*
 * Resolves page faults and prefetches.
 *
 * A work item does all that needs no waiting. A fault that must wait, for swap, a file or a
 * userfaultfd, gets a thread of its own, because it may never end: a thread holds up no other
 * fault, and can be killed. The work item then polls whether anyone still wants the result.
 */
#include <linux/kthread.h>
#include <linux/sched/signal.h>
#include <linux/wait_bit.h>

#include "verbs/odp/odp.h"

#define POLL_INTERVAL		(HZ / 10)
#define RETRY_DELAY		DIV_ROUND_UP(HZ, 100)
#define MAX_THREADS_OF_USER	256
#define MAX_PREFETCHES_OF_MR	64

struct fault {
	struct softib_page_fault core;
	struct softib_odp *odp;
	unsigned long address;	/* of the next page */
	unsigned long needed;	/* pages from there without which the fault fails */
	unsigned long wanted;	/* at least as many */
	unsigned int flags;	/* enum softib_odp_flags */
	bool is_prefetch;
	struct delayed_work work;

	struct task_struct *thread;
	struct list_head thread_node;
	int thread_result;	/* -EINPROGRESS while the thread runs */

	struct kref refcount;	/* the work has one, and whoever waits for the result */
	spinlock_t lock;	/* guards the next two */
	struct softib_task *task;
	bool is_abandoned;
	struct completion done;
};

/* A QP's fault has priority over programs, which mostly poll for its result. A prefetch has not. */
static struct workqueue_struct *fault_queue, *prefetch_queue;
static atomic_t faults_in_progress;

/* The faults that have a thread. */
static LIST_HEAD(threads);
static DEFINE_MUTEX(threads_lock);

static struct workqueue_struct *queue_of(const struct fault *fault)
{
	return fault->is_prefetch ? prefetch_queue : fault_queue;
}

static bool is_cancelled(const struct fault *fault)
{
	return READ_ONCE(fault->is_abandoned) || !READ_ONCE(fault->odp->runner);
}

static int map_wanted(struct fault *fault, unsigned int flags, struct page **pages)
{
	struct softib_odp *odp = fault->odp;

	while (fault->wanted) {
		long count = is_cancelled(fault) ? -ECANCELED :
			     softib_odp_map(odp, fault->address, fault->wanted, flags, pages);

		if (count < 0)
			return fault->needed ? count : 0;
		atomic64_add(count, fault->is_prefetch ? &odp->prefetched : &odp->faulted);
		/* A prefetch without faults skips the pages that are not mapped. */
		count = count ?: 1;
		WRITE_ONCE(fault->address, fault->address + count * PAGE_SIZE);
		fault->needed -= min_t(unsigned long, fault->needed, count);
		fault->wanted -= count;
	}
	return 0;
}

/* Adds the rest of the leaf as far as the CPU has it mapped, which saves its faults. */
static void map_following(struct fault *fault, struct page **pages)
{
	struct softib_odp *odp = fault->odp;

	if (softib_entry_index(fault->address) && fault->address <= odp->last)
		softib_odp_map(odp, fault->address, PFN_DOWN(odp->last - fault->address) + 1,
			       fault->flags | SOFTIB_ODP_NO_FAULT, pages);
}

static int resolve(struct fault *fault, unsigned int more_flags)
{
	struct page **pages = kmalloc_array(SOFTIB_LEAF_PAGES, sizeof(*pages), GFP_KERNEL);
	int err = pages ? map_wanted(fault, fault->flags | more_flags, pages) : -ENOMEM;

	if (!err && !fault->is_prefetch && !fault->wanted)
		map_following(fault, pages);
	kfree(pages);
	return err;
}

static int run_thread(void *data)
{
	struct fault *fault = data;

	allow_kernel_signal(SIGKILL);
	WRITE_ONCE(fault->thread_result, resolve(fault, SOFTIB_ODP_MAY_BLOCK));
	mod_delayed_work(queue_of(fault), &fault->work, 0);
	return 0;
}

/* Prefetches leave half of a user's threads to its QPs. */
static bool may_have_thread(struct fault *fault)
{
	u32 limit = fault->is_prefetch ? MAX_THREADS_OF_USER / 2 : MAX_THREADS_OF_USER;
	const struct fault *other;
	u32 count = 0;

	mutex_lock(&threads_lock);
	list_for_each_entry(other, &threads, thread_node)
		count += uid_eq(other->odp->user, fault->odp->user);
	if (count < limit)
		list_add(&fault->thread_node, &threads);
	mutex_unlock(&threads_lock);
	return count < limit;
}

static void forget_thread(struct fault *fault)
{
	mutex_lock(&threads_lock);
	list_del(&fault->thread_node);
	mutex_unlock(&threads_lock);
	fault->thread = NULL;
}

/* Returns -EINPROGRESS, or -ENOMEM if there can be no thread now. */
static int create_thread(struct fault *fault)
{
	if (!may_have_thread(fault))
		return -ENOMEM;
	fault->thread_result = -EINPROGRESS;
	fault->thread = kthread_create(run_thread, fault, "softib-odp/%d",
				       pid_nr(fault->odp->owner));
	if (IS_ERR(fault->thread)) {
		forget_thread(fault);
		return -ENOMEM;
	}
	get_task_struct(fault->thread);
	wake_up_process(fault->thread);
	return -EINPROGRESS;
}

/* The thread keeps the address space alive, and with it the process's QPs, so it must be killed. */
static bool owner_has_exited(const struct softib_odp *odp)
{
	struct task_struct *leader, *thread;
	bool is_alive = false;

	rcu_read_lock();
	leader = pid_task(odp->owner, PIDTYPE_TGID);
	if (leader) {
		for_each_thread(leader, thread)
			is_alive |= READ_ONCE(thread->mm) == odp->notifier.mm;
	}
	rcu_read_unlock();
	return !is_alive;
}

static int poll_thread(struct fault *fault)
{
	if (READ_ONCE(fault->thread_result) == -EINPROGRESS) {
		if (is_cancelled(fault) || owner_has_exited(fault->odp))
			send_sig(SIGKILL, fault->thread, 1);
		return -EINPROGRESS;
	}
	kthread_stop(fault->thread);
	put_task_struct(fault->thread);
	forget_thread(fault);
	/* The thread may have queued the work again after this run began. */
	cancel_delayed_work(&fault->work);
	return fault->thread_result;
}

static void release(struct kref *refcount)
{
	kfree(container_of(refcount, struct fault, refcount));
}

/* If the MR has gone or changed, the QP is to try again, and find that out by the key. */
static void finish(struct fault *fault, int err)
{
	bool has_failed = err && READ_ONCE(fault->odp->runner);

	if (fault->is_prefetch)
		atomic_dec(&fault->odp->prefetches);
	softib_odp_put(fault->odp);

	spin_lock_bh(&fault->lock);
	/* Pairs with the acquire in the QP's task. */
	smp_store_release(&fault->core.state,
			  has_failed ? SOFTIB_PAGE_FAULT_FAILED : SOFTIB_PAGE_FAULT_RESOLVED);
	if (fault->task)
		softib_task_run_soon(fault->task);
	spin_unlock_bh(&fault->lock);
	complete(&fault->done);
	kref_put(&fault->refcount, release);
	if (atomic_dec_and_test(&faults_in_progress))
		wake_up_var(&faults_in_progress);
}

static void run_work(struct work_struct *work)
{
	struct fault *fault = container_of(work, struct fault, work.work);
	int err;

	if (fault->thread) {
		err = poll_thread(fault);
	} else {
		err = resolve(fault, 0);
		if (err == -EAGAIN)
			err = create_thread(fault);
	}
	if (err == -EINPROGRESS)
		queue_delayed_work(queue_of(fault), &fault->work, POLL_INTERVAL);
	else if (err == -ENOMEM && !is_cancelled(fault))
		queue_delayed_work(queue_of(fault), &fault->work, RETRY_DELAY);
	else
		finish(fault, err);
}

static unsigned long count_pages(u64 address, u32 length)
{
	return DIV_ROUND_UP(offset_in_page(address) + length, PAGE_SIZE);
}

static struct fault *alloc_fault(struct softib_odp *odp, u64 address, u32 length, gfp_t gfp)
{
	struct fault *fault = kzalloc(sizeof(*fault), gfp);

	if (!fault)
		return NULL;
	fault->odp = odp;
	fault->address = address & PAGE_MASK;
	fault->wanted = count_pages(address, length);
	INIT_DELAYED_WORK(&fault->work, run_work);
	kref_init(&fault->refcount);
	spin_lock_init(&fault->lock);
	init_completion(&fault->done);
	return fault;
}

static void submit(struct fault *fault)
{
	kref_get(&fault->refcount);
	kref_get(&fault->odp->refcount);
	atomic_inc(&faults_in_progress);
	queue_delayed_work(queue_of(fault), &fault->work, 0);
}

struct softib_page_fault *softib_start_page_fault(const struct softib_odp_access *access,
						  u32 length, struct softib_task *task)
{
	struct fault *fault = alloc_fault(container_of(access->table, struct softib_odp, table),
					  access->address, length, GFP_ATOMIC | __GFP_NOWARN);

	if (!fault)
		return NULL;
	fault->needed = count_pages(access->address, access->length);
	fault->flags = access->is_write ? SOFTIB_ODP_WRITE : 0;
	fault->task = task;
	submit(fault);
	return &fault->core;
}

void softib_put_page_fault(struct softib_page_fault *core)
{
	struct fault *fault = container_of(core, struct fault, core);

	spin_lock_bh(&fault->lock);
	fault->task = NULL;
	WRITE_ONCE(fault->is_abandoned, true);
	spin_unlock_bh(&fault->lock);
	kref_put(&fault->refcount, release);
}

static int await_prefetch(struct fault *fault)
{
	unsigned long address;
	long left;

	do {
		address = READ_ONCE(fault->address);
		left = wait_for_completion_killable_timeout(&fault->done, HZ);
	} while (!left && READ_ONCE(fault->address) != address);
	if (left <= 0)
		return left ? -EINTR : -ETIMEDOUT;
	return fault->core.state == SOFTIB_PAGE_FAULT_FAILED ? -EFAULT : 0;
}

int softib_odp_prefetch(struct softib_odp *odp, u64 address, u32 length, unsigned int flags,
			bool waits)
{
	struct fault *fault;
	int err;

	/* Advice may be ignored, and a program must not queue work without limit. */
	if (!waits && atomic_read(&odp->prefetches) >= MAX_PREFETCHES_OF_MR)
		return 0;
	fault = alloc_fault(odp, address, length, GFP_KERNEL_ACCOUNT);
	if (!fault)
		return -ENOMEM;
	fault->needed = fault->wanted;
	fault->flags = flags;
	fault->is_prefetch = true;
	atomic_inc(&odp->prefetches);
	submit(fault);
	if (!waits) {
		kref_put(&fault->refcount, release);
		return 0;
	}
	err = await_prefetch(fault);
	softib_put_page_fault(&fault->core);
	return err;
}

int softib_odp_init(void)
{
	fault_queue = alloc_workqueue("softib-fault", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!fault_queue)
		return -ENOMEM;
	prefetch_queue = alloc_workqueue("softib-prefetch", WQ_UNBOUND, 0);
	if (prefetch_queue)
		return 0;
	destroy_workqueue(fault_queue);
	return -ENOMEM;
}

void softib_odp_exit(void)
{
	wait_var_event(&faults_in_progress, !atomic_read(&faults_in_progress));
	destroy_workqueue(prefetch_queue);
	destroy_workqueue(fault_queue);
}
