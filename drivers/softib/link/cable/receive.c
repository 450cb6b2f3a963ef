// SPDX-License-Identifier: GPL-2.0
/*
 * A cable's receive path: validates frames, processes their acknowledgments and credits, puts data
 * frames in order, and reassembles the packets in them.
 */
#include <linux/build_bug.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "link/cable/cable.h"

#define SLOW_RTT	(40 * NSEC_PER_MSEC)
#define MAX_RESENDS	100

u32 softib_frame_channel(const struct softib_frame *frame)
{
	const struct softib_frame_header *header = softib_frame_header(frame);

	if (frame->len >= sizeof(*header) && header->type == SOFTIB_FRAME_HELLO)
		return SOFTIB_EVERY_CHANNEL;
	return frame->len < sizeof(*header) ? U32_MAX : be32_to_cpu(header->session);
}

static bool fail(enum softib_counter *reason, enum softib_counter why)
{
	*reason = why;
	return false;
}

static bool data_is_valid(const struct softib_frame *frame)
{
	const struct softib_data *data = softib_frame_data(frame);

	return data->credit_vl < SOFTIB_DATA_VLS &&
	       be16_to_cpu(data->continued) <= frame->len - sizeof(*data);
}

bool softib_frame_check(struct softib_frame *frame, enum softib_counter *reason)
{
	const struct softib_frame_header *header = softib_frame_header(frame);
	u32 length;

	if (frame->len < sizeof(*header))
		return fail(reason, SOFTIB_DROP_FRAME_TRUNCATED);
	if (be16_to_cpu(header->magic) != SOFTIB_CABLE_MAGIC)
		return fail(reason, SOFTIB_DROP_FRAME_FOREIGN);
	if (header->version != SOFTIB_CABLE_VERSION)
		return fail(reason, SOFTIB_DROP_FRAME_VERSION);
	if (header->type >= SOFTIB_FRAME_TYPES)
		return fail(reason, SOFTIB_DROP_FRAME_CORRUPT);

	length = be16_to_cpu(header->length);
	if (length > frame->len || length < softib_frame_header_len(header->type))
		return fail(reason, SOFTIB_DROP_FRAME_TRUNCATED);
	frame->len = length;
	if (header->check != softib_frame_header_crc(frame, header->type) ||
	    (header->type == SOFTIB_FRAME_DATA && !data_is_valid(frame)))
		return fail(reason, SOFTIB_DROP_FRAME_CORRUPT);
	return true;
}

static bool release_sent(struct softib_cable *cable, struct softib_sent_frame *sent)
{
	if (!sent->frame)
		return false;
	softib_framer_recycle(cable, sent->frame);
	sent->frame = NULL;
	return true;
}

static bool rcv_ack(struct softib_cable *cable, u32 ack)
{
	struct softib_retry *retry = &cable->retry;

	if (ack == retry->acked || ack - retry->acked > softib_retry_unacked(cable))
		return false;
	while (retry->acked != ack)
		release_sent(cable, softib_sent_slot(cable, retry->acked++));
	if (retry->timed_since && softib_before(retry->timed_seq, ack)) {
		retry->is_slow = cable->port->engine->now - retry->timed_since > SLOW_RTT;
		retry->timed_since = 0;
	}
	return true;
}

static void rcv_serial(struct softib_retry *retry, __be32 serial)
{
	if (softib_before(retry->echo, be32_to_cpu(serial)))
		retry->echo = be32_to_cpu(serial);
}

static __always_inline bool rcv_fccl(struct softib_port *port, u8 vl, __be32 fccl)
{
	if (!softib_lanes_grant(&port->lanes, vl, be32_to_cpu(fccl)))
		return false;
	softib_port_capture_credit(port, SOFTIB_RECEIVED, vl, port->lanes.lane[vl].abr,
				   be32_to_cpu(fccl));
	return true;
}

