// SPDX-License-Identifier: GPL-2.0
/*
 * The memory cable, which joins two ports of one engine. It cannot lose packets, so it has no
 * frames or retry: only port states and credits.
 */
#include "link/cable/cable.h"

/*
 * Each VL's receive buffer is 32 KiB, as in hardware. Credit returns at once, so a larger buffer
 * would only add delay.
 */
#define LANE_BLOCKS	512

static struct softib_mem_cable *end_of(struct softib_link *link)
{
	return container_of(link, struct softib_mem_cable, link);
}

/*
 * An HCA keeps the LID that it was created with, if it can. Otherwise a switch gives it one, and of
 * two HCAs, the one with the lower GUID takes 1 and the other 2.
 */
static u16 self_start_lid(const struct softib_port *port, struct softib_port *other)
{
	if (port->node_type != SOFTIB_NODE_HCA)
		return 0;
	if (other->node_type == SOFTIB_NODE_SWITCH)
		return other->ops->assign_lid(other, port->addr.initial_lid);
	if (port->addr.initial_lid && other->addr.initial_lid &&
	    port->addr.initial_lid != other->addr.initial_lid)
		return port->addr.initial_lid;
	return port->addr.guid < other->addr.guid ? 1 : 2;
}

static void connect(struct softib_port *port, struct softib_port *other)
{
	port->peer = other;
	port->phys.peer_type = other->node_type;
	softib_port_link_up(port);
	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++)
		softib_lanes_grant(&port->lanes, vl, softib_lanes_advertise(&other->lanes, vl));
	if (port->self_start && other->self_start)
		softib_port_self_start(port, self_start_lid(port, other));
}

static void mem_train(struct softib_link *link)
{
	struct softib_port *port = end_of(link)->port, *other = end_of(link)->other;
	struct softib_rate_offer offer, other_offer;

	if (!softib_port_may_train(port) || !softib_port_may_train(other))
		return;
	if (!softib_rates_common(softib_rates_offer(port), softib_rates_offer(other))) {
		softib_rates_release_held(port);
		softib_rates_release_held(other);
	}
	offer = softib_rates_offer(port);
	other_offer = softib_rates_offer(other);
	if (!softib_rates_common(offer, other_offer))
		return;
	softib_rates_agree(port, offer, other_offer);
	softib_rates_agree(other, other_offer, offer);
	connect(port, other);
	connect(other, port);
}

static u64 mem_transmit(struct softib_link *link)
{
	struct softib_port *port = end_of(link)->port;

	if (unlikely(!port->peer))
		mem_train(link);
	return port->peer ? softib_port_send(port) : SOFTIB_NEVER;
}

static void mem_initialize(struct softib_link *link)
{
	softib_port_set_state(end_of(link)->other, IB_PORT_INIT);
}

static void disconnect(struct softib_port *port, const char *why)
{
	port->peer = NULL;
	if (port->node_type == SOFTIB_NODE_HCA)
		port->ops->report(port, why);
	softib_port_link_down(port);
}

static void mem_retrain(struct softib_link *link, const char *why)
{
	struct softib_mem_cable *end = end_of(link);

	if (!end->port->peer)
		return;
	softib_engine_recall(end->port->engine);
	disconnect(end->port, why);
	disconnect(end->other, why);
}

static const struct softib_link_ops mem_ops = {
	.transmit = mem_transmit,
	.initialize = mem_initialize,
	.retrain = mem_retrain,
	.train = mem_train,
};

struct softib_port *softib_mem_cable_far_end(const struct softib_port *port)
{
	return port->link && port->link->ops == &mem_ops ? end_of(port->link)->other : NULL;
}

static void plug_end(struct softib_mem_cable *end, struct softib_port *port,
		     struct softib_port *other)
{
	*end = (struct softib_mem_cable){ { .ops = &mem_ops }, port, other };
	port->link = &end->link;
	port->lanes.buffer_blocks = LANE_BLOCKS;
}

void softib_mem_cable_plug(struct softib_mem_cable *a, struct softib_port *port_a,
			   struct softib_mem_cable *b, struct softib_port *port_b)
{
	plug_end(a, port_a, port_b);
	plug_end(b, port_b, port_a);
	softib_task_schedule(&port_a->tx.task);
}

void softib_mem_cable_unplug(struct softib_mem_cable *end)
{
	mem_retrain(&end->link, "link is down: the cable is being removed");
	end->port->link = NULL;
	end->other->link = NULL;
}
