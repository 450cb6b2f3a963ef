// SPDX-License-Identifier: GPL-2.0
/* Places clients in shards, and recalls them to the main engine. */
#include "engine/shard.h"

static void run_recall(struct softib_task *task)
{
	softib_engine_recall(task->engine);
}

void softib_shards_init(struct softib_shards *shards, const struct softib_shard_ops *ops,
			struct softib_engine *main)
{
	*shards = (struct softib_shards){ .ops = ops, .main = main };
	softib_task_init(&shards->recall, main, run_recall);
	main->shards = shards;
}

void softib_shards_add(struct softib_shards *shards, struct softib_shard *shard,
		       struct softib_engine *engine)
{
	shard->engine = engine;
	shard->client_count = 0;
	INIT_LIST_HEAD(&shard->clients);
	engine->shards = shards;
	shards->shard[shards->count++] = shard;
}

/* Ends the shard's running pass after the current turn. */
static void interrupt(struct softib_shard *shard)
{
	WRITE_ONCE(shard->engine->is_wanted, true);
}

static void lock(struct softib_shards *shards, struct softib_shard *shard)
{
	interrupt(shard);
	shards->ops->lock(shard->engine);
}

static void unlock(struct softib_shards *shards, struct softib_shard *shard)
{
	WRITE_ONCE(shard->engine->is_wanted, false);
	shards->ops->unlock(shard->engine);
}

void softib_shards_place(struct softib_shards *shards, struct softib_shard_client *client)
{
	struct softib_shard *shard = shards->shard[0];

	for (u32 i = 1; i < shards->count; i++) {
		if (shards->shard[i]->client_count < shard->client_count)
			shard = shards->shard[i];
	}
	list_add_tail(&client->node, &shard->clients);
	shard->client_count++;
	shards->client_count++;
	lock(shards, shard);
	client->place(client, shard);
	unlock(shards, shard);
	shards->ops->wake(shard->engine);
	softib_task_run_by(&shards->recall, shards->main->now + SOFTIB_SHARD_PERIOD);
}

static void recall_from(struct softib_shards *shards, struct softib_shard *shard)
{
	struct softib_shard_client *client, *next;

	lock(shards, shard);
	/* The shard's last pass may have begun later than the main engine's. */
	shards->main->now = max(shards->main->now, shard->engine->now);
	list_for_each_entry_safe(client, next, &shard->clients, node)
		client->recall(client);
	unlock(shards, shard);
	INIT_LIST_HEAD(&shard->clients);
	shard->client_count = 0;
}

void softib_shards_recall_all(struct softib_shards *shards)
{
	/* All shards are interrupted first, so that the waits for them overlap. */
	for (u32 i = 0; i < shards->count; i++) {
		if (shards->shard[i]->client_count)
			interrupt(shards->shard[i]);
	}
	for (u32 i = 0; i < shards->count; i++) {
		if (shards->shard[i]->client_count)
			recall_from(shards, shards->shard[i]);
	}
	shards->client_count = 0;
}

void softib_shards_forward_kicks(struct softib_shards *shards)
{
	for (u32 i = 0; i < shards->count; i++) {
		lock(shards, shards->shard[i]);
		softib_engine_collect_kicked(shards->shard[i]->engine);
		unlock(shards, shards->shard[i]);
		shards->ops->wake(shards->shard[i]->engine);
	}
}

void softib_shards_request_recall(struct softib_shards *shards)
{
	shards->ops->wake(softib_task_kick(&shards->recall));
}
