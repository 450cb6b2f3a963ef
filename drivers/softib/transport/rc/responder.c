// SPDX-License-Identifier: GPL-2.0
/* Carries out RC requests, each exactly once and in order. */
#include "transport/rc/rc.h"
#include "wire/serial.h"

/* An ACK that lags by more than this could be taken for one that is ahead. */
#define MAX_ANSWERED_PSNS	BIT(22)

static void send_nak(struct softib_responder *responder, u32 psn, u8 syndrome)
{
	responder->ack_due = true;
	responder->syndrome = syndrome;
	responder->nak_psn = psn;
	responder->awaits_resend = true;
}

void softib_responder_refuse(struct softib_qp *qp, u32 psn, u8 syndrome)
{
	send_nak(&qp->responder, psn, syndrome);
	if (qp->state == IB_QPS_ERR)
		return;
	softib_qp_blame_peer(qp);
	softib_qp_event(qp, syndrome == SOFTIB_NAK_ACCESS ? IB_EVENT_QP_ACCESS_ERR :
							    IB_EVENT_QP_REQ_ERR);
	softib_qp_fail(qp);
}

static u32 psns_of(const struct softib_qp *qp, const struct softib_packet *packet)
{
	return packet->traits & SOFTIB_OP_READ ?
	       softib_psns_for(qp, packet->traits & BIT(SOFTIB_VERIFY_ETH),
			       be32_to_cpu(packet->reth.length)) : 1;
}

/* False for an atomic whose result is forgotten. */
static bool prepare_answer(const struct softib_qp *qp, u32 psn,
			   const struct softib_packet *packet, struct softib_read *answer)
{
	const struct softib_responder *responder = &qp->responder;
	bool replay = psn != responder->expected_psn;

	*answer = (struct softib_read){
		.psn = psn,
		.msn = responder->msn + !replay,
		.is_atomic = packet->traits & BIT(SOFTIB_ATOMIC_ETH),
		.is_verify = packet->traits & BIT(SOFTIB_VERIFY_ETH),
		.replay = replay,
	};
	if (packet->traits & SOFTIB_OP_READ) {
		answer->iova = be64_to_cpu(packet->reth.va);
		answer->rkey = be32_to_cpu(packet->reth.rkey);
		answer->left = be32_to_cpu(packet->reth.length);
		answer->srq_number = softib_srq_number(packet);
	}
	if (answer->is_verify) {
		answer->verify.so_far = be32_to_cpu(packet->verify_eth.so_far);
		answer->verify.expected = be32_to_cpu(packet->verify_eth.expected);
	}
	return !answer->is_atomic || softib_atomic_recall(qp, psn, &answer->original);
}

/* A requester that keeps to its limit no longer needs the oldest answer. */
static bool make_room_for_read(struct softib_qp *qp)
{
	struct softib_responder *responder = &qp->responder;

	while (responder->read_count >= softib_granted_reads(qp->attr.max_dest_reads)) {
		if (!softib_responder_read(qp, 0)->replay)
			return false;
		responder->first_read++;
		responder->read_count--;
	}
	return true;
}

/* Returns the place of a further answer, for which there is room. */
static struct softib_read *add_read(struct softib_qp *qp)
{
	if (!qp->responder.read_count)
		softib_keepalive_restart(qp);
	return softib_responder_read(qp, qp->responder.read_count++);
}

/* Each of the next functions returns the syndrome that its packet has earned. */

static u8 carry_out_flush(struct softib_qp *qp, const struct softib_packet *packet)
{
	u32 feth = be32_to_cpu(packet->feth.selectivity_placement);
	u32 selectivity = FIELD_GET(SOFTIB_FETH_SELECTIVITY, feth);
	u32 placement = FIELD_GET(SOFTIB_FETH_PLACEMENT, feth);
	u32 access = (placement & SOFTIB_FLUSH_GLOBAL ? SOFTIB_ACCESS_FLUSH_GLOBAL : 0) |
		     (placement & SOFTIB_FLUSH_PERSISTENT ? SOFTIB_ACCESS_FLUSH_PERSISTENT : 0);
	const struct softib_claim claim = softib_peer_claim(qp, qp->rq.srq_number,
							    be32_to_cpu(packet->reth.rkey), access);
	const struct softib_region *region;

	if (!access || placement > (SOFTIB_FLUSH_GLOBAL | SOFTIB_FLUSH_PERSISTENT) ||
	    selectivity > SOFTIB_FLUSH_REGION)
		return softib_invalid_request(qp, SOFTIB_CAUSE_BAD_PACKET, 0);
	if (access & ~qp->attr.access)
		return softib_invalid_request(qp, SOFTIB_CAUSE_QP_RIGHT, access & ~qp->attr.access);
	/* Earlier writes were the CPU's own: this makes them visible before the answer. */
	smp_mb();
	if (selectivity == SOFTIB_FLUSH_RANGE)
		return softib_check_reth(qp, packet, access);
	region = softib_keys_find(&qp->hca->keys, claim.pd, claim.key);
	return softib_keys_check(&qp->hca->keys, &claim, region ? region->iova : 0, 0) ?
	       SOFTIB_ACK : SOFTIB_NAK_ACCESS;
}

