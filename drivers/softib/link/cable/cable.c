// SPDX-License-Identifier: GPL-2.0
#include <linux/time64.h>

#include "link/framing.h"
#include "link/retry.h"
#include "link/training.h"
#include "link/watch.h"

/* How long a third port is kept from taking a peer that is retraining. */
#define LOYALTY		(2ULL * NSEC_PER_SEC)
/* 2 MiB, for a round trip through two network stacks. */
#define LANE_BLOCKS	32768

void softib_cable_up(struct softib_cable *cable)
{
	struct softib_port *port = cable->port;

	cable->framer.spares_wanted =
		DIV_ROUND_UP(SOFTIB_MAX_PACKET, cable->mtu - (u32)sizeof(struct softib_data));
	/* The first probe and its answer carry the first credits. */
	cable->watch = (struct softib_watch){ .since = port->engine->now, .probe_due = true };
	port->ops->report(port, "link is up");
	softib_port_link_up(port);
}

void softib_cable_down(struct softib_cable *cable, const char *why)
{
	struct softib_port *port = cable->port;

	if (softib_cable_is_up(cable)) {
		softib_training_goodbye(cable, &cable->peer.station,
					softib_cable_token(cable));
		softib_retry_reset(cable);
		softib_framer_reset(cable);
		softib_deframer_reset(cable);
		softib_drop_frame_reset(cable);
		cable->training.loyal_until = port->engine->now + LOYALTY;
		port->ops->report(port, why);
		softib_port_link_down(port);
	}
	softib_training_restart(cable);
}

void softib_cable_unplug(struct softib_cable *cable)
{
	softib_port_retrain(cable->port, "link is down: the cable is being removed");
	list_del(&cable->siblings);
	softib_task_cancel(&cable->receiver);
	cable->port->link = NULL;
}

static bool is_enabled(const struct softib_cable *cable)
{
	return cable->carrier_mtu && softib_port_may_train(cable->port);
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
	softib_port_retrain(cable->port, carrier_news(mtu));
}

static bool belongs_to_cable(const struct softib_cable *cable,
			     const struct softib_frame *frame)
{
	return cable->port->phys_state != IB_PORT_PHYS_STATE_POLLING &&
	       softib_cable_from_peer(cable, frame) &&
	       be32_to_cpu(softib_frame_header(frame)->session) ==
	       softib_cable_token(cable);
}

static void turn_away(struct softib_cable *cable, const struct softib_frame *frame,
		      enum softib_counter reason)
{
	const struct softib_frame_header *header = softib_frame_header(frame);

