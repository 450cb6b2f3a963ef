// SPDX-License-Identifier: GPL-2.0
/*
 * The subnet management attributes that only a switch has: SwitchInfo, LinearForwardingTable and
 * MulticastForwardingTable. Other nodes answer that the attribute is not supported.
 */
#include "mgmt/attributes.h"

enum switch_info_field {
	UNICAST_CAP		= SOFTIB_FIELD(0, 16),
	MULTICAST_CAP		= SOFTIB_FIELD(32, 16),
	UNICAST_TOP		= SOFTIB_FIELD(48, 16),
	DEFAULT_PORT		= SOFTIB_FIELD(64, 8),
	DEFAULT_MULTICAST	= SOFTIB_FIELD(72, 8),
	DEFAULT_MULTICAST_ELSE	= SOFTIB_FIELD(80, 8),
	LIFETIME		= SOFTIB_FIELD(88, 5),
	PORT_STATE_CHANGE	= SOFTIB_FIELD(93, 1),
	PARTITION_CAP		= SOFTIB_FIELD(112, 16),
	ENFORCES_INBOUND	= SOFTIB_FIELD(128, 1),
	ENFORCES_OUTBOUND	= SOFTIB_FIELD(129, 1),
	ENHANCED_PORT0		= SOFTIB_FIELD(132, 1),
	MULTICAST_TOP		= SOFTIB_FIELD(144, 16),
};

#define UNICAST_BLOCK		64	/* LIDs */
#define MULTICAST_BLOCK		32
#define MODIFIER_BLOCK		GENMASK(8, 0)
#define MODIFIER_WORD		GENMASK(31, 28)

enum softib_mad_status softib_switch_info_get(const struct softib_query *query)
{
	const struct softib_forwarding *tables = query->node->forwarding;
	u8 *reply = query->reply;

	if (!tables)
		return SOFTIB_MAD_BAD_ATTRIBUTE;
	softib_field_put(reply, UNICAST_CAP, SOFTIB_LID_MULTICAST);
	softib_field_put(reply, MULTICAST_CAP, SOFTIB_MULTICAST_LIDS);
	softib_field_put(reply, UNICAST_TOP, tables->unicast_top);
	softib_field_put(reply, MULTICAST_TOP, tables->multicast_top);
	softib_field_put(reply, DEFAULT_PORT, tables->default_port);
	softib_field_put(reply, DEFAULT_MULTICAST, tables->default_multicast[0]);
	softib_field_put(reply, DEFAULT_MULTICAST_ELSE, tables->default_multicast[1]);
	softib_field_put(reply, LIFETIME, tables->lifetime);
	softib_field_put(reply, PORT_STATE_CHANGE, tables->port_state_changed);
	softib_field_put(reply, PARTITION_CAP, SOFTIB_PKEYS);
	softib_field_put(reply, ENFORCES_INBOUND, 1);
	softib_field_put(reply, ENFORCES_OUTBOUND, 1);
	softib_field_put(reply, ENHANCED_PORT0, query->node->has_enhanced_port0);
	return SOFTIB_MAD_OK;
}

enum softib_mad_status softib_switch_info_set(const struct softib_query *query)
{
	struct softib_forwarding *tables = query->node->forwarding;
	const u8 *request = query->request;

	if (!tables)
		return SOFTIB_MAD_BAD_ATTRIBUTE;
	/* LinearFDBTop must be below LinearFDBCap. */
	if (softib_field_get(request, UNICAST_TOP) >= SOFTIB_LID_MULTICAST)
		return SOFTIB_MAD_BAD_VALUE;
	tables->unicast_top = softib_field_get(request, UNICAST_TOP);
	tables->multicast_top = softib_field_get(request, MULTICAST_TOP);
	tables->default_port = softib_field_get(request, DEFAULT_PORT);
	tables->default_multicast[0] = softib_field_get(request, DEFAULT_MULTICAST);
	tables->default_multicast[1] = softib_field_get(request, DEFAULT_MULTICAST_ELSE);
	tables->lifetime = softib_field_get(request, LIFETIME);
	/* Writing one to PortStateChange clears it. */
	if (softib_field_get(request, PORT_STATE_CHANGE))
		tables->port_state_changed = false;
	return SOFTIB_MAD_OK;
}

/* The modifier names a block of 64 LIDs, which must lie below LinearFDBCap. */
static enum softib_mad_status check_unicast_block(const struct softib_query *query)
{
	if (!query->node->forwarding)
		return SOFTIB_MAD_BAD_ATTRIBUTE;
	return query->modifier < SOFTIB_LID_MULTICAST / UNICAST_BLOCK ? SOFTIB_MAD_OK :
									SOFTIB_MAD_BAD_VALUE;
}

enum softib_mad_status softib_unicast_table_get(const struct softib_query *query)
{
	enum softib_mad_status status = check_unicast_block(query);

	for (u32 i = 0; !status && i < UNICAST_BLOCK; i++)
		query->reply[i] = softib_unicast_port(query->node->forwarding,
						      query->modifier * UNICAST_BLOCK + i);
	return status;
}

enum softib_mad_status softib_unicast_table_set(const struct softib_query *query)
{
	enum softib_mad_status status = check_unicast_block(query);
	u8 *block;

	if (status)
		return status;
	block = softib_unicast_entry(query->node->forwarding, query->modifier * UNICAST_BLOCK);
	if (!block)
		return SOFTIB_MAD_BUSY;
	memcpy(block, query->request, UNICAST_BLOCK);
	return SOFTIB_MAD_OK;
}

/* The modifier names a block of 32 MLIDs and a group of 16 ports. Both must exist. */
static enum softib_mad_status check_multicast_block(const struct softib_query *query)
{
	if (!query->node->forwarding)
		return SOFTIB_MAD_BAD_ATTRIBUTE;
	if ((query->modifier & MODIFIER_BLOCK) >= SOFTIB_MULTICAST_LIDS / MULTICAST_BLOCK ||
	    FIELD_GET(MODIFIER_WORD, query->modifier) > query->node->port_count / 16U)
		return SOFTIB_MAD_BAD_VALUE;
	return SOFTIB_MAD_OK;
}

static u16 first_multicast_lid(const struct softib_query *query)
{
	return SOFTIB_LID_MULTICAST + (query->modifier & MODIFIER_BLOCK) * MULTICAST_BLOCK;
}

enum softib_mad_status softib_multicast_table_get(const struct softib_query *query)
{
	enum softib_mad_status status = check_multicast_block(query);
	u32 word = FIELD_GET(MODIFIER_WORD, query->modifier);
	const struct softib_port_set *block;

	if (status)
		return status;
	block = softib_multicast_ports(query->node->forwarding, first_multicast_lid(query));
	for (u32 i = 0; block && i < MULTICAST_BLOCK; i++)
		softib_field_put(query->reply, softib_table_entry(i, 16), block[i].words[word]);
	return SOFTIB_MAD_OK;
}

enum softib_mad_status softib_multicast_table_set(const struct softib_query *query)
{
	enum softib_mad_status status = check_multicast_block(query);
	u32 word = FIELD_GET(MODIFIER_WORD, query->modifier);
	struct softib_port_set *block;

	if (status)
		return status;
	block = softib_multicast_entry(query->node->forwarding, first_multicast_lid(query));
	if (!block)
		return SOFTIB_MAD_BUSY;
	for (u32 i = 0; i < MULTICAST_BLOCK; i++)
		block[i].words[word] = softib_field_get(query->request, softib_table_entry(i, 16));
	return SOFTIB_MAD_OK;
}
