/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause) */
/* The packet capture records that SOFTIB_CMD_CAPTURE_READ returns. */
#ifndef SOFTIB_CAPTURE_H
#define SOFTIB_CAPTURE_H

#include <linux/types.h>

#define SOFTIB_CAPTURE_BUFFER	(16 << 20)	/* bytes of records that wait to be read */
#define SOFTIB_CAPTURE_REPLY	(32 << 10)	/* no reply is longer */

enum softib_record_kind {
	SOFTIB_RECORD_IB,		/* from the LRH to the VCRC */
	SOFTIB_RECORD_ROCE_V1,		/* from the GRH to the ICRC */
	SOFTIB_RECORD_IPV4,		/* from the IP header to the ICRC */
	SOFTIB_RECORD_IPV6,
	SOFTIB_RECORD_FLOW_CONTROL,	/* six bytes, with the counters cut to 12 bits */
};

enum softib_direction {
	SOFTIB_SENT,
	SOFTIB_RECEIVED,
	SOFTIB_LOOPED,			/* from the port to itself */
};

/* The header of a record. In a netlink attribute it is aligned to four bytes only. */
struct softib_record {
	__aligned_u64 time;	/* CLOCK_REALTIME, in nanoseconds */
	__u16 length;		/* of the packet that follows */
	__u8 kind;		/* enum softib_record_kind */
	__u8 direction;		/* enum softib_direction */
	__u8 port;
	__u8 reserved[3];
};

#endif /* SOFTIB_CAPTURE_H */
