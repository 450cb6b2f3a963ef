// SPDX-License-Identifier: GPL-2.0
#include <linux/time64.h>

#include "link/fault/fault.h"

#define CREATE_TRACE_POINTS
#include "link/trace.h"

#define COUNTER_NAME(id, name)	#name,

const char *const softib_counter_names[SOFTIB_COUNTERS] = {
	SOFTIB_FOR_EACH_COUNTER(COUNTER_NAME)
};

/* Time for the answer to leave, when an SMP asks to cut the link it came on. */
#define REQUEST_DELAY	(100ULL * NSEC_PER_MSEC)

void softib_port_retrain(struct softib_port *port, const char *why)
{
	if (port->link && !port->is_roce && port->phys_state != IB_PORT_PHYS_STATE_DISABLED)
		port->link->ops->retrain(port->link, why);
	softib_task_schedule(&port->transmitter);
}

static void serve_request(struct softib_port *port)
{
	if (port->request == SOFTIB_LINK_INITIALIZE) {
		if (port->link && softib_port_is_up(port))
			port->link->ops->initialize(port->link);
	} else {
		bool disable = port->request == SOFTIB_LINK_DISABLE;

		port->request_at = port->request_at ?: port->engine->now + REQUEST_DELAY;
		if (port->engine->now < port->request_at) {
			softib_task_run_by(&port->transmitter, port->request_at);
			return;
		}
		softib_port_retrain(port, disable ? "link is down: disabled by management" :
						    "link is down: reset by management");
		port->phys_state = disable ? IB_PORT_PHYS_STATE_DISABLED :
					     IB_PORT_PHYS_STATE_POLLING;
	}
	port->request = SOFTIB_LINK_NO_REQUEST;
	port->request_at = 0;
}

static void transmit(struct softib_task *task)
{
	struct softib_port *port = container_of(task, struct softib_port, transmitter);

	if (port->request)
		serve_request(port);
	if (port->link)
		softib_task_run_by(task, port->link->ops->transmit(port->link));
	softib_port_discard(port);
	softib_port_count_stall(port);
}

void softib_port_init(struct softib_port *port, const struct softib_port_ops *ops,
		      struct softib_engine *engine, const struct softib_identity *identity)
{
	port->ops = ops;
	port->engine = engine;
	softib_task_init(&port->transmitter, engine, transmit);
	port->stalled_since = SOFTIB_NEVER;
	port->state = IB_PORT_DOWN;
	port->phys_state = IB_PORT_PHYS_STATE_POLLING;
	port->guid = identity->guid;
	port->gid_prefix = SOFTIB_DEFAULT_PREFIX;
	port->node_type = identity->node_type;
	port->number = identity->number;
	port->width = 4;
	port->speed = SOFTIB_SPEED_QDR;
	port->data_vls = SOFTIB_DATA_VLS;
	port->mtu = IB_MTU_4096;
	for (int sl = 0; sl < SOFTIB_SLS; sl++)
		port->sl_to_vl[sl] = sl % SOFTIB_DATA_VLS;
	port->pkeys[0] = SOFTIB_PKEY_DEFAULT;
	softib_arbiter_init(&port->arbiter);
}

void softib_port_stop(struct softib_port *port)
{
	if (port->faults)
		softib_faults_destroy(port);
	if (port->monitor)
		port->monitor->port_gone(port);
	port->monitor = NULL;
	softib_task_cancel(&port->transmitter);
}

void softib_port_set_state(struct softib_port *port, enum ib_port_state state)
{
	enum ib_port_state old = port->state;

	if (state == old)
		return;
	port->state = state;
	softib_task_schedule(&port->transmitter);
	if (state == IB_PORT_ACTIVE)
		port->ops->event(port, IB_EVENT_PORT_ACTIVE);
	else if (old == IB_PORT_ACTIVE)
		port->ops->event(port, IB_EVENT_PORT_ERR);
}

void softib_port_set_pulled(struct softib_port *port, bool pulled)
{
	if (pulled == port->pulled)
		return;
	port->pulled = pulled;
	softib_port_retrain(port, "link is down: the cable was pulled");
}

