// SPDX-License-Identifier: GPL-2.0
/* The UC service: RC's SEND and WRITE packets, with no ACKs and no retries. */
#include "transport/rc/rc.h"

/* One WQE is outstanding at a time. In SQD it is finished, and no other starts. */
bool softib_uc_is_ready(struct softib_qp *qp)
{
	const struct softib_wqe_copy *copy;

	if (!softib_sq_is_idle(&qp->sq))
		return !softib_qp_is_parked(qp, SOFTIB_TX_REQUESTS);
	if (qp->state != IB_QPS_RTS)
		return false;
	copy = softib_sq_peek_or_request_doorbell(qp);
	return copy && !softib_defer_if_local(qp, copy);
}

bool softib_uc_build(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_requester *requester = &qp->requester;
	enum ib_wc_status status;

	if (softib_sq_is_idle(&qp->sq)) {
		/* Reuse any PSNs that a failed WQE left unsent. */
		requester->next_wqe_psn = requester->next_psn;
		softib_start_swqe(qp);
	}
	status = softib_fill_request(qp, packet);
	if (status && !softib_qp_is_parked(qp, SOFTIB_TX_REQUESTS))
		softib_sq_fail(qp, status);
	requester->unsent_psn = requester->next_psn;
	return !status;
}

void softib_uc_sent(struct softib_qp *qp)
{
	/* A packet that the QP sent to itself may have moved it to Error and flushed the WQE. */
	if (!softib_sq_is_idle(&qp->sq) && qp->requester.next_psn == qp->requester.next_wqe_psn)
		softib_sq_complete(qp, IB_WC_SUCCESS);
}

/* Abandons the current message. Its receive WQE, if any, is kept for the next message. */
static void forget_message(struct softib_responder *responder)
{
	responder->current_op = 0;
	responder->received = 0;
}

void softib_uc_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u8 syndrome;

	softib_note_established(qp);
	if (softib_qp_is_parked(qp, SOFTIB_RX_REQUESTS)) {
		softib_paging_hold(qp, SOFTIB_RX_REQUESTS, packet);
		return;
	}
	/* A gap in the PSNs, or a missing Last, silently drops the current message. */
	if (responder->current_op && ((packet->traits & SOFTIB_OP_FIRST) ||
				      ((packet->psn ^ responder->expected_psn) & SOFTIB_24_BITS))) {
		softib_qp_drop(qp, SOFTIB_DROP_SEQUENCE);
		forget_message(responder);
	}

	syndrome = softib_responder_execute_uc(qp, packet);
	if (softib_qp_is_parked(qp, SOFTIB_RX_REQUESTS)) {
		softib_paging_hold(qp, SOFTIB_RX_REQUESTS, packet);
		return;
	}
	responder->expected_psn = packet->psn + 1;
	if (syndrome == SOFTIB_ACK) {
		softib_responder_note_executed(qp, packet);
		return;
	}
	softib_qp_drop(qp, syndrome == SOFTIB_RNR_NAK ? SOFTIB_DROP_NO_RECEIVE :
							SOFTIB_DROP_UC_MESSAGE);
	forget_message(responder);
}
