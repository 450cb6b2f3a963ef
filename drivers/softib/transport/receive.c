// SPDX-License-Identifier: GPL-2.0
/*
 * The HCA's receive path: validates a packet's headers, finds its QP, and passes it to the QP's
 * service. A packet that fails a check here is counted and dropped, with no NAK.
 */
#include "transport/cc/cc.h"
#include "transport/rc/rc.h"

/*
 * The DLID, and the DGID if there is a GRH, must be the port's. Only QP0 uses the permissive LID.
 */
static bool is_addressed_to(const struct softib_port *port,
			    const struct softib_packet *packet)
{
	if (packet->dlid == SOFTIB_LID_PERMISSIVE)
		return packet->dest_qpn == SOFTIB_QPN_SMI;
	if (packet->slid == SOFTIB_LID_PERMISSIVE && packet->dest_qpn != SOFTIB_QPN_SMI)
		return false;
	/* A RoCE packet has no LID, and roce/receive.c has checked its address. */
	if (!softib_port_owns_lid(port, packet->dlid))
		return softib_is_roce(packet);
	return !packet->global || softib_port_owns_gid(port, &packet->grh.dgid);
}

static struct softib_qp *find_qp(struct softib_hca_port *port, u32 qpn)
{
	struct softib_hca *hca = port->hca;

	if (qpn <= SOFTIB_QPN_GSI)
		return port->special[qpn];
	if (!hca->recent_qp || hca->recent_qp->number != qpn)
		hca->recent_qp = xa_load(&hca->qps, qpn);
	return hca->recent_qp;
}

/* The P_Key must match the QP's. QP1 accepts any P_Key in the port's table, and QP0 any at all. */
static __always_inline bool check_pkey(const struct softib_qp *qp, u16 pkey)
{
	const struct softib_port *port = softib_qp_port(qp);

	if (qp->type == IB_QPT_SMI)
		return true;
	if (qp->type == IB_QPT_GSI)
		return softib_port_match_pkey(port, pkey) >= 0;
	return softib_pkeys_match(port->addr.pkeys[qp->attr.pkey_index], pkey);
}

/* The opcode must belong to the QP's service, or be that of a CNP. */
static __always_inline bool check_opcode(const struct softib_qp *qp,
					 const struct softib_packet *packet)
{
	/* A MAD has no immediate data. */
	if (softib_opcode_service(packet->opcode) == qp->service)
		return !softib_is_special_qp(qp->type) || !(packet->traits & BIT(SOFTIB_IMMDT));
	if (softib_is_roce(packet))
		return packet->opcode == SOFTIB_OPCODE_ROCE_CNP && qp->service != SOFTIB_UD;
	return packet->opcode == SOFTIB_OPCODE_CNP && packet->becn;
}

/* Handles FECN and BECN. Returns false if @packet is a CNP, which needs no further processing. */
static __always_inline bool rcv_congestion(struct softib_qp *qp, const struct softib_packet *packet)
{
	return likely(!packet->fecn && !packet->becn) || softib_is_roce(packet) ||
	       !softib_becn_rcv(qp, packet);
}

/*
 * Checks the QP's state, the opcode, MigReq, the port and the P_Key, and for a connected QP that
 * the packet comes from its peer. Counts the drop and returns false if a check fails.
 */
static __always_inline bool check_qp(struct softib_hca_port *port, struct softib_qp *qp,
				     const struct softib_packet *packet)
{
	if (qp->state < IB_QPS_RTR ||
	    (qp->state == IB_QPS_ERR && !softib_responder_naks_in_error(qp, packet)))
		softib_port_drop(&port->port, SOFTIB_DROP_QP_STATE);
	else if (!check_opcode(qp, packet))
		softib_port_drop(&port->port, SOFTIB_DROP_OPCODE);
	else if (qp->alternate.state == IB_MIG_ARMED && !packet->armed &&
		 !softib_follow_migration(qp, &port->port, packet))
		softib_port_drop(&port->port, SOFTIB_DROP_ADDRESS);
	else if (qp->port != port)
		softib_port_drop(&port->port, SOFTIB_DROP_NO_QP);
	else if (!check_pkey(qp, packet->pkey))
		softib_qp_key_violation(qp, SOFTIB_DROP_PKEY, packet);
	else if (qp->service != SOFTIB_UD && !softib_path_matches(&qp->path, &port->port, packet))
		softib_port_drop(&port->port, SOFTIB_DROP_ADDRESS);
	else
		return true;
	return false;
}

static __always_inline void rc_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	bool is_response = packet->traits & SOFTIB_OP_RESPONSE;

	/* An XRC initiator has only a requester, and an XRC target only a responder. */
	if (qp->type == (is_response ? IB_QPT_XRC_TGT : IB_QPT_XRC_INI))
		softib_qp_drop(qp, SOFTIB_DROP_OPCODE);
	else if (is_response)
		softib_completer_receive(qp, packet);
	else
		softib_responder_receive(qp, packet);
	if ((packet->traits & (SOFTIB_OP_RESPONSE | SOFTIB_OP_LAST)) || qp->responder.ack_due)
		softib_qp_schedule_send(qp);
}