static u8 carry_out_question(struct softib_qp *qp, const struct softib_packet *packet)
{
	if (packet->traits & SOFTIB_OP_READ)
		return softib_check_reth(qp, packet, IB_ACCESS_REMOTE_READ);
	if (packet->traits & BIT(SOFTIB_ATOMIC_ETH))
		return softib_atomic_carry_out(qp, packet);
	if (packet->traits & BIT(SOFTIB_FETH))
		return carry_out_flush(qp, packet);
	return softib_atomic_write(qp, packet);
}

static u8 carry_out(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u8 syndrome;

	if (!(packet->traits & SOFTIB_OP_ANSWERED))
		return softib_place(qp, packet);
	if (!make_room_for_read(qp))
		return softib_invalid_request(qp, SOFTIB_CAUSE_TOO_MANY_READS,
					      qp->attr.max_dest_reads);
	syndrome = carry_out_question(qp, packet);
	if (syndrome == SOFTIB_ACK)
		prepare_answer(qp, responder->expected_psn, packet, add_read(qp));
	return syndrome;
}

static void advance(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u32 psns = psns_of(qp, packet);

	/* A NAK that has yet to leave is outdated, and leaves as an ACK. */
	responder->syndrome = SOFTIB_ACK;
	responder->awaits_resend = false;
	responder->expected_psn += psns;
	if (packet->traits & SOFTIB_OP_ANSWERED) {
		responder->answered_psns =
			min_t(u32, responder->answered_psns + psns, MAX_ANSWERED_PSNS);
		/* An answer acknowledges all before it. */
		responder->ack_due = false;
	} else {
		responder->answered_psns = 0;
		if (packet->ack_request && !softib_piggyback_release(qp))
			responder->ack_due = !(packet->traits & SOFTIB_OP_LAST) ||
					     !softib_piggyback_hold(qp);
	}
	softib_note_placed(qp, packet);
}

static void hear_expected(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u8 syndrome = softib_check_place(qp, packet) ?: carry_out(qp, packet);

	if (syndrome == SOFTIB_ACK)
		advance(qp, packet);
	else if (syndrome == SOFTIB_RNR_NAK)
		send_nak(responder, responder->expected_psn, syndrome | qp->attr.min_rnr_timer);
	else
		softib_responder_refuse(qp, responder->expected_psn, syndrome);
}

/* The requester has gone back to @psn, and will ask for the later answers too. */
static void answer_again(struct softib_qp *qp, u32 psn, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	struct softib_read answer;

	/* It may be stale, and its region long gone: that is no error. */
	if ((packet->traits & SOFTIB_OP_READ) &&
	    softib_check_reth(qp, packet, IB_ACCESS_REMOTE_READ))
		return;
	if (psns_of(qp, packet) > responder->expected_psn - psn ||
	    !prepare_answer(qp, psn, packet, &answer))
		return;
	while (responder->read_count) {
		const struct softib_read *newest =
			softib_responder_read(qp, responder->read_count - 1);

		if (!softib_before(psn, newest->psn +
				   softib_psns_for(qp, newest->is_verify, newest->left)))
			break;
		responder->read_count--;
	}
	if (make_room_for_read(qp))
		*add_read(qp) = answer;
}

static void hear_duplicate(struct softib_qp *qp, u32 psn,
			   const struct softib_packet *packet)
{
	softib_qp_count(qp, SOFTIB_RC_DUPLICATES);
	if (packet->traits & SOFTIB_OP_ANSWERED)
		answer_again(qp, psn, packet);
	else
		qp->responder.ack_due |= packet->ack_request;
}

bool softib_responder_owes_nak(const struct softib_qp *qp, const struct softib_packet *packet)
{
	const struct softib_responder *responder = &qp->responder;
	__be32 rkey;

	if (packet->traits & BIT(SOFTIB_RETH))
		rkey = packet->reth.rkey;
	else if (packet->traits & BIT(SOFTIB_ATOMIC_ETH))
		rkey = packet->atomic_eth.rkey;
	else
		return false;
	return responder->failed_window &&
	       responder->failed_window == softib_key_index(be32_to_cpu(rkey)) &&
	       packet->psn == (responder->expected_psn & SOFTIB_24_BITS);
}

void softib_responder_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u32 psn = softib_unwrap24(packet->psn, responder->expected_psn);

	softib_note_established(qp);
	if (unlikely(qp->state == IB_QPS_ERR)) {
		responder->failed_window = 0;
		send_nak(responder, psn, SOFTIB_NAK_ACCESS);
	} else if (psn == responder->expected_psn) {
		hear_expected(qp, packet);
	} else if (softib_before(psn, responder->expected_psn)) {
		hear_duplicate(qp, psn, packet);
	} else {
		softib_qp_drop(qp, SOFTIB_DROP_SEQUENCE);
		if (!responder->awaits_resend)
			send_nak(responder, responder->expected_psn, SOFTIB_NAK_SEQUENCE);
	}
}
