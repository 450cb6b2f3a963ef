// SPDX-License-Identifier: GPL-2.0
/*
 * The sending side of link-level retry: sends a cable's data frames as congestion control allows,
 * keeps them until they are acknowledged, and resends those that are lost.
 *
 * Every transmission has its own serial number, and a status frame echoes the newest one received.
 * So each status gives a sample of the round trip, and a frame that is missing although later
 * transmissions have arrived is lost (RFC 9002, section 6.1). No timer ever causes a resend.
 */
#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "link/cable/cable.h"

#define TIME_SHIFT	10
#define MIN_BURST	4
/* The bounds of ack_interval(). */
#define MIN_ACK_EVERY	2
#define MAX_ACK_EVERY	128
/* A sender that is held back also requests a status after this long. */
#define HELD_ACK_TIME	(2 * NSEC_PER_MSEC)
/* The local queue may always hold so many of the cable's frames. It is checked this often. */
#define MIN_QUEUED	4
#define QUEUE_POLL	(500 * NSEC_PER_USEC)
/* A long frame that is lost so many times shows that the path MTU has shrunk. */
#define BLACK_HOLE_LOSSES	3
#define MAX_RESENDS	100
/* So many frames may wait for a silent peer, so that RC can use up its retries meanwhile. */
#define MAX_SILENT_FRAMES	1024
/* An older echo gives no sample, since the path may have changed between its two halves. */
#define MAX_ECHO_DELAY	(100 * NSEC_PER_MSEC)
#define LOSS_MEMORY	(10ULL * NSEC_PER_SEC)

static struct softib_sent_frame *slot_of(struct softib_retry *retry, u32 seq)
{
	return &retry->sent[seq % SOFTIB_SLOTS];
}

u32 softib_retry_next_serial(struct softib_cable *cable)
{
	struct softib_retry *retry = &cable->retry;

	retry->sent_at[++retry->serial % SOFTIB_SLOTS] = softib_cable_now(cable) >> TIME_SHIFT;
	return retry->serial;
}

/* Returns the time since @serial was sent, or at least a lower bound if that was long ago. */
static u64 age_of(const struct softib_cable *cable, u32 serial)
{
	u32 now = softib_cable_now(cable) >> TIME_SHIFT;

	return (u64)(now - cable->retry.sent_at[serial % SOFTIB_SLOTS]) << TIME_SHIFT;
}

/* Fills in the header fields that change with each transmission. */
static void stamp(struct softib_cable *cable, struct softib_frame *frame, u16 flags)
{
	struct softib_data *data = softib_frame_data(frame);
	struct softib_lanes *lanes = &cable->port->lanes;
	u16 changed = lanes->urgent ?: lanes->changed;

	data->serial = cpu_to_be32(softib_retry_next_serial(cable));
	data->ack = softib_arrivals_take_ack(&cable->arrivals);
	data->credit_vl = changed ? __ffs(changed) : 0;
	data->fccl = cpu_to_be32(softib_lanes_advertise(lanes, data->credit_vl));
	flags |= softib_frame_flags(frame) & SOFTIB_DATA_INITIALIZE;
	softib_cable_finalize(cable, frame, SOFTIB_FRAME_DATA, flags, softib_cable_id(cable));
}

/* Sends a copy of @len bytes from @offset of the packets in @sent. */
static void send_copy(struct softib_cable *cable, const struct softib_sent_frame *sent, u32 offset,
		      u32 len, u8 fragment, u16 flags)
{
	const u32 header_len = sizeof(struct softib_data);
	struct softib_frame *copy = softib_cable_alloc(cable, header_len + len);

	/* Without memory the copy is as good as lost, and a later status reveals that. */
	if (!copy)
		return;
	memcpy(copy->data, sent->frame->data, header_len);
	memcpy(copy->data + header_len, sent->frame->data + header_len + offset, len);
	softib_frame_data(copy)->fragment = fragment;
	stamp(cable, copy, flags);
	softib_cable_send(cable, copy, &cable->peer.addr);
}

static noinline void send_fragments(struct softib_cable *cable,
				    const struct softib_sent_frame *sent, u16 flags)
{
	u32 len = sent->len - sizeof(struct softib_data);
	u32 count = DIV_ROUND_UP(len, SOFTIB_FRAGMENT_LEN);

	for (u32 index = 0; index < count; index++) {
		u32 offset = index * SOFTIB_FRAGMENT_LEN;

		send_copy(cable, sent, offset, min(len - offset, SOFTIB_FRAGMENT_LEN),
			  FIELD_PREP(SOFTIB_FRAGMENT_COUNT, count) |
			  FIELD_PREP(SOFTIB_FRAGMENT_INDEX, index),
			  index + 1 < count ? SOFTIB_DATA_MORE : flags);
	}
}

