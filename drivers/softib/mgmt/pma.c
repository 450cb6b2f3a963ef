// SPDX-License-Identifier: GPL-2.0
/*
 * The performance management agent (PMA): PortCounters, PortCountersExtended and the error details,
 * each computed from the port's own counters.
 */
#include "mgmt/attributes.h"

#define CAPABILITY_MASK		SOFTIB_FIELD(16, 16)
#define CAP_EXTENDED_WIDTH	BIT(9)
#define CAP_XMIT_WAIT		BIT(12)
#define PORT_SELECT		SOFTIB_FIELD(8, 8)
#define COUNTER_SELECT		SOFTIB_FIELD(16, 16)
/* PortCounters has further select bits in CounterSelect2, numbered here from 16. */
#define COUNTER_SELECT2		SOFTIB_FIELD(144, 8)

/*
 * Maps one of the port's counters to a field of an attribute. A field is the sum of its rows, and
 * reads as zero if it has none.
 */
struct view {
	u32 field;
	u8 select_bit;
	enum softib_counter counter;
};

static const struct view port_counters[] = {
	{ SOFTIB_FIELD(56, 8),		2,	SOFTIB_LINK_DOWNED },
	/* PortRcvErrors */
	{ SOFTIB_FIELD(64, 16),		3,	SOFTIB_DROP_ICRC },
	{ SOFTIB_FIELD(64, 16),		3,	SOFTIB_DROP_LENGTH },
	{ SOFTIB_FIELD(64, 16),		3,	SOFTIB_DROP_HEADER },
	{ SOFTIB_FIELD(64, 16),		3,	SOFTIB_DROP_VL },
	/* PortRcvSwitchRelayErrors */
	{ SOFTIB_FIELD(96, 16),		5,	SOFTIB_DROP_NO_ROUTE },
	{ SOFTIB_FIELD(96, 16),		5,	SOFTIB_DROP_SL },
	{ SOFTIB_FIELD(96, 16),		5,	SOFTIB_DROP_LOOP },
	/* PortXmitDiscards */
	{ SOFTIB_FIELD(112, 16),	6,	SOFTIB_DROP_TX },
	{ SOFTIB_FIELD(112, 16),	6,	SOFTIB_DROP_MTU },
	{ SOFTIB_FIELD(112, 16),	6,	SOFTIB_DROP_SWITCH_LIFETIME },
	{ SOFTIB_FIELD(112, 16),	6,	SOFTIB_DROP_HOQ_LIFETIME },
	/* PortXmitConstraintErrors and PortRcvConstraintErrors */
	{ SOFTIB_FIELD(128, 8),		7,	SOFTIB_DROP_TX_PARTITION },
	{ SOFTIB_FIELD(136, 8),		8,	SOFTIB_DROP_RX_PARTITION },
	/* ExcessiveBufferOverrunErrors */
	{ SOFTIB_FIELD(156, 4),		10,	SOFTIB_DROP_OVERRUN },
	{ SOFTIB_FIELD(176, 16),	11,	SOFTIB_DROP_VL15 },
	{ SOFTIB_FIELD(192, 32),	12,	SOFTIB_TX_BYTES },
	{ SOFTIB_FIELD(224, 32),	13,	SOFTIB_RX_BYTES },
	{ SOFTIB_FIELD(256, 32),	14,	SOFTIB_TX_PACKETS },
	{ SOFTIB_FIELD(288, 32),	15,	SOFTIB_RX_PACKETS },
	{ SOFTIB_FIELD(320, 32),	16,	SOFTIB_TX_WAIT },
	{}
};

static const struct view receive_error_details[] = {
	{ SOFTIB_FIELD(32, 16),		0,	SOFTIB_DROP_ICRC },
	{ SOFTIB_FIELD(48, 16),		1,	SOFTIB_DROP_LENGTH },
	{ SOFTIB_FIELD(48, 16),		1,	SOFTIB_DROP_HEADER },
	{ SOFTIB_FIELD(48, 16),		1,	SOFTIB_DROP_VL },
	{ SOFTIB_FIELD(64, 16),		2,	SOFTIB_DROP_OVERRUN },
	{ SOFTIB_FIELD(80, 16),		3,	SOFTIB_DROP_NO_ROUTE },
	{ SOFTIB_FIELD(96, 16),		4,	SOFTIB_DROP_SL },
	{ SOFTIB_FIELD(112, 16),	5,	SOFTIB_DROP_LOOP },
	{}
};

