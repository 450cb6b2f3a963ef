// SPDX-License-Identifier: GPL-2.0
/* Shares a connection between its requester and its responder. */
#include "transport/rc.h"

static bool is_requesters_turn(struct softib_qp *qp)
{
	struct softib_responder *responder = &qp->responder;

	softib_piggyback_release(qp);
	if (!responder->read_count)
		return !responder->ack_due;
	responder->answered_last = !(responder->answered_last &&
				     softib_requester_is_ready(qp));
	return !responder->answered_last;
}

bool softib_rc_build(struct softib_qp *qp, struct softib_packet *packet)
{
	packet->dest_qpn = qp->attr.dest_qpn;
	if (is_requesters_turn(qp))
		return softib_requester_build(qp, packet);
	return softib_replier_build(qp, packet);
}

void softib_rc_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	if (packet->slid != qp->path.dlid && !qp->path.global) {
		softib_qp_drop(qp, SOFTIB_DROP_ADDRESS);
		return;
	}
	if (packet->traits & SOFTIB_OP_RESPONSE)
		softib_completer_receive(qp, packet);
	else
		softib_responder_receive(qp, packet);
	softib_sender_wake(qp);
}
