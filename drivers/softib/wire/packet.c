// SPDX-License-Identifier: GPL-2.0
/* Parses, validates and writes InfiniBand and RoCE packets, and computes the ICRC and VCRC. */
#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <linux/string.h>

#include "wire/packet.h"
#include "wire/copy.h"

#define EXTENSION(field) {				\
	offsetof(struct softib_packet, field),		\
	sizeof_field(struct softib_packet, field)	\
}

#define VCRC_POLYNOMIAL	0xd008	/* x^16 + x^12 + x^3 + x + 1, reflected */

static const struct extension {
	u8 offset;
	u8 len;
} extensions[SOFTIB_EXTENSIONS] = {
	[SOFTIB_XRCETH]		= EXTENSION(xrceth),
	[SOFTIB_DETH]		= EXTENSION(deth),
	[SOFTIB_FETH]		= EXTENSION(feth),
	[SOFTIB_RETH]		= EXTENSION(reth),
	[SOFTIB_ATOMIC_ETH]	= EXTENSION(atomic_eth),
	[SOFTIB_ATOMIC_MASKS]	= EXTENSION(atomic_masks),
	[SOFTIB_VERIFY_ETH]	= EXTENSION(verify_eth),
	[SOFTIB_AETH]		= EXTENSION(aeth),
	[SOFTIB_ATOMIC_ACK_ETH]	= EXTENSION(atomic_ack_eth),
	[SOFTIB_IMMDT]		= EXTENSION(immdt),
	[SOFTIB_IETH]		= EXTENSION(ieth),
	[SOFTIB_CNP_FILLER]	= EXTENSION(cnp_filler),
};

/* Takes the next extension header out of the set @left, which is not empty. */
static const struct extension *next_extension(u32 *left)
{
	const struct extension *extension = &extensions[__ffs(*left)];

	*left &= *left - 1;
	return extension;
}

/* Extension headers are only a few words long, so a loop is cheaper than a call of memcpy(). */
static __always_inline void copy_extension(u8 *to, const u8 *from, u32 len)
{
	for (u32 done = 0; done < len; done += sizeof(u32))
		memcpy(to + done, from + done, sizeof(u32));
}

struct parser {
	const u8 *head;		/* the start of the packet, contiguous for all of its headers */
	u32 offset;
	u32 length;
};

void softib_spans_read(const struct kvec *spans, void *to, u32 len)
{
	for (; len; spans++) {
		u32 part = min_t(size_t, len, spans->iov_len);

		softib_load_bytes(to, spans->iov_base, part);
		to += part;
		len -= part;
	}
}

u32 softib_spans_length(const struct kvec *spans, u32 count)
{
	u32 length = 0;

	while (count--)
		length += spans++->iov_len;
	return length;
}

/* Headers may straddle spans, so this copies them to @head and returns a parser of the copy. */
static struct parser parser_of_copy(u8 *head, const struct kvec *spans, u32 count)
{
	u32 length = softib_spans_length(spans, count);

	softib_spans_read(spans, head, min_t(u32, length, SOFTIB_MAX_OVERHEAD));
	return (struct parser){ .head = head, .length = length };
}

/* The next header, or NULL if the packet is too short for it and an ICRC. */
static const void *pull_header(struct parser *parser, u32 len)
{
	const void *header = parser->head + parser->offset;

	if (parser->offset + len + SOFTIB_ICRC_LEN > parser->length)
		return NULL;
	parser->offset += len;
	return header;
}

/* Moves the last @len bytes of the packet's spans into @to. */
static void cut_tail(struct softib_packet *packet, struct kvec *spans, u8 *to,
		     u32 len)
{
	while (len) {
		struct kvec *last = &spans[packet->spans - 1];
		u32 part = min_t(size_t, len, last->iov_len);

		len -= part;
		last->iov_len -= part;
		memcpy(to + len, last->iov_base + last->iov_len, part);
		if (!last->iov_len)
			packet->spans--;
	}
}

static void cut_head(struct softib_packet *packet, struct kvec *spans, u32 len)
{
	while (packet->spans && len >= spans->iov_len) {
		len -= spans->iov_len;
		spans++;
		packet->spans--;
	}
	if (len) {
		spans->iov_base += len;
		spans->iov_len -= len;
	}
	packet->payload = spans;
}

