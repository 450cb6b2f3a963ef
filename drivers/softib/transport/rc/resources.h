/* SPDX-License-Identifier: GPL-2.0 */
/* Responder resources: what an RC QP keeps for each READ or atomic that its peer has under way. */
#ifndef SOFTIB_RC_RESOURCES_H
#define SOFTIB_RC_RESOURCES_H

#include <linux/bitops.h>

/* Every reliable QP starts with so many, which is all that most programs ask for. */
#define SOFTIB_DEFAULT_RD_ATOMIC	16

struct softib_digests {
	u32 so_far;
	u32 expected;
};

/* An answer that the responder has yet to send in full. FLUSH gets an empty READ's. */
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
	u32 left;
	u32 psn;
	u32 msn;
	bool is_atomic;
	bool is_verify;
	bool begun;
	bool replay;
};

/* The result of a recent atomic, since a repeated one must not run again. */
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

/* May sleep, and needs no ownership. */
int softib_resp_resources_alloc(struct softib_resp_resources *resources, u8 max_dest_rd_atomic);
void softib_resp_resources_free(struct softib_resp_resources *resources);

/* rxe and ConnectX round both limits up to a power of two, and their requesters use all of it. */
static inline u32 softib_granted_rd_atomic(u8 max_dest_rd_atomic)
{
	return max_dest_rd_atomic ? BIT(fls(max_dest_rd_atomic - 1)) : 1;
}

#endif
