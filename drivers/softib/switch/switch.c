// SPDX-License-Identifier: GPL-2.0
/* Sets up and tears down a switch and its ports, and assigns LIDs until an SM does. */
#include <linux/slab.h>

#include "switch/adaptive.h"

/* The buffer of each data VL of port 0, in blocks, for the node's own responses. */
#define OWN_LANE_BLOCKS	2048

/* Port events are ignored: no upper layer caches a switch's attributes. */
static void event(struct softib_port *port, enum ib_event_type type)
{
}

static void link_changed(struct softib_port *port)
{
	struct softib_switch *sw = softib_switch_port_of(port)->sw;

	/* A switch sets SwitchInfo's PortStateChange, and tells the SM with trap 128. */
	if (sw->node.forwarding) {
		sw->node.forwarding->port_state_changed = true;
		softib_trap_raise(sw->node.port0, SOFTIB_TRAP_LINK);
	}
	sw->ops->link_changed(sw, port->number);
}

static void integrity_error(struct softib_port *port)
{
	struct softib_switch_port *failing = softib_switch_port_of(port);

	softib_trap_integrity(softib_node_end_port(&failing->sw->node, port->managed), port);
}

static void report(struct softib_port *port, const char *text)
{
	struct softib_switch *sw = softib_switch_port_of(port)->sw;

	sw->ops->report(sw, port->number, text);
}

/* Returns the port other than @asking that has @lid, or whose HCA has or had it. Or NULL. */
static struct softib_switch_port *holder_of(const struct softib_switch_port *asking, u16 lid)
{
	struct softib_switch *sw = asking->sw;
	u8 number = softib_unicast_port(sw->node.forwarding, lid);

	if (lid == sw->ports[0].port.addr.lid)
		return &sw->ports[0];
	if (number > sw->node.port_count || number == asking->port.number)
		return NULL;
	return sw->ports[number].assigned_lid == lid ? &sw->ports[number] : NULL;
}

/*
 * An HCA keeps the LID that it has, unless another on this switch is using it. One without a LID
 * gets its port's number. Otherwise it gets the highest free LID, since the low ones may belong to
 * HCAs that have yet to arrive.
 */
static u16 assign_lid(struct softib_port *port, u16 wanted)
{
	struct softib_switch_port *asking = softib_switch_port_of(port), *holder;
	struct softib_forwarding *tables = asking->sw->node.forwarding;
	u16 lid = wanted ?: port->number;
	u8 *entry;

	if (!port->self_start)
		return 0;
	holder = holder_of(asking, lid);
	if (holder && wanted && holder->port.phys.state == IB_PORT_PHYS_STATE_POLLING)
		holder->assigned_lid = 0;
	for (u8 spare = SOFTIB_MAX_PORTS; holder_of(asking, lid); spare--)
		lid = spare;
	entry = lid ? softib_unicast_entry(tables, lid) : NULL;
	if (!entry)
		return 0;
	*entry = port->number;
	tables->unicast_top = max(tables->unicast_top, lid);
	asking->assigned_lid = lid;
	return lid;
}

static bool is_trunked(const struct softib_port *port)
{
	const struct softib_switch *sw = container_of(port, struct softib_switch_port, port)->sw;

	for (int number = 1; number <= sw->node.port_count; number++) {
		const struct softib_port *other = &sw->ports[number].port;

		if (softib_port_is_up(other) && other->phys.peer_type == SOFTIB_NODE_SWITCH)
			return true;
	}
	return false;
}

static const struct softib_port_ops port_ops = {
	.pull = softib_egress_pull,
	.sent = softib_egress_sent,
	.receive = softib_forward,
	.route = softib_forward_route,
	.next_hop = softib_forward_next_hop,
	.event = event,
	.link_changed = link_changed,
	.integrity_error = integrity_error,
	.report = report,
	.send_smp = softib_switch_send_smp,
	.assign_lid = assign_lid,
	.is_trunked = is_trunked,
};

/* Fills the forwarding table for use without an SM. */
static int route_by_port_number(struct softib_switch *sw)
{
	struct softib_forwarding *tables = sw->node.forwarding;
	u8 *routes = softib_unicast_entry(tables, 0);

	if (!routes)
		return -ENOMEM;
	for (int number = 1; number <= sw->node.port_count; number++)
		routes[number] = number;
	routes[SOFTIB_SELF_STARTED_LID] = 0;
	tables->unicast_top = SOFTIB_SELF_STARTED_LID;
	sw->ports[0].port.addr.lid = SOFTIB_SELF_STARTED_LID;
	return 0;
}

static int add_port0(struct softib_switch *sw, bool self_start)
{
	sw->node.port0 = &sw->managed[0];
	sw->ports[0].port.state = IB_PORT_ACTIVE;
	sw->ports[0].port.phys.state = IB_PORT_PHYS_STATE_LINK_UP;
	sw->node.forwarding = kzalloc(sizeof(*sw->node.forwarding), GFP_KERNEL);
	if (!sw->node.forwarding ||
	    softib_forwarding_init(sw->node.forwarding, sw->node.port_count))
		return -ENOMEM;
	return self_start ? route_by_port_number(sw) : 0;
}

int softib_switch_init(struct softib_switch *sw, const struct softib_switch_ops *ops,
		       struct softib_engine *engine, enum softib_node_type type, u64 guid,
		       u8 port_count, bool self_start)
{
	sw->ops = ops;
	sw->ports = kvcalloc(port_count + 1, sizeof(*sw->ports), GFP_KERNEL);
	sw->managed = kvcalloc(port_count + 1, sizeof(*sw->managed), GFP_KERNEL);
	if (!sw->ports || !sw->managed)
		goto err;
	softib_managed_node_init(&sw->node, type, guid, &sw->managed[1], port_count);
	for (int number = 0; number <= port_count; number++) {
		const struct softib_identity identity = { guid, type, number };
		struct softib_switch_port *port = &sw->ports[number];

		port->sw = sw;
		softib_port_init(&port->port, &port_ops, engine, &identity);
		port->port.self_start = self_start && type != SOFTIB_NODE_ROUTER;
		softib_managed_port_init(&sw->managed[number], &port->port);
		softib_egress_init(port);
	}
	sw->ports[0].port.lanes.buffer_blocks = OWN_LANE_BLOCKS;
	if (type != SOFTIB_NODE_SWITCH || !add_port0(sw, self_start))
		return 0;
err:
	softib_switch_destroy(sw);
	return -ENOMEM;
}

void softib_switch_stop(struct softib_switch *sw)
{
	softib_adaptive_stop(sw);
	for (int number = 0; number <= sw->node.port_count; number++)
		softib_egress_stop(&sw->ports[number]);
	for (int number = 0; number <= sw->node.port_count; number++) {
		softib_port_stop(&sw->ports[number].port);
		softib_managed_port_stop(&sw->managed[number]);
	}
}

void softib_switch_destroy(struct softib_switch *sw)
{
	if (sw->node.forwarding)
		softib_forwarding_destroy(sw->node.forwarding);
	kfree(sw->node.forwarding);
	kvfree(sw->managed);
	kvfree(sw->ports);
}