static const struct view discard_details[] = {
	{ SOFTIB_FIELD(32, 16),		0,	SOFTIB_DROP_TX },
	{ SOFTIB_FIELD(48, 16),		1,	SOFTIB_DROP_MTU },
	{ SOFTIB_FIELD(64, 16),		2,	SOFTIB_DROP_SWITCH_LIFETIME },
	{ SOFTIB_FIELD(80, 16),		3,	SOFTIB_DROP_HOQ_LIFETIME },
	{}
};

static const struct view extended_counters[] = {
	{ SOFTIB_FIELD(64, 64),		0,	SOFTIB_TX_BYTES },
	{ SOFTIB_FIELD(128, 64),	1,	SOFTIB_RX_BYTES },
	{ SOFTIB_FIELD(192, 64),	2,	SOFTIB_TX_PACKETS },
	{ SOFTIB_FIELD(256, 64),	3,	SOFTIB_RX_PACKETS },
	{ SOFTIB_FIELD(320, 64),	4,	SOFTIB_TX_UNICAST },
	{ SOFTIB_FIELD(384, 64),	5,	SOFTIB_RX_UNICAST },
	{ SOFTIB_FIELD(448, 64),	6,	SOFTIB_TX_MULTICAST },
	{ SOFTIB_FIELD(512, 64),	7,	SOFTIB_RX_MULTICAST },
	{}
};

enum counter_attribute {
	PORT_COUNTERS		= 0x0012,
	RECEIVE_ERROR_DETAILS	= 0x0015,
	DISCARD_DETAILS		= 0x0016,
	EXTENDED_COUNTERS	= 0x001d,
};

static const struct view *const views[] = {
	[PORT_COUNTERS]		= port_counters,
	[RECEIVE_ERROR_DETAILS]	= receive_error_details,
	[DISCARD_DETAILS]	= discard_details,
	[EXTENDED_COUNTERS]	= extended_counters,
};

static enum softib_mad_status class_port_info_get(const struct softib_query *query)
{
	softib_field_put(query->reply, CAPABILITY_MASK, CAP_EXTENDED_WIDTH | CAP_XMIT_WAIT);
	return softib_class_port_info_get(query);
}

static struct softib_managed_port *selected_port(const struct softib_query *query)
{
	return softib_query_port(query, softib_field_get(query->request, PORT_SELECT));
}

static enum softib_mad_status read_counters(const struct softib_query *query)
{
	const struct view *view = views[query->attribute];
	const struct softib_managed_port *managed = selected_port(query);

	if (!managed)
		return SOFTIB_MAD_BAD_VALUE;
	softib_port_count_stall(managed->port);
	softib_field_put(query->reply, PORT_SELECT, managed->port->number);
	softib_field_put(query->reply, COUNTER_SELECT,
			 softib_field_get(query->request, COUNTER_SELECT));
	for (; view->field; view++) {
		u64 value = softib_counter_since_reset(managed, view->counter);

		/* PortXmitData and PortRcvData count 32-bit words. */
		if (view->counter == SOFTIB_TX_BYTES || view->counter == SOFTIB_RX_BYTES)
			value /= 4;
		value += softib_field_get(query->reply, view->field);
		softib_field_put_saturated(query->reply, view->field, value);
	}
	return SOFTIB_MAD_OK;
}

/* A Set clears the counters that CounterSelect names, and ignores the values in the request. */
static enum softib_mad_status reset_counters(const struct softib_query *query)
{
	const struct view *view = views[query->attribute];
	u32 select = softib_field_get(query->request, COUNTER_SELECT) |
		     softib_field_get(query->request, COUNTER_SELECT2) << 16;
	struct softib_managed_port *managed = selected_port(query);

	if (!managed)
		return SOFTIB_MAD_BAD_VALUE;
	softib_port_count_stall(managed->port);
	for (; view->field; view++) {
		if (select & BIT(view->select_bit))
			softib_counter_reset(managed, view->counter);
	}
	return SOFTIB_MAD_OK;
}

const struct softib_attribute softib_pma_attributes[] = {
	{ 0x0001, class_port_info_get },
	{ PORT_COUNTERS, read_counters, reset_counters },
	{ RECEIVE_ERROR_DETAILS, read_counters, reset_counters },
	{ DISCARD_DETAILS, read_counters, reset_counters },
	{ EXTENDED_COUNTERS, read_counters, reset_counters },
	{}
};
