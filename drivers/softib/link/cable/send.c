// SPDX-License-Identifier: GPL-2.0
/*
 * A cable's send path: packs packets into data frames, resends lost frames, and sends status
 * frames, probes and drop reports.
 */
#include <linux/bitops.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "link/cable/cable.h"
#include "wire/copy.h"

/* While more data frames are on their way, acks are delayed for at most so many, or so long. */
#define HOLD_FRAMES	128
#define HOLD_TIME	(4 * NSEC_PER_MSEC)

#define QUICK_INTERVAL	(2ULL * NSEC_PER_MSEC)
/* Most cables lose no frames, so probes start at a longer interval until a frame is lost. */
#define LOSSLESS_DOUBLINGS	3
#define LOSSLESS_INTERVAL	(QUICK_INTERVAL << LOSSLESS_DOUBLINGS)
#define LOSS_MEMORY	(10ULL * NSEC_PER_SEC)
#define QUICK_PROBES	8
#define DOUBLINGS	8
#define IDLE_INTERVAL	(1ULL * NSEC_PER_SEC)
#define SILENCE_LIMIT	(10ULL * NSEC_PER_SEC)

/*
 * Link-level retry. Every transmission has its own serial number, and a status frame echoes the
 * newest one received. A frame that is missing although a later transmission has arrived is lost.
 * So no round-trip estimate is needed, and an unnecessary probe causes no resend.
 */

static __be32 take_ack(struct softib_retry *retry)
{
	retry->ack_sent = retry->expected;
	retry->more_since = 0;
	return cpu_to_be32(retry->expected);
}

/* Fills in the header fields that change with each transmission, and returns the new serial. */
static u32 stamp(struct softib_cable *cable, struct softib_frame *frame,
		 u16 flags)
{
	struct softib_data *data = softib_frame_data(frame);
	struct softib_lanes *lanes = &cable->port->lanes;
	u16 changed = lanes->urgent ?: lanes->changed;

	data->serial = cpu_to_be32(++cable->retry.serial);
	data->ack = take_ack(&cable->retry);
	data->credit_vl = changed ? __ffs(changed) : 0;
	data->fccl = cpu_to_be32(softib_lanes_advertise(lanes, data->credit_vl));
	data->reserved = 0;
	softib_frame_finalize(frame, SOFTIB_FRAME_DATA, flags, softib_cable_id(cable));
	return cable->retry.serial;
}

/* Numbers and sends a data frame, and keeps it until the peer acknowledges it. */
static void softib_retry_send(struct softib_cable *cable, struct softib_frame *frame, u16 flags)
{
	u32 seq = cable->retry.next_seq++;

	if (!cable->retry.timed_since && (flags & SOFTIB_DATA_MORE)) {
		cable->retry.timed_seq = seq;
		cable->retry.timed_since = cable->port->engine->now;
	}
	softib_frame_data(frame)->seq = cpu_to_be32(seq);
	*softib_sent_slot(cable, seq) = (struct softib_sent_frame){
		.frame = frame,
		.serial = stamp(cable, frame, flags),
	};
	if (softib_cable_may_send(cable, frame, &cable->peer.addr))
		cable->carrier->ops->send_kept(cable->carrier, frame, &cable->peer.addr);
}

static void prober_note_loss(struct softib_cable *cable)
{
	cable->prober.fast_until = cable->port->engine->now + LOSS_MEMORY;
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
	prober_note_loss(cable);
	softib_count(cable->port, SOFTIB_CABLE_RESENDS);
	trace_softib_cable_resend(cable->port->addr.guid, cable->port->number,
				  cable->retry.resend_seq);
	softib_cable_send(cable, copy, &cable->peer.addr);
}

/* Resends the frames that status frames have shown to be lost, within the turn's budget. */
static void softib_retry_resend(struct softib_cable *cable)
{
	struct softib_engine *engine = cable->port->engine;
	struct softib_retry *retry = &cable->retry;

	if (likely(!retry->has_lost))
		return;
	if (softib_before(retry->resend_seq, retry->acked))
		retry->resend_seq = retry->acked;
	for (; retry->resend_seq != retry->next_seq; retry->resend_seq++) {
		struct softib_sent_frame *sent = softib_sent_slot(cable, retry->resend_seq);

		if (!sent->frame || !sent->is_lost)
			continue;
		if (engine->budget <= 0)
			return;
		/* If resend() has no memory, the next status marks the frame as lost again. */
		sent->is_lost = false;
		resend(cable, sent);
		softib_engine_spend(engine, sent->frame->len);
	}
	retry->has_lost = false;
}

