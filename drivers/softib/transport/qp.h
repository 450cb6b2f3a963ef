/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A queue pair.
 *
 *   qp.c          its life, and its task
 *   qp_state.c    its states and attributes
 *   send_queue.c  requests, from the ring to their completions
 *   recv_queue.c  receives, likewise
 *   datagram.c    the UD service
 *   rc.h          the RC service
 */
#ifndef SOFTIB_TRANSPORT_QP_H
#define SOFTIB_TRANSPORT_QP_H

#include "transport/cq.h"
#include "transport/hca.h"
#include "transport/recv_queue.h"
#include "transport/send_queue.h"

/* PSNs here are 32-bit counters: see wire/serial.h. */
struct softib_requester {
	u32 acked_psn;		/* the first not acknowledged */
	u32 next_psn;		/* the next to send; it goes back */
	u32 fresh_psn;		/* the first never sent */
	u32 asked_psn;		/* acknowledgment was requested up to here */
	u32 free_psn;		/* the first that no request owns */

	/* These count the requests that consume a receive. */
	u32 consumers_started;
	u32 consumers_completed;
	u32 consumer_limit;
	bool credits_unlimited;
	bool after_rnr;		/* the next consumer probes, whatever the credit */
	bool probing;		/* nothing follows until all is acknowledged */

	bool recovering;	/* went back, and has seen no progress since */
	u8 reads;		/* started and not completed */
	u8 retries_left;
	u8 rnr_retries_left;
	u64 ack_deadline;	/* each is zero while it does not run */
	u64 rnr_ends;
};

/* A READ that the responder has yet to answer in full. */
struct softib_read {
	u64 iova;
	u32 rkey;
	u32 left;
	u32 psn;
	u32 msn;
	bool begun;
	bool replay;
};

struct softib_responder {
	u32 expected_psn;
	u32 msn;
	bool established;

	u32 message;		/* SOFTIB_OP_SEND or _WRITE while one is open */
	u32 received;		/* bytes of it */
	u64 iova;
	u32 rkey;
	u32 length;

	bool awaits_resend;	/* has sent a NAK, and drops what is ahead */
	bool ack_due;
	u8 syndrome;
	u32 nak_psn;
	bool credit_owed;	/* has advertised none */

	u8 first_read;
	u8 read_count;
	struct softib_read reads[SOFTIB_MAX_READS];
	bool answered_last;	/* READ responses and requests take turns */
};

struct softib_linger {
	u64 ends;		/* zero until the ring is found empty */
	u8 burst;		/* posts in a row that waited for nothing */
};

struct softib_piggyback {
	u64 received_at;	/* of a message that has had no reply; else zero */
	u64 held_until;		/* zero unless its ACK is waiting */
	u32 reply_time;
	u8 streak;		/* messages in a row that had a quick reply */
};

struct softib_qp_attr {
	u32 access;		/* enum ib_access_flags */
	u32 qkey;
	u32 dest_qpn;
	u16 pkey_index;
	u8 path_mtu;		/* enum ib_mtu */
	u8 timeout;
	u8 retry_count;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 max_reads;
	u8 max_dest_reads;
	bool notify_drained;
};

struct softib_qp {
	struct softib_hca *hca;
	struct softib_hca_port *port;
	const struct softib_pd *pd;
	u64 owner;		/* goes into its completions */
	enum ib_qp_type type;
	u32 number;

	enum ib_qp_state state;
	bool draining;
	bool lost_completion;
	struct softib_qp_attr attr;
	struct softib_path path;	/* UD: that of the request at hand */

	struct softib_task task;	/* its doorbells and its timers */
	struct list_head sender;
	u8 lane;
	int turn_left;

	struct softib_send_queue sq;
	struct softib_recv_queue rq;
	struct softib_requester requester;
	struct softib_responder responder;
	struct softib_linger linger;
	struct softib_piggyback piggyback;
};

/*
 * The caller zeroes @qp, and sets @hca, @port, @pd, @owner, @type, and the first
 * group of fields in each queue. This may sleep, and needs no ownership.
 */
int softib_qp_init(struct softib_qp *qp);
/* Lets packets find @qp. Fails if it is a second QP0 or QP1 of its port. */
int softib_qp_publish(struct softib_qp *qp);
/* Undoes both. Nobody may ring its task meanwhile. */
void softib_qp_destroy(struct softib_qp *qp);

/* The QP may be about to stop. True if it owes an ACK, which a pass will send. */
bool softib_qp_hurry(struct softib_qp *qp);

/* The transition and its mask are legal. All of it applies, or nothing. */
int softib_qp_modify(struct softib_qp *qp, const struct ib_qp_attr *attr, int mask,
		     const struct softib_path *path);
/* Fills in all but the address and the capacities. */
void softib_qp_query(const struct softib_qp *qp, struct ib_qp_attr *attr);

/* The rest is for this room alone. */

/* Enters Error, and flushes both queues. */
void softib_qp_fail(struct softib_qp *qp);
void softib_qp_check_drained(struct softib_qp *qp);
/* The one way to a CQ. */
void softib_qp_complete(struct softib_qp *qp, struct softib_cq *cq,
			struct softib_cqe *cqe, bool solicited);

/* QP0 or QP1. */
static inline bool softib_is_special_qp(enum ib_qp_type type)
{
	return type == IB_QPT_SMI || type == IB_QPT_GSI;
}

static inline struct softib_port *softib_qp_port(const struct softib_qp *qp)
{
	return &qp->port->port;
}

static inline enum softib_service softib_qp_service(const struct softib_qp *qp)
{
	return qp->type == IB_QPT_RC ? SOFTIB_RC : SOFTIB_UD;
}

static inline u64 softib_qp_now(const struct softib_qp *qp)
{
	return qp->task.engine->now;
}

static inline void softib_qp_count(struct softib_qp *qp, enum softib_counter counter)
{
	softib_count(softib_qp_port(qp), counter);
}

static inline void softib_qp_drop(struct softib_qp *qp, enum softib_counter reason)
{
	softib_port_drop(softib_qp_port(qp), reason);
}

static inline void softib_qp_event(struct softib_qp *qp, enum ib_event_type type)
{
	qp->hca->ops->qp_event(qp, type);
}

static inline bool softib_qp_turn_ends(const struct softib_qp *qp, u32 payload_len)
{
	return qp->turn_left <= (int)(SOFTIB_FIXED_COST + payload_len);
}

#endif
