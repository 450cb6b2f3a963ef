// SPDX-License-Identifier: GPL-2.0
/* Builds a QP's next packet: its address, then what its service or congestion has to say. */
#include "transport/datagram.h"
#include "transport/dcqcn.h"
#include "transport/rc/rc.h"
#include "transport/cc/cc.h"
#include "transport/uc.h"

static __always_inline bool build_transport(struct softib_qp *qp, struct softib_packet *packet)
{
	switch (qp->service) {
	case SOFTIB_UD:
		return softib_datagram_build(qp, packet);
	case SOFTIB_UC:
		return softib_uc_build(qp, packet);
	default:
		return softib_rc_build(qp, packet);
	}
}

/* A flow keeps one source port, by which switches spread flows over their links. */
static u16 source_port(const struct softib_qp *qp, const struct softib_packet *packet)
{
	u32 flow = qp->path.flow_label ?: qp->number * 0x9e37 ^ packet->dest_qpn;

	return 0xc000 | ((flow ^ flow >> 14) & 0x3fff);
}

static noinline bool build_roce(struct softib_qp *qp, struct softib_packet *packet)
{
	if (qp->owes_becn)
		softib_dcqcn_build_cnp(qp, packet);
	else if (!build_transport(qp, packet))
		return false;
	qp->owes_becn = false;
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

/* An acknowledgment that is due anyway carries it. */
static noinline bool build_becn(struct softib_qp *qp, struct softib_packet *packet)
{
	qp->owes_becn = false;
	packet->becn = true;
	if (softib_responder_owes_only_ack(qp))
		return softib_replier_build(qp, packet);
	softib_becn_make_cnp(softib_qp_port(qp), packet);
	return true;
}

static __always_inline bool build_content(struct softib_qp *qp, struct softib_packet *packet)
{
	if (softib_qp_port(qp)->is_roce)
		return build_roce(qp, packet);
	return unlikely(qp->owes_becn) ? build_becn(qp, packet) : build_transport(qp, packet);
}

static __always_inline void begin(struct softib_qp *qp, struct softib_packet *packet)
{
	const struct softib_port *port = softib_qp_port(qp);

	qp->hca->gather.count = 0;
	packet->payload_len = 0;
	packet->solicited = false;
	packet->ack_request = false;
	packet->fecn = false;
	packet->becn = false;
	packet->armed = qp->alternate.state != IB_MIG_MIGRATED && !qp->alternate.leads;
	/* The port sets the VL of whatever leaves it. */
	packet->vl = qp->type == IB_QPT_SMI ? SOFTIB_VL15 : 0;
	packet->pkey = port->pkeys[qp->attr.pkey_index];
	packet->dest_qpn = qp->attr.dest_qpn;
	softib_path_address(&qp->path, port, packet);
}

static __always_inline void finish(struct softib_qp *qp, struct softib_packet *packet)
{
	packet->psn &= SOFTIB_24_BITS;
	packet->payload = qp->hca->gather.span;
	packet->spans = qp->hca->gather.count;
	softib_packet_seal(packet);
}

void softib_qp_build_keepalive(struct softib_qp *qp, struct softib_packet *packet)
{
	begin(qp, packet);
	softib_replier_build_keepalive(qp, packet);
	finish(qp, packet);
}

bool softib_qp_build(struct softib_qp *qp, struct softib_packet *packet)
{
	begin(qp, packet);
	if (!build_content(qp, packet))
		return false;
	finish(qp, packet);
	if (unlikely(softib_may_be_throttled(qp)) && !softib_is_special_qp(qp->type))
		softib_throttle_charge(qp, packet);
	return true;
}