static __always_inline enum softib_parse_result parse_transport(struct parser *parser,
								struct softib_packet *packet)
{
	const struct softib_bth *bth = pull_header(parser, sizeof(*bth));
	u32 left, rest, pad;

	if (!bth)
		return SOFTIB_PACKET_BAD_LENGTH;
	/* The BTH's TVer must be zero. */
	if (bth->flags & SOFTIB_BTH_VERSION)
		return SOFTIB_PACKET_BAD_HEADER;
	softib_decode_bth(packet, bth);
	packet->traits = softib_opcode_traits[bth->opcode];
	/* A packet with a reserved or unsupported opcode is dropped, with no NAK. */
	if (!packet->traits)
		return SOFTIB_PACKET_BAD_OPCODE;

	for (left = packet->traits & SOFTIB_OP_EXTENSIONS; left;) {
		const struct extension *extension = next_extension(&left);
		const void *header = pull_header(parser, extension->len);

		if (!header)
			return SOFTIB_PACKET_BAD_LENGTH;
		copy_extension((u8 *)packet + extension->offset, header, extension->len);
	}

	rest = parser->length - parser->offset - SOFTIB_ICRC_LEN;
	pad = FIELD_GET(SOFTIB_BTH_PAD, bth->flags);
	/*
	 * The padded payload must be whole words, cover PadCnt and fit the largest MTU. It must be
	 * empty if the opcode carries no payload.
	 */
	if (rest % 4 || rest < pad || rest > SOFTIB_MTU ||
	    (rest && !(packet->traits & SOFTIB_OP_PAYLOAD)))
		return SOFTIB_PACKET_BAD_LENGTH;
	packet->payload_len = rest - pad;
	packet->length = parser->length;
	return SOFTIB_PACKET_VALID;
}

/* Trims @spans to the payload and checks the ICRC. @crc is the CRC of the headers. */
static enum softib_parse_result check_body(const struct parser *parser,
					   struct softib_packet *packet, struct kvec *spans,
					   u32 count, u32 crc)
{
	u32 pad = softib_pad_len(packet->payload_len);
	u8 tail[3 + SOFTIB_ICRC_LEN];
	__le32 icrc;

	packet->spans = count;
	cut_tail(packet, spans, tail, pad + SOFTIB_ICRC_LEN);
	cut_head(packet, spans, parser->offset);
	for (u32 i = 0; i < packet->spans; i++)
		crc = softib_crc32(crc, packet->payload[i].iov_base,
				   packet->payload[i].iov_len);
	if (pad)
		crc = softib_crc32(crc, tail, pad);

	icrc = softib_icrc_end(crc);
	if (memcmp(&icrc, tail + pad, sizeof(icrc)))
		return SOFTIB_PACKET_BAD_ICRC;
	return SOFTIB_PACKET_VALID;
}

static enum softib_parse_result parse_grh(struct parser *parser, struct softib_packet *packet)
{
	const struct softib_grh *grh = pull_header(parser, sizeof(*grh));
	u32 version;

	/* The GRH's PayLen must equal the bytes that follow it, including the ICRC. */
	if (!grh ||
	    be16_to_cpu(grh->payload_len) != parser->length - parser->offset)
		return SOFTIB_PACKET_BAD_LENGTH;
	version = FIELD_GET(SOFTIB_GRH_VERSION,
			    be32_to_cpu(grh->version_class_flow));
	/* IPVer must be 6 and NxtHdr must name a BTH. A packet on VL15 may not have a GRH. */
	if (version != SOFTIB_GRH_IP_VERSION ||
	    grh->next_header != SOFTIB_GRH_NEXT_BTH || packet->vl == SOFTIB_VL15)
		return SOFTIB_PACKET_BAD_HEADER;
	packet->grh = *grh;
	return SOFTIB_PACKET_VALID;
}

static __always_inline enum softib_parse_result parse_routing(struct parser *parser,
							      struct softib_packet *packet)
{
	const struct softib_lrh *lrh = pull_header(parser, sizeof(*lrh));
	u8 next;

	/* The LRH's PktLen must equal the received length. */
	if (!lrh || softib_lrh_length(lrh) != parser->length)
		return SOFTIB_PACKET_BAD_LENGTH;
	next = FIELD_GET(SOFTIB_LRH_NEXT, lrh->sl_next);
	/* LVer must be zero. Raw packets (LNH 0 and 1) are not supported. */
	if ((lrh->vl_version & SOFTIB_LRH_VERSION) || next < SOFTIB_LNH_LOCAL)
		return SOFTIB_PACKET_BAD_HEADER;
	softib_decode_lrh(packet, lrh);
	packet->is_unparsed = false;
	return packet->global ? parse_grh(parser, packet) : SOFTIB_PACKET_VALID;
}

