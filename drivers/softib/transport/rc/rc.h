/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RC and XRC services. UC uses their code to build requests and to place payloads.
 *
 *   requester.c  turns send WQEs into request packets
 *   responder.c  checks and executes requests, and builds ACKs, NAKs and responses
 *   atomic.c     executes atomics and ATOMIC WRITE
 *   flush.c      executes FLUSH
 *   verify_op.c  executes VERIFY, which is softib's own operation
 *   resources.c  allocates the responder resources
 *   completer.c  processes ACKs, NAKs and responses, and completes send WQEs
 *   retry.c      runs the requester's ACK and RNR timers, and its retries
 */
#ifndef SOFTIB_RC_RC_H
#define SOFTIB_RC_RC_H

#include "transport/queue/wqe.h"
#include "wire/aeth.h"

/*
 * Fills in the request packet for next_psn, from the WQE at @qp->sq.next. UC also uses this. An
 * error counts only if SOFTIB_TX_REQUESTS has not been parked.
 */
enum ib_wc_status softib_fill_request(struct softib_qp *qp, struct softib_packet *packet);

/* Executes the WQEs that send no packet (BIND_MW, REG_MR, LOCAL_INV), from the QP's task. */
void softib_execute_local_wqes(struct softib_qp *qp);
/* Schedules the QP's task if the local WQE in @copy may be executed now. */
void softib_schedule_local_wqe(struct softib_qp *qp, const struct softib_wqe_copy *copy);

/* Checks and places a UC packet by RC's rules. Returns the AETH syndrome that RC would send. */
u8 softib_responder_execute_uc(struct softib_qp *qp, const struct softib_packet *packet);

/*
 * Checks a RETH. An operation that the QP does not allow is an Invalid Request, and so is a length
 * above 2 GiB (IBA C9-94). An R_Key that does not allow @access to the whole range is a Remote
 * Access Error.
 */
struct softib_qp_error softib_check_reth(struct softib_qp *qp, const struct softib_packet *packet,
					 u32 access);
struct softib_qp_error softib_flush_execute(struct softib_qp *qp,
					    const struct softib_packet *packet);
struct softib_qp_error softib_atomic_execute(struct softib_qp *qp,
					     const struct softib_packet *packet);
struct softib_qp_error softib_atomic_write(struct softib_qp *qp,
					   const struct softib_packet *packet);
/* Builds the response for the next PSN of @res. Fails if its memory cannot be mapped. */
struct softib_qp_error softib_verify_build_response(struct softib_qp *qp,
						    struct softib_resp_res *res,
						    struct softib_packet *packet);

void softib_requester_init(struct softib_qp *qp, u32 psn);
bool softib_requester_is_ready(struct softib_qp *qp);
/* Returns what blocks a QP that has send WQEs but is on no send list. */
enum softib_wait softib_requester_wait_reason(const struct softib_qp *qp);
/* Builds the next request packet. Returns false on a local error or a page fault. */
bool softib_requester_build(struct softib_qp *qp, struct softib_packet *packet);

void softib_cwnd_init(struct softib_qp *qp);
/* These are called only if softib_qp_is_lossy(). */
void softib_cwnd_note_progress(struct softib_qp *qp, u32 psn);
void softib_cwnd_note_loss(struct softib_qp *qp);
void softib_cwnd_note_timeout(struct softib_qp *qp);
/*
 * Returns how long after the last progress an early resend is due, or zero if there is to be none.
 */
u64 softib_cwnd_resend_delay(const struct softib_qp *qp);

/*
 * A QP in Error drops all packets, with one exception. After a failed MW bind, it NAKs the peer's
 * next request if that uses the MW, as rdma-unit-test expects of ConnectX. Returns true if @packet
 * is that request.
 */
bool softib_responder_naks_in_error(const struct softib_qp *qp, const struct softib_packet *packet);
void softib_responder_receive(struct softib_qp *qp, const struct softib_packet *packet);
/* Queues an RNR NAK for the expected PSN. */
void softib_responder_send_rnr_nak(struct softib_qp *qp);

