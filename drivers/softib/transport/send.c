// SPDX-License-Identifier: GPL-2.0
/*
 * The HCA's send path, and the QP's task. The HCA queues QPs instead of packets. A QP that can send
 * waits on the send list of its next packet's VL. When that VL has credit, the port calls
 * softib_hca_pull(), which builds a packet for the QP at the head. The QPs on a list are served
 * round-robin, SOFTIB_SEND_QUANTUM bytes at a time.
 */
#include "transport/cc/cc.h"
#include "transport/rc/rc.h"

#define NO_LIST		(-1)

/* A QP that a request has moved to Error still sends its pending responses and its NAK. */
static __always_inline bool rc_is_ready(struct softib_qp *qp)
{
	if (qp->responder.res_count ? !softib_qp_is_parked(qp, SOFTIB_TX_RESPONSES) :
				      qp->responder.ack_due)
		return true;
	return softib_requester_is_ready(qp);
}

static __always_inline bool is_ready(struct softib_qp *qp)
{
	if (unlikely(qp->becn_due))
		return true;
	if (softib_throttle_holds(qp))
		return softib_responder_has_only_ack(qp);
	switch (qp->service) {
	case SOFTIB_UD:
		return softib_ud_is_ready(qp);
	case SOFTIB_UC:
		return softib_uc_is_ready(qp);
	default:
		return rc_is_ready(qp);
	}
}

bool softib_qp_is_ready(struct softib_qp *qp)
{
	return is_ready(qp);
}

/* Returns the send list for the QP's next packet, or NO_LIST if it has nothing to send. */
static __always_inline int next_send_list(struct softib_qp *qp)
{
	const struct softib_port *port = softib_qp_port(qp);

	if (!is_ready(qp))
		return NO_LIST;
	if (softib_path_is_loopback(&qp->path, port))
		return SOFTIB_LANE_LOOPBACK;
	if (qp->type == IB_QPT_SMI)
		return SOFTIB_VL15;
	if (unlikely(softib_sl_is_throttled(port, qp->path.sl)) && qp->type != IB_QPT_GSI)
		return SOFTIB_LIST_OF_SL0 + qp->path.sl;
	return softib_port_lane(port, qp->path.sl);
}

static void wake_send_list(struct softib_hca_port *port, int list)
{
	if (list < SOFTIB_LANE_LOOPBACK) {
		softib_port_wake(&port->port, list);
	} else if (list == SOFTIB_LANE_LOOPBACK) {
		softib_task_schedule(&port->loopback);
	} else {
		port->waiting_sls |= BIT(list - SOFTIB_LIST_OF_SL0);
		softib_task_schedule(&port->sl_task);
	}
}

void softib_hca_release_sls(struct softib_task *task)
{
	struct softib_hca_port *port = container_of(task, struct softib_hca_port, sl_task);

	for (u8 sl = 0; sl < SOFTIB_SLS; sl++) {
		if (list_empty(&port->send_lists[SOFTIB_LIST_OF_SL0 + sl]))
			port->waiting_sls &= ~BIT(sl);
		else if (port->sl_paces[sl].free_at > task->engine->now)
			softib_task_run_by(task, port->sl_paces[sl].free_at);
		else
			softib_port_wake(&port->port, softib_port_lane(&port->port, sl));
	}
}

static void join_send_list(struct softib_qp *qp, int list)
{
	list_del_init(&qp->send_node);
	if (list == NO_LIST)
		return;
	qp->send_list = list;
	qp->quantum_left = SOFTIB_SEND_QUANTUM;
	list_add_tail(&qp->send_node, &qp->port->send_lists[list]);
	wake_send_list(qp->port, list);
}

void softib_qp_schedule_send(struct softib_qp *qp)
{
	if (qp->sharded) {
		softib_task_schedule(&qp->task);
		return;
	}
	if (list_empty(&qp->send_node)) {
		softib_pace_trim(&qp->throttle.pace, softib_qp_now(qp), SOFTIB_PACE_SLACK);
		join_send_list(qp, next_send_list(qp));
	}
	/* A QP with an ACK to send moves to the head of its list, for that one packet. */
	if (!list_empty(&qp->send_node) && softib_responder_has_only_ack(qp) &&
	    !list_is_first(&qp->send_node, &qp->port->send_lists[qp->send_list])) {
		list_move(&qp->send_node, &qp->port->send_lists[qp->send_list]);
		qp->quantum_left = 0;
	}
}

void softib_qp_schedule_keepalive(struct softib_qp *qp)
{
	const struct softib_port *port = softib_qp_port(qp);
	u8 lane = softib_path_is_loopback(&qp->path, port) ? SOFTIB_LANE_LOOPBACK :
							      softib_port_lane(port, qp->path.sl);

	if (list_empty(&qp->keepalive.node))
		list_add_tail(&qp->keepalive.node, &qp->port->keepalives[lane]);
	wake_send_list(qp->port, lane);
}

