// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the packets in frames, and copies nothing. Each frame says where its
 * first packet starts, so a damaged length costs no more than that frame.
 */
#include <linux/build_bug.h>

#include "link/framing.h"

static_assert(SOFTIB_PACKET_FRAMES <= SOFTIB_OPAQUE_SPANS, "each frame needs a span");

static __always_inline void deliver(struct softib_cable *cable, struct kvec *spans, u32 count)
{
	struct softib_port *port = cable->port;
	struct softib_packet *packet = &cable->deframer.packet;
	enum softib_verdict verdict = port->node_type == SOFTIB_NODE_HCA ?
				      softib_parse_ib(packet, spans, count) :
				      softib_opaque_parse(packet, spans, count);

	if (verdict)
		softib_port_refuse(port, verdict);
	else
		softib_port_deliver(port, packet);
}

void softib_deframer_reset(struct softib_cable *cable)
{
	struct softib_deframer *deframer = &cable->deframer;

	while (deframer->pieces)
		softib_cable_free(cable, deframer->frames[--deframer->pieces]);
	deframer->missing = 0;
}

static void keep_piece(struct softib_deframer *deframer,
		       struct softib_frame *frame, struct kvec span)
{
	deframer->spans[deframer->pieces] = span;
	deframer->frames[deframer->pieces++] = frame;
	deframer->missing -= span.iov_len;
}

/* True if the packet goes on beyond @frame, which is then kept. */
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

/* Likewise, for the packets that start in @frame at @offset or later. */
static bool start_packets(struct softib_cable *cable, struct softib_frame *frame,
			  u32 offset)
{
	while (offset < frame->len) {
		struct kvec span = { frame->data + offset, frame->len - offset };
		u32 length = 0;

		if (span.iov_len >= sizeof(struct softib_lrh))
			length = softib_lrh_length(span.iov_base);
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

void softib_deframer_read(struct softib_cable *cable, struct softib_frame *frame)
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
