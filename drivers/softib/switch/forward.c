// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>

#include "switch/switch.h"

#define NO_VL		(-1)
/* Twice what directed routes reach, and more: only a loop makes such a path. */
#define MAX_HOPS	U8_MAX

/* A limited member may not send as a full one, nor hear another limited one. */
static bool admits_inbound(const struct softib_port *port, u16 pkey)
{
	for (int i = 0; i < SOFTIB_PKEYS; i++) {
		u16 entry = port->pkeys[i];

		if ((entry & ~SOFTIB_PKEY_FULL_MEMBER) &&
		    (entry == pkey || entry == (pkey | SOFTIB_PKEY_FULL_MEMBER)))
			return true;
	}
	return false;
}

static int refuse(struct softib_switch_port *port, enum softib_counter reason)
{
	softib_port_drop(&port->port, reason);
	return NO_VL;
}

/* The VL on which @packet leaves by @exit. If none, it has been counted. */
static __always_inline int exit_vl(struct softib_switch_port *ingress,
				   struct softib_switch_port *exit,
				   const struct softib_packet *packet)
{
	const struct softib_forwarding *tables = ingress->sw->node.forwarding;
	const struct softib_port *port = &exit->port;
	u8 vl;

	if (packet->vl == SOFTIB_VL15)
		return SOFTIB_VL15;
	vl = softib_sl_map_vl(softib_sl_map(tables, ingress->port.number, port->number),
			      packet->sl);
	if (port->state != IB_PORT_ACTIVE)
		return refuse(exit, SOFTIB_DROP_TX);
	if (vl >= port->data_vls)
		return refuse(ingress, SOFTIB_DROP_SL);
	if (!softib_port_carries(port, packet))
		return refuse(exit, SOFTIB_DROP_MTU);
	if (softib_switch_managed(exit)->enforces_outbound &&
	    softib_port_match_pkey(port, packet->pkey) < 0) {
		softib_trap_violation(exit->sw->node.port0, &exit->port, SOFTIB_DROP_TX_PARTITION,
				      packet);
		return NO_VL;
	}
	return vl;
}

static __always_inline u8 route(const struct softib_switch *sw, u16 dlid)
{
	const struct softib_forwarding *tables = sw->node.forwarding;

	if (softib_port_owns_lid(&sw->ports[0].port, dlid))
		return 0;
	return dlid <= tables->unicast_top ? softib_unicast_port(tables, dlid) : SOFTIB_NO_ROUTE;
}

static __always_inline struct softib_port *unicast(struct softib_switch_port *ingress, u8 number,
						   struct softib_packet *packet)
{
	struct softib_switch *sw = ingress->sw;
	int vl;

	if (number == ingress->port.number)
		vl = refuse(ingress, SOFTIB_DROP_LOOP);
	else if (number > sw->node.port_count)
		vl = refuse(ingress, SOFTIB_DROP_NO_ROUTE);
	else
		vl = exit_vl(ingress, &sw->ports[number], packet);
	if (likely(vl != NO_VL))
		return softib_exit_take(&sw->ports[number], vl, ingress, packet);
	softib_port_report_incoming(&ingress->port, packet);
	return NULL;
}

static struct softib_port_set multicast_exits(const struct softib_switch_port *ingress, u16 dlid)
{
	const struct softib_forwarding *tables = ingress->sw->node.forwarding;
	const struct softib_port_set *listed = softib_multicast_ports(tables, dlid);
	u8 fallback = tables->default_multicast[ingress->port.number ==
						tables->default_multicast[0]];
	struct softib_port_set exits = {};

	if (listed && memchr_inv(listed, 0, sizeof(*listed)))
		return *listed;
	if (fallback && fallback <= tables->port_count)
		exits.words[fallback / 16] = BIT(fallback % 16);
	return exits;
}

/* One copy serves every exit, and holds its credit until the last has sent it. */
static void multicast(struct softib_switch_port *ingress, const struct softib_packet *packet)
{
	const struct softib_port_set exits = multicast_exits(ingress, packet->dlid);
	struct softib_switch *sw = ingress->sw;
	struct softib_held *held;

	if (!memchr_inv(&exits, 0, sizeof(exits))) {
		softib_port_drop(&ingress->port, SOFTIB_DROP_NO_ROUTE);
		return;
	}
	held = softib_lanes_hold(&ingress->port.lanes, packet);
	if (!held)
		return;
	for (int number = 1; number <= sw->node.port_count; number++) {
		int vl;

		if (!(exits.words[number / 16] & BIT(number % 16)) ||
		    number == ingress->port.number)
			continue;
		softib_engine_spend(ingress->port.engine, 0);
		vl = exit_vl(ingress, &sw->ports[number], packet);
		if (vl != NO_VL)
			softib_exit_enqueue(&sw->ports[number], vl, ingress, held);
	}
	softib_lanes_release(held);
}

static bool is_for_node(const struct softib_switch_port *ingress, u16 dlid)
{
	if (dlid == SOFTIB_LID_PERMISSIVE)
		return true;
	if (!ingress->sw->node.forwarding)
		return softib_port_owns_lid(&ingress->port, dlid);
	return !route(ingress->sw, dlid);
}

struct softib_port *softib_forward(struct softib_port *port, struct softib_packet *packet)
{
	struct softib_switch_port *ingress = softib_switch_port_of(port);
	bool is_smp = packet->vl == SOFTIB_VL15;

	softib_engine_spend(port->engine, 0);
	if (!is_smp && softib_switch_managed(ingress)->enforces_inbound &&
	    !admits_inbound(port, packet->pkey)) {
		softib_trap_violation(ingress->sw->node.port0, port, SOFTIB_DROP_RX_PARTITION,
				      packet);
		softib_port_report_incoming(port, packet);
		return NULL;
	}
	if (ingress->sw->relay && softib_port_owns_lid(port, packet->dlid))
		return ingress->sw->relay->receive(ingress, packet);
	if (is_for_node(ingress, packet->dlid))
		softib_attendant_receive(ingress, packet);
	else if (!ingress->sw->node.forwarding)
		softib_port_drop(port, SOFTIB_DROP_ADDRESS);
	else if (packet->hops++ == MAX_HOPS)
		softib_port_drop(port, SOFTIB_DROP_LOOP);
	else if (softib_lid_is_multicast(packet->dlid) && !is_smp)
		multicast(ingress, packet);
	else
		return unicast(ingress, route(ingress->sw, packet->dlid), packet);
	return NULL;
}

struct softib_port *softib_forward_drop_report(struct softib_port *port,
					       const struct softib_drop_report *report)
{
	struct softib_switch *sw = softib_switch_port_of(port)->sw;
	u8 number = sw->node.forwarding ? route(sw, report->slid) : 0;

	if (!number || number > sw->node.port_count || number == port->number)
		return NULL;
	return &sw->ports[number].port;
}

void softib_forward_own(struct softib_switch *sw, struct softib_packet *packet)
{
	unicast(&sw->ports[0], route(sw, packet->dlid), packet);
}
