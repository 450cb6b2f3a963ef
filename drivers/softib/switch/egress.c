// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>

#include "switch/switch.h"

/* A lane that has timed out too often in a row discards for so many lifetimes. */
#define STALL_LIFETIMES	8

/* A lane's queue has each ingress's oldest packet, so that ingresses take turns. */
struct waiter {
	struct list_head node;
	struct list_head followers;	/* a ring of those from one ingress, in order */
	const struct softib_switch_port *ingress;
	struct softib_held *held;
	u64 since;
};

static u64 now_of(const struct softib_switch_port *exit)
{
	return exit->port.engine->now;
}

static struct waiter *head_of(struct softib_exit_lane *lane)
{
	return list_first_entry_or_null(&lane->queue, struct waiter, node);
}

static u64 end_of_life(u64 since, u8 code)
{
	return code >= SOFTIB_LIFETIME_FOREVER ? SOFTIB_NEVER : since + (4096ULL << code);
}

static u64 hoq_deadline(struct softib_switch_port *exit, const struct softib_exit_lane *lane)
{
	return end_of_life(lane->head_since, softib_switch_managed(exit)->hoq_lifetime);
}

static u64 switch_deadline(struct softib_switch_port *exit, struct softib_exit_lane *lane)
{
	const struct softib_forwarding *tables = exit->sw->node.forwarding;

	return tables ? end_of_life(head_of(lane)->since, tables->lifetime) : SOFTIB_NEVER;
}

static void watch_head(struct softib_switch_port *exit, struct softib_exit_lane *lane)
{
	if (head_of(lane))
		softib_task_run_by(&exit->reaper,
				   min(hoq_deadline(exit, lane), switch_deadline(exit, lane)));
}

static void remove_head(struct softib_switch_port *exit, struct softib_exit_lane *lane)
{
	struct waiter *waiter = head_of(lane);

	list_del(&waiter->node);
	if (!list_empty(&waiter->followers))
		list_add_tail(&list_first_entry(&waiter->followers, struct waiter, followers)->node,
			      &lane->queue);
	list_del(&waiter->followers);
	lane->blocks -= softib_blocks(waiter->held->packet.length);
	softib_lanes_release(waiter->held);
	softib_store_free(waiter, sizeof(*waiter));
	lane->head_since = now_of(exit);
}

static void line_up(struct softib_exit_lane *lane, struct waiter *waiter)
{
	struct waiter *oldest;

	list_for_each_entry(oldest, &lane->queue, node) {
		if (oldest->ingress == waiter->ingress) {
			list_add_tail(&waiter->followers, &oldest->followers);
			return;
		}
	}
	INIT_LIST_HEAD(&waiter->followers);
	list_add_tail(&waiter->node, &lane->queue);
}

void softib_exit_enqueue(struct softib_switch_port *exit, u8 vl,
			 const struct softib_switch_port *ingress, struct softib_held *held)
{
	struct softib_exit_lane *lane = &exit->lanes[vl];
	bool was_empty = list_empty(&lane->queue);
	struct waiter *waiter;

	if (now_of(exit) < lane->stalled_until) {
		softib_port_drop(&exit->port, SOFTIB_DROP_HOQ_LIFETIME);
		return;
	}
	waiter = softib_store_alloc(sizeof(*waiter));
	if (!waiter) {
		softib_port_drop(&exit->port, SOFTIB_DROP_NO_MEMORY);
		return;
	}
	held->users++;
	waiter->ingress = ingress;
	waiter->held = held;
	lane->blocks += softib_blocks(held->packet.length);
	waiter->since = now_of(exit);
	line_up(lane, waiter);
	softib_port_wake(&exit->port, vl);
	if (!was_empty)
		return;
	lane->head_since = now_of(exit);
	if (vl != SOFTIB_VL15)
		watch_head(exit, lane);
}

void softib_exit_hold(struct softib_switch_port *exit, u8 vl,
		      struct softib_switch_port *ingress, const struct softib_packet *packet)
{
	struct softib_held *held = softib_lanes_hold(&ingress->port.lanes, packet);

