// SPDX-License-Identifier: GPL-2.0
#include "transport/binding.h"
#include "transport/connected.h"

noinline u8 softib_invalid_request(struct softib_qp *qp, enum softib_cause_kind kind, u64 detail)
{
	/* Each kind reads one of these. */
	qp->hca->keys.refusal = (struct softib_cause){
		.kind = kind,
		.access = detail,
		.key = detail,
		.iova = detail,
		.limit = detail,
	};
	return SOFTIB_NAK_INVALID_REQUEST;
}

static bool fits_message(const struct softib_qp *qp, const struct softib_packet *packet)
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

u8 softib_check_place(struct softib_qp *qp, const struct softib_packet *packet)
{
	if (!fits_message(qp, packet))
		return softib_invalid_request(qp, SOFTIB_CAUSE_BAD_PACKET, 0);
	if (qp->rq.xrcd && !select_srq(qp, softib_srq_number(packet)))
		return softib_invalid_request(qp, SOFTIB_CAUSE_NO_SRQ, softib_srq_number(packet));
	return SOFTIB_ACK;
}

u8 softib_check_reth(struct softib_qp *qp, const struct softib_packet *packet, u32 access)
{
	const struct softib_claim claim = softib_peer_claim(qp, softib_srq_number(packet),
							    be32_to_cpu(packet->reth.rkey), access);
	u32 length = be32_to_cpu(packet->reth.length);

	if (access & ~qp->attr.access)
		return softib_invalid_request(qp, SOFTIB_CAUSE_QP_RIGHT, access);
	if (length > SOFTIB_MAX_MESSAGE)
		return softib_invalid_request(qp, SOFTIB_CAUSE_LENGTH, 0);
	/* An empty transfer needs no key. */
	if (length &&
	    !softib_keys_check(&qp->hca->keys, &claim, be64_to_cpu(packet->reth.va), length))
		return SOFTIB_NAK_ACCESS;
	return SOFTIB_ACK;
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

static u8 place_send(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u8 syndrome = take_receive(qp, (u64)responder->received + packet->payload_len);
	enum ib_wc_status status;

	if (syndrome)
		return syndrome;
	status = softib_rq_scatter(qp, responder->received, packet->payload,
				   packet->payload_len);
	if (status)
		return fail_receive(qp, status);
	if ((packet->traits & BIT(SOFTIB_IETH)) && !invalidate(qp, packet))
		return fail_receive(qp, IB_WC_REM_INV_REQ_ERR);
	responder->received += packet->payload_len;
	if (packet->traits & SOFTIB_OP_LAST)
		complete_receive(qp, packet);
	return SOFTIB_ACK;
}

static u8 open_write(struct softib_qp *qp, const struct softib_packet *packet)
{
	qp->responder.iova = be64_to_cpu(packet->reth.va);
	qp->responder.rkey = be32_to_cpu(packet->reth.rkey);
	qp->responder.length = be32_to_cpu(packet->reth.length);
	qp->responder.partial.len = 0;
	return softib_check_reth(qp, packet, IB_ACCESS_REMOTE_WRITE);
}

static u8 place_write(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	const struct softib_claim claim = softib_peer_claim(qp, qp->rq.srq_number, responder->rkey,
							    IB_ACCESS_REMOTE_WRITE);
	bool has_immediate = packet->traits & BIT(SOFTIB_IMMDT);
	u32 left = responder->length - responder->received;
	struct softib_hca *hca = qp->hca;

	if (packet->traits & SOFTIB_OP_LAST ? packet->payload_len != left :
					      packet->payload_len >= left)
		return softib_invalid_request(qp, SOFTIB_CAUSE_BAD_PACKET, 0);
	if (!softib_map_remote(&hca->keys, &claim,
			       responder->iova + responder->received - responder->partial.len,
			       responder->partial.len + packet->payload_len, &hca->scatter.to))
		return SOFTIB_NAK_ACCESS;
	if (has_immediate && !softib_rq_take(qp))
		return SOFTIB_RNR_NAK;

	softib_scatter_write(&hca->scatter, packet->payload, packet->payload_len,
			     &responder->partial, packet->traits & SOFTIB_OP_LAST);
	responder->received += packet->payload_len;
	if (has_immediate)
		complete_receive(qp, packet);
	return SOFTIB_ACK;
}

u8 softib_place(struct softib_qp *qp, const struct softib_packet *packet)
{
	u8 syndrome;

	if (packet->traits & SOFTIB_OP_SEND)
		return place_send(qp, packet);
	syndrome = (packet->traits & SOFTIB_OP_FIRST ? open_write(qp, packet) : 0) ?:
		   place_write(qp, packet);
	if (likely(syndrome != SOFTIB_NAK_ACCESS) || !(packet->traits & BIT(SOFTIB_IMMDT)) ||
	    !softib_qp_is_reliable(qp) || !softib_rq_take(qp))
		return syndrome;
	/* A packet with immediate data consumes a receive even when its R_Key is refused. */
	softib_qp_blame_peer(qp);
	return fail_receive(qp, IB_WC_LOC_ACCESS_ERR);
}
