// SPDX-License-Identifier: GPL-2.0
/*
 * The HCA answers its manager by itself, as a card's firmware does. QP0's owner
 * allocates memory for each answer, so it falls silent when the host is short of
 * that, and the manager would then cut off the very storage that reclaim needs.
 */
#include "transport/hca.h"

/* Rarer routes, which have a last part by LID, are left to the owner of QP0. */
static bool is_at_end_of_route(const struct softib_mad *mad)
{
	return !softib_mad_is_returning(mad) &&
	       mad->hop_count && mad->hop_count <= SOFTIB_MAX_HOPS &&
	       mad->hop_pointer == mad->hop_count && softib_lid_is_permissive(mad->route_dlid);
}

/* False if the request in @answer is not one to be answered over the link. */
static bool address_answer(struct softib_own_smp *answer, const struct softib_port *port,
			   const struct softib_packet *request)
{
	struct softib_mad *mad = &answer->mad;

	answer->dlid = request->slid;
	answer->slid = request->dlid;
	answer->sl = request->sl;
	if (mad->mgmt_class == SOFTIB_CLASS_SUBNET)
		return !softib_port_owns_lid(port, request->slid);
	if (mad->mgmt_class != SOFTIB_CLASS_DIRECTED || !is_at_end_of_route(mad))
		return false;
	answer->dlid = SOFTIB_LID_PERMISSIVE;
	answer->slid = SOFTIB_LID_PERMISSIVE;
	mad->route.in[mad->hop_count] = port->number;
	return true;
}

bool softib_smp_serve(struct softib_hca_port *port, const struct softib_packet *request)
{
	struct softib_answers *answers = &port->answers;
	struct softib_own_smp *answer;
	enum softib_mad_outcome outcome;

	if (!port->hca->node || answers->count == SOFTIB_ANSWERS)
		return false;
	answer = &answers->smps[(answers->first + answers->count) % SOFTIB_ANSWERS];
	softib_spans_read(request->payload, &answer->mad, sizeof(answer->mad));
	if (!address_answer(answer, &port->port, request))
		return false;

	outcome = softib_agent_process(port->hca->node, port->port.managed, &answer->mad);
	if (outcome == SOFTIB_MAD_REPLY) {
		answers->count++;
		softib_port_wake(&port->port, SOFTIB_VL15);
	}
	return outcome != SOFTIB_MAD_PASS;
}

struct softib_own_smp *softib_smp_take_answer(struct softib_hca_port *port)
{
	struct softib_answers *answers = &port->answers;
	struct softib_own_smp *answer = &answers->smps[answers->first];

	answers->first = (answers->first + 1) % SOFTIB_ANSWERS;
	answers->count--;
	return answer;
}
