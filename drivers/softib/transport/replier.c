// SPDX-License-Identifier: GPL-2.0
/*
 * Builds what the responder owes: the answers to READs and atomics in order,
 * then one acknowledgment for everything since the last.
 */
#include "transport/rc/rc.h"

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
	struct softib_read *read = softib_responder_read(qp, 0);
	const struct softib_claim claim =
		softib_peer_claim(qp, read->srq_number, read->rkey, IB_ACCESS_REMOTE_READ);
	u32 len = min(read->left, softib_path_mtu(qp));
	bool last = len == read->left;

	if (!softib_map_remote(&qp->hca->keys, &claim, read->iova, len, &qp->hca->gather)) {
		abandon_read(qp, read);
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

	if (!softib_verify_answer(qp, read, packet)) {
		abandon_read(qp, read);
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

	if (softib_port_owns_lid(port, report.slid))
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
