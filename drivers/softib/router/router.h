/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A router: a node whose ports are end ports in different subnets, and which forwards packets with
 * a GRH between them. It uses the ports and egress queues of a struct softib_switch.
 *
 *   router.c     set-up, and the forwarding of a packet
 *   routes.c     finds the egress port and next hop for a GID
 *   neighbors.c  resolves a next hop's LID and SL through the SA
 */
#ifndef SOFTIB_ROUTER_ROUTER_H
#define SOFTIB_ROUTER_ROUTER_H

#include "switch/switch.h"

#define SOFTIB_NEIGHBOR_SETS	128
#define SOFTIB_NEIGHBOR_WAYS	4

struct softib_route {
	u64 prefix;
	u8 length;
	struct softib_gid gateway;
};

/* A next hop, with the LID and SL of the path to it. The table is a set-associative cache. */
struct softib_neighbor {
	struct softib_gid gid;
	u8 port_number;		/* zero if the entry is free */
	u8 sl;
	u16 lid;		/* zero until the SA has answered */
	u8 queries;		/* how many have been sent in this resolution */
	u32 serial;		/* identifies this resolution in the TID */
	u64 query_at;	/* when the next query is due */
	u64 used_at;
	struct list_head querying;
	struct list_head waiting;	/* packets that wait for the LID */
};

struct softib_router {
	struct softib_router_ops router_ops;
	struct softib_switch *sw;
	u32 route_count;
	struct softib_route routes[SOFTIB_MAX_ROUTES];	/* longest prefix first */

	struct softib_task query_task;
	struct list_head querying;	/* the neighbors that are being resolved */
	u32 serial;
	struct softib_neighbor neighbors[SOFTIB_NEIGHBOR_SETS * SOFTIB_NEIGHBOR_WAYS];
};

/* Makes @sw a router. @router is zeroed, and @sw has no link yet. */
void softib_router_init(struct softib_router *router, struct softib_switch *sw);
/* Ends the SA queries and releases their waiting packets. Call it before softib_switch_stop(). */
void softib_router_stop(struct softib_router *router);

/* Adds a route. Returns -EEXIST if the prefix has one, or -ENOSPC if the table is full. */
int softib_route_add(struct softib_router *router, const struct softib_route *route);
/* Removes the route with exactly this prefix and length, or returns -ENOENT. */
int softib_route_remove(struct softib_router *router, u64 prefix, u8 length);
/* Returns the number of an Active port in the subnet of @prefix, or zero. */
u8 softib_router_port_in(const struct softib_router *router, u64 prefix);

/* The rest is private to router/. */

/* Returns the number of the egress port for @dgid and sets @next_hop, or zero without a route. */
u8 softib_route_find(const struct softib_router *router, const struct softib_gid *dgid,
		     struct softib_gid *next_hop);

void softib_neighbors_init(struct softib_router *router);
void softib_neighbors_stop(struct softib_router *router);
/*
 * Finds or creates the neighbor for @gid, and starts an SA query if it is new or has expired.
 * Returns NULL if every entry of its cache set is waiting for the SA.
 */
struct softib_neighbor *softib_neighbor_find(struct softib_router *router, u8 port_number,
					     const struct softib_gid *gid);
/*
 * Queues a copy of @packet until the query for @neighbor ends. Drops the packet if @neighbor is
 * NULL, no query is running, or the buffer is full.
 */
void softib_neighbor_queue_packet(struct softib_router *router, struct softib_neighbor *neighbor,
				  struct softib_switch_port *ingress,
				  const struct softib_packet *packet);
/* Receives the SA's response to a PathRecord query. */
void softib_neighbors_rcv_path(struct softib_switch_port *ingress, const struct softib_mad *mad);

/*
 * Rewrites the LRH for the next hop, and decrements the GRH's hop limit. Returns the egress VL, or
 * counts a drop and returns -1.
 */
int softib_router_readdress(struct softib_router *router, const struct softib_neighbor *neighbor,
			    struct softib_packet *packet);

static inline u64 softib_prefix_mask(u8 length)
{
	return length ? U64_MAX << (64 - length) : 0;
}

static inline struct softib_router *softib_router_of(const struct softib_switch *sw)
{
	return container_of(sw->router_ops, struct softib_router, router_ops);
}

#endif
