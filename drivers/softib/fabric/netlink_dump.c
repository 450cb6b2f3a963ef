// SPDX-License-Identifier: GPL-2.0
/* Shows nodes, ports, routes and fabrics. */
#include <net/ipv6.h>

#include "fabric/netlink/dump.h"

static bool put_u64(struct sk_buff *skb, enum softib_attr type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, SOFTIB_A_PAD);
}

static bool put_node(struct softib_dump *dump, const void *item)
{
	const struct softib_element *element = item;
	const struct softib_node *node = element->node;
	u16 lid = softib_node_home(node, &node->ports[0])->port->lid;
	struct sk_buff *skb = dump->skb;

	return put_u64(skb, SOFTIB_A_GUID, node->guid) ||
	       put_u64(skb, SOFTIB_A_SYSTEM_GUID, node->system_guid) ||
	       nla_put(skb, SOFTIB_A_DESCRIPTION,
		       strnlen(node->description, SOFTIB_DESCRIPTION_LEN), node->description) ||
	       nla_put_u8(skb, SOFTIB_A_PORT_COUNT, node->port_count) ||
	       (lid && nla_put_u16(skb, SOFTIB_A_LID, lid)) ||
	       softib_put_flag(skb, SOFTIB_A_DEVICE, element->device) ||
	       (element->fabric && nla_put_string(skb, SOFTIB_A_FABRIC, element->fabric->name)) ||
	       (element->offer &&
		(softib_put_netdev(skb, softib_segment_netdev(element->offer)) ||
		 nla_put_u32(skb, SOFTIB_A_FABRIC_NUMBER, element->offer_fabric)));
}

static bool put_udp(struct sk_buff *skb, const struct softib_udp_peer *peer)
{
	return nla_put_u8(skb, SOFTIB_A_MEDIUM, SOFTIB_MEDIUM_UDP) ||
	       (ipv6_addr_v4mapped(&peer->address) ?
		nla_put_in_addr(skb, SOFTIB_A_ADDRESS, peer->address.s6_addr32[3]) :
		nla_put_in6_addr(skb, SOFTIB_A_ADDRESS, &peer->address)) ||
	       nla_put_u16(skb, SOFTIB_A_UDP_PORT, peer->port) ||
	       nla_put_u16(skb, SOFTIB_A_LOCAL_UDP_PORT, peer->local_port) ||
	       nla_put_u16(skb, SOFTIB_A_MTU, peer->mtu);
}

static bool put_medium(struct sk_buff *skb, const struct softib_wire *wire)
{
	if (!wire->segment)
		return put_udp(skb, softib_udp_peer_of(wire->tap));
	return nla_put_u8(skb, SOFTIB_A_MEDIUM, SOFTIB_MEDIUM_ETHERNET) ||
	       softib_put_netdev(skb, softib_segment_netdev(wire->segment));
}

static bool put_wire(struct sk_buff *skb, const struct softib_wire *wire)
{
	const struct softib_cable *cable = &wire->cable;

	return put_medium(skb, wire) ||
	       nla_put_u32(skb, SOFTIB_A_FABRIC_NUMBER, cable->fabric) ||
	       (cable->pinned_guid && put_u64(skb, SOFTIB_A_PINNED_GUID, cable->pinned_guid)) ||
	       (softib_port_is_up(cable->port) &&
		(put_u64(skb, SOFTIB_A_PEER_GUID, cable->peer.identity.guid) ||
		 nla_put_u8(skb, SOFTIB_A_PEER_PORT, cable->peer.identity.number)));
}

static bool put_cable(struct sk_buff *skb, const struct softib_jack *jack,
		      const struct softib_port *port)
{
	if ((port->cable_rate && put_u64(skb, SOFTIB_A_RATE, port->cable_rate)) ||
	    (port->pulled && nla_put_u8(skb, SOFTIB_A_PULLED, 1)))
		return true;
	if (jack->wire)
		return put_wire(skb, jack->wire);
	return jack->peer && (nla_put_u8(skb, SOFTIB_A_MEDIUM, SOFTIB_MEDIUM_MEMORY) ||
			      nla_put_string(skb, SOFTIB_A_PEER_NODE, jack->peer->name) ||
			      nla_put_u8(skb, SOFTIB_A_PEER_PORT, jack->patch.other->number));
}

static bool put_limits(struct sk_buff *skb, const struct softib_port *port)
{
	u64 ceilings[SOFTIB_SLS] = {};

	for (u8 sl = 0; port->sl_paces && sl < SOFTIB_SLS; sl++)
		ceilings[sl] = port->sl_paces[sl].rate;
	return (port->ceiling && put_u64(skb, SOFTIB_A_CEILING, port->ceiling)) ||
	       (memchr_inv(ceilings, 0, sizeof(ceilings)) &&
		nla_put(skb, SOFTIB_A_SL_CEILINGS, sizeof(ceilings), ceilings)) ||
	       (port->floors.lanes &&
		nla_put(skb, SOFTIB_A_FLOORS, SOFTIB_DATA_VLS, port->floors.percent));
}

