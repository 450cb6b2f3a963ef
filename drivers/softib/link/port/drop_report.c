// SPDX-License-Identifier: GPL-2.0
/* Creates drop reports and passes them from port to port: see struct softib_drop_report. */
#include "link/port/port.h"

static struct softib_port *hand_to_node(struct softib_port *port,
					const struct softib_drop_report *report)
{
	if (port->ops->take_drop_report)
		port->ops->take_drop_report(port, report);
	return port->ops->next_hop ? port->ops->next_hop(port, report->slid) : NULL;
}

/*
 * Follows memory cables in a loop, until a node consumes the report or it leaves by another link.
 * The hop count discards a report that is caught in a forwarding loop.
 */
void softib_port_send_drop_report(struct softib_port *port, const struct softib_drop_report *report)
{
	struct softib_drop_report copy = *report;

	for (; port && copy.hops++ < U8_MAX; port = hand_to_node(port->peer, &copy)) {
		if (port->peer)
			continue;
		if (port->link && port->link->ops->write_drop_report && softib_port_is_up(port))
			port->link->ops->write_drop_report(port->link, &copy);
		return;
	}
}

void softib_port_receive_drop_report(struct softib_port *port,
				     const struct softib_drop_report *report)
{
	softib_port_send_drop_report(hand_to_node(port, report), report);
}

static struct softib_drop_report report_of(const struct softib_packet *packet)
{
	return (struct softib_drop_report){
		packet->slid, packet->dlid, packet->dest_qpn, packet->psn
	};
}

void softib_port_report_rx_drop(struct softib_port *port, const struct softib_packet *packet)
{
	const struct softib_drop_report report = report_of(packet);

	if (packet->ack_request)
		softib_port_send_drop_report(port, &report);
}

void softib_port_report_tx_drop(struct softib_port *port, const struct softib_packet *packet)
{
	const struct softib_drop_report report = report_of(packet);

	if (packet->ack_request)
		softib_port_receive_drop_report(port, &report);
}
