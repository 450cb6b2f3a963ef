// SPDX-License-Identifier: GPL-2.0
/* What a QP waits for. Looking changes nothing. */
#include "transport/rc/rc.h"

static enum softib_wait wait_in_line(const struct softib_qp *qp)
{
	const struct softib_port *port = softib_qp_port(qp);
	u8 vl = qp->lane < SOFTIB_LANE_OF_SL0 ? qp->lane : softib_port_lane(port, qp->path.sl);
	u64 now = softib_qp_now(qp);

	if (vl >= SOFTIB_VL15 || !(softib_port_open_vls(port) & BIT(vl)))
		return SOFTIB_WAIT_TURN;
	if (!(port->lanes.credited & BIT(vl)))
		return SOFTIB_WAIT_LINK_CREDIT;
	if (!(softib_port_weighted_vls(port) & BIT(vl)))
		return SOFTIB_WAIT_LANE_WEIGHT;
	if (port->pace.free_at > now || port->sl_paces[qp->path.sl].free_at > now)
		return SOFTIB_WAIT_RATE;
	return SOFTIB_WAIT_TURN;
}

enum softib_wait softib_qp_wait(const struct softib_qp *qp)
{
	const struct softib_send_queue *sq = &qp->sq;
	bool has_unstarted = softib_ring_exists(&sq->ring) &&
			     softib_ring_waiting(&sq->ring, sq->completed, sq->started);

	if (!list_empty(&qp->sender))
		return wait_in_line(qp);
	if (softib_sq_is_idle(sq) && !has_unstarted && !qp->responder.read_count)
		return SOFTIB_WAIT_NOTHING;
	if (softib_sq_is_idle(sq) && has_unstarted && qp->state != IB_QPS_RTS)
		return SOFTIB_WAIT_STATE;
	if (qp->throttle.held_until > softib_qp_now(qp))
		return SOFTIB_WAIT_RATE;
	return softib_qp_is_reliable(qp) ? softib_requester_wait(qp) : SOFTIB_WAIT_TURN;
}
