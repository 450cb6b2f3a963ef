// SPDX-License-Identifier: GPL-2.0
/* Lays packets into frames: one copy, and a CRC of that copy. */
#include <linux/string.h>

#include "link/framing.h"
#include "link/retry.h"
#include "wire/crc.h"
#include "wire/words.h"

static void push_spare(struct softib_framer *framer, struct softib_frame *frame)
{
	frame->next = framer->spare;
	framer->spare = frame;
	framer->spares++;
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

void softib_framer_recycle(struct softib_cable *cable, struct softib_frame *frame)
{
	if (cable->carrier->ops->reclaim(cable->carrier, frame))
		push_spare(&cable->framer, frame);
	else
		softib_cable_free(cable, frame);
}

void softib_framer_trim(struct softib_cable *cable)
{
	while (cable->framer.spares)
		softib_cable_free(cable, pop_spare(cable));
}

bool softib_framer_reserve(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;

	/* The full frames and the open one have no number yet. */
	if (softib_retry_unacked(cable) + framer->fulls + 1 + framer->spares_wanted >
	    softib_retry_window(cable))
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

static void send_full(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;

	for (u32 i = 0; i < framer->fulls; i++)
		softib_retry_send(cable, framer->full[i], SOFTIB_DATA_MORE);
	framer->fulls = 0;
}

static void close_frame(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;

	if (framer->open)
		framer->full[framer->fulls++] = framer->open;
	if (framer->fulls == SOFTIB_BURST)
		send_full(cable);
}

static void send_all(struct softib_cable *cable, u16 flags)
{
	send_full(cable);
	softib_retry_send(cable, cable->framer.open, flags);
	cable->framer.open = NULL;
	cable->framer.pressing = false;
}

void softib_framer_flush(struct softib_cable *cable)
{
	if (cable->framer.open)
		send_all(cable, 0);
}

/* @left bytes of the packet being written are still to come. */
static void open_frame(struct softib_cable *cable, u32 left)
{
	struct softib_framer *framer = &cable->framer;
	struct softib_frame *frame = pop_spare(cable);

	close_frame(cable);
	frame->len = sizeof(struct softib_data);
	softib_frame_data(frame)->continued =
		cpu_to_be16(min(left, cable->mtu - frame->len));
	framer->open = frame;
}

void softib_framer_signal(struct softib_cable *cable, u16 flags)
{
	open_frame(cable, 0);
	send_all(cable, flags);
}

struct writer {
	struct softib_cable *cable;
	u32 left;
	u32 crc;
};

/* The CRC reads the copy, since a user may change the source meanwhile. */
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
	icrc = softib_icrc_end(writer.crc ^ packet->damage);
	put(&writer, &icrc, sizeof(icrc), false);
}

static noinline void write_opaque_across(struct softib_cable *cable,
					 const struct softib_packet *packet)
{
	struct writer writer = { .cable = cable, .left = packet->length };
	u32 done = min_t(u32, packet->length, SOFTIB_OPAQUE_HEAD);
	u8 head[SOFTIB_OPAQUE_HEAD];

	softib_opaque_write(packet, head, done);
	put(&writer, head, done, false);
	for (const struct kvec *span = packet->payload; writer.left; span++) {
		u32 skipped = min_t(size_t, done, span->iov_len);

		put(&writer, span->iov_base + skipped, span->iov_len - skipped, false);
		done -= skipped;
	}
}

void softib_framer_write(struct softib_cable *cable, const struct softib_packet *packet)
{
	struct softib_framer *framer = &cable->framer;

	/* The LRH stays whole, so that the reader knows the length at once. */
	if (!framer->open || cable->mtu - framer->open->len < sizeof(struct softib_lrh))
		open_frame(cable, 0);
	framer->pressing |= !softib_is_plain_ack(packet);
	if (packet->length <= cable->mtu - framer->open->len) {
		softib_write_any_packet(packet, framer->open->data + framer->open->len);
		framer->open->len += packet->length;
	} else if (packet->is_opaque) {
		write_opaque_across(cable, packet);
	} else {
		write_across(cable, packet);
	}
}

void softib_framer_reset(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;

	if (framer->open)
		softib_cable_free(cable, framer->open);
	framer->open = NULL;
	while (framer->fulls)
		softib_cable_free(cable, framer->full[--framer->fulls]);
	softib_framer_trim(cable);
	framer->pressing = false;
	framer->initialize_due = false;
}