	softib_port_drop(cable->port, reason);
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
		turn_away(cable, frame, SOFTIB_DROP_PORT_STATE);
	} else if (header->type == SOFTIB_FRAME_HELLO) {
		softib_training_hear(cable, frame);
	} else if (!belongs_to_cable(cable, frame)) {
		turn_away(cable, frame, SOFTIB_DROP_FRAME_STRANGER);
	} else if (header->type == SOFTIB_FRAME_GOODBYE) {
		softib_cable_down(cable, "link is down: the peer has left or restarted");
	} else if (!softib_cable_is_up(cable)) {
		/* It overtook the peer's hello, and will come again. */
		softib_port_drop(cable->port, SOFTIB_DROP_PORT_STATE);
	} else if (header->type == SOFTIB_FRAME_DROPS) {
		softib_drop_frame_read(cable, (void *)header);
	} else if (header->type == SOFTIB_FRAME_STATUS) {
		softib_watch_heard(cable, softib_retry_hear_status(cable, (void *)header));
		softib_training_consider_switch(cable,
						be16_to_cpu(header->flags) & SOFTIB_STATUS_STAYS);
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

static void count_losses(struct softib_cable *cable, enum softib_loss cause,
			 enum softib_counter reason)
{
	for (u32 lost = cable->carrier->ops->take_losses(cable->carrier, cause); lost; lost--)
		softib_port_drop(cable->port, reason);
}

static void cable_receive(struct softib_task *task)
{
	struct softib_cable *cable = container_of(task, struct softib_cable, receiver);
	struct softib_port *port = cable->port;
	struct softib_carrier *carrier = cable->carrier;

	follow_carrier(cable);
	count_losses(cable, SOFTIB_LOSS_BACKLOG, SOFTIB_DROP_FRAME_BACKLOG);
	count_losses(cable, SOFTIB_LOSS_STRANGER, SOFTIB_DROP_FRAME_STRANGER);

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

static struct softib_cable *cable_of(struct softib_link *link)
{
	return container_of(link, struct softib_cable, link);
}

static enum softib_awaited awaited(const struct softib_cable *cable, bool paced)
{
	const struct softib_port *port = cable->port;
	u32 waiting = port->waiting_lanes & softib_port_open_vls(port);

	if (softib_retry_unacked(cable))
		return SOFTIB_AWAIT_ACK;
	/* Waiting for credit, or for memory, which the same timer retries. */
	if ((waiting && !paced) || cable->framer.initialize_due)
		return SOFTIB_AWAIT_CREDIT;
	return SOFTIB_AWAIT_NOTHING;
}

/* Frames wait only for a turn that is sure to come. */
static void finish_turn(struct softib_cable *cable)
{
	if (!cable->framer.pressing && softib_retry_acks_may_wait(cable))
		return;
	if (cable->port->engine->budget > 0)
		softib_framer_flush(cable);
	if (softib_retry_owes_status(cable))
		softib_retry_send_status(cable, 0);
}

static u64 send_frames(struct softib_cable *cable)
{
	u64 pace_at, probe_at;

	if (cable->framer.initialize_due && softib_framer_reserve(cable)) {
		softib_framer_signal(cable, SOFTIB_DATA_INITIALIZE);
		cable->framer.initialize_due = false;
	}
	softib_retry_resend(cable);
	pace_at = softib_port_send(cable->port);
	softib_drop_frame_flush(cable);
	finish_turn(cable);
	probe_at = softib_watch_run(cable, awaited(cable, pace_at != SOFTIB_NEVER));
	return min(pace_at, probe_at);
}

static u64 cable_transmit(struct softib_link *link)
{
	struct softib_cable *cable = cable_of(link);

	if (softib_cable_is_up(cable))
		return send_frames(cable);
	return is_enabled(cable) ? softib_training_run(cable) : SOFTIB_NEVER;
}

static void cable_initialize(struct softib_link *link)
{
	cable_of(link)->framer.initialize_due = true;
}

static void cable_retrain(struct softib_link *link, const char *why)
{
	softib_cable_down(cable_of(link), why);
}

static bool cable_reserve(struct softib_link *link)
{
	return softib_framer_reserve(cable_of(link));
}

static void cable_write(struct softib_link *link, const struct softib_packet *packet)
{
	softib_framer_write(cable_of(link), packet);
}

static void cable_write_frame(struct softib_link *link, const struct kvec *bytes,
			      const struct softib_station *to)
{
	struct softib_cable *cable = cable_of(link);
	struct softib_frame *frame = softib_cable_alloc(cable, bytes->iov_len);

	if (!frame)
		return;
	memcpy(frame->data, bytes->iov_base, bytes->iov_len);
	cable->carrier->ops->send(cable->carrier, frame, to);
}

static void cable_write_drop_report(struct softib_link *link,
				    const struct softib_drop_report *report)
{
	softib_drop_frame_write(cable_of(link), report);
}

static const struct softib_link_ops cable_ops = {
	.transmit = cable_transmit,
	.initialize = cable_initialize,
	.retrain = cable_retrain,
	.reserve = cable_reserve,
	.write = cable_write,
	.write_frame = cable_write_frame,
	.write_drop_report = cable_write_drop_report,
};

void softib_cable_plug(struct softib_cable *cable, struct softib_port *port,
		       struct softib_carrier *carrier)
{
	cable->link.ops = &cable_ops;
	cable->port = port;
	cable->carrier = carrier;
	INIT_LIST_HEAD(&cable->siblings);
	port->link = &cable->link;
	port->lanes.buffer_blocks = LANE_BLOCKS;
	softib_training_restart(cable);
	softib_task_init(&cable->receiver, port->engine, cable_receive);
	softib_task_schedule(&cable->receiver);
}
