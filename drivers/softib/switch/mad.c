// SPDX-License-Identifier: GPL-2.0
/*
 * MADs at a switch, a router, or an HCA that is not an RDMA device: forwards directed-route SMPs,
 * hands requests to the agents in mgmt/, and sends responses, traps and SA queries.
 */
#include "switch/switch.h"

/* A MAD and the packet that carries it. prepare() sets it up as a directed-route SMP. */
struct mad_buf {
	struct softib_packet packet;
	struct kvec span;
	struct softib_mad mad;
};

static void prepare(struct mad_buf *mad_buf)
{
	mad_buf->span = (struct kvec){ &mad_buf->mad, sizeof(mad_buf->mad) };
	softib_smp_prepare(&mad_buf->packet, &mad_buf->span);
}

static void send_out_of(struct softib_switch *sw, u8 number, struct mad_buf *mad_buf)
{
	softib_packet_finalize(&mad_buf->packet);
	if (!number || number > sw->node.port_count)
		softib_port_drop(&sw->ports[0].port, SOFTIB_DROP_NO_ROUTE);
	else
		softib_egress_queue_copy(&sw->ports[number], mad_buf->packet.vl, &sw->ports[0],
					 &mad_buf->packet);
}

static void send_to_lid(struct softib_switch *sw, u16 dlid, struct mad_buf *mad_buf)
{
	mad_buf->packet.dlid = dlid;
	mad_buf->packet.slid = sw->ports[0].port.addr.lid;
	softib_packet_finalize(&mad_buf->packet);
	softib_forward_own(sw, &mad_buf->packet);
}

static void address_reply(struct softib_packet *reply, const struct softib_packet *request,
			  u16 pkey)
{
	reply->dlid = request->slid;
	reply->slid = request->dlid;
	reply->sl = request->sl;
	if (request->vl == SOFTIB_VL15)
		return;
	reply->vl = request->vl;
	reply->pkey = pkey;
	reply->dest_qpn = be32_to_cpu(request->deth.source_qpn) & SOFTIB_24_BITS;
	reply->deth.qkey = cpu_to_be32(SOFTIB_GSI_QKEY);
	reply->deth.source_qpn = cpu_to_be32(SOFTIB_QPN_GSI);
	reply->global = request->global;
	reply->grh = request->grh;
	reply->grh.sgid = request->grh.dgid;
	reply->grh.dgid = request->grh.sgid;
}

/*
 * Sends a LID-routed MAD. A switch uses its forwarding table, and any other node sends it out of
 * @ingress.
 */
static void send_by_lid(struct softib_switch_port *ingress, struct mad_buf *mad_buf)
{
	struct softib_packet *packet = &mad_buf->packet;

	if (ingress->sw->node.forwarding) {
		softib_packet_finalize(packet);
		softib_forward_own(ingress->sw, packet);
		return;
	}
	if (packet->vl != SOFTIB_VL15)
		packet->vl = softib_port_lane(&ingress->port, packet->sl);
	if (packet->vl == SOFTIB_LANE_DISCARD)
		softib_port_drop(&ingress->port, SOFTIB_DROP_TX);
	else
		send_out_of(ingress->sw, ingress->port.number, mad_buf);
}

/* A Set may shorten HOQLife or LifeTimeValue, so the queued packets are checked again. */
static void review_lifetimes(struct softib_switch *sw)
{
	for (int number = 1; number <= sw->node.port_count; number++) {
		if (sw->ports[number].port.tx.waiting_lanes & ~BIT(SOFTIB_VL15))
			softib_task_schedule(&sw->ports[number].lifetime_task);
	}
}

/* Passes @mad to the agents. Returns true if it has been turned into a response to send. */
static bool process_mad(struct softib_switch_port *ingress, struct softib_mad *mad)
{
	struct softib_switch *sw = ingress->sw;
	enum softib_mad_outcome outcome;

	if (mad->method == SOFTIB_METHOD_SET)
		review_lifetimes(sw);
	outcome = softib_agent_process(&sw->node, softib_switch_managed(ingress), mad);
	return outcome == SOFTIB_MAD_REPLY ||
	       (outcome == SOFTIB_MAD_PASS && softib_agent_reject(mad));
}

