/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A queue pair.
 *
 *   qp.c          its life, and its task
 *   qp_state.c    its states and attributes
 *   send_queue.c  requests, from the ring to their completions
 *   recv_queue.c  receives, likewise
 *   build.c       its next packet
 *   datagram.c    the UD service
 *   connected.h   what the connected services share
 *   uc.c          the UC service
 *   rc.h          the RC service, and XRC
 *   resources.c   its room for the READs and atomics of its peer
 *   migration.c   its alternate path
 *   throttle.h    its rate
 *   dcqcn.c       its answer to ECN marks, on RoCE
 *   blame.c       why it has failed
 *   wait.c        what it waits for
 *   strict.c      the liberties that it takes in strict mode
 */
#ifndef SOFTIB_TRANSPORT_QP_H
#define SOFTIB_TRANSPORT_QP_H

#include "mgmt/trap.h"
#include "transport/hca.h"
#include "transport/queue/cq.h"
#include "transport/queue/rq.h"
#include "transport/queue/sq.h"
#include "transport/rc/resources.h"
#include "transport/trace.h"

/* PSNs here are 32-bit counters: see wire/serial.h. */
struct softib_requester {
	u32 acked_psn;		/* the first not acknowledged */
	u32 next_psn;		/* the next to send; it goes back */
	u32 unsent_psn;		/* the first never sent */
	u32 ack_requested_psn;		/* acknowledgment was requested up to here */
	u32 free_psn;		/* the first that no request owns */

	/* These count the requests that consume a receive. */
	u32 consumers_started;
	u32 consumers_completed;
	u32 consumer_limit;
	bool credits_unlimited;
	bool after_rnr;		/* the next consumer probes, whatever the credit */
	u16 rnr_limit;		/* stands in for credits after an RNR NAK; else zero */
	u8 rnr_backoff;
	bool probing;		/* nothing follows until all is acknowledged */

	bool recovering;	/* went back, and has seen no progress since */
	u8 rd_atomic;		/* requests that are ANSWERED, started and not completed */
	u8 retries_left;
	u8 rnr_retries_left;
	u64 verified;		/* the latest answer to a VERIFY */
	u64 waiting_since;	/* when the ACK timer was last started */
	u64 ack_deadline;	/* each is zero while it does not run */
	u64 rnr_ends;
};

/* How much a requester may have unacknowledged. It changes only where packets get lost. */
struct softib_cwnd {
	u32 size;		/* in packets */
	u32 threshold;		/* up to here it doubles with each round trip */
	u32 growth;		/* packets acknowledged towards the next step */
	u32 timed_psn;
	u64 timed_since;	/* zero while no packet is timed */
	u32 rtt;
	u8 backoff;
	u64 resend_at;
};

struct softib_throttle {
	struct softib_pace pace;	/* to its ceiling */
	u64 held_until;		/* by @pace, or by DCQCN */
	struct softib_cct_index index;
};

struct softib_dcqcn {
	u64 next_cnp_at;

	struct softib_pace pace;
	u64 target;		/* the rate to recover to */
	u64 period_ends;
	u64 cut_at;
	u32 period_bytes;
	u64 recent_rate;	/* of the period before */
	u16 alpha;		/* how congested the path has lately been */
	u16 periods_without_cnp;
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
	struct softib_partial_word partial;

	bool awaits_resend;	/* has sent a NAK, and drops what is ahead */
	bool ack_due;
	u8 syndrome;
	u32 nak_psn;
	u32 rd_atomic_psns;	/* taken by READs and atomics since the last SEND or WRITE */
	bool advertised_none;	/* has advertised none */
	u32 failed_mw_index;	/* the index of its key, if a bind has failed the QP */

	u8 res_head;		/* these four index the QP's resources */
	u8 res_count;
	u8 next_atomic;
	u8 atomic_count;
	bool response_was_last;	/* READ responses and requests take turns */
};

struct softib_alternate {
	enum ib_mig_state state;
	bool is_loaded;
	bool reported_error;	/* of a MigReq off this path */
	bool awaits_peer;		/* has migrated, and the peer has yet to follow */
	u8 timeout;
	u16 pkey_index;
	struct softib_path path;
};

