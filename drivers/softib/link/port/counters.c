// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>
#include <linux/time64.h>

#include "link/port/port.h"
#include "link/trace.h"

#define COUNTER_NAME(id, name)	#name,

const char *const softib_counter_names[SOFTIB_COUNTERS] = {
	SOFTIB_FOR_EACH_COUNTER(COUNTER_NAME)
};

void softib_port_drop(struct softib_port *port, enum softib_counter reason)
{
	softib_count(port, reason);
	trace_softib_drop(port->guid, reason);
}

void softib_port_refuse(struct softib_port *port, enum softib_verdict verdict)
{
	static const enum softib_counter reasons[] = {
		[SOFTIB_PACKET_BAD_LENGTH]	= SOFTIB_DROP_LENGTH,
		[SOFTIB_PACKET_BAD_HEADER]	= SOFTIB_DROP_HEADER,
		[SOFTIB_PACKET_BAD_OPCODE]	= SOFTIB_DROP_OPCODE,
		[SOFTIB_PACKET_BAD_ICRC]	= SOFTIB_DROP_ICRC,
	};

	softib_port_drop(port, reasons[verdict]);
}

void softib_port_count_stall(struct softib_port *port)
{
	u16 data_vls = softib_port_open_vls(port) & ~BIT(SOFTIB_VL15);
	u64 now = port->engine->now;

	if (port->stalled_since != SOFTIB_NEVER)
		port->counters[SOFTIB_TX_WAIT] += div_u64(now, NSEC_PER_USEC) -
						  div_u64(port->stalled_since, NSEC_PER_USEC);
	port->stalled_since =
		port->waiting_lanes & data_vls & ~port->lanes.credited ? now : SOFTIB_NEVER;
}
