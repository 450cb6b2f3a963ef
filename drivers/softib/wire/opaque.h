/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A packet that a switch or a router takes from a cable is opaque: only its LRH is checked, and its
 * payload is all of its bytes, from the LRH to the ICRC. So it leaves as it came, whatever its
 * opcode, and only its destination checks the ICRC.
 *
 * Its GRH and BTH are decoded unchecked, for routes, partitions, marks and faults. It has no
 * traits. Changes to the fields that the ICRC leaves out take effect when it is written or opened.
 */
#ifndef SOFTIB_WIRE_OPAQUE_H
#define SOFTIB_WIRE_OPAQUE_H

#include "wire/packet.h"

#define SOFTIB_OPAQUE_SPANS	5
/* The headers that hold those fields. */
#define SOFTIB_OPAQUE_HEAD	(sizeof(struct softib_lrh) + sizeof(struct softib_grh) + \
				 sizeof(struct softib_bth))

/* What an opaque packet is parsed into at its destination. It borrows the same bytes. */
struct softib_parsed_packet {
	struct softib_packet packet;
	struct kvec spans[SOFTIB_OPAQUE_SPANS];
};

/* @count is SOFTIB_OPAQUE_SPANS at most. */
enum softib_parse_result softib_opaque_parse(struct softib_packet *packet, const struct kvec *spans,
					     u32 count);
enum softib_parse_result softib_opaque_parse_fully(const struct softib_packet *packet,
						   struct softib_parsed_packet *storage);
/* Writes its first @len bytes: all of them, or SOFTIB_OPAQUE_HEAD at least. */
void softib_opaque_write(const struct softib_packet *packet, u8 *to, u32 len);

/* Writes all of a packet of either kind. */
static inline void softib_write_any_packet(const struct softib_packet *packet, u8 *to)
{
	if (packet->is_opaque)
		softib_opaque_write(packet, to, packet->length);
	else
		softib_packet_write(packet, to);
}

#endif