/* Gets the original value that the atomic with @psn read. False if it is no longer saved. */
bool softib_atomic_find_result(const struct softib_qp *qp, u32 psn, u64 *original);

/* Builds the next response, or else the ACK or NAK. False on an R_Key error or a page fault. */
bool softib_responder_build(struct softib_qp *qp, struct softib_packet *packet);
/* Builds an ACK for all PSNs before the oldest pending response, or on RoCE an RNR NAK for it. */
void softib_responder_build_keepalive(struct softib_qp *qp, struct softib_packet *packet);
/* Discards all pending responses and any pending ACK or NAK. */
void softib_responder_drop_responses(struct softib_qp *qp);
/* Queues an ACK if zero credits were advertised and receive WQEs have been posted since. */
void softib_responder_check_credit(struct softib_qp *qp);

void softib_keepalive_check_timer(struct softib_qp *qp);

void softib_delayed_ack_note_reply(struct softib_qp *qp);
void softib_delayed_ack_check_timer(struct softib_qp *qp);
void softib_delayed_ack_release_all(struct softib_hca *hca);

void softib_completer_receive(struct softib_qp *qp, const struct softib_packet *packet);
/* Completes the oldest send WQEs while they need no ACK: local ones, or one with an error. */
void softib_complete_without_ack(struct softib_qp *qp);
/* Resets the retry count, and retransmits from the oldest unacknowledged PSN. */
void softib_requester_resend_all(struct softib_qp *qp);
void softib_requester_check_timers(struct softib_qp *qp);

/* Ends the running sample of the round trip, whose packet has been acknowledged. */
void softib_requester_take_rtt_sample(struct softib_qp *qp);
void softib_requester_restart_ack_timer(struct softib_qp *qp);
void softib_requester_start_resend_timer(struct softib_qp *qp);
/* Extends the ACK timer on an ACK that arrives while READs or atomics are outstanding. */
void softib_requester_rcv_keepalive(struct softib_qp *qp);
/*
 * Updates the QP's place in qps_by_peer and progress, after its path or timeout may have changed.
 */
void softib_qp_hash_by_peer(struct softib_qp *qp);
/* Shortens the ACK timer if @psn, which has been dropped, is outstanding. */
void softib_requester_note_dropped(struct softib_qp *qp, u32 psn);
void softib_hca_rcv_drop_report(struct softib_port *port, const struct softib_drop_report *report);
/* Retries, unless a retry has begun and nothing has been acknowledged since. */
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

/* The number of PSNs that a message of @length bytes uses. An empty message uses one. */
static inline u32 softib_psns_for(const struct softib_qp *qp, bool is_verify, u32 length)
{
	return length ? ((length - 1) >> softib_psn_shift(qp, is_verify)) + 1 : 1;
}

/* The byte offset of @psn within the message of @swqe. */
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

/* The first request in RTR raises IB_EVENT_COMM_EST, because it may overtake the CM's RTU. */
static inline void softib_note_established(struct softib_qp *qp)
{
	if (qp->state == IB_QPS_RTR && !qp->responder.established)
		softib_qp_event(qp, IB_EVENT_COMM_EST);
	qp->responder.established = true;
}

/* Starts the WQE that softib_sq_peek() returned, and assigns its PSNs. */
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

/* Describes an access by the peer with the R_Key @key. For XRC, the PD is that of the SRQ. */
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

/* Updates the message state and the MSN after a request packet has been executed. */
static inline void softib_responder_note_executed(struct softib_qp *qp,
						  const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;

	responder->current_op = packet->traits & SOFTIB_OP_MESSAGE;
	if (!(packet->traits & SOFTIB_OP_LAST))
		return;
	if (unlikely(qp->has_cntrs) && (packet->traits & SOFTIB_OP_WRITE))
		softib_qp_count_operation(qp, SOFTIB_CNTR_REMOTE_RDMA_WRITE, false);
	responder->current_op = 0;
	responder->received = 0;
	responder->msn++;
	/* The next post may be a reply that the peer waits for, so it gets a doorbell. */
	qp->batch.burst = 0;
}

