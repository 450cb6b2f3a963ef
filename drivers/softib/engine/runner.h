/* SPDX-License-Identifier: GPL-2.0 */
/* Lends an engine the kernel's CPUs: whoever brings it work runs a pass. */
#ifndef SOFTIB_ENGINE_RUNNER_H
#define SOFTIB_ENGINE_RUNNER_H

#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "engine/engine.h"

enum softib_priority {
	SOFTIB_PRIORITY_HIGH,
	SOFTIB_PRIORITY_NORMAL,
	SOFTIB_PRIORITIES
};

/* Runs what a pass has left over. */
struct softib_backlog {
	struct work_struct work;
	struct softib_runner *runner;
};

struct softib_runner {
	struct softib_engine engine;
	spinlock_t lock;		/* its holder owns the engine */
	struct tasklet_struct tasklet;
	struct softib_backlog backlog[SOFTIB_PRIORITIES];
	struct hrtimer timer;
	u64 timer_due;
	/* These tell a busy owner that the timer or the work has found it so. */
	struct softib_task timer_task;
	struct softib_task resume;
	bool stopped;
};

/* For handlers and events. It advances under memory reclaim. */
extern struct workqueue_struct *softib_workqueue;

int softib_workqueue_init(void);
void softib_workqueue_exit(void);

void softib_runner_init(struct softib_runner *runner);
/* Every task has been cancelled. */
void softib_runner_stop(struct softib_runner *runner);

/* For control: waits for the running pass. Interrupts must be on. */
void softib_runner_lock(struct softib_runner *runner) __acquires(&runner->lock);
void softib_runner_unlock(struct softib_runner *runner) __releases(&runner->lock);
/* For a control operation that has spent its budget: lets others run, and renews it. May sleep. */
void softib_runner_yield(struct softib_runner *runner) __must_hold(&runner->lock);

/* Rings @task and runs a pass in this process, unless the engine is busy. */
void softib_task_run_now(struct softib_task *task);
/* Rings @task from any context, and leaves the pass to a softirq. */
void softib_task_run_soon(struct softib_task *task);

static inline struct softib_runner *softib_runner_of(struct softib_engine *engine)
{
	return container_of(engine, struct softib_runner, engine);
}

#endif