/*
 * Forwards a returning directed-route SMP along its return path. The hop pointer counts down from
 * one past the hop count. At the start of the path, a switch sends the SMP on to DrSLID unless that
 * is permissive.
 */
static void route_back(struct softib_switch_port *ingress, struct mad_buf *mad_buf)
{
	struct softib_mad *mad = &mad_buf->mad;
	struct softib_switch *sw = ingress->sw;

	if (mad->hop_pointer > 1)
		send_out_of(sw, mad->route.in[--mad->hop_pointer], mad_buf);
	else if (mad->hop_pointer-- && sw->node.forwarding &&
		 !softib_lid_is_permissive(mad->route_slid))
		send_to_lid(sw, be16_to_cpu(mad->route_slid), mad_buf);
	else
		softib_port_drop(&ingress->port, SOFTIB_DROP_NO_ROUTE);
}

static bool ends_here(const struct softib_switch *sw, const struct softib_mad *mad)
{
	return softib_lid_is_permissive(mad->route_dlid) ||
	       softib_port_owns_lid(&sw->ports[0].port, be16_to_cpu(mad->route_dlid));
}

/*
 * Forwards an outbound directed-route SMP, or processes it if it ends here. A directed route may
 * begin and end with a LID-routed part.
 */
static void route_out(struct softib_switch_port *ingress, const struct softib_packet *request,
		      struct mad_buf *mad_buf)
{
	struct softib_mad *mad = &mad_buf->mad;
	struct softib_switch *sw = ingress->sw;
	bool is_switch = sw->node.forwarding;

	/* The directed part ended at an earlier switch, and the SMP came here by LID. */
	if (mad->hop_pointer > mad->hop_count) {
		address_reply(&mad_buf->packet, request, 0);
		if (process_mad(ingress, mad))
			send_by_lid(ingress, mad_buf);
		return;
	}

	/* Each hop records its ingress port in the return path. Only a switch forwards. */
	if (mad->hop_pointer)
		mad->route.in[mad->hop_pointer] = ingress->port.number;
	if (mad->hop_pointer++ == mad->hop_count && ends_here(sw, mad)) {
		if (process_mad(ingress, mad))
			route_back(ingress, mad_buf);
	} else if (!is_switch) {
		softib_port_drop(&ingress->port, SOFTIB_DROP_NO_ROUTE);
	} else if (mad->hop_pointer > mad->hop_count) {
		send_to_lid(sw, be16_to_cpu(mad->route_dlid), mad_buf);
	} else {
		send_out_of(sw, mad->route.out[mad->hop_pointer], mad_buf);
	}
}

static void follow_route(struct softib_switch_port *ingress, const struct softib_packet *request,
			 struct mad_buf *mad_buf)
{
	const struct softib_mad *mad = &mad_buf->mad;

	/*
	 * An SMP is discarded if its hop count exceeds 63, or its hop pointer the count plus one.
	 */
	if (mad->hop_count > SOFTIB_MAX_HOPS || mad->hop_pointer > mad->hop_count + 1)
		softib_port_drop(&ingress->port, SOFTIB_DROP_HEADER);
	else if (!softib_mad_is_returning(mad))
		route_out(ingress, request, mad_buf);
	else if (ingress->sw->node.forwarding)
		route_back(ingress, mad_buf);
	else
		softib_port_drop(&ingress->port, SOFTIB_DROP_NO_ROUTE);
}

static bool drop(struct softib_port *port, enum softib_counter reason)
{
	softib_port_drop(port, reason);
	return false;
}

