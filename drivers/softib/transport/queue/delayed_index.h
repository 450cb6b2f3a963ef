/* SPDX-License-Identifier: GPL-2.0 */
/* A ring index that follows another at a distance: how strict mode is late. */
#ifndef SOFTIB_QUEUE_DELAYED_INDEX_H
#define SOFTIB_QUEUE_DELAYED_INDEX_H

#include <linux/time64.h>

#include "engine/engine.h"

#define SOFTIB_LAG	(2 * NSEC_PER_MSEC)

struct softib_lag {
	u32 reached;
	u32 aim;
	u64 due;		/* when @aim will be reached; zero if it has been */
};

/* True if it has moved. */
static inline bool softib_lag_catch_up(struct softib_lag *lag, u64 now)
{
	if (!lag->due || now < lag->due)
		return false;
	lag->reached = lag->aim;
	lag->due = 0;
	return true;
}

/* Sets out for @index unless it is under way, and has @task run when it arrives. */
static inline void softib_lag_aim(struct softib_lag *lag, struct softib_task *task, u32 index)
{
	if (!lag->due) {
		lag->aim = index;
		lag->due = task->engine->now + SOFTIB_LAG;
	}
	softib_task_run_by(task, lag->due);
}

#endif
