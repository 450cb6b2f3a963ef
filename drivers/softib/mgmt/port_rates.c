// SPDX-License-Identifier: GPL-2.0
/*
 * A link's widths and speeds in SMPs: their fields of PortInfo, the FEC mode in PortInfoExtended,
 * and FDR10 in Mellanox's ExtendedPortInfo, which opensm and the diagnostics ask a node for if it
 * has one of that vendor's device IDs.
 */
#include "mgmt/attributes.h"

#define NO_CHANGE		0
#define SPEED(name)		SOFTIB_SPEED(SOFTIB_SPEED_##name)

enum port_info_extended_field {
	HAS_FEC_MODE		= SOFTIB_FIELD(31, 1),
	FEC_MODE_ACTIVE		= SOFTIB_FIELD(32, 16),
};

#define FEC_MODE_REED_SOLOMON	2

/* The three fields that describe one group of rates. Bit n of each stands for @rates[n]. */
struct rate_fields {
	u32 supported;
	u32 enabled;
	u32 active;
	u8 none;		/* the enabled value that disables all, if that is allowed */
	u16 rates[5];
};

static const struct rate_fields port_info_fields[] = {
	/* LinkWidth */
	{ SOFTIB_FIELD(240, 8), SOFTIB_FIELD(232, 8), SOFTIB_FIELD(248, 8), 0,
	  { SOFTIB_1X, SOFTIB_4X, SOFTIB_8X, SOFTIB_12X, SOFTIB_2X } },
	/* LinkSpeed */
	{ SOFTIB_FIELD(256, 4), SOFTIB_FIELD(284, 4), SOFTIB_FIELD(280, 4), 0,
	  { SPEED(SDR), SPEED(DDR), SPEED(QDR) } },
	/* LinkSpeedExt */
	{ SOFTIB_FIELD(500, 4), SOFTIB_FIELD(507, 5), SOFTIB_FIELD(496, 4), 30,
	  { SPEED(FDR), SPEED(EDR), SPEED(HDR), SPEED(NDR) } },
	/* LinkSpeedExt2 */
	{ SOFTIB_FIELD(451, 2), SOFTIB_FIELD(453, 3), SOFTIB_FIELD(449, 2), 6, { SPEED(XDR) } },
};

static const struct rate_fields mlnx_fields = {
	SOFTIB_FIELD(56, 8), SOFTIB_FIELD(88, 8), SOFTIB_FIELD(120, 8), 0, { SPEED(FDR10) }
};

/* ExtendedPortInfo's StateChangeEnable: a Set changes LinkSpeedEnabled only with this bit. */
#define MLNX_SETS_SPEED		SOFTIB_FIELD(31, 1)

static u8 encode(const struct rate_fields *fields, u16 rates)
{
	u8 code = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields->rates); i++)
		code |= fields->rates[i] & rates ? BIT(i) : 0;
	return code;
}

static u16 decode(const struct rate_fields *fields, u8 code)
{
	u16 rates = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields->rates); i++)
		rates |= code & BIT(i) ? fields->rates[i] : 0;
	return rates;
}

/* Software that does not know a speed sees the highest one that it does know. */
static u16 shown_as_active(const struct softib_port *port)
{
	return softib_rates_active(port) | (port->phys.speed > SOFTIB_SPEED_QDR ? SPEED(QDR) : 0) |
	       (port->phys.speed > SOFTIB_SPEED_NDR ? SPEED(NDR) : 0);
}

u8 softib_active_width_code(const struct softib_port *port)
{
	return encode(&port_info_fields[0], softib_rates_active(port));
}

static void put_fields(u8 *reply, const struct rate_fields *fields, const struct softib_port *port)
{
	const struct softib_port_rates *rates = &port->phys.rates;
	u8 supported = encode(fields, rates->supported);

	if (!supported)
		return;
	softib_field_put(reply, fields->supported, supported);
	softib_field_put(reply, fields->enabled,
			 encode(fields, rates->supported & ~rates->disabled) ?: fields->none);
	softib_field_put(reply, fields->active, encode(fields, shown_as_active(port)));
}

void softib_port_info_put_rates(u8 *reply, const struct softib_port *port)
{
	for (size_t i = 0; i < ARRAY_SIZE(port_info_fields); i++)
		put_fields(reply, &port_info_fields[i], port);
}

/* Rates that the port does not support are ignored, so all ones enables all that it does. */
static u16 disabled_after(const struct softib_port *port, u16 disabled,
			  const struct rate_fields *fields, u8 enabled)
{
	return (disabled & ~decode(fields, U8_MAX)) |
	       (decode(fields, ~enabled) & port->phys.rates.supported);
}

bool softib_port_info_get_disabled(const u8 *request, const struct softib_port *port,
				   u16 *disabled)
{
	*disabled = port->phys.rates.disabled;
	for (size_t i = 0; i < ARRAY_SIZE(port_info_fields); i++) {
		const struct rate_fields *fields = &port_info_fields[i];
		u8 enabled = softib_field_get(request, fields->enabled);

		if (enabled == NO_CHANGE)
			continue;
		if (!fields->none && !(decode(fields, enabled) & port->phys.rates.supported))
			return false;
		*disabled = disabled_after(port, *disabled, fields,
					   enabled == fields->none ? 0 : enabled);
	}
	return true;
}

enum softib_mad_status softib_port_info_extended_get(const struct softib_query *query)
{
	const struct softib_managed_port *managed = softib_port_info_port(query);

	if (!managed)
		return SOFTIB_MAD_BAD_VALUE;
	softib_field_put(query->reply, HAS_FEC_MODE, 1);
	if (softib_port_has_fec(managed->port))
		softib_field_put(query->reply, FEC_MODE_ACTIVE, FEC_MODE_REED_SOLOMON);
	return SOFTIB_MAD_OK;
}

enum softib_mad_status softib_mlnx_port_info_get(const struct softib_query *query)
{
	const struct softib_managed_port *managed = softib_port_info_port(query);

	if (!managed)
		return SOFTIB_MAD_BAD_VALUE;
	put_fields(query->reply, &mlnx_fields, managed->port);
	return SOFTIB_MAD_OK;
}

enum softib_mad_status softib_mlnx_port_info_set(const struct softib_query *query)
{
	const struct softib_managed_port *managed = softib_port_info_port(query);
	u8 enabled = softib_field_get(query->request, mlnx_fields.enabled);
	struct softib_port *port;

	if (!managed)
		return SOFTIB_MAD_BAD_VALUE;
	port = managed->port;
	if (softib_field_get(query->request, MLNX_SETS_SPEED))
		softib_rates_disable(port, disabled_after(port, port->phys.rates.disabled,
							  &mlnx_fields, enabled));
	return SOFTIB_MAD_OK;
}
