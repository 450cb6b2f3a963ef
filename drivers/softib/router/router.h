/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A router is a node whose ports are end ports of different subnets, and which
 * passes global packets between them. It borrows a switch's ports and exits.
 *
 *   router.c     its life, and a packet's way through it
 *   routes.c     which port and next hop lead to a GID
 *   neighbors.c  which LID that next hop has, which the SA knows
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

struct softib_neighbor {
	struct softib_gid gid;
	u8 port_number;		/* zero if the entry is free */
	u8 sl;
	u16 lid;		/* zero until the SA has answered */
	u8 queries;		/* that have had no answer */
	u32 serial;		/* of the latest */
	u64 query_at;
	u64 used_at;
	struct list_head querying;
	struct list_head waiting;	/* packets */
};

struct softib_router {
	struct softib_router_ops router_ops;
	struct softib_switch *sw;
	u32 route_count;
	struct softib_route routes[SOFTIB_MAX_ROUTES];	/* the longest first */

	struct softib_task query_task;
	struct list_head querying;
	u32 serial;
	struct softib_neighbor neighbors[SOFTIB_NEIGHBOR_SETS * SOFTIB_NEIGHBOR_WAYS];
};

/* @router is zeroed, and @sw has no link yet. */
void softib_router_init(struct softib_router *router, struct softib_switch *sw);
/* Comes before softib_switch_stop(). */
void softib_router_stop(struct softib_router *router);

/* -EEXIST, or -ENOSPC. */
int softib_route_add(struct softib_router *router, const struct softib_route *route);
/* -ENOENT. */
int softib_route_remove(struct softib_router *router, u64 prefix, u8 length);
/* The Active port in the subnet of @prefix, or zero. */
u8 softib_router_port_in(const struct softib_router *router, u64 prefix);

/* The rest is for this room alone. */

/* Returns the exit's number, or zero. */
u8 softib_route_find(const struct softib_router *router, const struct softib_gid *dgid,
		     struct softib_gid *next_hop);

void softib_neighbors_init(struct softib_router *router);
void softib_neighbors_stop(struct softib_router *router);
/* Asks the SA if need be. NULL if every place that the entry could have awaits an answer. */
struct softib_neighbor *softib_neighbor_find(struct softib_router *router, u8 port_number,
					     const struct softib_gid *gid);
/* Keeps a copy of @packet until @neighbor has a LID. */
void softib_neighbor_queue_packet(struct softib_router *router, struct softib_neighbor *neighbor,
				  struct softib_switch_port *ingress,
				  const struct softib_packet *packet);
void softib_neighbors_rcv_path(struct softib_switch_port *ingress, const struct softib_mad *mad);

/* Rewrites the LRH. Returns the VL at the exit, or a negative number once the drop is counted. */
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
