// SPDX-License-Identifier: GPL-2.0
/* The UD service, which QP0 and QP1 also use. Each message is one packet. */
#include "transport/queue/wqe.h"

/* If a WQE's Q_Key has its high bit set, the QP's own Q_Key is sent instead. */
#define QKEY_USE_OWN	BIT(31)

static void fail_wqe(struct softib_qp *qp, enum ib_wc_status status)
{
	softib_sq_start(&qp->sq);
	softib_sq_fail(qp, status);
}

/* A UD message must fit the port's MTU, and its AH must be in the QP's PD. */
static enum ib_wc_status check_request(struct softib_qp *qp, const struct softib_wqe_copy *copy)
{
	if (copy->status)
		return copy->status;
	if (copy->length > BIT(softib_mtu_shift(softib_qp_port(qp)->mtu)))
		return IB_WC_LOC_LEN_ERR;
	if (qp->type == IB_QPT_GSI && copy->wqe.ud.pkey_index >= SOFTIB_PKEYS)
		return IB_WC_LOC_QP_OP_ERR;
	if (!softib_ah_table_find(&qp->hca->ahs, qp->pd, copy->wqe.ud.ah_number, &qp->path))
		return IB_WC_LOC_QP_OP_ERR;
	return IB_WC_SUCCESS;
}

bool softib_ud_is_ready(struct softib_qp *qp)
{
	const struct softib_wqe_copy *copy;
	enum ib_wc_status status;

	if (qp->state != IB_QPS_RTS || softib_qp_is_parked(qp, SOFTIB_TX_REQUESTS))
		return false;
	copy = softib_sq_peek_or_request_doorbell(qp);
	if (!copy)
		return false;

	status = check_request(qp, copy);
	if (status)
		fail_wqe(qp, status);
	return !status;
}

bool softib_ud_build(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_wqe_copy *copy = &qp->sq.tx_wqe;
	const struct softib_send_wqe *wqe = &copy->wqe;
	u32 qkey = wqe->ud.remote_qkey & QKEY_USE_OWN ? qp->attr.qkey : wqe->ud.remote_qkey;

	if (!softib_sq_map(qp, SOFTIB_TX_REQUESTS, copy, 0, copy->length, &qp->scratch->gather)) {
		if (!softib_qp_is_parked(qp, SOFTIB_TX_REQUESTS))
			fail_wqe(qp, IB_WC_LOC_PROT_ERR);
		return false;
	}
	softib_sq_start(&qp->sq);

	packet->opcode = SOFTIB_UD | (wqe->opcode == SOFTIB_WR_SEND ? SOFTIB_SEND_ONLY :
								      SOFTIB_SEND_ONLY_IMM);
	packet->payload_len = copy->length;
	packet->solicited = wqe->flags & SOFTIB_SEND_SOLICITED;
	packet->dest_qpn = wqe->ud.remote_qpn & SOFTIB_24_BITS;
	packet->psn = qp->requester.unsent_psn++;
	packet->deth.qkey = cpu_to_be32(qkey);
	packet->deth.source_qpn = cpu_to_be32(qp->number);
	packet->immdt.data = wqe->imm_data;
	if (qp->type == IB_QPT_GSI) {
		packet->pkey = softib_qp_port(qp)->addr.pkeys[wqe->ud.pkey_index];
	} else if (qp->type == IB_QPT_SMI) {
		packet->pkey = SOFTIB_PKEY_DEFAULT;
		packet->global = false;
	}
	return true;
}

/* The WQE completes only now, because the packet referred to its buffer until it was sent. */
void softib_ud_sent(struct softib_qp *qp, const struct softib_packet *packet)
{
	/* Local QPs get their copy here, because a switch sends none to the ingress port. */
	if (softib_packet_is_multicast(packet))
		softib_hca_multicast(qp->port, packet, qp->ignores_own_multicast ? qp : NULL);
	softib_sq_complete(qp, IB_WC_SUCCESS);
}