static enum softib_parse_result parse_ib_headers(struct parser *parser,
						 struct softib_packet *packet)
{
	return parse_routing(parser, packet) ?: parse_transport(parser, packet);
}

static noinline enum softib_parse_result parse_ib_pieces(struct softib_packet *packet,
							 struct kvec *spans, u32 count)
{
	u8 head[SOFTIB_MAX_OVERHEAD];
	struct parser parser = parser_of_copy(head, spans, count);

	return parse_ib_headers(&parser, packet) ?:
	       check_body(&parser, packet, spans, count, softib_icrc_begin_ib(head, parser.offset));
}

enum softib_parse_result softib_parse_ib(struct softib_packet *packet, struct kvec *spans,
					 u32 count)
{
	enum softib_parse_result result;
	struct parser parser;
	u32 covered;
	__le32 icrc;

	if (count != 1)
		return parse_ib_pieces(packet, spans, count);
	parser = (struct parser){ .head = spans->iov_base, .length = spans->iov_len };
	result = parse_ib_headers(&parser, packet);
	if (result)
		return result;

	covered = parser.length - SOFTIB_ICRC_LEN;
	memcpy(&icrc, parser.head + covered, sizeof(icrc));
	if (icrc != softib_icrc_end(softib_icrc_begin_ib(parser.head, covered)))
		return SOFTIB_PACKET_BAD_ICRC;
	*spans = (struct kvec){ spans->iov_base + parser.offset, packet->payload_len };
	packet->payload = spans;
	packet->spans = !!packet->payload_len;
	return SOFTIB_PACKET_VALID;
}

static enum softib_parse_result parse_ip_udp(struct parser *parser, struct softib_packet *packet)
{
	const struct softib_udp *udp;
	u32 ip_length;
	bool is_valid;

	if (parser->length && softib_is_ipv4(parser->head)) {
		const struct softib_ipv4 *ip = pull_header(parser, sizeof(*ip));

		if (!ip)
			return SOFTIB_PACKET_BAD_LENGTH;
		ip_length = be16_to_cpu(ip->length);
		is_valid = ip->protocol == SOFTIB_IP_PROTOCOL_UDP;
		packet->ethernet.framing = SOFTIB_FRAMING_IPV4;
		packet->grh = softib_grh_of_ipv4(ip);
	} else {
		/* A GRH has the layout of an IPv6 header. */
		const struct softib_grh *ip = pull_header(parser, sizeof(*ip));

		if (!ip)
			return SOFTIB_PACKET_BAD_LENGTH;
		ip_length = sizeof(*ip) + be16_to_cpu(ip->payload_len);
		is_valid = parser->head[0] >> 4 == SOFTIB_GRH_IP_VERSION &&
			ip->next_header == SOFTIB_IP_PROTOCOL_UDP;
		packet->ethernet.framing = SOFTIB_FRAMING_IPV6;
		packet->grh = *ip;
	}

	udp = pull_header(parser, sizeof(*udp));
	/* The IP and UDP lengths must both agree with the received length. */
	if (!udp || ip_length != parser->length ||
	    be16_to_cpu(udp->length) != ip_length - parser->offset + sizeof(*udp))
		return SOFTIB_PACKET_BAD_LENGTH;
	/* RoCE v2 is UDP to port 4791, directly after the IP header. */
	if (!is_valid || be16_to_cpu(udp->dest_port) != SOFTIB_ROCE_UDP_PORT)
		return SOFTIB_PACKET_BAD_HEADER;
	packet->ethernet.source_port = be16_to_cpu(udp->source_port);
	packet->grh.payload_len = cpu_to_be16(parser->length - parser->offset);
	return SOFTIB_PACKET_VALID;
}

static enum softib_parse_result parse_roce(struct softib_packet *packet, struct kvec *spans,
					   u32 count, bool is_v1)
{
	u8 head[SOFTIB_MAX_OVERHEAD];
	struct parser parser = parser_of_copy(head, spans, count);

	*packet = (struct softib_packet){
		.global = true,
		.ethernet.framing = SOFTIB_FRAMING_ROCE_V1,
	};
	return (is_v1 ? parse_grh(&parser, packet) : parse_ip_udp(&parser, packet)) ?:
	       parse_transport(&parser, packet) ?:
	       check_body(&parser, packet, spans, count,
			  softib_icrc_begin_roce(packet->ethernet.framing, head, parser.offset));
}

