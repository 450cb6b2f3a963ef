// SPDX-License-Identifier: GPL-2.0
/*
 * The flows that an adaptive switch has seen, and their moves from one egress port to another. A
 * move keeps a flow in order: its new packets are held until its earlier ones have left the old
 * path. Meanwhile they occupy their ingress buffer, as they would in an egress queue.
 */
#include <linux/slab.h>

#include "switch/adaptive.h"

#define BUCKET_BITS		8
#define GOLDEN_RATIO		0x61c8864680b583ebULL
/* Further flows stay on the SM's routes. */
#define MAX_FLOWS		4096
/* How often a flow's path is checked while it sends. */
#define CHECK_INTERVAL		(1ULL * NSEC_PER_MSEC)
/* A flow that is new or has moved does not move for load until its rate has been measured. */
#define SETTLE_TIME		(2 * SOFTIB_METER_PERIOD)
#define DRAIN_INTERVAL		(200ULL * NSEC_PER_USEC)
/* A move is given up if the old path has not drained in this time. */
#define DRAIN_TIME		(250ULL * NSEC_PER_MSEC)
#define IDLE_TIME		(1ULL * NSEC_PER_SEC)

struct held_packet {
	struct list_head node;
	struct softib_switch_port *ingress;
	struct softib_rx_buf *buf;
};

struct flow {
	struct list_head node;
	struct list_head moving_node;	/* empty unless the flow's new packets are held */
	struct list_head held;
	u64 key;
	u8 port;
	u8 target;			/* the port that it is moving to, or else @port */
	u64 checked_at;
	u64 moved_at;			/* when it was created, or a move began or ended */
	u64 bytes;
	struct softib_meter meter;
};

struct softib_adaptive {
	struct softib_switch *sw;
	struct softib_task task;
	u32 flow_count;
	u64 expire_at;
	struct list_head moving;
	struct list_head buckets[BIT(BUCKET_BITS)];
};

static struct list_head *bucket_of(struct softib_adaptive *adaptive, u64 key)
{
	return &adaptive->buckets[key * GOLDEN_RATIO >> (64 - BUCKET_BITS)];
}

static struct flow *find_flow(struct softib_adaptive *adaptive, u64 key)
{
	struct flow *flow;

	list_for_each_entry(flow, bucket_of(adaptive, key), node) {
		if (flow->key == key)
			return flow;
	}
	return NULL;
}

static bool is_moving(const struct flow *flow)
{
	return !list_empty(&flow->moving_node);
}

u8 softib_adaptive_port(const struct softib_switch *sw, u64 key, bool *is_held)
{
	const struct flow *flow = sw->adaptive ? find_flow(sw->adaptive, key) : NULL;

	*is_held = flow && is_moving(flow);
	return flow ? flow->port : softib_forward_lookup(sw, softib_flow_dlid(key));
}

/* A flow starts on the SM's route, where earlier packets of it may be. */
static struct flow *add_flow(struct softib_adaptive *adaptive, u64 key, u8 listed)
{
	u64 now = adaptive->task.engine->now;
	struct flow *flow;

	if (!adaptive->sw->is_adaptive || adaptive->flow_count == MAX_FLOWS)
		return NULL;
	flow = softib_buffer_alloc(sizeof(*flow));
	if (!flow)
		return NULL;
	*flow = (struct flow){
		.key = key,
		.port = listed,
		.target = listed,
		.checked_at = now - CHECK_INTERVAL,
		.moved_at = now,
		.meter.since = now,
	};
	INIT_LIST_HEAD(&flow->moving_node);
	INIT_LIST_HEAD(&flow->held);
	list_add(&flow->node, bucket_of(adaptive, key));
	if (!adaptive->flow_count++) {
		adaptive->expire_at = now + IDLE_TIME;
		softib_task_run_by(&adaptive->task, adaptive->expire_at);
	}
	return flow;
}

static struct held_packet *first_held(struct flow *flow)
{
	return list_first_entry_or_null(&flow->held, struct held_packet, node);
}

static void free_held(struct held_packet *held)
{
	list_del(&held->node);
	softib_lanes_release(held->buf);
	softib_buffer_free(held, sizeof(*held));
}

static void remove_flow(struct softib_adaptive *adaptive, struct flow *flow)
{
	while (first_held(flow))
		free_held(first_held(flow));
	list_del(&flow->moving_node);
	list_del(&flow->node);
	adaptive->flow_count--;
	softib_buffer_free(flow, sizeof(*flow));
}

static void hold(struct flow *flow, struct softib_switch_port *ingress,
		 const struct softib_packet *packet)
{
	struct softib_rx_buf *buf = softib_lanes_hold(&ingress->port.lanes, packet);
	struct held_packet *held;

	if (!buf)
		return;
	softib_engine_spend(ingress->port.engine, packet->payload_len);
	held = softib_buffer_alloc(sizeof(*held));
	if (!held) {
		softib_port_drop(&ingress->port, SOFTIB_DROP_NO_MEMORY);
		softib_lanes_release(buf);
		return;
	}
	held->ingress = ingress;
	held->buf = buf;
	list_add_tail(&held->node, &flow->held);
}