static void transmit(struct softib_cable *cable, struct softib_sent_frame *sent, u16 flags)
{
	if (unlikely(sent->len > cable->mtu)) {
		send_fragments(cable, sent, flags);
	} else if (unlikely(sent->resends)) {
		send_copy(cable, sent, 0, sent->len - sizeof(struct softib_data), 0, flags);
	} else {
		stamp(cable, sent->frame, flags);
		if (softib_cable_may_send(cable, sent->frame, &cable->peer.addr))
			cable->carrier->ops->send_kept(cable->carrier, sent->frame,
						       &cable->peer.addr);
	}
	sent->serial = cable->retry.serial;
}

static struct softib_sent_frame *take_lost(struct softib_cable *cable)
{
	struct softib_retry *retry = &cable->retry;
	struct softib_sent_frame *sent;

	if (softib_before(retry->resend_seq, retry->acked))
		retry->resend_seq = retry->acked;
	while (!slot_of(retry, retry->resend_seq)->is_lost)
		retry->resend_seq++;
	sent = slot_of(retry, retry->resend_seq);
	sent->is_lost = false;
	sent->resends = min_t(u32, sent->resends + 1, U8_MAX);
	retry->lost--;
	softib_count(cable->port, SOFTIB_CABLE_RESENDS);
	trace_softib_cable_resend(cable->port->addr.guid, cable->port->number, retry->resend_seq);
	return sent;
}

/*
 * Back-pressure from the netdev's queue, where more frames would only wait. As with TCP small
 * queues, the cable keeps about a millisecond of its frames there. Other flows that keep more would
 * then take most of the link, so the cable may also match three quarters of their backlog.
 */
static u32 queue_room(struct softib_cable *cable)
{
	struct softib_tx_queue queue = cable->carrier->ops->tx_queue(cable->carrier);
	u32 own = min(queue.own, queue.total);
	u32 limit = max_t(u32, cable->cubic.rate, MIN_QUEUED) + (queue.total - own) * 3 / 4;

	return limit > own ? limit - own : 0;
}

/* Returns true if pacing or the local queue stops the next frame, and records until when. */
static bool is_held(struct softib_cable *cable)
{
	struct softib_retry *retry = &cable->retry;
	u64 now = softib_cable_now(cable);

	if (retry->held_until)
		return true;
	if (cable->cubic.next_send > now) {
		retry->held_until = cable->cubic.next_send + SOFTIB_CUBIC_SLACK / 2;
	} else if (!retry->queue_room) {
		retry->queue_room = queue_room(cable);
		retry->held_until = retry->queue_room ? 0 : now + QUEUE_POLL;
	}
	return retry->held_until;
}

static u32 frames_waiting(const struct softib_retry *retry)
{
	return retry->lost + retry->written - retry->next_seq;
}

/* Returns true if the window has room for a frame after @ahead others. */
static bool fits_window(struct softib_cable *cable, u32 ahead)
{
	if (cable->retry.in_flight + ahead < cable->cubic.cwnd)
		return true;
	cable->cubic.limited = cable->retry.in_flight + ahead;
	return false;
}

bool softib_retry_has_room(struct softib_cable *cable)
{
	struct softib_retry *retry = &cable->retry;

	if (likely(!retry->held_until && fits_window(cable, frames_waiting(retry))))
		return true;
	return softib_prober_is_silent(cable) && retry->written - retry->acked < MAX_SILENT_FRAMES;
}

/*
 * Returns after how many frames a status is requested. While the window is full, each status
 * releases a burst of that many, which a short queue must hold.
 */
static u32 ack_interval(const struct softib_cubic *cubic)
{
	bool is_full = cubic->limited && !softib_cubic_in_slow_start(cubic);

	return clamp_t(u32, cubic->cwnd / (is_full ? 8 : 2), MIN_ACK_EVERY, MAX_ACK_EVERY);
}

