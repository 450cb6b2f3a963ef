// SPDX-License-Identifier: GPL-2.0
/* The netlink commands that add, delete and list a router's routes. */
#include "fabric/netlink/netlink.h"

static struct softib_node *named_router(const struct softib_nl_request *req)
{
	struct softib_node *node = softib_nl_find_node(req, SOFTIB_A_NODE);

	if (node && !node->router)
		return softib_refuse(req->extack, NULL, "that node is not a router");
	return node;
}

static int read_route(const struct softib_nl_request *req, struct softib_route *route)
{
	const struct nlattr *gateway = req->attrs[SOFTIB_A_GATEWAY];

	route->prefix = softib_nl_get_uint(req, SOFTIB_A_PREFIX, 0);
	route->length = softib_nl_get_uint(req, SOFTIB_A_PREFIX_LENGTH, 0);
	if (route->prefix & ~softib_prefix_mask(route->length))
		return softib_refuse(req->extack, -EINVAL,
				     "the prefix has bits set beyond its length");
	if (!softib_prefix_is_routable(route->prefix))
		return softib_refuse(req->extack, -EINVAL,
				     "link-local and multicast GIDs are never routed");
	if (!gateway)
		return 0;
	nla_memcpy(&route->gateway, gateway, sizeof(route->gateway));
	if (!route->gateway.guid || !softib_prefix_is_routable(be64_to_cpu(route->gateway.prefix)))
		return softib_refuse(req->extack, -EINVAL,
				     "a gateway is a router port's GID, with its subnet's own prefix");
	return 0;
}

static int change_route(const struct softib_nl_request *req)
{
	struct softib_node *node = named_router(req);
	struct softib_route route = {};
	int err = node ? read_route(req, &route) : -ENODEV;

	if (err)
		return err;
	softib_runner_lock(node->runner);
	err = route.gateway.guid ? softib_route_add(node->router, &route) :
		     softib_route_remove(node->router, route.prefix, route.length);
	softib_runner_unlock(node->runner);

	if (err == -EEXIST)
		NL_SET_ERR_MSG(req->extack, "the router has a route to that prefix");
	else if (err == -ENOSPC)
		NL_SET_ERR_MSG(req->extack, "a router has 256 routes at most");
	else if (err)
		NL_SET_ERR_MSG(req->extack, "no such route was added");
	return err;
}

SOFTIB_NL_DOIT(softib_nl_route_del, softib_nl_change_topology, change_route, SOFTIB_A_NODE,
	       SOFTIB_A_PREFIX, SOFTIB_A_PREFIX_LENGTH)

SOFTIB_NL_DOIT(softib_nl_route_new, softib_nl_change_topology, change_route, SOFTIB_A_NODE,
	       SOFTIB_A_PREFIX, SOFTIB_A_PREFIX_LENGTH, SOFTIB_A_GATEWAY)

static bool put_subnet(struct sk_buff *skb, u64 prefix, u8 length, u8 number)
{
	return softib_put_u64(skb, SOFTIB_A_PREFIX, prefix) ||
	       nla_put_u8(skb, SOFTIB_A_PREFIX_LENGTH, length) ||
	       (number && nla_put_u8(skb, SOFTIB_A_PORT, number));
}

static bool put_own_route(struct softib_dump *dump, const void *item)
{
	const struct softib_port *port = item;

	return put_subnet(dump->skb, port->addr.gid_prefix, 64, port->number);
}

static bool put_added_route(struct softib_dump *dump, const void *item)
{
	const struct softib_route *route = item;
	u8 number = softib_router_port_in(dump->target.node->router,
					  be64_to_cpu(route->gateway.prefix));

	return put_subnet(dump->skb, route->prefix, route->length, number) ||
	       nla_put(dump->skb, SOFTIB_A_GATEWAY, sizeof(route->gateway), &route->gateway);
}

/* The dump's items are the subnets of the router's own ports, and then the added routes. */
static int show_route(struct softib_dump *dump, struct softib_router *router, u32 item)
{
	u8 port_count = dump->target.node->managed->port_count;
	const struct softib_port *port;

	if (item >= port_count)
		return softib_dump_message(dump, put_added_route,
					   &router->routes[item - port_count]);
	port = softib_node_port(dump->target.node, item + 1);
	return softib_router_port_in(router, port->addr.gid_prefix) == port->number ?
	       softib_dump_message(dump, put_own_route, port) : 0;
}

static int show_routes(struct softib_dump *dump)
{
	struct softib_router *router = dump->target.node->router;
	unsigned long *item = &dump->position->item;
	int err = 0;

	if (!router)
		return dump->attrs[SOFTIB_A_NODE] ?
		       softib_refuse(dump->cb->extack, -ENODEV, "that node is not a router") : 0;
	softib_runner_lock(dump->target.node->runner);
	while (!err && *item < dump->target.node->managed->port_count + router->route_count) {
		err = show_route(dump, router, *item);
		*item += !err;
	}
	softib_runner_unlock(dump->target.node->runner);
	return err;
}

int softib_nl_route_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return softib_dump_ib_nodes(skb, cb, show_routes);
}