enum softib_parse_result softib_parse_roce_v1(struct softib_packet *packet, struct kvec *spans,
					      u32 count)
{
	return parse_roce(packet, spans, count, true);
}

enum softib_parse_result softib_parse_roce_v2(struct softib_packet *packet, struct kvec *spans,
					      u32 count)
{
	return parse_roce(packet, spans, count, false);
}

void softib_packet_finalize(struct softib_packet *packet)
{
	u32 len = sizeof(struct softib_bth) + packet->payload_len +
		  softib_pad_len(packet->payload_len) + SOFTIB_ICRC_LEN;

	packet->hops = 0;
	packet->traits = softib_opcode_traits[packet->opcode];
	for (u32 left = packet->traits & SOFTIB_OP_EXTENSIONS; left;)
		len += next_extension(&left)->len;
	if (packet->global) {
		packet->grh.payload_len = cpu_to_be16(len);
		len += softib_network_len(packet->ethernet.framing);
	}
	packet->length = len + (softib_is_roce(packet) ? 0 : sizeof(struct softib_lrh));
}

static u32 write_routing(const struct softib_packet *packet, u8 *to)
{
	struct softib_lrh *lrh = (struct softib_lrh *)to;

	lrh->vl_version = FIELD_PREP(SOFTIB_LRH_VL, packet->vl);
	lrh->sl_next = FIELD_PREP(SOFTIB_LRH_SL, packet->sl) |
		       (packet->global ? SOFTIB_LNH_GLOBAL : SOFTIB_LNH_LOCAL);
	lrh->dlid = cpu_to_be16(packet->dlid);
	lrh->words = cpu_to_be16(packet->length / 4);
	lrh->slid = cpu_to_be16(packet->slid);
	if (!packet->global)
		return sizeof(*lrh);
	memcpy(to + sizeof(*lrh), &packet->grh, sizeof(packet->grh));
	return sizeof(*lrh) + sizeof(packet->grh);
}

static u32 write_transport(const struct softib_packet *packet, u8 *to)
{
	struct softib_bth *bth = (struct softib_bth *)to;
	u32 len = sizeof(*bth);

	bth->opcode = packet->opcode;
	bth->flags = (packet->armed ? 0 : SOFTIB_BTH_MIGRATED) |
		     FIELD_PREP(SOFTIB_BTH_PAD, softib_pad_len(packet->payload_len)) |
		     (packet->solicited ? SOFTIB_BTH_SOLICITED : 0);
	bth->pkey = cpu_to_be16(packet->pkey);
	bth->congestion_qpn = cpu_to_be32(packet->dest_qpn | (packet->fecn ? SOFTIB_BTH_FECN : 0) |
					  (packet->becn ? SOFTIB_BTH_BECN : 0));
	bth->ack_psn = cpu_to_be32(packet->psn |
				   (packet->ack_request ? SOFTIB_BTH_ACK_REQUEST : 0));

	for (u32 left = packet->traits & SOFTIB_OP_EXTENSIONS; left;) {
		const struct extension *extension = next_extension(&left);

		copy_extension(to + len, (const u8 *)packet + extension->offset, extension->len);
		len += extension->len;
	}
	return len;
}

u32 softib_packet_write_headers(const struct softib_packet *packet, u8 *to)
{
	u32 len = softib_is_roce(packet) ? softib_roce_write_network(packet, to) :
					   write_routing(packet, to);

	return len + write_transport(packet, to + len);
}

/* The ICRC is computed over the copy, because a program may change the source meanwhile. */
void softib_packet_write(const struct softib_packet *packet, u8 *to)
{
	u32 covered = packet->length - SOFTIB_ICRC_LEN;
	u32 done = softib_packet_write_headers(packet, to);
	__le32 icrc;
	u32 crc;

	crc = softib_is_roce(packet) ? softib_icrc_begin_roce(packet->ethernet.framing, to, done) :
				       softib_icrc_begin_ib(to, done);
	for (u32 i = 0; i < packet->spans; i++) {
		const struct kvec *span = &packet->payload[i];

		crc = softib_crc32_copy(crc, to + done, span->iov_base, span->iov_len);
		done += span->iov_len;
	}
	if (done != covered) {
		/* Zero the longest possible padding. The ICRC overwrites any excess. */
		memset(to + done, 0, 3);
		crc = softib_crc32(crc, to + done, covered - done);
	}
	icrc = softib_icrc_end(crc ^ packet->icrc_xor);
	memcpy(to + covered, &icrc, sizeof(icrc));
}

