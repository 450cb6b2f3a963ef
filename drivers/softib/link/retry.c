// SPDX-License-Identifier: GPL-2.0
/*
 * Link-level retry. Every transmission has a serial number of its own, and a
 * status echoes the newest one received. A frame that is missing though a later
 * transmission has arrived is lost: no round-trip estimate is needed, and a
 * probe that was not needed resends nothing.
 */
#include <linux/bitops.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "link/framing.h"
#include "link/retry.h"
#include "link/watch.h"
#include "wire/serial.h"

/* With no data going the other way, every so many frames draw a status. */
#define ACK_EVERY	32
/* While more frames are sure to come, the answer waits for so many, or so long. */
#define HOLD_FRAMES	128
#define HOLD_TIME	(4 * NSEC_PER_MSEC)
#define SLOW_TRIP	(40 * NSEC_PER_MSEC)
#define MAX_RESENDS	100

static struct softib_sent_frame *sent_slot(struct softib_cable *cable, u32 seq)
{
	return &cable->retry.sent[seq % SOFTIB_WINDOW];
}

static struct softib_frame **arrival_slot(struct softib_cable *cable, u32 seq)
{
	return &cable->retry.arrived[seq % SOFTIB_WINDOW];
}

static __be32 take_ack(struct softib_retry *retry)
{
	retry->ack_sent = retry->expected;
	retry->more_since = 0;
	return cpu_to_be32(retry->expected);
}

/* Fills in what is new with each transmission, and returns its serial. */
static u32 stamp(struct softib_cable *cable, struct softib_frame *frame,
		 u16 flags)
{
	struct softib_data *data = softib_frame_data(frame);
	struct softib_lanes *lanes = &cable->port->lanes;
	u16 news = lanes->urgent ?: lanes->changed;

	data->serial = cpu_to_be32(++cable->retry.serial);
	data->ack = take_ack(&cable->retry);
	data->credit_vl = news ? __ffs(news) : 0;
	data->fccl = cpu_to_be32(softib_lanes_advertise(lanes, data->credit_vl));
	data->reserved = 0;
	softib_frame_seal(frame, SOFTIB_FRAME_DATA, flags,
			  softib_cable_token(cable));
	return cable->retry.serial;
}

void softib_retry_send(struct softib_cable *cable, struct softib_frame *frame,
		       u16 flags)
{
	u32 seq = cable->retry.next_seq++;

	if (!cable->retry.timed_since && (flags & SOFTIB_DATA_MORE)) {
		cable->retry.timed_seq = seq;
		cable->retry.timed_since = cable->port->engine->now;
	}
	softib_frame_data(frame)->seq = cpu_to_be32(seq);
	*sent_slot(cable, seq) = (struct softib_sent_frame){
		.frame = frame,
		.serial = stamp(cable, frame, flags),
	};
	if (softib_cable_lets_go(cable, frame, &cable->peer.station))
		cable->carrier->ops->send_kept(cable->carrier, frame, &cable->peer.station);
}

static void resend(struct softib_cable *cable, struct softib_sent_frame *sent)
{
	struct softib_frame *copy = softib_cable_alloc(cable, sent->frame->len);

	if (!copy)
		return;
	memcpy(copy->data, sent->frame->data, copy->len);
	sent->serial = stamp(cable, copy,
			     be16_to_cpu(softib_frame_header(copy)->flags));
	sent->resends++;
	softib_watch_note_loss(cable);
	softib_count(cable->port, SOFTIB_CABLE_RESENDS);
	softib_cable_send(cable, copy, &cable->peer.station);
}

void softib_retry_resend(struct softib_cable *cable)
{
	struct softib_engine *engine = cable->port->engine;
	struct softib_retry *retry = &cable->retry;

	if (likely(!retry->has_lost))
		return;
	if (softib_before(retry->resend_seq, retry->acked))
		retry->resend_seq = retry->acked;
	for (; retry->resend_seq != retry->next_seq; retry->resend_seq++) {
		struct softib_sent_frame *sent = sent_slot(cable, retry->resend_seq);

		if (!sent->frame || !sent->is_lost)
			continue;
		if (engine->budget <= 0)
			return;
		/* Without memory, the next status finds it lost again. */
		sent->is_lost = false;
		resend(cable, sent);
		softib_engine_spend(engine, sent->frame->len);
	}
	retry->has_lost = false;
}