/*
 * Returns true if the WQE in @copy sends no packet. It is then left to the QP's task. A shard
 * leaves each WQE that changes a key to the main engine.
 */
static inline bool softib_defer_if_local(struct softib_qp *qp, const struct softib_wqe_copy *copy)
{
	if (likely(!softib_wr_is(copy->wqe.opcode, SOFTIB_WQE_LOCAL)) &&
	    (likely(copy->wqe.opcode != SOFTIB_WR_SEND_WITH_INV) || !qp->sharded))
		return false;
	if (qp->sharded)
		softib_qp_leave_shard(qp);
	else
		softib_schedule_local_wqe(qp, copy);
	return true;
}

/* True if the QP's packets cross Ethernet as RoCE, where no link layer prevents loss. */
static inline bool softib_qp_is_lossy(const struct softib_qp *qp)
{
	return softib_qp_port(qp)->is_roce && !qp->path.dgid_is_own;
}

/* The pending response at position @n, where the oldest is 0. */
static inline struct softib_resp_res *softib_resp_res_at(const struct softib_qp *qp, u32 n)
{
	return &qp->resp_resources
			.pending[(qp->responder.res_head + n) & (qp->resp_resources.size - 1)];
}

/* The saved result of a recent atomic. The latest has @age 1. */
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

/* Makes a delayed ACK due now. Returns true if any ACK is then due. */
static inline bool softib_delayed_ack_release(struct softib_qp *qp)
{
	if (qp->delayed_ack.held_until)
		qp->responder.ack_due = true;
	qp->delayed_ack.held_until = 0;
	return qp->responder.ack_due;
}

/*
 * The responder's checks return a struct softib_qp_error, whose syndrome is that of the NAK to
 * send. This makes one with no cause to record: an RNR NAK, or an error that a CQE has reported.
 */
static inline struct softib_qp_error softib_result(u8 syndrome)
{
	return (struct softib_qp_error){ .syndrome = syndrome };
}

/* The result of a check that has passed. Its syndrome is zero. */
#define SOFTIB_RESP_OK	softib_result(SOFTIB_ACK)

/* An Invalid Request NAK. @detail is stored in every field that the text of some @kind uses. */
static inline struct softib_qp_error softib_invalid_request(enum softib_cause kind, u64 detail)
{
	return (struct softib_qp_error){
		.kind = kind,
		.syndrome = SOFTIB_NAK_INVALID_REQUEST,
		.access = detail, .key = detail, .iova = detail, .limit = detail,
	};
}

/* A Remote Access Error NAK: the R_Key in @req does not allow access to this range. */
static inline struct softib_qp_error
softib_rkey_error(struct softib_qp *qp, struct softib_mr_access req, u64 iova, u32 len)
{
	struct softib_qp_error err = softib_key_error(qp->keys, req, iova, len);

	err.syndrome = SOFTIB_NAK_ACCESS;
	return err;
}

/* softib_map_rkey() for @part. @wanted is as for softib_qp_may_access(). */
static inline bool softib_qp_map_rkey(struct softib_qp *qp, enum softib_qp_part part,
				      const struct softib_mr_access *req, u64 iova, u32 len,
				      u32 wanted, struct softib_spans *spans)
{
	return softib_qp_may_access(qp, part, softib_map_rkey(qp->keys, req, iova, len, spans),
				    spans, wanted);
}

/* The result when that has failed. The RNR NAK of a parked part is not sent: the request waits. */
static inline struct softib_qp_error
softib_map_error(struct softib_qp *qp, enum softib_qp_part part, struct softib_mr_access req,
		 u64 iova, u32 len)
{
	return softib_qp_is_parked(qp, part) ? softib_result(SOFTIB_RNR_NAK) :
					       softib_rkey_error(qp, req, iova, len);
}

#endif
