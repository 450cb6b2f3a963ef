// SPDX-License-Identifier: GPL-2.0
/*
 * Whose turn it is. No packet waits in an HCA: QPs do, each on the lane of its
 * next packet, which is built when the link can take it.
 */
#include "transport/datagram.h"
#include "transport/rc/rc.h"
#include "transport/cc/cc.h"
#include "transport/uc.h"

#define NO_LANE		(-1)

static __always_inline bool is_ready(struct softib_qp *qp)
{
	if (unlikely(qp->owes_becn))
		return true;
	if (softib_throttle_holds(qp))
		return softib_responder_owes_only_ack(qp);
	switch (qp->service) {
	case SOFTIB_UD:
		return softib_datagram_is_ready(qp);
	case SOFTIB_UC:
		return softib_uc_is_ready(qp);
	default:
		return softib_rc_is_ready(qp);
	}
}

static __always_inline int next_lane(struct softib_qp *qp)
{
	const struct softib_port *port = softib_qp_port(qp);

	if (!is_ready(qp))
		return NO_LANE;
	if (softib_port_owns_lid(port, qp->path.dlid))
		return SOFTIB_LANE_LOOPBACK;
	if (qp->type == IB_QPT_SMI)
		return SOFTIB_VL15;
	if (unlikely(softib_sl_is_throttled(port, qp->path.sl)) && qp->type != IB_QPT_GSI)
		return SOFTIB_LANE_OF_SL0 + qp->path.sl;
	return softib_port_lane(port, qp->path.sl);
}

static void wake_lane(struct softib_hca_port *port, int lane)
{
	if (lane < SOFTIB_LANE_LOOPBACK) {
		softib_port_wake(&port->port, lane);
	} else if (lane == SOFTIB_LANE_LOOPBACK) {
		softib_task_schedule(&port->loopback);
	} else {
		port->waiting_sls |= BIT(lane - SOFTIB_LANE_OF_SL0);
		softib_task_schedule(&port->releaser);
	}
}

void softib_sender_release(struct softib_task *task)
{
	struct softib_hca_port *port = container_of(task, struct softib_hca_port, releaser);

	for (u8 sl = 0; sl < SOFTIB_SLS; sl++) {
		if (list_empty(&port->senders[SOFTIB_LANE_OF_SL0 + sl]))
			port->waiting_sls &= ~BIT(sl);
		else if (port->sl_paces[sl].free_at > task->engine->now)
			softib_task_run_by(task, port->sl_paces[sl].free_at);
		else
			softib_port_wake(&port->port, softib_port_lane(&port->port, sl));
	}
}

static void join_lane(struct softib_qp *qp, int lane)
{
	list_del_init(&qp->sender);
	if (lane == NO_LANE)
		return;
	qp->lane = lane;
	qp->turn_left = SOFTIB_TURN_BYTES;
	list_add_tail(&qp->sender, &qp->port->senders[lane]);
	wake_lane(qp->port, lane);
}

void softib_sender_wake(struct softib_qp *qp)
{
	if (list_empty(&qp->sender)) {
		softib_pace_trim(&qp->throttle.pace, softib_qp_now(qp), SOFTIB_PACE_SLACK);
		join_lane(qp, next_lane(qp));
	}
	/* An acknowledgment jumps the queue, and earns its QP nothing more. */
	if (!list_empty(&qp->sender) && softib_responder_owes_only_ack(qp) &&
	    !list_is_first(&qp->sender, &qp->port->senders[qp->lane])) {
		list_move(&qp->sender, &qp->port->senders[qp->lane]);
		qp->turn_left = 0;
	}
}

void softib_sender_queue_keepalive(struct softib_qp *qp)
{
	const struct softib_port *port = softib_qp_port(qp);
	u8 lane = softib_port_owns_lid(port, qp->path.dlid) ? SOFTIB_LANE_LOOPBACK :
							      softib_port_lane(port, qp->path.sl);

	if (list_empty(&qp->keepalive.node))
		list_add_tail(&qp->keepalive.node, &qp->port->keepalives[lane]);
	wake_lane(qp->port, lane);
}

/* A lane without credit or weight is not pulled from, and so would never be found empty. */
void softib_sender_withdraw(struct softib_qp *qp)
{
	struct softib_hca_port *port = qp->port;

	list_del_init(&qp->keepalive.node);
	if (list_empty(&qp->sender))
		return;
	list_del_init(&qp->sender);
	if (qp->lane < SOFTIB_VL15 && list_empty(&port->senders[qp->lane]) && !port->cnp_waits &&
	    list_empty(&port->keepalives[qp->lane]) && !port->waiting_sls &&
	    !port->port.is_faulty) {
		port->port.waiting_lanes &= ~BIT(qp->lane);
		softib_task_schedule(&port->port.transmitter);
	}
}

void softib_sender_send_smp(struct softib_port *port, u16 dlid, u8 sl,
			    const struct softib_mad *mad)
{
	struct softib_hca_port *hca_port = softib_hca_port_of(port);
	u8 lane = softib_port_owns_lid(port, dlid) ? SOFTIB_LANE_LOOPBACK : SOFTIB_VL15;

	hca_port->notice = (struct softib_notice){ { *mad, dlid, port->lid, sl }, lane, true };
	wake_lane(hca_port, lane);
}

