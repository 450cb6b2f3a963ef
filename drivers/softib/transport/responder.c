// SPDX-License-Identifier: GPL-2.0
/* Carries out RC requests, each exactly once and in order. */
#include "transport/rc.h"
#include "wire/aeth.h"
#include "wire/serial.h"

#define MESSAGE_KINDS	(SOFTIB_OP_SEND | SOFTIB_OP_WRITE)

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
	softib_qp_event(qp, syndrome == SOFTIB_NAK_ACCESS ? IB_EVENT_QP_ACCESS_ERR :
							    IB_EVENT_QP_REQ_ERR);
	softib_qp_fail(qp);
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
	}
	softib_rq_complete(qp, &cqe, packet->solicited);
}

/* Each of the next functions returns the syndrome that its packet has earned. */

static u8 carry_out_send(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	enum ib_wc_status status;

	if ((packet->traits & SOFTIB_OP_FIRST) && !softib_rq_take(&qp->rq))
		return SOFTIB_RNR_NAK;
	status = softib_rq_scatter(qp, responder->received, packet->payload,
				   packet->payload_len);
	if (status) {
		/* The completion tells of the error, in place of an event. */
		softib_rq_fail(qp, status);
		softib_qp_fail(qp);
		return status == IB_WC_LOC_LEN_ERR ? SOFTIB_NAK_INVALID_REQUEST :
						     SOFTIB_NAK_OPERATIONAL;
	}
	responder->received += packet->payload_len;
	if (packet->traits & SOFTIB_OP_LAST)
		complete_receive(qp, packet);
	return SOFTIB_ACK;
}

static u8 check_reth(struct softib_qp *qp, const struct softib_reth *reth, u32 access)
{
	u32 length = be32_to_cpu(reth->length);

	if (!(qp->attr.access & access) || length > SOFTIB_MAX_MESSAGE)
		return SOFTIB_NAK_INVALID_REQUEST;
	/* An empty transfer needs no key. */
	if (length && !softib_keys_check(&qp->hca->keys, qp->pd, be32_to_cpu(reth->rkey),
					 be64_to_cpu(reth->va), length, access))
		return SOFTIB_NAK_ACCESS;
	return SOFTIB_ACK;
}

static u8 carry_out_write(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	bool has_immediate = packet->traits & BIT(SOFTIB_IMMDT);
	struct softib_hca *hca = qp->hca;
	u32 left;

	if (packet->traits & SOFTIB_OP_FIRST) {
		u8 syndrome = check_reth(qp, &packet->reth, IB_ACCESS_REMOTE_WRITE);

		if (syndrome)
			return syndrome;
		responder->iova = be64_to_cpu(packet->reth.va);
		responder->rkey = be32_to_cpu(packet->reth.rkey);
		responder->length = be32_to_cpu(packet->reth.length);
	}
	left = responder->length - responder->received;
	if (packet->traits & SOFTIB_OP_LAST ? packet->payload_len != left :
					      packet->payload_len >= left)
		return SOFTIB_NAK_INVALID_REQUEST;
	if (!softib_map_remote(&hca->keys, qp->pd, responder->rkey,
			       responder->iova + responder->received, packet->payload_len,
			       IB_ACCESS_REMOTE_WRITE, &hca->scatter))
		return SOFTIB_NAK_ACCESS;
	if (has_immediate && !softib_rq_take(&qp->rq))
		return SOFTIB_RNR_NAK;

	softib_spans_fill(&hca->scatter, packet->payload);
	responder->received += packet->payload_len;
	if (has_immediate)
		complete_receive(qp, packet);
	return SOFTIB_ACK;
}

static u32 read_packets(const struct softib_qp *qp, const struct softib_packet *packet)
{
	return softib_rc_packets(qp, be32_to_cpu(packet->reth.length));
}

static void queue_read(struct softib_responder *responder, u32 psn,
		       const struct softib_packet *packet)
{
	bool replay = psn != responder->expected_psn;

	*softib_responder_read(responder, responder->read_count++) = (struct softib_read){
		.iova = be64_to_cpu(packet->reth.va),
		.rkey = be32_to_cpu(packet->reth.rkey),
		.left = be32_to_cpu(packet->reth.length),
		.psn = psn,
		.msn = responder->msn + !replay,
		.replay = replay,
	};
}

/* A requester that keeps to its limit no longer needs the oldest answer. */
static bool make_room_for_read(struct softib_qp *qp)
{
	struct softib_responder *responder = &qp->responder;

	while (responder->read_count >= max_t(u8, qp->attr.max_dest_reads, 1)) {
		if (!softib_responder_read(responder, 0)->replay)
			return false;
		responder->first_read++;
		responder->read_count--;
	}
	return true;
}

