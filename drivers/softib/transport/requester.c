// SPDX-License-Identifier: GPL-2.0
/* Decides whether an RC request may go, and cuts it into packets. */
#include "transport/rc.h"
#include "wire/serial.h"

#define MAX_UNACKED	1024
/* More would make a duplicate look like a new request. */
#define MAX_PSN_SPREAD	BIT(23)

/* By the packet's place: 1 if it is the first, plus 2 if it is the last. */
static const u8 packet_opcodes[][4] = {
	[SOFTIB_WR_RDMA_WRITE] = {
		SOFTIB_WRITE_MIDDLE, SOFTIB_WRITE_FIRST,
		SOFTIB_WRITE_LAST, SOFTIB_WRITE_ONLY,
	},
	[SOFTIB_WR_RDMA_WRITE_WITH_IMM] = {
		SOFTIB_WRITE_MIDDLE, SOFTIB_WRITE_FIRST,
		SOFTIB_WRITE_LAST_IMM, SOFTIB_WRITE_ONLY_IMM,
	},
	[SOFTIB_WR_SEND] = {
		SOFTIB_SEND_MIDDLE, SOFTIB_SEND_FIRST,
		SOFTIB_SEND_LAST, SOFTIB_SEND_ONLY,
	},
	[SOFTIB_WR_SEND_WITH_IMM] = {
		SOFTIB_SEND_MIDDLE, SOFTIB_SEND_FIRST,
		SOFTIB_SEND_LAST_IMM, SOFTIB_SEND_ONLY_IMM,
	},
};

void softib_requester_start(struct softib_qp *qp, u32 psn)
{
	struct softib_requester *requester = &qp->requester;

	requester->acked_psn = psn;
	requester->next_psn = psn;
	requester->fresh_psn = psn;
	requester->asked_psn = psn;
	requester->free_psn = psn;
}

static bool lacks_credit(const struct softib_requester *requester, u8 opcode,
			 u32 consumer_number)
{
	if (!softib_consumes_receive(opcode))
		return false;
	return requester->after_rnr ||
	       (!requester->credits_unlimited &&
		!softib_before(consumer_number, requester->consumer_limit));
}

/* Without credit a request waits for the earlier ones, which may bring some. */
static bool awaits_credit(const struct softib_requester *requester, u8 opcode,
			  u32 consumer_number)
{
	return requester->next_psn != requester->acked_psn &&
	       lacks_credit(requester, opcode, consumer_number);
}

static bool may_start(struct softib_qp *qp)
{
	const struct softib_requester *requester = &qp->requester;
	struct softib_send_queue *sq = &qp->sq;
	const struct softib_send_copy *copy;

	if (qp->state != IB_QPS_RTS || sq->started - sq->completed == sq->window)
		return false;
	copy = softib_sq_peek(qp);
	if (!copy && !softib_linger(qp) && softib_sq_await(sq))
		copy = softib_sq_peek(qp);
	if (!copy)
		return false;

	if ((copy->wqe.flags & SOFTIB_SEND_FENCE) && requester->reads)
		return false;
	if (copy->wqe.opcode == SOFTIB_WR_RDMA_READ)
		return requester->reads < max_t(u8, qp->attr.max_reads, 1) &&
		       requester->free_psn - requester->acked_psn +
		       softib_rc_packets(qp, copy->length) <= MAX_PSN_SPREAD;
	return !awaits_credit(requester, copy->wqe.opcode, requester->consumers_started);
}

bool softib_requester_is_ready(struct softib_qp *qp)
{
	const struct softib_requester *requester = &qp->requester;
	const struct softib_request *request;

	if ((qp->state != IB_QPS_RTS && qp->state != IB_QPS_SQD) ||
	    requester->rnr_ends || requester->probing ||
	    requester->next_psn - requester->acked_psn >= MAX_UNACKED)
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
	softib_piggyback_note_request(qp);
	request = softib_sq_start(&qp->sq);
	request->first_psn = requester->free_psn;
	requester->free_psn += softib_rc_packets(qp, request->length);
	request->end_psn = requester->free_psn;
	request->consumer_number = requester->consumers_started;
	requester->consumers_started += softib_consumes_receive(request->opcode);
	requester->reads += request->opcode == SOFTIB_WR_RDMA_READ;
}

