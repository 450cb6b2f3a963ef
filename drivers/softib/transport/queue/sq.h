/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue: its ring, and the module's private state for outstanding WQEs. */
#ifndef SOFTIB_QUEUE_SQ_H
#define SOFTIB_QUEUE_SQ_H

#include "transport/mr/mr.h"
#include "transport/queue/ring.h"
#include "transport/queue/wr_opcode.h"

struct softib_qp;

/* The module's record of a send WQE, from its start to its completion. */
struct softib_swqe {
	u64 wr_id;
	u32 length;
	u32 first_psn;
	u32 end_psn;
	u32 ssn;		/* count of earlier WQEs that consume a receive WQE */
	u8 opcode;		/* enum softib_send_opcode */
	u8 flags;
	u8 status;		/* a local error, reported once earlier WQEs complete */
};

/* What a masked atomic has in place of an SGE list. */
struct softib_masked_list {
	struct softib_sge result;
	struct softib_wqe_atomic masks;
};

/* A private copy of the send WQE at ring index @index. @status is the result of validating it. */
struct softib_wqe_copy {
	u32 index;
	bool is_cached;
	u8 status;
	u32 length;
	struct softib_send_wqe wqe;
	union {
		struct softib_sge sge[SOFTIB_MAX_SGE];
		u8 data[SOFTIB_MAX_INLINE];
		struct softib_masked_list masked;
	};
};

struct softib_send_queue {
	struct softib_ring ring;	/* an XRC target has none */
	struct softib_cq *cq;
	u32 max_sge;
	u32 max_inline;
	bool signal_all;
	bool is_strict;

	/* Ring indices: completed <= next <= started, modulo 2^32. */
	u32 completed;
	u32 next;		/* the WQE being sent; a retry rewinds it */
	u32 started;

	u32 max_started;		/* limit on outstanding WQEs: a power of two */
	struct softib_swqe *swqes;
	struct softib_wqe_copy tx_wqe;		/* the WQE that packets are built from */
	struct softib_wqe_copy resp_wqe;	/* the WQE that a response is scattered to */
	struct softib_delayed_index delayed_index;		/* strict mode: fetch limit */
};

int softib_sq_init(struct softib_send_queue *sq);
void softib_sq_destroy(struct softib_send_queue *sq);
void softib_sq_reset(struct softib_send_queue *sq);

void softib_sq_fetch_wqe(const struct softib_qp *qp, u32 index, struct softib_wqe_copy *copy);
/* As softib_sq_peek(), but asks for a doorbell before it returns NULL. */
const struct softib_wqe_copy *softib_sq_peek_or_request_doorbell(struct softib_qp *qp);

/* Retires the oldest outstanding WQE, and writes its CQE if it needs one. */
void softib_sq_complete(struct softib_qp *qp, enum ib_wc_status status);
/* For UC and UD: completes the oldest WQE with the error @status, and enters SQE. */
void softib_sq_fail(struct softib_qp *qp, enum ib_wc_status status);
/* Completes all WQEs with IB_WC_WR_FLUSH_ERR. False if the engine's budget ran out first. */
bool softib_sq_flush(struct softib_qp *qp);

static inline u32 softib_sq_stride(u32 max_sge, u32 max_inline)
{
	return sizeof(struct softib_send_wqe) +
	       max_t(u32, max_sge * sizeof(struct softib_sge), ALIGN(max_inline, 16));
}

static inline struct softib_swqe *
softib_sq_swqe(const struct softib_send_queue *sq, u32 index)
{
	return &sq->swqes[index & (sq->max_started - 1)];
}

static inline bool softib_sq_is_signalled(const struct softib_send_queue *sq,
					  const struct softib_swqe *swqe)
{
	return sq->signal_all || (swqe->flags & SOFTIB_SEND_SIGNALED);
}

static inline bool softib_sq_is_idle(const struct softib_send_queue *sq)
{
	return sq->completed == sq->started;
}

static inline bool softib_sq_is_full(const struct softib_send_queue *sq)
{
	return sq->started - sq->completed == sq->max_started;
}

/* Asks for a doorbell on the next post. True if an unstarted WQE is already posted. */
static inline bool softib_sq_request_doorbell(struct softib_send_queue *sq)
{
	return softib_ring_request_doorbell(&sq->ring, sq->completed, sq->started);
}

static inline bool softib_wqe_copy_has(const struct softib_wqe_copy *copy, u32 index)
{
	return copy->is_cached && copy->index == index;
}

#endif
