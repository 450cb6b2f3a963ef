// SPDX-License-Identifier: GPL-2.0
/*
 * The egress queues of a switch, one for each port and VL. They discard packets that exceed the
 * head-of-queue lifetime (HOQLife) or the switch lifetime (LifeTimeValue).
 */
#include "switch/switch.h"

/* After VLStallCount consecutive timeouts, a VL discards all packets for this many HOQLifes. */
#define STALL_LIFETIMES	8

/*
 * A queued packet. A VL's queue holds only the oldest packet of each ingress port, so that the
 * ingress ports are served round-robin.
 */
struct entry {
	struct list_head node;
	struct list_head followers;	/* circular list of one ingress port's packets */
	const struct softib_switch_port *ingress;
	struct softib_rx_buf *buf;
	u64 since;
};

static u64 now_of(const struct softib_switch_port *egress)
{
	return egress->port.engine->now;
}

static struct entry *head_of(struct softib_egress_lane *lane)
{
	return list_first_entry_or_null(&lane->queue, struct entry, node);
}

/* A lifetime is 4.096 us * 2^@code, or unlimited from SOFTIB_LIFETIME_FOREVER on. */
static u64 end_of_life(u64 since, u8 code)
{
	return code >= SOFTIB_LIFETIME_FOREVER ? SOFTIB_NEVER : since + (4096ULL << code);
}

static u64 hoq_deadline(struct softib_switch_port *egress, const struct softib_egress_lane *lane)
{
	return end_of_life(lane->head_since, softib_switch_managed(egress)->hoq_lifetime);
}

static u64 switch_deadline(struct softib_switch_port *egress, struct softib_egress_lane *lane)
{
	const struct softib_forwarding *tables = egress->sw->node.forwarding;

	return tables ? end_of_life(head_of(lane)->since, tables->lifetime) : SOFTIB_NEVER;
}

static void watch_head(struct softib_switch_port *egress, struct softib_egress_lane *lane)
{
	if (head_of(lane))
		softib_task_run_by(&egress->lifetime_task,
				   min(hoq_deadline(egress, lane), switch_deadline(egress, lane)));
}

static void remove_head(struct softib_switch_port *egress, struct softib_egress_lane *lane)
{
	struct entry *entry = head_of(lane);

	list_del(&entry->node);
	if (!list_empty(&entry->followers))
		list_add_tail(&list_first_entry(&entry->followers, struct entry, followers)->node,
			      &lane->queue);
	list_del(&entry->followers);
	lane->blocks -= softib_blocks(entry->buf->packet.length);
	softib_lanes_release(entry->buf);
	softib_buffer_free(entry, sizeof(*entry));
	lane->head_since = now_of(egress);
}

static void drop_expired(struct softib_switch_port *egress, const struct softib_egress_lane *lane,
			 enum softib_counter reason)
{
	softib_port_drop(&egress->port, reason);
	egress->port.lane_counters[SOFTIB_VL_TIMEOUTS][lane - egress->lanes]++;
}

static void add_entry(struct softib_egress_lane *lane, struct entry *entry)
{
	struct entry *oldest;

	list_for_each_entry(oldest, &lane->queue, node) {
		if (oldest->ingress == entry->ingress) {
			list_add_tail(&entry->followers, &oldest->followers);
			return;
		}
	}
	INIT_LIST_HEAD(&entry->followers);
	list_add_tail(&entry->node, &lane->queue);
}

void softib_egress_enqueue(struct softib_switch_port *egress, u8 vl,
			   const struct softib_switch_port *ingress, struct softib_rx_buf *buf)
{
	struct softib_egress_lane *lane = &egress->lanes[vl];
	bool was_empty = list_empty(&lane->queue);
	struct entry *entry;

	/* A stalled VL discards every packet. */
	if (now_of(egress) < lane->stalled_until) {
		drop_expired(egress, lane, SOFTIB_DROP_HOQ_LIFETIME);
		return;
	}
	entry = softib_buffer_alloc(sizeof(*entry));
	if (!entry) {
		softib_port_drop(&egress->port, SOFTIB_DROP_NO_MEMORY);
		return;
	}
	buf->users++;
	entry->ingress = ingress;
	entry->buf = buf;
	lane->blocks += softib_blocks(buf->packet.length);
	entry->since = now_of(egress);
	add_entry(lane, entry);
	softib_port_wake(&egress->port, vl);
	if (!was_empty)
		return;
	lane->head_since = now_of(egress);
	if (vl != SOFTIB_VL15)
		watch_head(egress, lane);
}

