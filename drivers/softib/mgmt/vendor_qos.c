// SPDX-License-Identifier: GPL-2.0
/*
 * softib's vendor-specific SMP attributes, for ceilings and floors. Documentation/guide/qos.md
 * gives their layout.
 */
#include "mgmt/attributes.h"

#define PORT_CEILING	SOFTIB_FIELD(0, 32)
#define FLOORS_OFFSET	4
#define CEILING_UNIT	1000

static struct softib_port *limited_port(const struct softib_query *query)
{
	struct softib_managed_port *managed = softib_query_port(query, query->modifier);

	return managed && managed->port->number ? managed->port : NULL;
}

static u64 ceiling_in(const u8 *request, u32 field)
{
	return softib_field_get(request, field) * CEILING_UNIT;
}

static void put_ceiling(u8 *reply, u32 field, u64 ceiling)
{
	softib_field_put_saturated(reply, field, div_u64(ceiling, CEILING_UNIT));
}

enum softib_mad_status softib_port_limits_get(const struct softib_query *query)
{
	const struct softib_port *port = limited_port(query);

	if (!port)
		return SOFTIB_MAD_BAD_VALUE;
	put_ceiling(query->reply, PORT_CEILING, port->qos.ceiling);
	memcpy(query->reply + FLOORS_OFFSET, port->qos.floors.percent, SOFTIB_DATA_VLS);
	return SOFTIB_MAD_OK;
}

enum softib_mad_status softib_port_limits_set(const struct softib_query *query)
{
	u64 ceiling = ceiling_in(query->request, PORT_CEILING);
	struct softib_port *port = limited_port(query);

	if (!port || !softib_is_rate(ceiling) ||
	    !softib_floors_set(&port->qos.floors, query->request + FLOORS_OFFSET))
		return SOFTIB_MAD_BAD_VALUE;
	softib_port_set_ceiling(port, ceiling);
	return SOFTIB_MAD_OK;
}

static enum softib_mad_status check_levels(const struct softib_port *port)
{
	if (!port)
		return SOFTIB_MAD_BAD_VALUE;
	return port->qos.sl_paces ? SOFTIB_MAD_OK : SOFTIB_MAD_BAD_ATTRIBUTE;
}

enum softib_mad_status softib_sl_ceilings_get(const struct softib_query *query)
{
	const struct softib_port *port = limited_port(query);
	enum softib_mad_status status = check_levels(port);

	for (u8 sl = 0; !status && sl < SOFTIB_SLS; sl++)
		put_ceiling(query->reply, softib_table_entry(sl, 32), port->qos.sl_paces[sl].rate);
	return status;
}

enum softib_mad_status softib_sl_ceilings_set(const struct softib_query *query)
{
	struct softib_port *port = limited_port(query);
	enum softib_mad_status status = check_levels(port);

	for (u8 sl = 0; !status && sl < SOFTIB_SLS; sl++) {
		if (!softib_is_rate(ceiling_in(query->request, softib_table_entry(sl, 32))))
			status = SOFTIB_MAD_BAD_VALUE;
	}
	for (u8 sl = 0; !status && sl < SOFTIB_SLS; sl++)
		softib_port_set_sl_ceiling(port, sl,
					   ceiling_in(query->request, softib_table_entry(sl, 32)));
	return status;
}
