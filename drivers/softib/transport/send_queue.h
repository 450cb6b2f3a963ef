/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_TRANSPORT_SEND_QUEUE_H
#define SOFTIB_TRANSPORT_SEND_QUEUE_H

#include "transport/memory.h"
#include "transport/ring.h"

struct softib_qp;

/* What is kept of a request from its start to its completion. */
struct softib_request {
	u64 wr_id;
	u32 length;
	u32 first_psn;
	u32 end_psn;
	u32 consumer_number;	/* how many before it consume a receive */
	u8 opcode;		/* enum softib_send_opcode */
	u8 flags;
	u8 status;		/* a local error, reported when its turn comes */
};

/* A checked copy of a ring entry. */
struct softib_send_copy {
	u32 index;
	bool valid;
	u8 status;
	u32 length;
	struct softib_send_wqe wqe;
	union {
		struct softib_sge sge[SOFTIB_MAX_SGE];
		u8 data[SOFTIB_MAX_INLINE];
	};
};

struct softib_send_queue {
	struct softib_ring ring;
	struct softib_cq *cq;
	u32 max_sge;
	u32 max_inline;
	bool signal_all;

	/* Ring indices, in rising order. */
	u32 completed;
	u32 next;		/* being sent; it goes back */
	u32 started;

	u32 window;		/* how many may be started: a power of two */
	struct softib_request *requests;
	struct softib_send_copy sending;
	struct softib_send_copy reading;	/* the READ being answered */
};

int softib_sq_init(struct softib_send_queue *sq);
void softib_sq_destroy(struct softib_send_queue *sq);
void softib_sq_reset(struct softib_send_queue *sq);

/* The entry that would start next, in @sq->sending. NULL if none is posted. */
const struct softib_send_copy *softib_sq_peek(struct softib_qp *qp);
struct softib_request *softib_sq_start(struct softib_send_queue *sq);
/*
 * Brings a started request's entry into @copy, from the ring again if need be,
 * as a card does. False if its user has changed it meanwhile.
 */
bool softib_sq_recall(struct softib_qp *qp, u32 index, struct softib_send_copy *copy);
bool softib_sq_map(struct softib_qp *qp, struct softib_send_copy *copy, u32 offset,
		   u32 len, u32 access, struct softib_spans *spans);

/* Completes the oldest request. */
void softib_sq_complete(struct softib_qp *qp, enum ib_wc_status status);
void softib_sq_flush(struct softib_qp *qp);

static inline u32 softib_sq_stride(u32 max_sge, u32 max_inline)
{
	return sizeof(struct softib_send_wqe) +
	       max_t(u32, max_sge * sizeof(struct softib_sge), ALIGN(max_inline, 16));
}

static inline struct softib_request *
softib_sq_request(const struct softib_send_queue *sq, u32 index)
{
	return &sq->requests[index & (sq->window - 1)];
}

static inline bool softib_sq_is_signalled(const struct softib_send_queue *sq,
					  const struct softib_request *request)
{
	return sq->signal_all || (request->flags & SOFTIB_SEND_SIGNALED);
}

static inline bool softib_sq_is_idle(const struct softib_send_queue *sq)
{
	return sq->completed == sq->started;
}

/* Asks for a doorbell. True if a request has been posted after all. */
static inline bool softib_sq_await(struct softib_send_queue *sq)
{
	return softib_ring_await(&sq->ring, sq->completed, sq->started);
}

#endif
