// SPDX-License-Identifier: GPL-2.0
/* Decides whether a reliable request may go, and when to ask for an ACK. */
#include "transport/rc/rc.h"
#include "wire/serial.h"

/* More would make a duplicate look like a new request. */
#define MAX_PSN_SPREAD	BIT(23)

void softib_requester_start(struct softib_qp *qp, u32 psn)
{
	struct softib_requester *requester = &qp->requester;

	requester->acked_psn = psn;
	requester->next_psn = psn;
	requester->fresh_psn = psn;
	requester->asked_psn = psn;
	requester->free_psn = psn;
	softib_window_init(qp);
}

static bool lacks_credit(const struct softib_requester *requester, u8 opcode,
			 u32 consumer_number)
{
	if (!softib_consumes_receive(opcode))
		return false;
	if (requester->after_rnr)
		return true;
	if (!requester->credits_unlimited)
		return !softib_before(consumer_number, requester->consumer_limit);
	return requester->rnr_window &&
	       consumer_number - requester->consumers_completed >= requester->rnr_window;
}

/* Without credit a request waits for the earlier ones, which may bring some. */
static bool awaits_credit(const struct softib_requester *requester, u8 opcode,
			  u32 consumer_number)
{
	return requester->next_psn != requester->acked_psn &&
	       lacks_credit(requester, opcode, consumer_number);
}

/* What keeps the request in @copy from starting. */
static __always_inline enum softib_wait obstacle(const struct softib_qp *qp,
						 const struct softib_send_copy *copy)
{
	const struct softib_requester *requester = &qp->requester;
	u8 opcode = copy->wqe.opcode;

	if ((copy->wqe.flags & SOFTIB_SEND_FENCE) && requester->reads)
		return SOFTIB_WAIT_FENCE;
	if (!softib_work_is(opcode, SOFTIB_WORK_ANSWERED))
		return awaits_credit(requester, opcode, requester->consumers_started) ?
		       SOFTIB_WAIT_END_TO_END_CREDIT : SOFTIB_WAIT_NOTHING;
	if (requester->reads >= max_t(u8, qp->attr.max_reads, 1))
		return SOFTIB_WAIT_READ_SLOT;
	return requester->free_psn - requester->acked_psn +
	       softib_psns_for(qp, opcode == SOFTIB_WR_VERIFY, copy->length) > MAX_PSN_SPREAD ?
	       SOFTIB_WAIT_ACK : SOFTIB_WAIT_NOTHING;
}

enum softib_wait softib_requester_wait(const struct softib_qp *qp)
{
	const struct softib_send_queue *sq = &qp->sq;

	if (qp->requester.rnr_ends)
		return SOFTIB_WAIT_RNR_TIMER;
	if (qp->requester.probing)
		return SOFTIB_WAIT_END_TO_END_CREDIT;
	if (softib_sq_is_idle(sq))
		return SOFTIB_WAIT_TURN;
	if (sq->next != sq->started || !softib_sq_holds(&sq->sending, sq->started))
		return SOFTIB_WAIT_ACK;
	return obstacle(qp, &sq->sending) ?: SOFTIB_WAIT_ACK;
}

static bool may_start(struct softib_qp *qp)
{
	struct softib_send_queue *sq = &qp->sq;
	const struct softib_send_copy *copy;

	if (qp->state != IB_QPS_RTS || !softib_ring_exists(&sq->ring) || softib_sq_is_full(sq))
		return false;
	copy = softib_sq_peek(qp);
	if (!copy && !softib_linger(qp))
		copy = softib_sq_peek_or_await(qp);
	return copy && !softib_leave_to_task(qp, copy) && !obstacle(qp, copy);
}

bool softib_requester_is_ready(struct softib_qp *qp)
{
	const struct softib_requester *requester = &qp->requester;
	const struct softib_request *request;

	if ((qp->state != IB_QPS_RTS && qp->state != IB_QPS_SQD) ||
	    requester->rnr_ends || requester->probing ||
	    requester->next_psn - requester->acked_psn >= qp->window.size)
		return false;
	if (qp->sq.next == qp->sq.started)
		return may_start(qp);

	request = softib_sq_request(&qp->sq, qp->sq.next);
	return !request->status &&
	       (requester->next_psn != request->first_psn ||
		!awaits_credit(requester, request->opcode, request->consumer_number));
}

static void start_request(struct softib_qp *qp)
{
	struct softib_requester *requester = &qp->requester;
	struct softib_request *request;

	softib_linger_note_request(qp);
	if (qp->piggyback.received_at)
		softib_piggyback_note_reply(qp);
	request = softib_segment_start(qp);
	request->consumer_number = requester->consumers_started;
	requester->consumers_started += softib_consumes_receive(request->opcode);
	requester->reads += softib_work_is(request->opcode, SOFTIB_WORK_ANSWERED);
}

/* The one packet that needs a receive at the other end. */
static bool draws_rnr(u8 opcode)
{
	u32 traits = softib_opcode_traits[opcode];

	return traits & (traits & SOFTIB_OP_SEND ? SOFTIB_OP_FIRST : BIT(SOFTIB_IMMDT));
}

/* Whenever the QP may now stop, and often enough that it need not. */
static bool wants_ack(const struct softib_qp *qp, const struct softib_request *request,
		      const struct softib_packet *packet)
{
	const struct softib_requester *requester = &qp->requester;

	return requester->next_psn == request->end_psn || requester->probing ||
	       softib_qp_turn_ends(qp, packet->payload_len) ||
	       requester->next_psn - requester->asked_psn >= qp->window.size / 4 ||
	       requester->next_psn - requester->acked_psn >= qp->window.size;
}

/* After going back, there may be local requests ahead that have already run. */
static void move_on(struct softib_send_queue *sq)
{
	const struct softib_request *request;

	do {
		request = softib_sq_request(sq, ++sq->next);
	} while (sq->next != sq->started && !request->status &&
		 softib_work_is(request->opcode, SOFTIB_WORK_LOCAL));
}

bool softib_requester_build(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_requester *requester = &qp->requester;
	struct softib_request *request = softib_sq_request(&qp->sq, qp->sq.next);

	if (qp->sq.next == qp->sq.started)
		start_request(qp);
	request->status = softib_segment_build(qp, packet);
	if (request->status) {
		softib_completer_settle(qp);
		return false;
	}

	if (draws_rnr(packet->opcode) &&
	    lacks_credit(requester, request->opcode, request->consumer_number)) {
		requester->probing = true;
		softib_qp_count(qp, SOFTIB_RC_CREDIT_PROBES);
	}
	packet->ack_request = wants_ack(qp, request, packet);
	if (softib_before(packet->psn, requester->fresh_psn)) {
		softib_qp_count(qp, SOFTIB_RC_RETRANSMITS);
	} else {
		requester->fresh_psn = requester->next_psn;
		if (packet->ack_request && softib_qp_may_lose(qp))
			softib_window_note_asking(qp);
	}
	if (requester->next_psn == request->end_psn)
		move_on(&qp->sq);
	if (packet->ack_request) {
		requester->asked_psn = requester->next_psn;
		if (!requester->ack_deadline)
			softib_requester_restart_ack_timer(qp);
		else if (!qp->window.resend_at && softib_qp_may_lose(qp))
			softib_requester_start_resend_timer(qp);
	}
	return true;
}
