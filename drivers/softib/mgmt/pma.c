// SPDX-License-Identifier: GPL-2.0
/*
 * The performance management agent (PMA): PortCounters and the optional counter attributes, each
 * computed from the port's own counters.
 */
#include "mgmt/attributes.h"

#define CAPABILITY_MASK		SOFTIB_FIELD(16, 16)
#define CAP_EXTENDED_WIDTH	BIT(9)
#define CAP_XMIT_WAIT		BIT(12)
#define CAP_RS_FEC		BIT(14)
#define CAPABILITY_MASK2	SOFTIB_FIELD(32, 27)
#define CAP2_EXTENDED_ERRORS	BIT(1)
#define PORT_SELECT		SOFTIB_FIELD(8, 8)
#define COUNTER_SELECT		SOFTIB_FIELD(16, 16)
/* PortCounters has further select bits in CounterSelect2, numbered here from 16. */
#define COUNTER_SELECT2		SOFTIB_FIELD(144, 8)
#define SELECT_XMIT_WAIT	16
/* PortCounters starts with so many error counters. */
#define ERROR_COUNTERS		12
/* In PortCountersExtended: their select bits, and the first of their 64-bit words. */
#define EXTENDED_SELECT2	SOFTIB_FIELD(32, 32)
#define FIRST_EXTENDED_ERROR	9
#define SPEEDS_SELECT		SOFTIB_FIELD(64, 64)
#define COUNTER_WIDTH		SOFTIB_FIELD(29, 3)
#define COUNTER_WIDTH_32_BITS	4
/* The counters of data count 32-bit words. */
#define DATA_UNIT		4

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
	{ SOFTIB_FIELD(32, 16),		0,	SOFTIB_SYMBOL_ERRORS },
	{ SOFTIB_FIELD(48, 8),		1,	SOFTIB_LINK_RECOVERIES },
	{ SOFTIB_FIELD(56, 8),		2,	SOFTIB_LINK_DOWNED },
	/* PortRcvErrors */
	{ SOFTIB_FIELD(64, 16),		3,	SOFTIB_DROP_ICRC },
	{ SOFTIB_FIELD(64, 16),		3,	SOFTIB_DROP_LENGTH },
	{ SOFTIB_FIELD(64, 16),		3,	SOFTIB_DROP_HEADER },
	{ SOFTIB_FIELD(64, 16),		3,	SOFTIB_DROP_VL },
	{ SOFTIB_FIELD(80, 16),		4,	SOFTIB_RX_REMOTE_ERRORS },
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
	{ SOFTIB_FIELD(152, 4),		9,	SOFTIB_INTEGRITY_ERRORS },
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

static const struct view congestion_counters[] = {
	{ SOFTIB_FIELD(32, 32),		0,	SOFTIB_FECNS_RX },
	{ SOFTIB_FIELD(64, 32),		1,	SOFTIB_BECNS_RX },
	{}
};

/* PortExtendedSpeedsCounters has two layouts. Both show every error on lane 0. */
static const struct view speed_counters[] = {
	{ SOFTIB_FIELD(160, 16),	0,	SOFTIB_SYMBOL_ERRORS },
	{}
};

static const struct view fec_counters[] = {
	{ SOFTIB_FIELD(352, 32),	0,	SOFTIB_FEC_CORRECTED },
	{ SOFTIB_FIELD(1120, 32),	0,	SOFTIB_FEC_CORRECTED },
	{ SOFTIB_FIELD(1152, 32),	0,	SOFTIB_FEC_UNCORRECTABLE },
	{ SOFTIB_FIELD(1184, 32),	0,	SOFTIB_FEC_CORRECTED },
	{}
};

enum counter_attribute {
	SAMPLES_CONTROL		= 0x0010,
	PORT_COUNTERS		= 0x0012,
	RECEIVE_ERROR_DETAILS	= 0x0015,
	DISCARD_DETAILS		= 0x0016,
	VL_XMIT_WAIT		= 0x001c,
	EXTENDED_COUNTERS	= 0x001d,
	EXTENDED_SPEEDS		= 0x001f,
	VL_CONGESTION		= 0x0030,
	RCV_CON_CTRL		= 0x0031,
	SL_RCV_FECN		= 0x0032,
	SL_RCV_BECN		= 0x0033,
	XMIT_DATA_SL		= 0x0036,
	RCV_DATA_SL		= 0x0037,
};

