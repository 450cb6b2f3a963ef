// SPDX-License-Identifier: GPL-2.0
/* A port's creation and teardown, the lookup of its GIDs and P_Keys, and its rate limits. */
#include "link/fault/fault.h"

/* The LocalPhyErrors that opensm sets by default. */
#define DEFAULT_ERROR_THRESHOLD	8

void softib_port_init(struct softib_port *port, const struct softib_port_ops *ops,
		      struct softib_engine *engine, const struct softib_identity *identity)
{
	port->ops = ops;
	port->engine = engine;
	softib_task_init(&port->tx.task, engine, softib_port_tx_task);
	port->state = IB_PORT_DOWN;
	port->phys.state = IB_PORT_PHYS_STATE_POLLING;
	port->addr.guid = identity->guid;
	port->addr.gid_prefix = SOFTIB_DEFAULT_PREFIX;
	port->node_type = identity->node_type;
	port->number = identity->number;
	port->phys.error_threshold = DEFAULT_ERROR_THRESHOLD;
	softib_rates_init(port);
	port->data_vls = SOFTIB_DATA_VLS;
	port->mtu = IB_MTU_4096;
	for (int sl = 0; sl < SOFTIB_SLS; sl++)
		port->qos.sl_to_vl[sl] = sl % SOFTIB_DATA_VLS;
	port->addr.pkey_count = SOFTIB_PKEYS;
	port->addr.pkeys[0] = SOFTIB_PKEY_DEFAULT;
	softib_arbiter_init(&port->qos.arbiter);
}

void softib_port_stop(struct softib_port *port)
{
	if (port->faults)
		softib_faults_destroy(port);
	if (port->monitor)
		port->monitor->port_gone(port);
	port->monitor = NULL;
	softib_task_cancel(&port->tx.task);
}

void softib_port_make_roce(struct softib_port *port)
{
	port->is_roce = true;
	port->addr.pkey_count = 1;
	port->data_vls = 1;
	memset(port->qos.sl_to_vl, 0, sizeof(port->qos.sl_to_vl));
	port->lanes.without_credits = BIT(0);
}

/* A port's GIDs are its assigned GUIDs, under its subnet prefix or the link-local prefix. */
bool softib_port_owns_gid(const struct softib_port *port, const struct softib_gid *gid)
{
	u64 prefix = be64_to_cpu(gid->prefix), guid = be64_to_cpu(gid->guid);

	if (!guid || (prefix != port->addr.gid_prefix && prefix != SOFTIB_DEFAULT_PREFIX))
		return false;
	for (int i = 0; i < SOFTIB_GIDS; i++) {
		if (guid == softib_port_guid(port, i))
			return true;
	}
	return false;
}

int softib_port_match_pkey(const struct softib_port *port, u16 pkey)
{
	int found = -1;

	/* A reply is sent with the P_Key found here, so a full member's entry is preferred. */
	for (int i = 0; i < SOFTIB_PKEYS; i++) {
		if (!softib_pkeys_match(port->addr.pkeys[i], pkey))
			continue;
		if (port->addr.pkeys[i] & SOFTIB_PKEY_FULL_MEMBER)
			return i;
		found = i;
	}
	return found;
}

/* A link that has trained below its full rate is slower in proportion. */
static u64 paced_rate(const struct softib_port *port)
{
	u32 active = softib_link_rate(port->phys.width, port->phys.speed);
	u32 full = port->phys.rates.full_rate, rest;
	u64 scaled = div_u64_rem(port->qos.cable_rate, full, &rest) * active;

	if (!port->qos.cable_rate)
		return 0;
	return max_t(u64, scaled + div_u64((u64)rest * active, full), SOFTIB_MIN_RATE);
}

static void renew_pace(struct softib_port *port)
{
	softib_pace_set(&port->qos.pace, min_not_zero(paced_rate(port), port->qos.ceiling));
	port->qos.pace.free_at = 0;
	softib_task_schedule(&port->tx.task);
}

void softib_port_set_rate(struct softib_port *port, u64 rate)
{
	port->qos.cable_rate = rate;
	renew_pace(port);
}

void softib_port_set_ceiling(struct softib_port *port, u64 ceiling)
{
	port->qos.ceiling = ceiling;
	renew_pace(port);
}

void softib_port_set_sl_ceiling(struct softib_port *port, u8 sl, u64 ceiling)
{
	softib_pace_set(&port->qos.sl_paces[sl], ceiling);
}
