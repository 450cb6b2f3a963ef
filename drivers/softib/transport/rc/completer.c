// SPDX-License-Identifier: GPL-2.0
/* The completer: processes ACKs, NAKs and responses for the requester, and completes send WQEs. */
#include "transport/rc/rc.h"

static __always_inline bool oldest_needs_no_ack(struct softib_qp *qp)
{
	return !softib_sq_is_idle(&qp->sq) &&
	       (softib_sq_oldest(qp)->status ||
		softib_wr_is(softib_sq_oldest(qp)->opcode, SOFTIB_WQE_LOCAL));
}

void softib_complete_without_ack(struct softib_qp *qp)
{
	while (oldest_needs_no_ack(qp)) {
		if (softib_sq_oldest(qp)->status)
			softib_qp_fail_oldest(qp, softib_sq_oldest(qp)->status);
		else
			softib_sq_complete(qp, IB_WC_SUCCESS);
	}
}

/*
 * Called when a WQE that consumed a receive WQE completes. For a peer that advertises no credits,
 * each such WQE raises the limit that an RNR NAK set by one, until the limit is lifted.
 */
static void note_consumed(struct softib_qp *qp)
{
	struct softib_requester *requester = &qp->requester;

	requester->unacked_ssn++;
	if (requester->rnr_backoff)
		requester->rnr_backoff--;
	if (requester->rnr_limit && ++requester->rnr_limit > qp->sq.max_started)
		requester->rnr_limit = 0;
}

/* Records that the oldest WQE is acknowledged up to @psn, and completes it if that is its end. */
static __always_inline void ack_oldest_wqe(struct softib_qp *qp, u32 psn)
{
	struct softib_requester *requester = &qp->requester;
	const struct softib_swqe *swqe = softib_sq_oldest(qp);

	softib_qp_progress(qp)->acked_at = softib_qp_now(qp);
	if (requester->timed_since && !softib_before(psn, requester->timed_psn))
		softib_requester_take_rtt_sample(qp);
	if (softib_qp_is_lossy(qp))
		softib_cwnd_note_progress(qp, psn);
	requester->unacked_psn = psn;
	/* A response to an earlier transmission may acknowledge what a retry has yet to resend. */
	if (!softib_before(psn, requester->next_psn)) {
		requester->next_psn = psn;
		requester->probing = false;
	}
	requester->recovering = false;
	requester->after_rnr = false;
	requester->rnr_ends = 0;
	/* The program may post again now that the queue has space, so polling starts anew. */
	qp->batch.ends = 0;
	requester->retries_left = qp->attr.retry_count;
	requester->rnr_retries_left = qp->attr.rnr_retry;
	softib_requester_restart_ack_timer(qp);

	if (psn != swqe->end_psn)
		return;
	if (softib_consumes_receive(swqe->opcode))
		note_consumed(qp);
	requester->rd_atomic -= softib_wr_is(swqe->opcode, SOFTIB_WQE_RD_ATOMIC);
	softib_sq_complete(qp, IB_WC_SUCCESS);
	if (oldest_needs_no_ack(qp))
		softib_complete_without_ack(qp);
}

/*
 * Acknowledges all PSNs before @psn, since ACKs are coalesced. A READ or atomic completes only on
 * its own response, so one in that range is an implied NAK and is retried. Returns false in that
 * case, or if the QP has entered Error.
 */
static bool acknowledge(struct softib_qp *qp, u32 psn)
{
	while (qp->requester.unacked_psn != psn && qp->state != IB_QPS_ERR) {
		const struct softib_swqe *swqe = softib_sq_oldest(qp);

		if (softib_wr_is(swqe->opcode, SOFTIB_WQE_RD_ATOMIC)) {
			softib_requester_retry_once(qp);
			return false;
		}
		ack_oldest_wqe(qp, softib_before(psn, swqe->end_psn) ? psn : swqe->end_psn);
	}
	return qp->state != IB_QPS_ERR;
}

/* The AETH's credit count is relative to the last message that the responder has completed. */
static void take_credits(struct softib_requester *requester, u8 syndrome)
{
	u8 code = FIELD_GET(SOFTIB_SYNDROME_CODE, syndrome);
	u32 limit;

	requester->credits_unlimited = code == SOFTIB_CREDITS_UNLIMITED;
	limit = requester->unacked_ssn +
		(requester->credits_unlimited ? 0 : softib_credit_count(code));
	if (softib_before(requester->limit_ssn, limit))
		requester->limit_ssn = limit;
}

static enum ib_wc_status nak_status(u8 syndrome)
{
	switch (syndrome) {
	case SOFTIB_NAK_INVALID_REQUEST:
		return IB_WC_REM_INV_REQ_ERR;
	case SOFTIB_NAK_ACCESS:
		return IB_WC_REM_ACCESS_ERR;
	default:
		return IB_WC_REM_OP_ERR;
	}
}

static void rcv_nak(struct softib_qp *qp, u8 syndrome)
{
	if ((syndrome & SOFTIB_SYNDROME_KIND) == SOFTIB_RNR_NAK) {
		softib_requester_rcv_rnr_nak(qp, FIELD_GET(SOFTIB_SYNDROME_CODE, syndrome));
	} else if (syndrome == SOFTIB_NAK_SEQUENCE) {
		softib_qp_count(qp, SOFTIB_RC_SEQUENCE_NAKS_RX);
		softib_requester_retry_once(qp);
	} else {
		softib_qp_count(qp, SOFTIB_RC_ERROR_NAKS_RX);
		softib_qp_fail_oldest(qp, nak_status(syndrome));
	}
}

