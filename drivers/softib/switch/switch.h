/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A switch. Without a management port 0 and forwarding tables, struct softib_switch also models an
 * HCA that is not an RDMA device: it answers MADs, and forwards nothing. With router_ops, it
 * provides the ports and egress queues of a router.
 *
 *   switch.c   set-up and teardown
 *   forward.c  chooses a packet's egress ports and VL
 *   egress.c   egress queues, and the packet lifetimes
 *   marking.c  sets FECN
 *   adaptive.c and paths.c   adaptive routing
 *   mad.c      MADs: directed routes, responses and traps
 */
#ifndef SOFTIB_SWITCH_SWITCH_H
#define SOFTIB_SWITCH_SWITCH_H

#include "mgmt/agent.h"

/* The LID that a switch gives itself when it starts without an SM. */
#define SOFTIB_SELF_STARTED_LID	255
#define SOFTIB_EGRESS_LANES	(SOFTIB_VL15 + 1)
#define SOFTIB_METER_PERIOD	(20ULL * NSEC_PER_MSEC)

struct softib_adaptive;
struct softib_switch;
struct softib_switch_port;

/* Callbacks to the switch's creator, called by the engine's owner. */
struct softib_switch_ops {
	void (*link_changed)(struct softib_switch *sw, u8 port_number);
	void (*report)(struct softib_switch *sw, u8 port_number, const char *text);
};

/*
 * A router's hooks. @receive takes each packet whose DLID is the ingress port's own, and returns
 * the port that can send it on at once, or NULL. @rcv_sa_response takes the SA's GetResp MADs.
 */
struct softib_router_ops {
	struct softib_port *(*receive)(struct softib_switch_port *ingress,
				       struct softib_packet *packet);
	void (*rcv_sa_response)(struct softib_switch_port *ingress, const struct softib_mad *mad);
};

/*
 * The queue of one VL of an egress port. A queued packet still occupies the receive buffer of its
 * ingress port, and so withholds that port's credit.
 */
struct softib_egress_lane {
	struct list_head queue;
	u64 head_since;	/* when the first packet reached the head */
	u64 stalled_until;	/* until then the VL is stalled, and discards */
	u64 starved_at;		/* when it last used up its credit */
	u32 blocks;		/* total size of the queued packets */
	u8 timeouts;		/* consecutive head-of-queue timeouts */
};

/* The rate at which a port or a flow has sent during the last SOFTIB_METER_PERIOD or more. */
struct softib_meter {
	u64 rate;		/* bits a second */
	u64 bytes;		/* the total that had been sent at the time @since */
	u64 since;
};

struct softib_switch_port {
	struct softib_port port;
	struct softib_switch *sw;
	struct softib_task lifetime_task;
	u8 sending_lane;
	u16 assigned_lid;	/* the LID that its last HCA has self-started with, or zero */
	struct softib_meter meter;	/* kept only by adaptive routing */
	struct softib_egress_lane lanes[SOFTIB_EGRESS_LANES];
};

struct softib_switch {
	const struct softib_switch_ops *ops;
	struct softib_router_ops *router_ops;
	struct softib_managed_node node;
	/* Port n is ports[n]. Packets that the node itself sends have port 0 as ingress. */
	struct softib_switch_port *ports;
	struct softib_managed_port *managed;
	/* @adaptive stays once @is_adaptive has been set, so that flows can return in order. */
	bool is_adaptive;
	struct softib_adaptive *adaptive;
	/* Scratch space: only one packet at a time is being sent, and one parsed. */
	struct softib_packet outgoing;
	struct softib_parsed_packet incoming;
};

/*
 * Initializes a zeroed @sw, and gives every port @guid. May sleep. The caller need not own the
 * engine.
 */
int softib_switch_init(struct softib_switch *sw, const struct softib_switch_ops *ops,
		       struct softib_engine *engine, enum softib_node_type type, u64 guid,
		       u8 port_count, bool self_start);
