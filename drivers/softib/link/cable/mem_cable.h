/* SPDX-License-Identifier: GPL-2.0 */
/* A patch cable joins two ports of one engine, in memory. */
#ifndef SOFTIB_CABLE_MEM_CABLE_H
#define SOFTIB_CABLE_MEM_CABLE_H

#include "link/port/port.h"

struct softib_mem_cable {
	struct softib_link link;
	struct softib_port *port;
	struct softib_port *other;
};

/* Each port has one end. */
void softib_mem_cable_plug(struct softib_mem_cable *a, struct softib_port *port_a,
			   struct softib_mem_cable *b, struct softib_port *port_b);
/* Unplugs both ends. */
void softib_mem_cable_unplug(struct softib_mem_cable *end);

#endif