void softib_egress_queue_copy(struct softib_switch_port *egress, u8 vl,
			      struct softib_switch_port *ingress,
			      const struct softib_packet *packet)
{
	struct softib_rx_buf *buf = softib_lanes_hold(&ingress->port.lanes, packet);

	if (!buf)
		return;
	softib_engine_spend(egress->port.engine, packet->payload_len);
	softib_egress_enqueue(egress, vl, ingress, buf);
	softib_lanes_release(buf);
}

static bool is_of_flow(struct softib_engine *engine, const struct entry *entry, u64 flow)
{
	softib_engine_spend(engine, 0);
	return softib_flow_of(&entry->buf->packet) == flow;
}

bool softib_egress_has_flow(struct softib_switch_port *egress, u64 flow)
{
	const struct entry *oldest, *entry;

	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
		list_for_each_entry(oldest, &egress->lanes[vl].queue, node) {
			if (is_of_flow(egress->port.engine, oldest, flow))
				return true;
			list_for_each_entry(entry, &oldest->followers, followers) {
				if (is_of_flow(egress->port.engine, entry, flow))
					return true;
			}
		}
	}
	return false;
}

struct softib_packet *softib_egress_pull(struct softib_port *port, u8 lane)
{
	struct softib_switch_port *egress = softib_switch_port_of(port);
	struct entry *entry = head_of(&egress->lanes[lane]);

	if (!entry)
		return NULL;
	egress->sending_lane = lane;
	/* Other egress ports may share the buffer, and the next hops modify the header. */
	egress->sw->outgoing = entry->buf->packet;
	if (softib_switch_managed(egress)->marking.threshold)
		softib_egress_mark(egress, lane, entry->buf, entry->since);
	return &egress->sw->outgoing;
}

static void forget_if_empty(struct softib_switch_port *egress, u8 vl)
{
	/* A port with injected faults may still have delayed packets to send on this VL. */
	if (list_empty(&egress->lanes[vl].queue) && !egress->port.is_faulty)
		egress->port.tx.waiting_lanes &= ~BIT(vl);
}

void softib_egress_sent(struct softib_port *port)
{
	struct softib_switch_port *egress = softib_switch_port_of(port);
	struct softib_egress_lane *lane = &egress->lanes[egress->sending_lane];

	remove_head(egress, lane);
	lane->timeouts = 0;
	if (!(port->lanes.credited & BIT(egress->sending_lane)))
		lane->starved_at = now_of(egress);
	forget_if_empty(egress, egress->sending_lane);
	if (egress->sending_lane != SOFTIB_VL15)
		watch_head(egress, lane);
}

static void count_timeout(struct softib_switch_port *egress, struct softib_egress_lane *lane)
{
	const struct softib_managed_port *managed = softib_switch_managed(egress);

	if (!managed->stall_count || ++lane->timeouts < managed->stall_count)
		return;
	lane->timeouts = 0;
	lane->stalled_until = now_of(egress) +
			      STALL_LIFETIMES * end_of_life(0, managed->hoq_lifetime);
}

static void expire_lane(struct softib_switch_port *egress, struct softib_egress_lane *lane)
{
	while (head_of(lane) && egress->port.engine->budget > 0) {
		enum softib_counter reason = SOFTIB_DROP_HOQ_LIFETIME;

		if (now_of(egress) >= hoq_deadline(egress, lane))
			count_timeout(egress, lane);
		else if (now_of(egress) >= switch_deadline(egress, lane))
			reason = SOFTIB_DROP_SWITCH_LIFETIME;
		else if (now_of(egress) >= lane->stalled_until)
			break;
		drop_expired(egress, lane, reason);
		softib_engine_spend(egress->port.engine, 0);
		remove_head(egress, lane);
	}
	watch_head(egress, lane);
}

/*
 * Discards the packets whose lifetime has ended. It first sends what the link allows: such packets
 * are late only because the host was busy.
 */
static void expire(struct softib_task *task)
{
	struct softib_switch_port *egress =
		container_of(task, struct softib_switch_port, lifetime_task);

	if (egress->port.link && softib_port_is_up(&egress->port))
		softib_port_send(&egress->port);
	softib_task_schedule(&egress->port.tx.task);
	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
		expire_lane(egress, &egress->lanes[vl]);
		forget_if_empty(egress, vl);
	}
}

void softib_egress_init(struct softib_switch_port *egress)
{
	softib_task_init(&egress->lifetime_task, egress->port.engine, expire);
	for (int vl = 0; vl < SOFTIB_EGRESS_LANES; vl++)
		INIT_LIST_HEAD(&egress->lanes[vl].queue);
}

void softib_egress_stop(struct softib_switch_port *egress)
{
	for (int vl = 0; vl < SOFTIB_EGRESS_LANES; vl++) {
		while (head_of(&egress->lanes[vl]))
			remove_head(egress, &egress->lanes[vl]);
	}
	softib_task_cancel(&egress->lifetime_task);
}