/*
 * This also clears the VL's waiting bit when nothing else waits there. A VL without credit or
 * arbitration weight is never pulled from, so the port would not find it empty by itself.
 */
void softib_qp_unschedule_send(struct softib_qp *qp)
{
	struct softib_hca_port *port = qp->port;

	list_del_init(&qp->keepalive.node);
	if (list_empty(&qp->send_node))
		return;
	list_del_init(&qp->send_node);
	if (qp->send_list < SOFTIB_VL15 && list_empty(&port->send_lists[qp->send_list]) &&
	    !port->cnp_waits && list_empty(&port->keepalives[qp->send_list]) &&
	    !port->waiting_sls && !port->port.is_faulty) {
		port->port.tx.waiting_lanes &= ~BIT(qp->send_list);
		softib_task_schedule(&port->port.tx.task);
	}
}

void softib_hca_send_smp(struct softib_port *port, u16 dlid, u8 sl, const struct softib_mad *mad)
{
	struct softib_hca_port *hca_port = softib_hca_port_of(port);
	u8 lane = softib_port_owns_lid(port, dlid) ? SOFTIB_LANE_LOOPBACK : SOFTIB_VL15;

	hca_port->trap =
		(struct softib_pending_trap){ { *mad, dlid, port->addr.lid, sl }, lane, true };
	wake_send_list(hca_port, lane);
}

void softib_hca_send_cnp(struct softib_hca_port *port, const struct softib_packet *cnp)
{
	port->cnp = *cnp;
	port->cnp_waits = true;
	softib_packet_finalize(&port->cnp);
	wake_send_list(port, softib_port_lane(&port->port, cnp->sl));
}

static struct softib_packet *take_cnp(struct softib_hca_port *port)
{
	port->cnp_waits = false;
	port->hca->sender = NULL;
	port->hca->outgoing = port->cnp;
	port->hca->outgoing.payload = port->hca->scratch.gather.span;
	return &port->hca->outgoing;
}

static struct softib_packet *build_own_smp(struct softib_hca *hca, struct softib_own_smp *smp)
{
	hca->sender = NULL;
	hca->scratch.gather.span[0] = (struct kvec){ &smp->mad, sizeof(smp->mad) };
	softib_smp_prepare(&hca->outgoing, hca->scratch.gather.span);
	hca->outgoing.dlid = smp->dlid;
	hca->outgoing.slid = smp->slid;
	hca->outgoing.sl = smp->sl;
	softib_packet_finalize(&hca->outgoing);
	return &hca->outgoing;
}

static struct softib_packet *take_trap(struct softib_hca_port *port)
{
	port->trap.waits = false;
	return build_own_smp(port->hca, &port->trap.smp);
}

/* Fills in the header fields that all services share: the address, the P_Key and MigReq. */
static __always_inline void address_packet(const struct softib_qp *qp, struct softib_packet *packet)
{
	const struct softib_port *port = softib_qp_port(qp);

	packet->fecn = false;
	packet->becn = false;
	packet->armed = qp->alternate.state != IB_MIG_MIGRATED && !qp->alternate.awaits_peer;
	/* The port sets the VL again from the SL if the packet goes onto the link. */
	packet->vl = qp->type == IB_QPT_SMI ? SOFTIB_VL15 : 0;
	packet->pkey = port->addr.pkeys[qp->attr.pkey_index];
	packet->dest_qpn = qp->attr.dest_qpn;
	softib_path_address(&qp->path, port, packet);
}

void softib_qp_address_packet(const struct softib_qp *qp, struct softib_packet *packet)
{
	address_packet(qp, packet);
}

static __always_inline void begin_packet(struct softib_qp *qp, struct softib_packet *packet)
{
	qp->scratch->gather.count = 0;
	packet->payload_len = 0;
	packet->solicited = false;
	packet->ack_request = false;
}

static __always_inline void finish_packet(struct softib_qp *qp, struct softib_packet *packet)
{
	packet->psn &= SOFTIB_24_BITS;
	packet->payload = qp->scratch->gather.span;
	packet->spans = qp->scratch->gather.count;
	softib_packet_finalize(packet);
}

/* A flow keeps one UDP source port, which Ethernet switches hash to choose among their links. */
static u16 source_port(const struct softib_qp *qp, const struct softib_packet *packet)
{
	u32 flow = qp->path.flow_label ?: qp->number * 0x9e37 ^ packet->dest_qpn;

	return 0xc000 | ((flow ^ flow >> 14) & 0x3fff);
}

