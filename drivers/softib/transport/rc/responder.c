// SPDX-License-Identifier: GPL-2.0
/* Carries out RC requests, each exactly once and in order. */
#include <linux/time64.h>

#include "transport/rc/rc.h"

#define MIN_STREAK	4
#define MAX_DOUBTS	8
#define HOLD_REPLIES	16ULL
#define MAX_REPLY_TIME	(1000 * NSEC_PER_USEC)
#define MAX_HOLD	(4000 * NSEC_PER_USEC)
#define HOLD_MARGIN	(20 * NSEC_PER_USEC)

/* A quarter of the shortest time that a requester waits without knowing why. */
#define KEEPALIVE_INTERVAL	(32 * NSEC_PER_MSEC)

/* An ACK that lags by more than this could be taken for one that is ahead. */
#define MAX_ANSWERED_PSNS	BIT(22)

/*
 * On a wire an acknowledgment costs a whole frame, and delays the reply behind
 * it. So while a program answers each message at once, the ACK waits to share
 * that answer's frame. A timer that fires costs as much as a frame, so the limit
 * is generous, and each time that it is reached the program has more to prove.
 */

static bool crosses_wire(const struct softib_qp *qp)
{
	const struct softib_port *port = softib_qp_port(qp);

	return !port->peer && !softib_path_is_loopback(&qp->path, port);
}

/* A message has ended. True if its ACK is to wait. */
static bool softib_piggyback_hold(struct softib_qp *qp)
{
	struct softib_piggyback *piggyback = &qp->piggyback;
	u64 now = softib_qp_now(qp);

	if (piggyback->received_at || !softib_sq_is_idle(&qp->sq))
		piggyback->streak = 0;
	piggyback->received_at = now;
	if (piggyback->streak < MIN_STREAK << piggyback->doubts || !crosses_wire(qp))
		return false;
	piggyback->held_until =
		now + min_t(u64, HOLD_REPLIES * piggyback->reply_time + HOLD_MARGIN, MAX_HOLD);
	softib_task_run_by(&qp->task, piggyback->held_until);
	if (list_empty(&qp->ack_holder))
		list_add_tail(&qp->ack_holder, &qp->hca->ack_holders);
	return true;
}

void softib_piggyback_note_reply(struct softib_qp *qp)
{
	struct softib_piggyback *piggyback = &qp->piggyback;
	u64 took = softib_qp_now(qp) - piggyback->received_at;

	piggyback->received_at = 0;
	if (took > MAX_REPLY_TIME) {
		piggyback->streak = 0;
		return;
	}
	piggyback->streak = min(piggyback->streak + 1, MIN_STREAK << MAX_DOUBTS);
	piggyback->reply_time = max_t(u32, took, piggyback->reply_time / 16 * 15);
}

void softib_piggyback_check_timer(struct softib_qp *qp)
{
	struct softib_piggyback *piggyback = &qp->piggyback;

	if (!piggyback->held_until)
		return;
	if (softib_qp_now(qp) < piggyback->held_until) {
		softib_task_run_by(&qp->task, piggyback->held_until);
		return;
	}
	piggyback->doubts = piggyback->streak == MIN_STREAK << MAX_DOUBTS ?
			    0 : min(piggyback->doubts + 1, MAX_DOUBTS);
	piggyback->streak = 0;
	softib_piggyback_release(qp);
}

/*
 * Called before QP1 sends. A program may answer a message by connecting to its
 * sender, which listens only once that message has completed. So a MAD must not
 * overtake a held ACK.
 */
void softib_piggyback_release_all(struct softib_hca *hca)
{
	struct softib_qp *qp, *next;

	list_for_each_entry_safe(qp, next, &hca->ack_holders, ack_holder) {
		list_del_init(&qp->ack_holder);
		softib_qp_hurry(qp);
	}
}

/*
 * A responder that owes READ responses may wait behind other QPs for longer than its peer's ACK
 * timer runs. On InfiniBand it then repeats its last ACK, ahead of them all. Each such keepalive
 * doubles the time to the next, so that keepalives cannot fill a link.
 *
 * rxe fails a QP that gets an ACK in the middle of a READ response. So on RoCE none is sent.
 * Instead every turn ends after one packet, and each responder soon gets to make progress.
 */

