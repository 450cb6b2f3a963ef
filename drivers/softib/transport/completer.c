// SPDX-License-Identifier: GPL-2.0
/* Acts on RC responses and on their absence: completes requests, or goes back. */
#include <linux/time64.h>

#include "transport/rc.h"
#include "wire/aeth.h"
#include "wire/serial.h"

#define RNR_RETRY_FOREVER	7
/* 67 ms. Cards too have a floor, and software is descheduled for longer. */
#define MIN_TIMEOUT_EXPONENT	14

static struct softib_request *oldest(struct softib_qp *qp)
{
	return softib_sq_request(&qp->sq, qp->sq.completed);
}

static void fail_oldest(struct softib_qp *qp, enum ib_wc_status status)
{
	softib_sq_complete(qp, status);
	softib_responder_fall_silent(qp);
	softib_qp_fail(qp);
}

void softib_completer_check_failed(struct softib_qp *qp)
{
	if (!softib_sq_is_idle(&qp->sq) && oldest(qp)->status)
		fail_oldest(qp, oldest(qp)->status);
}

/* InfiniBand allows up to four times the nominal 4.096 us << exponent. */
static u64 ack_timeout(const struct softib_qp *qp)
{
	return 2 * 4096ULL << max_t(u8, qp->attr.timeout, MIN_TIMEOUT_EXPONENT);
}

void softib_requester_restart_ack_timer(struct softib_qp *qp)
{
	struct softib_requester *requester = &qp->requester;

	requester->ack_deadline = 0;
	if (!qp->attr.timeout || !softib_before(requester->acked_psn, requester->asked_psn))
		return;
	requester->ack_deadline = softib_qp_now(qp) + ack_timeout(qp);
	softib_task_run_by(&qp->task, requester->ack_deadline);
}

static void go_back(struct softib_qp *qp)
{
	struct softib_requester *requester = &qp->requester;

	qp->sq.next = qp->sq.completed;
	requester->next_psn = requester->acked_psn;
	requester->asked_psn = requester->acked_psn;
	requester->ack_deadline = 0;
	requester->probing = false;
	requester->recovering = true;
}

static void retry(struct softib_qp *qp)
{
	if (qp->requester.retries_left--)
		go_back(qp);
	else
		fail_oldest(qp, IB_WC_RETRY_EXC_ERR);
}

/* One loss shows in every response behind it, and is worth one retry. */
static void retry_once(struct softib_qp *qp)
{
	if (!qp->requester.recovering)
		retry(qp);
}

void softib_requester_check_timers(struct softib_qp *qp)
{
	struct softib_requester *requester = &qp->requester;
	u64 now = softib_qp_now(qp);

	if (requester->rnr_ends && now >= requester->rnr_ends)
		requester->rnr_ends = 0;
	if (requester->ack_deadline && now >= requester->ack_deadline) {
		softib_qp_count(qp, SOFTIB_RC_TIMEOUTS);
		retry(qp);
	}
	if (qp->state != IB_QPS_ERR)
		softib_task_run_by(&qp->task, requester->rnr_ends ?:
					      requester->ack_deadline ?: SOFTIB_NEVER);
}

/* The oldest request is acknowledged up to @psn. */
static void advance(struct softib_qp *qp, u32 psn)
{
	struct softib_requester *requester = &qp->requester;
	const struct softib_request *request = oldest(qp);

	requester->acked_psn = psn;
	/* An answer to an earlier transmission has overtaken the present one. */
	if (!softib_before(psn, requester->next_psn)) {
		requester->next_psn = psn;
		requester->probing = false;
	}
	requester->recovering = false;
	requester->after_rnr = false;
	requester->rnr_ends = 0;
	/* Room in the queue is a new reason to post. */
	qp->linger.ends = 0;
	requester->retries_left = qp->attr.retry_count;
	requester->rnr_retries_left = qp->attr.rnr_retry;
	softib_requester_restart_ack_timer(qp);

	if (psn != request->end_psn)
		return;
	requester->consumers_completed += softib_consumes_receive(request->opcode);
	requester->reads -= request->opcode == SOFTIB_WR_RDMA_READ;
	softib_sq_complete(qp, IB_WC_SUCCESS);
	softib_completer_check_failed(qp);
}

/* All before @psn has arrived. False if a READ there lacks a response. */
static bool acknowledge(struct softib_qp *qp, u32 psn)
{
	while (qp->requester.acked_psn != psn && qp->state != IB_QPS_ERR) {
		const struct softib_request *request = oldest(qp);

		if (request->opcode == SOFTIB_WR_RDMA_READ) {
			retry_once(qp);
			return false;
		}
		advance(qp, softib_before(psn, request->end_psn) ? psn : request->end_psn);
	}
	return qp->state != IB_QPS_ERR;
}

