// SPDX-License-Identifier: GPL-2.0
/*
 * A cable's receive path: accepts the peer's frames, passes on their acknowledgments and credits,
 * puts data frames in order, and reassembles the packets in them.
 */
#include <linux/bitfield.h>
#include <linux/build_bug.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "link/cable/cable.h"

/* Long frames are kept only this far ahead of a missing one, which is as far as credit reaches. */
#define MAX_BYTES_AHEAD		(16 * 1024 * 1024)

static_assert(SOFTIB_MAX_UNACKED <= SOFTIB_SLOTS);

static u32 slot_of(u32 seq)
{
	return seq % SOFTIB_SLOTS;
}

static bool has_arrived(const struct softib_arrivals *arrivals, u32 seq)
{
	return arrivals->frames[slot_of(seq)] && !arrivals->missing[slot_of(seq)];
}

u32 softib_arrivals_bitmap_len(const struct softib_cable *cable)
{
	return DIV_ROUND_UP(cable->arrivals.frontier - cable->arrivals.expected, 8);
}

void softib_arrivals_write_bitmap(const struct softib_cable *cable, u8 *bitmap)
{
	const struct softib_arrivals *arrivals = &cable->arrivals;

	memset(bitmap, 0, softib_arrivals_bitmap_len(cable));
	for (u32 n = 0; n < arrivals->frontier - arrivals->expected; n++) {
		if (has_arrived(arrivals, arrivals->expected + n))
			bitmap[n / 8] |= BIT(n % 8);
	}
}

static void softib_deframer_reset(struct softib_cable *cable)
{
	struct softib_deframer *deframer = &cable->deframer;

	while (deframer->pieces)
		softib_cable_free(cable, deframer->frames[--deframer->pieces]);
	deframer->missing = 0;
}

void softib_arrivals_purge(struct softib_cable *cable)
{
	struct softib_arrivals *arrivals = &cable->arrivals;

	for (u32 seq = arrivals->expected; seq != arrivals->frontier; seq++) {
		if (arrivals->frames[slot_of(seq)])
			softib_cable_free(cable, arrivals->frames[slot_of(seq)]);
	}
	memset(arrivals, 0, sizeof(*arrivals));
	softib_deframer_reset(cable);
}

/*
 * Returns true if @serial is the newest. An older one has been overtaken, and the sender is told to
 * allow twice that distance before it takes a frame for lost.
 */
static bool rcv_serial(struct softib_cable *cable, __be32 wire_serial)
{
	struct softib_arrivals *arrivals = &cable->arrivals;
	u32 serial = be32_to_cpu(wire_serial);
	u32 allowance = 2 * min_t(u32, arrivals->echo - serial, SOFTIB_MAX_UNACKED / 4);

	if (likely(softib_before(arrivals->echo, serial))) {
		arrivals->echo = serial;
		arrivals->echo_at = softib_cable_now(cable);
		return true;
	}
	if (2 * allowance > arrivals->reordering)
		arrivals->reordered_at = softib_cable_now(cable);
	arrivals->reordering = max_t(u32, arrivals->reordering, allowance);
	return false;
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
 * Decides whether data frame @seq calls for an ack. A request, a new gap or a duplicate frame does.
 * A gap is reported again at the end of a burst, in case the resent frame was lost too.
 */
static void consider_ack(struct softib_arrivals *arrivals, u32 seq, u16 flags)
{
	bool is_in_order = seq == arrivals->expected && seq == arrivals->frontier;

	arrivals->unreported++;
	if (flags & SOFTIB_DATA_ACK_REQ)
		arrivals->ack_due = true;
	else if (unlikely(!is_in_order))
		arrivals->ack_due |= softib_before(arrivals->frontier, seq) ||
				     softib_before(seq, arrivals->expected) ||
				     !(flags & SOFTIB_DATA_MORE);
	if (seq - arrivals->expected < SOFTIB_MAX_UNACKED &&
	    !softib_before(seq, arrivals->frontier))
		arrivals->frontier = seq + 1;
}

/* Copies @fragment into the frame that is being reassembled in @slot. */
static noinline void reassemble(struct softib_cable *cable, const struct softib_frame *fragment,
				u32 slot)
{
	const struct softib_data *data = softib_frame_data(fragment);
	u32 count = FIELD_GET(SOFTIB_FRAGMENT_COUNT, data->fragment);
	u32 index = FIELD_GET(SOFTIB_FRAGMENT_INDEX, data->fragment);
	u32 len = fragment->len - sizeof(*data), offset = index * SOFTIB_FRAGMENT_LEN;
	struct softib_arrivals *arrivals = &cable->arrivals;
	struct softib_frame *whole = arrivals->frames[slot];

	if (!whole) {
		whole = softib_cable_alloc(cable, sizeof(*data) + count * SOFTIB_FRAGMENT_LEN);
		if (!whole) {
			softib_port_drop(cable->port, SOFTIB_DROP_FRAME_BACKLOG);
			return;
		}
		memcpy(whole->data, data, sizeof(*data));
		arrivals->frames[slot] = whole;
		arrivals->missing[slot] = BIT(count) - 1;
	}
	if (count != FIELD_GET(SOFTIB_FRAGMENT_COUNT, softib_frame_data(whole)->fragment) ||
	    !(arrivals->missing[slot] & BIT(index))) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_DUPLICATE);
		return;
	}
	memcpy(whole->data + sizeof(*data) + offset, data + 1, len);
	arrivals->missing[slot] &= ~BIT(index);
	if (index + 1 < count)
		return;
	/* Only the last fragment tells the frame's length, which bounds the continued bytes. */
	whole->len = sizeof(*data) + offset + len;
	softib_frame_data(whole)->continued =
		cpu_to_be16(min_t(u32, be16_to_cpu(data->continued), offset + len));
}

