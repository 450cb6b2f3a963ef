// SPDX-License-Identifier: GPL-2.0
/* The PortInfo attribute, by which an SM gives a port its addresses and makes it Active. */
#include <linux/bitops.h>

#include "mgmt/attributes.h"

/* port_rates.c has the fields of the link's width and speed. */
enum port_info_field {
	MKEY			= SOFTIB_FIELD(0, 64),
	GID_PREFIX		= SOFTIB_FIELD(64, 64),
	LID			= SOFTIB_FIELD(128, 16),
	SM_LID			= SOFTIB_FIELD(144, 16),
	CAPABILITY_MASK		= SOFTIB_FIELD(160, 32),
	MKEY_LEASE		= SOFTIB_FIELD(208, 16),
	LOCAL_PORT_NUM		= SOFTIB_FIELD(224, 8),
	PORT_STATE		= SOFTIB_FIELD(260, 4),
	PHYSICAL_STATE		= SOFTIB_FIELD(264, 4),
	DOWN_DEFAULT_STATE	= SOFTIB_FIELD(268, 4),
	MKEY_PROTECTION		= SOFTIB_FIELD(272, 2),
	LMC			= SOFTIB_FIELD(277, 3),
	NEIGHBOR_MTU		= SOFTIB_FIELD(288, 4),
	SM_SL			= SOFTIB_FIELD(292, 4),
	VL_CAP			= SOFTIB_FIELD(296, 4),
	VL_HIGH_LIMIT		= SOFTIB_FIELD(304, 8),
	ARBITER_HIGH_CAP	= SOFTIB_FIELD(312, 8),
	ARBITER_LOW_CAP		= SOFTIB_FIELD(320, 8),
	MTU_CAP			= SOFTIB_FIELD(332, 4),
	VL_STALL_COUNT		= SOFTIB_FIELD(336, 3),
	HOQ_LIFETIME		= SOFTIB_FIELD(339, 5),
	OPERATIONAL_VLS		= SOFTIB_FIELD(344, 4),
	ENFORCES_INBOUND	= SOFTIB_FIELD(348, 1),
	ENFORCES_OUTBOUND	= SOFTIB_FIELD(349, 1),
	MKEY_VIOLATIONS		= SOFTIB_FIELD(352, 16),
	PKEY_VIOLATIONS		= SOFTIB_FIELD(368, 16),
	QKEY_VIOLATIONS		= SOFTIB_FIELD(384, 16),
	GUID_CAP		= SOFTIB_FIELD(400, 8),
	CLIENT_REREGISTER	= SOFTIB_FIELD(408, 1),
	SUBNET_TIMEOUT		= SOFTIB_FIELD(411, 5),
	RESPONSE_TIME		= SOFTIB_FIELD(419, 5),
	LOCAL_PHY_ERRORS	= SOFTIB_FIELD(424, 4),
	OVERRUN_ERRORS		= SOFTIB_FIELD(428, 4),
	CAPABILITY_MASK2	= SOFTIB_FIELD(480, 16),
};

#define RESPONSE_TIME_268_MS	16
#define NO_CHANGE		0

static const struct {
	u32 field;
	u16 value;
} constants[] = {
	{ CAPABILITY_MASK2,	SOFTIB_CAPABILITIES2 },
	{ DOWN_DEFAULT_STATE,	IB_PORT_PHYS_STATE_POLLING },
	{ VL_CAP,		SOFTIB_VL_CAP },
	{ ARBITER_HIGH_CAP,	SOFTIB_ARBITER_ENTRIES },
	{ ARBITER_LOW_CAP,	SOFTIB_ARBITER_ENTRIES },
	{ MTU_CAP,		IB_MTU_4096 },
	{ RESPONSE_TIME,	RESPONSE_TIME_268_MS },
};

static const struct {
	u32 field;
	enum softib_counter counter;
} violations[] = {
	{ MKEY_VIOLATIONS, SOFTIB_MKEY_VIOLATIONS },
	{ PKEY_VIOLATIONS, SOFTIB_PKEY_VIOLATIONS },
	{ QKEY_VIOLATIONS, SOFTIB_DROP_QKEY },
};

/* A switch has one address, at port 0. */
static bool is_external_switch_port(const struct softib_port *port)
{
	return port->node_type == SOFTIB_NODE_SWITCH && port->number;
}

/* Codes 1 to 5 stand for 1, 2, 4, 8 and 15 data VLs. */
static u8 vls_from_code(u8 code)
{
	return min(1 << (code - 1), SOFTIB_DATA_VLS);
}

static u8 code_from_vls(u8 vls)
{
	return fls(vls - 1) + 1;
}