/* Ends the move of @flow if its old path has drained or has had its time, within the budget. */
static void continue_move(struct softib_adaptive *adaptive, struct flow *flow)
{
	struct softib_engine *engine = adaptive->task.engine;
	struct softib_switch *sw = adaptive->sw;

	if (flow->target != flow->port) {
		if (!softib_paths_carry(&sw->ports[flow->port], flow->key)) {
			flow->port = flow->target;
			softib_count(&sw->ports[flow->port].port, SOFTIB_ADAPTIVE_MOVES);
		} else if (engine->now < flow->moved_at + DRAIN_TIME) {
			return;
		}
		flow->target = flow->port;
		flow->moved_at = engine->now;
	}
	for (struct held_packet *held; (held = first_held(flow)); free_held(held)) {
		if (engine->budget <= 0)
			return;
		softib_engine_spend(engine, 0);
		softib_forward_buf(held->ingress, flow->port, held->buf);
	}
	list_del_init(&flow->moving_node);
}

static void check_path(struct flow *flow, struct softib_switch_port *ingress, u8 listed,
		       const struct softib_packet *packet)
{
	struct softib_adaptive *adaptive = ingress->sw->adaptive;
	u64 now = adaptive->task.engine->now;

	flow->checked_at = now;
	softib_meter_update(&flow->meter, flow->bytes, now);
	flow->target = !ingress->sw->is_adaptive ? listed :
		       softib_paths_choose(ingress, packet, flow->port, flow->meter.rate,
					   now >= flow->moved_at + SETTLE_TIME);
	if (flow->target == flow->port)
		return;
	flow->moved_at = now;
	list_add_tail(&flow->moving_node, &adaptive->moving);
	continue_move(adaptive, flow);
	if (is_moving(flow))
		softib_task_run_by(&adaptive->task, now + DRAIN_INTERVAL);
}

u8 softib_adaptive_route(struct softib_switch_port *ingress, u8 listed,
			 const struct softib_packet *packet)
{
	struct softib_adaptive *adaptive = ingress->sw->adaptive;
	u64 key = softib_flow_of(packet);
	struct flow *flow = find_flow(adaptive, key) ?: add_flow(adaptive, key, listed);

	if (!flow)
		return listed;
	flow->bytes += packet->length;
	if (!is_moving(flow) && ingress->port.engine->now - flow->checked_at >= CHECK_INTERVAL)
		check_path(flow, ingress, listed, packet);
	if (!is_moving(flow))
		return flow->port;
	hold(flow, ingress, packet);
	return 0;
}

/* A flow that is forgotten returns to the SM's route, so its own path must have drained. */
static void expire_flows(struct softib_adaptive *adaptive, u64 now)
{
	struct flow *flow, *next;

	adaptive->expire_at = now + IDLE_TIME;
	for (size_t i = 0; i < ARRAY_SIZE(adaptive->buckets); i++) {
		list_for_each_entry_safe(flow, next, &adaptive->buckets[i], node) {
			if (adaptive->task.engine->budget <= 0) {
				adaptive->expire_at = now;
				return;
			}
			if (now - flow->checked_at >= IDLE_TIME && !is_moving(flow) &&
			    !softib_paths_carry(&adaptive->sw->ports[flow->port], flow->key))
				remove_flow(adaptive, flow);
			else if (now - flow->checked_at >= IDLE_TIME)
				flow->checked_at = now - CHECK_INTERVAL;
		}
	}
}

static void run(struct softib_task *task)
{
	struct softib_adaptive *adaptive = container_of(task, struct softib_adaptive, task);
	u64 now = task->engine->now;
	struct flow *flow, *next;

	/* After a turn whose budget ran out, the next one skips the flows already checked. */
	list_for_each_entry_safe(flow, next, &adaptive->moving, moving_node) {
		if (task->engine->budget <= 0)
			break;
		if (flow->target != flow->port && now - flow->checked_at < DRAIN_INTERVAL)
			continue;
		flow->checked_at = now;
		continue_move(adaptive, flow);
	}
	if (!list_empty(&adaptive->moving))
		softib_task_run_by(task, now + DRAIN_INTERVAL);
	if (now >= adaptive->expire_at)
		expire_flows(adaptive, now);
	if (adaptive->flow_count)
		softib_task_run_by(task, adaptive->expire_at);
}

struct softib_adaptive *softib_adaptive_alloc(struct softib_switch *sw)
{
	struct softib_adaptive *adaptive = kzalloc(sizeof(*adaptive), GFP_KERNEL);

	if (!adaptive)
		return NULL;
	adaptive->sw = sw;
	softib_task_init(&adaptive->task, sw->ports[0].port.engine, run);
	INIT_LIST_HEAD(&adaptive->moving);
	for (size_t i = 0; i < ARRAY_SIZE(adaptive->buckets); i++)
		INIT_LIST_HEAD(&adaptive->buckets[i]);
	return adaptive;
}

void softib_adaptive_stop(struct softib_switch *sw)
{
	struct softib_adaptive *adaptive = sw->adaptive;
	struct flow *flow, *next;

	if (!adaptive)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(adaptive->buckets); i++) {
		list_for_each_entry_safe(flow, next, &adaptive->buckets[i], node)
			remove_flow(adaptive, flow);
	}
	softib_task_cancel(&adaptive->task);
	kfree(adaptive);
	sw->adaptive = NULL;
}
