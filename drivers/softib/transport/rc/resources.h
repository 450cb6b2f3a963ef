/* SPDX-License-Identifier: GPL-2.0 */
/* Responder resources: the state that a responder keeps for each outstanding READ or atomic. */
#ifndef SOFTIB_RC_RESOURCES_H
#define SOFTIB_RC_RESOURCES_H

#include <linux/bitops.h>

/* Each reliable QP is created with this many, which is as many as most programs ask for. */
#define SOFTIB_DEFAULT_RD_ATOMIC	16

struct softib_digests {
	u32 so_far;
	u32 expected;
};

/* A response that has not been sent in full. FLUSH and ATOMIC WRITE get a zero-length READ's. */
struct softib_resp_res {
	union {
		u64 iova;
		u64 original;	/* if @is_atomic */
	};
	u32 rkey;
	union {
		u32 srq_number;
		struct softib_digests verify;	/* if @is_verify */
	};
	u32 left;		/* bytes still to send */
	u32 psn;
	u32 msn;
	bool is_atomic;
	bool is_verify;
	bool is_read;
	bool begun;		/* its first packet has been sent */
	bool replay;		/* it responds to a duplicate request */
};

/* The result of a recent atomic, saved because a duplicate must not be executed again. */
struct softib_atomic_result {
	u64 original;
	u32 psn;
};

/* Two circular buffers, which struct softib_responder indexes. */
struct softib_resp_resources {
	struct softib_resp_res *pending;
	struct softib_atomic_result *atomics;
	u32 size;		/* of each: a power of two, or zero */
};

/* May sleep, and does not need the engine lock. */
int softib_resp_resources_alloc(struct softib_resp_resources *resources, u8 max_dest_rd_atomic);
void softib_resp_resources_free(struct softib_resp_resources *resources);

/*
 * rxe and ConnectX round max_rd_atomic and max_dest_rd_atomic up to a power of two, and their
 * requesters use the rounded value. The responder therefore accepts that many.
 */
static inline u32 softib_granted_rd_atomic(u8 max_dest_rd_atomic)
{
	return max_dest_rd_atomic ? BIT(fls(max_dest_rd_atomic - 1)) : 1;
}

#endif