/* Counts a frame as in flight, and returns its flags. */
static u16 charge(struct softib_cable *cable)
{
	struct softib_retry *retry = &cable->retry;
	u64 now = softib_cable_now(cable);
	u16 flags = 0;

	if (!retry->in_flight++)
		softib_cubic_resume(&cable->cubic, now);
	softib_cubic_sent(&cable->cubic, now, retry->in_flight);
	retry->queue_room--;
	if ((frames_waiting(retry) || cable->framer.open) && retry->in_flight < cable->cubic.cwnd)
		flags |= SOFTIB_DATA_MORE;

	/* Frames that the peer's data frames have acknowledged need no status. */
	retry->unrequested = min(retry->unrequested + 1, retry->in_flight);
	if (retry->unrequested >= ack_interval(&cable->cubic) ||
	    (retry->burst < SOFTIB_BURST && retry->unrequested >= MIN_ACK_EVERY &&
	     now - retry->requested_at >= HELD_ACK_TIME)) {
		retry->unrequested = 0;
		retry->requested_at = now;
		flags |= SOFTIB_DATA_ACK_REQ;
	}
	return flags;
}

static void send_waiting(struct softib_cable *cable)
{
	struct softib_engine *engine = cable->port->engine;
	struct softib_retry *retry = &cable->retry;

	for (u32 count = 0; frames_waiting(retry) && fits_window(cable, 0); count++) {
		bool is_resend = retry->lost;
		struct softib_sent_frame *sent;

		/* The packets of a burst have been charged to the budget when they were written. */
		if (engine->budget <= 0 && (is_resend || count >= SOFTIB_BURST))
			return;
		if (is_held(cable)) {
			/*
			 * Little is written ahead of a slow link, where VL15 would wait behind it.
			 */
			retry->burst = MIN_BURST;
			return;
		}
		sent = is_resend ? take_lost(cable) : slot_of(retry, retry->next_seq++);
		transmit(cable, sent, charge(cable));
		if (is_resend || count >= SOFTIB_BURST)
			softib_engine_spend(engine, sent->len);
		retry->burst = min_t(u32, retry->burst + 1, SOFTIB_BURST);
	}
}

void softib_retry_send(struct softib_cable *cable)
{
	send_waiting(cable);
	if (cable->carrier->ops->flush)
		cable->carrier->ops->flush(cable->carrier);
}

void softib_retry_queue(struct softib_cable *cable, struct softib_frame *frame, u16 flags)
{
	struct softib_data *data = softib_frame_data(frame);
	struct softib_retry *retry = &cable->retry;

	data->header.flags = cpu_to_be16(flags);
	data->seq = cpu_to_be32(retry->written);
	data->fragment = 0;
	*slot_of(retry, retry->written++) = (struct softib_sent_frame){ frame, .len = frame->len };
}

/* Returns the number of frames released, which is zero if the peer had @sent already. */
static u32 release(struct softib_cable *cable, struct softib_sent_frame *sent)
{
	if (!sent->frame)
		return 0;
	if (sent->is_lost)
		cable->retry.lost--;
	else
		cable->retry.in_flight--;
	softib_framer_recycle(cable, sent->frame);
	sent->frame = NULL;
	sent->is_lost = false;
	return 1;
}

static void note_delivered(struct softib_cable *cable, u32 frames)
{
	if (frames)
		softib_cubic_delivered(&cable->cubic, softib_cable_now(cable), frames,
				       cable->retry.is_recovering);
}

bool softib_retry_rcv_ack(struct softib_cable *cable, u32 ack)
{
	struct softib_retry *retry = &cable->retry;
	u32 count = ack - retry->acked, released = 0;

	if (!count || count > retry->next_seq - retry->acked)
		return false;
	while (retry->acked != ack)
		released += release(cable, slot_of(retry, retry->acked++));
	cable->framer.stale -= min(cable->framer.stale, count);
	note_delivered(cable, released);
	return true;
}

static void mark_lost(struct softib_cable *cable, u32 seq)
{
	struct softib_retry *retry = &cable->retry;
	struct softib_sent_frame *sent = slot_of(retry, seq);
	u64 now = softib_cable_now(cable);

	if (!retry->lost++ || softib_before(seq, retry->resend_seq))
		retry->resend_seq = seq;
	sent->is_lost = true;
	retry->in_flight--;
	cable->prober.fast_until = now + LOSS_MEMORY;
	if (softib_cubic_lost(&cable->cubic, now, retry->is_recovering &&
			      !softib_before(retry->recovery_serial, sent->serial))) {
		retry->is_recovering = true;
		retry->recovery_serial = retry->serial;
	}
	if (sent->resends + 1 >= BLACK_HOLE_LOSSES && sent->len <= cable->mtu &&
	    sent->len + softib_cable_tag_len(cable) > SOFTIB_BASE_MTU)
		softib_path_mtu_restart(cable);
}

/*
 * A frame is lost if it has been overtaken by more frames, or for longer, than reordering explains.
 */
