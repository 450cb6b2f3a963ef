// SPDX-License-Identifier: GPL-2.0
#include "switch/switch.h"

/* A MAD with its packet. Unless changed, it is an SMP on a directed route. */
struct letter {
	struct softib_packet packet;
	struct kvec span;
	struct softib_mad mad;
};

static void prepare(struct letter *letter)
{
	letter->span = (struct kvec){ &letter->mad, sizeof(letter->mad) };
	softib_smp_prepare(&letter->packet, &letter->span);
}

static void send_out_of(struct softib_switch *sw, u8 number, struct letter *letter)
{
	softib_packet_seal(&letter->packet);
	if (!number || number > sw->node.port_count)
		softib_port_drop(&sw->ports[0].port, SOFTIB_DROP_NO_ROUTE);
	else
		softib_exit_hold(&sw->ports[number], letter->packet.vl, &sw->ports[0],
				 &letter->packet);
}

static void send_to_lid(struct softib_switch *sw, u16 dlid, struct letter *letter)
{
	letter->packet.dlid = dlid;
	letter->packet.slid = sw->ports[0].port.lid;
	softib_packet_seal(&letter->packet);
	softib_forward_own(sw, &letter->packet);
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

/* A switch asks its tables. A node that has none sends by the link that the request came on. */
static void send_by_lid(struct softib_switch_port *ingress, struct letter *letter)
{
	struct softib_packet *packet = &letter->packet;

	if (ingress->sw->node.forwarding) {
		softib_packet_seal(packet);
		softib_forward_own(ingress->sw, packet);
		return;
	}
	if (packet->vl != SOFTIB_VL15)
		packet->vl = softib_port_lane(&ingress->port, packet->sl);
	if (packet->vl == SOFTIB_LANE_DISCARD)
		softib_port_drop(&ingress->port, SOFTIB_DROP_TX);
	else
		send_out_of(ingress->sw, ingress->port.number, letter);
}

/* A Set may shorten the lives of packets that are already waiting. */
static void review_lifetimes(struct softib_switch *sw)
{
	for (int number = 1; number <= sw->node.port_count; number++) {
		if (sw->ports[number].port.waiting_lanes & ~BIT(SOFTIB_VL15))
			softib_task_schedule(&sw->ports[number].reaper);
	}
}

/* True if @mad has become its reply. */
static bool answer(struct softib_switch_port *ingress, struct softib_mad *mad)
{
	struct softib_switch *sw = ingress->sw;
	enum softib_mad_outcome outcome;

	if (mad->method == SOFTIB_METHOD_SET)
		review_lifetimes(sw);
	outcome = softib_agent_process(&sw->node, softib_switch_managed(ingress), mad);
	return outcome == SOFTIB_MAD_REPLY ||
	       (outcome == SOFTIB_MAD_PASS && softib_agent_refuse(mad));
}

/* The hop pointer counts down, from one past the hop count. */
static void route_back(struct softib_switch_port *ingress, struct letter *letter)
{
	struct softib_mad *mad = &letter->mad;
	struct softib_switch *sw = ingress->sw;

	if (mad->hop_pointer > 1)
		send_out_of(sw, mad->route.in[--mad->hop_pointer], letter);
	else if (mad->hop_pointer-- && sw->node.forwarding &&
		 !softib_lid_is_permissive(mad->route_slid))
		send_to_lid(sw, be16_to_cpu(mad->route_slid), letter);
	else
		softib_port_drop(&ingress->port, SOFTIB_DROP_NO_ROUTE);
}

static bool ends_here(const struct softib_switch *sw, const struct softib_mad *mad)
{
	return softib_lid_is_permissive(mad->route_dlid) ||
	       softib_port_owns_lid(&sw->ports[0].port, be16_to_cpu(mad->route_dlid));
}

/* A directed route may begin, and end, with a part that is routed by LID. */
static void route_out(struct softib_switch_port *ingress, const struct softib_packet *request,
		      struct letter *letter)
{
	struct softib_mad *mad = &letter->mad;
	struct softib_switch *sw = ingress->sw;
	bool is_switch = sw->node.forwarding;

	if (mad->hop_pointer > mad->hop_count) {
		address_reply(&letter->packet, request, 0);
		if (answer(ingress, mad))
			send_by_lid(ingress, letter);
		return;
	}

	if (mad->hop_pointer)
		mad->route.in[mad->hop_pointer] = ingress->port.number;
	if (mad->hop_pointer++ == mad->hop_count && ends_here(sw, mad)) {
		if (answer(ingress, mad))
			route_back(ingress, letter);
	} else if (!is_switch) {
		softib_port_drop(&ingress->port, SOFTIB_DROP_NO_ROUTE);
	} else if (mad->hop_pointer > mad->hop_count) {
		send_to_lid(sw, be16_to_cpu(mad->route_dlid), letter);
	} else {
		send_out_of(sw, mad->route.out[mad->hop_pointer], letter);
	}
}

static void follow_route(struct softib_switch_port *ingress, const struct softib_packet *request,
			 struct letter *letter)
{
	const struct softib_mad *mad = &letter->mad;

	if (mad->hop_count > SOFTIB_MAX_HOPS || mad->hop_pointer > mad->hop_count + 1)
		softib_port_drop(&ingress->port, SOFTIB_DROP_HEADER);
	else if (!softib_mad_is_returning(mad))
		route_out(ingress, request, letter);
	else if (ingress->sw->node.forwarding)
		route_back(ingress, letter);
	else
		softib_port_drop(&ingress->port, SOFTIB_DROP_NO_ROUTE);
}

static bool refuse(struct softib_port *port, enum softib_counter reason)
{
	softib_port_drop(port, reason);
	return false;
}

static bool is_mad(struct softib_port *port, const struct softib_packet *packet)
{
	bool is_smp = packet->vl == SOFTIB_VL15;

	if (packet->dest_qpn != (is_smp ? SOFTIB_QPN_SMI : SOFTIB_QPN_GSI))
		return refuse(port, SOFTIB_DROP_NO_QP);
	if (packet->opcode != (SOFTIB_UD | SOFTIB_SEND_ONLY))
		return refuse(port, SOFTIB_DROP_OPCODE);
	if (packet->payload_len != SOFTIB_MAD_LEN)
		return refuse(port, SOFTIB_DROP_LENGTH);
	if (is_smp)
		return true;
	if (packet->dlid == SOFTIB_LID_PERMISSIVE)
		return refuse(port, SOFTIB_DROP_ADDRESS);
	if (be32_to_cpu(packet->deth.qkey) != SOFTIB_GSI_QKEY)
		softib_trap_violation(port->managed, port, SOFTIB_DROP_QKEY, packet);
	else if (softib_port_match_pkey(port, packet->pkey) < 0)
		softib_trap_violation(port->managed, port, SOFTIB_DROP_PKEY, packet);
	else
		return true;
	return false;
}

void softib_attendant_receive(struct softib_switch_port *ingress,
			      const struct softib_packet *packet)
{
	struct softib_port *home =
		softib_node_home(&ingress->sw->node, softib_switch_managed(ingress))->port;
	bool on_vl15 = packet->vl == SOFTIB_VL15;
	struct letter letter;
	u8 class;

	packet = softib_port_open_packet(&ingress->port, packet, &ingress->sw->incoming);
	if (!packet)
		return;
	if (!is_mad(home, packet)) {
		softib_port_report_incoming(&ingress->port, packet);
		return;
	}
	prepare(&letter);
	softib_spans_read(packet->payload, &letter.mad, sizeof(letter.mad));
	class = letter.mad.mgmt_class;
	if (on_vl15 != (class == SOFTIB_CLASS_SUBNET || class == SOFTIB_CLASS_DIRECTED)) {
		softib_port_drop(home, SOFTIB_DROP_VL);
	} else if (class == SOFTIB_CLASS_DIRECTED) {
		follow_route(ingress, packet, &letter);
	} else if (ingress->sw->relay && class == SOFTIB_CLASS_ADMINISTRATION &&
		   letter.mad.method == SOFTIB_METHOD_GET_RESPONSE) {
		ingress->sw->relay->hear_sa(ingress, &letter.mad);
	} else {
		u16 pkey = on_vl15 ? 0 : home->pkeys[softib_port_match_pkey(home, packet->pkey)];

		address_reply(&letter.packet, packet, pkey);
		if (answer(ingress, &letter.mad))
			send_by_lid(ingress, &letter);
	}
}

void softib_attendant_send(struct softib_port *port, u16 dlid, u8 sl,
			   const struct softib_mad *mad)
{
	struct letter letter;

	prepare(&letter);
	letter.packet.dlid = dlid;
	letter.packet.slid = port->lid;
	letter.packet.sl = sl;
	letter.mad = *mad;
	send_by_lid(softib_switch_port_of(port), &letter);
}

void softib_attendant_ask_sa(struct softib_switch_port *exit, const struct softib_mad *mad)
{
	const struct softib_managed_port *managed = softib_switch_managed(exit);
	int pkey_index = softib_port_match_pkey(&exit->port, SOFTIB_PKEY_DEFAULT);
	struct letter letter;

	if (pkey_index < 0)
		return;
	prepare(&letter);
	letter.packet.dlid = managed->sm_lid;
	letter.packet.slid = exit->port.lid;
	letter.packet.sl = managed->sm_sl;
	letter.packet.vl = 0;
	letter.packet.pkey = exit->port.pkeys[pkey_index];
	letter.packet.dest_qpn = SOFTIB_QPN_GSI;
	letter.packet.deth.qkey = cpu_to_be32(SOFTIB_GSI_QKEY);
	letter.packet.deth.source_qpn = cpu_to_be32(SOFTIB_QPN_GSI);
	letter.mad = *mad;
	send_by_lid(exit, &letter);
}
