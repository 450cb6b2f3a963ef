// SPDX-License-Identifier: GPL-2.0
/*
 * The subnet management agent's table of attributes, and the handlers of NodeDescription, NodeInfo,
 * GUIDInfo, P_KeyTable, SLtoVLMappingTable and VLArbitrationTable.
 */
#include <linux/string.h>

#include "mgmt/attributes.h"

enum node_info_field {
	BASE_VERSION		= SOFTIB_FIELD(0, 8),
	CLASS_VERSION		= SOFTIB_FIELD(8, 8),
	NODE_TYPE		= SOFTIB_FIELD(16, 8),
	NUM_PORTS		= SOFTIB_FIELD(24, 8),
	SYSTEM_IMAGE_GUID	= SOFTIB_FIELD(32, 64),
	NODE_GUID		= SOFTIB_FIELD(96, 64),
	PORT_GUID		= SOFTIB_FIELD(160, 64),
	PARTITION_CAP		= SOFTIB_FIELD(224, 16),
	DEVICE_ID		= SOFTIB_FIELD(240, 16),
	REVISION		= SOFTIB_FIELD(256, 32),
	LOCAL_PORT_NUM		= SOFTIB_FIELD(288, 8),
	VENDOR_ID		= SOFTIB_FIELD(296, 24),
};

#define ARBITER_BLOCK_LOW	1
#define ARBITER_BLOCK_HIGH	3

static enum softib_mad_status description_get(const struct softib_query *query)
{
	memcpy(query->reply, query->node->description, SOFTIB_DESCRIPTION_LEN);
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status node_info_get(const struct softib_query *query)
{
	const struct softib_managed_node *node = query->node;
	u8 *reply = query->reply;

	softib_field_put(reply, BASE_VERSION, 1);
	softib_field_put(reply, CLASS_VERSION, 1);
	softib_field_put(reply, NODE_TYPE, node->type);
	softib_field_put(reply, NUM_PORTS, node->port_count);
	softib_field_put(reply, SYSTEM_IMAGE_GUID, node->system_guid);
	softib_field_put(reply, NODE_GUID, node->guid);
	softib_field_put(reply, PORT_GUID, query->end_port->port->addr.guid);
	softib_field_put(reply, PARTITION_CAP, SOFTIB_PKEYS);
	softib_field_put(reply, DEVICE_ID, node->device_id);
	softib_field_put(reply, REVISION, SOFTIB_REVISION);
	softib_field_put(reply, LOCAL_PORT_NUM, query->ingress->port->number);
	softib_field_put(reply, VENDOR_ID, node->vendor_id);
	return SOFTIB_MAD_OK;
}

/* GUIDInfo fits in block 0. Any other block is an invalid attribute modifier. */
static enum softib_mad_status guid_info_get(const struct softib_query *query)
{
	if (query->modifier)
		return SOFTIB_MAD_BAD_VALUE;
	for (int i = 0; i < SOFTIB_GIDS; i++)
		softib_field_put(query->reply, softib_table_entry(i, 64),
				 softib_port_guid(query->end_port->port, i));
	return SOFTIB_MAD_OK;
}

/* GUIDInfo's first entry, the port GUID, is read-only, and a switch has no other. */
static enum softib_mad_status guid_info_set(const struct softib_query *query)
{
	struct softib_port *port = query->end_port->port;
	bool changed = false;

	if (query->modifier)
		return SOFTIB_MAD_BAD_VALUE;
	for (int i = 1; i < softib_guid_capacity(port); i++) {
		u64 guid = softib_field_get(query->request, softib_table_entry(i, 64));

		changed |= guid != port->addr.alias_guids[i - 1];
		port->addr.alias_guids[i - 1] = guid;
	}
	if (changed)
		port->ops->event(port, IB_EVENT_GID_CHANGE);
	return SOFTIB_MAD_OK;
}

/* The modifier's port number applies only to a switch. Other nodes use the ingress port. */
static struct softib_port *named_port(const struct softib_query *query, u32 number)
{
	struct softib_managed_port *managed =
		softib_query_port(query, query->node->port0 ? number : 0);

	return managed ? managed->port : NULL;
}

/*
 * Returns the port of a P_KeyTable request, or NULL if the modifier is invalid. The table fits in
 * block 0.
 */
static struct softib_port *pkey_port(const struct softib_query *query)
{
	return query->modifier & 0xffff ? NULL : named_port(query, query->modifier >> 16);
}

static enum softib_mad_status pkeys_get(const struct softib_query *query)
{
	const struct softib_port *port = pkey_port(query);