static bool softib_retry_owes_status(const struct softib_cable *cable)
{
	const struct softib_retry *retry = &cable->retry;

	return retry->status_due || cable->port->lanes.urgent ||
	       retry->expected - retry->ack_sent >= SOFTIB_ACK_EVERY;
}

/*
 * Returns true if acks may be delayed, because more frames are about to be received and a later ack
 * will cover them too.
 */
static bool softib_retry_acks_may_wait(const struct softib_cable *cable)
{
	const struct softib_retry *retry = &cable->retry;

	if (retry->status_due || cable->port->lanes.urgent ||
	    retry->expected - retry->ack_sent >= HOLD_FRAMES)
		return false;
	if (retry->more_since)
		return cable->port->engine->now - retry->more_since < HOLD_TIME;
	return softib_task_is_ready(&cable->receiver);
}

static void send_full(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;

	for (u32 i = 0; i < framer->full_count; i++)
		softib_retry_send(cable, framer->full[i], SOFTIB_DATA_MORE);
	framer->full_count = 0;
}

static void send_all(struct softib_cable *cable, u16 flags)
{
	send_full(cable);
	softib_retry_send(cable, cable->framer.open, flags);
	cable->framer.open = NULL;
	cable->framer.has_data = false;
}

/* Sends the frames that have been written. */
static void softib_framer_flush(struct softib_cable *cable)
{
	if (cable->framer.open)
		send_all(cable, 0);
}

