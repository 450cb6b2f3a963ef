// SPDX-License-Identifier: GPL-2.0
/* Moves packets out of a port, and into the next. */
#include <linux/bitops.h>
#include <linux/math64.h>
#include <linux/time64.h>

#include "link/port.h"

#define PACE_SHIFT	16
/* Timers are late. A paced port may make up for this much, in a burst. */
#define PACE_SLACK	(4 * NSEC_PER_MSEC)

void softib_port_set_rate(struct softib_port *port, u64 rate)
{
	port->pace = (struct softib_pace){ .rate = rate };
	if (rate)
		port->pace.byte_time = div64_u64(8ULL * NSEC_PER_SEC << PACE_SHIFT, rate);
	softib_task_schedule(&port->transmitter);
}

static void pace(struct softib_port *port, u32 length)
{
	struct softib_pace *pace = &port->pace;

	if (pace->free_at + PACE_SLACK < port->engine->now)
		pace->free_at = port->engine->now - PACE_SLACK;
	pace->free_at += pace->byte_time * length >> PACE_SHIFT;
}

static bool is_paced_out(const struct softib_port *port)
{
	return port->pace.free_at > port->engine->now;
}

static bool has_room(struct softib_port *port)
{
	return port->peer || port->link->ops->reserve(port->link);
}

/* Returns the port that the packet has reached, or NULL if it is on a wire. */
static struct softib_port *emit(struct softib_port *port, const struct softib_packet *packet)
{
	if (packet->vl != SOFTIB_VL15) {
		softib_lanes_charge(&port->lanes, packet->vl, packet->length);
		if (port->pace.rate)
			pace(port, packet->length);
	}
	softib_count(port, SOFTIB_TX_PACKETS);
	softib_count(port, softib_lid_is_multicast(packet->dlid) ? SOFTIB_TX_MULTICAST :
								   SOFTIB_TX_UNICAST);
	port->counters[SOFTIB_TX_BYTES] += packet->length;
	if (!port->peer)
		port->link->ops->write(port->link, packet);
	return port->peer;
}

bool softib_port_can_pass(struct softib_port *port, u8 vl)
{
	u32 free_vls = port->lanes.credited & softib_arbiter_served(&port->arbiter);

	/* With no other VL ready, the arbiter would have no choice to make. */
	return (free_vls & BIT(vl)) && !(port->waiting_lanes & free_vls) &&
	       !is_paced_out(port) && has_room(port);
}

void softib_port_deliver(struct softib_port *port, struct softib_packet *packet)
{
	while (port) {
		struct softib_port *exit;

		softib_count(port, SOFTIB_RX_PACKETS);
		softib_count(port, softib_lid_is_multicast(packet->dlid) ? SOFTIB_RX_MULTICAST :
									   SOFTIB_RX_UNICAST);
		port->counters[SOFTIB_RX_BYTES] += packet->length;
		exit = softib_lanes_receive(&port->lanes, packet);
		if (!exit)
			return;
		if (!exit->peer)
			softib_task_schedule(&exit->transmitter);
		port = emit(exit, packet);
	}
}

static int pick_vl(struct softib_port *port)
{
	u16 waiting = port->waiting_lanes & softib_port_open_vls(port);

	if (waiting & BIT(SOFTIB_VL15))
		return SOFTIB_VL15;
	if (is_paced_out(port))
		return -1;
	return softib_arbiter_pick(&port->arbiter, waiting & port->lanes.credited);
}

static void send_from(struct softib_port *port, u8 vl)
{
	struct softib_packet *packet = port->ops->pull(port, vl);

	if (!packet) {
		port->waiting_lanes &= ~BIT(vl);
		return;
	}
	packet->vl = vl;
	if (vl != SOFTIB_VL15)
		softib_arbiter_charge(&port->arbiter, packet->length);
	softib_engine_spend(port->engine, packet->length);
	softib_port_deliver(emit(port, packet), packet);
	port->ops->sent(port);
}

void softib_port_count_stall(struct softib_port *port)
{
	u16 data_vls = softib_port_open_vls(port) & ~BIT(SOFTIB_VL15);
	u64 now = port->engine->now;

	if (port->stalled_since != SOFTIB_NEVER)
		port->counters[SOFTIB_TX_WAIT] += div_u64(now, NSEC_PER_USEC) -
						  div_u64(port->stalled_since, NSEC_PER_USEC);
	port->stalled_since =
		port->waiting_lanes & data_vls & ~port->lanes.credited ? now : SOFTIB_NEVER;
}

u64 softib_port_send(struct softib_port *port)
{
	int vl;

	while (port->engine->budget > 0 && (vl = pick_vl(port)) >= 0 && has_room(port))
		send_from(port, vl);
	return port->waiting_lanes && is_paced_out(port) ? port->pace.free_at : SOFTIB_NEVER;
}

void softib_port_discard(struct softib_port *port)
{
	u32 closed = ~(u32)softib_port_open_vls(port);

	while ((port->waiting_lanes & closed) && port->engine->budget > 0) {
		u8 lane = __ffs(port->waiting_lanes & closed);

		if (!port->ops->pull(port, lane)) {
			port->waiting_lanes &= ~BIT(lane);
			continue;
		}
		softib_engine_spend(port->engine, 0);
		softib_port_drop(port, SOFTIB_DROP_TX);
		port->ops->sent(port);
	}
}
