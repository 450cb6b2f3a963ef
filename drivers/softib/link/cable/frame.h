/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of a cable's frames. Documentation/internals/cable.md explains each field. */
#ifndef SOFTIB_CABLE_FRAME_H
#define SOFTIB_CABLE_FRAME_H

#include <linux/kernel.h>
#include <linux/siphash.h>
#include <rdma/softib-netlink.h>

#include "carrier/carrier.h"
#include "link/port/counters.h"
#include "wire/crc32.h"
#include "wire/headers.h"

#define SOFTIB_CABLE_MAGIC	0x4942	/* "IB" */
#define SOFTIB_CABLE_VERSION	3
/* The most data frames that may be unacknowledged. Their bitmap fits into SOFTIB_BASE_MTU. */
#define SOFTIB_MAX_UNACKED	8000
/* On a cable with a key, a SipHash-2-4 of the frame follows it. */
#define SOFTIB_TAG_LEN		8

enum softib_frame_type {
	SOFTIB_FRAME_HELLO,
	SOFTIB_FRAME_GOODBYE,
	SOFTIB_FRAME_STATUS,
	SOFTIB_FRAME_DATA,
	SOFTIB_FRAME_DROPS,
	SOFTIB_FRAME_MTU_PROBE,
	SOFTIB_FRAME_TYPES
};

/* These two flags belong to every type of frame, on a cable with a key. */
#define SOFTIB_FRAME_KEYED	BIT(15)
/*
 * The sender has the higher session number. This keeps a frame from being replayed to its sender.
 */
#define SOFTIB_FRAME_HIGHER	BIT(14)

/*
 * Every frame starts with this header. @check is the complemented CRC-32 of the frame type's whole
 * header, from @magic on. In a hello, @session is the receiver's session number, or zero for any
 * receiver. In all other frames it is the XOR of both ends' session numbers.
 */
struct softib_frame_header {
	__be32 check;
	__be16 magic;
	u8 version;
	u8 type;
	__be16 length;		/* of the frame, without the tag and the carrier's padding */
	__be16 flags;
	__be32 session;
} __packed;

#define SOFTIB_HELLO_CABLED	BIT(0)	/* the sender is paired with the receiver */
#define SOFTIB_HELLO_TAKEN	BIT(1)	/* the sender does not pair with the receiver */
#define SOFTIB_HELLO_SELF_START	BIT(2)
#define SOFTIB_HELLO_STAYS	BIT(3)	/* the sender or its peer is pinned */
#define SOFTIB_HELLO_NEW	BIT(4)	/* the sender has no LID, and asks for its old one */
#define SOFTIB_HELLO_ELECTED	BIT(5)	/* the sender is an elected switch */
#define SOFTIB_HELLO_TRUNKED	BIT(6)	/* the sender is a switch with a link to another */
#define SOFTIB_HELLO_COLLIDES	BIT(7)	/* another port has the receiver's default GUID */

struct softib_hello {
	struct softib_frame_header header;
	__be64 guid;
	__be32 session;		/* the sender's session number */
	__be32 fabric;
	__be16 mtu;
	u8 node_type;
	u8 port_number;
	__be64 wanted;		/* the only GUID that the sender will pair with, or zero */
	__be64 default_guid;	/* zero if the user has chosen @guid */
	__be64 subnet;		/* the GUID of a switch or the lower GUID of a pair, or zero */
	__be16 lid;		/* the LID that the sender has or wants, or zero */
	__be16 your_lid;	/* the LID that the receiver is to have, or zero */
	__be16 supported_rates;	/* these three are a struct softib_rate_offer */
	__be16 fixed_rates;
	__be16 excluded_rates;
} __packed;

/* A goodbye frame consists of struct softib_frame_header alone. */

#define SOFTIB_STATUS_PROBE	BIT(0)	/* the receiver must send a status at once */
#define SOFTIB_STATUS_STAYS	BIT(1)	/* the sender is pinned */
#define SOFTIB_STATUS_FCTBS	BIT(2)	/* each FCTBS covers just the frames before @next_seq */