bool softib_retry_owes_status(const struct softib_cable *cable)
{
	const struct softib_retry *retry = &cable->retry;

	return retry->status_due || cable->port->lanes.urgent ||
	       retry->expected - retry->ack_sent >= ACK_EVERY;
}

bool softib_retry_acks_may_wait(const struct softib_cable *cable)
{
	const struct softib_retry *retry = &cable->retry;

	if (retry->status_due || cable->port->lanes.urgent ||
	    retry->expected - retry->ack_sent >= HOLD_FRAMES)
		return false;
	if (retry->more_since)
		return cable->port->engine->now - retry->more_since < HOLD_TIME;
	return softib_task_is_ready(&cable->receiver);
}

bool softib_retry_send_status(struct softib_cable *cable, u16 flags)
{
	struct softib_retry *retry = &cable->retry;
	struct softib_status *status;
	struct softib_frame *frame;

	/* FCTBS counts the packets that have been written. */
	softib_framer_flush(cable);
	frame = softib_cable_alloc(cable, sizeof(*status));
	if (!frame)
		return false;
	status = (struct softib_status *)frame->data;
	status->serial = cpu_to_be32(++retry->serial);
	status->echo = cpu_to_be32(retry->echo);
	status->next_seq = cpu_to_be32(retry->next_seq);
	status->ack = take_ack(retry);
	memset(status->held, 0, sizeof(status->held));
	for (u32 n = 0, found = 0; found < retry->arrivals; n++) {
		if (*arrival_slot(cable, retry->expected + n)) {
			status->held[n / 8] |= BIT(n % 8);
			found++;
		}
	}
	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
		status->lanes[vl].fctbs = cpu_to_be32(cable->port->lanes.lane[vl].fctbs);
		status->lanes[vl].fccl =
			cpu_to_be32(softib_lanes_advertise(&cable->port->lanes, vl));
	}
	retry->status_due = false;
	if (softib_cable_stays(cable))
		flags |= SOFTIB_STATUS_STAYS;
	softib_frame_seal(frame, SOFTIB_FRAME_STATUS, flags,
			  softib_cable_token(cable));
	softib_cable_send(cable, frame, &cable->peer.station);
	return true;
}

static bool forget(struct softib_cable *cable, struct softib_sent_frame *sent)
{
	if (!sent->frame)
		return false;
	softib_framer_recycle(cable, sent->frame);
	sent->frame = NULL;
	return true;
}

static bool hear_ack(struct softib_cable *cable, u32 ack)
{
	struct softib_retry *retry = &cable->retry;

	if (ack == retry->acked || ack - retry->acked > softib_retry_unacked(cable))
		return false;
	while (retry->acked != ack)
		forget(cable, sent_slot(cable, retry->acked++));
	if (retry->timed_since && softib_before(retry->timed_seq, ack)) {
		retry->is_slow = cable->port->engine->now - retry->timed_since > SLOW_TRIP;
		retry->timed_since = 0;
	}
	return true;
}

static void hear_serial(struct softib_retry *retry, __be32 serial)
{
	if (softib_before(retry->echo, be32_to_cpu(serial)))
		retry->echo = be32_to_cpu(serial);
}

static __always_inline bool hear_limit(struct softib_port *port, u8 vl, __be32 fccl)
{
	if (!softib_lanes_grant(&port->lanes, vl, be32_to_cpu(fccl)))
		return false;
	softib_port_show_credit(port, SOFTIB_RECEIVED, vl, port->lanes.lane[vl].abr,
				be32_to_cpu(fccl));
	return true;
}