enum softib_mad_status softib_port_info_get(const struct softib_query *query)
{
	const struct softib_managed_port *managed = softib_port_info_port(query);
	const struct softib_port *port, *end_port;
	u8 *reply = query->reply;

	if (!managed)
		return SOFTIB_MAD_BAD_VALUE;
	port = managed->port;
	end_port = is_external_switch_port(port) ? query->end_port->port : port;

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		softib_field_put(reply, constants[i].field, constants[i].value);
	for (size_t i = 0; i < ARRAY_SIZE(violations); i++)
		softib_field_put_saturated(reply, violations[i].field,
					   softib_counter_since_reset(managed,
								      violations[i].counter));
	softib_port_info_put_rates(reply, port);
	if (is_external_switch_port(port)) {
		softib_field_put(reply, VL_STALL_COUNT, managed->stall_count);
		softib_field_put(reply, HOQ_LIFETIME, managed->hoq_lifetime);
		softib_field_put(reply, ENFORCES_INBOUND, managed->enforces_inbound);
		softib_field_put(reply, ENFORCES_OUTBOUND, managed->enforces_outbound);
	}
	/* At protection level 1 and above, a Get without the right M_Key reads it as zero. */
	if (query->mkey_matches || !managed->mkey.protection)
		softib_field_put(reply, MKEY, managed->mkey.key);
	softib_field_put(reply, MKEY_LEASE, managed->mkey.lease_seconds);
	softib_field_put(reply, MKEY_PROTECTION, managed->mkey.protection);
	softib_field_put(reply, GUID_CAP, softib_guid_capacity(port));
	softib_field_put(reply, GID_PREFIX, port->addr.gid_prefix);
	softib_field_put(reply, LID, end_port->addr.lid);
	softib_field_put(reply, LMC, end_port->addr.lmc);
	softib_field_put(reply, SM_LID, managed->sm_lid);
	softib_field_put(reply, SM_SL, managed->sm_sl);
	softib_field_put(reply, CAPABILITY_MASK, managed->capabilities);
	softib_field_put(reply, LOCAL_PORT_NUM, query->ingress->port->number);
	softib_field_put(reply, PORT_STATE, port->state);
	softib_field_put(reply, PHYSICAL_STATE, port->phys.state);
	softib_field_put(reply, NEIGHBOR_MTU, port->mtu);
	softib_field_put(reply, VL_HIGH_LIMIT, port->qos.arbiter.high_limit);
	softib_field_put(reply, OPERATIONAL_VLS, code_from_vls(port->data_vls));
	softib_field_put(reply, SUBNET_TIMEOUT, managed->subnet_timeout);
	softib_field_put(reply, LOCAL_PHY_ERRORS, port->phys.error_threshold);
	softib_field_put(reply, OVERRUN_ERRORS, managed->overrun_threshold);
	return SOFTIB_MAD_OK;
}

/* An SM may set Down from any state, Armed from Initialize, and Active from Armed. */
static bool may_enter(const struct softib_port *port, u8 state)
{
	switch (state) {
	case NO_CHANGE:
	case IB_PORT_DOWN:
		return true;
	case IB_PORT_ARMED:
	case IB_PORT_ACTIVE:
		/* The current state is accepted too: an SM repeats a Set whose response it lost. */
		return port->state == state || port->state + 1 == state;
	default:
		return false;
	}
}

/* Checks a Set(PortInfo). If it fails, nothing changes and the status is "invalid value". */
static bool is_valid(const struct softib_managed_port *managed, const u8 *request)
{
	u8 physical = softib_field_get(request, PHYSICAL_STATE);
	u8 state = softib_field_get(request, PORT_STATE);

	/* Only Polling and Disabled can be set, and only with a PortState of Down or no change. */
	if (physical != NO_CHANGE &&
	    (state > IB_PORT_DOWN || (physical != IB_PORT_PHYS_STATE_POLLING &&
				      physical != IB_PORT_PHYS_STATE_DISABLED)))
		return false;
	/* Both LIDs must be unicast, and NeighborMTU and OperationalVLs within the port's caps. */
	return (!managed->port->number || may_enter(managed->port, state)) &&
	       softib_field_get(request, LID) < SOFTIB_LID_MULTICAST &&
	       softib_field_get(request, SM_LID) < SOFTIB_LID_MULTICAST &&
	       softib_field_get(request, NEIGHBOR_MTU) <= IB_MTU_4096 &&
	       softib_field_get(request, OPERATIONAL_VLS) <= SOFTIB_VL_CAP;
}

/* Once an SM has configured a node, its ports no longer go Active by themselves. */
static void end_self_start(const struct softib_managed_node *node, struct softib_port *port)
{
	port->self_start = false;
	for (int i = 0; node->port0 && i < node->port_count; i++)
		node->ports[i].port->self_start = false;
}

