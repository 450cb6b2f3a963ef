// SPDX-License-Identifier: GPL-2.0
/*
 * A port's receive path: passes packets from the link to the node, holds those that the node
 * queues, and returns credit to the sender.
 */
#include "link/port/port.h"

/* VL15's receive buffer holds about 400 SMPs. */
#define VL15_BLOCKS	2048

static struct softib_port *port_of(struct softib_lanes *lanes)
{
	return container_of(lanes, struct softib_port, lanes);
}

/* The FCCL that a receiver advertises is its ABR plus the free blocks of its buffer. */
static u32 limit_of(const struct softib_lanes *lanes, u8 vl)
{
	const struct softib_lane *lane = &lanes->lane[vl];

	return lane->abr + lanes->buffer_blocks - lane->held_blocks;
}

/* A memory cable carries no flow-control packets, but captures show what one would contain. */
static noinline void capture_grant(const struct softib_port *port, u8 vl, u32 limit)
{
	softib_port_capture_credit(port, SOFTIB_SENT, vl, port->lanes.lane[vl].fctbs, limit);
	softib_port_capture_credit(port->peer, SOFTIB_RECEIVED, vl, port->lanes.lane[vl].fctbs,
				   limit);
}

/*
 * Passes a new FCCL to the sender. On a memory cable it takes effect at once. Otherwise it is
 * marked to be sent, urgently if it has grown by a quarter of the buffer or the sender has run out
 * of credit.
 */
static __always_inline void note_limit(struct softib_lanes *lanes, u8 vl)
{
	const struct softib_lane *lane = &lanes->lane[vl];
	struct softib_port *peer = port_of(lanes)->peer;
	u32 limit = limit_of(lanes, vl);

	if (peer) {
		bool starved = !(peer->lanes.credited & BIT(vl));

		if (softib_lanes_grant(&peer->lanes, vl, limit) &&
		    unlikely(port_of(lanes)->monitor || peer->monitor))
			capture_grant(port_of(lanes), vl, limit);
		if (starved && (peer->tx.waiting_lanes & peer->lanes.credited & BIT(vl)))
			softib_task_schedule(&peer->tx.task);
	} else if (softib_before(lane->advertised, limit)) {
		lanes->changed |= BIT(vl);
		if (limit - lane->advertised >= lanes->buffer_blocks / 4 ||
		    !softib_credit_suffices(lane->advertised, lane->abr))
			lanes->urgent |= BIT(vl);
	}
}

u32 softib_lanes_advertise(struct softib_lanes *lanes, u8 vl)
{
	if (lanes->changed & BIT(vl))
		softib_port_capture_credit(port_of(lanes), SOFTIB_SENT, vl, lanes->lane[vl].fctbs,
					   limit_of(lanes, vl));
	lanes->changed &= ~BIT(vl);
	lanes->urgent &= ~BIT(vl);
	lanes->lane[vl].advertised = limit_of(lanes, vl);
	return lanes->lane[vl].advertised;
}

void softib_lanes_resync(struct softib_lanes *lanes, u8 vl, u32 fctbs)
{
	lanes->lane[vl].abr = fctbs;
	note_limit(lanes, vl);
}

struct softib_rx_buf *softib_lanes_hold(struct softib_lanes *lanes,
					const struct softib_packet *packet)
{
	struct softib_lane *lane = &lanes->lane[packet->vl];
	u32 blocks = softib_blocks(packet->length);
	bool is_smp = packet->vl == SOFTIB_VL15;
	struct softib_rx_buf *buf;

	/*
	 * A full buffer drops the packet: VL15 has no flow control, and on a data VL the sender has
	 * exceeded its credit.
	 */
	if (lane->held_blocks + blocks > (is_smp ? VL15_BLOCKS : lanes->buffer_blocks)) {
		softib_port_drop(port_of(lanes), is_smp ? SOFTIB_DROP_VL15 : SOFTIB_DROP_OVERRUN);
		return NULL;
	}
	buf = softib_buffer_alloc(sizeof(*buf) + packet->payload_len);
	if (!buf) {
		softib_port_drop(port_of(lanes), SOFTIB_DROP_NO_MEMORY);
		return NULL;
	}
	softib_spans_read(packet->payload, buf->payload, packet->payload_len);
	buf->lanes = lanes;
	buf->vl = packet->vl;
	buf->users = 1;
	buf->span.iov_base = buf->payload;
	buf->span.iov_len = packet->payload_len;
	buf->packet = *packet;
	buf->packet.payload = &buf->span;
	buf->packet.spans = 1;
	lane->held_blocks += blocks;
	return buf;
}

void softib_lanes_release(struct softib_rx_buf *buf)
{
	struct softib_lanes *lanes = buf->lanes;

	if (--buf->users)
		return;
	lanes->lane[buf->vl].held_blocks -= softib_blocks(buf->packet.length);
	if (buf->vl != SOFTIB_VL15 && port_of(lanes)->link && softib_port_is_up(port_of(lanes)))
		note_limit(lanes, buf->vl);
	if (lanes->urgent)
		softib_task_schedule(&port_of(lanes)->tx.task);
	softib_buffer_free(buf, sizeof(*buf) + buf->span.iov_len);
}

__always_inline struct softib_port *softib_lanes_receive(struct softib_lanes *lanes,
							 struct softib_packet *packet)
{
	struct softib_port *port = port_of(lanes), *egress = NULL;
	u8 vl = packet->vl;

	/* VL15 is exempt from flow control, and is received before the port is Armed. */
	if (vl == SOFTIB_VL15)
		return port->ops->receive(port, packet);

	lanes->lane[vl].abr += softib_blocks(packet->length);
	port->lane_counters[SOFTIB_SL_RX_BYTES][packet->sl] += packet->length;
	/* A data packet is dropped unless the port is Armed or Active and its VL operational. */
	if (port->state < IB_PORT_ARMED)
		softib_port_drop(port, SOFTIB_DROP_PORT_STATE);
	else if (vl >= port->data_vls)
		softib_port_drop(port, SOFTIB_DROP_VL);
	else
		egress = port->ops->receive(port, packet);
	note_limit(lanes, vl);
	return egress;
}

void softib_lanes_withhold(struct softib_lanes *lanes, u16 vls)
{
	if (vls == lanes->withheld)
		return;
	lanes->withheld = vls;
	lanes->credited = 0;
	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++)
		softib_lanes_update(lanes, vl);
	softib_task_schedule(&port_of(lanes)->tx.task);
}

void softib_port_deliver(struct softib_port *port, struct softib_packet *packet)
{
	while (port) {
		struct softib_port *egress;

		softib_count(port, SOFTIB_RX_PACKETS);
		softib_count(port, softib_packet_is_multicast(packet) ? SOFTIB_RX_MULTICAST :
									   SOFTIB_RX_UNICAST);
		port->counters[SOFTIB_RX_BYTES] += packet->length;
		softib_port_capture(port, SOFTIB_RECEIVED, packet);
		egress = softib_lanes_receive(&port->lanes, packet);
		if (!egress)
			return;
		if (!egress->peer)
			softib_task_schedule(&egress->tx.task);
		port = softib_port_emit(egress, packet);
	}
}