/* The first 40 bytes of a UD receive buffer are for the GRH, whether or not the packet has one. */
static enum ib_wc_status scatter(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_grh grh = softib_received_grh(packet);
	const struct kvec header = { &grh, sizeof(grh) };
	enum ib_wc_status status;

	status = softib_rq_scatter(qp, sizeof(grh), packet->payload, packet->payload_len,
				   packet->payload_len);
	if (status || !packet->global)
		return status;
	return softib_rq_scatter(qp, 0, &header, sizeof(grh), 0);
}

/*
 * On RoCE, ConnectX reports these in the SL field of a user's CQE. UCX needs them to read the GRH.
 */
static const u8 roce_packet_types[] = {
	[SOFTIB_FRAMING_ROCE_V1] = 0,
	[SOFTIB_FRAMING_IPV6] = 1,
	[SOFTIB_FRAMING_IPV4] = 2,
};

static void complete_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	const struct softib_port *port = softib_qp_port(qp);
	struct softib_cqe cqe = {
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(packet->grh) + packet->payload_len,
		.src_qp = be32_to_cpu(packet->deth.source_qpn) & SOFTIB_24_BITS,
		.wc_flags = packet->global ? IB_WC_GRH : 0,
		.pkey_index = qp->attr.pkey_index,
		.slid = packet->slid,
		.sl = packet->sl,
		.vlan = packet->ethernet.vlan,
	};

	if (packet->dlid < SOFTIB_LID_MULTICAST)
		cqe.dlid_path_bits = packet->dlid & softib_port_path_mask(port);
	if (qp->type == IB_QPT_GSI)
		cqe.pkey_index = softib_port_match_pkey(port, packet->pkey);
	if (softib_is_roce(packet) && !qp->pd->privileged)
		cqe.sl = roce_packet_types[packet->ethernet.framing];
	if (packet->traits & BIT(SOFTIB_IMMDT)) {
		cqe.wc_flags |= IB_WC_WITH_IMM;
		cqe.imm_data = packet->immdt.data;
	}
	softib_rq_complete(qp, &cqe, packet->solicited);
}

static void accept_datagram(struct softib_qp *qp, const struct softib_packet *packet)
{
	enum ib_wc_status status;
	int err;

	if (softib_qp_is_parked(qp, SOFTIB_RX_REQUESTS)) {
		softib_paging_hold(qp, SOFTIB_RX_REQUESTS, packet);
		return;
	}
	err = softib_rq_take_if_fits(qp, sizeof(packet->grh) + packet->payload_len);
	if (err == -EMSGSIZE) {
		softib_qp_drop(qp, SOFTIB_DROP_LENGTH);
		return;
	}
	if (err) {
		softib_qp_drop(qp, qp->type == IB_QPT_SMI ? SOFTIB_DROP_VL15 :
							    SOFTIB_DROP_NO_RECEIVE);
		return;
	}
	status = scatter(qp, packet);
	if (!status) {
		complete_receive(qp, packet);
	} else if (softib_qp_is_parked(qp, SOFTIB_RX_REQUESTS)) {
		softib_paging_hold(qp, SOFTIB_RX_REQUESTS, packet);
	} else {
		softib_rq_fail(qp, status);
		/* Flush later: this QP may have sent the packet, whose WQE is not yet complete. */
		softib_qp_fail_deferred(qp);
	}
}

/* A MAD must be 256 bytes long. The Q_Key must match the QP's, except on QP0. */
void softib_ud_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	bool is_smp = qp->type == IB_QPT_SMI;

	if (qp->type != IB_QPT_UD && packet->payload_len != SOFTIB_MAD_LEN)
		softib_qp_drop(qp, SOFTIB_DROP_LENGTH);
	else if (!is_smp && be32_to_cpu(packet->deth.qkey) != qp->attr.qkey)
		softib_qp_key_violation(qp, SOFTIB_DROP_QKEY, packet);
	else if (!is_smp || !softib_smp_serve(qp->port, packet))
		accept_datagram(qp, packet);
}
