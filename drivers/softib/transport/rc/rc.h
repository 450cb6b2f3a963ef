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
enum ib_wc_status softib_build_request(struct softib_qp *qp, struct softib_packet *packet);

/* For the QP's task, since they need no link. */
void softib_execute_local_wqes(struct softib_qp *qp);
void softib_schedule_local_wqe(struct softib_qp *qp, const struct softib_wqe_copy *copy);

/* Checks and places a UC packet as an RC one would be. Returns the syndrome that RC would send. */
u8 softib_responder_execute_uc(struct softib_qp *qp, const struct softib_packet *packet);

struct softib_qp_error softib_atomic_execute(struct softib_qp *qp,
					     const struct softib_packet *packet);
struct softib_qp_error softib_atomic_write(struct softib_qp *qp,
					   const struct softib_packet *packet);
/* Builds the response for the next slice of @res. Fails if its MR has been deregistered. */
struct softib_qp_error softib_verify_build_response(struct softib_qp *qp,
						    struct softib_resp_res *res,
						    struct softib_packet *packet);

void softib_requester_init(struct softib_qp *qp, u32 psn);
bool softib_requester_is_ready(struct softib_qp *qp);
/* For a QP that has requests, and is not in line for the link. */
enum softib_wait softib_requester_wait_reason(const struct softib_qp *qp);
/* Each builder returns false if it met an error instead. */
bool softib_requester_build(struct softib_qp *qp, struct softib_packet *packet);

void softib_cwnd_init(struct softib_qp *qp);
/* The others are for a QP that may lose packets. */
void softib_cwnd_start_rtt_sample(struct softib_qp *qp);
void softib_cwnd_note_progress(struct softib_qp *qp, u32 psn);
void softib_cwnd_note_loss(struct softib_qp *qp);
void softib_cwnd_note_timeout(struct softib_qp *qp);
u64 softib_cwnd_resend_delay(const struct softib_qp *qp);

/*
 * A QP in Error is silent. But if a bind has put it there, it refuses the peer's next request if
 * that is for the window, as rdma-unit-test expects of ConnectX. True if @packet is that request.
 */
bool softib_responder_naks_in_error(const struct softib_qp *qp, const struct softib_packet *packet);
void softib_responder_receive(struct softib_qp *qp, const struct softib_packet *packet);

/* What the atomic of @psn found in memory. False if that is forgotten. */
bool softib_atomic_find_result(const struct softib_qp *qp, u32 psn, u64 *original);

bool softib_responder_build(struct softib_qp *qp, struct softib_packet *packet);
/* Repeats the ACK of all that precedes the oldest answer owed. */
void softib_responder_build_keepalive(struct softib_qp *qp, struct softib_packet *packet);
/* Drops all that the responder owes. */
void softib_responder_drop_responses(struct softib_qp *qp);
/* Tells a starved peer of new receives. */
void softib_responder_check_credit(struct softib_qp *qp);

void softib_keepalive_check_timer(struct softib_qp *qp);

void softib_delayed_ack_note_reply(struct softib_qp *qp);
void softib_delayed_ack_check_timer(struct softib_qp *qp);
void softib_delayed_ack_release_all(struct softib_hca *hca);

void softib_completer_receive(struct softib_qp *qp, const struct softib_packet *packet);
/* Completes the oldest requests while they await no peer: local ones, or one that failed. */
void softib_complete_local_wqes(struct softib_qp *qp);
/* Sends again all that is not acknowledged, with a full count of retries. */
void softib_requester_resend_all(struct softib_qp *qp);
void softib_requester_check_timers(struct softib_qp *qp);

void softib_requester_restart_ack_timer(struct softib_qp *qp);
void softib_requester_start_resend_timer(struct softib_qp *qp);
/* An ACK has arrived while READs are under way. */
void softib_requester_rcv_keepalive(struct softib_qp *qp);
/* The QP's peer or its timeout may have changed. */
void softib_qp_hash_by_peer(struct softib_qp *qp);
struct softib_port *softib_hca_rcv_drop_report(struct softib_port *port,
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
				   const struct softib_swqe *swqe, u32 psn)
{
	return (psn - swqe->first_psn) <<
	       softib_psn_shift(qp, swqe->opcode == SOFTIB_WR_VERIFY);
}

static inline bool softib_consumes_receive(u8 opcode)
{
	return softib_wr_is(opcode, SOFTIB_WQE_CONSUMES_RECV);
}

