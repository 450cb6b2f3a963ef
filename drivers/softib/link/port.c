// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>

#include "link/port.h"

#define CREATE_TRACE_POINTS
#include "link/trace.h"

#define COUNTER_NAME(id, name)	[SOFTIB_##id] = #name,

const char *const softib_counter_names[SOFTIB_COUNTERS] = {
	SOFTIB_FOR_EACH_COUNTER(COUNTER_NAME)
};

/* Empties the lanes that cannot send, so that their senders finish or fail. */
static void discard(struct softib_port *port)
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

static void transmit(struct softib_task *task)
{
	struct softib_port *port = container_of(task, struct softib_port, transmitter);

	if (port->link)
		softib_task_run_by(task, port->link->transmit(port->link));
	discard(port);
}

void softib_port_init(struct softib_port *port, const struct softib_port_ops *ops,
		      struct softib_engine *engine, u64 guid, u8 number)
{
	port->ops = ops;
	port->engine = engine;
	softib_task_init(&port->transmitter, engine, transmit);
	port->state = IB_PORT_DOWN;
	port->phys_state = IB_PORT_PHYS_STATE_POLLING;
	port->guid = guid;
	port->gid_prefix = SOFTIB_DEFAULT_PREFIX;
	port->number = number;
	port->data_vls = SOFTIB_DATA_VLS;
	port->mtu = IB_MTU_4096;
	for (int sl = 0; sl < SOFTIB_SLS; sl++)
		port->sl_to_vl[sl] = sl % SOFTIB_DATA_VLS;
	port->pkeys[0] = SOFTIB_PKEY_DEFAULT;
	softib_arbiter_init(&port->arbiter);
	port->lanes.buffer_blocks = SOFTIB_LANE_BLOCKS;
}

void softib_port_set_state(struct softib_port *port, enum ib_port_state state)
{
	enum ib_port_state old = port->state;

	if (state == old)
		return;
	port->state = state;
	softib_task_schedule(&port->transmitter);
	if (state == IB_PORT_ACTIVE) {
		port->ops->report(port, "port is Active");
		port->ops->event(port, IB_EVENT_PORT_ACTIVE);
	} else if (old == IB_PORT_ACTIVE) {
		port->ops->event(port, IB_EVENT_PORT_ERR);
	}
}

void softib_port_set_lid(struct softib_port *port, u16 lid, u8 lmc)
{
	if (lid == port->lid && lmc == port->lmc)
		return;
	port->lid = lid;
	port->lmc = lmc;
	port->ops->event(port, IB_EVENT_LID_CHANGE);
}

u16 softib_port_open_vls(const struct softib_port *port)
{
	if (port->state == IB_PORT_DOWN)
		return 0;
	if (port->state != IB_PORT_ACTIVE)
		return BIT(SOFTIB_VL15);
	return BIT(SOFTIB_VL15) | (BIT(port->data_vls) - 1);
}

void softib_port_drop(struct softib_port *port, enum softib_counter reason)
{
	softib_count(port, reason);
	trace_softib_drop(port->guid, reason);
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
