// SPDX-License-Identifier: GPL-2.0
/*
 * Responds to SMPs in the HCA, as a hardware HCA's firmware does. ib_mad, which owns QP0, allocates
 * memory for each response, and so stops responding when the host is short of memory. The SM would
 * then take the port out of the subnet, and cut off any network storage that reclaim needs.
 */
#include "transport/hca.h"

/*
 * True for a directed-route request at its last hop. One with a LID-routed tail is left to ib_mad.
 */
static bool is_at_end_of_route(const struct softib_mad *mad)
{
	return !softib_mad_is_returning(mad) &&
	       mad->hop_count && mad->hop_count <= SOFTIB_MAX_HOPS &&
	       mad->hop_pointer == mad->hop_count && softib_lid_is_permissive(mad->route_dlid);
}

/* Addresses the response to the SMP in @response. Returns false if that SMP is left to ib_mad. */
static bool address_response(struct softib_own_smp *response, const struct softib_port *port,
			     const struct softib_packet *request)
{
	struct softib_mad *mad = &response->mad;

	response->dlid = request->slid;
	response->slid = request->dlid;
	response->sl = request->sl;
	if (mad->mgmt_class == SOFTIB_CLASS_SUBNET)
		return !softib_port_owns_lid(port, request->slid);
	if (mad->mgmt_class != SOFTIB_CLASS_DIRECTED || !is_at_end_of_route(mad))
		return false;
	response->dlid = SOFTIB_LID_PERMISSIVE;
	response->slid = SOFTIB_LID_PERMISSIVE;
	mad->route.in[mad->hop_count] = port->number;
	return true;
}

bool softib_smp_serve(struct softib_hca_port *port, const struct softib_packet *request)
{
	struct softib_smp_responses *responses = &port->smp_responses;
	struct softib_own_smp *response;
	enum softib_mad_outcome outcome;

	if (!port->hca->node || responses->count == SOFTIB_SMP_RESPONSES)
		return false;
	response = &responses->smps[(responses->first + responses->count) % SOFTIB_SMP_RESPONSES];
	softib_spans_read(request->payload, &response->mad, sizeof(response->mad));
	if (!address_response(response, &port->port, request))
		return false;

	outcome = softib_agent_process(port->hca->node, port->port.managed, &response->mad);
	if (outcome == SOFTIB_MAD_REPLY) {
		responses->count++;
		softib_port_wake(&port->port, SOFTIB_VL15);
	}
	return outcome != SOFTIB_MAD_PASS;
}

struct softib_own_smp *softib_smp_take_response(struct softib_hca_port *port)
{
	struct softib_smp_responses *responses = &port->smp_responses;
	struct softib_own_smp *response = &responses->smps[responses->first];

	responses->first = (responses->first + 1) % SOFTIB_SMP_RESPONSES;
	responses->count--;
	return response;
}
