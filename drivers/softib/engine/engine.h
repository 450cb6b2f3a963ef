/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An engine runs tasks: a port's transmitter, a cable's receiver, a QP. It has
 * one owner at a time, who alone touches all that hangs on it. So the protocol
 * neither locks, sleeps nor reads a clock, and nothing in it calls itself: more
 * work is another turn of the list.
 */
#ifndef SOFTIB_ENGINE_ENGINE_H
#define SOFTIB_ENGINE_ENGINE_H

#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/llist.h>
#include <linux/time64.h>
#include <linux/timerqueue.h>

#define SOFTIB_NEVER		U64_MAX

/* Work is measured in bytes; each task, packet and frame costs a fixed part. */
#define SOFTIB_FIXED_COST	256
/* A turn is what a small message may wait for at each step. */
#define SOFTIB_TASK_BUDGET	(16 * 1024)
#define SOFTIB_PASS_BUDGET	(256 * 1024)
/* On a slow CPU a pass ends after this time, as a round of softirqs does. */
#define SOFTIB_PASS_TIME	(2 * NSEC_PER_MSEC)

struct softib_engine {
	u64 (*clock)(void);	/* NULL where time stands still during a pass */
	u64 now;		/* nanoseconds, as the pass began */
	u64 doorbell_time;	/* what a doorbell has lately cost its ringer */
	int budget;		/* of the running task */
	struct list_head ready;
	struct timerqueue_head timers;
	struct llist_head kicked;
};

/* A task may run without cause. One that spends its budget runs again. */
struct softib_task {
	void (*run)(struct softib_task *task);
	struct softib_engine *engine;
	struct list_head ready;
	struct timerqueue_node timer;
	struct llist_node kicked_node;
	unsigned long kicked;
};

void softib_engine_init(struct softib_engine *engine);
/* Begins a control operation, which has the budget of one turn. */
void softib_engine_enter(struct softib_engine *engine, u64 now);
/* Runs one pass: turns, until @budget or SOFTIB_PASS_TIME is spent. */
void softib_engine_run(struct softib_engine *engine, u64 now, int budget);
/* When the next pass is due: zero if at once. */
u64 softib_engine_due(struct softib_engine *engine);

void softib_task_init(struct softib_task *task, struct softib_engine *engine,
		      void (*run)(struct softib_task *task));
/* The only call here that needs no ownership. Its caller sees to a pass. */
void softib_task_kick(struct softib_task *task);
void softib_task_set_timer(struct softib_task *task, u64 deadline);
/* Nobody may ring @task meanwhile. */
void softib_task_cancel(struct softib_task *task);

static inline bool softib_task_is_ready(const struct softib_task *task)
{
	return !list_empty(&task->ready);
}

static inline void softib_task_schedule(struct softib_task *task)
{
	if (!softib_task_is_ready(task))
		list_add_tail(&task->ready, &task->engine->ready);
}

static inline void softib_engine_spend(struct softib_engine *engine, u32 bytes)
{
	engine->budget -= SOFTIB_FIXED_COST + bytes;
}

/* Runs @task by @deadline. Any run may be earlier, and must then ask again. */
static inline void softib_task_run_by(struct softib_task *task, u64 deadline)
{
	/* Deadlines mostly move away, which then costs nothing. */
	if (deadline != SOFTIB_NEVER &&
	    (!timerqueue_node_queued(&task->timer) || deadline < (u64)task->timer.expires))
		softib_task_set_timer(task, deadline);
}

#endif