static const struct view *const views[] = {
	[PORT_COUNTERS]		= port_counters,
	[RECEIVE_ERROR_DETAILS]	= receive_error_details,
	[DISCARD_DETAILS]	= discard_details,
	[EXTENDED_COUNTERS]	= extended_counters,
	[RCV_CON_CTRL]		= congestion_counters,
};

/* The attributes that have one field of @width bits for each SL or VL, from bit 32 on. */
static const struct lane_view {
	u8 counter;		/* enum softib_lane_counter */
	u8 width;
	u8 unit;
} lane_views[] = {
	[VL_XMIT_WAIT]	= { SOFTIB_VL_TX_WAIT,	16, 1 },
	[VL_CONGESTION]	= { SOFTIB_VL_TIMEOUTS,	16, 1 },
	[SL_RCV_FECN]	= { SOFTIB_SL_FECNS_RX,	32, 1 },
	[SL_RCV_BECN]	= { SOFTIB_SL_BECNS_RX,	32, 1 },
	[XMIT_DATA_SL]	= { SOFTIB_SL_TX_BYTES,	32, DATA_UNIT },
	[RCV_DATA_SL]	= { SOFTIB_SL_RX_BYTES,	32, DATA_UNIT },
};

static enum softib_mad_status class_port_info_get(const struct softib_query *query)
{
	softib_field_put(query->reply, CAPABILITY_MASK,
			 CAP_EXTENDED_WIDTH | CAP_XMIT_WAIT | CAP_RS_FEC);
	softib_field_put(query->reply, CAPABILITY_MASK2, CAP2_EXTENDED_ERRORS);
	return softib_class_port_info_get(query);
}

/* Returns the port that the request selects, or NULL, and names it in the response. */
static struct softib_managed_port *selected_port(const struct softib_query *query)
{
	struct softib_managed_port *managed =
		softib_query_port(query, softib_field_get(query->request, PORT_SELECT));

	if (managed) {
		softib_port_count_stall(managed->port);
		softib_field_put(query->reply, PORT_SELECT, managed->port->number);
	}
	return managed;
}

static void echo(const struct softib_query *query, u32 field)
{
	softib_field_put(query->reply, field, softib_field_get(query->request, field));
}

static void add_counter(u8 *reply, u32 field, const struct softib_managed_port *managed,
			enum softib_counter counter)
{
	u64 value = softib_counter_since_reset(managed, counter);

	if (counter == SOFTIB_TX_BYTES || counter == SOFTIB_RX_BYTES)
		value /= DATA_UNIT;
	softib_field_put_saturated(reply, field, value + softib_field_get(reply, field));
}

static void put_view(u8 *reply, const struct softib_managed_port *managed, const struct view *view)
{
	for (; view->field; view++)
		add_counter(reply, view->field, managed, view->counter);
}

static void reset_view(struct softib_managed_port *managed, const struct view *view, u32 select)
{
	for (; view->field; view++) {
		if (select & BIT(view->select_bit))
			softib_counter_reset(managed, view->counter);
	}
}

/* PortCountersExtended repeats the error counters of PortCounters, and then PortXmitWait. */
static void put_extended_errors(u8 *reply, const struct softib_managed_port *managed)
{
	for (const struct view *view = port_counters; view->field; view++) {
		bool is_wait = view->select_bit == SELECT_XMIT_WAIT;
		u32 index = is_wait ? ERROR_COUNTERS : view->select_bit;

		if (index < ERROR_COUNTERS || is_wait)
			add_counter(reply, softib_table_entry(FIRST_EXTENDED_ERROR + index, 64),
				    managed, view->counter);
	}
}

static void reset_extended_errors(struct softib_managed_port *managed, u32 select)
{
	reset_view(managed, port_counters,
		   (select & (BIT(ERROR_COUNTERS) - 1)) |
		   (select & BIT(ERROR_COUNTERS) ? BIT(SELECT_XMIT_WAIT) : 0));
}

static enum softib_mad_status read_counters(const struct softib_query *query)
{
	const struct softib_managed_port *managed = selected_port(query);

	if (!managed)
		return SOFTIB_MAD_BAD_VALUE;
	echo(query, COUNTER_SELECT);
	put_view(query->reply, managed, views[query->attribute]);
	if (query->attribute == EXTENDED_COUNTERS)
		put_extended_errors(query->reply, managed);
	return SOFTIB_MAD_OK;
}

