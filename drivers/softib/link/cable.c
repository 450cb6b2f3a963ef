// SPDX-License-Identifier: GPL-2.0
#include <linux/time64.h>

#include "link/framing.h"
#include "link/retry.h"
#include "link/training.h"
#include "link/watch.h"

/* How long a third port is kept from taking a peer that is retraining. */
#define LOYALTY		(2ULL * NSEC_PER_SEC)
/* Time for the answer to leave, when an SMP asks to cut the link it came on. */
#define REQUEST_DELAY	(100ULL * NSEC_PER_MSEC)

void softib_cable_up(struct softib_cable *cable)
{
	struct softib_port *port = cable->port;

	cable->framer.spares_wanted =
		DIV_ROUND_UP(SOFTIB_MAX_PACKET, cable->mtu - (u32)sizeof(struct softib_data));
	/* The first probe and its answer carry the first credits. */
	cable->watch = (struct softib_watch){ .since = port->engine->now, .probe_due = true };
	port->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	port->ops->report(port, "link is up");
	softib_port_set_state(port, IB_PORT_INIT);
}

void softib_cable_down(struct softib_cable *cable, const char *why)
{
	struct softib_port *port = cable->port;

	if (softib_cable_is_up(cable)) {
		softib_training_goodbye(cable, &cable->peer.station,
					softib_cable_token(cable));
		softib_framer_reset(cable);
		softib_deframer_reset(cable);
		softib_retry_reset(cable);
		softib_lanes_reset(&cable->port->lanes);
		cable->training.loyal_until = port->engine->now + LOYALTY;
		softib_count(port, SOFTIB_LINK_DOWNED);
		port->ops->report(port, why);
		softib_port_set_state(port, IB_PORT_DOWN);
	}
	softib_training_restart(cable);
}

static void disable(struct softib_cable *cable, const char *why)
{
	softib_cable_down(cable, why);
	cable->port->phys_state = IB_PORT_PHYS_STATE_DISABLED;
}

void softib_cable_unplug(struct softib_cable *cable)
{
	softib_cable_down(cable, "link is down: the cable is being removed");
	softib_task_cancel(&cable->receiver);
	cable->port->link = NULL;
}

static bool is_enabled(const struct softib_cable *cable)
{
	return cable->carrier_mtu &&
	       cable->port->phys_state != IB_PORT_PHYS_STATE_DISABLED;
}

static const char *carrier_news(u32 mtu)
{
	if (!mtu)
		return "link is down: no carrier";
	if (mtu < SOFTIB_MIN_FRAME)
		return "link is down: the netdev's MTU is below 1280";
	return "link is down: the netdev's MTU has changed";
}

static void follow_carrier(struct softib_cable *cable)
{
	u32 mtu = cable->carrier->ops->mtu(cable->carrier);
	u32 usable = mtu < SOFTIB_MIN_FRAME ? 0 : min_t(u32, mtu, SOFTIB_MAX_FRAME);

	if (usable == cable->carrier_mtu)
		return;
	cable->carrier_mtu = usable;
	if (cable->port->phys_state != IB_PORT_PHYS_STATE_DISABLED)
		softib_cable_down(cable, carrier_news(mtu));
}

static bool belongs_to_cable(const struct softib_cable *cable,
			     const struct softib_frame *frame)
{
	return cable->port->phys_state != IB_PORT_PHYS_STATE_POLLING &&
	       softib_cable_from_peer(cable, frame) &&
	       be32_to_cpu(softib_frame_header(frame)->session) ==
	       softib_cable_token(cable);
}

static void turn_away(struct softib_cable *cable, const struct softib_frame *frame)
{
	const struct softib_frame_header *header = softib_frame_header(frame);

	softib_port_drop(cable->port, SOFTIB_DROP_FRAME_STRANGER);
	/* Its sender believes in a cable that is no more. */
	if (header->type == SOFTIB_FRAME_STATUS)
		softib_training_goodbye(cable, &frame->source,
					be32_to_cpu(header->session));
}

static void hear_frame(struct softib_cable *cable, struct softib_frame *frame)
{
	const struct softib_frame_header *header = softib_frame_header(frame);
	enum softib_counter reason;

	softib_count(cable->port, SOFTIB_RX_FRAMES);
	if (!softib_frame_check(frame, &reason)) {
		softib_port_drop(cable->port, reason);
	} else if (!is_enabled(cable)) {
		softib_port_drop(cable->port, SOFTIB_DROP_PORT_STATE);
	} else if (header->type == SOFTIB_FRAME_HELLO) {
		softib_training_hear(cable, frame);
	} else if (!belongs_to_cable(cable, frame)) {
		turn_away(cable, frame);
	} else if (header->type == SOFTIB_FRAME_GOODBYE) {
		softib_cable_down(cable, "link is down: the peer has left or restarted");
	} else if (!softib_cable_is_up(cable)) {
		/* It overtook the peer's hello, and will come again. */
		softib_port_drop(cable->port, SOFTIB_DROP_PORT_STATE);
	} else if (header->type == SOFTIB_FRAME_STATUS) {
		softib_watch_heard(cable, softib_retry_hear_status(cable, (void *)header));
	} else {
		softib_watch_heard(cable, softib_retry_hear_data(cable, frame));
		return;
	}
	softib_cable_free(cable, frame);
}

