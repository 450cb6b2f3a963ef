// SPDX-License-Identifier: GPL-2.0
/* A router's table of routes, and the longest-prefix match on a DGID. */
#include "router/router.h"

static struct softib_route *find_exactly(struct softib_router *router, u64 prefix, u8 length)
{
	for (u32 i = 0; i < router->route_count; i++) {
		if (router->routes[i].prefix == prefix && router->routes[i].length == length)
			return &router->routes[i];
	}
	return NULL;
}

int softib_route_add(struct softib_router *router, const struct softib_route *route)
{
	u32 i = router->route_count;

	if (find_exactly(router, route->prefix, route->length))
		return -EEXIST;
	if (router->route_count == SOFTIB_MAX_ROUTES)
		return -ENOSPC;
	for (; i && router->routes[i - 1].length < route->length; i--)
		router->routes[i] = router->routes[i - 1];
	router->routes[i] = *route;
	router->route_count++;
	return 0;
}

int softib_route_remove(struct softib_router *router, u64 prefix, u8 length)
{
	struct softib_route *route = find_exactly(router, prefix, length);

	if (!route)
		return -ENOENT;
	router->route_count--;
	memmove(route, route + 1, (router->routes + router->route_count - route) * sizeof(*route));
	return 0;
}

u8 softib_router_port_in(const struct softib_router *router, u64 prefix)
{
	/* Every subnet has the default (link-local) prefix, so it identifies none. */
	if (prefix == SOFTIB_DEFAULT_PREFIX)
		return 0;
	for (int number = 1; number <= router->sw->node.port_count; number++) {
		const struct softib_port *port = &router->sw->ports[number].port;

		if (port->state == IB_PORT_ACTIVE && port->addr.gid_prefix == prefix)
			return number;
	}
	return 0;
}

/*
 * An attached subnet comes first, and then the longest matching prefix. A route is skipped if no
 * Active port is in its gateway's subnet.
 */
u8 softib_route_find(const struct softib_router *router, const struct softib_gid *dgid,
		     struct softib_gid *next_hop)
{
	u64 prefix = be64_to_cpu(dgid->prefix);
	u8 number = softib_router_port_in(router, prefix);

	*next_hop = *dgid;
	/* Link-local and multicast GIDs are never routed. */
	if (!softib_prefix_is_routable(prefix))
		return 0;
	for (u32 i = 0; !number && i < router->route_count; i++) {
		const struct softib_route *route = &router->routes[i];

		if ((prefix & softib_prefix_mask(route->length)) != route->prefix)
			continue;
		*next_hop = route->gateway;
		number = softib_router_port_in(router, be64_to_cpu(next_hop->prefix));
	}
	return number;
}
