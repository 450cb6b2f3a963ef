// SPDX-License-Identifier: GPL-2.0
/* A port's send path: picks a VL, pulls a packet from the node and gives it to the link. */
#include <linux/bitops.h>
#include <linux/math64.h>
#include <linux/time64.h>

#include "link/port/port.h"

static bool is_paced_out(const struct softib_port *port)
{
	return port->qos.pace.free_at > port->engine->now;
}

static bool has_room(struct softib_port *port)
{
	return port->peer || port->link->has_room || port->link->ops->reserve(port->link);
}

bool softib_port_can_pass(struct softib_port *port, u8 vl)
{
	u32 free_vls = port->lanes.credited & softib_port_weighted_vls(port);

	/* A packet may bypass the arbiter only if no VL with credit has a packet waiting. */
	return (free_vls & BIT(vl)) && !(port->tx.waiting_lanes & free_vls) &&
	       port->state == IB_PORT_ACTIVE && !is_paced_out(port) && !port->is_faulty &&
	       has_room(port);
}

static u16 ready_vls(const struct softib_port *port)
{
	return port->tx.waiting_lanes & softib_port_open_vls(port) & port->lanes.credited;
}

/*
 * A VL that is below its floor goes first, and otherwise the arbiter decides. A VL that has a floor
 * but no weight also sends when the arbiter finds no VL ready.
 */
static noinline int pick_with_floors(struct softib_port *port)
{
	int most_behind = softib_floors_most_behind(&port->qos.floors, ready_vls(port));
	int vl = -1;

	if (most_behind < 0 || port->qos.floors.owed[most_behind] <= 0)
		vl = softib_arbiter_pick(&port->qos.arbiter, ready_vls(port));
	port->qos.floors.has_picked = vl < 0;
	return vl < 0 ? most_behind : vl;
}

static noinline void charge_with_floors(struct softib_port *port, u8 vl, u32 length)
{
	if (!port->qos.floors.has_picked)
		softib_arbiter_charge(&port->qos.arbiter, length);
	softib_floors_charge(&port->qos.floors, ready_vls(port), vl, length);
}

static int pick_vl(struct softib_port *port)
{
	u16 waiting = port->tx.waiting_lanes & softib_port_open_vls(port);

	/* VL15 has priority over all data VLs, and needs no credit. */
	if (waiting & BIT(SOFTIB_VL15))
		return SOFTIB_VL15;
	if (is_paced_out(port))
		return -1;
	if (unlikely(port->qos.floors.lanes))
		return pick_with_floors(port);
	return softib_arbiter_pick(&port->qos.arbiter, waiting & port->lanes.credited);
}

static void send_from(struct softib_port *port, u8 vl)
{
	struct softib_packet *packet = port->ops->pull(port, vl);

	if (!packet) {
		port->tx.waiting_lanes &= ~BIT(vl);
		return;
	}
	packet->vl = vl;
	if (vl != SOFTIB_VL15 && unlikely(port->qos.floors.lanes))
		charge_with_floors(port, vl, packet->length);
	else if (vl != SOFTIB_VL15)
		softib_arbiter_charge(&port->qos.arbiter, packet->length);
	softib_engine_spend(port->engine, packet->length);
	if (softib_port_emit(port, packet))
		softib_port_deliver(port->peer, packet);
	port->ops->sent(port);
}

u64 softib_port_send(struct softib_port *port)
{
	int vl;

	while (port->engine->budget > 0 && (vl = pick_vl(port)) >= 0 && has_room(port))
		send_from(port, vl);
	return port->tx.waiting_lanes && is_paced_out(port) ? port->qos.pace.free_at : SOFTIB_NEVER;
}

/*
 * Discards the packets of lanes that are not open, so that their WQEs complete or time out. An SM
 * activates ports one by one, and an HCA queries the SA as soon as it is Active, so a switch's port
 * keeps its packets while it is Armed.
 */
static void softib_port_discard(struct softib_port *port)
{
	u32 closed = ~(u32)softib_port_open_vls(port);

	if (port->state == IB_PORT_ARMED && port->node_type == SOFTIB_NODE_SWITCH)
		return;
	while ((port->tx.waiting_lanes & closed) && port->engine->budget > 0) {
		u8 lane = __ffs(port->tx.waiting_lanes & closed);
		const struct softib_packet *packet = port->ops->pull(port, lane);

		if (!packet) {
			port->tx.waiting_lanes &= ~BIT(lane);
			continue;
		}
		softib_engine_spend(port->engine, 0);
		softib_port_drop(port, SOFTIB_DROP_TX);
		softib_port_report_tx_drop(port, packet);
		port->ops->sent(port);
	}
}

void softib_port_tx_task(struct softib_task *task)
{
	struct softib_port *port = container_of(task, struct softib_port, tx.task);

	if (port->phys.request)
		softib_port_serve_request(port);
	if (port->link)
		softib_task_run_by(task, port->link->ops->transmit(port->link));
	softib_port_discard(port);
	softib_port_count_stall(port);
}

void softib_port_count_stall(struct softib_port *port)
{
	u16 data_vls = softib_port_open_vls(port) & ~BIT(SOFTIB_VL15);
	u64 now = port->engine->now;

	if (port->tx.stalled_vls) {
		u64 time = div_u64(now, NSEC_PER_USEC) -
			   div_u64(port->tx.stalled_since, NSEC_PER_USEC);

		port->counters[SOFTIB_TX_WAIT] += time;
		for (u16 vls = port->tx.stalled_vls; vls; vls &= vls - 1)
			port->lane_counters[SOFTIB_VL_TX_WAIT][__ffs(vls)] += time;
	}
	port->tx.stalled_vls = port->tx.waiting_lanes & data_vls & ~port->lanes.credited;
	port->tx.stalled_since = now;
}
