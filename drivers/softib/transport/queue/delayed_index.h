/* SPDX-License-Identifier: GPL-2.0 */
/* A ring index that follows another at a distance: how strict mode is late. */
#ifndef SOFTIB_QUEUE_DELAYED_INDEX_H
#define SOFTIB_QUEUE_DELAYED_INDEX_H

#include <linux/time64.h>

#include "engine/engine.h"

#define SOFTIB_STRICT_DELAY	(2 * NSEC_PER_MSEC)

struct softib_delayed_index {
	u32 reached;
	u32 target;
	u64 due;		/* when @target will be reached; zero if it has been */
};

/* True if it has moved. */
static inline bool softib_delayed_index_update(struct softib_delayed_index *delayed_index, u64 now)
{
	if (!delayed_index->due || now < delayed_index->due)
		return false;
	delayed_index->reached = delayed_index->target;
	delayed_index->due = 0;
	return true;
}

/* Sets out for @index unless it is under way, and has @task run when it arrives. */
static inline void softib_delayed_index_set(struct softib_delayed_index *delayed_index,
					    struct softib_task *task, u32 index)
{
	if (!delayed_index->due) {
		delayed_index->target = index;
		delayed_index->due = task->engine->now + SOFTIB_STRICT_DELAY;
	}
	softib_task_run_by(task, delayed_index->due);
}

#endif