static bool put_port(struct softib_dump *dump, const void *item)
{
	struct softib_port *port = ((const struct softib_managed_port *)item)->port;
	struct softib_element *element = dump->subject.element;
	struct sk_buff *skb = dump->skb;
	u8 number = port->number;

	return nla_put_u8(skb, SOFTIB_A_PORT, number) ||
	       put_u64(skb, SOFTIB_A_GUID, port->guid) ||
	       nla_put_u8(skb, SOFTIB_A_STATE, port->state) ||
	       nla_put_u8(skb, SOFTIB_A_PHYS_STATE, port->phys_state) ||
	       nla_put_u8(skb, SOFTIB_A_WIDTH, port->width) ||
	       nla_put_u8(skb, SOFTIB_A_SPEED, port->speed) ||
	       (port->lid && (nla_put_u16(skb, SOFTIB_A_LID, port->lid) ||
			      nla_put_u8(skb, SOFTIB_A_LMC, port->lmc))) ||
	       (element->router && put_u64(skb, SOFTIB_A_PREFIX, port->gid_prefix)) ||
	       put_cable(skb, softib_jack(element, number), port) || put_limits(skb, port) ||
	       (dump->attrs[SOFTIB_A_NODE] && softib_put_counters(skb, port, true));
}

static int show_node(struct softib_dump *dump)
{
	int err;

	softib_runner_lock(dump->subject.runner);
	err = softib_dump_message(dump, put_node, dump->subject.element);
	softib_runner_unlock(dump->subject.runner);
	return err;
}

static int show_ports(struct softib_dump *dump)
{
	return softib_dump_ports(dump, put_port);
}

static bool put_subnet(struct sk_buff *skb, u64 prefix, u8 length, u8 number)
{
	return put_u64(skb, SOFTIB_A_PREFIX, prefix) ||
	       nla_put_u8(skb, SOFTIB_A_PREFIX_LENGTH, length) ||
	       (number && nla_put_u8(skb, SOFTIB_A_PORT, number));
}

static bool put_own_route(struct softib_dump *dump, const void *item)
{
	const struct softib_port *port = item;

	return put_subnet(dump->skb, port->gid_prefix, 64, port->number);
}

static bool put_added_route(struct softib_dump *dump, const void *item)
{
	const struct softib_route *route = item;
	u8 number = softib_router_port_in(dump->subject.element->router,
					  be64_to_cpu(route->gateway.prefix));

	return put_subnet(dump->skb, route->prefix, route->length, number) ||
	       nla_put(dump->skb, SOFTIB_A_GATEWAY, sizeof(route->gateway), &route->gateway);
}

/* The ports' own subnets come first. */
static int show_route(struct softib_dump *dump, struct softib_router *router, u32 item)
{
	u8 port_count = dump->subject.node->port_count;
	const struct softib_port *port;

	if (item >= port_count)
		return softib_dump_message(dump, put_added_route,
					   &router->routes[item - port_count]);
	port = softib_subject_port(&dump->subject, item + 1);
	return softib_router_port_in(router, port->gid_prefix) == port->number ?
	       softib_dump_message(dump, put_own_route, port) : 0;
}

static int show_routes(struct softib_dump *dump)
{
	struct softib_router *router = dump->subject.element->router;
	unsigned long *item = &dump->position->item;
	int err = 0;

	if (!router)
		return dump->attrs[SOFTIB_A_NODE] ?
		       softib_refuse(dump->cb->extack, -ENODEV, "that node is not a router") : 0;
	softib_runner_lock(dump->subject.runner);
	while (!err && *item < dump->subject.node->port_count + router->route_count) {
		err = show_route(dump, router, *item);
		*item += !err;
	}
	softib_runner_unlock(dump->subject.runner);
	return err;
}

int softib_node_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return softib_dump_elements(skb, cb, show_node);
}

int softib_port_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return softib_dump_elements(skb, cb, show_ports);
}

int softib_route_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return softib_dump_elements(skb, cb, show_routes);
}

static int show_fabric(struct sk_buff *skb, struct netlink_callback *cb,
		       const struct softib_fabric *fabric)
{
	void *header = softib_dump_begin(skb, cb);

	if (!header)
		return -EMSGSIZE;
	return softib_dump_end(skb, header,
			       nla_put_string(skb, SOFTIB_A_FABRIC, fabric->name) ||
			       nla_put_u32(skb, SOFTIB_A_NODE_COUNT, fabric->node_count) ||
			       softib_put_flag(skb, SOFTIB_A_PENDING, fabric->pending));
}

static int show_fabrics(struct sk_buff *skb, struct netlink_callback *cb,
			const struct softib_realm *realm)
{
	struct softib_position *position = (struct softib_position *)cb->ctx;
	const struct softib_fabric *fabric;
	unsigned long index = 0;

	list_for_each_entry(fabric, &realm->fabrics, node) {
		if (index++ < position->index)
			continue;
		if (show_fabric(skb, cb, fabric))
			return -EMSGSIZE;
		position->index = index;
	}
	return 0;
}

int softib_fabric_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct softib_realm *realm;
	int err;

	mutex_lock(&softib_topology_lock);
	realm = softib_realm_find(sock_net(skb->sk));
	err = realm ? show_fabrics(skb, cb, realm) : 0;
	mutex_unlock(&softib_topology_lock);
	return softib_dump_result(skb, err);
}
