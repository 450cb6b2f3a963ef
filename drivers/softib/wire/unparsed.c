// SPDX-License-Identifier: GPL-2.0
/* Checks and writes the packets that switches and routers forward unparsed: see unparsed.h. */
#include <linux/string.h>

#include "wire/unparsed.h"

/* Returns the offset of the BTH in a packet of @length bytes, or zero if it has none. */
static u32 find_bth(const u8 *head, u32 length)
{
	const struct softib_lrh *lrh = (const struct softib_lrh *)head;
	const struct softib_grh *grh = (const struct softib_grh *)(lrh + 1);
	u8 next = FIELD_GET(SOFTIB_LRH_NEXT, lrh->sl_next);

	if (next == SOFTIB_LNH_LOCAL)
		return sizeof(*lrh);
	if (next == SOFTIB_LNH_GLOBAL && length >= SOFTIB_UNPARSED_HEAD &&
	    grh->next_header == SOFTIB_GRH_NEXT_BTH)
		return sizeof(*lrh) + sizeof(*grh);
	return 0;
}

enum softib_parse_result softib_parse_lrh(struct softib_packet *packet, const struct kvec *spans,
					  u32 count)
{
	static const struct softib_bth no_bth;
	u32 length = softib_spans_length(spans, count), bth;
	u8 head[SOFTIB_UNPARSED_HEAD];
	const struct softib_lrh *lrh = (const struct softib_lrh *)head;

	/* Length check: the shortest raw packet has five words, the size of an LRH and a BTH. */
	if (length < sizeof(*lrh) + sizeof(no_bth))
		return SOFTIB_PACKET_BAD_LENGTH;
	softib_spans_read(spans, head, min_t(u32, length, sizeof(head)));
	softib_decode_lrh(packet, lrh);
	/* PktLen must equal the received length, and cover the GRH if there is one. */
	if (softib_lrh_length(lrh) != length ||
	    (packet->global && length < sizeof(*lrh) + sizeof(packet->grh)))
		return SOFTIB_PACKET_BAD_LENGTH;
	/* LVer must be zero. */
	if (lrh->vl_version & SOFTIB_LRH_VERSION)
		return SOFTIB_PACKET_BAD_HEADER;

	if (packet->global)
		memcpy(&packet->grh, head + sizeof(*lrh), sizeof(packet->grh));
	bth = find_bth(head, length);
	softib_decode_bth(packet, bth ? (const struct softib_bth *)(head + bth) : &no_bth);
	packet->is_unparsed = true;
	packet->traits = 0;
	packet->aeth = softib_aeth(SOFTIB_ACK, 0);
	packet->payload = spans;
	packet->spans = count;
	packet->payload_len = length;
	packet->length = length;
	return SOFTIB_PACKET_VALID;
}

enum softib_parse_result softib_parse_rest(const struct softib_packet *packet,
					   struct softib_parsed_packet *storage)
{
	struct softib_packet *parsed = &storage->packet;
	enum softib_parse_result result;

	/*
	 * The parser trims spans, so it gets a copy: a multicast's other egress ports share them.
	 */
	memcpy(storage->spans, packet->payload, packet->spans * sizeof(*storage->spans));
	result = softib_parse_ib(parsed, storage->spans, packet->spans);
	parsed->vl = packet->vl;
	parsed->sl = packet->sl;
	parsed->dlid = packet->dlid;
	parsed->slid = packet->slid;
	parsed->grh.hop_limit = packet->grh.hop_limit;
	parsed->fecn = packet->fecn;
	return result;
}

void softib_unparsed_write(const struct softib_packet *packet, u8 *to, u32 len)
{
	struct softib_lrh *lrh = (struct softib_lrh *)to;
	u32 bth;

	softib_spans_read(packet->payload, to, len);
	lrh->vl_version = FIELD_PREP(SOFTIB_LRH_VL, packet->vl);
	lrh->sl_next = (lrh->sl_next & ~SOFTIB_LRH_SL) | FIELD_PREP(SOFTIB_LRH_SL, packet->sl);
	lrh->dlid = cpu_to_be16(packet->dlid);
	lrh->slid = cpu_to_be16(packet->slid);
	if (packet->global)
		((struct softib_grh *)(lrh + 1))->hop_limit = packet->grh.hop_limit;
	bth = find_bth(to, packet->length);
	if (bth && packet->fecn)
		((struct softib_bth *)(to + bth))->congestion_qpn |= cpu_to_be32(SOFTIB_BTH_FECN);
}