/*
 * Decides whether data frame @seq calls for a status frame. A new gap, or a resent or duplicate
 * frame, does at once. An existing gap is reported again at the end of a burst and every
 * SOFTIB_ACK_EVERY frames, in case the resent frame was lost too.
 */
static void consider_status(struct softib_retry *retry, u32 seq, u16 flags)
{
	if (seq != retry->frontier)
		retry->status_due = true;
	else if (seq != retry->expected)
		retry->status_due |= !(flags & SOFTIB_DATA_MORE) || seq % SOFTIB_ACK_EVERY == 0;
	if (seq - retry->expected < SOFTIB_MAX_UNACKED && !softib_before(seq, retry->frontier))
		retry->frontier = seq + 1;
}

/* Takes ownership of a data frame. Returns true if it carried a new ack or new credit. */
static bool rcv_data(struct softib_cable *cable, struct softib_frame *frame)
{
	const struct softib_data *data = softib_frame_data(frame);
	struct softib_retry *retry = &cable->retry;
	u16 flags = be16_to_cpu(data->header.flags);
	u32 seq = be32_to_cpu(data->seq);
	bool progress;

	rcv_serial(retry, data->serial);
	progress = rcv_ack(cable, be32_to_cpu(data->ack));
	progress |= rcv_fccl(cable->port, data->credit_vl, data->fccl);

	if (!(flags & SOFTIB_DATA_MORE))
		retry->more_since = 0;
	else if (!retry->more_since)
		retry->more_since = cable->port->engine->now;

	consider_status(retry, seq, flags);
	if (seq - retry->expected >= SOFTIB_MAX_UNACKED || *softib_arrival_slot(cable, seq)) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_DUPLICATE);
		softib_cable_free(cable, frame);
	} else {
		*softib_arrival_slot(cable, seq) = frame;
		retry->arrivals++;
	}
	return progress;
}

/* Removes and returns the next data frame in sequence, or NULL if it has not arrived. */
static struct softib_frame *softib_retry_next(struct softib_cable *cable)
{
	struct softib_frame **slot = softib_arrival_slot(cable, cable->retry.expected);
	struct softib_frame *frame = *slot;

	if (frame) {
		*slot = NULL;
		cable->retry.arrivals--;
		cable->retry.expected++;
	}
	return frame;
}

static bool rcv_credits(struct softib_cable *cable, const struct softib_status *status)
{
	bool in_order = be32_to_cpu(status->next_seq) == cable->retry.expected;
	bool progress = false;

	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
		const struct softib_lane_status *lane = &status->lanes[vl];

		progress |= rcv_fccl(cable->port, vl, lane->fccl);
		if (in_order)
			softib_lanes_resync(&cable->port->lanes, vl,
					    be32_to_cpu(lane->fctbs));
	}
	return progress;
}

/*
 * Releases the frames that @status acknowledges selectively, and marks for resending those that are
 * missing although a later transmission has arrived. Returns true if it released any.
 */