/* The one packet that needs a receive at the other end. */
static bool draws_rnr(u8 opcode)
{
	u32 traits = softib_opcode_traits[opcode];

	return traits & (traits & SOFTIB_OP_SEND ? SOFTIB_OP_FIRST : BIT(SOFTIB_IMMDT));
}

static bool build_data(struct softib_qp *qp, const struct softib_request *request,
		       u32 offset, struct softib_packet *packet)
{
	struct softib_requester *requester = &qp->requester;
	u32 len = min(request->length - offset, softib_rc_mtu(qp));
	bool last = packet->psn + 1 == request->end_psn;

	if (!softib_sq_map(qp, &qp->sq.sending, offset, len, 0, &qp->hca->gather))
		return false;
	packet->opcode = SOFTIB_RC | packet_opcodes[request->opcode][!offset + 2 * last];
	packet->payload_len = len;
	packet->immdt.data = qp->sq.sending.wqe.imm_data;
	packet->solicited = last && (request->flags & SOFTIB_SEND_SOLICITED) &&
			    softib_consumes_receive(request->opcode);
	requester->next_psn++;

	if (draws_rnr(packet->opcode) &&
	    lacks_credit(requester, request->opcode, request->consumer_number)) {
		requester->probing = true;
		softib_qp_count(qp, SOFTIB_RC_CREDIT_PROBES);
	}
	/* Whenever the QP may now stop, and often enough that it need not. */
	packet->ack_request = last || requester->probing || softib_qp_turn_ends(qp, len) ||
			      requester->next_psn - requester->asked_psn >= MAX_UNACKED / 4 ||
			      requester->next_psn - requester->acked_psn == MAX_UNACKED;
	return true;
}

static enum ib_wc_status build_request(struct softib_qp *qp,
				       const struct softib_request *request,
				       struct softib_packet *packet)
{
	const struct softib_wqe_rdma *rdma = &qp->sq.sending.wqe.rdma;
	u32 offset = softib_rc_offset(qp, request, qp->requester.next_psn);

	if (!softib_sq_recall(qp, qp->sq.next, &qp->sq.sending))
		return IB_WC_LOC_QP_OP_ERR;
	packet->psn = qp->requester.next_psn;
	packet->reth.va = cpu_to_be64(rdma->remote_addr + offset);
	packet->reth.rkey = cpu_to_be32(rdma->rkey);
	packet->reth.length = cpu_to_be32(request->length - offset);
	if (request->opcode != SOFTIB_WR_RDMA_READ)
		return build_data(qp, request, offset, packet) ? IB_WC_SUCCESS :
								 IB_WC_LOC_PROT_ERR;
	packet->opcode = SOFTIB_RC | SOFTIB_READ_REQUEST;
	packet->ack_request = true;
	qp->requester.next_psn = request->end_psn;
	return IB_WC_SUCCESS;
}

bool softib_requester_build(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_requester *requester = &qp->requester;
	struct softib_request *request = softib_sq_request(&qp->sq, qp->sq.next);

	if (qp->sq.next == qp->sq.started)
		start_request(qp);
	request->status = request->status ?: build_request(qp, request, packet);
	if (request->status) {
		softib_completer_check_failed(qp);
		return false;
	}

	if (softib_before(packet->psn, requester->fresh_psn))
		softib_qp_count(qp, SOFTIB_RC_RETRANSMITS);
	else
		requester->fresh_psn = requester->next_psn;
	if (requester->next_psn == request->end_psn)
		qp->sq.next++;
	if (packet->ack_request) {
		requester->asked_psn = requester->next_psn;
		if (!requester->ack_deadline)
			softib_requester_restart_ack_timer(qp);
	}
	return true;
}