/* The QP must have a pending response. */
static void build_keepalive_ack(struct softib_qp *qp, struct softib_packet *packet)
{
	address_packet(qp, packet);
	begin_packet(qp, packet);
	softib_responder_build_keepalive(qp, packet);
	if (softib_qp_port(qp)->is_roce)
		packet->ethernet.source_port = source_port(qp, packet);
	finish_packet(qp, packet);
}

/*
 * Builds the keepalive of the first QP on @waiting that still needs one, or returns false. A
 * keepalive counts against neither the quantum nor the QP's ceiling.
 */
static noinline bool build_keepalive(struct softib_hca *hca, struct list_head *waiting)
{
	while (!list_empty(waiting)) {
		struct softib_qp *qp = list_first_entry(waiting, struct softib_qp, keepalive.node);

		list_del_init(&qp->keepalive.node);
		if (qp->responder.res_count) {
			hca->sender = NULL;
			build_keepalive_ack(qp, &hca->outgoing);
			return true;
		}
	}
	return false;
}

/* An ACK, even a delayed one, goes before a request. Responses alternate with requests. */
static __always_inline bool requester_sends_next(struct softib_qp *qp)
{
	struct softib_responder *responder = &qp->responder;

	softib_delayed_ack_release(qp);
	if (!responder->res_count)
		return !responder->ack_due;
	if (softib_qp_is_parked(qp, SOFTIB_TX_RESPONSES))
		return true;
	responder->response_was_last =
		!(responder->response_was_last && softib_requester_is_ready(qp));
	return !responder->response_was_last;
}

static __always_inline bool rc_build(struct softib_qp *qp, struct softib_packet *packet)
{
	if (requester_sends_next(qp))
		return softib_requester_build(qp, packet);
	return softib_responder_build(qp, packet);
}

static __always_inline bool build_transport(struct softib_qp *qp, struct softib_packet *packet)
{
	switch (qp->service) {
	case SOFTIB_UD:
		return softib_ud_build(qp, packet);
	case SOFTIB_UC:
		return softib_uc_build(qp, packet);
	default:
		return rc_build(qp, packet);
	}
}

static noinline bool build_roce(struct softib_qp *qp, struct softib_packet *packet)
{
	if (qp->becn_due)
		softib_dcqcn_build_cnp(qp, packet);
	else if (!build_transport(qp, packet))
		return false;
	qp->becn_due = false;
	packet->ethernet.source_port = source_port(qp, packet);
	if (qp->service == SOFTIB_UD || !packet->payload_len ||
	    packet->ethernet.framing == SOFTIB_FRAMING_ROCE_V1)
		return true;
	if (!softib_packet_ecn(packet))
		packet->grh.version_class_flow |=
			cpu_to_be32(FIELD_PREP(SOFTIB_GRH_CLASS, SOFTIB_ECN_CAPABLE));
	softib_dcqcn_charge(qp, packet->payload_len);
	return true;
}

/* Sends the BECN in an ACK if one is due, and otherwise in a CNP. */
static noinline bool build_becn(struct softib_qp *qp, struct softib_packet *packet)
{
	qp->becn_due = false;
	packet->becn = true;
	if (softib_responder_has_only_ack(qp))
		return softib_responder_build(qp, packet);
	softib_becn_make_cnp(softib_qp_port(qp), packet);
	return true;
}

static __always_inline bool build_content(struct softib_qp *qp, struct softib_packet *packet)
{
	if (softib_qp_port(qp)->is_roce)
		return build_roce(qp, packet);
	return unlikely(qp->becn_due) ? build_becn(qp, packet) : build_transport(qp, packet);
}

/* Builds the next packet of a QP that is ready to send. False on an error or a page fault. */
static bool softib_qp_build(struct softib_qp *qp, struct softib_packet *packet)
{
	address_packet(qp, packet);
	begin_packet(qp, packet);
	if (!build_content(qp, packet))
		return false;
	finish_packet(qp, packet);
	if (unlikely(softib_may_be_throttled(qp)) && !softib_is_special_qp(qp->type))
		softib_throttle_charge(qp, packet);
	return true;
}

bool softib_qp_build_addressed(struct softib_qp *qp, struct softib_packet *packet)
{
	begin_packet(qp, packet);
	if (!build_transport(qp, packet))
		return false;
	finish_packet(qp, packet);
	return true;
}

static struct softib_packet *pull_from_list(struct softib_hca_port *port, u8 list)
{
	struct list_head *send_lists = &port->send_lists[list];
	struct softib_hca *hca = port->hca;

	while (!list_empty(send_lists)) {
		struct softib_qp *qp = list_first_entry(send_lists, struct softib_qp, send_node);
		int wanted = next_send_list(qp);

		if (unlikely(hca->engine->now < port->min_quantum_until))
			qp->quantum_left = 0;
		if (wanted != list) {
			join_send_list(qp, wanted);
		} else if (softib_qp_build(qp, &hca->outgoing)) {
			hca->sender = qp;
			return &hca->outgoing;
		}
	}
	return NULL;
}

