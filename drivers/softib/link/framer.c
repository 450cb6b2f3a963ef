// SPDX-License-Identifier: GPL-2.0
/* Lays packets into frames: one copy, and a CRC of that copy. */
#include <linux/string.h>

#include "link/framing.h"
#include "link/retry.h"
#include "wire/crc.h"

bool softib_framer_reserve(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;

	/* The full frames and the open one have no number yet. */
	if (softib_retry_unacked(cable) + framer->fulls + 1 + framer->spares_wanted > SOFTIB_WINDOW)
		return false;
	while (framer->spares < framer->spares_wanted) {
		struct softib_frame *frame = softib_cable_alloc(cable, cable->mtu);

		if (!frame)
			return false;
		framer->spare[framer->spares++] = frame;
	}
	return true;
}

static void send_full(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;

	for (u32 i = 0; i < framer->fulls; i++)
		softib_retry_send(cable, framer->full[i], 0);
	framer->fulls = 0;
}

static void close_frame(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;

	if (framer->open)
		framer->full[framer->fulls++] = framer->open;
	framer->open = NULL;
	if (framer->fulls == SOFTIB_BURST)
		send_full(cable);
}

void softib_framer_flush(struct softib_cable *cable)
{
	close_frame(cable);
	send_full(cable);
}

/* @left bytes of the packet being written are still to come. */
static void open_frame(struct softib_cable *cable, u32 left)
{
	struct softib_framer *framer = &cable->framer;
	struct softib_frame *frame = framer->spare[--framer->spares];

	close_frame(cable);
	frame->len = sizeof(struct softib_data);
	softib_frame_data(frame)->continued =
		cpu_to_be16(min(left, cable->mtu - frame->len));
	framer->open = frame;
}

void softib_framer_signal(struct softib_cable *cable, u16 flags)
{
	open_frame(cable, 0);
	send_full(cable);
	softib_retry_send(cable, cable->framer.open, flags);
	cable->framer.open = NULL;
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

	while (len) {
		struct softib_frame *frame;
		u32 part;

		if (cable->framer.open->len == cable->mtu)
			open_frame(cable, writer->left);
		frame = cable->framer.open;
		part = min(len, cable->mtu - frame->len);
		memcpy(frame->data + frame->len, from, part);
		if (add_to_crc)
			writer->crc = softib_crc32(writer->crc,
						   frame->data + frame->len, part);
		frame->len += part;
		writer->left -= part;
		from += part;
		len -= part;
	}
}

void softib_framer_write(struct softib_cable *cable,
			 const struct softib_packet *packet)
{
	static const u8 padding[3];
	struct writer writer = { .cable = cable, .left = packet->length };
	const struct softib_frame *open = cable->framer.open;
	u8 headers[SOFTIB_MAX_OVERHEAD];
	__le32 icrc;
	u32 len;

	/* The LRH stays whole, so that the reader knows the length at once. */
	if (!open || cable->mtu - open->len < sizeof(struct softib_lrh))
		open_frame(cable, 0);

	len = softib_packet_write_headers(packet, headers);
	writer.crc = softib_icrc_begin_ib(headers, len);
	put(&writer, headers, len, false);
	for (u32 i = 0; i < packet->spans; i++)
		put(&writer, packet->payload[i].iov_base,
		    packet->payload[i].iov_len, true);
	put(&writer, padding, softib_pad_len(packet->payload_len), true);
	icrc = softib_icrc_end(writer.crc);
	put(&writer, &icrc, sizeof(icrc), false);
}

void softib_framer_reset(struct softib_cable *cable)
{
	struct softib_framer *framer = &cable->framer;

	if (framer->open)
		softib_cable_free(cable, framer->open);
	framer->open = NULL;
	while (framer->fulls)
		softib_cable_free(cable, framer->full[--framer->fulls]);
	while (framer->spares)
		softib_cable_free(cable, framer->spare[--framer->spares]);
	framer->initialize_due = false;
}
