// SPDX-License-Identifier: GPL-2.0
/* A port's logical and physical states, and the events that their changes raise. */
#include <linux/time64.h>

#include "link/port/port.h"

/* An SMP may take down the link that it came on. This delay lets its response leave first. */
#define REQUEST_DELAY	(100ULL * NSEC_PER_MSEC)

void softib_port_set_state(struct softib_port *port, enum ib_port_state state)
{
	enum ib_port_state old = port->state;

	if (state == old)
		return;
	softib_engine_recall(port->engine);
	port->state = state;
	softib_task_schedule(&port->tx.task);
	if (state == IB_PORT_ACTIVE)
		port->ops->event(port, IB_EVENT_PORT_ACTIVE);
	else if (old == IB_PORT_ACTIVE)
		port->ops->event(port, IB_EVENT_PORT_ERR);
}

void softib_port_set_lid(struct softib_port *port, u16 lid, u8 lmc)
{
	if (lid == port->addr.lid && lmc == port->addr.lmc)
		return;
	softib_engine_recall(port->engine);
	port->addr.lid = lid;
	port->addr.lmc = lmc;
	port->ops->event(port, IB_EVENT_LID_CHANGE);
}

void softib_port_retrain(struct softib_port *port, const char *why)
{
	if (port->link && port->link->ops->retrain &&
	    port->phys.state != IB_PORT_PHYS_STATE_DISABLED)
		port->link->ops->retrain(port->link, why);
	softib_task_schedule(&port->tx.task);
}

void softib_port_serve_request(struct softib_port *port)
{
	if (port->phys.request == SOFTIB_LINK_INITIALIZE) {
		if (port->link && softib_port_is_up(port))
			port->link->ops->initialize(port->link);
	} else {
		bool disable = port->phys.request == SOFTIB_LINK_DISABLE;

		port->phys.request_at = port->phys.request_at ?: port->engine->now + REQUEST_DELAY;
		if (port->engine->now < port->phys.request_at) {
			softib_task_run_by(&port->tx.task, port->phys.request_at);
			return;
		}
		if (port->phys.state == IB_PORT_PHYS_STATE_DISABLED)
			port->phys.state = IB_PORT_PHYS_STATE_POLLING;
		softib_port_retrain(port, disable ? "link is down: disabled by management" :
						    "link is down: reset by management");
		port->phys.state = disable ? IB_PORT_PHYS_STATE_DISABLED :
					     IB_PORT_PHYS_STATE_POLLING;
	}
	port->phys.request = SOFTIB_LINK_NO_REQUEST;
	port->phys.request_at = 0;
}

void softib_port_set_pulled(struct softib_port *port, bool pulled)
{
	if (pulled == port->phys.pulled)
		return;
	port->phys.pulled = pulled;
	softib_port_retrain(port, "link is down: the cable was pulled");
}

static void change_link(struct softib_port *port, enum ib_port_phys_state phys_state,
			enum ib_port_state state)
{
	port->phys.state = phys_state;
	softib_port_set_state(port, state);
	if (port->ops->link_changed)
		port->ops->link_changed(port);
}

void softib_port_link_up(struct softib_port *port)
{
	port->lanes.credited |= port->lanes.without_credits & ~port->lanes.withheld;
	change_link(port, IB_PORT_PHYS_STATE_LINK_UP, IB_PORT_INIT);
}

void softib_port_reset_credits(struct softib_port *port)
{
	struct softib_lanes *lanes = &port->lanes;

	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++)
		lanes->lane[vl] = (struct softib_lane){
			.held_blocks = lanes->lane[vl].held_blocks,
		};
	lanes->credited = 0;
	lanes->changed = 0;
	lanes->urgent = 0;
}

void softib_port_link_down(struct softib_port *port)
{
	softib_port_reset_credits(port);
	softib_count(port, SOFTIB_LINK_DOWNED);
	change_link(port, IB_PORT_PHYS_STATE_POLLING, IB_PORT_DOWN);
}

bool softib_port_self_start(struct softib_port *port, u16 lid)
{
	if (port->node_type == SOFTIB_NODE_HCA ? !lid : port->phys.peer_type == SOFTIB_NODE_SWITCH)
		return false;
	if (port->node_type == SOFTIB_NODE_HCA)
		softib_port_set_lid(port, lid, 0);
	softib_port_set_state(port, IB_PORT_ACTIVE);
	return true;
}
