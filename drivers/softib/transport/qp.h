/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The queue pair, with the state of its requester and responder. The code is in:
 *
 *   qp.c         creation and destruction
 *   qp_state.c   the state machine, and Modify QP and Query QP
 *   send.c       the QP's task, and scheduling and building of outgoing packets
 *   receive.c    validation of incoming packets, and delivery to a QP
 *   shard.c      connections in memory that run on other CPUs
 *   ud.c, uc.c   the UD and UC services
 *   rc/          the RC and XRC services
 *   paging.c     page faults
 *   tag_matching.c  tagged buffers, and rendezvous
 *   migration.c  automatic path migration
 *   queue/       the SQ, RQ, SRQ and CQ
 *   cc/          rate limits and congestion control
 *   diag/        error causes, strict mode and injected errors
 */
#ifndef SOFTIB_TRANSPORT_QP_H
#define SOFTIB_TRANSPORT_QP_H

#include "link/rtt.h"
#include "mgmt/trap.h"
#include "transport/hca.h"
#include "transport/queue/comp_cntr.h"
#include "transport/queue/cq.h"
#include "transport/queue/rq.h"
#include "transport/queue/sq.h"
#include "transport/rc/resources.h"
#include "transport/shard.h"
#include "transport/trace.h"

/* Requester state. PSNs are 32-bit counters, of which packets carry 24 bits (wire/serial.h). */
struct softib_requester {
	u32 unacked_psn;		/* oldest unacknowledged PSN */
	u32 next_psn;		/* next PSN to send; a retry rewinds it */
	u32 unsent_psn;		/* first PSN that has never been sent */
	u32 ack_requested_psn;		/* PSN after the last packet with AckReq */
	u32 next_wqe_psn;		/* first PSN not yet assigned to a WQE */

	/*
	 * End-to-end credits. An SSN (send sequence number) here counts only the send WQEs that
	 * consume a receive WQE at the peer. WQEs with an SSN before @limit_ssn have credit.
	 */
	u32 next_ssn;
	u32 unacked_ssn;
	u32 limit_ssn;
	bool credits_unlimited;
	bool after_rnr;		/* the next such WQE is a probe, even with credit */
	u16 rnr_limit;		/* replaces unlimited credits after an RNR NAK; else zero */
	u8 rnr_backoff;
	bool probing;		/* sent without credit: send no more until it is acknowledged */

	bool recovering;	/* a retry has begun, and nothing was acknowledged since */
	u8 rd_atomic;		/* outstanding WQEs that count against max_rd_atomic */
	u8 retries_left;
	u8 rnr_retries_left;
	u64 verified;		/* the value in the latest VERIFY response */
	u64 waiting_since;	/* when the ACK timer was last started */
	u64 ack_deadline;	/* this timer and @rnr_ends are zero while stopped */
	u64 rnr_ends;
	bool is_dropped;	/* a drop report has shortened the ACK timer */

	struct softib_rtt rtt;
	u32 timed_psn;		/* the sample ends when the PSNs before this are acknowledged */
	u64 timed_since;	/* start of the RTT sample; zero if none is running */
	bool timed_is_resent;	/* so the sample is only an upper bound */
	bool rtt_is_bound;	/* @rtt has only such a sample, which the next replaces */
};

/*
 * The congestion window, which limits a requester's unacknowledged packets. It adapts only on RoCE,
 * where packets may be lost (cc/cwnd.c).
 */
struct softib_cwnd {
	u32 size;		/* in packets */
	u32 threshold;		/* slow start: up to here @size doubles each round trip */
	u32 growth;		/* packets acknowledged since @size last grew */
	u8 backoff;
	u64 resend_at;		/* the timer of an early resend, or zero */
	u64 lossy_until;	/* until then, the path is known to lose packets */
};

/* A QP's rate limit, and its InfiniBand congestion control state (cc/throttle.c). */
struct softib_throttle {
	struct softib_pace pace;	/* enforces the QP's ceiling */
	u64 held_until;		/* @pace or DCQCN allows no data before this time */
	struct softib_cct_index index;
};

/* DCQCN state of a RoCE QP (cc/dcqcn.c). Rates are in bits a second. */
struct softib_dcqcn {
	u64 next_cnp_at;

	struct softib_pace pace;
	u64 target;		/* the rate to recover to */
	u64 period_ends;
	u64 cut_at;
	u32 period_bytes;
	u64 recent_rate;	/* measured in the previous period */
	u16 alpha;		/* congestion estimate, from 0 to ALPHA_ONE */
	u16 periods_without_cnp;
};

struct softib_responder {
	u32 expected_psn;
	u32 msn;
	bool established;

	u32 current_op;		/* SOFTIB_OP_SEND or SOFTIB_OP_WRITE in mid-message; else zero */
	u32 received;		/* bytes received of the current message */
	u64 iova;
	u32 rkey;
	u32 length;
	struct softib_partial_word partial;
	u64 flushed;		/* bytes that the current FLUSH has made persistent */

