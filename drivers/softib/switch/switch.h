/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A switch. Without port 0 and tables, the same thing stands in for an HCA that
 * is no device: it answers management packets, and forwards nothing. With a
 * relay, it is the body of a router.
 *
 *   switch.c     its life
 *   forward.c    chooses a packet's exits
 *   exit.c       queues packets there, for as long as they may live
 *   marking.c    tells of long queues
 *   attendant.c  management packets: directed routes, replies and traps
 */
#ifndef SOFTIB_SWITCH_SWITCH_H
#define SOFTIB_SWITCH_SWITCH_H

#include "mgmt/agent.h"

/* The LID of a switch that has started by itself. */
#define SOFTIB_SELF_STARTED_LID	255
#define SOFTIB_EGRESS_LANES	(SOFTIB_VL15 + 1)

struct softib_switch;
struct softib_switch_port;

/* Called by the engine's owner. */
struct softib_switch_ops {
	void (*link_changed)(struct softib_switch *sw, u8 port_number);
	void (*report)(struct softib_switch *sw, u8 port_number, const char *text);
};

/* Takes what comes to the LID of an end port, and the SA's answers. */
struct softib_router_ops {
	struct softib_port *(*receive)(struct softib_switch_port *ingress,
				       struct softib_packet *packet);
	void (*rcv_sa_response)(struct softib_switch_port *ingress, const struct softib_mad *mad);
};

/* Packets wait here, but take up the buffers that they came in by. */
struct softib_egress_lane {
	struct list_head queue;
	u64 head_since;
	u64 stalled_until;
	u64 starved_at;		/* when it last used up its credit */
	u32 blocks;		/* that wait */
	u8 timeouts;		/* in a row */
};

struct softib_switch_port {
	struct softib_port port;
	struct softib_switch *sw;
	struct softib_task lifetime_task;
	u8 sending_lane;
	struct softib_egress_lane lanes[SOFTIB_EGRESS_LANES];
};

struct softib_switch {
	const struct softib_switch_ops *ops;
	struct softib_router_ops *router_ops;
	struct softib_managed_node node;
	/* Port n is ports[n]. What the node itself sends comes in at port 0. */
	struct softib_switch_port *ports;
	struct softib_managed_port *managed;
	/* One packet is under way at a time in each direction. */
	struct softib_packet outgoing;
	struct softib_parsed_packet incoming;
};

/* @sw is zeroed. May sleep, and needs no ownership. Every port gets @guid. */
int softib_switch_init(struct softib_switch *sw, const struct softib_switch_ops *ops,
		       struct softib_engine *engine, enum softib_node_type type, u64 guid,
		       u8 port_count, bool self_start);
/* No link is left. Drops what waits, and cancels its tasks. */
void softib_switch_stop(struct softib_switch *sw);
/* May sleep, and needs no ownership. */
void softib_switch_destroy(struct softib_switch *sw);

/* The rest is for this room and the router. */

struct softib_port *softib_forward(struct softib_port *port, struct softib_packet *packet);
struct softib_port *softib_forward_drop_report(struct softib_port *port,
					       const struct softib_drop_report *report);
/* Sends a packet of the node's own by its DLID. */
void softib_forward_own(struct softib_switch *sw, struct softib_packet *packet);

/* Adds a user to @buf, which then waits on lane @vl. */
void softib_egress_enqueue(struct softib_switch_port *egress, u8 vl,
			   const struct softib_switch_port *ingress, struct softib_rx_buf *buf);
/* Holds @packet in the buffer of @ingress, and queues it. */
void softib_egress_queue_copy(struct softib_switch_port *egress, u8 vl,
			      struct softib_switch_port *ingress,
			      const struct softib_packet *packet);
struct softib_packet *softib_egress_pull(struct softib_port *port, u8 lane);
void softib_egress_sent(struct softib_port *port);
/* @buf, which has waited @since, is about to leave as the switch's outgoing packet. */
void softib_egress_mark(struct softib_switch_port *egress, u8 vl, const struct softib_rx_buf *buf,
			u64 since);
void softib_egress_init(struct softib_switch_port *egress);
void softib_egress_stop(struct softib_switch_port *egress);

void softib_switch_rcv_mad(struct softib_switch_port *ingress, const struct softib_packet *packet);
void softib_switch_send_smp(struct softib_port *port, u16 dlid, u8 sl,
			    const struct softib_mad *mad);
/* @egress is an end port. */
void softib_switch_query_sa(struct softib_switch_port *egress, const struct softib_mad *mad);

/* Returns the exit if @packet can go on at once, and else holds it. */
static __always_inline struct softib_port *
softib_egress_pass_or_queue(struct softib_switch_port *egress, u8 vl,
			    struct softib_switch_port *ingress, struct softib_packet *packet)
{
	/* Only a packet that came in by a link has a caller to pass it on. */
	if (ingress->port.number && softib_port_can_pass(&egress->port, vl)) {
		egress->lanes[vl].timeouts = 0;
		packet->vl = vl;
		return &egress->port;
	}
	softib_egress_queue_copy(egress, vl, ingress, packet);
	return NULL;
}

static inline struct softib_switch_port *softib_switch_port_of(struct softib_port *port)
{
	return container_of(port, struct softib_switch_port, port);
}

static inline struct softib_managed_port *
softib_switch_managed(const struct softib_switch_port *port)
{
	return &port->sw->managed[port->port.number];
}

#endif