/* The response's opcode and length must fit the oldest WQE. If not, it is a Bad Response. */
static bool is_expected_response(struct softib_qp *qp, u32 psn, const struct softib_packet *packet)
{
	const struct softib_swqe *swqe = softib_sq_oldest(qp);
	u32 left = swqe->length - softib_offset_of(qp, swqe, psn);

	if (softib_wr_is(swqe->opcode, SOFTIB_WQE_ATOMIC) || swqe->opcode == SOFTIB_WR_VERIFY)
		return packet->traits & BIT(SOFTIB_ATOMIC_ACK_ETH);
	/* First and Middle are both accepted, because a partly retried READ restarts with First. */
	return softib_wr_is(swqe->opcode, SOFTIB_WQE_RD_ATOMIC) &&
	       (packet->traits & SOFTIB_OP_READ) &&
	       (psn + 1 == swqe->end_psn) == !!(packet->traits & SOFTIB_OP_LAST) &&
	       packet->payload_len == min(left, softib_path_mtu(qp));
}

static enum ib_wc_status place_response(struct softib_qp *qp, u32 psn,
					const struct softib_packet *packet)
{
	bool is_atomic = packet->traits & BIT(SOFTIB_ATOMIC_ACK_ETH);
	u64 original = be64_to_cpu(packet->atomic_ack_eth.original);
	const struct kvec word = { &original, sizeof(original) };
	u32 len = is_atomic ? sizeof(original) : packet->payload_len;

	if (!is_expected_response(qp, psn, packet))
		return IB_WC_BAD_RESP_ERR;
	if (softib_sq_oldest(qp)->opcode == SOFTIB_WR_VERIFY) {
		qp->requester.verified = original;
		return IB_WC_SUCCESS;
	}
	if (!softib_sq_refetch_wqe(qp, qp->sq.completed, &qp->sq.resp_wqe))
		return IB_WC_LOC_QP_OP_ERR;
	if (!softib_sq_map(qp, SOFTIB_RX_RESPONSES, &qp->sq.resp_wqe,
			   softib_offset_of(qp, softib_sq_oldest(qp), psn), len,
			   &qp->scratch->scatter.to))
		return IB_WC_LOC_PROT_ERR;
	softib_scatter(&qp->scratch->scatter, is_atomic ? &word : packet->payload, len);
	return IB_WC_SUCCESS;
}

static void rcv_response(struct softib_qp *qp, u32 psn, const struct softib_packet *packet)
{
	enum ib_wc_status status = place_response(qp, psn, packet);

	if (status) {
		if (softib_qp_is_parked(qp, SOFTIB_RX_RESPONSES))
			softib_paging_hold(qp, SOFTIB_RX_RESPONSES, packet);
		else
			softib_qp_fail_oldest(qp, status);
		return;
	}
	ack_oldest_wqe(qp, psn + 1);
	if (packet->traits & BIT(SOFTIB_AETH))
		take_credits(&qp->requester, softib_aeth_syndrome(packet->aeth));
}

/* Only an Acknowledge packet may carry a NAK. A packet with a reserved syndrome is dropped. */
static bool has_valid_syndrome(const struct softib_packet *packet, bool is_acknowledge)
{
	u8 syndrome = softib_aeth_syndrome(packet->aeth);
	u8 kind = syndrome & SOFTIB_SYNDROME_KIND;

	if (!(packet->traits & BIT(SOFTIB_AETH)) || kind == SOFTIB_ACK)
		return true;
	return is_acknowledge && (kind == SOFTIB_RNR_NAK || (syndrome >= SOFTIB_NAK_SEQUENCE &&
							     syndrome <= SOFTIB_NAK_OPERATIONAL));
}

void softib_completer_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_requester *requester = &qp->requester;
	u32 psn = softib_unwrap24(packet->psn, requester->unacked_psn);
	bool is_acknowledge = (packet->opcode & SOFTIB_OPCODE_OPERATION) == SOFTIB_ACKNOWLEDGE;
	u8 syndrome = is_acknowledge ? softib_aeth_syndrome(packet->aeth) : 0;
	bool is_ack = softib_is_plain_ack(packet);
	/* The first PSN not acknowledged. A duplicate ACK is accepted for its credits. */
	u32 ack_end = psn + is_ack;

	if (unlikely(!has_valid_syndrome(packet, is_acknowledge))) {
		softib_qp_drop(qp, SOFTIB_DROP_HEADER);
		return;
	}
	/* A response is dropped if its PSN is already acknowledged, or was never sent. */
	if (qp->state == IB_QPS_RTR || softib_before(ack_end, requester->unacked_psn) ||
	    psn - requester->unacked_psn + 1 > requester->unsent_psn - requester->unacked_psn) {
		softib_qp_drop(qp, SOFTIB_DROP_STALE_RESPONSE);
		return;
	}
	if (softib_qp_is_parked(qp, SOFTIB_RX_RESPONSES)) {
		softib_paging_hold(qp, SOFTIB_RX_RESPONSES, packet);
		return;
	}
	if (!acknowledge(qp, ack_end))
		return;
	if (is_ack) {
		take_credits(requester, syndrome);
		if (unlikely(requester->rd_atomic))
			softib_requester_rcv_keepalive(qp);
	} else if (is_acknowledge) {
		rcv_nak(qp, syndrome);
	} else {
		rcv_response(qp, psn, packet);
	}
}
