/* SPDX-License-Identifier: GPL-2.0 */
/* Completion counters, which count the operations of the QPs that they are attached to. */
#ifndef SOFTIB_QUEUE_COMP_CNTR_H
#define SOFTIB_QUEUE_COMP_CNTR_H

#include <linux/atomic.h>

/* The bit numbers of enum ibv_qp_attach_comp_cntr_op. */
enum softib_cntr_op {
	SOFTIB_CNTR_SEND,
	SOFTIB_CNTR_RECV,
	SOFTIB_CNTR_RDMA_READ,
	SOFTIB_CNTR_REMOTE_RDMA_READ,
	SOFTIB_CNTR_RDMA_WRITE,
	SOFTIB_CNTR_REMOTE_RDMA_WRITE,
	SOFTIB_CNTR_OPS
};

/* Its QPs may be in any shard, and programs read and change it without the engine lock. */
struct softib_comp_cntr {
	atomic_long_t completions;
	atomic_long_t errors;
};

struct softib_qp_cntrs {
	struct softib_comp_cntr *of[SOFTIB_CNTR_OPS];
	u32 reads_unanswered;	/* the peer's READs whose last response has yet to be built */
	u32 reads_answered;	/* the others, until the QP's task has counted them */
};

/* The addition is fully ordered, so a program that sees the count sees the operation's data. */
static inline void softib_cntrs_add(struct softib_qp_cntrs *cntrs, enum softib_cntr_op op,
				    bool has_failed, u32 count)
{
	struct softib_comp_cntr *cntr = cntrs->of[op];

	if (cntr)
		atomic_long_add_return(count, has_failed ? &cntr->errors : &cntr->completions);
}

#endif