static u8 accept_read(struct softib_qp *qp, const struct softib_packet *packet)
{
	u8 syndrome = check_reth(qp, &packet->reth, IB_ACCESS_REMOTE_READ);

	if (syndrome)
		return syndrome;
	if (!make_room_for_read(qp))
		return SOFTIB_NAK_INVALID_REQUEST;
	queue_read(&qp->responder, qp->responder.expected_psn, packet);
	return SOFTIB_ACK;
}

static bool fits_message(const struct softib_qp *qp, const struct softib_packet *packet)
{
	u32 continues = packet->traits & SOFTIB_OP_FIRST ? 0 : packet->traits & MESSAGE_KINDS;

	if (qp->responder.message != continues)
		return false;
	if (!(packet->traits & SOFTIB_OP_LAST))
		return packet->payload_len == softib_rc_mtu(qp);
	return packet->payload_len <= softib_rc_mtu(qp) && (packet->payload_len || !continues);
}

static u8 carry_out(struct softib_qp *qp, const struct softib_packet *packet)
{
	if (!fits_message(qp, packet) || (packet->traits & BIT(SOFTIB_IETH)))
		return SOFTIB_NAK_INVALID_REQUEST;
	if (packet->traits & SOFTIB_OP_SEND)
		return carry_out_send(qp, packet);
	if (packet->traits & SOFTIB_OP_WRITE)
		return carry_out_write(qp, packet);
	if (packet->traits & SOFTIB_OP_READ)
		return accept_read(qp, packet);
	return SOFTIB_NAK_INVALID_REQUEST;
}

static void advance(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;

	/* A NAK that has yet to leave is outdated, and leaves as an ACK. */
	responder->syndrome = SOFTIB_ACK;
	responder->awaits_resend = false;
	if (packet->traits & SOFTIB_OP_READ) {
		responder->expected_psn += read_packets(qp, packet);
		/* Its response acknowledges all before it. */
		responder->ack_due = false;
	} else {
		responder->expected_psn++;
		if (packet->ack_request && !softib_piggyback_release(qp))
			responder->ack_due = !(packet->traits & SOFTIB_OP_LAST) ||
					     !softib_piggyback_hold(qp);
	}

	responder->message = packet->traits & MESSAGE_KINDS;
	if (packet->traits & SOFTIB_OP_LAST) {
		responder->message = 0;
		responder->received = 0;
		responder->msn++;
		/* The next post may be an answer, for which the peer waits. */
		qp->linger.burst = 0;
	}
}

static void hear_expected(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u8 syndrome = carry_out(qp, packet);

	if (syndrome == SOFTIB_ACK)
		advance(qp, packet);
	else if (syndrome == SOFTIB_RNR_NAK)
		send_nak(responder, responder->expected_psn, syndrome | qp->attr.min_rnr_timer);
	else
		softib_responder_refuse(qp, responder->expected_psn, syndrome);
}

/* The requester has gone back to @psn, and will repeat the later READs too. */
static void replay_read(struct softib_qp *qp, u32 psn, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;

	/* It may be stale, and its region long gone: that is no error. */
	if (check_reth(qp, &packet->reth, IB_ACCESS_REMOTE_READ) ||
	    read_packets(qp, packet) > responder->expected_psn - psn)
		return;
	while (responder->read_count) {
		const struct softib_read *newest =
			softib_responder_read(responder, responder->read_count - 1);

		if (!softib_before(psn, newest->psn + softib_rc_packets(qp, newest->left)))
			break;
		responder->read_count--;
	}
	if (make_room_for_read(qp))
		queue_read(responder, psn, packet);
}

static void hear_duplicate(struct softib_qp *qp, u32 psn,
			   const struct softib_packet *packet)
{
	softib_qp_count(qp, SOFTIB_RC_DUPLICATES);
	if (packet->traits & SOFTIB_OP_READ)
		replay_read(qp, psn, packet);
	else
		qp->responder.ack_due |= packet->ack_request;
}

void softib_responder_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u32 psn = softib_unwrap24(packet->psn, responder->expected_psn);

	if (qp->state == IB_QPS_RTR && !responder->established)
		softib_qp_event(qp, IB_EVENT_COMM_EST);
	responder->established = true;

	if (psn == responder->expected_psn) {
		hear_expected(qp, packet);
	} else if (softib_before(psn, responder->expected_psn)) {
		hear_duplicate(qp, psn, packet);
	} else {
		softib_qp_drop(qp, SOFTIB_DROP_SEQUENCE);
		if (!responder->awaits_resend)
			send_nak(responder, responder->expected_psn, SOFTIB_NAK_SEQUENCE);
	}
}
