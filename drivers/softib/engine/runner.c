// SPDX-License-Identifier: GPL-2.0
/* Runs an engine's passes from doorbells, a tasklet, an hrtimer and workqueues. */
#include <linux/slab.h>

#include "compat.h"
#include "engine/runner.h"

/* Enough for a small message and its ACK to get past the bulk traffic of other tasks. */
#define SHORT_PASS_BUDGET	(2 * SOFTIB_TASK_BUDGET)

/* How far the engines may run ahead of their share of a CPU before they lose priority. */
#define SHARE_SLACK	(20 * NSEC_PER_MSEC)

struct workqueue_struct *softib_workqueue;

/*
 * Work that a pass leaves over runs on these workqueues. It has priority over other threads, which
 * are mostly programs that poll for its results, until engines have used three fifths of the CPU.
 * Beyond that it runs at normal priority.
 */
static struct workqueue_struct *backlog_queues[SOFTIB_PRIORITIES];
static DEFINE_PER_CPU(u64, share_used_until);

int softib_workqueue_init(void)
{
	const unsigned int flags = WQ_MEM_RECLAIM | WQ_UNBOUND;

	softib_workqueue = alloc_workqueue("softib", WQ_MEM_RECLAIM | WQ_HIGHPRI | WQ_PERCPU, 0);
	backlog_queues[SOFTIB_PRIORITY_HIGH] =
		alloc_workqueue("softib-high", flags | WQ_HIGHPRI, 0);
	backlog_queues[SOFTIB_PRIORITY_NORMAL] = alloc_workqueue("softib-fair", flags, 0);
	if (softib_workqueue && backlog_queues[SOFTIB_PRIORITY_HIGH] &&
	    backlog_queues[SOFTIB_PRIORITY_NORMAL])
		return 0;
	softib_workqueue_exit();
	return -ENOMEM;
}

void softib_workqueue_exit(void)
{
	for (int priority = 0; priority < SOFTIB_PRIORITIES; priority++) {
		if (backlog_queues[priority])
			destroy_workqueue(backlog_queues[priority]);
	}
	if (softib_workqueue)
		destroy_workqueue(softib_workqueue);
}

static void account_cpu_time(u64 start, u64 end)
{
	u64 until = max(__this_cpu_read(share_used_until), start) + div_u64(5 * (end - start), 3);

	__this_cpu_write(share_used_until, min(until, end + 2 * SHARE_SLACK));
}

static void queue_backlog(struct softib_runner *runner)
{
	bool over_share = __this_cpu_read(share_used_until) > runner->engine.now + SHARE_SLACK;
	enum softib_priority priority = over_share ? SOFTIB_PRIORITY_NORMAL : SOFTIB_PRIORITY_HIGH;

	queue_work(backlog_queues[priority], &runner->backlog[priority].work);
}

/* Starting an hrtimer is expensive, so one that will fire early enough is left alone. */
static void set_timer(struct softib_runner *runner, u64 due)
{
	u64 now = runner->engine.now;

	lockdep_assert_held(&runner->lock);
	if (now >= runner->timer_due)
		runner->timer_due = SOFTIB_NEVER;
	if (due >= runner->timer_due)
		return;
	runner->timer_due = due;
	/* The delay counts from the end of the pass, so a slow pass leaves time for other work. */
	hrtimer_start(&runner->timer, due - now, HRTIMER_MODE_REL_SOFT);
}

static void release(struct softib_runner *runner) __releases(&runner->lock)
{
	u64 due = runner->stopped ? SOFTIB_NEVER : softib_engine_due(&runner->engine);

	if (due <= runner->engine.now)
		queue_backlog(runner);
	else
		set_timer(runner, due);
	spin_unlock(&runner->lock);
}

/*
 * Called after unlocking. A caller that kicked a task but found the lock taken relies on the owner
 * to schedule another pass here.
 */
static void recheck_kicked(struct softib_runner *runner)
{
	/* Pairs with llist_add() in softib_task_kick(), which precedes the kicker's trylock. */
	smp_mb();
	if (!llist_empty(&runner->engine.kicked))
		tasklet_schedule(&runner->tasklet);
}

enum pass_context {
	CONTEXT_DOORBELL,
	CONTEXT_SOFTIRQ,
	CONTEXT_BACKLOG,
};

static bool needs_short_pass(const struct softib_engine *engine, enum pass_context context)
{
	/* Tasks left over already have a worker queued, so a doorbell does little of their work. */
	if (context == CONTEXT_DOORBELL)
		return !list_empty(&engine->ready);
	/* A kernel thread such as ksoftirqd is already behind, and has only a normal share. */
	return context == CONTEXT_SOFTIRQ &&
	       (current->flags & (PF_KTHREAD | PF_IDLE)) == PF_KTHREAD;
}

static void run_pass(struct softib_runner *runner, enum pass_context context)
{
	struct softib_engine *engine = &runner->engine;
	u64 end;

	if (!spin_trylock(&runner->lock))
		return;
	softib_engine_run(engine, ktime_get_ns(),
			  needs_short_pass(engine, context) ? SHORT_PASS_BUDGET :
							      SOFTIB_PASS_BUDGET);
	end = ktime_get_ns();
	account_cpu_time(engine->now, end);
	if (context == CONTEXT_DOORBELL)
		engine->doorbell_time = (7 * engine->doorbell_time + end - engine->now) / 8;
	release(runner);
	recheck_kicked(runner);
}