void softib_sender_send_cnp(struct softib_hca_port *port, const struct softib_packet *cnp)
{
	port->cnp = *cnp;
	port->cnp_waits = true;
	softib_packet_seal(&port->cnp);
	wake_lane(port, softib_port_lane(&port->port, cnp->sl));
}

static struct softib_packet *take_cnp(struct softib_hca_port *port)
{
	port->cnp_waits = false;
	port->hca->sender = NULL;
	port->hca->outgoing = port->cnp;
	port->hca->outgoing.payload = port->hca->gather.span;
	return &port->hca->outgoing;
}

static struct softib_packet *build_own_smp(struct softib_hca *hca, struct softib_own_smp *smp)
{
	hca->sender = NULL;
	hca->gather.span[0] = (struct kvec){ &smp->mad, sizeof(smp->mad) };
	softib_smp_prepare(&hca->outgoing, hca->gather.span);
	hca->outgoing.dlid = smp->dlid;
	hca->outgoing.slid = smp->slid;
	hca->outgoing.sl = smp->sl;
	softib_packet_seal(&hca->outgoing);
	return &hca->outgoing;
}

static struct softib_packet *take_notice(struct softib_hca_port *port)
{
	port->notice.waits = false;
	return build_own_smp(port->hca, &port->notice.smp);
}

/* A keepalive counts towards no turn and no ceiling. False if none is needed any more. */
static noinline bool build_keepalive(struct softib_hca *hca, struct list_head *waiting)
{
	while (!list_empty(waiting)) {
		struct softib_qp *qp = list_first_entry(waiting, struct softib_qp, keepalive.node);

		list_del_init(&qp->keepalive.node);
		if (qp->responder.read_count) {
			hca->sender = NULL;
			softib_qp_build_keepalive(qp, &hca->outgoing);
			return true;
		}
	}
	return false;
}

static struct softib_packet *pull_line(struct softib_hca_port *port, u8 line)
{
	struct list_head *senders = &port->senders[line];
	struct softib_hca *hca = port->hca;

	while (!list_empty(senders)) {
		struct softib_qp *qp = list_first_entry(senders, struct softib_qp, sender);
		int wanted = next_lane(qp);

		if (unlikely(hca->engine->now < port->short_turns_until))
			qp->turn_left = 0;
		if (wanted != line) {
			join_lane(qp, wanted);
		} else if (softib_qp_build(qp, &hca->outgoing)) {
			hca->sender = qp;
			return &hca->outgoing;
		}
	}
	return NULL;
}

/* The lane's own line, which counts as a 17th SL, takes turns with those of its free SLs. */
static noinline struct softib_packet *pull_any_line(struct softib_hca_port *port, u8 lane)
{
	struct softib_packet *packet = NULL;
	u8 *sl = &port->last_lines[lane];

	for (int left = SOFTIB_SLS + 1; left && !packet; left--) {
		*sl = *sl == SOFTIB_SLS ? 0 : *sl + 1;
		if (*sl == SOFTIB_SLS)
			packet = pull_line(port, lane);
		else if (softib_port_lane(&port->port, *sl) == lane &&
			 port->sl_paces[*sl].free_at <= port->hca->engine->now)
			packet = pull_line(port, SOFTIB_LANE_OF_SL0 + *sl);
	}
	if (packet)
		return packet;
	softib_task_schedule(&port->releaser);
	/* A QP whose SL is no longer throttled may just have moved there. */
	return pull_line(port, lane);
}

struct softib_packet *softib_sender_pull(struct softib_port *port, u8 lane)
{
	struct softib_hca_port *hca_port = softib_hca_port_of(port);

	if (hca_port->notice.waits && hca_port->notice.lane == lane)
		return take_notice(hca_port);
	if (unlikely(lane == SOFTIB_VL15) && hca_port->answers.count)
		return build_own_smp(hca_port->hca, softib_smp_take_answer(hca_port));
	if (unlikely(hca_port->cnp_waits) && softib_port_lane(port, hca_port->cnp.sl) == lane)
		return take_cnp(hca_port);
	if (unlikely(!list_empty(&hca_port->keepalives[lane])) &&
	    build_keepalive(hca_port->hca, &hca_port->keepalives[lane]))
		return &hca_port->hca->outgoing;
	if (unlikely(hca_port->waiting_sls) && lane != SOFTIB_LANE_LOOPBACK)
		return pull_any_line(hca_port, lane);
	return pull_line(hca_port, lane);
}

void softib_sender_sent(struct softib_port *port)
{
	struct softib_hca *hca = softib_hca_port_of(port)->hca;
	struct softib_qp *qp = hca->sender;

	if (!qp)
		return;
	if (qp->service == SOFTIB_UD)
		softib_datagram_sent(qp, &hca->outgoing);
	else if (qp->service == SOFTIB_UC)
		softib_uc_sent(qp);
	if (softib_qp_turn_ends(qp, hca->outgoing.payload_len))
		join_lane(qp, qp->lane);
	else
		qp->turn_left -= SOFTIB_FIXED_COST + hca->outgoing.payload_len;
}