/* Takes ownership of a data frame, and keeps it until it is next in sequence. */
static void keep_frame(struct softib_cable *cable, struct softib_frame *frame, u32 seq)
{
	struct softib_arrivals *arrivals = &cable->arrivals;
	u8 fragment = softib_frame_data(frame)->fragment;
	u32 slot = slot_of(seq), len = fragment ? SOFTIB_MAX_FRAME : frame->len;

	if (seq - arrivals->expected >= SOFTIB_MAX_UNACKED || has_arrived(arrivals, seq)) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_DUPLICATE);
	} else if ((seq - arrivals->expected) * len > MAX_BYTES_AHEAD) {
		softib_port_drop(cable->port, SOFTIB_DROP_FRAME_BACKLOG);
	} else if (unlikely(fragment)) {
		reassemble(cable, frame, slot);
	} else {
		/* A whole frame replaces one that has arrived in part. */
		swap(arrivals->frames[slot], frame);
		arrivals->missing[slot] = 0;
	}
	if (frame)
		softib_cable_free(cable, frame);
}

/* Takes ownership of a data frame. Returns true if it carried a new ack or new credit. */
static bool rcv_data(struct softib_cable *cable, struct softib_frame *frame)
{
	const struct softib_data *data = softib_frame_data(frame);
	struct softib_arrivals *arrivals = &cable->arrivals;
	u16 flags = softib_frame_flags(frame);
	u32 seq = be32_to_cpu(data->seq);
	bool progress;

	rcv_serial(cable, data->serial);
	progress = be32_to_cpu(data->ack) != cable->retry.acked &&
		   softib_retry_rcv_ack(cable, be32_to_cpu(data->ack));
	progress |= rcv_fccl(cable->port, data->credit_vl, data->fccl);

	/* The frames that a late duplicate announces may have arrived, so no ACK waits for them. */
	if (!(flags & SOFTIB_DATA_MORE))
		arrivals->more_since = 0;
	else if (!arrivals->more_since && !softib_before(seq, arrivals->expected))
		arrivals->more_since = softib_cable_now(cable);

	consider_ack(arrivals, seq, flags);
	keep_frame(cable, frame, seq);
	return progress;
}

/* Removes and returns the next data frame in sequence, or NULL if it has not arrived. */
static struct softib_frame *next_in_sequence(struct softib_arrivals *arrivals)
{
	struct softib_frame *frame = NULL;

	if (has_arrived(arrivals, arrivals->expected))
		swap(frame, arrivals->frames[slot_of(arrivals->expected)]);
	arrivals->expected += !!frame;
	return frame;
}