	bool awaits_resend;	/* has sent a NAK, and silently drops later PSNs */
	bool ack_due;		/* an ACK, or the NAK in @syndrome, is to be sent */
	u8 syndrome;
	u32 nak_psn;
	u32 rd_atomic_psns;	/* PSNs used by READs and atomics since the last SEND or WRITE */
	u32 answered_psn;	/* follows the newest READ or VERIFY whose response was built */
	bool advertised_none;	/* the last AETH advertised zero credits */
	u32 failed_mw_index;	/* key index of the MW whose bind failed; else zero */

	u8 res_head;		/* the oldest pending response in the QP's resp_resources */
	u8 res_count;
	u8 next_atomic;		/* where the next atomic's result is saved there */
	u8 atomic_count;
	bool response_was_last;	/* makes responses alternate with the QP's own requests */
};

/* The alternate path and the path migration state (migration.c). */
struct softib_alternate {
	enum ib_mig_state state;
	bool is_loaded;
	bool reported_error;	/* IB_EVENT_PATH_MIG_ERR has been raised */
	bool awaits_peer;		/* this QP has migrated, and its peer not yet */
	u8 timeout;
	u16 pkey_index;
	struct softib_path path;
};

/* State for polling a busy send queue instead of asking for doorbells (rc/requester.c). */
struct softib_doorbell_batch {
	u64 ends;		/* when polling ends; zero until the ring is found empty */
	u64 lazy_due;		/* when a lazy doorbell counts as late; zero if none is expected */
	u32 waits_unrung;	/* times that polling has begun since the last lazy doorbell */
	u8 burst;		/* consecutive posts that waited for no completion */
};

/*
 * State for delaying an ACK, so that it shares a frame with the reply (rc/responder.c). A reply is
 * the next message that the program posts on this QP, and not an IBA response.
 */
struct softib_delayed_ack {
	u64 received_at;	/* arrival of a message with no reply yet; else zero */
	u64 held_until;		/* when the delayed ACK is sent anyway; zero if none */
	u32 reply_time;
	u16 prompt_replies;		/* consecutive messages with a prompt reply */
	u8 backoff;		/* log2 of the factor on the prompt replies needed */
};

/* State for repeating an ACK while READ responses wait behind other QPs (rc/responder.c). */
struct softib_keepalive {
	u64 silent_since;	/* valid while responses are pending */
	u64 due;
	struct list_head node;	/* in the port's keepalives, until the ACK is sent */
};

/* The ring indices that softib_strict_check_dereg() has yet to examine. */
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
	u64 owner;		/* copied into each CQE; zero for a user QP */
	enum ib_qp_type type;
	bool ignores_own_multicast;
	u32 pid;		/* of the creating process; zero for a kernel QP */

	u32 number;
	enum softib_service service;
	enum ib_qp_state state;
	bool draining;
	bool lost_completion;
	bool becn_due;
	u8 parked;		/* a bit for each enum softib_qp_part */
	bool has_cntrs;
	struct softib_qp_attr attr;
	struct softib_path path;	/* for UD, copied from the current WQE's AH */
	struct softib_alternate alternate;

	struct softib_task task;	/* runs on doorbells and timers */
	struct softib_sharded_qp *sharded;	/* NULL while the QP is in the main engine */
	struct softib_scratch *scratch;	/* this and @keys are the HCA's, except in a shard */
	struct softib_mr_cache *keys;
	u32 packets_sent;		/* since it was last considered for a shard */
	struct list_head by_peer;	/* in qps_by_peer, if the QP takes drop reports */
	struct list_head delayed_ack_node;
	struct list_head send_node;
	u8 send_list;		/* the index of the list that holds @send_node */
	int quantum_left;	/* bytes until the next QP on that list is served */

	struct softib_send_queue sq;
	struct softib_recv_queue rq;
	struct softib_requester requester;
	struct softib_cwnd cwnd;
	u8 progress_index;	/* of its destination, in the HCA's progress table */
	struct softib_responder responder;
	struct softib_resp_resources resp_resources;	/* RC and XRC only */
	struct softib_throttle throttle;
	struct softib_dcqcn dcqcn;
	struct softib_doorbell_batch batch;
	struct softib_delayed_ack delayed_ack;
	struct softib_keepalive keepalive;
	struct softib_qp_error error;
	struct softib_page_wait page_waits[SOFTIB_QP_PARTS];
	struct softib_qp_cntrs cntrs;
};

/*
 * Allocates the QP's private state and its QPN. The caller zeroes @qp, and sets the first group of
 * fields in it and in each queue. May sleep, and does not need the engine lock.
 */
