// SPDX-License-Identifier: GPL-2.0
/* The congestion control agent's attributes. CongestionLog is in congestion_log.c. */
#include "mgmt/attributes.h"

enum congestion_field {
	TABLE_CAP		= SOFTIB_FIELD(16, 8),
	TIMESTAMP		= SOFTIB_FIELD(0, 32),

	KEY			= SOFTIB_FIELD(0, 64),
	KEY_PROTECTION		= SOFTIB_FIELD(64, 1),
	KEY_LEASE		= SOFTIB_FIELD(80, 16),
	KEY_VIOLATIONS		= SOFTIB_FIELD(96, 16),

	SWITCH_CONTROL_MAP	= SOFTIB_FIELD(0, 32),
	SWITCH_THRESHOLD	= SOFTIB_FIELD(544, 4),
	SWITCH_PACKET_SIZE	= SOFTIB_FIELD(552, 8),
	STARVATION_THRESHOLD	= SOFTIB_FIELD(560, 4),
	SWITCH_MARKING_RATE	= SOFTIB_FIELD(592, 16),

	PORT_IS_VALID		= SOFTIB_FIELD(0, 1),
	PORT_STARVES		= SOFTIB_FIELD(1, 1),
	PORT_THRESHOLD		= SOFTIB_FIELD(4, 4),
	PORT_PACKET_SIZE	= SOFTIB_FIELD(8, 8),
	PORT_MARKING_RATE	= SOFTIB_FIELD(16, 16),

	IS_BY_SL		= SOFTIB_FIELD(15, 1),
	HCA_CONTROL_MAP		= SOFTIB_FIELD(16, 16),
	CCTI_TIMER		= SOFTIB_FIELD(0, 16),
	CCTI_INCREASE		= SOFTIB_FIELD(16, 8),
	TRIGGER_THRESHOLD	= SOFTIB_FIELD(24, 8),
	CCTI_MIN		= SOFTIB_FIELD(32, 8),

	CCTI_LIMIT		= SOFTIB_FIELD(0, 16),
};

#define SETS_VICTIMS		BIT(0)
#define SETS_THRESHOLD		BIT(2)
#define SETS_STARVATION		BIT(3)
#define SETS_MARKING_RATE	BIT(4)

#define PORTS_IN_BLOCK		48
#define PORT_OFFSET(n)		(4 * (n))
#define REACTION_OFFSET(sl)	(4 + 8 * (sl))
/* Victim_Mask is one big-endian number, after Control_Map. */
#define VICTIM(number)		SOFTIB_FIELD(32 + 8 * SOFTIB_PORT_MASK_LEN - 1 - (number), 1)
#define TABLE_ENTRY(n)		softib_table_entry(2 + (n), 16)

static bool is_hca(const struct softib_query *query)
{
	return query->node->type == SOFTIB_NODE_HCA;
}