/*
 * The invariant CRC (ICRC) and the variant CRC (VCRC). For the ICRC, the fields that may change in
 * transit are replaced by ones.
 */

static u8 *mask_whole_lrh(u8 *at)
{
	memset(at, 0xff, sizeof(struct softib_lrh));
	return at + sizeof(struct softib_lrh);
}

static u8 *mask_grh(u8 *at)
{
	struct softib_grh *grh = (struct softib_grh *)at;

	grh->version_class_flow |= cpu_to_be32(SOFTIB_GRH_CLASS | SOFTIB_GRH_FLOW);
	grh->hop_limit = 0xff;
	return at + sizeof(*grh);
}

static u8 *mask_ipv4(u8 *at)
{
	struct softib_ipv4 *ip = (struct softib_ipv4 *)at;

	ip->tos = 0xff;
	ip->ttl = 0xff;
	ip->checksum = cpu_to_be16(0xffff);
	return at + sizeof(*ip);
}

static u8 *mask_udp(u8 *at)
{
	struct softib_udp *udp = (struct softib_udp *)at;

	udp->checksum = cpu_to_be16(0xffff);
	return at + sizeof(*udp);
}

static void mask_bth(u8 *at)
{
	struct softib_bth *bth = (struct softib_bth *)at;

	bth->congestion_qpn |= cpu_to_be32(SOFTIB_BTH_CONGESTION);
}

/*
 * Adjusts @crc as if the bits @mask were set in @byte, the next byte of input. That byte is XORed
 * into the CRC's low bits, so no masked copy is needed.
 */
static u32 mask_next(u32 crc, u8 byte, u8 mask)
{
	return crc ^ (mask & ~byte);
}

u32 softib_icrc_begin_ib(const u8 *start, u32 len)
{
	const u32 congestion = sizeof(struct softib_lrh) +
			       offsetof(struct softib_bth, congestion_qpn);
	const struct softib_lrh *lrh = (const struct softib_lrh *)start;
	u32 crc;

	/* With a GRH the whole LRH is masked, so the ICRC is the same as RoCE v1's. */
	if (FIELD_GET(SOFTIB_LRH_NEXT, lrh->sl_next) == SOFTIB_LNH_GLOBAL)
		return softib_icrc_begin_roce(SOFTIB_FRAMING_ROCE_V1, start + sizeof(*lrh),
					      len - sizeof(*lrh));
	crc = softib_crc32(mask_next(~0U, lrh->vl_version, SOFTIB_LRH_VL), start, congestion);
	return softib_crc32(mask_next(crc, start[congestion], 0xff), start + congestion,
			    len - congestion);
}

/* RoCE has no LRH, but its ICRC starts with eight bytes of ones in place of one. */
u32 softib_icrc_begin_roce(u8 framing, const u8 *start, u32 len)
{
	u32 head = softib_network_len(framing) + sizeof(struct softib_bth);
	u8 masked[sizeof(struct softib_lrh) + sizeof(struct softib_grh) +
		  sizeof(struct softib_udp) + sizeof(struct softib_bth)];
	u8 *at = mask_whole_lrh(masked);

	memcpy(at, start, head);
	at = framing == SOFTIB_FRAMING_IPV4 ? mask_ipv4(at) : mask_grh(at);
	mask_bth(framing == SOFTIB_FRAMING_ROCE_V1 ? at : mask_udp(at));
	return softib_crc32(softib_crc32(~0U, masked, sizeof(struct softib_lrh) + head),
			    start + head, len - head);
}

/* Computed bit by bit, because only captures need a VCRC. Cables rely on Ethernet's FCS. */
__le16 softib_vcrc(const u8 *packet, u32 len)
{
	u16 crc = 0xffff;

	while (len--) {
		crc ^= *packet++;
		for (int bit = 0; bit < 8; bit++)
			crc = (crc >> 1) ^ (crc & 1 ? VCRC_POLYNOMIAL : 0);
	}
	return cpu_to_le16(crc ^ 0xffff);
}