/* A new gap and a resent frame are news. An old gap is told again, lest its resend is lost. */
static void consider_status(struct softib_retry *retry, u32 seq, u16 flags)
{
	if (seq != retry->frontier)
		retry->status_due = true;
	else if (seq != retry->expected)
		retry->status_due |= !(flags & SOFTIB_DATA_MORE) || seq % ACK_EVERY == 0;
	if (seq - retry->expected < SOFTIB_WINDOW && !softib_before(seq, retry->frontier))
		retry->frontier = seq + 1;
}

bool softib_retry_hear_data(struct softib_cable *cable,
			    struct softib_frame *frame)
{
	const struct softib_data *data = softib_frame_data(frame);
	struct softib_retry *retry = &cable->retry;
	u16 flags = be16_to_cpu(data->header.flags);
	u32 seq = be32_to_cpu(data->seq);
	bool progress;

	hear_serial(retry, data->serial);
	progress = hear_ack(cable, be32_to_cpu(data->ack));
	progress |= hear_limit(cable->port, data->credit_vl, data->fccl);

	if (!(flags & SOFTIB_DATA_MORE))
		retry->more_since = 0;
	else if (!retry->more_since)
		retry->more_since = cable->port->engine->now;

	consider_status(retry, seq, flags);
	if (seq - retry->expected >= SOFTIB_WINDOW || *arrival_slot(cable, seq)) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_DUPLICATE);
		softib_cable_free(cable, frame);
	} else {
		*arrival_slot(cable, seq) = frame;
		retry->arrivals++;
	}
	return progress;
}

struct softib_frame *softib_retry_next(struct softib_cable *cable)
{
	struct softib_frame **slot = arrival_slot(cable, cable->retry.expected);
	struct softib_frame *frame = *slot;

	if (frame) {
		*slot = NULL;
		cable->retry.arrivals--;
		cable->retry.expected++;
	}
	return frame;
}

static bool hear_credits(struct softib_cable *cable,
			 const struct softib_status *status)
{
	bool in_order = be32_to_cpu(status->next_seq) == cable->retry.expected;
	bool progress = false;

	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
		const struct softib_lane_status *lane = &status->lanes[vl];

		progress |= hear_limit(cable->port, vl, lane->fccl);
		if (in_order)
			softib_lanes_resync(&cable->port->lanes, vl,
					    be32_to_cpu(lane->fctbs));
	}
	return progress;
}

/* Notes which frames have arrived, and which are lost. The transmitter resends those. */
static bool find_losses(struct softib_cable *cable, const struct softib_status *status)
{
	u32 echo = be32_to_cpu(status->echo);
	bool progress = false;

	for (u32 n = 0; n < softib_retry_unacked(cable); n++) {
		struct softib_sent_frame *sent = sent_slot(cable, cable->retry.acked + n);

		if (status->held[n / 8] & BIT(n % 8)) {
			progress |= forget(cable, sent);
			continue;
		}
		if (!sent->frame || !softib_before(sent->serial, echo))
			continue;
		if (sent->resends == MAX_RESENDS) {
			softib_cable_down(cable,
					  "link is down: short frames reach the peer and long ones do not; check the MTU along the way");
			return false;
		}
		sent->is_lost = true;
		cable->retry.has_lost = true;
		cable->retry.resend_seq = cable->retry.acked;
	}
	return progress;
}

bool softib_retry_hear_status(struct softib_cable *cable,
			      const struct softib_status *status)
{
	u32 ack = be32_to_cpu(status->ack);
	bool progress;

	hear_serial(&cable->retry, status->serial);
	if (be16_to_cpu(status->header.flags) & SOFTIB_STATUS_PROBE)
		cable->retry.status_due = true;
	progress = hear_credits(cable, status);
	progress |= hear_ack(cable, ack);
	/* If not, the status was overtaken. */
	if (ack == cable->retry.acked)
		progress |= find_losses(cable, status);
	return progress;
}

void softib_retry_reset(struct softib_cable *cable)
{
	for (u32 seq = 0; seq < SOFTIB_WINDOW; seq++) {
		forget(cable, sent_slot(cable, seq));
		if (*arrival_slot(cable, seq))
			softib_cable_free(cable, *arrival_slot(cable, seq));
	}
	memset(&cable->retry, 0, sizeof(cable->retry));
}