/* The responder counts from the last message that it has completed. */
static void take_credits(struct softib_requester *requester, u8 syndrome)
{
	u8 code = FIELD_GET(SOFTIB_SYNDROME_CODE, syndrome);
	u32 limit;

	requester->credits_unlimited = code == SOFTIB_CREDITS_UNLIMITED;
	limit = requester->consumers_completed +
		(requester->credits_unlimited ? 0 : softib_credit_count(code));
	if (softib_before(requester->consumer_limit, limit))
		requester->consumer_limit = limit;
}

static void hear_rnr(struct softib_qp *qp, u8 code)
{
	struct softib_requester *requester = &qp->requester;

	softib_qp_count(qp, SOFTIB_RC_RNR_NAKS_RX);
	if (requester->rnr_ends)
		return;
	if (qp->attr.rnr_retry != RNR_RETRY_FOREVER && !requester->rnr_retries_left--) {
		fail_oldest(qp, IB_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	go_back(qp);
	/* The peer is there, so earlier timeouts are forgiven. */
	requester->retries_left = qp->attr.retry_count;
	requester->after_rnr = true;
	requester->rnr_ends = softib_qp_now(qp) + softib_rnr_delay_us(code) * NSEC_PER_USEC;
	softib_task_run_by(&qp->task, requester->rnr_ends);
}

static enum ib_wc_status nak_status(u8 syndrome)
{
	switch (syndrome) {
	case SOFTIB_NAK_INVALID_REQUEST:
		return IB_WC_REM_INV_REQ_ERR;
	case SOFTIB_NAK_ACCESS:
		return IB_WC_REM_ACCESS_ERR;
	case SOFTIB_NAK_OPERATIONAL:
		return IB_WC_REM_OP_ERR;
	default:
		return IB_WC_BAD_RESP_ERR;
	}
}

static void hear_nak(struct softib_qp *qp, u8 syndrome)
{
	if ((syndrome & SOFTIB_SYNDROME_KIND) == SOFTIB_RNR_NAK) {
		hear_rnr(qp, FIELD_GET(SOFTIB_SYNDROME_CODE, syndrome));
	} else if (syndrome == SOFTIB_NAK_SEQUENCE) {
		softib_qp_count(qp, SOFTIB_RC_SEQUENCE_NAKS_RX);
		retry_once(qp);
	} else {
		softib_qp_count(qp, SOFTIB_RC_ERROR_NAKS_RX);
		fail_oldest(qp, nak_status(syndrome));
	}
}

static enum ib_wc_status place_read_data(struct softib_qp *qp, u32 psn,
					 const struct softib_packet *packet)
{
	const struct softib_request *request = oldest(qp);
	u32 offset = softib_rc_offset(qp, request, psn);
	struct softib_spans *spans = &qp->hca->scatter;
	bool last = psn + 1 == request->end_psn;

	/* A READ that was repeated in part starts again with a First. */
	if (request->opcode != SOFTIB_WR_RDMA_READ || !(packet->traits & SOFTIB_OP_READ) ||
	    last != !!(packet->traits & SOFTIB_OP_LAST) ||
	    packet->payload_len != min(request->length - offset, softib_rc_mtu(qp)))
		return IB_WC_BAD_RESP_ERR;
	if (!softib_sq_recall(qp, qp->sq.completed, &qp->sq.reading))
		return IB_WC_LOC_QP_OP_ERR;
	if (!softib_sq_map(qp, &qp->sq.reading, offset, packet->payload_len,
			   IB_ACCESS_LOCAL_WRITE, spans))
		return IB_WC_LOC_PROT_ERR;
	softib_spans_fill(spans, packet->payload);
	return IB_WC_SUCCESS;
}

static void hear_read_data(struct softib_qp *qp, u32 psn,
			   const struct softib_packet *packet)
{
	enum ib_wc_status status = place_read_data(qp, psn, packet);

	if (status) {
		fail_oldest(qp, status);
		return;
	}
	advance(qp, psn + 1);
	if (packet->traits & BIT(SOFTIB_AETH))
		take_credits(&qp->requester, softib_aeth_syndrome(packet->aeth));
}

void softib_completer_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_requester *requester = &qp->requester;
	u32 psn = softib_unwrap24(packet->psn, requester->acked_psn);
	bool is_bare = packet->opcode == (SOFTIB_RC | SOFTIB_ACKNOWLEDGE);
	u8 syndrome = is_bare ? softib_aeth_syndrome(packet->aeth) : 0;
	bool is_ack = is_bare && (syndrome & SOFTIB_SYNDROME_KIND) == SOFTIB_ACK;
	/* An ACK that repeats the last one may still bring credit. */
	u32 arrived = psn + is_ack;

	if (qp->state == IB_QPS_RTR || softib_before(arrived, requester->acked_psn) ||
	    psn - requester->acked_psn + 1 > requester->fresh_psn - requester->acked_psn) {
		softib_qp_drop(qp, SOFTIB_DROP_STALE_RESPONSE);
		return;
	}
	if (!acknowledge(qp, arrived))
		return;
	if (is_ack)
		take_credits(requester, syndrome);
	else if (is_bare)
		hear_nak(qp, syndrome);
	else
		hear_read_data(qp, psn, packet);
}
