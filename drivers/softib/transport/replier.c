// SPDX-License-Identifier: GPL-2.0
/*
 * Builds what the responder owes: READ responses in order, then one
 * acknowledgment for everything since the last.
 */
#include "transport/rc.h"
#include "wire/aeth.h"

/* By the packet's place: 1 if it is the first, plus 2 if it is the last. */
static const u8 response_opcodes[] = {
	SOFTIB_READ_RESPONSE_MIDDLE, SOFTIB_READ_RESPONSE_FIRST,
	SOFTIB_READ_RESPONSE_LAST, SOFTIB_READ_RESPONSE_ONLY,
};

static u8 advertise_credit(struct softib_qp *qp)
{
	u32 credits = softib_rq_posted(&qp->rq);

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

static void build_ack(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u8 syndrome = responder->syndrome;

	if (syndrome == SOFTIB_ACK) {
		syndrome = advertise_credit(qp);
		packet->psn = responder->expected_psn - 1;
	} else {
		softib_qp_count(qp, nak_counter(syndrome));
		packet->psn = responder->nak_psn;
	}
	packet->opcode = SOFTIB_RC | SOFTIB_ACKNOWLEDGE;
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
static void abandon_read(struct softib_qp *qp, const struct softib_read *read)
{
	if (read->replay) {
		retire_read(&qp->responder);
		return;
	}
	qp->responder.read_count = 0;
	softib_responder_refuse(qp, read->psn, SOFTIB_NAK_ACCESS);
}

static bool build_read_response(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_read *read = softib_responder_read(&qp->responder, 0);
	u32 len = min(read->left, softib_rc_mtu(qp));
	bool last = len == read->left;

	if (!softib_map_remote(&qp->hca->keys, qp->pd, read->rkey, read->iova, len,
			       IB_ACCESS_REMOTE_READ, &qp->hca->gather)) {
		abandon_read(qp, read);
		return false;
	}
	packet->opcode = SOFTIB_RC | response_opcodes[!read->begun + 2 * last];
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

bool softib_replier_build(struct softib_qp *qp, struct softib_packet *packet)
{
	if (qp->responder.read_count)
		return build_read_response(qp, packet);
	build_ack(qp, packet);
	return true;
}
