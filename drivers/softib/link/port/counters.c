// SPDX-License-Identifier: GPL-2.0
/* The names of a port's counters, and the counting and tracing of drops. */
#include "link/port/port.h"

#define COUNTER_NAME(id, name)	#name,

const char *const softib_counter_names[SOFTIB_COUNTERS] = {
	SOFTIB_FOR_EACH_COUNTER(COUNTER_NAME)
};

void softib_port_drop(struct softib_port *port, enum softib_counter reason)
{
	softib_count(port, reason);
	trace_softib_drop(port->addr.guid, reason);
}

void softib_port_drop_malformed(struct softib_port *port, enum softib_parse_result result)
{
	static const enum softib_counter reasons[] = {
		[SOFTIB_PACKET_BAD_LENGTH]	= SOFTIB_DROP_LENGTH,
		[SOFTIB_PACKET_BAD_HEADER]	= SOFTIB_DROP_HEADER,
		[SOFTIB_PACKET_BAD_OPCODE]	= SOFTIB_DROP_OPCODE,
		[SOFTIB_PACKET_BAD_ICRC]	= SOFTIB_DROP_ICRC,
	};

	softib_port_drop(port, reasons[result]);
}