	if (!held)
		return;
	softib_engine_spend(exit->port.engine, packet->payload_len);
	softib_exit_enqueue(exit, vl, ingress, held);
	softib_lanes_release(held);
}

struct softib_packet *softib_exit_pull(struct softib_port *port, u8 lane)
{
	struct softib_switch_port *exit = softib_switch_port_of(port);
	struct waiter *waiter = head_of(&exit->lanes[lane]);

	if (!waiter)
		return NULL;
	exit->sending_lane = lane;
	/* Other exits may share the copy, and the next hops write to this. */
	exit->sw->outgoing = waiter->held->packet;
	if (softib_switch_managed(exit)->marking.threshold)
		softib_exit_mark(exit, lane, waiter->held, waiter->since);
	return &exit->sw->outgoing;
}

static void forget_if_empty(struct softib_switch_port *exit, u8 vl)
{
	/* A fault may have packets of its own. */
	if (list_empty(&exit->lanes[vl].queue) && !exit->port.is_faulty)
		exit->port.waiting_lanes &= ~BIT(vl);
}

void softib_exit_sent(struct softib_port *port)
{
	struct softib_switch_port *exit = softib_switch_port_of(port);
	struct softib_exit_lane *lane = &exit->lanes[exit->sending_lane];

	remove_head(exit, lane);
	lane->timeouts = 0;
	if (!(port->lanes.credited & BIT(exit->sending_lane)))
		lane->starved_at = now_of(exit);
	forget_if_empty(exit, exit->sending_lane);
	if (exit->sending_lane != SOFTIB_VL15)
		watch_head(exit, lane);
}

static void count_timeout(struct softib_switch_port *exit, struct softib_exit_lane *lane)
{
	const struct softib_managed_port *managed = softib_switch_managed(exit);

	if (!managed->stall_count || ++lane->timeouts < managed->stall_count)
		return;
	lane->timeouts = 0;
	lane->stalled_until = now_of(exit) +
			      STALL_LIFETIMES * end_of_life(0, managed->hoq_lifetime);
}

static void reap_lane(struct softib_switch_port *exit, struct softib_exit_lane *lane)
{
	while (head_of(lane) && exit->port.engine->budget > 0) {
		enum softib_counter reason = SOFTIB_DROP_HOQ_LIFETIME;

		if (now_of(exit) >= hoq_deadline(exit, lane))
			count_timeout(exit, lane);
		else if (now_of(exit) >= switch_deadline(exit, lane))
			reason = SOFTIB_DROP_SWITCH_LIFETIME;
		else if (now_of(exit) >= lane->stalled_until)
			break;
		softib_port_drop(&exit->port, reason);
		softib_engine_spend(exit->port.engine, 0);
		remove_head(exit, lane);
	}
	watch_head(exit, lane);
}

/* A packet that can leave is spared: it is late only because the host was busy. */
static void reap(struct softib_task *task)
{
	struct softib_switch_port *exit = container_of(task, struct softib_switch_port, reaper);

	if (exit->port.link && softib_port_is_up(&exit->port))
		softib_port_send(&exit->port);
	softib_task_schedule(&exit->port.transmitter);
	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
		reap_lane(exit, &exit->lanes[vl]);
		forget_if_empty(exit, vl);
	}
}

void softib_exit_init(struct softib_switch_port *exit)
{
	softib_task_init(&exit->reaper, exit->port.engine, reap);
	for (int vl = 0; vl < SOFTIB_EXIT_LANES; vl++)
		INIT_LIST_HEAD(&exit->lanes[vl].queue);
}

void softib_exit_stop(struct softib_switch_port *exit)
{
	for (int vl = 0; vl < SOFTIB_EXIT_LANES; vl++) {
		while (head_of(&exit->lanes[vl]))
			remove_head(exit, &exit->lanes[vl]);
	}
	softib_task_cancel(&exit->reaper);
}