void softib_runner_lock(struct softib_runner *runner) __acquires(&runner->lock)
{
	local_bh_disable();
	spin_lock(&runner->lock);
	softib_engine_enter(&runner->engine, ktime_get_ns());
}

void softib_runner_unlock(struct softib_runner *runner) __releases(&runner->lock)
{
	release(runner);
	recheck_kicked(runner);
	local_bh_enable();
}

void softib_runner_yield(struct softib_runner *runner) __must_hold(&runner->lock)
{
	softib_runner_unlock(runner);
	cond_resched();
	softib_runner_lock(runner);
}

static void kick_and_run(struct softib_task *task, enum pass_context context)
{
	local_bh_disable();
	run_pass(softib_runner_of(softib_task_kick(task)), context);
	local_bh_enable();
}

void softib_task_run_now(struct softib_task *task)
{
	kick_and_run(task, CONTEXT_DOORBELL);
}

void softib_task_run_soon(struct softib_task *task)
{
	tasklet_schedule(&softib_runner_of(softib_task_kick(task))->tasklet);
}

static void run_in_tasklet(struct tasklet_struct *tasklet)
{
	run_pass(container_of(tasklet, struct softib_runner, tasklet), CONTEXT_SOFTIRQ);
}

/*
 * The kick guarantees another pass if the lock is taken: its owner may already have checked for
 * leftover work.
 */
static void run_backlog(struct work_struct *work)
{
	struct softib_backlog *backlog = container_of(work, struct softib_backlog, work);

	kick_and_run(&backlog->runner->resume, CONTEXT_BACKLOG);
}

static enum hrtimer_restart run_on_time(struct hrtimer *timer)
{
	struct softib_runner *runner = container_of(timer, struct softib_runner, timer);

	softib_task_kick(&runner->timer_task);
	run_pass(runner, CONTEXT_SOFTIRQ);
	return HRTIMER_NORESTART;
}

static void resume(struct softib_task *task)
{
}

/*
 * Records that the hrtimer has fired. set_timer() cannot always tell, because the current pass may
 * have read the clock before that.
 */
static void timer_task(struct softib_task *task)
{
	softib_runner_of(task->engine)->timer_due = SOFTIB_NEVER;
}

static void init_one(struct softib_runner *runner)
{
	softib_engine_init(&runner->engine);
	runner->engine.clock = ktime_get_ns;
	softib_task_init(&runner->timer_task, &runner->engine, timer_task);
	softib_task_init(&runner->resume, &runner->engine, resume);
	spin_lock_init(&runner->lock);
	tasklet_setup(&runner->tasklet, run_in_tasklet);
	for (int priority = 0; priority < SOFTIB_PRIORITIES; priority++) {
		runner->backlog[priority].runner = runner;
		INIT_WORK(&runner->backlog[priority].work, run_backlog);
	}
	hrtimer_setup(&runner->timer, run_on_time, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	runner->timer_due = SOFTIB_NEVER;
	runner->stopped = false;
}

static void stop_one(struct softib_runner *runner)
{
	spin_lock_bh(&runner->lock);
	runner->stopped = true;
	spin_unlock(&runner->lock);
	recheck_kicked(runner);
	local_bh_enable();

	/* The order matters: each of these can schedule only the ones after it. */
	hrtimer_cancel(&runner->timer);
	for (int priority = 0; priority < SOFTIB_PRIORITIES; priority++)
		cancel_work_sync(&runner->backlog[priority].work);
	tasklet_kill(&runner->tasklet);
}

struct shard_runner {
	struct softib_runner runner;
	struct softib_shard shard;
};

static void lock_shard(struct softib_engine *engine) __acquires(&softib_runner_of(engine)->lock)
{
	spin_lock(&softib_runner_of(engine)->lock);
}

static void unlock_shard(struct softib_engine *engine) __releases(&softib_runner_of(engine)->lock)
{
	spin_unlock(&softib_runner_of(engine)->lock);
	recheck_kicked(softib_runner_of(engine));
}

/* The kick guarantees a pass even if the tasklet finds the lock taken. */
static void wake(struct softib_engine *engine)
{
	softib_task_run_soon(&softib_runner_of(engine)->resume);
}

static const struct softib_shard_ops shard_ops = {
	.lock = lock_shard,
	.unlock = unlock_shard,
	.wake = wake,
};

int softib_runner_init(struct softib_runner *runner)
{
	static struct lock_class_key shard_lock_class;

	init_one(runner);
	softib_shards_init(&runner->shards, &shard_ops, &runner->engine);
	for (u32 left = min_t(u32, num_online_cpus(), SOFTIB_MAX_SHARDS); left; left--) {
		struct shard_runner *shard = kvzalloc(sizeof(*shard), GFP_KERNEL);

		if (!shard) {
			softib_runner_stop(runner);
			return -ENOMEM;
		}
		init_one(&shard->runner);
		lockdep_set_class(&shard->runner.lock, &shard_lock_class);
		softib_shards_add(&runner->shards, &shard->shard, &shard->runner.engine);
	}
	return 0;
}

/* The shards stop first, since one that has passed on a kick may yet wake the main engine. */
void softib_runner_stop(struct softib_runner *runner)
{
	const struct softib_shards *shards = &runner->shards;

	for (u32 i = 0; i < shards->count; i++)
		stop_one(softib_runner_of(shards->shard[i]->engine));
	stop_one(runner);
	for (u32 i = 0; i < shards->count; i++)
		kvfree(container_of(shards->shard[i], struct shard_runner, shard));
}