	if (!port)
		return SOFTIB_MAD_BAD_VALUE;
	for (int i = 0; i < SOFTIB_PKEYS; i++)
		softib_field_put(query->reply, softib_table_entry(i, 16), port->addr.pkeys[i]);
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status pkeys_set(const struct softib_query *query)
{
	struct softib_port *port = pkey_port(query);
	bool changed = false;

	if (!port)
		return SOFTIB_MAD_BAD_VALUE;
	for (int i = 0; i < SOFTIB_PKEYS; i++) {
		u16 pkey = softib_field_get(query->request, softib_table_entry(i, 16));

		changed |= pkey != port->addr.pkeys[i];
		port->addr.pkeys[i] = pkey;
	}
	if (changed)
		port->ops->event(port, IB_EVENT_PKEY_CHANGE);
	return SOFTIB_MAD_OK;
}

/* On a switch, the modifier names an ingress and an egress port. NULL if either is invalid. */
static struct softib_sl_map *switch_sl_map(const struct softib_query *query)
{
	u32 in = query->modifier >> 8, out = query->modifier & 0xff;

	if (in > query->node->port_count || out > query->node->port_count)
		return NULL;
	return softib_sl_map(query->node->forwarding, in, out);
}

static enum softib_mad_status sl_to_vl_get(const struct softib_query *query)
{
	if (query->node->forwarding) {
		if (!switch_sl_map(query))
			return SOFTIB_MAD_BAD_VALUE;
		memcpy(query->reply, switch_sl_map(query), sizeof(struct softib_sl_map));
		return SOFTIB_MAD_OK;
	}
	for (int sl = 0; sl < SOFTIB_SLS; sl++)
		softib_field_put(query->reply, softib_table_entry(sl, 4),
				 query->ingress->port->qos.sl_to_vl[sl]);
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status sl_to_vl_set(const struct softib_query *query)
{
	if (query->node->forwarding) {
		if (!switch_sl_map(query))
			return SOFTIB_MAD_BAD_VALUE;
		memcpy(switch_sl_map(query), query->request, sizeof(struct softib_sl_map));
		return SOFTIB_MAD_OK;
	}
	for (int sl = 0; sl < SOFTIB_SLS; sl++)
		query->ingress->port->qos.sl_to_vl[sl] =
			softib_field_get(query->request, softib_table_entry(sl, 4));
	return SOFTIB_MAD_OK;
}

static struct softib_port *arbiter_port(const struct softib_query *query)
{
	return named_port(query, query->modifier & 0xffff);
}

/* The modifier's upper half names the block: 1 is the low-priority table, and 3 the high. */
static struct softib_arbiter_table *arbiter_table(const struct softib_query *query)
{
	struct softib_port *port = arbiter_port(query);

	if (!port)
		return NULL;
	switch (query->modifier >> 16) {
	case ARBITER_BLOCK_LOW:
		return &port->qos.arbiter.low;
	case ARBITER_BLOCK_HIGH:
		return &port->qos.arbiter.high;
	default:
		return NULL;
	}
}

static enum softib_mad_status arbitration_get(const struct softib_query *query)
{
	const struct softib_arbiter_table *table = arbiter_table(query);

	if (!table)
		return SOFTIB_MAD_BAD_VALUE;
	memcpy(query->reply, table->entries, sizeof(table->entries));
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status arbitration_set(const struct softib_query *query)
{
	struct softib_arbiter_table *table = arbiter_table(query);

	if (!table)
		return SOFTIB_MAD_BAD_VALUE;
	softib_arbiter_load(table, (const struct softib_arbiter_entry *)query->request);
	softib_task_schedule(&arbiter_port(query)->tx.task);
	return SOFTIB_MAD_OK;
}

const struct softib_attribute softib_sma_attributes[] = {
	{ 0x0010, description_get },
	{ 0x0011, node_info_get },
	{ 0x0012, softib_switch_info_get, softib_switch_info_set },
	{ 0x0014, guid_info_get, guid_info_set },
	{ 0x0015, softib_port_info_get, softib_port_info_set },
	{ 0x0016, pkeys_get, pkeys_set },
	{ 0x0017, sl_to_vl_get, sl_to_vl_set },
	{ 0x0018, arbitration_get, arbitration_set },
	{ 0x0019, softib_unicast_table_get, softib_unicast_table_set },
	{ 0x001b, softib_multicast_table_get, softib_multicast_table_set },
	{ 0x0033, softib_port_info_extended_get },
	{ 0xff10, softib_port_limits_get, softib_port_limits_set },
	{ 0xff11, softib_sl_ceilings_get, softib_sl_ceilings_set },
	{ 0xff90, softib_mlnx_port_info_get, softib_mlnx_port_info_set },
	{}
};
