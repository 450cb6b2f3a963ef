// SPDX-License-Identifier: GPL-2.0
/*
 * Validates a fault's specification. A fault is rejected if it could never trigger, or if one of
 * its parameters would have no effect.
 */
#include "link/fault/fault.h"

#define PORT_EVENTS	(BIT(IB_EVENT_PORT_ACTIVE) | BIT(IB_EVENT_PORT_ERR) | \
			 BIT(IB_EVENT_LID_CHANGE) | BIT(IB_EVENT_PKEY_CHANGE) | \
			 BIT(IB_EVENT_SM_CHANGE) | BIT(IB_EVENT_CLIENT_REREGISTER) | \
			 BIT(IB_EVENT_GID_CHANGE))
#define QP_EVENTS	(BIT(IB_EVENT_QP_FATAL) | BIT(IB_EVENT_QP_REQ_ERR) | \
			 BIT(IB_EVENT_QP_ACCESS_ERR) | BIT(IB_EVENT_COMM_EST) | \
			 BIT(IB_EVENT_PATH_MIG_ERR) | BIT(IB_EVENT_CQ_ERR))

static bool is_event_in(const struct softib_fault_spec *spec, u32 events)
{
	return spec->kind == SOFTIB_FAULT_EVENT && spec->value < 32 && (events & BIT(spec->value));
}

static const char *check_below(const struct softib_port *port, const struct softib_fault_spec *spec)
{
	if (spec->kind > SOFTIB_FAULT_REORDER)
		return "only loss, corrupt, duplicate, delay and reorder act below the cable";
	if (spec->qpn != SOFTIB_ANY || spec->vl != SOFTIB_ANY || softib_fault_names_opcodes(spec))
		return "below the cable there are frames, which have no QP, opcode or lane";
	if (!port->link || !port->link->ops->write_frame)
		return "only a cable over Ethernet or UDP has frames below it";
	return NULL;
}

static const char *check_times(const struct softib_fault_spec *spec)
{
	bool holds = softib_fault_delays(spec) || spec->kind == SOFTIB_FAULT_PAGE_DELAY;
	bool lasts = spec->kind == SOFTIB_FAULT_STALL || spec->kind == SOFTIB_FAULT_FLAP;

	if (spec->time > SOFTIB_MAX_FAULT_TIME || spec->period > SOFTIB_MAX_FAULT_TIME)
		return "a fault's times are an hour at most";
	if (!spec->time && (holds || (lasts && spec->period)))
		return "this fault needs a time";
	if (spec->time && !holds && !lasts)
		return "this fault takes no time";
	if (spec->period && softib_fault_is_per_packet(spec))
		return "a fault that packets set off has no period";
	if (spec->period && (spec->period <= spec->time || spec->period < SOFTIB_MIN_FAULT_PERIOD))
		return "the period must be longer than the fault, and 1 ms at least";
	return NULL;
}

static const char *check_value(const struct softib_fault_spec *spec)
{
	if (spec->kind == SOFTIB_FAULT_COMPLETION)
		return spec->value && spec->value <= IB_WC_GENERAL_ERR ? NULL :
		       "that is no status of a completion in error";
	if (spec->kind == SOFTIB_FAULT_EVENT)
		return is_event_in(spec, PORT_EVENTS | QP_EVENTS) ? NULL :
		       "that event cannot be forced";
	return spec->value ? "this fault takes no value" : NULL;
}

static const char *check_target(const struct softib_port *port,
				const struct softib_fault_spec *spec)
{
	bool is_for_device = spec->kind == SOFTIB_FAULT_COMPLETION ||
			     spec->kind >= SOFTIB_FAULT_EVENT;

	if (is_for_device && !port->ops->force_event)
		return "only an RDMA device has completions and events";
	if (spec->qpn <= SOFTIB_QPN_GSI &&
	    (spec->kind == SOFTIB_FAULT_COMPLETION || is_event_in(spec, QP_EVENTS)))
		return "the management QPs cannot be made to fail";
	if (spec->kind == SOFTIB_FAULT_STALL && spec->vl == SOFTIB_VL15)
		return "lane 15 needs no credit";
	if (softib_fault_is_per_packet(spec))
		return NULL;
	if (is_event_in(spec, QP_EVENTS) && spec->qpn == SOFTIB_ANY)
		return "this event needs a QP, or a packet that sets it off";
	if ((spec->qpn != SOFTIB_ANY && !is_event_in(spec, QP_EVENTS)) ||
	    (spec->vl != SOFTIB_ANY && spec->kind != SOFTIB_FAULT_STALL))
		return "here a QP or lane only picks the packet: add a chance, nth or opcode";
	return NULL;
}

static const char *check_paging(const struct softib_port *port,
				const struct softib_fault_spec *spec)
{
	if (!port->ops->force_event)
		return "only an RDMA device has page faults";
	if (spec->vl != SOFTIB_ANY || softib_fault_names_opcodes(spec) || spec->period)
		return "a paging fault selects by QP, chance or nth, and has no period";
	return NULL;
}

static const char *check_ber(const struct softib_port *port, const struct softib_fault_spec *spec)
{
	if (port->is_roce)
		return "a RoCE port has no InfiniBand link, and so no bit errors";
	if (!spec->ber || spec->ber > SOFTIB_MAX_BER || spec->final_ber > SOFTIB_MAX_BER)
		return "a bit error ratio is from 1e-15 to 1e-3";
	if (!spec->final_ber != !spec->time)
		return "a ratio that changes needs a final ratio and a time";
	if (spec->time > SOFTIB_MAX_FAULT_TIME)
		return "a fault's times are an hour at most";
	if (softib_fault_is_per_packet(spec) || spec->qpn != SOFTIB_ANY || spec->vl != SOFTIB_ANY ||
	    spec->below || spec->period || spec->value)
		return "bit errors strike the whole link, and select no packets";
	return NULL;
}

const char *softib_fault_check(const struct softib_port *port, const struct softib_fault_spec *spec)
{
	if (port->faults && softib_fault_slot(port->faults, spec) == SOFTIB_MAX_FAULTS)
		return "a port has 16 faults at most";
	if (spec->kind == SOFTIB_FAULT_BER)
		return check_ber(port, spec);
	if (spec->ber || spec->final_ber)
		return "this fault takes no bit error ratio";
	if (spec->chance && spec->nth)
		return "a fault has a chance or an nth, but not both";
	return (spec->below ? check_below(port, spec) : NULL) ?: check_times(spec) ?:
	       check_value(spec) ?:
	       (softib_fault_is_paging(spec) ? check_paging(port, spec) : check_target(port, spec));
}