/* The responder has begun to owe answers, or sends a packet of them. */
static void softib_keepalive_restart(struct softib_qp *qp)
{
	qp->keepalive.silent_since = softib_qp_now(qp);
	qp->keepalive.due = softib_qp_now(qp) + KEEPALIVE_INTERVAL;
	softib_task_run_by(&qp->task, qp->keepalive.due);
}

void softib_keepalive_check_timer(struct softib_qp *qp)
{
	struct softib_keepalive *keepalive = &qp->keepalive;
	u64 now = softib_qp_now(qp);

	if (!qp->responder.read_count)
		return;
	if (now >= keepalive->due && softib_qp_port(qp)->is_roce) {
		keepalive->due = now + KEEPALIVE_INTERVAL;
		/* A QP that its own rate holds back gains nothing from others' short turns. */
		if (!list_empty(&qp->sender))
			qp->port->short_turns_until = now + 2 * KEEPALIVE_INTERVAL;
	} else if (now >= keepalive->due) {
		keepalive->due = now + (now - keepalive->silent_since);
		softib_sender_queue_keepalive(qp);
	}
	softib_task_run_by(&qp->task, keepalive->due);
}

static __always_inline bool fits_message(const struct softib_qp *qp,
					 const struct softib_packet *packet)
{
	u32 continues = packet->traits & SOFTIB_OP_FIRST ? 0 : packet->traits & SOFTIB_OP_MESSAGE;

	if (qp->responder.message != continues)
		return false;
	if (!(packet->traits & SOFTIB_OP_LAST))
		return packet->payload_len == softib_path_mtu(qp);
	return packet->payload_len <= softib_path_mtu(qp) && (packet->payload_len || !continues);
}

/* Every packet of a message names the same SRQ, which lies in the target's domain. */
static bool select_srq(struct softib_qp *qp, u32 number)
{
	if (qp->responder.message && number != qp->rq.srq_number)
		return false;
	qp->rq.srq_number = number;
	return softib_srq_find(qp->hca, qp->rq.xrcd, number);
}

static __always_inline struct softib_cause check_place(struct softib_qp *qp,
						       const struct softib_packet *packet)
{
	if (!fits_message(qp, packet))
		return softib_invalid_request(SOFTIB_CAUSE_BAD_PACKET, 0);
	if (qp->rq.xrcd && !select_srq(qp, softib_srq_number(packet)))
		return softib_invalid_request(SOFTIB_CAUSE_NO_SRQ, softib_srq_number(packet));
	return softib_result(SOFTIB_ACK);
}

static struct softib_cause check_reth(struct softib_qp *qp, const struct softib_packet *packet,
				      u32 access)
{
	const struct softib_claim claim = softib_peer_claim(qp, softib_srq_number(packet),
							    be32_to_cpu(packet->reth.rkey), access);
	u32 length = be32_to_cpu(packet->reth.length);
	u64 iova = be64_to_cpu(packet->reth.va);

	if (access & ~qp->attr.access)
		return softib_invalid_request(SOFTIB_CAUSE_QP_RIGHT, access);
	if (length > SOFTIB_MAX_MESSAGE)
		return softib_invalid_request(SOFTIB_CAUSE_LENGTH, 0);
	/* An empty transfer needs no key. */
	if (length && !softib_keys_check(&qp->hca->keys, &claim, iova, length))
		return softib_rkey_error(qp, claim, iova, length);
	return softib_result(SOFTIB_ACK);
}

static void complete_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_cqe cqe = {
		.opcode = packet->traits & SOFTIB_OP_SEND ? IB_WC_RECV : IB_WC_RECV_RDMA_WITH_IMM,
		.byte_len = qp->responder.received,
		.src_qp = qp->attr.dest_qpn,
		.slid = packet->slid,
		.sl = packet->sl,
	};

	if (packet->traits & BIT(SOFTIB_IMMDT)) {
		cqe.wc_flags = IB_WC_WITH_IMM;
		cqe.imm_data = packet->immdt.data;
	} else if (packet->traits & BIT(SOFTIB_IETH)) {
		cqe.wc_flags = SOFTIB_WC_WITH_INV;
		cqe.invalidated_rkey = be32_to_cpu(packet->ieth.rkey);
	}
	softib_rq_complete(qp, &cqe, packet->solicited);
}

