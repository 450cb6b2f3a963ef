/* SPDX-License-Identifier: GPL-2.0 */
/* The in-memory form of a packet, with the module's only parser and writer. */
#ifndef SOFTIB_WIRE_PACKET_H
#define SOFTIB_WIRE_PACKET_H

#include <linux/bitfield.h>
#include <linux/kernel.h>
#include <linux/uio.h>

#include "wire/aeth.h"
#include "wire/crc32.h"
#include "wire/headers.h"
#include "wire/opcode.h"
#include "wire/roce.h"

/**
 * struct softib_packet - a packet's decoded headers, and a reference to its payload
 *
 * The LRH and BTH are decoded. The GRH and the extension headers keep their wire format, and are
 * valid only if @global or @traits says so. The payload is borrowed from frames or from an MR, so a
 * callee that keeps the packet after it returns must copy the payload. wire/unparsed.h describes
 * @is_unparsed.
 */
struct softib_packet {
	const struct kvec *payload;
	u32 spans;
	u32 payload_len;
	u32 length;		/* from the first header to the ICRC */
	u32 traits;		/* softib_opcode_traits[opcode] */

	u16 dlid;
	u16 slid;
	u8 vl;
	u8 sl;
	bool global;
	bool is_unparsed;
	u8 hops;		/* switches crossed since it was built or parsed */
	u8 icrc_xor;		/* bits that a fault flips in its ICRC */

	u8 opcode;
	bool solicited;
	bool ack_request;
	bool armed;		/* MigReq is clear: the sender has an alternate path */
	bool fecn;
	bool becn;
	u16 pkey;
	u32 dest_qpn;
	u32 psn;

	struct softib_ethernet ethernet;
	struct softib_grh grh;		/* for RoCE v2, converted from the IP header */
	struct softib_xrceth xrceth;
	struct softib_deth deth;
	struct softib_feth feth;
	struct softib_reth reth;
	struct softib_atomic_eth atomic_eth;
	struct softib_atomic_masks atomic_masks;
	struct softib_verify_eth verify_eth;
	struct softib_aeth aeth;
	struct softib_atomic_ack_eth atomic_ack_eth;
	struct softib_immdt immdt;
	struct softib_ieth ieth;
	struct softib_cnp_filler cnp_filler;
};

enum softib_parse_result {
	SOFTIB_PACKET_VALID,
	SOFTIB_PACKET_BAD_LENGTH,
	SOFTIB_PACKET_BAD_HEADER,
	SOFTIB_PACKET_BAD_OPCODE,
	SOFTIB_PACKET_BAD_ICRC,
};

/*
 * These three parse and validate the packet that fills @spans, up to and including its ICRC. If it
 * is valid, they trim @spans to the payload and point @packet at them.
 */
enum softib_parse_result softib_parse_ib(struct softib_packet *packet, struct kvec *spans,
					 u32 count);
enum softib_parse_result softib_parse_roce_v1(struct softib_packet *packet, struct kvec *spans,
					      u32 count);
enum softib_parse_result softib_parse_roce_v2(struct softib_packet *packet, struct kvec *spans,
					      u32 count);

/* Computes the traits and the lengths of a packet that has been built, from its other fields. */
void softib_packet_finalize(struct softib_packet *packet);
/*
 * Writes the packet's headers to @to, which has room for SOFTIB_MAX_OVERHEAD bytes. Returns their
 * length.
 */
u32 softib_packet_write_headers(const struct softib_packet *packet, u8 *to);
/* Writes all of a packet that is not unparsed, from its first header to the ICRC. */
void softib_packet_write(const struct softib_packet *packet, u8 *to);

u32 softib_spans_length(const struct kvec *spans, u32 count);
/* Copies the first @len bytes of @spans, which hold at least that many. */
void softib_spans_read(const struct kvec *spans, void *to, u32 len);

/*
 * These two start an ICRC over the first @len bytes of a packet, which must include all of its
 * headers. Continue with softib_crc32(), and finish with softib_icrc_end().
 */
u32 softib_icrc_begin_ib(const u8 *start, u32 len);
u32 softib_icrc_begin_roce(u8 framing, const u8 *start, u32 len);

/* Returns the VCRC of @packet, which runs from the LRH to the ICRC. */
__le16 softib_vcrc(const u8 *packet, u32 len);

static inline void softib_decode_lrh(struct softib_packet *packet, const struct softib_lrh *lrh)
{
	packet->vl = FIELD_GET(SOFTIB_LRH_VL, lrh->vl_version);
	packet->sl = FIELD_GET(SOFTIB_LRH_SL, lrh->sl_next);
	packet->dlid = be16_to_cpu(lrh->dlid);
	packet->slid = be16_to_cpu(lrh->slid);
	packet->hops = 0;
	packet->global = FIELD_GET(SOFTIB_LRH_NEXT, lrh->sl_next) == SOFTIB_LNH_GLOBAL;
}

static inline void softib_decode_bth(struct softib_packet *packet, const struct softib_bth *bth)
{
	packet->opcode = bth->opcode;
	packet->solicited = bth->flags & SOFTIB_BTH_SOLICITED;
	packet->armed = !(bth->flags & SOFTIB_BTH_MIGRATED);
	packet->pkey = be16_to_cpu(bth->pkey);
	packet->dest_qpn = be32_to_cpu(bth->congestion_qpn) & SOFTIB_24_BITS;
	packet->fecn = be32_to_cpu(bth->congestion_qpn) & SOFTIB_BTH_FECN;
	packet->becn = be32_to_cpu(bth->congestion_qpn) & SOFTIB_BTH_BECN;
	packet->ack_request = be32_to_cpu(bth->ack_psn) & SOFTIB_BTH_ACK_REQUEST;
	packet->psn = be32_to_cpu(bth->ack_psn) & SOFTIB_24_BITS;
}

static inline u32 softib_pad_len(u32 payload_len)
{
	return -payload_len & 3;
}

static inline bool softib_is_plain_ack(const struct softib_packet *packet)
{
	return (packet->opcode & SOFTIB_OPCODE_OPERATION) == SOFTIB_ACKNOWLEDGE &&
	       (softib_aeth_syndrome(packet->aeth) & SOFTIB_SYNDROME_KIND) == SOFTIB_ACK;
}

static inline u32 softib_lrh_length(const struct softib_lrh *lrh)
{
	return FIELD_GET(SOFTIB_LRH_WORDS, be16_to_cpu(lrh->words)) * 4;
}

static inline bool softib_is_roce(const struct softib_packet *packet)
{
	return packet->ethernet.framing != SOFTIB_FRAMING_IB;
}

static inline u8 softib_packet_ecn(const struct softib_packet *packet)
{
	if (packet->ethernet.framing < SOFTIB_FRAMING_IPV4)
		return 0;
	return FIELD_GET(SOFTIB_GRH_CLASS, be32_to_cpu(packet->grh.version_class_flow)) &
	       SOFTIB_ECN_MASK;
}

/* A flow is the packets from one LID to one QP. Switches keep those in order. */
static inline u64 softib_flow_of(const struct softib_packet *packet)
{
	return (u64)packet->dest_qpn << 32 | (u32)packet->slid << 16 | packet->dlid;
}

static inline u16 softib_flow_dlid(u64 flow)
{
	return flow & 0xffff;
}

static inline __le32 softib_icrc_end(u32 crc)
{
	return cpu_to_le32(~crc);
}

#endif