bool softib_qp_accepts(const struct softib_qp *qp, const struct softib_port *port,
		       const struct softib_packet *packet)
{
	return softib_qp_port(qp) == port && is_addressed_to(port, packet) &&
	       check_pkey(qp, packet->pkey) && softib_path_matches(&qp->path, port, packet);
}

void softib_qp_deliver(struct softib_qp *qp, const struct softib_packet *packet)
{
	if (qp->service == SOFTIB_UC)
		softib_uc_receive(qp, packet);
	else if (unlikely(qp->service == SOFTIB_UD))
		softib_ud_receive(qp, packet);
	else
		rc_receive(qp, packet);
}

static __always_inline void deliver_connected(struct softib_qp *qp,
					      const struct softib_packet *packet)
{
	if (softib_is_roce(packet) ? softib_dcqcn_rcv(qp, packet) : !rcv_congestion(qp, packet))
		return;
	if (qp->alternate.awaits_peer || qp->alternate.state == IB_MIG_REARM)
		softib_migration_rcv(qp, packet);
	softib_qp_deliver(qp, packet);
}

static __always_inline void deliver(struct softib_qp *qp, const struct softib_packet *packet)
{
	if (qp->service != SOFTIB_UD)
		deliver_connected(qp, packet);
	else if (rcv_congestion(qp, packet))
		softib_ud_receive(qp, packet);
}

bool softib_hca_multicast(struct softib_hca_port *port, const struct softib_packet *packet,
			  const struct softib_qp *except)
{
	const struct softib_mcg *group = NULL;

	if (packet->global && packet->dest_qpn == SOFTIB_QPN_MULTICAST)
		group = softib_mcg_find(&port->hca->mcgs, &packet->grh.dgid, packet->dlid);
	for (u32 i = 0; group && i < group->member_count; i++) {
		struct softib_qp *qp = group->members[i].qp;

		softib_engine_spend(port->hca->engine, packet->length);
		if (qp != except && qp->port == port && check_qp(port, qp, packet))
			deliver(qp, packet);
	}
	return group;
}

/* Returns false if @packet was dropped before it reached a QP. */
static bool dispatch(struct softib_hca_port *port, const struct softib_packet *packet)
{
	struct softib_qp *qp;

	softib_engine_spend(port->hca->engine, 0);
	if (softib_packet_is_multicast(packet)) {
		if (softib_hca_multicast(port, packet, NULL))
			return true;
		softib_port_drop(&port->port, SOFTIB_DROP_NO_GROUP);
		return false;
	}

	qp = find_qp(port, packet->dest_qpn);
	if (unlikely(qp && qp->sharded))
		softib_port_recall(softib_qp_port(qp));
	if (!is_addressed_to(&port->port, packet)) {
		softib_port_drop(&port->port, SOFTIB_DROP_ADDRESS);
	} else if ((packet->vl == SOFTIB_VL15) != (packet->dest_qpn == SOFTIB_QPN_SMI)) {
		/* VL15 carries the packets of QP0, and no others. */
		softib_port_drop(&port->port, SOFTIB_DROP_VL);
	} else if (!qp) {
		softib_port_drop(&port->port, SOFTIB_DROP_NO_QP);
	} else if (check_qp(port, qp, packet)) {
		deliver(qp, packet);
		return true;
	}
	return false;
}

struct softib_port *softib_hca_receive(struct softib_port *port, struct softib_packet *arrived)
{
	struct softib_hca_port *hca_port = softib_hca_port_of(port);
	const struct softib_packet *packet =
		softib_port_parse_packet(port, arrived, &hca_port->hca->incoming);

	if (packet && !dispatch(hca_port, packet))
		softib_port_report_rx_drop(port, packet);
	return NULL;
}

/*
 * The task that delivers packets that a port sends to itself. They are not serialized and have no
 * CRC: the payload is copied directly from one MR to the other.
 */
void softib_hca_loop_back(struct softib_task *task)
{
	struct softib_port *port = &container_of(task, struct softib_hca_port, loopback)->port;
	struct softib_packet *packet;

	while (port->engine->budget > 0 && (packet = port->ops->pull(port, SOFTIB_LANE_LOOPBACK))) {
		softib_count(port, SOFTIB_LOOPBACK_PACKETS);
		softib_engine_spend(port->engine, packet->length);
		softib_port_capture(port, SOFTIB_LOOPED, packet);
		if (!dispatch(softib_hca_port_of(port), packet))
			softib_port_report_tx_drop(port, packet);
		port->ops->sent(port);
	}
}
