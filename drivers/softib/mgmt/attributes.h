/* SPDX-License-Identifier: GPL-2.0 */
/* The tables in which the agents list the attributes that they serve, and the handlers' context. */
#ifndef SOFTIB_MGMT_ATTRIBUTES_H
#define SOFTIB_MGMT_ATTRIBUTES_H

#include "mgmt/agent.h"

/* A Get or Set, as an attribute's handler sees it. */
struct softib_query {
	struct softib_managed_node *node;
	struct softib_managed_port *ingress;
	struct softib_managed_port *end_port;
	u8 class_version;
	u16 attribute;
	u32 modifier;
	bool mkey_matches;
	const u8 *request;	/* the request's data */
	u8 *reply;		/* the response's data, initially zeroed */
	u8 *log;		/* where a congestion log starts, before @reply */
};

/*
 * The handlers of one attribute. A Set calls @set and then @get, and @set is NULL if the attribute
 * is read-only. A table ends with a NULL @get.
 */
struct softib_attribute {
	u16 id;
	enum softib_mad_status (*get)(const struct softib_query *query);
	enum softib_mad_status (*set)(const struct softib_query *query);
};

extern const struct softib_attribute softib_sma_attributes[];
extern const struct softib_attribute softib_pma_attributes[];
extern const struct softib_attribute softib_cca_attributes[];

enum softib_mad_status softib_class_port_info_get(const struct softib_query *query);
enum softib_mad_status softib_congestion_log_get(const struct softib_query *query);
enum softib_mad_status softib_port_limits_get(const struct softib_query *query);
enum softib_mad_status softib_port_limits_set(const struct softib_query *query);
enum softib_mad_status softib_sl_ceilings_get(const struct softib_query *query);
enum softib_mad_status softib_sl_ceilings_set(const struct softib_query *query);
enum softib_mad_status softib_port_info_get(const struct softib_query *query);
enum softib_mad_status softib_port_info_set(const struct softib_query *query);
enum softib_mad_status softib_port_info_extended_get(const struct softib_query *query);
enum softib_mad_status softib_mlnx_port_info_get(const struct softib_query *query);
enum softib_mad_status softib_mlnx_port_info_set(const struct softib_query *query);
enum softib_mad_status softib_switch_info_get(const struct softib_query *query);
enum softib_mad_status softib_switch_info_set(const struct softib_query *query);
enum softib_mad_status softib_unicast_table_get(const struct softib_query *query);
enum softib_mad_status softib_unicast_table_set(const struct softib_query *query);
enum softib_mad_status softib_multicast_table_get(const struct softib_query *query);
enum softib_mad_status softib_multicast_table_set(const struct softib_query *query);

/* Writes the widths and speeds of a PortInfo. */
void softib_port_info_put_rates(u8 *reply, const struct softib_port *port);
/*
 * Stores in @disabled the rates that are disabled after the Set(PortInfo) @request. Returns false
 * if that enables no width or no speed that @port supports.
 */
bool softib_port_info_get_disabled(const u8 *request, const struct softib_port *port,
				   u16 *disabled);

static inline int softib_guid_capacity(const struct softib_port *port)
{
	return port->node_type == SOFTIB_NODE_SWITCH ? 1 : SOFTIB_GIDS;
}

/*
 * Returns the port with @number, or NULL if there is none. Zero means port 0 on a switch, and the
 * ingress port on any other node.
 */
static inline struct softib_managed_port *
softib_query_port(const struct softib_query *query, u32 number)
{
	if (!number)
		return query->end_port;
	return number <= query->node->port_count ? &query->node->ports[number - 1] : NULL;
}

/* Returns the port that the modifier of PortInfo or of one of its extensions names, or NULL. */
static inline struct softib_managed_port *softib_port_info_port(const struct softib_query *query)
{
	/* The top bit only says that the SM supports extended speeds. */
	return softib_query_port(query, query->modifier & GENMASK(30, 0));
}

#endif