static bool rcv_credits(struct softib_cable *cable, const struct softib_status *status)
{
	bool in_order = (be16_to_cpu(status->header.flags) & SOFTIB_STATUS_FCTBS) &&
			be32_to_cpu(status->next_seq) == cable->arrivals.expected;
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

/* Returns true if the status in @frame carried a new ack or new credit. */
static bool rcv_status(struct softib_cable *cable, const struct softib_frame *frame)
{
	const struct softib_status *status = (struct softib_status *)frame->data;
	u16 flags = softib_frame_flags(frame);
	bool progress;

	if (flags & SOFTIB_STATUS_PROBE)
		cable->arrivals.status_due = true;
	if (rcv_serial(cable, status->serial)) {
		cable->peer_cookie = be64_to_cpu(status->cookie);
		cable->peer.is_pinned = flags & SOFTIB_STATUS_STAYS;
		cable->peer_mtu = max_t(u16, be16_to_cpu(status->mtu), SOFTIB_MIN_FRAME);
		softib_path_mtu_update_limit(cable);
	}
	progress = rcv_credits(cable, status);
	progress |= softib_path_mtu_rcv_status(cable, status);
	progress |= softib_retry_rcv_status(cable, frame);
	return progress;
}

static void rcv_mtu_probe(struct softib_cable *cable, const struct softib_mtu_probe *probe)
{
	rcv_serial(cable, probe->serial);
	cable->arrivals.mtu_probe = be32_to_cpu(probe->serial);
}

/* Records that a frame came from the peer. @progress: it carried a new ack or new credit. */
static void prober_note_rx(struct softib_cable *cable, bool progress)
{
	cable->prober.unanswered = false;
	cable->prober.silence = 0;
	cable->prober.received_at = softib_cable_now(cable);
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

static void follow_carrier(struct softib_cable *cable)
{
	u32 changes = READ_ONCE(cable->carrier->address_changes);
	u32 mtu = cable->carrier->ops->mtu(cable->carrier);
	u32 usable = mtu < SOFTIB_MIN_FRAME ? 0 : min_t(u32, mtu, SOFTIB_MAX_FRAME);
	bool was_usable = cable->carrier_mtu;

	if (usable == cable->carrier_mtu && changes == cable->carrier_changes)
		return;
	cable->carrier_mtu = usable;
	cable->carrier_changes = changes;
	if (!usable || !was_usable) {
		softib_port_retrain(cable->port,
				    mtu ? "link is down: the netdev's MTU is below 1280" :
					  "link is down: no carrier");
	} else if (softib_cable_is_up(cable)) {
		/* The probe tells the peer this end's new address or MTU. */
		cable->prober.probe_due = true;
		softib_path_mtu_update_limit(cable);
	}
}

static bool has_session(const struct softib_cable *cable, const struct softib_frame *frame)
{
	const struct softib_frame_header *header = softib_frame_header(frame);

	if (cable->port->phys.state == IB_PORT_PHYS_STATE_POLLING ||
	    be32_to_cpu(header->session) != softib_cable_id(cable))
		return false;
	/* A goodbye may come from a port that knows only the XOR of the session numbers. */
	return !cable->key || header->type == SOFTIB_FRAME_GOODBYE ||
	       !!(softib_frame_flags(frame) & SOFTIB_FRAME_HIGHER) ==
	       (cable->peer.session > cable->training.session);
}

static bool is_from_peer(const struct softib_cable *cable, const struct softib_frame *frame)
{
	return !memcmp(&frame->source, &cable->peer.addr, sizeof(frame->source));
}

/*
 * Moves the cable to the source of @frame, if that is a new status with the peer's cookie. Hellos
 * show the session numbers to a whole segment, but statuses go only to the peer.
 */
static bool follow_peer(struct softib_cable *cable, const struct softib_frame *frame)
{
	const struct softib_status *status = (struct softib_status *)frame->data;

	if (status->header.type != SOFTIB_FRAME_STATUS || !softib_cable_is_up(cable) ||
	    !cable->peer_cookie || be64_to_cpu(status->cookie) != cable->peer_cookie ||
	    !softib_before(cable->arrivals.echo, be32_to_cpu(status->serial)))
		return false;
	cable->peer.addr = frame->source;
	cable->prober.probe_due = true;
	cable->port->ops->report(cable->port, "the peer has moved to another address");
	return true;
}

static void reject_frame(struct softib_cable *cable, const struct softib_frame *frame,
			 enum softib_counter reason)
{
	const struct softib_frame_header *header = softib_frame_header(frame);
	const struct softib_training *training = &cable->training;
	u32 id = be32_to_cpu(header->session);

	softib_port_drop(cable->port, reason);
	/* The sender of a status believes that its link is up. A goodbye takes that link down. */
	if (header->type == SOFTIB_FRAME_STATUS &&
	    !(softib_cable_is_up(cable) && id == softib_cable_id(cable)) &&
	    !(id == training->former_id && softib_cable_now(cable) < training->former_until))
		softib_training_send_goodbye(cable, &frame->source, id);
}

static noinline void rcv_invalid(struct softib_cable *cable, const struct softib_frame *frame,
				 enum softib_counter reason)
{
	const struct softib_frame_header *header = softib_frame_header(frame);

	/* Every port of a listening switch receives a hello, and only the open one answers it. */
	if (reason == SOFTIB_DROP_FRAME_KEY && cable->reserved &&
	    header->type == SOFTIB_FRAME_HELLO)
		return;
	softib_port_drop(cable->port, reason);
	if (reason == SOFTIB_DROP_FRAME_VERSION && header->type == SOFTIB_FRAME_HELLO)
		softib_cable_hint(cable, SOFTIB_HINT_VERSION, header->version);
	if (reason != SOFTIB_DROP_FRAME_KEY || softib_cable_is_up(cable))
		return;
	softib_cable_hint(cable, SOFTIB_HINT_KEY, 0);
	/* This goodbye ends no link. It fails the sender's own check, which tells it the cause. */
	if (header->type == SOFTIB_FRAME_HELLO && cable->reach == SOFTIB_REACH_CALLERS)
		softib_training_send_goodbye(cable, &frame->source, SOFTIB_EVERY_CHANNEL);
}

static void rcv_frame(struct softib_cable *cable, struct softib_frame *frame)
{
	const struct softib_frame_header *header = softib_frame_header(frame);
	enum softib_counter reason;

	softib_count(cable->port, SOFTIB_RX_FRAMES);
	if (!softib_frame_check(frame, cable->key, &reason)) {
		rcv_invalid(cable, frame, reason);
	} else if (!softib_cable_is_enabled(cable)) {
		reject_frame(cable, frame, SOFTIB_DROP_PORT_STATE);
	} else if (header->type == SOFTIB_FRAME_HELLO) {
		softib_training_rcv_hello(cable, frame);
	} else if (!has_session(cable, frame) ||
		   !(is_from_peer(cable, frame) || follow_peer(cable, frame))) {
		reject_frame(cable, frame, SOFTIB_DROP_FRAME_STRANGER);
	} else if (header->type == SOFTIB_FRAME_GOODBYE) {
		softib_cable_down(cable, "link is down: the peer has left or restarted");
	} else if (!softib_cable_is_up(cable)) {
		/* The frame has overtaken the peer's accepting hello. The peer will retry. */
		softib_port_drop(cable->port, SOFTIB_DROP_PORT_STATE);
	} else if (header->type == SOFTIB_FRAME_DATA) {
		prober_note_rx(cable, rcv_data(cable, frame));
		return;
	} else if (header->type == SOFTIB_FRAME_STATUS) {
		prober_note_rx(cable, rcv_status(cable, frame));
	} else if (header->type == SOFTIB_FRAME_DROPS) {
		rcv_drop_reports(cable, (void *)header);
	} else {
		rcv_mtu_probe(cable, (void *)header);
	}
	softib_cable_free(cable, frame);
}

static void read_frame(struct softib_cable *cable, struct softib_frame *frame)
{
	if (softib_frame_flags(frame) & SOFTIB_DATA_INITIALIZE)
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
		struct softib_frame *frame = next_in_sequence(&cable->arrivals);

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