static void change_link(struct softib_port *port, enum ib_port_phys_state phys_state,
			enum ib_port_state state)
{
	port->phys_state = phys_state;
	softib_port_set_state(port, state);
	if (port->ops->link_changed)
		port->ops->link_changed(port);
}

void softib_port_make_roce(struct softib_port *port)
{
	port->is_roce = true;
	port->lid = SOFTIB_ROCE_LID_OWN;
	port->data_vls = 1;
	memset(port->sl_to_vl, 0, sizeof(port->sl_to_vl));
	/* Any amount that two packets fit in. */
	port->lanes.buffer_blocks = 1024;
}

void softib_port_renew_roce_credit(struct softib_port *port)
{
	struct softib_lanes *lanes = &port->lanes;

	softib_lanes_grant(lanes, 0, lanes->lane[0].fctbs + lanes->buffer_blocks);
}

void softib_port_link_up(struct softib_port *port)
{
	change_link(port, IB_PORT_PHYS_STATE_LINK_UP, IB_PORT_INIT);
}

void softib_port_link_down(struct softib_port *port)
{
	softib_lanes_reset(&port->lanes);
	softib_count(port, SOFTIB_LINK_DOWNED);
	change_link(port, IB_PORT_PHYS_STATE_POLLING, IB_PORT_DOWN);
}

/* An HCA takes the number of its switch port as its LID. A pair takes 1 and 2. */
bool softib_port_self_start(struct softib_port *port, const struct softib_identity *peer)
{
	bool faces_switch = peer->node_type == SOFTIB_NODE_SWITCH;

	if (port->node_type == SOFTIB_NODE_HCA)
		softib_port_set_lid(port, faces_switch ? peer->number :
					  port->guid < peer->guid ? 1 : 2, 0);
	else if (faces_switch)
		return false;
	softib_port_set_state(port, IB_PORT_ACTIVE);
	return true;
}

void softib_port_set_lid(struct softib_port *port, u16 lid, u8 lmc)
{
	if (lid == port->lid && lmc == port->lmc)
		return;
	port->lid = lid;
	port->lmc = lmc;
	port->ops->event(port, IB_EVENT_LID_CHANGE);
}

bool softib_port_owns_gid(const struct softib_port *port, const struct softib_gid *gid)
{
	u64 prefix = be64_to_cpu(gid->prefix), guid = be64_to_cpu(gid->guid);

	if (!guid || (prefix != port->gid_prefix && prefix != SOFTIB_DEFAULT_PREFIX))
		return false;
	for (int i = 0; i < SOFTIB_GIDS; i++) {
		if (guid == softib_port_guid(port, i))
			return true;
	}
	return false;
}

void softib_port_drop(struct softib_port *port, enum softib_counter reason)
{
	softib_count(port, reason);
	trace_softib_drop(port->guid, reason);
}

void softib_port_refuse(struct softib_port *port, enum softib_verdict verdict)
{
	static const enum softib_counter reasons[] = {
		[SOFTIB_PACKET_BAD_LENGTH]	= SOFTIB_DROP_LENGTH,
		[SOFTIB_PACKET_BAD_HEADER]	= SOFTIB_DROP_HEADER,
		[SOFTIB_PACKET_BAD_OPCODE]	= SOFTIB_DROP_OPCODE,
		[SOFTIB_PACKET_BAD_ICRC]	= SOFTIB_DROP_ICRC,
	};

	softib_port_drop(port, reasons[verdict]);
}

int softib_port_match_pkey(const struct softib_port *port, u16 pkey)
{
	int found = -1;

	/* A reply leaves with this key, so full membership is preferred. */
	for (int i = 0; i < SOFTIB_PKEYS; i++) {
		if (!softib_pkeys_match(port->pkeys[i], pkey))
			continue;
		if (port->pkeys[i] & SOFTIB_PKEY_FULL_MEMBER)
			return i;
		found = i;
	}
	return found;
}
