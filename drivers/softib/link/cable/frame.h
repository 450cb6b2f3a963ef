/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of a cable's frames. Documentation/internals/cable.md explains each field. */
#ifndef SOFTIB_CABLE_FRAME_H
#define SOFTIB_CABLE_FRAME_H

#include <linux/kernel.h>
#include <rdma/softib-netlink.h>

#include "carrier/carrier.h"
#include "link/port/counters.h"
#include "wire/crc32.h"
#include "wire/headers.h"

#define SOFTIB_CABLE_MAGIC	0x4942	/* "IB" */
#define SOFTIB_CABLE_VERSION	2
/* The most data frames that may be unacknowledged. */
#define SOFTIB_MAX_UNACKED		1024

enum softib_frame_type {
	SOFTIB_FRAME_HELLO,
	SOFTIB_FRAME_GOODBYE,
	SOFTIB_FRAME_STATUS,
	SOFTIB_FRAME_DATA,
	SOFTIB_FRAME_DROPS,
	SOFTIB_FRAME_TYPES
};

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
	__be16 length;		/* of the frame, without the carrier's padding */
	__be16 flags;
	__be32 session;
} __packed;

#define SOFTIB_HELLO_CABLED	BIT(0)	/* the sender is paired with the receiver */
#define SOFTIB_HELLO_TAKEN	BIT(1)	/* the sender is paired with another port */
#define SOFTIB_HELLO_SELF_START	BIT(2)

struct softib_hello {
	struct softib_frame_header header;
	__be64 guid;
	__be32 session;		/* the sender's session number */
	__be32 fabric;
	__be16 mtu;
	u8 node_type;
	u8 port_number;
	__be64 wanted;		/* the only GUID that the sender will pair with, or zero */
} __packed;

/* A goodbye frame consists of struct softib_frame_header alone. */

#define SOFTIB_STATUS_PROBE	BIT(0)	/* the receiver must send a status at once */
#define SOFTIB_STATUS_STAYS	BIT(1)	/* the receiver must not leave for a switch */

struct softib_lane_status {
	__be32 fctbs;
	__be32 fccl;
} __packed;

struct softib_status {
	struct softib_frame_header header;
	__be32 serial;		/* counts every status and data frame sent */
	__be32 echo;		/* the newest serial received */
	__be32 next_seq;	/* each FCTBS covers the data frames before this one */
	__be32 ack;		/* the first frame not yet received */
	u8 held[SOFTIB_MAX_UNACKED / 8];	/* bit n: frame @ack + n has been received */
	struct softib_lane_status lanes[SOFTIB_DATA_VLS];
} __packed;

#define SOFTIB_DATA_INITIALIZE	BIT(0)	/* return to the Initialize state */
#define SOFTIB_DATA_MORE	BIT(1)	/* another data frame follows without waiting for a reply */

/* A data frame's header. Packets follow back to back; the first and the last may be partial. */
struct softib_data {
	struct softib_frame_header header;
	__be32 serial;
	__be32 seq;
	__be32 ack;
	__be32 fccl;		/* of lane @credit_vl */
	__be16 continued;	/* bytes that belong to an earlier frame's packet */
	u8 credit_vl;
	u8 reserved;
} __packed;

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

/*
 * Returns the channel of a received frame, by which the carrier selects a cable: see struct
 * softib_carrier. The frame need not have been validated.
 */
u32 softib_frame_channel(const struct softib_frame *frame);
/*
 * Validates a received frame and trims the carrier's padding. If the frame is invalid, returns
 * false and sets @reason to the drop counter.
 */
bool softib_frame_check(struct softib_frame *frame, enum softib_counter *reason);

static inline u32 softib_frame_header_len(u8 type)
{
	switch (type) {
	case SOFTIB_FRAME_HELLO:
		return sizeof(struct softib_hello);
	case SOFTIB_FRAME_STATUS:
		return sizeof(struct softib_status);
	case SOFTIB_FRAME_DATA:
		return sizeof(struct softib_data);
	case SOFTIB_FRAME_DROPS:
		return sizeof(struct softib_drops);
	default:
		return sizeof(struct softib_frame_header);
	}
}

static inline __be32 softib_frame_header_crc(const struct softib_frame *frame, u8 type)
{
	const u32 start = offsetof(struct softib_frame_header, magic);

	return cpu_to_be32(~softib_crc32(~0U, frame->data + start,
					 softib_frame_header_len(type) - start));
}

/* Fills in the common header and its CRC. The type's own fields and @frame->len must be set. */
static inline void softib_frame_finalize(struct softib_frame *frame, enum softib_frame_type type,
					 u16 flags, u32 session)
{
	struct softib_frame_header *header = softib_frame_header(frame);

	header->magic = cpu_to_be16(SOFTIB_CABLE_MAGIC);
	header->version = SOFTIB_CABLE_VERSION;
	header->type = type;
	header->length = cpu_to_be16(frame->len);
	header->flags = cpu_to_be16(flags);
	header->session = cpu_to_be32(session);
	header->check = softib_frame_header_crc(frame, type);
}

#endif