struct softib_doorbell_batch {
	u64 ends;		/* zero until the ring is found empty */
	u8 burst;		/* posts in a row that waited for nothing */
};

struct softib_delayed_ack {
	u64 received_at;	/* of a message that has had no reply; else zero */
	u64 held_until;		/* zero unless its ACK is waiting */
	u32 reply_time;
	u16 prompt_replies;		/* messages in a row that had a quick reply */
	u8 backoff;		/* holds that ended with no reply */
};

struct softib_keepalive {
	u64 silent_since;	/* while the QP owes answers */
	u64 due;
	struct list_head node;	/* while an ACK waits for a lane */
};

/* The entries of a ring that a search has yet to look at. */
struct softib_ring_search {
	u32 next;
	u32 end;
	bool has_begun;
};

struct softib_key_search {
	struct softib_ring_search sends;
	struct softib_ring_search receives;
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
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
	bool notify_drained;
};

struct softib_qp {
	struct softib_hca *hca;
	struct softib_hca_port *port;
	const struct softib_pd *pd;	/* NULL for an XRC target */
	u64 owner;		/* goes into its completions */
	enum ib_qp_type type;
	bool ignores_own_multicast;
	u32 pid;		/* of its maker; zero for the kernel */

	u32 number;
	enum softib_service service;
	enum ib_qp_state state;
	bool draining;
	bool lost_completion;
	bool becn_due;
	struct softib_qp_attr attr;
	struct softib_path path;	/* UD: that of the request at hand */
	struct softib_alternate alternate;

	struct softib_task task;	/* its doorbells and its timers */
	struct list_head by_peer;	/* in the HCA's table, if drops are reported to it */
	struct list_head delayed_ack_node;
	struct list_head send_node;
	u8 lane;
	int turn_left;

	struct softib_send_queue sq;
	struct softib_recv_queue rq;
	struct softib_requester requester;
	struct softib_cwnd cwnd;
	struct softib_responder responder;
	struct softib_resp_resources resp_resources;	/* of a reliable QP */
	struct softib_throttle throttle;
	struct softib_dcqcn dcqcn;
	struct softib_doorbell_batch batch;
	struct softib_delayed_ack delayed_ack;
	struct softib_keepalive keepalive;
	struct softib_qp_error error;
};

/*
 * The caller zeroes @qp, and sets the first group of fields in it and in each
 * queue. This may sleep, and needs no ownership.
 */
int softib_qp_init(struct softib_qp *qp);
/* Lets packets find @qp. Fails if it is a second QP0 or QP1 of its port. */
int softib_qp_publish(struct softib_qp *qp);
/* Undoes both. Nobody may ring its task meanwhile. */
void softib_qp_destroy(struct softib_qp *qp);

/* The QP may be about to stop. True if it owes an ACK, which a pass will send. */
bool softib_qp_flush_ack(struct softib_qp *qp);

/*
 * Before max_dest_rd_atomic is set, the QP needs resources for it. It takes @resources if they
 * are larger than its own, and leaves there what the caller is to free.
 */
void softib_qp_grow_resources(struct softib_qp *qp, struct softib_resp_resources *resources);
/*
 * The transition and its mask are legal. All of it applies, or nothing. A QP that is to leave SQE
 * has been flushed.
 */
int softib_qp_modify(struct softib_qp *qp, const struct ib_qp_attr *attr, int mask,
		     const struct softib_path *path, const struct softib_path *alternate);
/* Flushes what waits in a QP in Error or SQE. False if the budget has ended first. */
bool softib_qp_flush(struct softib_qp *qp);
/* Enters Error for a cause that is none of its traffic's. It answers nothing more. */
void softib_qp_abort(struct softib_qp *qp, const struct softib_qp_error *err);
/* @ceiling is what softib_is_rate() allows. It outlasts a reset. */
void softib_qp_set_ceiling(struct softib_qp *qp, u64 ceiling);
/* Fills in all but the addresses and the capacities. */
void softib_qp_query(const struct softib_qp *qp, struct ib_qp_attr *attr);
enum softib_wait softib_qp_wait(const struct softib_qp *qp);
/* Its cause has no kind unless it has failed. */
struct softib_qp_summary softib_qp_summarize(const struct softib_qp *qp);
/*
 * @mr has been deregistered. A strict QP that still names it is reported, and fails. False if
 * the budget has ended first: call it again with the same @search, which starts zeroed.
 */
