/* SPDX-License-Identifier: GPL-2.0 */
/* The wire formats of InfiniBand's headers. */
#ifndef SOFTIB_WIRE_HEADERS_H
#define SOFTIB_WIRE_HEADERS_H

#include <linux/bits.h>
#include <linux/types.h>

#define SOFTIB_MTU		4096
#define SOFTIB_ICRC_LEN		4
#define SOFTIB_VCRC_LEN		2
/* The most bytes of a packet that are not payload, from the LRH to the ICRC. */
#define SOFTIB_MAX_OVERHEAD	124
#define SOFTIB_MAX_PACKET	(SOFTIB_MTU + SOFTIB_MAX_OVERHEAD)

#define SOFTIB_DATA_VLS		15
#define SOFTIB_VL15		15
#define SOFTIB_SLS		16

#define SOFTIB_LID_MULTICAST	0xc000
#define SOFTIB_LID_PERMISSIVE	0xffff

#define SOFTIB_PKEY_DEFAULT	0xffff
#define SOFTIB_PKEY_FULL_MEMBER	0x8000

#define SOFTIB_QPN_SMI		0
#define SOFTIB_QPN_GSI		1
#define SOFTIB_QPN_MULTICAST	0xffffff
#define SOFTIB_24_BITS		0xffffff

struct softib_lrh {
	u8 vl_version;
	u8 sl_next;
	__be16 dlid;
	__be16 words;
	__be16 slid;
} __packed;

#define SOFTIB_LRH_VL		GENMASK(7, 4)
#define SOFTIB_LRH_VERSION	GENMASK(3, 0)
#define SOFTIB_LRH_SL		GENMASK(7, 4)
#define SOFTIB_LRH_NEXT		GENMASK(1, 0)
#define SOFTIB_LRH_WORDS	GENMASK(10, 0)
#define SOFTIB_LNH_LOCAL	2
#define SOFTIB_LNH_GLOBAL	3

struct softib_gid {
	__be64 prefix;
	__be64 guid;
} __packed;

struct softib_grh {
	__be32 version_class_flow;
	__be16 payload_len;
	u8 next_header;
	u8 hop_limit;
	struct softib_gid sgid;
	struct softib_gid dgid;
} __packed;

#define SOFTIB_GRH_VERSION	GENMASK(31, 28)
#define SOFTIB_GRH_CLASS	GENMASK(27, 20)
#define SOFTIB_GRH_FLOW		GENMASK(19, 0)
#define SOFTIB_GRH_IP_VERSION	6
#define SOFTIB_GRH_NEXT_BTH	0x1b

struct softib_bth {
	u8 opcode;
	u8 flags;
	__be16 pkey;
	__be32 congestion_qpn;
	__be32 ack_psn;
} __packed;

#define SOFTIB_BTH_SOLICITED	BIT(7)
#define SOFTIB_BTH_MIGRATED	BIT(6)
#define SOFTIB_BTH_PAD		GENMASK(5, 4)
#define SOFTIB_BTH_VERSION	GENMASK(3, 0)
#define SOFTIB_BTH_CONGESTION	GENMASK(31, 24)
#define SOFTIB_BTH_FECN		BIT(31)
#define SOFTIB_BTH_BECN		BIT(30)
#define SOFTIB_BTH_ACK_REQUEST	BIT(31)

struct softib_xrceth {
	__be32 srqn;
} __packed;

struct softib_deth {
	__be32 qkey;
	__be32 source_qpn;
} __packed;

struct softib_feth {
	__be32 selectivity_placement;
} __packed;

#define SOFTIB_FETH_SELECTIVITY	GENMASK(5, 4)
#define SOFTIB_FETH_PLACEMENT	GENMASK(3, 0)
#define SOFTIB_FLUSH_RANGE	0
#define SOFTIB_FLUSH_REGION	1
#define SOFTIB_FLUSH_GLOBAL	BIT(0)
#define SOFTIB_FLUSH_PERSISTENT	BIT(1)

struct softib_reth {
	__be64 va;
	__be32 rkey;
	__be32 length;
} __packed;

struct softib_atomic_eth {
	__be64 va;
	__be32 rkey;
	__be64 swap_add;
	__be64 compare;
} __packed;

/*
 * softib's own header for masked atomics. For a fetch-and-add, @swap_add marks the top bit of each
 * field, out of which there is no carry.
 */
struct softib_atomic_masks {
	__be64 swap_add;
	__be64 compare;
} __packed;

/* softib's own header for VERIFY. @so_far is the CRC of the part already covered by responses. */
struct softib_verify_eth {
	__be32 so_far;
	__be32 expected;
} __packed;

/*
 * Each PSN of a VERIFY covers 2^SOFTIB_VERIFY_SHIFT bytes, and gets an Atomic Acknowledge with the
 * CRC so far. The last one also has SOFTIB_VERIFY_DIFFERS set if the CRC is not the expected one.
 */
#define SOFTIB_VERIFY_SHIFT	16
#define SOFTIB_VERIFY_DIFFERS	BIT_ULL(32)

struct softib_aeth {
	__be32 syndrome_msn;
} __packed;

#define SOFTIB_AETH_SYNDROME	GENMASK(31, 24)

struct softib_atomic_ack_eth {
	__be64 original;
} __packed;

struct softib_immdt {
	__be32 data;
} __packed;

struct softib_ieth {
	__be32 rkey;
} __packed;

struct softib_cnp_filler {
	u8 reserved[16];
} __packed;

#endif