/* CongestionInfo. Its first field stays zero: credit starvation is not supported. */
static enum softib_mad_status info_get(const struct softib_query *query)
{
	softib_field_put(query->reply, TABLE_CAP, is_hca(query) ? SOFTIB_CCT_BLOCKS : 0);
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status timestamp_get(const struct softib_query *query)
{
	softib_field_put(query->reply, TIMESTAMP,
			 softib_congestion_time(query->end_port->port->engine->now));
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status key_info_get(const struct softib_query *query)
{
	const struct softib_mkey *key = &query->end_port->cc_key;

	softib_field_put(query->reply, KEY, key->key);
	softib_field_put(query->reply, KEY_PROTECTION, !!key->protection);
	softib_field_put(query->reply, KEY_LEASE, key->lease_seconds);
	softib_field_put_saturated(query->reply, KEY_VIOLATIONS,
				   softib_counter_since_reset(query->end_port,
							      SOFTIB_CC_KEY_VIOLATIONS));
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status key_info_set(const struct softib_query *query)
{
	query->end_port->cc_key = (struct softib_mkey){
		.key = softib_field_get(query->request, KEY),
		.lease_seconds = softib_field_get(query->request, KEY_LEASE),
		.protection = softib_field_get(query->request, KEY_PROTECTION) ?
			      SOFTIB_KEY_GUARDS_GETS : 0,
	};
	if (!softib_field_get(query->request, KEY_VIOLATIONS))
		softib_counter_reset(query->end_port, SOFTIB_CC_KEY_VIOLATIONS);
	return SOFTIB_MAD_OK;
}

/* SwitchCongestionSetting, which only a switch supports. */
static enum softib_mad_status switch_get(const struct softib_query *query)
{
	const struct softib_marking *common = &query->end_port->marking;

	if (!query->node->port0)
		return SOFTIB_MAD_BAD_ATTRIBUTE;
	softib_field_put(query->reply, SWITCH_CONTROL_MAP,
			 query->end_port->congestion->control_map);
	softib_field_put(query->reply, SWITCH_THRESHOLD, common->threshold);
	softib_field_put(query->reply, SWITCH_PACKET_SIZE, common->least_blocks);
	softib_field_put(query->reply, SWITCH_MARKING_RATE, common->spacing);
	for (u32 number = 0; number <= query->node->port_count; number++)
		softib_field_put(query->reply, VICTIM(number),
				 softib_query_port(query, number)->marking.marks_as_victim);
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status switch_set(const struct softib_query *query)
{
	u32 control = softib_field_get(query->request, SWITCH_CONTROL_MAP);
	const u8 *request = query->request;

	if (!query->node->port0)
		return SOFTIB_MAD_BAD_ATTRIBUTE;
	/* Credit starvation is not supported, so a threshold for it is an invalid value. */
	if ((control & SETS_STARVATION) && softib_field_get(request, STARVATION_THRESHOLD))
		return SOFTIB_MAD_BAD_VALUE;
	query->end_port->congestion->control_map = control;
	for (u32 number = 0; number <= query->node->port_count; number++) {
		struct softib_marking *marking = &softib_query_port(query, number)->marking;

		if (control & SETS_VICTIMS)
			marking->marks_as_victim = softib_field_get(request, VICTIM(number));
		if (control & SETS_THRESHOLD) {
			marking->threshold = softib_field_get(request, SWITCH_THRESHOLD);
			marking->least_blocks = softib_field_get(request, SWITCH_PACKET_SIZE);
		}
		if (control & SETS_MARKING_RATE)
			marking->spacing = softib_field_get(request, SWITCH_MARKING_RATE);
	}
	return SOFTIB_MAD_OK;
}

/* SwitchPortCongestionSetting: only a switch supports it, and the block must hold a port. */
static enum softib_mad_status check_port_block(const struct softib_query *query)
{
	if (!query->node->port0)
		return SOFTIB_MAD_BAD_ATTRIBUTE;
	return query->modifier <= query->node->port_count / PORTS_IN_BLOCK ? SOFTIB_MAD_OK :
									     SOFTIB_MAD_BAD_VALUE;
}

/* Returns the marking of the block's port @n, or NULL for port 0 and beyond the last port. */
static struct softib_marking *port_in_block(const struct softib_query *query, u32 n)
{
	u32 number = query->modifier * PORTS_IN_BLOCK + n;
	struct softib_managed_port *managed = softib_query_port(query, number);

	return number && managed ? &managed->marking : NULL;
}

static enum softib_mad_status ports_get(const struct softib_query *query)
{
	enum softib_mad_status status = check_port_block(query);

	for (u32 n = 0; !status && n < PORTS_IN_BLOCK; n++) {
		const struct softib_marking *marking = port_in_block(query, n);
		u8 *element = query->reply + PORT_OFFSET(n);

		if (!marking)
			continue;
		softib_field_put(element, PORT_IS_VALID, 1);
		softib_field_put(element, PORT_THRESHOLD, marking->threshold);
		softib_field_put(element, PORT_PACKET_SIZE, marking->least_blocks);
		softib_field_put(element, PORT_MARKING_RATE, marking->spacing);
	}
	return status;
}

static enum softib_mad_status ports_set(const struct softib_query *query)
{
	enum softib_mad_status status = check_port_block(query);

	for (u32 n = 0; !status && n < PORTS_IN_BLOCK; n++) {
		const u8 *element = query->request + PORT_OFFSET(n);

		if (softib_field_get(element, PORT_IS_VALID) &&
		    softib_field_get(element, PORT_STARVES))
			status = SOFTIB_MAD_BAD_VALUE;
	}
	for (u32 n = 0; !status && n < PORTS_IN_BLOCK; n++) {
		struct softib_marking *marking = port_in_block(query, n);
		const u8 *element = query->request + PORT_OFFSET(n);

		if (!marking || !softib_field_get(element, PORT_IS_VALID))
			continue;
		marking->threshold = softib_field_get(element, PORT_THRESHOLD);
		marking->least_blocks = softib_field_get(element, PORT_PACKET_SIZE);
		marking->spacing = softib_field_get(element, PORT_MARKING_RATE);
	}
	return status;
}

/* CACongestionSetting, which only an HCA supports. */
static enum softib_mad_status hca_get(const struct softib_query *query)
{
	const struct softib_congestion_settings *settings = query->end_port->congestion;

	if (!is_hca(query))
		return SOFTIB_MAD_BAD_ATTRIBUTE;
	softib_field_put(query->reply, IS_BY_SL, settings->is_by_sl);
	softib_field_put(query->reply, HCA_CONTROL_MAP, settings->control_map);
	for (u8 sl = 0; sl < SOFTIB_SLS; sl++) {
		const struct softib_ca_cong_entry *cong_entry = &settings->entries[sl];
		u8 *entry = query->reply + REACTION_OFFSET(sl);

		softib_field_put(entry, CCTI_TIMER, cong_entry->timer);
		softib_field_put(entry, CCTI_INCREASE, cong_entry->increase);
		softib_field_put(entry, TRIGGER_THRESHOLD, cong_entry->trigger);
		softib_field_put(entry, CCTI_MIN, cong_entry->ccti_min);
	}
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status hca_set(const struct softib_query *query)
{
	struct softib_congestion_settings *settings = query->end_port->congestion;

	if (!is_hca(query))
		return SOFTIB_MAD_BAD_ATTRIBUTE;
	settings->is_by_sl = softib_field_get(query->request, IS_BY_SL);
	settings->control_map = softib_field_get(query->request, HCA_CONTROL_MAP);
	for (u8 sl = 0; sl < SOFTIB_SLS; sl++) {
		const u8 *entry = query->request + REACTION_OFFSET(sl);

		if (settings->control_map & BIT(sl))
			settings->entries[sl] = (struct softib_ca_cong_entry){
				.timer = softib_field_get(entry, CCTI_TIMER),
				.increase = softib_field_get(entry, CCTI_INCREASE),
				.trigger = softib_field_get(entry, TRIGGER_THRESHOLD),
				.ccti_min = softib_field_get(entry, CCTI_MIN),
			};
	}
	return SOFTIB_MAD_OK;
}

/* CongestionControlTable: only an HCA supports it, and the block must exist. */
static enum softib_mad_status check_table_block(const struct softib_query *query)
{
	if (!is_hca(query))
		return SOFTIB_MAD_BAD_ATTRIBUTE;
	return query->modifier < SOFTIB_CCT_BLOCKS ? SOFTIB_MAD_OK : SOFTIB_MAD_BAD_VALUE;
}

static enum softib_mad_status table_get(const struct softib_query *query)
{
	const struct softib_congestion_settings *settings = query->end_port->congestion;
	enum softib_mad_status status = check_table_block(query);

	if (status)
		return status;
	softib_field_put(query->reply, CCTI_LIMIT, settings->index_limit);
	for (u32 n = 0; n < SOFTIB_CCT_BLOCK; n++)
		softib_field_put(query->reply, TABLE_ENTRY(n),
				 settings->table[query->modifier * SOFTIB_CCT_BLOCK + n]);
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status table_set(const struct softib_query *query)
{
	struct softib_congestion_settings *settings = query->end_port->congestion;
	u16 limit = softib_field_get(query->request, CCTI_LIMIT);
	enum softib_mad_status status = check_table_block(query);

	/* CCTI_Limit must be an index within the table. */
	if (status || limit >= ARRAY_SIZE(settings->table))
		return status ?: SOFTIB_MAD_BAD_VALUE;
	settings->index_limit = limit;
	for (u32 n = 0; n < SOFTIB_CCT_BLOCK; n++)
		settings->table[query->modifier * SOFTIB_CCT_BLOCK + n] =
			softib_field_get(query->request, TABLE_ENTRY(n));
	return SOFTIB_MAD_OK;
}

const struct softib_attribute softib_cca_attributes[] = {
	{ 0x0001, softib_class_port_info_get },
	{ 0x0011, info_get },
	{ 0x0012, key_info_get, key_info_set },
	{ 0x0013, softib_congestion_log_get },
	{ 0x0014, switch_get, switch_set },
	{ 0x0015, ports_get, ports_set },
	{ 0x0016, hca_get, hca_set },
	{ 0x0017, table_get, table_set },
	{ 0x0018, timestamp_get },
	{}
};
