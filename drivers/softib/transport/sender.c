// SPDX-License-Identifier: GPL-2.0
/*
 * Whose turn it is. No packet waits in an HCA: QPs do, each on the lane of its
 * next packet, which is built when the link can take it.
 */
#include "transport/datagram.h"
#include "transport/rc.h"

#define NO_LANE		(-1)
#define TURN_BYTES	(64 * 1024)

static int next_lane(struct softib_qp *qp)
{
	const struct softib_port *port = softib_qp_port(qp);
	bool ready = softib_qp_service(qp) == SOFTIB_UD ? softib_datagram_is_ready(qp) :
							  softib_rc_is_ready(qp);

	if (!ready)
		return NO_LANE;
	if (softib_port_owns_lid(port, qp->path.dlid))
		return SOFTIB_LANE_LOOPBACK;
	return qp->type == IB_QPT_SMI ? SOFTIB_VL15 : softib_port_lane(port, qp->path.sl);
}

static void join_lane(struct softib_qp *qp, int lane)
{
	list_del_init(&qp->sender);
	if (lane == NO_LANE)
		return;
	qp->lane = lane;
	qp->turn_left = TURN_BYTES;
	list_add_tail(&qp->sender, &qp->port->senders[lane]);
	if (lane == SOFTIB_LANE_LOOPBACK)
		softib_task_schedule(&qp->port->loopback);
	else
		softib_port_wake(softib_qp_port(qp), lane);
}

void softib_sender_wake(struct softib_qp *qp)
{
	if (list_empty(&qp->sender))
		join_lane(qp, next_lane(qp));
	/* An acknowledgment jumps the queue, and earns its QP nothing more. */
	if (!list_empty(&qp->sender) && softib_responder_owes_only_ack(qp) &&
	    !list_is_first(&qp->sender, &qp->port->senders[qp->lane])) {
		list_move(&qp->sender, &qp->port->senders[qp->lane]);
		qp->turn_left = 0;
	}
}

static bool build(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_hca *hca = qp->hca;
	const struct softib_port *port = softib_qp_port(qp);

	hca->gather.count = 0;
	packet->payload_len = 0;
	packet->solicited = false;
	packet->ack_request = false;
	packet->pkey = port->pkeys[qp->attr.pkey_index];
	softib_path_address(&qp->path, port, packet);
	if (softib_qp_service(qp) == SOFTIB_UD ? !softib_datagram_build(qp, packet) :
						 !softib_rc_build(qp, packet))
		return false;

	packet->psn &= SOFTIB_24_BITS;
	packet->payload = hca->gather.span;
	packet->spans = hca->gather.count;
	softib_packet_seal(packet);
	return true;
}

struct softib_packet *softib_sender_pull(struct softib_port *port, u8 lane)
{
	struct list_head *senders = &softib_hca_port_of(port)->senders[lane];
	struct softib_hca *hca = softib_hca_port_of(port)->hca;

	while (!list_empty(senders)) {
		struct softib_qp *qp = list_first_entry(senders, struct softib_qp, sender);
		int wanted = next_lane(qp);

		if (wanted != lane) {
			join_lane(qp, wanted);
		} else if (build(qp, &hca->outgoing)) {
			hca->sender = qp;
			return &hca->outgoing;
		}
	}
	return NULL;
}

void softib_sender_sent(struct softib_port *port)
{
	struct softib_hca *hca = softib_hca_port_of(port)->hca;
	struct softib_qp *qp = hca->sender;

	if (softib_qp_service(qp) == SOFTIB_UD)
		softib_datagram_sent(qp);
	if (softib_qp_turn_ends(qp, hca->outgoing.payload_len))
		join_lane(qp, qp->lane);
	else
		qp->turn_left -= SOFTIB_FIXED_COST + hca->outgoing.payload_len;
}