int softib_qp_init(struct softib_qp *qp);
/* Makes @qp visible to incoming packets. Returns -EBUSY for a port's second QP0 or QP1. */
int softib_qp_publish(struct softib_qp *qp);
/* Undoes softib_qp_init() and softib_qp_publish(). The QP's task must not be kicked meanwhile. */
void softib_qp_destroy(struct softib_qp *qp);

/*
 * Ends the delay of an ACK, as is needed before the QP is modified or destroyed. Returns true if an
 * ACK is due, which the next pass sends.
 */
bool softib_qp_release_ack(struct softib_qp *qp);

/*
 * Enlarges the responder resources before max_dest_rd_atomic is raised. Swaps @resources with the
 * QP's own if they are larger. The caller frees what @resources holds afterwards.
 */
void softib_qp_grow_resources(struct softib_qp *qp, struct softib_resp_resources *resources);
/*
 * Modify QP: applies all the attributes in @mask, or none. The caller has checked the transition
 * with ib_modify_qp_is_ok(), and has flushed a QP that is to leave SQE.
 */
int softib_qp_modify(struct softib_qp *qp, const struct ib_qp_attr *attr, int mask,
		     const struct softib_path *path, const struct softib_path *alternate);
/*
 * Completes WQEs with IB_WC_WR_FLUSH_ERR: those of both queues in Error, and of the SQ in SQE.
 * Returns false if the engine's budget ran out first.
 */
bool softib_qp_flush(struct softib_qp *qp);
/*
 * Moves the QP to Error for a cause outside its own traffic, such as Modify QP. Pending responses
 * and ACKs are dropped.
 */
void softib_qp_abort(struct softib_qp *qp, const struct softib_qp_error *err);
/*
 * Sets the QP's rate limit in bits a second, or removes it if @ceiling is zero. The value must pass
 * softib_is_rate(). The limit survives a transition to Reset.
 */
void softib_qp_set_ceiling(struct softib_qp *qp, u64 ceiling);
/*
 * Makes @cntr count the operations in @ops, a bit for each enum softib_cntr_op, until the QP is
 * destroyed. Returns -EINVAL unless the QP is in Reset or Init.
 */
int softib_qp_attach_cntr(struct softib_qp *qp, struct softib_comp_cntr *cntr, u32 ops);
/* Query QP, except for the address vectors and the capacities. */
void softib_qp_query(const struct softib_qp *qp, struct ib_qp_attr *attr);
/* Returns what keeps the QP from making progress, for `softib qp show`. */
enum softib_wait softib_qp_wait_reason(const struct softib_qp *qp);
/* The summary's err.kind is SOFTIB_CAUSE_NONE unless the QP is in Error or SQE. */
struct softib_qp_summary softib_qp_summarize(const struct softib_qp *qp);
/*
 * Called when @mr is deregistered. If a strict QP has a posted WQE with the MR's L_Key, this logs
 * it, raises IB_EVENT_QP_FATAL and moves the QP to Error. Returns false if the engine's budget ran
 * out first: call again with the same @search, which starts zeroed.
 */
bool softib_strict_check_dereg(struct softib_qp *qp, const struct softib_mr *mr,
			       struct softib_key_search *search);

/* The rest is internal to the transport layer. */

/* Enters Error, and flushes both queues. The QP's task flushes what exceeds the budget. */
void softib_qp_fail(struct softib_qp *qp);
/* Enters Error, and leaves the flush of the queues to the QP's task. */
void softib_qp_fail_deferred(struct softib_qp *qp);
/* In SQD, once no WQE is outstanding, raises IB_EVENT_SQ_DRAINED if that was requested. */
void softib_qp_check_drained(struct softib_qp *qp);
/*
 * Writes a CQE of @qp; all completions pass through here. If the CQ has overrun, the QP's task
 * later raises IB_EVENT_QP_FATAL and moves the QP to Error.
 */
void softib_qp_write_cqe(struct softib_qp *qp, struct softib_cq *cq,
			 struct softib_cqe *cqe, bool solicited);

/* Records why the QP is about to fail. The last cause recorded before Error is kept. */
void softib_qp_record_error(struct softib_qp *qp, const struct softib_qp_error *err);
/* Records @err, from softib_sge_error(), as a local protection error of the WQE @wr_id. */
void softib_qp_record_sge_error(struct softib_qp *qp, struct softib_qp_error err,
				enum softib_err_source source, u64 wr_id);
/* Records the cause for the oldest send WQE, which is about to complete with @status. */
void softib_qp_record_send_error(struct softib_qp *qp, enum ib_wc_status status);
/* Adds a failed QP that is being destroyed to the HCA's failed_qps. */
void softib_qp_save_failure(const struct softib_qp *qp);

/*
 * Strict mode delays the fetch of a posted send WQE. Returns true if the next WQE's delay has
 * passed. Otherwise the QP's task is set to run when it has.
 */