/* The first request that a QP hears in RTR may overtake its connection manager. */
static inline void softib_note_established(struct softib_qp *qp)
{
	if (qp->state == IB_QPS_RTR && !qp->responder.established)
		softib_qp_event(qp, IB_EVENT_COMM_EST);
	qp->responder.established = true;
}

/* Starts the request that was peeked at, and gives it PSNs. */
static inline struct softib_swqe *softib_start_swqe(struct softib_qp *qp)
{
	struct softib_swqe *swqe = softib_sq_start(&qp->sq);
	struct softib_requester *requester = &qp->requester;

	swqe->first_psn = requester->next_wqe_psn;
	if (!softib_wr_is(swqe->opcode, SOFTIB_WQE_LOCAL))
		requester->next_wqe_psn +=
			softib_psns_for(qp, swqe->opcode == SOFTIB_WR_VERIFY, swqe->length);
	swqe->end_psn = requester->next_wqe_psn;
	return swqe;
}

/* A peer's claim to @key. For XRC, the PD is that of the SRQ. */
static inline struct softib_mr_access softib_rkey_access(const struct softib_qp *qp, u32 srq_number,
							 u32 key, u32 access)
{
	struct softib_mr_access req = { qp->pd, qp->number, key, access };

	if (qp->rq.xrcd) {
		const struct softib_srq *srq = softib_srq_find(qp->hca, qp->rq.xrcd, srq_number);

		req.pd = srq ? srq->pd : NULL;
	}
	return req;
}

/* A request has been carried out. */
static inline void softib_responder_note_executed(struct softib_qp *qp,
						  const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;

	responder->message = packet->traits & SOFTIB_OP_MESSAGE;
	if (!(packet->traits & SOFTIB_OP_LAST))
		return;
	responder->message = 0;
	responder->received = 0;
	responder->msn++;
	/* The next post may be an answer, for which the peer waits. */
	qp->batch.burst = 0;
}

/* True if @copy sends nothing. Sees to it that the task runs when it may. */
static inline bool softib_defer_if_local(struct softib_qp *qp, const struct softib_wqe_copy *copy)
{
	if (!softib_wr_is(copy->wqe.opcode, SOFTIB_WQE_LOCAL))
		return false;
	softib_schedule_local_wqe(qp, copy);
	return true;
}

static inline bool softib_qp_is_lossy(const struct softib_qp *qp)
{
	return softib_qp_port(qp)->is_roce && !qp->path.dgid_is_own;
}

/* The READ that is @n places behind the oldest. */
static inline struct softib_resp_res *softib_resp_res_at(const struct softib_qp *qp, u32 n)
{
	return &qp->resp_resources
			.pending[(qp->responder.res_head + n) & (qp->resp_resources.size - 1)];
}

/* The latest atomic has the @age 1. */
static inline struct softib_atomic_result *softib_atomic_result_at(const struct softib_qp *qp,
								   u32 age)
{
	return &qp->resp_resources
			.atomics[(qp->responder.next_atomic - age) & (qp->resp_resources.size - 1)];
}

static inline bool softib_responder_has_only_ack(const struct softib_qp *qp)
{
	return qp->responder.ack_due && !qp->responder.res_count;
}

/* True if an ACK is due afterwards. */
static inline bool softib_delayed_ack_release(struct softib_qp *qp)
{
	if (qp->delayed_ack.held_until)
		qp->responder.ack_due = true;
	qp->delayed_ack.held_until = 0;
	return qp->responder.ack_due;
}

/* A result with no cause to record: an ACK, an RNR NAK, or an error that a CQE has reported. */
static inline struct softib_qp_error softib_result(u8 syndrome)
{
	return (struct softib_qp_error){ .syndrome = syndrome };
}

/* "Invalid Request". @detail fills each of the fields that some @kind reads. */
static inline struct softib_qp_error softib_invalid_request(enum softib_cause kind, u64 detail)
{
	return (struct softib_qp_error){
		.kind = kind,
		.syndrome = SOFTIB_NAK_INVALID_REQUEST,
		.access = detail, .key = detail, .iova = detail, .limit = detail,
	};
}

/* "Remote Access Error": the R_Key of @req does not allow this range. */
static inline struct softib_qp_error
softib_rkey_error(struct softib_qp *qp, struct softib_mr_access req, u64 iova, u32 len)
{
	struct softib_qp_error err = softib_key_error(&qp->hca->mrs, req, iova, len);

	err.syndrome = SOFTIB_NAK_ACCESS;
	return err;
}

#endif