/* The completion tells of the error, in place of an event. */
static u8 fail_receive(struct softib_qp *qp, enum ib_wc_status status)
{
	softib_rq_fail(qp, status);
	softib_qp_fail(qp);
	if (status == IB_WC_REM_INV_REQ_ERR || status == IB_WC_LOC_ACCESS_ERR)
		return SOFTIB_NAK_ACCESS;
	return status == IB_WC_LOC_LEN_ERR ? SOFTIB_NAK_INVALID_REQUEST : SOFTIB_NAK_OPERATIONAL;
}

/* UC drops a message that is too long for its receive, which then serves the next. */
static u8 take_receive(struct softib_qp *qp, u64 length)
{
	int err;

	if (qp->service != SOFTIB_UC)
		return softib_rq_take(qp) ? SOFTIB_ACK : SOFTIB_RNR_NAK;
	err = softib_rq_take_for(qp, length);
	if (err == -EMSGSIZE)
		return SOFTIB_NAK_INVALID_REQUEST;
	return err ? SOFTIB_RNR_NAK : SOFTIB_ACK;
}

static bool invalidate(struct softib_qp *qp, const struct softib_packet *packet)
{
	const struct softib_claim claim = softib_peer_claim(qp, softib_srq_number(packet),
							    be32_to_cpu(packet->ieth.rkey), 0);

	if (softib_invalidate(&qp->hca->keys, &claim, true))
		return true;
	softib_qp_blame(qp, &(struct softib_cause){
		.kind = SOFTIB_CAUSE_INVALIDATE,
		.culprit = SOFTIB_CULPRIT_PEER,
		.key = claim.key,
	});
	return false;
}

static __always_inline struct softib_cause place_send(struct softib_qp *qp,
						      const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u8 syndrome = take_receive(qp, (u64)responder->received + packet->payload_len);
	enum ib_wc_status status;

	if (syndrome)
		return softib_result(syndrome);
	status = softib_rq_scatter(qp, responder->received, packet->payload,
				   packet->payload_len);
	if (status)
		return softib_result(fail_receive(qp, status));
	if ((packet->traits & BIT(SOFTIB_IETH)) && !invalidate(qp, packet))
		return softib_result(fail_receive(qp, IB_WC_REM_INV_REQ_ERR));
	responder->received += packet->payload_len;
	if (packet->traits & SOFTIB_OP_LAST)
		complete_receive(qp, packet);
	return softib_result(SOFTIB_ACK);
}

static __always_inline struct softib_cause open_write(struct softib_qp *qp,
						      const struct softib_packet *packet)
{
	qp->responder.iova = be64_to_cpu(packet->reth.va);
	qp->responder.rkey = be32_to_cpu(packet->reth.rkey);
	qp->responder.length = be32_to_cpu(packet->reth.length);
	qp->responder.partial.len = 0;
	return check_reth(qp, packet, IB_ACCESS_REMOTE_WRITE);
}

static __always_inline struct softib_cause place_write(struct softib_qp *qp,
						       const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	const struct softib_claim claim = softib_peer_claim(qp, qp->rq.srq_number, responder->rkey,
							    IB_ACCESS_REMOTE_WRITE);
	bool has_immediate = packet->traits & BIT(SOFTIB_IMMDT);
	u32 left = responder->length - responder->received;
	u64 iova = responder->iova + responder->received - responder->partial.len;
	u32 len = responder->partial.len + packet->payload_len;
	struct softib_hca *hca = qp->hca;

	if (packet->traits & SOFTIB_OP_LAST ? packet->payload_len != left :
					      packet->payload_len >= left)
		return softib_invalid_request(SOFTIB_CAUSE_BAD_PACKET, 0);
	if (!softib_map_remote(&hca->keys, &claim, iova, len, &hca->scatter.to))
		return softib_rkey_error(qp, claim, iova, len);
	if (has_immediate && !softib_rq_take(qp))
		return softib_result(SOFTIB_RNR_NAK);

	softib_scatter_write(&hca->scatter, packet->payload, packet->payload_len,
			     &responder->partial, packet->traits & SOFTIB_OP_LAST);
	responder->received += packet->payload_len;
	if (has_immediate)
		complete_receive(qp, packet);
	return softib_result(SOFTIB_ACK);
}

