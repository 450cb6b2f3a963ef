// SPDX-License-Identifier: GPL-2.0
#include "compat.h"
#include "engine/runner.h"

struct workqueue_struct *softib_workqueue;

int softib_workqueue_init(void)
{
	softib_workqueue = alloc_workqueue("softib", WQ_MEM_RECLAIM | WQ_HIGHPRI, 0);
	return softib_workqueue ? 0 : -ENOMEM;
}

void softib_workqueue_exit(void)
{
	destroy_workqueue(softib_workqueue);
}

static struct softib_runner *runner_of(const struct softib_task *task)
{
	return container_of(task->engine, struct softib_runner, engine);
}

/* The timer is left alone while it will fire early enough: setting it is dear. */
static void set_timer(struct softib_runner *runner, u64 due)
{
	u64 now = runner->engine.now;

	lockdep_assert_held(&runner->lock);
	if (now >= runner->timer_due)
		runner->timer_due = SOFTIB_NEVER;
	if (due >= runner->timer_due)
		return;
	runner->timer_due = due;
	/* From the end of the pass, so that a slow one leaves time for others. */
	hrtimer_start(&runner->timer, due - now, HRTIMER_MODE_REL_SOFT);
}

static void release(struct softib_runner *runner) __releases(&runner->lock)
{
	u64 due = runner->stopped ? SOFTIB_NEVER : softib_engine_due(&runner->engine);

	if (due <= runner->engine.now)
		queue_work(softib_workqueue, &runner->overflow);
	else
		set_timer(runner, due);
	spin_unlock(&runner->lock);
}

/* Whoever rang a task and found the lock taken relies on this. */
static void serve_latecomers(struct softib_runner *runner)
{
	/* Pairs with the ringer's llist_add(), which comes before its trylock. */
	smp_mb();
	if (!llist_empty(&runner->engine.rung))
		tasklet_schedule(&runner->tasklet);
}

static void run_pass(struct softib_runner *runner, bool is_doorbell)
{
	struct softib_engine *engine = &runner->engine;

	if (!spin_trylock(&runner->lock))
		return;
	softib_engine_run(engine, ktime_get_ns());
	if (is_doorbell)
		engine->doorbell_time =
			(7 * engine->doorbell_time + ktime_get_ns() - engine->now) / 8;
	release(runner);
	serve_latecomers(runner);
}

void softib_runner_lock(struct softib_runner *runner) __acquires(&runner->lock)
{
	local_bh_disable();
	spin_lock(&runner->lock);
	runner->engine.now = ktime_get_ns();
}

void softib_runner_unlock(struct softib_runner *runner) __releases(&runner->lock)
{
	release(runner);
	serve_latecomers(runner);
	local_bh_enable();
}

void softib_task_run_now(struct softib_task *task)
{
	local_bh_disable();
	softib_task_ring(task);
	run_pass(runner_of(task), true);
	local_bh_enable();
}

void softib_task_run_soon(struct softib_task *task)
{
	softib_task_ring(task);
	tasklet_schedule(&runner_of(task)->tasklet);
}

static void run_in_tasklet(struct tasklet_struct *tasklet)
{
	run_pass(container_of(tasklet, struct softib_runner, tasklet), false);
}

/* An owner that is in the way may be past the point where it would see this work. */
static void run_overflow(struct work_struct *work)
{
	struct softib_runner *runner = container_of(work, struct softib_runner, overflow);

	local_bh_disable();
	softib_task_ring(&runner->nudge);
	run_pass(runner, false);
	local_bh_enable();
}

static enum hrtimer_restart run_on_time(struct hrtimer *timer)
{
	struct softib_runner *runner = container_of(timer, struct softib_runner, timer);

	softib_task_ring(&runner->tick);
	run_pass(runner, false);
	return HRTIMER_NORESTART;
}

static void nudge(struct softib_task *task)
{
}

/* This pass may have read the clock before the timer fired. */
static void tick(struct softib_task *task)
{
	runner_of(task)->timer_due = SOFTIB_NEVER;
}

void softib_runner_init(struct softib_runner *runner)
{
	softib_engine_init(&runner->engine);
	softib_task_init(&runner->tick, &runner->engine, tick);
	softib_task_init(&runner->nudge, &runner->engine, nudge);
	spin_lock_init(&runner->lock);
	tasklet_setup(&runner->tasklet, run_in_tasklet);
	INIT_WORK(&runner->overflow, run_overflow);
	hrtimer_setup(&runner->timer, run_on_time, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	runner->timer_due = SOFTIB_NEVER;
	runner->stopped = false;
}

void softib_runner_stop(struct softib_runner *runner)
{
	softib_runner_lock(runner);
	runner->stopped = true;
	softib_runner_unlock(runner);

	/* Each of these may start only the ones after it. */
	hrtimer_cancel(&runner->timer);
	cancel_work_sync(&runner->overflow);
	tasklet_kill(&runner->tasklet);
}
