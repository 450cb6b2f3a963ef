/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A runner gives an engine its lock and its CPU time. An engine has no thread of its own: whoever
 * kicks a task runs a pass, or leaves it to a softirq.
 */
#ifndef SOFTIB_ENGINE_RUNNER_H
#define SOFTIB_ENGINE_RUNNER_H

#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "engine/shard.h"

enum softib_priority {
	SOFTIB_PRIORITY_HIGH,
	SOFTIB_PRIORITY_NORMAL,
	SOFTIB_PRIORITIES
};

/* A work item that runs the tasks that a pass has left ready. */
struct softib_backlog {
	struct work_struct work;
	struct softib_runner *runner;
};

struct softib_runner {
	struct softib_engine engine;
	/* Held by the engine's owner; protects all of the engine's objects. */
	spinlock_t lock;
	struct tasklet_struct tasklet;
	struct softib_backlog backlog[SOFTIB_PRIORITIES];
	struct hrtimer timer;
	u64 timer_due;
	/*
	 * The hrtimer and the backlog work kick these, so that an owner that holds the lock at that
	 * moment arranges another pass.
	 */
	struct softib_task timer_task;
	struct softib_task resume;
	bool stopped;
	struct softib_shards shards;	/* of a main engine, each with a runner of its own */
};

/* Runs completion handlers and asynchronous events. It makes progress under memory reclaim. */
extern struct workqueue_struct *softib_workqueue;

int softib_workqueue_init(void);
void softib_workqueue_exit(void);

/* Initializes the zeroed @runner, and gives it a shard for each CPU. May sleep. */
int softib_runner_init(struct softib_runner *runner);
/*
 * Stops the runner's timer, work and tasklet, waits for them, and frees its shards. Cancel every
 * task first.
 */
void softib_runner_stop(struct softib_runner *runner);

/*
 * Makes the caller the engine's owner, for a control operation. Spins until a running pass ends,
 * and recalls what is in shards. Interrupts must be enabled.
 */
void softib_runner_lock(struct softib_runner *runner) __acquires(&runner->lock);
void softib_runner_unlock(struct softib_runner *runner) __releases(&runner->lock);
/*
 * Drops and retakes the lock, which lets others run and renews the budget. For a control operation
 * that has used up its budget. May sleep.
 */
void softib_runner_yield(struct softib_runner *runner) __must_hold(&runner->lock);

/*
 * Kicks @task and runs a pass in the calling process. If the engine has an owner, that owner
 * arranges the pass instead.
 */
void softib_task_run_now(struct softib_task *task);
/* Kicks @task, and leaves the pass to a tasklet. May be called from any context. */
void softib_task_run_soon(struct softib_task *task);

static inline struct softib_runner *softib_runner_of(struct softib_engine *engine)
{
	return container_of(engine, struct softib_runner, engine);
}

#endif
