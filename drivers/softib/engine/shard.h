/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shards are further engines, each with its own lock, that run tasks for a main engine on other
 * CPUs. The main engine places a client, which is a group of tasks, in a shard. It recalls all
 * clients before it uses or changes anything that they depend on, and so does every control
 * operation. After a recall the main engine's owner therefore owns everything.
 *
 * A shard's lock nests inside the main engine's. No two shards are locked at once.
 */
#ifndef SOFTIB_ENGINE_SHARD_H
#define SOFTIB_ENGINE_SHARD_H

#include "engine/engine.h"

#define SOFTIB_MAX_SHARDS		32
/* Bounds the time that a recall takes. */
#define SOFTIB_MAX_SHARD_CLIENTS	2048
/* Clients are recalled this often. The busy ones are then placed anew, which balances the load. */
#define SOFTIB_SHARD_PERIOD		(100 * NSEC_PER_MSEC)
#define SOFTIB_SHARD_SCRATCH		8192

/**
 * struct softib_shard_ops - calls to whatever runs the engines
 * @lock: makes the main engine's owner the owner of a shard's engine too.
 * @unlock: undoes @lock.
 * @wake: arranges a pass of a shard or of the main engine. The caller need not own that engine.
 */
struct softib_shard_ops {
	void (*lock)(struct softib_engine *engine);
	void (*unlock)(struct softib_engine *engine);
	void (*wake)(struct softib_engine *engine);
};

struct softib_shard {
	struct softib_engine *engine;
	/* These two belong to the main engine. */
	struct list_head clients;
	u32 client_count;
	/* For the use of the client whose turn it is. */
	u64 scratch[SOFTIB_SHARD_SCRATCH / sizeof(u64)];
};

/**
 * struct softib_shard_client - tasks that run in one shard
 * @place: moves the tasks to @shard, with softib_task_move().
 * @recall: moves them back to the main engine. It may free the client.
 * @node: in the shard's clients.
 *
 * Both are called with both engines locked.
 */
struct softib_shard_client {
	void (*place)(struct softib_shard_client *client, struct softib_shard *shard);
	void (*recall)(struct softib_shard_client *client);
	struct list_head node;
};

struct softib_shards {
	const struct softib_shard_ops *ops;
	struct softib_engine *main;
	struct softib_task recall;
	u32 client_count;
	u32 count;
	struct softib_shard *shard[SOFTIB_MAX_SHARDS];
};

void softib_shards_init(struct softib_shards *shards, const struct softib_shard_ops *ops,
			struct softib_engine *main);
/* Makes the initialized @engine a shard, before any client is placed. */
void softib_shards_add(struct softib_shards *shards, struct softib_shard *shard,
		       struct softib_engine *engine);

/* These three are for the owner of the main engine. */

/* Places @client in the shard that has the fewest. softib_shards_have_room() must be true. */
void softib_shards_place(struct softib_shards *shards, struct softib_shard_client *client);
void softib_shards_recall_all(struct softib_shards *shards);
/* Passes on the kicks that have reached a shard after their tasks have left it. */
void softib_shards_forward_kicks(struct softib_shards *shards);

/* Asks for a recall, from a task in a shard that has work for the main engine. */
void softib_shards_request_recall(struct softib_shards *shards);

static inline bool softib_shards_have_room(const struct softib_shards *shards)
{
	return shards && shards->client_count < SOFTIB_MAX_SHARD_CLIENTS;
}

/* Recalls the clients of all shards of @main, if it has any. */
static inline void softib_engine_recall(struct softib_engine *main)
{
	if (main->shards && main->shards->client_count)
		softib_shards_recall_all(main->shards);
}

#endif