static __always_inline struct softib_cause place(struct softib_qp *qp,
						 const struct softib_packet *packet)
{
	struct softib_cause err = {};

	if (packet->traits & SOFTIB_OP_SEND)
		return place_send(qp, packet);
	if (packet->traits & SOFTIB_OP_FIRST)
		err = open_write(qp, packet);
	if (!err.syndrome)
		err = place_write(qp, packet);
	if (likely(err.syndrome != SOFTIB_NAK_ACCESS) || !(packet->traits & BIT(SOFTIB_IMMDT)) ||
	    !softib_qp_is_reliable(qp) || !softib_rq_take(qp))
		return err;
	/* C9-222.1: with immediate data, the receive WQE reports the error in place of an event. */
	err.culprit = SOFTIB_CULPRIT_PEER;
	softib_qp_blame(qp, &err);
	return softib_result(fail_receive(qp, IB_WC_LOC_ACCESS_ERR));
}

u8 softib_place_unreliable(struct softib_qp *qp, const struct softib_packet *packet)
{
	return check_place(qp, packet).syndrome ?: place(qp, packet).syndrome;
}

static void send_nak(struct softib_responder *responder, u32 psn, u8 syndrome)
{
	responder->ack_due = true;
	responder->syndrome = syndrome;
	responder->nak_psn = psn;
	responder->awaits_resend = true;
}