static void read_frame(struct softib_cable *cable, struct softib_frame *frame)
{
	if (be16_to_cpu(softib_frame_header(frame)->flags) & SOFTIB_DATA_INITIALIZE)
		softib_port_set_state(cable->port, IB_PORT_INIT);
	softib_deframer_read(cable, frame);
}

static void cable_receive(struct softib_task *task)
{
	struct softib_cable *cable = container_of(task, struct softib_cable, receiver);
	struct softib_port *port = cable->port;
	struct softib_carrier *carrier = cable->carrier;

	follow_carrier(cable);
	for (u32 lost = carrier->ops->take_overruns(carrier); lost; lost--)
		softib_port_drop(port, SOFTIB_DROP_FRAME_BACKLOG);

	while (port->engine->budget > 0) {
		struct softib_frame *frame = softib_retry_next(cable);

		if (frame) {
			read_frame(cable, frame);
			continue;
		}
		frame = carrier->ops->receive(carrier);
		if (!frame)
			break;
		softib_engine_spend(port->engine, frame->len);
		hear_frame(cable, frame);
	}
	softib_task_schedule(&port->transmitter);
}

/* Returns when a request that is still open falls due. */
static u64 serve_request(struct softib_cable *cable)
{
	struct softib_port *port = cable->port;

	if (port->request == SOFTIB_LINK_NO_REQUEST)
		return SOFTIB_NEVER;

	if (port->request == SOFTIB_LINK_INITIALIZE) {
		cable->framer.initialize_due = softib_cable_is_up(cable);
	} else {
		cable->request_at = cable->request_at ?: port->engine->now + REQUEST_DELAY;
		if (port->engine->now < cable->request_at)
			return cable->request_at;
		if (port->request == SOFTIB_LINK_DISABLE)
			disable(cable, "link is down: disabled by management");
		else
			softib_cable_down(cable, "link is down: reset by management");
	}
	port->request = SOFTIB_LINK_NO_REQUEST;
	cable->request_at = 0;
	return SOFTIB_NEVER;
}

static int pick_vl(struct softib_cable *cable, u16 open)
{
	struct softib_port *port = cable->port;
	u16 waiting = port->waiting_lanes & open;

	if (waiting & BIT(SOFTIB_VL15))
		return SOFTIB_VL15;
	return softib_arbiter_pick(&port->arbiter, waiting & cable->port->lanes.credited);
}

static void send_from(struct softib_cable *cable, u8 vl)
{
	struct softib_port *port = cable->port;
	struct softib_packet *packet = port->ops->pull(port, vl);

	if (!packet) {
		port->waiting_lanes &= ~BIT(vl);
		return;
	}
	packet->vl = vl;
	if (vl != SOFTIB_VL15) {
		softib_lanes_charge(&cable->port->lanes, vl, packet->length);
		softib_arbiter_charge(&port->arbiter, packet->length);
	}
	softib_framer_write(cable, packet);
	softib_count(port, SOFTIB_TX_PACKETS);
	port->counters[SOFTIB_TX_BYTES] += packet->length;
	softib_engine_spend(port->engine, packet->length);
	port->ops->sent(port);
}

/* Returns what the cable waits for afterwards. */
static enum softib_awaited send_packets(struct softib_cable *cable)
{
	struct softib_port *port = cable->port;
	u16 open = softib_port_open_vls(port);
	int vl;

	if (cable->framer.initialize_due && softib_framer_reserve(cable)) {
		softib_framer_signal(cable, SOFTIB_DATA_INITIALIZE);
		cable->framer.initialize_due = false;
	}
	while (port->engine->budget > 0 && (vl = pick_vl(cable, open)) >= 0 &&
	       softib_framer_reserve(cable))
		send_from(cable, vl);
	softib_framer_flush(cable);

	if (softib_retry_unacked(cable))
		return SOFTIB_AWAIT_ACK;
	/* Waiting for credit, or for memory, which the same timer retries. */
	if ((port->waiting_lanes & open) || cable->framer.initialize_due)
		return SOFTIB_AWAIT_CREDIT;
	return SOFTIB_AWAIT_NOTHING;
}

static u64 cable_transmit(struct softib_link *link)
{
	struct softib_cable *cable = container_of(link, struct softib_cable, link);
	u64 request_at = serve_request(cable);
	u64 next = SOFTIB_NEVER;

	if (softib_cable_is_up(cable))
		next = softib_watch_run(cable, send_packets(cable));
	else if (is_enabled(cable))
		next = softib_training_run(cable);
	if (softib_cable_is_up(cable) && softib_retry_owes_status(cable))
		softib_retry_send_status(cable, 0);
	return min(next, request_at);
}

void softib_cable_plug(struct softib_cable *cable, struct softib_port *port,
		       struct softib_carrier *carrier, bool self_start)
{
	cable->link.transmit = cable_transmit;
	cable->port = port;
	cable->carrier = carrier;
	cable->self_start = self_start;
	port->link = &cable->link;
	softib_training_restart(cable);
	softib_task_init(&cable->receiver, port->engine, cable_receive);
	softib_task_schedule(&cable->receiver);
}