bool softib_strict_may_fetch(struct softib_qp *qp);

/* Moves an Armed QP to its alternate path, and raises IB_EVENT_PATH_MIG. */
void softib_migrate(struct softib_qp *qp);
/*
 * Handles a packet with MigReq set on an Armed QP. Migrates if @packet matches the alternate path.
 * Otherwise raises IB_EVENT_PATH_MIG_ERR, once, and returns false: the packet is to be dropped.
 */
bool softib_follow_migration(struct softib_qp *qp, const struct softib_port *port,
			     const struct softib_packet *packet);
/* Updates the migration state from the MigReq bit of a packet that the QP has accepted. */
void softib_migration_rcv(struct softib_qp *qp, const struct softib_packet *packet);

/* True if a UD packet can be built. The address from the WQE's AH is then in @qp->path. */
bool softib_ud_is_ready(struct softib_qp *qp);
/* Builds the next UD packet. Returns false if the WQE completed with an error instead. */
bool softib_ud_build(struct softib_qp *qp, struct softib_packet *packet);
void softib_ud_sent(struct softib_qp *qp, const struct softib_packet *packet);
void softib_ud_receive(struct softib_qp *qp, const struct softib_packet *packet);

bool softib_uc_is_ready(struct softib_qp *qp);
/* Builds the next UC packet. Returns false if the WQE completed with an error instead. */
bool softib_uc_build(struct softib_qp *qp, struct softib_packet *packet);
void softib_uc_sent(struct softib_qp *qp);
void softib_uc_receive(struct softib_qp *qp, const struct softib_packet *packet);

/* Port operations for fault injection (diag/inject.c). */
u32 softib_inject_sender_qpn(struct softib_port *port);
void softib_inject_wqe_error(struct softib_port *port, enum ib_wc_status status);
bool softib_inject_event(struct softib_port *port, u32 qpn, enum ib_event_type type);
/* The task that carries out an injected IB_EVENT_DEVICE_FATAL. */
void softib_inject_fatal(struct softib_task *task);
/* The QP's task. */
void softib_qp_run(struct softib_task *task);
/* Completes the oldest send WQE with @status. RC and XRC then enter Error, UC and UD SQE. */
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
	if (qp->sharded)
		qp->sharded->counters[counter]++;
	else
		softib_count(softib_qp_port(qp), counter);
}

static inline void softib_qp_drop(struct softib_qp *qp, enum softib_counter reason)
{
	softib_qp_count(qp, reason);
	trace_softib_drop(softib_qp_port(qp)->addr.guid, reason);
}

static inline void softib_qp_count_operation(struct softib_qp *qp, enum softib_cntr_op op,
					     bool has_failed)
{
	if (unlikely(qp->has_cntrs))
		softib_cntrs_add(&qp->cntrs, op, has_failed, 1);
}

static inline bool softib_qp_is_parked(const struct softib_qp *qp, enum softib_qp_part part)
{
	return unlikely(qp->parked & BIT(part));
}

/*
 * Returns true if @part may use @spans, for which a mapping has just returned @is_mapped. Otherwise
 * the part has been parked, or else the access is refused. @wanted is what remains of the message,
 * or zero for an access that another has preceded for the same packet.
 */
static inline bool softib_qp_may_access(struct softib_qp *qp, enum softib_qp_part part,
					bool is_mapped, const struct softib_spans *spans,
					u32 wanted)
{
	const struct softib_page_wait *wait = &qp->page_waits[part];

	if (likely(!spans->odp.table))
		return is_mapped;
	if (likely(is_mapped && !wait->has_faulted && !wait->has_failed &&
		   !softib_qp_port(qp)->is_faulty))
		return true;
	return softib_paging_check(qp, part, is_mapped, &spans->odp, wanted);
}

/* What the QP's task does first, in any engine. */
static inline void softib_qp_begin_turn(struct softib_qp *qp)
{
	if (unlikely(qp->parked))
		softib_paging_resume(qp);
	/* The last response of these READs has left by now, so their memory may be reused. */
	if (unlikely(qp->has_cntrs) && qp->cntrs.reads_answered) {
		softib_cntrs_add(&qp->cntrs, SOFTIB_CNTR_REMOTE_RDMA_READ, false,
				 qp->cntrs.reads_answered);
		qp->cntrs.reads_answered = 0;
	}
}

static inline struct softib_progress *softib_qp_progress(const struct softib_qp *qp)
{
	return qp->sharded ? &qp->sharded->progress : &qp->hca->progress[qp->progress_index];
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

/* True if a packet with @payload_len bytes is the QP's last before the next QP may send. */
static inline bool softib_qp_quantum_ends(const struct softib_qp *qp, u32 payload_len)
{
	return qp->quantum_left <= (int)(SOFTIB_FIXED_COST + payload_len);
}

#endif