bool softib_strict_check_dereg(struct softib_qp *qp, const struct softib_mr *mr,
			       struct softib_key_search *search);

/* The rest is for this room alone. */

/* Enters Error, and flushes both queues. What exceeds the budget is left to the task. */
void softib_qp_fail(struct softib_qp *qp);
/* Enters Error, and leaves all flushing to the task. */
void softib_qp_fail_deferred(struct softib_qp *qp);
void softib_qp_check_drained(struct softib_qp *qp);
/* The one way to a CQ. */
void softib_qp_complete(struct softib_qp *qp, struct softib_cq *cq,
			struct softib_cqe *cqe, bool solicited);

/* Of these, the last one before the QP enters Error stands. */
void softib_qp_set_error(struct softib_qp *qp, const struct softib_qp_error *err);
/* Records @err, from softib_sge_error(), as a local protection error of the WQE @wr_id. */
void softib_qp_set_lkey_error(struct softib_qp *qp, struct softib_qp_error err,
			      enum softib_err_source source, u64 wr_id);
void softib_qp_set_send_error(struct softib_qp *qp, enum ib_wc_status status);
void softib_qp_save_failure(const struct softib_qp *qp);

/* A request is posted. True if it has waited long enough; else the task will run then. */
bool softib_strict_may_fetch(struct softib_qp *qp);

/* Moves to the alternate path, which is armed. */
void softib_migrate(struct softib_qp *qp);
/* The peer has migrated. Follows it, unless @packet is off the alternate path. */
bool softib_follow_migration(struct softib_qp *qp, const struct softib_port *port,
			     const struct softib_packet *packet);
/* @packet has come by the present path. */
void softib_migration_rcv(struct softib_qp *qp, const struct softib_packet *packet);

/* True if a packet can be built. Its address is then in @qp->path. */
bool softib_ud_is_ready(struct softib_qp *qp);
/* False if the request failed instead. */
bool softib_ud_build(struct softib_qp *qp, struct softib_packet *packet);
void softib_ud_sent(struct softib_qp *qp, const struct softib_packet *packet);
void softib_ud_receive(struct softib_qp *qp, const struct softib_packet *packet);

bool softib_uc_is_ready(struct softib_qp *qp);
/* False if the request failed instead. */
bool softib_uc_build(struct softib_qp *qp, struct softib_packet *packet);
void softib_uc_sent(struct softib_qp *qp);
void softib_uc_receive(struct softib_qp *qp, const struct softib_packet *packet);

u32 softib_inject_sender_qpn(struct softib_port *port);
void softib_inject_wqe_error(struct softib_port *port, enum ib_wc_status status);
bool softib_inject_event(struct softib_port *port, u32 qpn, enum ib_event_type type);
/* The task that carries out a fatal event. */
void softib_inject_fatal(struct softib_task *task);
void softib_qp_run(struct softib_task *task);
void softib_qp_fail_oldest(struct softib_qp *qp, enum ib_wc_status status);

/* QP0 or QP1. */
static inline bool softib_is_special_qp(enum ib_qp_type type)
{
	return type == IB_QPT_SMI || type == IB_QPT_GSI;
}

static inline struct softib_port *softib_qp_port(const struct softib_qp *qp)
{
	return &qp->port->port;
}

static inline void softib_qp_set_state(struct softib_qp *qp, enum ib_qp_state state)
{
	if (state != qp->state)
		trace_softib_qp_state(softib_qp_port(qp)->addr.guid, qp->number, qp->state, state);
	qp->state = state;
}

static inline bool softib_qp_is_reliable(const struct softib_qp *qp)
{
	return qp->service == SOFTIB_RC || qp->service == SOFTIB_XRC;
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

static inline void softib_qp_key_violation(struct softib_qp *qp, enum softib_counter reason,
					   const struct softib_packet *packet)
{
	softib_trap_violation(softib_qp_port(qp)->managed, softib_qp_port(qp), reason, packet);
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
