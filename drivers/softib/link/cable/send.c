// SPDX-License-Identifier: GPL-2.0
/*
 * A cable's send path: packs packets into data frames for retry.c, and sends status frames, probes
 * and drop reports.
 */
#include <linux/bitops.h>
#include <linux/math64.h>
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
#define QUICK_PROBES	8
#define DOUBLINGS	8
#define IDLE_INTERVAL	(1ULL * NSEC_PER_SEC)
#define SILENCE_LIMIT	(10ULL * NSEC_PER_SEC)
#define REORDERING_MEMORY	(10ULL * NSEC_PER_SEC)

static void push_spare(struct softib_framer *framer, struct softib_frame *frame)
{
	if (framer->spares++)
		framer->last_spare->next = frame;
	else
		framer->spare = frame;
	framer->last_spare = frame;
}

static struct softib_frame *pop_spare(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;
	struct softib_frame *frame = framer->spare;

	cable->link.has_room = false;
	framer->spare = frame->next;
	framer->spares--;
	return frame;
}

static void free_spares(struct softib_cable *cable)
{
	while (cable->framer.spares)
		softib_cable_free(cable, pop_spare(cable));
}

void softib_framer_recycle(struct softib_cable *cable, struct softib_frame *frame)
{
	if (!cable->framer.stale && cable->carrier->ops->reclaim(cable->carrier, frame))
		push_spare(&cable->framer, frame);
	else
		softib_cable_free(cable, frame);
}

static void close_frame(struct softib_cable *cable, u16 flags)
{
	if (cable->framer.open)
		softib_retry_queue(cable, cable->framer.open, flags);
	cable->framer.open = NULL;
}

void softib_framer_set_mtu(struct softib_cable *cable, u32 size)
{
	struct softib_framer *framer = &cable->framer;

	close_frame(cable, 0);
	free_spares(cable);
	cable->link.has_room = false;
	cable->mtu = size - softib_cable_tag_len(cable);
	framer->stale = cable->retry.written - cable->retry.acked;
	framer->spares_wanted =
		DIV_ROUND_UP(SOFTIB_MAX_PACKET, cable->mtu - (u32)sizeof(struct softib_data));
}

void softib_framer_purge(struct softib_cable *cable)
{
	if (cable->framer.open)
		softib_cable_free(cable, cable->framer.open);
	if (cable->drops)
		softib_cable_free(cable, cable->drops);
	free_spares(cable);
	cable->link.has_room = false;
	cable->framer = (struct softib_framer){};
	cable->drops = NULL;
}

