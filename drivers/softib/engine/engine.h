/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An engine is a cooperative scheduler of tasks, such as a port's transmitter, a cable's receiver
 * or a QP. A turn is one run of a task, and a pass is one run of the engine. Each is limited by a
 * budget.
 *
 * An engine has one owner at a time: the holder of the engine lock, which is the lock in struct
 * softib_runner. Only the owner touches the objects that belong to the engine. So a task never
 * sleeps, and reads a clock only for CQE timestamps. It locks only the xarray of AHs, and what it
 * shares with the engine's shards (shard.h). Nor does it recurse: it schedules a task for further
 * work.
 */
#ifndef SOFTIB_ENGINE_ENGINE_H
#define SOFTIB_ENGINE_ENGINE_H

#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/llist.h>
#include <linux/time64.h>
#include <linux/timerqueue.h>

#define SOFTIB_NEVER		U64_MAX

/* Budgets are in bytes. Each turn, packet and frame costs this much, in addition to its bytes. */
#define SOFTIB_FIXED_COST	256
/* The budget of one turn, which bounds how long a small message waits behind each other task. */
#define SOFTIB_TASK_BUDGET	(16 * 1024)
#define SOFTIB_PASS_BUDGET	(256 * 1024)
/* A pass ends after this time even if it has budget left, as softirq processing does. */
#define SOFTIB_PASS_TIME	(2 * NSEC_PER_MSEC)

struct softib_shards;

struct softib_engine {
	u64 (*clock)(void);	/* NULL if time does not advance during a pass */
	u64 now;		/* in nanoseconds, at the start of the pass */
	u64 doorbell_time;	/* moving average of the duration of a doorbell's pass, in ns */
	int budget;		/* what is left of the current turn's budget */
	struct list_head ready;
	struct timerqueue_head timers;
	struct llist_head kicked;
	struct softib_shards *shards;	/* that it has or is one of; may be NULL */
	bool is_wanted;		/* the main engine is waiting for this shard's lock */
};

/*
 * A task must tolerate being run with nothing to do. If it uses up its budget, the engine schedules
 * it again.
 */
struct softib_task {
	void (*run)(struct softib_task *task);
	struct softib_engine *engine;	/* changes only while it and its successor are locked */
	struct list_head ready;
	struct timerqueue_node timer;
	struct llist_node kicked_node;
	unsigned long kicked;
};

void softib_engine_init(struct softib_engine *engine);
/* Begins a control operation, which has the budget of one turn. Recalls what is in shards. */
void softib_engine_enter(struct softib_engine *engine, u64 now);
/*
 * Runs one pass: ready tasks take turns until none is left, or @budget or SOFTIB_PASS_TIME is
 * spent.
 */
void softib_engine_run(struct softib_engine *engine, u64 now, int budget);
/* Returns when the next pass is due: zero if a task is ready, SOFTIB_NEVER if no timer is set. */
u64 softib_engine_due(struct softib_engine *engine);
/* Schedules the kicked tasks. A kick for a task that has moved is passed on to its new engine. */
void softib_engine_collect_kicked(struct softib_engine *engine);

void softib_task_init(struct softib_task *task, struct softib_engine *engine,
		      void (*run)(struct softib_task *task));
/*
 * Marks @task to be run. This is the only function here that may be called without owning the
 * engine. The caller must ensure that a pass follows, of the engine that this returns.
 */
struct softib_engine *softib_task_kick(struct softib_task *task);
/* Schedules @task in the engine @to, where it must set its timer anew. The caller owns both. */
void softib_task_move(struct softib_task *task, struct softib_engine *to);
void softib_task_set_timer(struct softib_task *task, u64 deadline);
/* Unschedules @task and stops its timer. Nothing may kick @task during or after the call. */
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

/*
 * Ensures that @task runs no later than @deadline. An earlier timer is kept, so on each run the
 * task must ask again for any deadline that it still needs.
 */
static inline void softib_task_run_by(struct softib_task *task, u64 deadline)
{
	/* Most calls postpone the deadline, and then the timer is left as it is. */
	if (deadline != SOFTIB_NEVER &&
	    (!timerqueue_node_queued(&task->timer) || deadline < (u64)task->timer.expires))
		softib_task_set_timer(task, deadline);
}

#endif