/* Sends a fatal NAK for @psn, and moves the QP to Error unless a CQE has done so. */
static void refuse(struct softib_qp *qp, u32 psn, struct softib_cause err)
{
	send_nak(&qp->responder, psn, err.syndrome);
	if (qp->state == IB_QPS_ERR)
		return;
	err.culprit = SOFTIB_CULPRIT_PEER;
	softib_qp_blame(qp, &err);
	softib_qp_event(qp, err.syndrome == SOFTIB_NAK_ACCESS ? IB_EVENT_QP_ACCESS_ERR :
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

static struct softib_cause carry_out_flush(struct softib_qp *qp, const struct softib_packet *packet)
{
	u32 feth = be32_to_cpu(packet->feth.selectivity_placement);
	u32 selectivity = FIELD_GET(SOFTIB_FETH_SELECTIVITY, feth);
	u32 placement = FIELD_GET(SOFTIB_FETH_PLACEMENT, feth);
	u32 access = (placement & SOFTIB_FLUSH_GLOBAL ? SOFTIB_ACCESS_FLUSH_GLOBAL : 0) |
		     (placement & SOFTIB_FLUSH_PERSISTENT ? SOFTIB_ACCESS_FLUSH_PERSISTENT : 0);
	const struct softib_claim claim = softib_peer_claim(qp, qp->rq.srq_number,
							    be32_to_cpu(packet->reth.rkey), access);
	const struct softib_region *region;
	u64 iova;

	if (!access || placement > (SOFTIB_FLUSH_GLOBAL | SOFTIB_FLUSH_PERSISTENT) ||
	    selectivity > SOFTIB_FLUSH_REGION)
		return softib_invalid_request(SOFTIB_CAUSE_BAD_PACKET, 0);
	if (access & ~qp->attr.access)
		return softib_invalid_request(SOFTIB_CAUSE_QP_RIGHT, access & ~qp->attr.access);
	/* Earlier writes were the CPU's own: this makes them visible before the answer. */
	smp_mb();
	if (selectivity == SOFTIB_FLUSH_RANGE)
		return check_reth(qp, packet, access);
	region = softib_keys_find(&qp->hca->keys, claim.pd, claim.key);
	iova = region ? region->iova : 0;
	if (!softib_keys_check(&qp->hca->keys, &claim, iova, 0))
		return softib_rkey_error(qp, claim, iova, 0);
	return softib_result(SOFTIB_ACK);
}

static struct softib_cause carry_out_question(struct softib_qp *qp,
					      const struct softib_packet *packet)
{
	if (packet->traits & SOFTIB_OP_READ)
		return check_reth(qp, packet, IB_ACCESS_REMOTE_READ);
	if (packet->traits & BIT(SOFTIB_ATOMIC_ETH))
		return softib_atomic_carry_out(qp, packet);
	if (packet->traits & BIT(SOFTIB_FETH))
		return carry_out_flush(qp, packet);
	return softib_atomic_write(qp, packet);
}

static struct softib_cause carry_out(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	struct softib_cause err;

	if (!(packet->traits & SOFTIB_OP_ANSWERED))
		return place(qp, packet);
	if (!make_room_for_read(qp))
		return softib_invalid_request(SOFTIB_CAUSE_TOO_MANY_READS,
					      qp->attr.max_dest_reads);
	err = carry_out_question(qp, packet);
	if (!err.syndrome)
		prepare_answer(qp, responder->expected_psn, packet, add_read(qp));
	return err;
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
	struct softib_cause err = check_place(qp, packet);

	if (!err.syndrome)
		err = carry_out(qp, packet);
	if (!err.syndrome)
		advance(qp, packet);
	else if (err.syndrome == SOFTIB_RNR_NAK)
		send_nak(responder, responder->expected_psn, err.syndrome | qp->attr.min_rnr_timer);
	else
		refuse(qp, responder->expected_psn, err);
}

/* The requester has gone back to @psn, and will ask for the later answers too. */
static void answer_again(struct softib_qp *qp, u32 psn, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	struct softib_read answer;

	/* It may be stale, and its region long gone: that is no error. */
	if ((packet->traits & SOFTIB_OP_READ) &&
	    check_reth(qp, packet, IB_ACCESS_REMOTE_READ).syndrome)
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

/*
 * Builds what the responder owes: the answers to READs and atomics in order,
 * then one acknowledgment for everything since the last.
 */

/* By the packet's place: 1 if it is the first, plus 2 if it is the last. */
static const u8 response_opcodes[] = {
	SOFTIB_READ_RESPONSE_MIDDLE, SOFTIB_READ_RESPONSE_FIRST,
	SOFTIB_READ_RESPONSE_LAST, SOFTIB_READ_RESPONSE_ONLY,
};

static u8 advertise_credit(struct softib_qp *qp)
{
	u32 credits;

	/* What an SRQ holds is promised to no one. */
	if (!softib_ring_exists(&qp->rq.ring))
		return SOFTIB_ACK | SOFTIB_CREDITS_UNLIMITED;
	credits = softib_rq_posted(&qp->rq);
	if (!credits && !qp->responder.credit_owed && softib_rq_await(&qp->rq))
		credits = softib_rq_posted(&qp->rq);
	qp->responder.credit_owed = !credits;
	if (credits && qp->state != IB_QPS_ERR)
		softib_ring_mute(&qp->rq.ring);
	return SOFTIB_ACK | softib_credit_code(credits);
}

void softib_responder_check_credit(struct softib_qp *qp)
{
	if (qp->responder.credit_owed && qp->state != IB_QPS_ERR && softib_rq_posted(&qp->rq))
		qp->responder.ack_due = true;
}

static enum softib_counter nak_counter(u8 syndrome)
{
	if ((syndrome & SOFTIB_SYNDROME_KIND) == SOFTIB_RNR_NAK)
		return SOFTIB_RC_RNR_NAKS_TX;
	return syndrome == SOFTIB_NAK_SEQUENCE ? SOFTIB_RC_SEQUENCE_NAKS_TX :
						 SOFTIB_RC_ERROR_NAKS_TX;
}

/*
 * rxe completes a READ or an atomic whose last PSN an ACK names, even if the response was lost and
 * its data never came. So on a RoCE wire an ACK names the last SEND or WRITE, as rxe's own do.
 */
static u32 last_acknowledged_psn(const struct softib_qp *qp)
{
	u32 psn = qp->responder.expected_psn - 1;

	return softib_qp_may_lose(qp) ? psn - qp->responder.answered_psns : psn;
}

static void build_ack(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u8 syndrome = responder->syndrome;

	if (syndrome == SOFTIB_ACK) {
		syndrome = advertise_credit(qp);
		packet->psn = last_acknowledged_psn(qp);
	} else {
		softib_qp_count(qp, nak_counter(syndrome));
		packet->psn = responder->nak_psn;
	}
	packet->opcode = qp->service | SOFTIB_ACKNOWLEDGE;
	packet->aeth = softib_aeth(syndrome, responder->msn);
	responder->ack_due = false;
	responder->syndrome = SOFTIB_ACK;
}

static void retire_read(struct softib_responder *responder)
{
	responder->first_read++;
	responder->read_count--;
}

/* The region went away while its READ was being answered. */
static void abandon_read(struct softib_qp *qp, const struct softib_read *read,
			 struct softib_cause err)
{
	if (read->replay) {
		retire_read(&qp->responder);
		return;
	}
	qp->responder.read_count = 0;
	refuse(qp, read->psn, err);
}

static bool build_read_response(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_read *read = softib_responder_read(qp, 0);
	const struct softib_claim claim =
		softib_peer_claim(qp, read->srq_number, read->rkey, IB_ACCESS_REMOTE_READ);
	u32 len = min(read->left, softib_path_mtu(qp));
	bool last = len == read->left;

	if (!softib_map_remote(&qp->hca->keys, &claim, read->iova, len, &qp->hca->gather)) {
		abandon_read(qp, read, softib_rkey_error(qp, claim, read->iova, len));
		return false;
	}
	packet->opcode = qp->service | response_opcodes[!read->begun + 2 * last];
	packet->payload_len = len;
	packet->psn = read->psn++;
	if (last || !read->begun)
		packet->aeth = softib_aeth(advertise_credit(qp), read->msn);

	read->begun = true;
	read->iova += len;
	read->left -= len;
	if (last)
		retire_read(&qp->responder);
	return true;
}

static void build_atomic_ack(struct softib_qp *qp, struct softib_packet *packet)
{
	const struct softib_read *answer = softib_responder_read(qp, 0);

	packet->opcode = qp->service | SOFTIB_ATOMIC_ACKNOWLEDGE;
	packet->psn = answer->psn;
	packet->aeth = softib_aeth(advertise_credit(qp), answer->msn);
	packet->atomic_ack_eth.original = cpu_to_be64(answer->original);
	retire_read(&qp->responder);
}

static bool build_verify_answer(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_read *read = softib_responder_read(qp, 0);
	struct softib_cause err = softib_verify_answer(qp, read, packet);

	if (err.syndrome) {
		abandon_read(qp, read, err);
		return false;
	}
	packet->aeth = softib_aeth(advertise_credit(qp), read->msn);
	/* The work was a whole turn's, though the packet is small. */
	qp->turn_left = 0;
	if (!read->left)
		retire_read(&qp->responder);
	return true;
}

static bool build_answer(struct softib_qp *qp, struct softib_packet *packet)
{
	const struct softib_read *read = softib_responder_read(qp, 0);

	if (read->is_verify)
		return build_verify_answer(qp, packet);
	if (!read->is_atomic)
		return build_read_response(qp, packet);
	build_atomic_ack(qp, packet);
	return true;
}

bool softib_replier_build(struct softib_qp *qp, struct softib_packet *packet)
{
	if (!qp->responder.read_count) {
		build_ack(qp, packet);
		return true;
	}
	softib_keepalive_restart(qp);
	return build_answer(qp, packet);
}

void softib_replier_build_keepalive(struct softib_qp *qp, struct softib_packet *packet)
{
	const struct softib_read *read = softib_responder_read(qp, 0);

	packet->opcode = qp->service | SOFTIB_ACKNOWLEDGE;
	packet->psn = read->psn - 1;
	packet->aeth = softib_aeth(advertise_credit(qp), read->msn - !read->replay);
}

/* A peer that keepalives have kept waiting learns that the answer will not come. */
static void report_dropped_read(struct softib_qp *qp)
{
	struct softib_port *port = softib_qp_port(qp);
	const struct softib_drop_report report = {
		.slid = qp->path.dlid,
		.dlid = softib_path_slid(&qp->path, port),
		.dest_qpn = qp->number,
		.psn = softib_responder_read(qp, 0)->psn & SOFTIB_24_BITS,
	};

	if (softib_path_is_loopback(&qp->path, port))
		softib_port_receive_drop_report(port, &report);
	else
		softib_port_send_drop_report(port, &report);
}

void softib_responder_fall_silent(struct softib_qp *qp)
{
	if (qp->responder.read_count)
		report_dropped_read(qp);
	qp->piggyback.held_until = 0;
	qp->responder.ack_due = false;
	qp->responder.read_count = 0;
}
