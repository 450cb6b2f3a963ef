/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A switch. Without port 0 and tables, the same thing stands in for an HCA that
 * is no device: it answers management packets, and forwards nothing.
 *
 *   switch.c     its life
 *   forward.c    chooses a packet's exits
 *   exit.c       queues packets there, for as long as they may live
 *   attendant.c  management packets: directed routes, replies and traps
 */
#ifndef SOFTIB_SWITCH_SWITCH_H
#define SOFTIB_SWITCH_SWITCH_H

#include "mgmt/agent.h"

/* The LID of a switch that has started by itself. */
#define SOFTIB_SELF_STARTED_LID	255
#define SOFTIB_EXIT_LANES	(SOFTIB_VL15 + 1)

struct softib_switch;

/* Called by the engine's owner. */
struct softib_switch_ops {
	void (*link_changed)(struct softib_switch *sw, u8 port_number);
	void (*report)(struct softib_switch *sw, u8 port_number, const char *text);
};

/* Packets wait here, but take up the buffers that they came in by. */
struct softib_exit_lane {
	struct list_head queue;
	u64 head_since;
	u64 stalled_until;
	u8 timeouts;		/* in a row */
};

struct softib_switch_port {
	struct softib_port port;
	struct softib_switch *sw;
	struct softib_task reaper;
	u8 sending_lane;
	struct softib_exit_lane lanes[SOFTIB_EXIT_LANES];
};

struct softib_trap {
	struct softib_task task;
	u64 transaction;
	u64 send_at;
	u8 tries_left;
};

struct softib_switch {
	const struct softib_switch_ops *ops;
	struct softib_node node;
	/* Port n is ports[n]. What the node itself sends comes in at port 0. */
	struct softib_switch_port *ports;
	struct softib_managed_port *managed;
	struct softib_trap trap;
	struct softib_packet outgoing;	/* one is under way at a time */
};

/* @sw is zeroed. May sleep, and needs no ownership. Every port gets @guid. */
int softib_switch_init(struct softib_switch *sw, const struct softib_switch_ops *ops,
		       struct softib_engine *engine, enum softib_node_type type, u64 guid,
		       u8 port_count, bool self_start);
/* No link is left. Drops what waits, and cancels its tasks. */
void softib_switch_stop(struct softib_switch *sw);
/* May sleep, and needs no ownership. */
void softib_switch_destroy(struct softib_switch *sw);

/* The rest is for this room alone. */

struct softib_port *softib_forward(struct softib_port *port, struct softib_packet *packet);
/* Sends a packet of the node's own by its DLID. */
void softib_forward_own(struct softib_switch *sw, struct softib_packet *packet);

/* Adds a user to @held, which then waits on lane @vl. */
void softib_exit_enqueue(struct softib_switch_port *exit, u8 vl, struct softib_held *held);
/* Holds @packet in the buffer of @ingress, and queues it. */
void softib_exit_hold(struct softib_switch_port *exit, u8 vl,
		      struct softib_switch_port *ingress, const struct softib_packet *packet);
struct softib_packet *softib_exit_pull(struct softib_port *port, u8 lane);
void softib_exit_sent(struct softib_port *port);
void softib_exit_init(struct softib_switch_port *exit);
void softib_exit_stop(struct softib_switch_port *exit);

void softib_attendant_receive(struct softib_switch_port *ingress,
			      const struct softib_packet *packet);
void softib_trap_init(struct softib_switch *sw);
/* Tells the subnet manager that a link has changed. */
void softib_trap_raise(struct softib_switch *sw);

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
