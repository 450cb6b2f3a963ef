// SPDX-License-Identifier: GPL-2.0
/* Forwarding: chooses a packet's egress ports and VL, and enforces partitions. */
#include "switch/adaptive.h"

#define NO_VL		(-1)
/* Far more hops than the 63 of a directed route: only a forwarding loop makes such a path. */
#define MAX_HOPS	U8_MAX

/*
 * Inbound partition enforcement: the P_Key must be in the port's table. A full member's entry also
 * admits the limited P_Key, but a limited member may not send as a full one.
 */
static bool admits_inbound(const struct softib_port *port, u16 pkey)
{
	for (int i = 0; i < SOFTIB_PKEYS; i++) {
		u16 entry = port->addr.pkeys[i];

		if ((entry & ~SOFTIB_PKEY_FULL_MEMBER) &&
		    (entry == pkey || entry == (pkey | SOFTIB_PKEY_FULL_MEMBER)))
			return true;
	}
	return false;
}

static int drop(struct softib_switch_port *port, enum softib_counter reason)
{
	softib_port_drop(&port->port, reason);
	return NO_VL;
}

static __always_inline u8 map_sl(const struct softib_switch_port *ingress,
				 const struct softib_switch_port *egress, u8 sl)
{
	return softib_sl_map_vl(softib_sl_map(ingress->sw->node.forwarding, ingress->port.number,
					      egress->port.number), sl);
}

static __always_inline bool fails_inbound(const struct softib_switch_port *ingress, u16 pkey)
{
	return softib_switch_managed(ingress)->enforces_inbound &&
	       !admits_inbound(&ingress->port, pkey);
}

static __always_inline bool fails_outbound(const struct softib_switch_port *egress, u16 pkey)
{
	return softib_switch_managed(egress)->enforces_outbound &&
	       softib_port_match_pkey(&egress->port, pkey) < 0;
}

/* Returns the VL on which @packet leaves @egress, or counts a drop and returns NO_VL. */
static __always_inline int egress_vl(struct softib_switch_port *ingress,
				     struct softib_switch_port *egress,
				     const struct softib_packet *packet)
{
	const struct softib_port *port = &egress->port;
	u8 vl;

	/* An SMP stays on VL15, and is exempt from SL mapping and the checks below. */
	if (packet->vl == SOFTIB_VL15)
		return SOFTIB_VL15;
	vl = map_sl(ingress, egress, packet->sl);
	/* Only an Active port sends data packets, and an Armed one keeps them until it is. */
	if (port->state < IB_PORT_ARMED)
		return drop(egress, SOFTIB_DROP_TX);
	/* An SL that maps to VL15, or to a VL that is not operational, is discarded. */
	if (vl >= port->data_vls)
		return drop(ingress, SOFTIB_DROP_SL);
	/* A packet that exceeds the egress port's NeighborMTU is discarded. */
	if (!softib_port_carries(port, packet))
		return drop(egress, SOFTIB_DROP_MTU);
	/* Outbound partition enforcement: a P_Key with no match is discarded, with trap 259. */
	if (fails_outbound(egress, packet->pkey)) {
		softib_trap_violation(egress->sw->node.port0, &egress->port,
				      SOFTIB_DROP_TX_PARTITION, packet);
		return NO_VL;
	}
	return vl;
}

/* Looks up @dlid in the linear forwarding table. A LID above LinearFDBTop has no route. */
static __always_inline u8 route(const struct softib_switch *sw, u16 dlid)
{
	const struct softib_forwarding *tables = sw->node.forwarding;

	if (softib_port_owns_lid(&sw->ports[0].port, dlid))
		return 0;
	return dlid <= tables->unicast_top ? softib_unicast_port(tables, dlid) : SOFTIB_NO_ROUTE;
}

u8 softib_forward_lookup(const struct softib_switch *sw, u16 dlid)
{
	return route(sw, dlid);
}

/* Returns the VL on which @packet leaves by port @number, or drops it and returns NO_VL. */
static __always_inline int unicast_vl(struct softib_switch_port *ingress, u8 number,
				      const struct softib_packet *packet)
{
	struct softib_switch *sw = ingress->sw;
	int vl;

	/* A packet is discarded if its route is the ingress port, or no valid port. */
	if (number == ingress->port.number)
		vl = drop(ingress, SOFTIB_DROP_LOOP);
	else if (number > sw->node.port_count)
		vl = drop(ingress, SOFTIB_DROP_NO_ROUTE);
	else
		vl = egress_vl(ingress, &sw->ports[number], packet);
	if (unlikely(vl == NO_VL))
		softib_port_report_rx_drop(&ingress->port, packet);
	return vl;
}

static __always_inline struct softib_port *unicast(struct softib_switch_port *ingress, u8 number,
						   struct softib_packet *packet)
{
	int vl = unicast_vl(ingress, number, packet);

	if (unlikely(vl == NO_VL))
		return NULL;
	return softib_egress_pass_or_queue(&ingress->sw->ports[number], vl, ingress, packet);
}

void softib_forward_buf(struct softib_switch_port *ingress, u8 number, struct softib_rx_buf *buf)
{
	int vl = unicast_vl(ingress, number, &buf->packet);

	if (vl != NO_VL)
		softib_egress_enqueue(&ingress->sw->ports[number], vl, ingress, buf);
}

static noinline struct softib_port *unicast_adaptively(struct softib_switch_port *ingress,
						       struct softib_packet *packet)
{
	u8 number = route(ingress->sw, packet->dlid);