/*
 * Serves round-robin the VL's own send list, which has the index SOFTIB_SLS here, and the lists of
 * those throttled SLs that map to the VL and may send now.
 */
static noinline struct softib_packet *pull_from_any_list(struct softib_hca_port *port, u8 lane)
{
	struct softib_packet *packet = NULL;
	u8 *sl = &port->last_lists[lane];

	for (int left = SOFTIB_SLS + 1; left && !packet; left--) {
		*sl = *sl == SOFTIB_SLS ? 0 : *sl + 1;
		if (*sl == SOFTIB_SLS)
			packet = pull_from_list(port, lane);
		else if (softib_port_lane(&port->port, *sl) == lane &&
			 port->sl_paces[*sl].free_at <= port->hca->engine->now)
			packet = pull_from_list(port, SOFTIB_LIST_OF_SL0 + *sl);
	}
	if (packet)
		return packet;
	softib_task_schedule(&port->sl_task);
	/* A QP whose SL is no longer throttled may just have moved to the VL's own list. */
	return pull_from_list(port, lane);
}

struct softib_packet *softib_hca_pull(struct softib_port *port, u8 lane)
{
	struct softib_hca_port *hca_port = softib_hca_port_of(port);

	if (hca_port->trap.waits && hca_port->trap.lane == lane)
		return take_trap(hca_port);
	if (unlikely(lane == SOFTIB_VL15) && hca_port->smp_responses.count)
		return build_own_smp(hca_port->hca, softib_smp_take_response(hca_port));
	if (unlikely(hca_port->cnp_waits) && softib_port_lane(port, hca_port->cnp.sl) == lane)
		return take_cnp(hca_port);
	if (unlikely(!list_empty(&hca_port->keepalives[lane])) &&
	    build_keepalive(hca_port->hca, &hca_port->keepalives[lane]))
		return &hca_port->hca->outgoing;
	if (unlikely(hca_port->waiting_sls) && lane != SOFTIB_LANE_LOOPBACK)
		return pull_from_any_list(hca_port, lane);
	return pull_from_list(hca_port, lane);
}

/* Called when the port has finished with the packet from softib_hca_pull(). */
void softib_hca_sent(struct softib_port *port)
{
	struct softib_hca *hca = softib_hca_port_of(port)->hca;
	struct softib_qp *qp = hca->sender;

	if (!qp)
		return;
	if (qp->service == SOFTIB_UD)
		softib_ud_sent(qp, &hca->outgoing);
	else if (qp->service == SOFTIB_UC)
		softib_uc_sent(qp);
	if (softib_qp_quantum_ends(qp, hca->outgoing.payload_len))
		join_send_list(qp, qp->send_list);
	else
		qp->quantum_left -= SOFTIB_FIXED_COST + hca->outgoing.payload_len;
	if ((port->peer || qp->send_list == SOFTIB_LANE_LOOPBACK) &&
	    ++qp->packets_sent == SOFTIB_SHARD_AFTER)
		softib_task_schedule(&qp->task);
}

/*
 * Runs on a doorbell or a timer: handles the QP's timers, flushes and local WQEs, and puts the QP
 * on a send list if it can send. A busy QP may move to a shard instead.
 */
void softib_qp_run(struct softib_task *task)
{
	struct softib_qp *qp = container_of(task, struct softib_qp, task);

	if (qp->packets_sent >= SOFTIB_SHARD_AFTER) {
		qp->packets_sent = 0;
		if (softib_qp_enter_shard(qp))
			return;
	}
	softib_qp_begin_turn(qp);
	if (qp->lost_completion && qp->state != IB_QPS_ERR) {
		softib_qp_record_error(qp, &(struct softib_qp_error){
					       .kind = SOFTIB_CAUSE_CQ_OVERRUN });
		softib_qp_event(qp, IB_EVENT_QP_FATAL);
		softib_qp_fail(qp);
	}
	if (qp->type == IB_QPT_GSI)
		softib_delayed_ack_release_all(qp->hca);
	softib_delayed_ack_check_timer(qp);
	softib_keepalive_check_timer(qp);
	softib_qp_flush(qp);
	if (softib_qp_is_reliable(qp) && qp->state >= IB_QPS_RTR && qp->state != IB_QPS_ERR) {
		softib_requester_check_timers(qp);
		softib_responder_check_credit(qp);
	}
	if (qp->service != SOFTIB_UD)
		softib_execute_local_wqes(qp);
	softib_qp_schedule_send(qp);
}

bool softib_qp_release_ack(struct softib_qp *qp)
{
	if (!softib_delayed_ack_release(qp))
		return false;
	softib_qp_schedule_send(qp);
	return true;
}