/* Sends a status frame with this end's acks and credits. Returns false if out of memory. */
static bool softib_retry_send_status(struct softib_cable *cable, u16 flags)
{
	struct softib_retry *retry = &cable->retry;
	struct softib_status *status;
	struct softib_frame *frame;

	/* FCTBS includes every packet written so far, so their frames must be sent first. */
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
		if (*softib_arrival_slot(cable, retry->expected + n)) {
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
	softib_frame_finalize(frame, SOFTIB_FRAME_STATUS, flags, softib_cable_id(cable));
	softib_cable_send(cable, frame, &cable->peer.addr);
	return true;
}

static void push_spare(struct softib_framer *framer, struct softib_frame *frame)
{
	frame->next = framer->spare;
	framer->spare = frame;
	framer->spares++;
}

void softib_framer_recycle(struct softib_cable *cable, struct softib_frame *frame)
{
	if (cable->carrier->ops->reclaim(cable->carrier, frame))
		push_spare(&cable->framer, frame);
	else
		softib_cable_free(cable, frame);
}

bool softib_framer_reserve(struct softib_link *link)
{
	struct softib_cable *cable = softib_cable_of(link);
	struct softib_framer *framer = &cable->framer;

	/* The full frames and the open one are not numbered yet, but count against the window. */
	if (softib_retry_unacked(cable) + framer->full_count + 1 + framer->spares_wanted >
	    softib_retry_max_unacked(cable))
		return false;
	while (framer->spares < framer->spares_wanted) {
		struct softib_frame *frame = softib_cable_alloc(cable, cable->mtu);

		if (!frame)
			return false;
		push_spare(framer, frame);
	}
	cable->link.has_room = true;
	return true;
}

static void close_frame(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;

	if (framer->open)
		framer->full[framer->full_count++] = framer->open;
	if (framer->full_count == SOFTIB_BURST)
		send_full(cable);
}

/* Starts a new data frame. @left is how many bytes of the current packet remain to be written. */
static void open_frame(struct softib_cable *cable, u32 left)
{
	struct softib_framer *framer = &cable->framer;
	struct softib_frame *frame = softib_framer_pop_spare(cable);

	close_frame(cable);
	frame->len = sizeof(struct softib_data);
	softib_frame_data(frame)->continued =
		cpu_to_be16(min(left, cable->mtu - frame->len));
	framer->open = frame;
}

/* Sends a data frame with @flags and no packets. softib_framer_reserve() must have succeeded. */
static void softib_framer_signal(struct softib_cable *cable, u16 flags)
{
	open_frame(cable, 0);
	send_all(cable, flags);
}

struct writer {
	struct softib_cable *cable;
	u32 left;
	u32 crc;
};

/*
 * Appends bytes to the open frame, and opens more frames as needed. The CRC is computed over the
 * copy, because a program may change the source meanwhile.
 */
static void put(struct writer *writer, const void *from, u32 len, bool add_to_crc)
{
	struct softib_cable *cable = writer->cable;
	/* An aligned word that two frames share is read once, so that it arrives whole. */
	u32 shared_before, shared_after = 0;
	u8 shared[SOFTIB_WORD];

	while (len) {
		struct softib_frame *frame;
		u32 part;
		u8 *to;

		if (cable->framer.open->len == cable->mtu)
			open_frame(cable, writer->left);
		frame = cable->framer.open;
		to = frame->data + frame->len;
		part = min(len, cable->mtu - frame->len);
		softib_load_bytes(to, from, part);
		if (shared_after)
			memcpy(to, shared + SOFTIB_WORD - shared_after, shared_after);

		shared_before = softib_word_offset(from + part);
		shared_after = SOFTIB_WORD - shared_before;
		if (shared_before && shared_before <= part && shared_after <= len - part) {
			softib_load_bytes(shared, from + part - shared_before, SOFTIB_WORD);
			memcpy(to + part - shared_before, shared, shared_before);
		} else {
			shared_after = 0;
		}

		if (add_to_crc)
			writer->crc = softib_crc32(writer->crc, to, part);
		frame->len += part;
		writer->left -= part;
		from += part;
		len -= part;
	}
}

static noinline void write_across(struct softib_cable *cable, const struct softib_packet *packet)
{
	static const u8 padding[3];
	struct writer writer = { .cable = cable, .left = packet->length };
	u8 headers[SOFTIB_MAX_OVERHEAD];
	u32 len = softib_packet_write_headers(packet, headers);
	__le32 icrc;

	writer.crc = softib_icrc_begin_ib(headers, len);
	put(&writer, headers, len, false);
	for (u32 i = 0; i < packet->spans; i++)
		put(&writer, packet->payload[i].iov_base, packet->payload[i].iov_len, true);
	if (softib_pad_len(packet->payload_len))
		put(&writer, padding, softib_pad_len(packet->payload_len), true);
	icrc = softib_icrc_end(writer.crc ^ packet->icrc_xor);
	put(&writer, &icrc, sizeof(icrc), false);
}

static noinline void write_unparsed_across(struct softib_cable *cable,
					   const struct softib_packet *packet)
{
	struct writer writer = { .cable = cable, .left = packet->length };
	u32 done = min_t(u32, packet->length, SOFTIB_UNPARSED_HEAD);
	u8 head[SOFTIB_UNPARSED_HEAD];

	softib_unparsed_write(packet, head, done);
	put(&writer, head, done, false);
	for (const struct kvec *span = packet->payload; writer.left; span++) {
		u32 skipped = min_t(size_t, done, span->iov_len);

		put(&writer, span->iov_base + skipped, span->iov_len - skipped, false);
		done -= skipped;
	}
}

void softib_framer_write(struct softib_link *link, const struct softib_packet *packet)
{
	struct softib_cable *cable = softib_cable_of(link);
	struct softib_framer *framer = &cable->framer;

	/* An LRH is never split across frames, so the receiver knows a packet's length at once. */
	if (!framer->open || cable->mtu - framer->open->len < sizeof(struct softib_lrh))
		open_frame(cable, 0);
	framer->has_data |= !softib_is_plain_ack(packet);
	if (packet->length <= cable->mtu - framer->open->len) {
		softib_write_any_packet(packet, framer->open->data + framer->open->len);
		framer->open->len += packet->length;
	} else if (packet->is_unparsed) {
		write_unparsed_across(cable, packet);
	} else {
		write_across(cable, packet);
	}
}

/* Drop reports travel in frames of their own, which are neither numbered nor resent. */

/* Sends the reports that have been written. */
static void softib_drop_frame_flush(struct softib_cable *cable)
{
	struct softib_frame *frame = cable->drops;

	if (!frame)
		return;
	cable->drops = NULL;
	/* Data frames go first, so a destroyed QP's last ACKs arrive before reports about it. */
	softib_framer_flush(cable);
	softib_frame_finalize(frame, SOFTIB_FRAME_DROPS, 0, softib_cable_id(cable));
	softib_cable_send(cable, frame, &cable->peer.addr);
}

void softib_drop_frame_write(struct softib_link *link, const struct softib_drop_report *report)
{
	struct softib_cable *cable = softib_cable_of(link);
	struct softib_drops *drops;

	if (!cable->drops) {
		cable->drops = softib_cable_alloc(cable, sizeof(*drops));
		if (!cable->drops)
			return;
		memset(cable->drops->data, 0, sizeof(*drops));
		cable->drop_count = 0;
		softib_task_schedule(&cable->port->tx.task);
	}
	drops = (struct softib_drops *)cable->drops->data;
	drops->entries[cable->drop_count++] = (struct softib_drop_entry){
		.slid = cpu_to_be16(report->slid),
		.dlid = cpu_to_be16(report->dlid),
		.dest_qpn = cpu_to_be32(report->dest_qpn),
		.psn = cpu_to_be32(report->psn),
		.hops = report->hops,
	};
	if (cable->drop_count == SOFTIB_DROPS_PER_FRAME)
		softib_drop_frame_flush(cable);
}

/*
 * Probing. Probes are frequent while an ack or credit is awaited, which recovers from the loss of
 * the last frames of a burst. Otherwise they are infrequent, and detect a dead peer.
 */

static u64 interval(const struct softib_prober *prober)
{
	if (prober->awaited == SOFTIB_AWAIT_NOTHING)
		return prober->unanswered ? IDLE_INTERVAL / 4 : IDLE_INTERVAL;
	if (prober->without_progress >= QUICK_PROBES + LOSSLESS_DOUBLINGS)
		return QUICK_INTERVAL
		       << min_t(u32, prober->without_progress - QUICK_PROBES, DOUBLINGS);
	if (prober->since >= prober->fast_until)
		return LOSSLESS_INTERVAL;
	/* While frames arrive from the peer, its reply is probably queued behind them. */
	return min(max(prober->received_at, prober->since) - prober->since + QUICK_INTERVAL,
		   LOSSLESS_INTERVAL);
}

static bool probe(struct softib_cable *cable)
{
	if (!softib_retry_send_status(cable, SOFTIB_STATUS_PROBE))
		return false;
	softib_count(cable->port, SOFTIB_CABLE_PROBES);
	cable->prober.probe_due = false;
	return true;
}

/* Sends a probe if one is due, and returns when the next is due. May take the link down. */
static u64 run_prober(struct softib_cable *cable, enum softib_awaited awaited)
{
	struct softib_prober *prober = &cable->prober;

	if (awaited != prober->awaited) {
		prober->awaited = awaited;
		softib_prober_restart(cable);
	}

	if (awaited != SOFTIB_AWAIT_NOTHING)
		prober->busy_at = cable->port->engine->now;
	else if (cable->port->engine->now - prober->busy_at >= IDLE_INTERVAL / 2)
		softib_framer_trim(cable);

	if (cable->port->engine->now >= prober->since + interval(prober)) {
		/* Adds intervals, not elapsed time, so that a pause of this VM is not counted. */
		if (prober->unanswered)
			prober->silence += interval(prober);
		if (prober->silence >= SILENCE_LIMIT) {
			softib_cable_down(cable,
					  "link is down: the peer has not answered for 10 seconds");
			return cable->port->engine->now;
		}
		prober->unanswered = probe(cable);
		prober->without_progress++;
		prober->since = cable->port->engine->now;
	} else if (prober->probe_due) {
		probe(cable);
	}
	return prober->since + interval(prober);
}

static enum softib_awaited awaited(const struct softib_cable *cable, bool paced)
{
	const struct softib_port *port = cable->port;
	u32 waiting = port->tx.waiting_lanes & softib_port_open_vls(port);

	if (softib_retry_unacked(cable))
		return SOFTIB_AWAIT_ACK;
	/* Unsent packets wait for credit or for memory. The probe timer retries both. */
	if ((waiting && !paced) || cable->framer.initialize_due)
		return SOFTIB_AWAIT_CREDIT;
	return SOFTIB_AWAIT_NOTHING;
}

/*
 * Sends the written frames, and a status if one is due. They are held back only if another turn is
 * certain: more frames are arriving, or this turn has used up its budget.
 */
static void finish_turn(struct softib_cable *cable)
{
	if (!cable->framer.has_data && softib_retry_acks_may_wait(cable))
		return;
	if (cable->port->engine->budget > 0)
		softib_framer_flush(cable);
	if (softib_retry_owes_status(cable))
		softib_retry_send_status(cable, 0);
}

static u64 send_frames(struct softib_cable *cable)
{
	u64 pace_at, probe_at;

	if (cable->framer.initialize_due && softib_framer_reserve(&cable->link)) {
		softib_framer_signal(cable, SOFTIB_DATA_INITIALIZE);
		cable->framer.initialize_due = false;
	}
	softib_retry_resend(cable);
	pace_at = softib_port_send(cable->port);
	softib_drop_frame_flush(cable);
	finish_turn(cable);
	probe_at = run_prober(cable, awaited(cable, pace_at != SOFTIB_NEVER));
	return min(pace_at, probe_at);
}

u64 softib_cable_transmit(struct softib_link *link)
{
	struct softib_cable *cable = softib_cable_of(link);

	if (softib_cable_is_up(cable))
		return send_frames(cable);
	return softib_cable_is_enabled(cable) ? softib_training_run(cable) : SOFTIB_NEVER;
}
