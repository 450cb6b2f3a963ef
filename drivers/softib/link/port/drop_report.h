/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A node that drops a request with AckReq reports that to the sender's port, which then knows that
 * no ACK will come. A report is no packet: it needs no credit, shows in no capture, and may be
 * lost. Switches pass it on by its SLID, and routers do not.
 */
#ifndef SOFTIB_PORT_DROP_REPORT_H
#define SOFTIB_PORT_DROP_REPORT_H

#include "wire/packet.h"

struct softib_port;

/* The fields are those of the request. */
struct softib_drop_report {
	u16 slid;
	u16 dlid;
	u32 dest_qpn;
	u32 psn;
	u8 hops;		/* links that the report has crossed */
};

void softib_port_send_drop_report(struct softib_port *port,
				  const struct softib_drop_report *report);
void softib_port_receive_drop_report(struct softib_port *port,
				     const struct softib_drop_report *report);
/* The node has dropped @packet, which came in by @port. */
void softib_port_report_incoming(struct softib_port *port, const struct softib_packet *packet);
/* @port has dropped @packet, which its node gave it. */
void softib_port_report_outgoing(struct softib_port *port, const struct softib_packet *packet);

#endif
