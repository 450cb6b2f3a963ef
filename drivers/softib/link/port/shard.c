// SPDX-License-Identifier: GPL-2.0
/* What a port knows of the connections that cross it from shards: see transport/shard.h. */
#include "link/port/port.h"

/* After a port has caused a recall, it is likely to do so again soon. */
#define RECALL_HOLD_TIME	(10 * NSEC_PER_MSEC)

void softib_port_recall(struct softib_port *port)
{
	port->unsharded_until = port->engine->now + RECALL_HOLD_TIME;
	if (port->sharded_paths)
		softib_engine_recall(port->engine);
}

bool softib_port_allows_shard(const struct softib_port *port)
{
	return !port->monitor && !port->is_faulty && port->engine->now >= port->unsharded_until;
}

static bool has_qos(const struct softib_port *port)
{
	return port->qos.pace.rate || port->qos.floors.lanes ||
	       !softib_arbiter_is_default(&port->qos.arbiter);
}

static bool is_open(const struct softib_port *port, u8 vl)
{
	return port->state == IB_PORT_ACTIVE && vl < port->data_vls &&
	       softib_port_allows_shard(port);
}

bool softib_port_passes_freely(const struct softib_port *port, u8 vl)
{
	return port->peer && is_open(port, vl) && is_open(port->peer, vl) && !has_qos(port) &&
	       (port->lanes.credited & BIT(vl));
}

void softib_port_count_passed(struct softib_port *port, u8 sl, u64 packets, u64 bytes)
{
	struct softib_port *peer = port->peer;

	port->counters[SOFTIB_TX_PACKETS] += packets;
	port->counters[SOFTIB_TX_UNICAST] += packets;
	port->counters[SOFTIB_TX_BYTES] += bytes;
	port->lane_counters[SOFTIB_SL_TX_BYTES][sl] += bytes;
	peer->counters[SOFTIB_RX_PACKETS] += packets;
	peer->counters[SOFTIB_RX_UNICAST] += packets;
	peer->counters[SOFTIB_RX_BYTES] += bytes;
	peer->lane_counters[SOFTIB_SL_RX_BYTES][sl] += bytes;
}
