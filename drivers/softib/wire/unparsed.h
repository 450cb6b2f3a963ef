/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A packet that a switch or a router receives from an Ethernet or UDP cable stays unparsed: only
 * its LRH is checked, and its payload is all of its bytes, from the LRH to the ICRC. So it is
 * forwarded unchanged, whatever its opcode, and only its destination checks the ICRC.
 *
 * Its GRH and BTH are decoded without checks, for routing, partition enforcement, FECN marking and
 * fault injection. Its @traits are zero. Changes to its VL, SL, LIDs, hop limit and FECN take
 * effect when it is written or fully parsed.
 */
#ifndef SOFTIB_WIRE_UNPARSED_H
#define SOFTIB_WIRE_UNPARSED_H

#include "wire/packet.h"

#define SOFTIB_UNPARSED_SPANS	5
/* The length of the headers that forwarding may read or change. */
#define SOFTIB_UNPARSED_HEAD	(sizeof(struct softib_lrh) + sizeof(struct softib_grh) + \
				 sizeof(struct softib_bth))

/* What an unparsed packet is parsed into at its destination. It borrows the same bytes. */
struct softib_parsed_packet {
	struct softib_packet packet;
	struct kvec spans[SOFTIB_UNPARSED_SPANS];
};

/*
 * Checks the LRH of the packet in @spans, and describes it in @packet as unparsed. @count is at
 * most SOFTIB_UNPARSED_SPANS.
 */
enum softib_parse_result softib_parse_lrh(struct softib_packet *packet, const struct kvec *spans,
					  u32 count);
/* Parses and validates all of the unparsed @packet, including its ICRC, into @storage. */
enum softib_parse_result softib_parse_rest(const struct softib_packet *packet,
					   struct softib_parsed_packet *storage);
/*
 * Writes the first @len bytes of an unparsed packet, with its changed fields. @len is the whole
 * length, or at least SOFTIB_UNPARSED_HEAD.
 */
void softib_unparsed_write(const struct softib_packet *packet, u8 *to, u32 len);

/* Writes a whole packet, unparsed or not. */
static inline void softib_write_any_packet(const struct softib_packet *packet, u8 *to)
{
	if (packet->is_unparsed)
		softib_unparsed_write(packet, to, packet->length);
	else
		softib_packet_write(packet, to);
}

#endif
