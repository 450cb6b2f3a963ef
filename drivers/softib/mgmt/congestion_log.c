// SPDX-License-Identifier: GPL-2.0
/*
 * The CongestionLog attribute. A switch logs the packets that it marks with FECN, and an HCA logs
 * the flows whose CCT index reaches Trigger_Threshold.
 */
#include "mgmt/attributes.h"

enum log_field {
	LOG_TYPE	= SOFTIB_FIELD(0, 8),
	EVENT_COUNT	= SOFTIB_FIELD(16, 16),

	SWITCH_TIME	= SOFTIB_FIELD(32, 32),
	MARK_SLID	= SOFTIB_FIELD(0, 16),
	MARK_DLID	= SOFTIB_FIELD(16, 16),
	MARK_SL		= SOFTIB_FIELD(32, 4),
	MARK_TIME	= SOFTIB_FIELD(64, 32),

	TRIGGERED_SLS	= SOFTIB_FIELD(32, 16),
	HCA_TIME	= SOFTIB_FIELD(64, 32),
	FLOW_LOCAL_QPN	= SOFTIB_FIELD(0, 24),
	FLOW_SL		= SOFTIB_FIELD(24, 4),
	FLOW_SERVICE	= SOFTIB_FIELD(28, 4),
	FLOW_REMOTE_QPN	= SOFTIB_FIELD(32, 24),
	FLOW_SLID	= SOFTIB_FIELD(64, 16),
	FLOW_DLID	= SOFTIB_FIELD(80, 16),
	FLOW_TIME	= SOFTIB_FIELD(96, 32),
};

#define LOG_OF_SWITCH	1
#define LOG_OF_HCA	2
#define MARKED(number)	SOFTIB_FIELD(64 + 8 * SOFTIB_PORT_MASK_LEN - 1 - (number), 1)
#define MARK_OFFSET(n)	(40 + 12 * (n))
#define FLOW_OFFSET(n)	(12 + 16 * (n))

void softib_congestion_log(struct softib_congestion_settings *settings,
			   const struct softib_congestion_event *event)
{
	memmove(settings->events + 1, settings->events, sizeof(settings->events) - sizeof(*event));
	settings->events[0] = *event;
	settings->event_count = min_t(u32, settings->event_count + 1, U16_MAX);
	settings->triggered_sls |= BIT(event->sl);
}

static void write_marks(const struct softib_query *query, u32 time)
{
	softib_field_put(query->log, LOG_TYPE, LOG_OF_SWITCH);
	softib_field_put(query->log, SWITCH_TIME, time);
	for (u32 number = 1; number <= query->node->port_count; number++) {
		struct softib_marking *marking = &softib_query_port(query, number)->marking;

		softib_field_put(query->log, MARKED(number), marking->has_marked);
		marking->has_marked = false;
	}
	for (u32 n = 0; n < SOFTIB_SWITCH_EVENTS; n++) {
		const struct softib_congestion_event *event =
			&query->end_port->congestion->events[n];
		u8 *entry = query->log + MARK_OFFSET(n);

		softib_field_put(entry, MARK_SLID, event->slid);
		softib_field_put(entry, MARK_DLID, event->dlid);
		softib_field_put(entry, MARK_SL, event->sl);
		softib_field_put(entry, MARK_TIME, event->time);
	}
}

static void write_flows(const struct softib_query *query, u32 time)
{
	const struct softib_congestion_settings *settings = query->end_port->congestion;

	softib_field_put(query->log, LOG_TYPE, LOG_OF_HCA);
	softib_field_put(query->log, TRIGGERED_SLS, settings->triggered_sls);
	softib_field_put(query->log, HCA_TIME, time);
	for (u32 n = 0; n < SOFTIB_HCA_EVENTS; n++) {
		const struct softib_congestion_event *event = &settings->events[n];
		u8 *entry = query->log + FLOW_OFFSET(n);

		softib_field_put(entry, FLOW_LOCAL_QPN, event->local_qpn);
		softib_field_put(entry, FLOW_SL, event->sl);
		softib_field_put(entry, FLOW_SERVICE, event->service);
		softib_field_put(entry, FLOW_REMOTE_QPN, event->remote_qpn);
		softib_field_put(entry, FLOW_SLID, event->slid);
		softib_field_put(entry, FLOW_DLID, event->dlid);
		softib_field_put(entry, FLOW_TIME, event->time);
	}
}

enum softib_mad_status softib_congestion_log_get(const struct softib_query *query)
{
	struct softib_congestion_settings *settings = query->end_port->congestion;
	u32 time = softib_congestion_time(query->end_port->port->engine->now);

	if (query->node->type == SOFTIB_NODE_ROUTER)
		return SOFTIB_MAD_BAD_ATTRIBUTE;
	if (query->node->port0)
		write_marks(query, time);
	else
		write_flows(query, time);
	softib_field_put(query->log, EVENT_COUNT, settings->event_count);
	settings->event_count = 0;
	settings->triggered_sls = 0;
	return SOFTIB_MAD_OK;
}