static bool is_overdue(const struct softib_cable *cable, u32 serial, u32 echo)
{
	return softib_before(serial, echo) &&
	       (echo - serial > cable->retry.reordering ||
		age_of(cable, serial) >= age_of(cable, echo) + softib_rtt_bound(&cable->cubic.rtt));
}

/*
 * Releases the frames in the bitmap of a status, and marks the lost ones. Returns true if it
 * released any. Congestion control learns of both in their order, by which it judges the rate of
 * loss.
 */
static bool find_losses(struct softib_cable *cable, const struct softib_frame *frame, u32 echo)
{
	const u8 *bitmap = frame->data + sizeof(struct softib_status);
	u32 bits = 8 * (frame->len - sizeof(struct softib_status));
	struct softib_retry *retry = &cable->retry;
	u32 released = 0, noted = 0;

	for (u32 n = 0; n < retry->next_seq - retry->acked; n++) {
		struct softib_sent_frame *sent = slot_of(retry, retry->acked + n);

		if (n < bits && (bitmap[n / 8] & BIT(n % 8))) {
			released += release(cable, sent);
		} else if (!sent->resends && softib_before(echo, sent->serial)) {
			break;
		} else if (sent->frame && !sent->is_lost && is_overdue(cable, sent->serial, echo)) {
			note_delivered(cable, released - noted);
			noted = released;
			mark_lost(cable, retry->acked + n);
		}
	}
	note_delivered(cable, released - noted);
	return released;
}

static void rcv_echo(struct softib_cable *cable, const struct softib_status *status)
{
	u64 delay = (u64)be32_to_cpu(status->echo_delay) * NSEC_PER_USEC;
	u16 reordering = be16_to_cpu(status->reordering);
	struct softib_retry *retry = &cable->retry;
	u32 echo = be32_to_cpu(status->echo);
	u64 now = softib_cable_now(cable);

	if (reordering > retry->reordering)
		softib_cubic_undo(&cable->cubic, now);
	retry->reordering = min_t(u16, reordering, SOFTIB_MAX_UNACKED / 2);
	if (!softib_before(retry->echo, echo) || softib_before(retry->serial, echo))
		return;
	retry->echo = echo;
	if (retry->serial - echo < SOFTIB_SLOTS && delay < MAX_ECHO_DELAY &&
	    age_of(cable, echo) > delay)
		softib_cubic_add_rtt(&cable->cubic, now, age_of(cable, echo) - delay);
}

bool softib_retry_rcv_status(struct softib_cable *cable, const struct softib_frame *frame)
{
	const struct softib_status *status = (struct softib_status *)frame->data;
	struct softib_retry *retry = &cable->retry;
	u32 ack = be32_to_cpu(status->ack);
	bool progress;

	rcv_echo(cable, status);
	progress = softib_retry_rcv_ack(cable, ack);
	/* The bitmap is relative to @ack, so it is ignored if a newer ack has overtaken it. */
	if (ack == retry->acked)
		progress |= find_losses(cable, frame, be32_to_cpu(status->echo));
	if (softib_before(retry->recovery_serial, retry->echo) && ack == retry->acked &&
	    retry->echo - retry->recovery_serial > retry->reordering)
		retry->is_recovering = false;
	if (slot_of(retry, retry->acked)->is_lost &&
	    slot_of(retry, retry->acked)->resends >= MAX_RESENDS)
		softib_cable_down(cable,
				  "link is down: short frames reach the peer and those of 1200 bytes do not; check the MTU along the way");
	return progress;
}

/*
 * A packet waits for the frames ahead of it, at a window for each round trip, and for a round trip
 * more whenever the oldest frame is lost.
 */
u64 softib_retry_delay(struct softib_link *link)
{
	struct softib_cable *cable = softib_cable_of(link);
	struct softib_retry *retry = &cable->retry;
	u32 rounds = 1 + frames_waiting(retry) / max_t(u32, retry->in_flight, MIN_QUEUED);

	if (!softib_cable_is_up(cable) || softib_prober_is_silent(cable))
		return 0;
	if (retry->acked != retry->next_seq)
		rounds += slot_of(retry, retry->acked)->resends + !!retry->lost;
	return rounds * softib_rtt_bound(&cable->cubic.rtt);
}

void softib_retry_purge(struct softib_cable *cable)
{
	struct softib_retry *retry = &cable->retry;

	for (u32 seq = retry->acked; seq != retry->written; seq++) {
		if (slot_of(retry, seq)->frame)
			softib_cable_free(cable, slot_of(retry, seq)->frame);
	}
	memset(retry, 0, sizeof(*retry));
}
