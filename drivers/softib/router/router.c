// SPDX-License-Identifier: GPL-2.0
/*
 * Forwards packets between subnets. The ICRC of a packet with a GRH covers neither the LRH nor the
 * hop limit, so it stays valid when the router rewrites them.
 */
#include "router/router.h"

/* A packet is for the router itself if it has no GRH, is an SMP, or has the port's own DGID. */
static bool is_own(const struct softib_port *port, const struct softib_packet *packet)
{
	return !packet->global || packet->vl == SOFTIB_VL15 ||
	       softib_port_owns_gid(port, &packet->grh.dgid);
}

int softib_router_readdress(struct softib_router *router, const struct softib_neighbor *neighbor,
			    struct softib_packet *packet)
{
	struct softib_port *egress = &router->sw->ports[neighbor->port_number].port;
	u8 vl = softib_port_lane(egress, neighbor->sl);

	/* The egress port must be Active, and must map the SL to an operational data VL. */
	if (egress->state != IB_PORT_ACTIVE || vl == SOFTIB_LANE_DISCARD) {
		softib_port_drop(egress, SOFTIB_DROP_TX);
		return -1;
	}
	/* A router does not fragment: a packet that exceeds the egress port's MTU is discarded. */
	if (!softib_port_carries(egress, packet)) {
		softib_port_drop(egress, SOFTIB_DROP_MTU);
		return -1;
	}
	packet->dlid = neighbor->lid;
	packet->slid = egress->addr.lid;
	packet->sl = neighbor->sl;
	packet->hops = 0;
	packet->grh.hop_limit--;
	return vl;
}

static struct softib_port *forward(struct softib_switch_port *ingress, struct softib_packet *packet)
{
	struct softib_router *router = softib_router_of(ingress->sw);
	struct softib_neighbor *neighbor;
	struct softib_gid next_hop;
	u8 number;
	int vl;

	number = softib_route_find(router, &packet->grh.dgid, &next_hop);
	/* A packet with no route, or with a hop limit of 0 or 1, may not leave its subnet. */
	if (!number || packet->grh.hop_limit <= 1) {
		softib_port_drop(&ingress->port,
				 number ? SOFTIB_DROP_HOP_LIMIT : SOFTIB_DROP_NO_ROUTE);
		return NULL;
	}
	neighbor = softib_neighbor_find(router, number, &next_hop);
	if (!neighbor || !neighbor->lid) {
		softib_neighbor_queue_packet(router, neighbor, ingress, packet);
		return NULL;
	}
	vl = softib_router_readdress(router, neighbor, packet);
	return vl < 0 ? NULL :
			softib_egress_pass_or_queue(&ingress->sw->ports[number], vl, ingress,
						    packet);
}

static struct softib_port *receive(struct softib_switch_port *ingress, struct softib_packet *packet)
{
	if (!is_own(&ingress->port, packet))
		return forward(ingress, packet);
	softib_switch_rcv_mad(ingress, packet);
	return NULL;
}

void softib_router_init(struct softib_router *router, struct softib_switch *sw)
{
	router->router_ops = (struct softib_router_ops){ receive, softib_neighbors_rcv_path };
	router->sw = sw;
	sw->router_ops = &router->router_ops;
	softib_neighbors_init(router);
}

void softib_router_stop(struct softib_router *router)
{
	softib_neighbors_stop(router);
}