	if (number <= ingress->sw->node.port_count)
		number = softib_adaptive_route(ingress, number, packet);
	return number ? unicast(ingress, number, packet) : NULL;
}

/*
 * Returns the ports in the multicast forwarding table. If it lists none for @dlid, the packet goes
 * to the default primary port, or to the not-primary port if it came from the primary.
 */
static struct softib_port_set multicast_ports(const struct softib_switch_port *ingress, u16 dlid)
{
	const struct softib_forwarding *tables = ingress->sw->node.forwarding;
	const struct softib_port_set *listed = softib_multicast_ports(tables, dlid);
	u8 fallback = tables->default_multicast[ingress->port.number ==
						tables->default_multicast[0]];
	struct softib_port_set ports_out = {};

	if (listed && memchr_inv(listed, 0, sizeof(*listed)))
		return *listed;
	if (fallback && fallback <= tables->port_count)
		ports_out.words[fallback / 16] = BIT(fallback % 16);
	return ports_out;
}

/*
 * Queues one shared copy on each egress port but the ingress port. The copy withholds the ingress
 * port's credit until the last port has sent it.
 */
static void multicast(struct softib_switch_port *ingress, const struct softib_packet *packet)
{
	const struct softib_port_set ports_out = multicast_ports(ingress, packet->dlid);
	struct softib_switch *sw = ingress->sw;
	struct softib_rx_buf *buf;

	if (!memchr_inv(&ports_out, 0, sizeof(ports_out))) {
		softib_port_drop(&ingress->port, SOFTIB_DROP_NO_ROUTE);
		return;
	}
	buf = softib_lanes_hold(&ingress->port.lanes, packet);
	if (!buf)
		return;
	for (int number = 1; number <= sw->node.port_count; number++) {
		int vl;

		if (!(ports_out.words[number / 16] & BIT(number % 16)) ||
		    number == ingress->port.number)
			continue;
		softib_engine_spend(ingress->port.engine, 0);
		vl = egress_vl(ingress, &sw->ports[number], packet);
		if (vl != NO_VL)
			softib_egress_enqueue(&sw->ports[number], vl, ingress, buf);
	}
	softib_lanes_release(buf);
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
	/* A data packet that fails inbound partition enforcement is discarded, with trap 259. */
	if (!is_smp && fails_inbound(ingress, packet->pkey)) {
		softib_trap_violation(ingress->sw->node.port0, port, SOFTIB_DROP_RX_PARTITION,
				      packet);
		softib_port_report_rx_drop(port, packet);
		return NULL;
	}
	if (ingress->sw->router_ops && softib_port_owns_lid(port, packet->dlid))
		return ingress->sw->router_ops->receive(ingress, packet);
	if (is_for_node(ingress, packet->dlid))
		softib_switch_rcv_mad(ingress, packet);
	else if (!ingress->sw->node.forwarding)
		softib_port_drop(port, SOFTIB_DROP_ADDRESS);
	else if (packet->hops++ == MAX_HOPS)
		softib_port_drop(port, SOFTIB_DROP_LOOP);
	else if (softib_lid_is_multicast(packet->dlid) && !is_smp)
		multicast(ingress, packet);
	else if (unlikely(ingress->sw->adaptive) && !is_smp)
		return unicast_adaptively(ingress, packet);
	else
		return unicast(ingress, route(ingress->sw, packet->dlid), packet);
	return NULL;
}

/* Returns the external port that leads to @dlid, or NULL if there is none other than @ingress. */
static struct softib_switch_port *onward_port(const struct softib_switch_port *ingress, u16 dlid)
{
	struct softib_switch *sw = ingress->sw;
	u8 number = sw->node.forwarding ? route(sw, dlid) : 0;

	if (!number || number > sw->node.port_count || number == ingress->port.number)
		return NULL;
	return &sw->ports[number];
}

int softib_forward_vl(const struct softib_switch_port *ingress,
		      const struct softib_switch_port *egress, const struct softib_packet *packet)
{
	const struct softib_port *port = &egress->port;
	u8 vl = map_sl(ingress, egress, packet->sl);

	if (port->state != IB_PORT_ACTIVE || vl >= port->data_vls ||
	    !softib_port_carries(port, packet) || fails_inbound(ingress, packet->pkey) ||
	    fails_outbound(egress, packet->pkey))
		return NO_VL;
	return vl;
}

struct softib_port *softib_forward_route(struct softib_port *port, struct softib_packet *packet)
{
	struct softib_switch_port *ingress = softib_switch_port_of(port);
	struct softib_switch_port *egress = onward_port(ingress, packet->dlid);
	int vl = egress ? softib_forward_vl(ingress, egress, packet) : NO_VL;
	bool is_held;

	if (vl == NO_VL || !list_empty(&egress->lanes[vl].queue) ||
	    softib_adaptive_port(ingress->sw, softib_flow_of(packet), &is_held) !=
	    egress->port.number || is_held)
		return NULL;
	packet->vl = vl;
	return &egress->port;
}

struct softib_port *softib_forward_next_hop(struct softib_port *port, u16 dlid)
{
	struct softib_switch_port *egress = onward_port(softib_switch_port_of(port), dlid);

	return egress ? &egress->port : NULL;
}

void softib_forward_own(struct softib_switch *sw, struct softib_packet *packet)
{
	unicast(&sw->ports[0], route(sw, packet->dlid), packet);
}
