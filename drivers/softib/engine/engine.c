// SPDX-License-Identifier: GPL-2.0
/* The engine's scheduler: the ready list, timers, kicks, and the loop of a pass. */
#include <linux/bitops.h>

#include "engine/shard.h"

void softib_engine_init(struct softib_engine *engine)
{
	INIT_LIST_HEAD(&engine->ready);
	timerqueue_init_head(&engine->timers);
	init_llist_head(&engine->kicked);
}

void softib_engine_enter(struct softib_engine *engine, u64 now)
{
	engine->now = now;
	engine->budget = SOFTIB_TASK_BUDGET;
	softib_engine_recall(engine);
}

void softib_task_init(struct softib_task *task, struct softib_engine *engine,
		      void (*run)(struct softib_task *task))
{
	*task = (struct softib_task){ .run = run, .engine = engine };
	INIT_LIST_HEAD(&task->ready);
	timerqueue_init(&task->timer);
}

struct softib_engine *softib_task_kick(struct softib_task *task)
{
	struct softib_engine *engine = READ_ONCE(task->engine);

	if (!test_and_set_bit(0, &task->kicked))
		llist_add(&task->kicked_node, &engine->kicked);
	return engine;
}

void softib_engine_collect_kicked(struct softib_engine *engine)
{
	struct llist_node *first = llist_reverse_order(llist_del_all(&engine->kicked));
	struct softib_task *task, *next;

	llist_for_each_entry_safe(task, next, first, kicked_node) {
		struct softib_engine *owner = READ_ONCE(task->engine);

		if (unlikely(owner != engine)) {
			llist_add(&task->kicked_node, &owner->kicked);
			engine->shards->ops->wake(owner);
		} else if (test_and_clear_bit(0, &task->kicked)) {
			/* That is fully ordered, so the task sees what preceded each kick. */
			softib_task_schedule(task);
		}
	}
}

static __always_inline void collect_kicked(struct softib_engine *engine)
{
	if (!llist_empty(&engine->kicked))
		softib_engine_collect_kicked(engine);
}

static void stop_timer(struct softib_task *task)
{
	if (timerqueue_node_queued(&task->timer))
		timerqueue_del(&task->engine->timers, &task->timer);
}

void softib_task_set_timer(struct softib_task *task, u64 deadline)
{
	stop_timer(task);
	task->timer.expires = deadline;
	timerqueue_add(&task->engine->timers, &task->timer);
}

void softib_task_cancel(struct softib_task *task)
{
	collect_kicked(task->engine);
	while (unlikely(READ_ONCE(task->kicked))) {
		softib_shards_forward_kicks(task->engine->shards);
		collect_kicked(task->engine);
	}
	list_del_init(&task->ready);
	stop_timer(task);
}

void softib_task_move(struct softib_task *task, struct softib_engine *to)
{
	list_del_init(&task->ready);
	stop_timer(task);
	WRITE_ONCE(task->engine, to);
	softib_task_schedule(task);
}

/* Schedules tasks whose timers have expired, but no more than @budget can run in this pass. */
static void collect_expired(struct softib_engine *engine, int budget)
{
	struct timerqueue_node *timer;

	while (budget > 0 && (timer = timerqueue_getnext(&engine->timers)) &&
	       (u64)timer->expires <= engine->now) {
		timerqueue_del(&engine->timers, timer);
		softib_task_schedule(container_of(timer, struct softib_task, timer));
		budget -= SOFTIB_FIXED_COST;
	}
}

void softib_engine_run(struct softib_engine *engine, u64 now, int budget)
{
	int budget_at_clock = budget;

	engine->now = now;
	/* Kicked tasks run first: a packet that has arrived may make a timeout unnecessary. */
	collect_kicked(engine);
	collect_expired(engine, budget);

	while (budget > 0 && !list_empty(&engine->ready)) {
		struct softib_task *task =
			list_first_entry(&engine->ready, struct softib_task, ready);

		list_del_init(&task->ready);
		engine->budget = SOFTIB_TASK_BUDGET;
		task->run(task);
		collect_kicked(engine);
		if (engine->budget <= 0 && task->engine == engine)
			softib_task_schedule(task);
		if (unlikely(READ_ONCE(engine->is_wanted)))
			break;
		budget -= SOFTIB_FIXED_COST + SOFTIB_TASK_BUDGET - engine->budget;
		/* The clock is read once for each turn's worth of work. */
		if (!engine->clock || budget_at_clock - budget < SOFTIB_TASK_BUDGET)
			continue;
		if (engine->clock() - now >= SOFTIB_PASS_TIME)
			break;
		budget_at_clock = budget;
	}
}

u64 softib_engine_due(struct softib_engine *engine)
{
	const struct timerqueue_node *timer = timerqueue_getnext(&engine->timers);

	if (!list_empty(&engine->ready) || !llist_empty(&engine->kicked))
		return 0;
	return timer ? (u64)timer->expires : SOFTIB_NEVER;
}