static void set_addresses(const struct softib_managed_node *node,
			  struct softib_managed_port *managed, const u8 *request)
{
	u64 prefix = softib_field_get(request, GID_PREFIX);
	u16 sm_lid = softib_field_get(request, SM_LID);
	u8 sm_sl = softib_field_get(request, SM_SL);
	struct softib_port *port = managed->port;

	softib_port_set_lid(port, softib_field_get(request, LID),
			    softib_field_get(request, LMC));
	if (prefix != port->addr.gid_prefix) {
		port->addr.gid_prefix = prefix;
		port->ops->event(port, IB_EVENT_GID_CHANGE);
	}
	if (sm_lid != managed->sm_lid || sm_sl != managed->sm_sl) {
		managed->sm_lid = sm_lid;
		managed->sm_sl = sm_sl;
		end_self_start(node, port);
		port->ops->event(port, IB_EVENT_SM_CHANGE);
	}
}

static void set_link(struct softib_port *port, const u8 *request)
{
	u8 physical = softib_field_get(request, PHYSICAL_STATE);
	u8 vls = softib_field_get(request, OPERATIONAL_VLS);
	u8 state = softib_field_get(request, PORT_STATE);

	port->mtu = softib_field_get(request, NEIGHBOR_MTU) ?: port->mtu;
	port->qos.arbiter.high_limit = softib_field_get(request, VL_HIGH_LIMIT);
	if (vls != NO_CHANGE)
		port->data_vls = vls_from_code(vls);

	/* Port 0 has no link, and is always Active. */
	if (!port->number)
		return;
	if (physical == IB_PORT_PHYS_STATE_DISABLED) {
		port->phys.request = SOFTIB_LINK_DISABLE;
	} else if (physical == IB_PORT_PHYS_STATE_POLLING) {
		port->phys.request = SOFTIB_LINK_POLL;
		port->phys.rates.keeps_held = false;
	} else if (state == IB_PORT_DOWN && port->state != IB_PORT_DOWN) {
		/* After Down, the SM expects both ends to be in Initialize at once. */
		softib_port_set_state(port, IB_PORT_INIT);
		port->phys.request = SOFTIB_LINK_INITIALIZE;
	} else if (state > IB_PORT_DOWN) {
		softib_port_set_state(port, state);
	}
	softib_task_schedule(&port->tx.task);
}

static void set_end_port(const struct softib_query *query, struct softib_managed_port *managed)
{
	const u8 *request = query->request;

	managed->mkey.key = softib_field_get(request, MKEY);
	managed->mkey.lease_seconds = softib_field_get(request, MKEY_LEASE);
	managed->mkey.protection = softib_field_get(request, MKEY_PROTECTION);
	managed->subnet_timeout = softib_field_get(request, SUBNET_TIMEOUT);
	set_addresses(query->node, managed, request);
}

static void set_external_port(struct softib_managed_port *managed, const u8 *request)
{
	managed->stall_count = softib_field_get(request, VL_STALL_COUNT);
	managed->hoq_lifetime = softib_field_get(request, HOQ_LIFETIME);
	managed->enforces_inbound = softib_field_get(request, ENFORCES_INBOUND);
	managed->enforces_outbound = softib_field_get(request, ENFORCES_OUTBOUND);
}

enum softib_mad_status softib_port_info_set(const struct softib_query *query)
{
	struct softib_managed_port *managed = softib_port_info_port(query);
	const u8 *request = query->request;
	u16 disabled;

	if (!managed || !is_valid(managed, request) ||
	    !softib_port_info_get_disabled(request, managed->port, &disabled))
		return SOFTIB_MAD_BAD_VALUE;

	if (is_external_switch_port(managed->port))
		set_external_port(managed, request);
	else
		set_end_port(query, managed);
	for (size_t i = 0; i < ARRAY_SIZE(violations); i++) {
		if (!softib_field_get(request, violations[i].field))
			softib_counter_reset(managed, violations[i].counter);
	}
	managed->port->phys.error_threshold = softib_field_get(request, LOCAL_PHY_ERRORS);
	managed->overrun_threshold = softib_field_get(request, OVERRUN_ERRORS);
	set_link(managed->port, request);
	softib_rates_disable(managed->port, disabled);
	if (softib_field_get(request, CLIENT_REREGISTER) &&
	    (managed->capabilities & SOFTIB_CAP_CLIENT_REREGISTER)) {
		softib_field_put(query->reply, CLIENT_REREGISTER, 1);
		managed->port->ops->event(managed->port, IB_EVENT_CLIENT_REREGISTER);
	}
	return SOFTIB_MAD_OK;
}