/* A Set clears the counters that CounterSelect names, and ignores the values in the request. */
static enum softib_mad_status reset_counters(const struct softib_query *query)
{
	struct softib_managed_port *managed = selected_port(query);

	if (!managed)
		return SOFTIB_MAD_BAD_VALUE;
	reset_view(managed, views[query->attribute],
		   softib_field_get(query->request, COUNTER_SELECT) |
		   softib_field_get(query->request, COUNTER_SELECT2) << 16);
	if (query->attribute == EXTENDED_COUNTERS)
		reset_extended_errors(managed, softib_field_get(query->request, EXTENDED_SELECT2));
	return SOFTIB_MAD_OK;
}

static const struct view *speed_view(const struct softib_managed_port *managed)
{
	return softib_port_has_fec(managed->port) ? fec_counters : speed_counters;
}

static enum softib_mad_status read_speed_counters(const struct softib_query *query)
{
	const struct softib_managed_port *managed = selected_port(query);

	if (!managed)
		return SOFTIB_MAD_BAD_VALUE;
	echo(query, SPEEDS_SELECT);
	put_view(query->reply, managed, speed_view(managed));
	return SOFTIB_MAD_OK;
}

/* Several fields show one counter, so selecting any field clears them all. */
static enum softib_mad_status reset_speed_counters(const struct softib_query *query)
{
	struct softib_managed_port *managed = selected_port(query);

	if (!managed)
		return SOFTIB_MAD_BAD_VALUE;
	if (softib_field_get(query->request, SPEEDS_SELECT))
		reset_view(managed, speed_view(managed), U32_MAX);
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status read_lane_counters(const struct softib_query *query)
{
	const struct lane_view *view = &lane_views[query->attribute];
	const struct softib_managed_port *managed = selected_port(query);

	if (!managed)
		return SOFTIB_MAD_BAD_VALUE;
	echo(query, COUNTER_SELECT);
	for (u32 i = 0; i < SOFTIB_SLS; i++)
		softib_field_put_saturated(query->reply,
					   SOFTIB_FIELD(32 + i * view->width, view->width),
					   managed->port->lane_counters[view->counter][i] /
					   view->unit);
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status reset_lane_counters(const struct softib_query *query)
{
	const struct softib_managed_port *managed = selected_port(query);

	if (!managed)
		return SOFTIB_MAD_BAD_VALUE;
	for (u32 i = 0; i < SOFTIB_SLS; i++) {
		if (softib_field_get(query->request, COUNTER_SELECT) & BIT(i))
			managed->port->lane_counters[lane_views[query->attribute].counter][i] = 0;
	}
	return SOFTIB_MAD_OK;
}

/* No sampling can be started, so this has no counter masks and its status is always "done". */
static enum softib_mad_status samples_control_get(const struct softib_query *query)
{
	if (!selected_port(query))
		return SOFTIB_MAD_BAD_VALUE;
	softib_field_put(query->reply, COUNTER_WIDTH, COUNTER_WIDTH_32_BITS);
	return SOFTIB_MAD_OK;
}

const struct softib_attribute softib_pma_attributes[] = {
	{ 0x0001, class_port_info_get },
	{ SAMPLES_CONTROL, samples_control_get },
	{ PORT_COUNTERS, read_counters, reset_counters },
	{ RECEIVE_ERROR_DETAILS, read_counters, reset_counters },
	{ DISCARD_DETAILS, read_counters, reset_counters },
	{ VL_XMIT_WAIT, read_lane_counters, reset_lane_counters },
	{ EXTENDED_COUNTERS, read_counters, reset_counters },
	{ EXTENDED_SPEEDS, read_speed_counters, reset_speed_counters },
	{ VL_CONGESTION, read_lane_counters, reset_lane_counters },
	{ RCV_CON_CTRL, read_counters, reset_counters },
	{ SL_RCV_FECN, read_lane_counters, reset_lane_counters },
	{ SL_RCV_BECN, read_lane_counters, reset_lane_counters },
	{ XMIT_DATA_SL, read_lane_counters, reset_lane_counters },
	{ RCV_DATA_SL, read_lane_counters, reset_lane_counters },
	{}
};