struct softib_lane_status {
	__be32 fctbs;
	__be32 fccl;
} __packed;

/* A bitmap follows, up to the frame's length. Its bit n is set if frame @ack + n has arrived. */
struct softib_status {
	struct softib_frame_header header;
	__be32 serial;		/* counts every status, data frame and MTU probe sent */
	__be32 echo;		/* the newest serial received */
	__be32 next_seq;
	__be32 ack;		/* the first frame not yet received */
	__be32 echo_delay;	/* the time since @echo arrived, in microseconds */
	__be32 mtu_probe;	/* the serial of the last MTU probe received */
	__be64 cookie;		/* random, and known only to the two ends */
	__be16 mtu;		/* the longest frame that the sender accepts now */
	__be16 reordering;	/* by how many serials a frame may be overtaken */
	struct softib_lane_status lanes[SOFTIB_DATA_VLS];
} __packed;

#define SOFTIB_DATA_INITIALIZE	BIT(0)	/* return to the Initialize state */
#define SOFTIB_DATA_MORE	BIT(1)	/* another data frame follows without waiting for a reply */
#define SOFTIB_DATA_ACK_REQ	BIT(2)	/* the receiver must not wait for more frames to ack */

/* A data frame's header. Packets follow back to back; the first and the last may be partial. */
struct softib_data {
	struct softib_frame_header header;
	__be32 serial;
	__be32 seq;
	__be32 ack;
	__be32 fccl;		/* of lane @credit_vl */
	__be16 continued;	/* bytes that belong to an earlier frame's packet */
	u8 credit_vl;
	u8 fragment;		/* zero for a whole frame */
} __packed;

/* A data frame that the path no longer carries is sent in fragments, each with its own header. */
#define SOFTIB_FRAGMENT_COUNT	GENMASK(7, 4)
#define SOFTIB_FRAGMENT_INDEX	GENMASK(3, 0)
#define SOFTIB_FRAGMENT_LEN \
	((u32)(SOFTIB_BASE_MTU - SOFTIB_TAG_LEN - sizeof(struct softib_data)))
#define SOFTIB_MAX_FRAGMENTS	8

#define SOFTIB_DROPS_PER_FRAME	16

/* The wire format of struct softib_drop_report. */
struct softib_drop_entry {
	__be16 slid;
	__be16 dlid;
	__be32 dest_qpn;
	__be32 psn;
	u8 hops;		/* zero: this entry is unused */
	u8 reserved[3];
} __packed;

struct softib_drops {
	struct softib_frame_header header;
	struct softib_drop_entry entries[SOFTIB_DROPS_PER_FRAME];
} __packed;

/* Zeros follow, up to the length that is being probed. */
struct softib_mtu_probe {
	struct softib_frame_header header;
	__be32 serial;
} __packed;

static inline struct softib_frame_header *
softib_frame_header(const struct softib_frame *frame)
{
	return (struct softib_frame_header *)frame->data;
}

static inline struct softib_data *
softib_frame_data(const struct softib_frame *frame)
{
	return (struct softib_data *)frame->data;
}

static inline u16 softib_frame_flags(const struct softib_frame *frame)
{
	return be16_to_cpu(softib_frame_header(frame)->flags);
}

/*
 * Returns the channel of a received frame, by which the carrier selects a cable: see struct
 * softib_carrier. The frame need not have been validated.
 */
u32 softib_frame_channel(const struct softib_frame *frame);
/*
 * Validates a received frame, and trims its tag and the carrier's padding. @key is NULL for a cable
 * without one. If the frame is invalid, returns false and sets @reason to the drop counter.
 */
bool softib_frame_check(struct softib_frame *frame, const siphash_key_t *key,
			enum softib_counter *reason);
/* Fills in the common header and its CRC. The type's own fields and @frame->len must be set. */
void softib_frame_finalize(struct softib_frame *frame, enum softib_frame_type type, u16 flags,
			   u32 session);
/* Appends the tag to a finalized frame, which must have room for it. */
void softib_frame_sign(struct softib_frame *frame, const siphash_key_t *key);

#endif
