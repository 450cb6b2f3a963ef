/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reliable services, RC and XRC, in the order in which a message meets them:
 *
 *   linger.c     decides whether a post needs a doorbell
 *   requester.c  sends requests
 *   window.c     bounds how many are in flight
 *   responder.c  carries them out
 *   atomic.c     carries out those on one word
 *   verify.c     works out digests
 *   replier.c    sends acknowledgments and READ responses
 *   keepalive.c  keeps a peer waiting whose answers are behind those of others
 *   piggyback.c  holds an acknowledgment back for a reply
 *   completer.c  takes those in, and completes or goes back
 *   timeout.c    says how long to wait for them
 */
#ifndef SOFTIB_RC_RC_H
#define SOFTIB_RC_RC_H

#include "transport/queue/wqe.h"
#include "wire/aeth.h"

/* Builds the packet of the next PSN, which belongs to the request at @qp->sq.next. */
enum ib_wc_status softib_segment_build(struct softib_qp *qp, struct softib_packet *packet);

/* For the QP's task, since they need no link. */
void softib_run_local_requests(struct softib_qp *qp);
void softib_local_request_waits(struct softib_qp *qp, const struct softib_send_copy *copy);

/* Checks and places a UC packet as an RC one would be. Returns the syndrome that RC would send. */
u8 softib_place_unreliable(struct softib_qp *qp, const struct softib_packet *packet);

struct softib_cause softib_atomic_carry_out(struct softib_qp *qp,
					    const struct softib_packet *packet);
struct softib_cause softib_atomic_write(struct softib_qp *qp, const struct softib_packet *packet);
/* Builds the response for the next slice of @read. Fails if its MR has been deregistered. */
struct softib_cause softib_verify_answer(struct softib_qp *qp, struct softib_read *read,
					 struct softib_packet *packet);

/* The send ring is empty. True if the engine will look again by itself. */
bool softib_linger(struct softib_qp *qp);

void softib_requester_start(struct softib_qp *qp, u32 psn);
bool softib_requester_is_ready(struct softib_qp *qp);
/* For a QP that has requests, and is not in line for the link. */
enum softib_wait softib_requester_wait(const struct softib_qp *qp);
/* Each builder returns false if it met an error instead. */
bool softib_requester_build(struct softib_qp *qp, struct softib_packet *packet);

void softib_window_init(struct softib_qp *qp);
/* The others are for a QP that may lose packets. */
void softib_window_note_asking(struct softib_qp *qp);
void softib_window_note_progress(struct softib_qp *qp, u32 psn);
void softib_window_note_loss(struct softib_qp *qp);
void softib_window_note_silence(struct softib_qp *qp);
u64 softib_window_resend_delay(const struct softib_qp *qp);

/*
 * A QP in Error is silent. But if a bind has put it there, it refuses the peer's next request if
 * that is for the window, as rdma-unit-test expects of ConnectX. True if @packet is that request.
 */
bool softib_responder_owes_nak(const struct softib_qp *qp, const struct softib_packet *packet);
void softib_responder_receive(struct softib_qp *qp, const struct softib_packet *packet);

/* What the atomic of @psn found in memory. False if that is forgotten. */
bool softib_atomic_recall(const struct softib_qp *qp, u32 psn, u64 *original);

bool softib_replier_build(struct softib_qp *qp, struct softib_packet *packet);
/* Repeats the ACK of all that precedes the oldest answer owed. */
void softib_replier_build_keepalive(struct softib_qp *qp, struct softib_packet *packet);
/* Drops all that the responder owes. */
void softib_responder_fall_silent(struct softib_qp *qp);
/* Tells a starved peer of new receives. */
void softib_responder_check_credit(struct softib_qp *qp);

void softib_keepalive_check_timer(struct softib_qp *qp);

void softib_piggyback_note_reply(struct softib_qp *qp);
void softib_piggyback_check_timer(struct softib_qp *qp);
void softib_piggyback_release_all(struct softib_hca *hca);

void softib_completer_receive(struct softib_qp *qp, const struct softib_packet *packet);
/* Completes the oldest requests while they await no peer: local ones, or one that failed. */
void softib_completer_settle(struct softib_qp *qp);
/* Sends again all that is not acknowledged, with a full count of retries. */
void softib_requester_start_over(struct softib_qp *qp);
void softib_requester_check_timers(struct softib_qp *qp);

void softib_requester_restart_ack_timer(struct softib_qp *qp);
void softib_requester_start_resend_timer(struct softib_qp *qp);
/* An ACK has arrived while READs are under way. */
void softib_timeout_note_keepalive(struct softib_qp *qp);
/* The QP's peer or its timeout may have changed. */
void softib_timeout_index_qp(struct softib_qp *qp);
struct softib_port *softib_timeout_take_drop_report(struct softib_port *port,
						    const struct softib_drop_report *report);
void softib_requester_retry_once(struct softib_qp *qp);
void softib_requester_rcv_rnr_nak(struct softib_qp *qp, u8 code);

static inline u32 softib_srq_number(const struct softib_packet *packet)
{
	return be32_to_cpu(packet->xrceth.srqn) & SOFTIB_24_BITS;
}