/* Checks a packet for the node's QP0 or QP1. One that fails is counted and dropped. */
static bool is_mad(struct softib_port *port, const struct softib_packet *packet)
{
	bool is_smp = packet->vl == SOFTIB_VL15;

	/* VL15 carries only packets for QP0, and the node's only other QP is QP1. */
	if (packet->dest_qpn != (is_smp ? SOFTIB_QPN_SMI : SOFTIB_QPN_GSI))
		return drop(port, SOFTIB_DROP_NO_QP);
	/* A MAD is a UD SEND Only with a payload of 256 bytes. */
	if (packet->opcode != (SOFTIB_UD | SOFTIB_SEND_ONLY))
		return drop(port, SOFTIB_DROP_OPCODE);
	if (packet->payload_len != SOFTIB_MAD_LEN)
		return drop(port, SOFTIB_DROP_LENGTH);
	/* QP0 checks neither the Q_Key nor the P_Key. */
	if (is_smp)
		return true;
	/* Only QP0 accepts the permissive DLID. */
	if (packet->dlid == SOFTIB_LID_PERMISSIVE)
		return drop(port, SOFTIB_DROP_ADDRESS);
	/* QP1 needs the well-known Q_Key (else trap 258) and a matching P_Key (else trap 257). */
	if (be32_to_cpu(packet->deth.qkey) != SOFTIB_GSI_QKEY)
		softib_trap_violation(port->managed, port, SOFTIB_DROP_QKEY, packet);
	else if (softib_port_match_pkey(port, packet->pkey) < 0)
		softib_trap_violation(port->managed, port, SOFTIB_DROP_PKEY, packet);
	else
		return true;
	return false;
}

void softib_switch_rcv_mad(struct softib_switch_port *ingress, const struct softib_packet *packet)
{
	struct softib_port *end_port =
		softib_node_end_port(&ingress->sw->node, softib_switch_managed(ingress))->port;
	bool on_vl15 = packet->vl == SOFTIB_VL15;
	struct mad_buf mad_buf;
	u8 class;

	packet = softib_port_parse_packet(&ingress->port, packet, &ingress->sw->incoming);
	if (!packet)
		return;
	if (!is_mad(end_port, packet)) {
		softib_port_report_rx_drop(&ingress->port, packet);
		return;
	}
	prepare(&mad_buf);
	softib_spans_read(packet->payload, &mad_buf.mad, sizeof(mad_buf.mad));
	class = mad_buf.mad.mgmt_class;
	/* The two subnet management classes must use QP0 and VL15, and no other class may. */
	if (on_vl15 != (class == SOFTIB_CLASS_SUBNET || class == SOFTIB_CLASS_DIRECTED)) {
		softib_port_drop(end_port, SOFTIB_DROP_VL);
	} else if (class == SOFTIB_CLASS_DIRECTED) {
		follow_route(ingress, packet, &mad_buf);
	} else if (ingress->sw->router_ops && class == SOFTIB_CLASS_ADMINISTRATION &&
		   mad_buf.mad.method == SOFTIB_METHOD_GET_RESPONSE) {
		ingress->sw->router_ops->rcv_sa_response(ingress, &mad_buf.mad);
	} else {
		const u16 *pkeys = end_port->addr.pkeys;
		u16 pkey = on_vl15 ? 0 : pkeys[softib_port_match_pkey(end_port, packet->pkey)];

		address_reply(&mad_buf.packet, packet, pkey);
		if (process_mad(ingress, &mad_buf.mad))
			send_by_lid(ingress, &mad_buf);
	}
}

void softib_switch_send_smp(struct softib_port *port, u16 dlid, u8 sl, const struct softib_mad *mad)
{
	struct mad_buf mad_buf;

	prepare(&mad_buf);
	mad_buf.packet.dlid = dlid;
	mad_buf.packet.slid = port->addr.lid;
	mad_buf.packet.sl = sl;
	mad_buf.mad = *mad;
	send_by_lid(softib_switch_port_of(port), &mad_buf);
}

void softib_switch_query_sa(struct softib_switch_port *egress, const struct softib_mad *mad)
{
	const struct softib_managed_port *managed = softib_switch_managed(egress);
	int pkey_index = softib_port_match_pkey(&egress->port, SOFTIB_PKEY_DEFAULT);
	struct mad_buf mad_buf;

	if (pkey_index < 0)
		return;
	prepare(&mad_buf);
	mad_buf.packet.dlid = managed->sm_lid;
	mad_buf.packet.slid = egress->port.addr.lid;
	mad_buf.packet.sl = managed->sm_sl;
	mad_buf.packet.vl = 0;
	mad_buf.packet.pkey = egress->port.addr.pkeys[pkey_index];
	mad_buf.packet.dest_qpn = SOFTIB_QPN_GSI;
	mad_buf.packet.deth.qkey = cpu_to_be32(SOFTIB_GSI_QKEY);
	mad_buf.packet.deth.source_qpn = cpu_to_be32(SOFTIB_QPN_GSI);
	mad_buf.mad = *mad;
	send_by_lid(egress, &mad_buf);
}