/* Drops the queued packets and cancels the tasks. Every cable must have been unplugged. */
void softib_switch_stop(struct softib_switch *sw);
/* Frees the ports and tables. May sleep. The caller need not own the engine. */
void softib_switch_destroy(struct softib_switch *sw);

/*
 * Returns the state that the caller is to store in @sw->adaptive before it sets @sw->is_adaptive,
 * or NULL. May sleep. The caller need not own the engine.
 */
struct softib_adaptive *softib_adaptive_alloc(struct softib_switch *sw);

/* The rest is private to switch/ and router/. */

/*
 * Receives a packet at @port, and forwards, queues, consumes or drops it. Returns the egress port
 * if the caller is to send the packet there at once, and otherwise NULL.
 */
struct softib_port *softib_forward(struct softib_port *port, struct softib_packet *packet);
/* The route operation of struct softib_port_ops. */
struct softib_port *softib_forward_route(struct softib_port *port, struct softib_packet *packet);
/* The next_hop operation of struct softib_port_ops. */
struct softib_port *softib_forward_next_hop(struct softib_port *port, u16 dlid);
/* Returns the port that the forwarding table has for @dlid, or SOFTIB_NO_ROUTE. */
u8 softib_forward_lookup(const struct softib_switch *sw, u16 dlid);
/* Returns the VL on which @egress would send a data packet, or -1 if the switch would drop it. */
int softib_forward_vl(const struct softib_switch_port *ingress,
		      const struct softib_switch_port *egress, const struct softib_packet *packet);
/* Queues the unicast packet in @buf on port @number, or drops it. */
void softib_forward_buf(struct softib_switch_port *ingress, u8 number, struct softib_rx_buf *buf);
/* Forwards, by its DLID, a packet that the switch itself has built. */
void softib_forward_own(struct softib_switch *sw, struct softib_packet *packet);

/* Queues @buf on VL @vl of @egress and takes a reference to it, or counts a drop. */
void softib_egress_enqueue(struct softib_switch_port *egress, u8 vl,
			   const struct softib_switch_port *ingress, struct softib_rx_buf *buf);
/* Copies @packet into the receive buffer of @ingress, and queues it on @egress. */
void softib_egress_queue_copy(struct softib_switch_port *egress, u8 vl,
			      struct softib_switch_port *ingress,
			      const struct softib_packet *packet);
/* Returns true if a data VL of @egress has a packet of @flow queued. */
bool softib_egress_has_flow(struct softib_switch_port *egress, u64 flow);
/* These two are the pull and sent operations of struct softib_port_ops. */
struct softib_packet *softib_egress_pull(struct softib_port *port, u8 lane);
void softib_egress_sent(struct softib_port *port);
/*
 * Sets FECN on the switch's outgoing packet if the VL is congested. That packet is a copy of @buf,
 * which was queued at the time @since.
 */
void softib_egress_mark(struct softib_switch_port *egress, u8 vl, const struct softib_rx_buf *buf,
			u64 since);
void softib_egress_init(struct softib_switch_port *egress);
void softib_egress_stop(struct softib_switch_port *egress);

/* Receives a packet that is addressed to the node itself, or is an SMP on a directed route. */
void softib_switch_rcv_mad(struct softib_switch_port *ingress, const struct softib_packet *packet);
/* Sends a LID-routed SMP, such as a trap, from the end port @port. */
void softib_switch_send_smp(struct softib_port *port, u16 dlid, u8 sl,
			    const struct softib_mad *mad);
/* Sends @mad from the end port @egress to QP1 at its SM's LID, in the default partition. */
void softib_switch_query_sa(struct softib_switch_port *egress, const struct softib_mad *mad);

/*
 * Returns the egress port if @packet can be sent at once. Otherwise queues a copy, and returns
 * NULL.
 */
static __always_inline struct softib_port *
softib_egress_pass_or_queue(struct softib_switch_port *egress, u8 vl,
			    struct softib_switch_port *ingress, struct softib_packet *packet)
{
	/* Only a packet that arrived on a link has a caller that can send it on. */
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