static inline u32 softib_path_mtu(const struct softib_qp *qp)
{
	return BIT(softib_mtu_shift(qp->attr.path_mtu));
}

static inline u32 softib_psn_shift(const struct softib_qp *qp, bool is_verify)
{
	return is_verify ? SOFTIB_VERIFY_SHIFT : softib_mtu_shift(qp->attr.path_mtu);
}

/* An empty message takes one too. */
static inline u32 softib_psns_for(const struct softib_qp *qp, bool is_verify, u32 length)
{
	return length ? ((length - 1) >> softib_psn_shift(qp, is_verify)) + 1 : 1;
}

static inline u32 softib_offset_of(const struct softib_qp *qp,
				   const struct softib_request *request, u32 psn)
{
	return (psn - request->first_psn) <<
	       softib_psn_shift(qp, request->opcode == SOFTIB_WR_VERIFY);
}

static inline bool softib_consumes_receive(u8 opcode)
{
	return softib_work_is(opcode, SOFTIB_WORK_CONSUMES);
}

/* The first request that a QP hears in RTR may overtake its connection manager. */
static inline void softib_note_established(struct softib_qp *qp)
{
	if (qp->state == IB_QPS_RTR && !qp->responder.established)
		softib_qp_event(qp, IB_EVENT_COMM_EST);
	qp->responder.established = true;
}

/* Starts the request that was peeked at, and gives it PSNs. */
static inline struct softib_request *softib_segment_start(struct softib_qp *qp)
{
	struct softib_request *request = softib_sq_start(&qp->sq);
	struct softib_requester *requester = &qp->requester;

	request->first_psn = requester->free_psn;
	if (!softib_work_is(request->opcode, SOFTIB_WORK_LOCAL))
		requester->free_psn +=
			softib_psns_for(qp, request->opcode == SOFTIB_WR_VERIFY, request->length);
	request->end_psn = requester->free_psn;
	return request;
}

/* A peer's claim to @key. For XRC, the PD is that of the SRQ. */
static inline struct softib_claim softib_peer_claim(const struct softib_qp *qp, u32 srq_number,
						    u32 key, u32 access)
{
	struct softib_claim claim = { qp->pd, qp->number, key, access };

	if (qp->rq.xrcd) {
		const struct softib_srq *srq = softib_srq_find(qp->hca, qp->rq.xrcd, srq_number);

		claim.pd = srq ? srq->pd : NULL;
	}
	return claim;
}

/* A request has been carried out. */
static inline void softib_note_placed(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;

	responder->message = packet->traits & SOFTIB_OP_MESSAGE;
	if (!(packet->traits & SOFTIB_OP_LAST))
		return;
	responder->message = 0;
	responder->received = 0;
	responder->msn++;
	/* The next post may be an answer, for which the peer waits. */
	qp->linger.burst = 0;
}

/* True if @copy sends nothing. Sees to it that the task runs when it may. */
static inline bool softib_leave_to_task(struct softib_qp *qp, const struct softib_send_copy *copy)
{
	if (!softib_work_is(copy->wqe.opcode, SOFTIB_WORK_LOCAL))
		return false;
	softib_local_request_waits(qp, copy);
	return true;
}

static inline bool softib_qp_may_lose(const struct softib_qp *qp)
{
	return softib_qp_port(qp)->is_roce && !qp->path.dgid_is_own;
}

/* The READ that is @n places behind the oldest. */
static inline struct softib_read *softib_responder_read(const struct softib_qp *qp, u32 n)
{
	return &qp->resources.reads[(qp->responder.first_read + n) & (qp->resources.size - 1)];
}

/* The latest atomic has the @age 1. */
static inline struct softib_atomic_result *softib_responder_atomic(const struct softib_qp *qp,
								   u32 age)
{
	return &qp->resources.atomics[(qp->responder.next_atomic - age) & (qp->resources.size - 1)];
}

static inline bool softib_responder_owes_only_ack(const struct softib_qp *qp)
{
	return qp->responder.ack_due && !qp->responder.read_count;
}

/* True if an ACK is due afterwards. */
static inline bool softib_piggyback_release(struct softib_qp *qp)
{
	if (qp->piggyback.held_until)
		qp->responder.ack_due = true;
	qp->piggyback.held_until = 0;
	return qp->responder.ack_due;
}

/* A result with no cause to record: an ACK, an RNR NAK, or an error that a CQE has reported. */
static inline struct softib_cause softib_result(u8 syndrome)
{
	return (struct softib_cause){ .syndrome = syndrome };
}

/* "Invalid Request". @detail fills each of the fields that some @kind reads. */
static inline struct softib_cause softib_invalid_request(enum softib_cause_kind kind, u64 detail)
{
	return (struct softib_cause){
		.kind = kind,
		.syndrome = SOFTIB_NAK_INVALID_REQUEST,
		.access = detail, .key = detail, .iova = detail, .limit = detail,
	};
}

/* "Remote Access Error": the R_Key of @claim does not allow this range. */
static inline struct softib_cause softib_rkey_error(struct softib_qp *qp, struct softib_claim claim,
						    u64 iova, u32 len)
{
	struct softib_cause err = softib_key_error(&qp->hca->keys, claim, iova, len);

	err.syndrome = SOFTIB_NAK_ACCESS;
	return err;
}

#endif
