/* SPDX-License-Identifier: GPL-2.0 */
/* Whoever records what passes a port. */
#ifndef SOFTIB_PORT_MONITOR_H
#define SOFTIB_PORT_MONITOR_H

#include <rdma/softib-capture.h>

#include "wire/packet.h"

struct softib_port;

/**
 * struct softib_monitor - called by the engine's owner
 * @packet: a valid packet leaves or arrives.
 * @credit: so does news of a lane's credit.
 * @port_gone: the port is no more.
 */
struct softib_monitor {
	void (*packet)(const struct softib_port *port, enum softib_direction direction,
		       const struct softib_packet *packet);
	void (*credit)(const struct softib_port *port, enum softib_direction direction, u8 vl,
		       u32 fctbs, u32 fccl);
	void (*port_gone)(const struct softib_port *port);
};

#endif