static bool find_losses(struct softib_cable *cable, const struct softib_status *status)
{
	u32 echo = be32_to_cpu(status->echo);
	bool progress = false;

	for (u32 n = 0; n < softib_retry_unacked(cable); n++) {
		struct softib_sent_frame *sent = softib_sent_slot(cable, cable->retry.acked + n);

		if (status->held[n / 8] & BIT(n % 8)) {
			progress |= release_sent(cable, sent);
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

/* Returns true if @status carried a new ack or new credit. May take the link down. */
static bool rcv_status(struct softib_cable *cable, const struct softib_status *status)
{
	u32 ack = be32_to_cpu(status->ack);
	bool progress;

	rcv_serial(&cable->retry, status->serial);
	if (be16_to_cpu(status->header.flags) & SOFTIB_STATUS_PROBE)
		cable->retry.status_due = true;
	progress = rcv_credits(cable, status);
	progress |= rcv_ack(cable, ack);
	/* The bitmap is relative to @ack, so it is ignored if a newer ack has overtaken it. */
	if (ack == cable->retry.acked)
		progress |= find_losses(cable, status);
	return progress;
}

/* Records that a frame came from the peer. @progress: it carried a new ack or new credit. */
static void prober_note_rx(struct softib_cable *cable, bool progress)
{
	cable->prober.unanswered = false;
	cable->prober.silence = 0;
	cable->prober.received_at = cable->port->engine->now;
	if (progress || cable->prober.awaited == SOFTIB_AWAIT_NOTHING)
		softib_prober_restart(cable);
}

static void rcv_drop_reports(struct softib_cable *cable, const struct softib_drops *drops)
{
	for (int i = 0; i < SOFTIB_DROPS_PER_FRAME && drops->entries[i].hops; i++) {
		const struct softib_drop_entry *entry = &drops->entries[i];
		const struct softib_drop_report report = {
			.slid = be16_to_cpu(entry->slid),
			.dlid = be16_to_cpu(entry->dlid),
			.dest_qpn = be32_to_cpu(entry->dest_qpn),
			.psn = be32_to_cpu(entry->psn) & SOFTIB_24_BITS,
			.hops = entry->hops,
		};

		softib_port_receive_drop_report(cable->port, &report);
	}
}

static_assert(SOFTIB_PACKET_FRAMES <= SOFTIB_UNPARSED_SPANS, "each frame needs a span");

/* An HCA parses the whole packet. A switch or a router checks only the LRH: see wire/unparsed.h. */
static __always_inline void deliver(struct softib_cable *cable, struct kvec *spans, u32 count)
{
	struct softib_port *port = cable->port;
	struct softib_packet *packet = &cable->deframer.packet;
	enum softib_parse_result result = port->node_type == SOFTIB_NODE_HCA ?
				      softib_parse_ib(packet, spans, count) :
				      softib_parse_lrh(packet, spans, count);

	if (result)
		softib_port_drop_malformed(port, result);
	else
		softib_port_deliver(port, packet);
}

static void keep_piece(struct softib_deframer *deframer,
		       struct softib_frame *frame, struct kvec span)
{
	deframer->spans[deframer->pieces] = span;
	deframer->frames[deframer->pieces++] = frame;
	deframer->missing -= span.iov_len;
}

/*
 * Adds @span to the packet begun in an earlier frame, and delivers the packet if it is complete.
 * Returns true if the packet continues beyond @frame, which the deframer then keeps.
 */
static bool continue_packet(struct softib_cable *cable,
			    struct softib_frame *frame, struct kvec span)
{
	struct softib_deframer *deframer = &cable->deframer;
	bool fills_frame = span.iov_base + span.iov_len == frame->data + frame->len;

	if (span.iov_len < deframer->missing && fills_frame &&
	    deframer->pieces + 1 < SOFTIB_PACKET_FRAMES) {
		keep_piece(deframer, frame, span);
		return true;
	}
	if (span.iov_len == deframer->missing) {
		deframer->spans[deframer->pieces] = span;
		deliver(cable, deframer->spans, deframer->pieces + 1);
	} else {
		softib_port_drop(cable->port, SOFTIB_DROP_LENGTH);
	}
	softib_deframer_reset(cable);
	return false;
}

/*
 * Delivers the packets that start in @frame at @offset or later. Returns true if the last one
 * continues beyond @frame, which the deframer then keeps.
 */
static bool start_packets(struct softib_cable *cable, struct softib_frame *frame,
			  u32 offset)
{
	while (offset < frame->len) {
		struct kvec span = { frame->data + offset, frame->len - offset };
		u32 length = 0;

		if (span.iov_len >= sizeof(struct softib_lrh))
			length = softib_lrh_length(span.iov_base);
		/* After an invalid LRH PktLen, the frame's later packets cannot be found. */
		if (length < sizeof(struct softib_lrh) || length > SOFTIB_MAX_PACKET) {
			softib_port_drop(cable->port, SOFTIB_DROP_LENGTH);
			break;
		}
		if (length > span.iov_len) {
			cable->deframer.missing = length;
			keep_piece(&cable->deframer, frame, span);
			return true;
		}
		span.iov_len = length;
		deliver(cable, &span, 1);
		offset += length;
	}
	return false;
}

/* Takes ownership of the next data frame in sequence, and delivers the packets that end in it. */
static void softib_deframer_read(struct softib_cable *cable, struct softib_frame *frame)
{
	const struct softib_data *data = softib_frame_data(frame);
	struct kvec continued = {
		frame->data + sizeof(*data), be16_to_cpu(data->continued)
	};

	if (cable->deframer.pieces && continue_packet(cable, frame, continued))
		return;
	if (!start_packets(cable, frame, sizeof(*data) + continued.iov_len))
		softib_cable_free(cable, frame);
}

static const char *carrier_message(u32 mtu)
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
	softib_port_retrain(cable->port, carrier_message(mtu));
}

static bool belongs_to_cable(const struct softib_cable *cable,
			     const struct softib_frame *frame)
{
	return cable->port->phys.state != IB_PORT_PHYS_STATE_POLLING &&
	       softib_cable_from_peer(cable, frame) &&
	       be32_to_cpu(softib_frame_header(frame)->session) ==
	       softib_cable_id(cable);
}

static void reject_frame(struct softib_cable *cable, const struct softib_frame *frame,
			 enum softib_counter reason)
{
	const struct softib_frame_header *header = softib_frame_header(frame);

	softib_port_drop(cable->port, reason);
	/* The sender of a status believes that its link is up. A goodbye takes that link down. */
	if (header->type == SOFTIB_FRAME_STATUS)
		softib_training_send_goodbye(cable, &frame->source, be32_to_cpu(header->session));
}

static void rcv_frame(struct softib_cable *cable, struct softib_frame *frame)
{
	const struct softib_frame_header *header = softib_frame_header(frame);
	enum softib_counter reason;

	softib_count(cable->port, SOFTIB_RX_FRAMES);
	if (!softib_frame_check(frame, &reason)) {
		softib_port_drop(cable->port, reason);
	} else if (!softib_cable_is_enabled(cable)) {
		reject_frame(cable, frame, SOFTIB_DROP_PORT_STATE);
	} else if (header->type == SOFTIB_FRAME_HELLO) {
		softib_training_rcv_hello(cable, frame);
	} else if (!belongs_to_cable(cable, frame)) {
		reject_frame(cable, frame, SOFTIB_DROP_FRAME_STRANGER);
	} else if (header->type == SOFTIB_FRAME_GOODBYE) {
		softib_cable_down(cable, "link is down: the peer has left or restarted");
	} else if (!softib_cable_is_up(cable)) {
		/* The frame has overtaken the peer's accepting hello. The peer will retry. */
		softib_port_drop(cable->port, SOFTIB_DROP_PORT_STATE);
	} else if (header->type == SOFTIB_FRAME_DROPS) {
		rcv_drop_reports(cable, (void *)header);
	} else if (header->type == SOFTIB_FRAME_STATUS) {
		prober_note_rx(cable, rcv_status(cable, (void *)header));
		softib_training_consider_switch(cable,
						be16_to_cpu(header->flags) & SOFTIB_STATUS_STAYS);
	} else {
		prober_note_rx(cable, rcv_data(cable, frame));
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

void softib_cable_receive(struct softib_task *task)
{
	struct softib_cable *cable = container_of(task, struct softib_cable, receiver);
	struct softib_port *port = cable->port;
	struct softib_carrier *carrier = cable->carrier;

	follow_carrier(cable);
	softib_port_drop_many(port, SOFTIB_DROP_FRAME_BACKLOG,
			      carrier->ops->take_losses(carrier, SOFTIB_LOSS_BACKLOG));
	softib_port_drop_many(port, SOFTIB_DROP_FRAME_STRANGER,
			      carrier->ops->take_losses(carrier, SOFTIB_LOSS_UNKNOWN_PEER));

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
		rcv_frame(cable, frame);
	}
	softib_task_schedule(&port->tx.task);
}