bool softib_framer_reserve(struct softib_link *link)
{
	struct softib_cable *cable = softib_cable_of(link);
	struct softib_framer *framer = &cable->framer;

	/* The open frame and those of the next packet will need sequence numbers too. */
	if (!softib_retry_has_room(cable) ||
	    cable->retry.written - cable->retry.acked + 1 + framer->spares_wanted >
	    SOFTIB_MAX_UNACKED)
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

/* Starts a new data frame. @left is how many bytes of the current packet remain to be written. */
static void open_frame(struct softib_cable *cable, u32 left)
{
	struct softib_frame *frame = pop_spare(cable);
	struct softib_retry *retry = &cable->retry;

	close_frame(cable, 0);
	frame->len = sizeof(struct softib_data);
	softib_frame_data(frame)->continued =
		cpu_to_be16(min(left, cable->mtu - frame->len));
	cable->framer.open = frame;
	if (retry->written - retry->next_seq >= retry->burst)
		softib_retry_send(cable);
}

/* Sends the frames that have been written. One that cannot be sent yet stays open for more. */
static void flush(struct softib_cable *cable)
{
	softib_retry_send(cable);
	if (cable->framer.open && softib_retry_has_room(cable)) {
		close_frame(cable, 0);
		softib_retry_send(cable);
	}
	if (!cable->framer.open && cable->retry.written == cable->retry.next_seq)
		cable->framer.has_data = false;
}

struct writer {
	struct softib_cable *cable;
	u32 left;
	u32 crc;
};

/* Appends bytes that fit to the open frame. The CRC is that of the copy: the source may change. */
static void append(struct writer *writer, const void *from, u32 len, bool add_to_crc)
{
	struct softib_frame *frame = writer->cable->framer.open;

	if (add_to_crc)
		writer->crc = softib_crc32_copy(writer->crc, frame->data + frame->len, from, len);
	else
		softib_load_bytes(frame->data + frame->len, from, len);
	frame->len += len;
	writer->left -= len;
}

/* Appends bytes to the open frame, and opens more frames as needed. */
static void put(struct writer *writer, const void *from, u32 len, bool add_to_crc)
{
	struct softib_cable *cable = writer->cable;

	while (len > cable->mtu - cable->framer.open->len) {
		u32 part = cable->mtu - cable->framer.open->len;
		u32 before = softib_word_offset(from + part), after = SOFTIB_WORD - before;
		u8 word[SOFTIB_WORD];

		if (before && before <= part && after <= len - part) {
			/* An aligned word that two frames share is read once, to arrive whole. */
			append(writer, from, part - before, add_to_crc);
			softib_load_bytes(word, from + part - before, SOFTIB_WORD);
			if (add_to_crc)
				writer->crc = softib_crc32(writer->crc, word, SOFTIB_WORD);
			append(writer, word, before, false);
			open_frame(cable, writer->left);
			append(writer, word + before, after, false);
			part += after;
		} else {
			append(writer, from, part, add_to_crc);
			open_frame(cable, writer->left);
		}
		from += part;
		len -= part;
	}
	append(writer, from, len, add_to_crc);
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
	flush(cable);
	softib_cable_send_to_peer(cable, frame, SOFTIB_FRAME_DROPS, 0);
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

/* Sends a status frame with this end's acks and credits. Returns false if out of memory. */
static bool send_status(struct softib_cable *cable, u16 flags)
{
	struct softib_arrivals *arrivals = &cable->arrivals;
	struct softib_lanes *lanes = &cable->port->lanes;
	u64 now = softib_cable_now(cable);
	struct softib_status *status;
	struct softib_frame *frame;

	/* FCTBS includes every packet written so far, so it is of use only once they are sent. */
	flush(cable);
	if (!cable->framer.open && cable->retry.written == cable->retry.next_seq)
		flags |= SOFTIB_STATUS_FCTBS;
	if (cable->pinned_guid)
		flags |= SOFTIB_STATUS_STAYS;
	frame = softib_cable_alloc(cable, sizeof(*status) + softib_arrivals_bitmap_len(cable));
	if (!frame)
		return false;
	if (now - arrivals->reordered_at > REORDERING_MEMORY)
		arrivals->reordering = 0;

	status = (struct softib_status *)frame->data;
	status->serial = cpu_to_be32(softib_retry_next_serial(cable));
	status->echo = cpu_to_be32(arrivals->echo);
	status->next_seq = cpu_to_be32(cable->retry.next_seq);
	status->ack = softib_arrivals_take_ack(arrivals);
	status->echo_delay = cpu_to_be32(div_u64(now - arrivals->echo_at, NSEC_PER_USEC));
	status->mtu_probe = cpu_to_be32(arrivals->mtu_probe);
	status->cookie = cpu_to_be64(cable->cookie);
	status->mtu = cpu_to_be16(cable->carrier_mtu);
	status->reordering = cpu_to_be16(arrivals->reordering);
	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
		status->lanes[vl].fctbs = cpu_to_be32(lanes->lane[vl].fctbs);
		status->lanes[vl].fccl = cpu_to_be32(softib_lanes_advertise(lanes, vl));
	}
	softib_arrivals_write_bitmap(cable, frame->data + sizeof(*status));
	arrivals->status_due = false;
	arrivals->ack_due = false;
	arrivals->unreported = 0;
	arrivals->status_at = now;
	softib_cable_send_to_peer(cable, frame, SOFTIB_FRAME_STATUS, flags);
	return true;
}

/*
 * Probing. Probes are frequent while an ack or credit is awaited, which recovers from the loss of
 * the last frames of a burst. Otherwise they are infrequent, and detect a dead peer.
 */

static u64 busy_interval(const struct softib_prober *prober)
{
	if (prober->without_progress >= QUICK_PROBES + LOSSLESS_DOUBLINGS)
		return QUICK_INTERVAL
		       << min_t(u32, prober->without_progress - QUICK_PROBES, DOUBLINGS);
	if (prober->since >= prober->fast_until)
		return LOSSLESS_INTERVAL;
	/* While frames arrive from the peer, its reply is probably queued behind them. */
	return min(max(prober->received_at, prober->since) - prober->since + QUICK_INTERVAL,
		   LOSSLESS_INTERVAL);
}

static u64 interval(const struct softib_cable *cable)
{
	const struct softib_prober *prober = &cable->prober;

	if (prober->awaited != SOFTIB_AWAIT_NOTHING)
		return max(busy_interval(prober),
			   min_t(u64, cable->cubic.rtt.srtt, QUICK_INTERVAL << DOUBLINGS));
	/*
	 * A NAT that has changed this end's port must be found out before the peer's RC gives up.
	 */
	return prober->unanswered || cable->reach == SOFTIB_REACH_ONE ? IDLE_INTERVAL / 4 :
									IDLE_INTERVAL;
}

static bool probe(struct softib_cable *cable)
{
	if (!send_status(cable, SOFTIB_STATUS_PROBE))
		return false;
	softib_count(cable->port, SOFTIB_CABLE_PROBES);
	cable->prober.probe_due = false;
	return true;
}

/* Sends a probe if one is due, and returns when the next is due. May take the link down. */
static u64 run_prober(struct softib_cable *cable, enum softib_awaited awaited)
{
	struct softib_prober *prober = &cable->prober;
	u64 now = softib_cable_now(cable);

	if (awaited != prober->awaited) {
		prober->awaited = awaited;
		softib_prober_restart(cable);
	}

	if (awaited != SOFTIB_AWAIT_NOTHING)
		prober->busy_at = now;
	else if (now - prober->busy_at >= IDLE_INTERVAL / 2)
		free_spares(cable);

	if (now >= prober->since + interval(cable)) {
		/* Adds intervals, not elapsed time, so that a pause of this VM is not counted. */
		if (prober->unanswered)
			prober->silence += interval(cable);
		if (prober->silence >= SILENCE_LIMIT) {
			softib_cable_down(cable,
					  "link is down: the peer has not answered for 10 seconds");
			return now;
		}
		prober->unanswered = probe(cable);
		prober->without_progress++;
		prober->since = now;
	} else if (prober->probe_due) {
		probe(cable);
	}
	return prober->since + interval(cable);
}

static enum softib_awaited awaited(const struct softib_cable *cable, bool paced)
{
	const struct softib_port *port = cable->port;
	u32 waiting = port->tx.waiting_lanes & softib_port_open_vls(port);

	if (cable->retry.written != cable->retry.acked || cable->path_mtu.is_awaited)
		return SOFTIB_AWAIT_ACK;
	/* Unsent packets wait for credit or for memory. The probe timer retries both. */
	if ((waiting && !paced) || cable->framer.initialize_due)
		return SOFTIB_AWAIT_CREDIT;
	return SOFTIB_AWAIT_NOTHING;
}

static bool owes_status(const struct softib_cable *cable)
{
	return cable->arrivals.status_due || cable->port->lanes.urgent;
}

/*
 * Returns true if acks may be delayed, because more frames are about to be received and a later ack
 * will cover them too.
 */
static bool acks_may_wait(const struct softib_cable *cable)
{
	const struct softib_arrivals *arrivals = &cable->arrivals;

	if (owes_status(cable) || arrivals->expected - arrivals->ack_sent >= HOLD_FRAMES)
		return false;
	if (arrivals->ack_due)
		return arrivals->unreported < HOLD_FRAMES && softib_task_is_ready(&cable->receiver);
	if (arrivals->more_since)
		return softib_cable_now(cable) - arrivals->more_since < HOLD_TIME;
	return softib_task_is_ready(&cable->receiver);
}

/*
 * Sends the written frames, and a status if one is due. They are held back only if another turn is
 * certain: more frames are arriving, or this turn has used up its budget.
 */
static void finish_turn(struct softib_cable *cable)
{
	struct softib_arrivals *arrivals = &cable->arrivals;

	if (!cable->framer.has_data && acks_may_wait(cable))
		return;
	if (cable->port->engine->budget > 0)
		flush(cable);
	/*
	 * A data frame's ack serves too, but only a status gives the peer a sample of the round
	 * trip.
	 */
	if (arrivals->ack_due && arrivals->ack_sent == arrivals->frontier &&
	    softib_cable_now(cable) - arrivals->status_at < HOLD_TIME) {
		arrivals->ack_due = false;
		arrivals->unreported = 0;
	}
	if (owes_status(cable) || arrivals->ack_due)
		send_status(cable, 0);
}

static u64 send_frames(struct softib_cable *cable)
{
	struct softib_retry *retry = &cable->retry;
	u64 pace_at, probe_at;

	if (retry->lost || retry->held_until) {
		retry->held_until = 0;
		softib_retry_send(cable);
	}
	if (cable->framer.initialize_due && softib_framer_reserve(&cable->link)) {
		open_frame(cable, 0);
		close_frame(cable, SOFTIB_DATA_INITIALIZE);
		cable->framer.has_data = true;
		cable->framer.initialize_due = false;
	}
	pace_at = softib_port_send(cable->port);
	softib_drop_frame_flush(cable);
	finish_turn(cable);
	softib_path_mtu_run(cable);
	probe_at = run_prober(cable, awaited(cable, pace_at != SOFTIB_NEVER));
	return min(min(pace_at, probe_at), retry->held_until ?: SOFTIB_NEVER);
}

u64 softib_cable_transmit(struct softib_link *link)
{
	struct softib_cable *cable = softib_cable_of(link);
	u64 due;

	if (!softib_cable_is_up(cable) && !softib_cable_is_enabled(cable))
		return SOFTIB_NEVER;
	due = softib_cable_is_up(cable) ? send_frames(cable) : softib_training_run(cable);
	if (cable->reach == SOFTIB_REACH_SEGMENT)
		due = min(due, softib_election_run(cable));
	return due;
}
