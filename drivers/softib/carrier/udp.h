/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The UDP carrier: an endpoint that exchanges frames as datagrams, with a configured peer or with
 * whoever calls. Callers serialize the creation and closing of endpoints and listeners.
 */
#ifndef SOFTIB_CARRIER_UDP_H
#define SOFTIB_CARRIER_UDP_H

#include <linux/in6.h>

#include "carrier/endpoint.h"

struct softib_udp_peer {
	struct in6_addr address;	/* an IPv4 address is in its IPv4-mapped form */
	u16 port;
	u16 local_port;
	u16 mtu;
};

/* Keeps a local port open, on IPv4 and, if the kernel has it, on IPv6. */
struct softib_udp_listener {
	struct softib_udp_socket *sockets[2];
	u16 port;		/* zero while it is closed */
};

void softib_udp_init(softib_channel_fn *channel_of);

/*
 * Creates an endpoint for @peer, or returns an ERR_PTR(). Endpoints with the same local port share
 * a socket; the error is -EEXIST if one of them already has this peer.
 */
struct softib_endpoint *softib_udp_endpoint(struct net *net, const struct softib_udp_peer *peer);
/*
 * Returns what @endpoint was configured with. For a listener's endpoint, the address and the port
 * are those of @current_peer.
 */
struct softib_udp_peer softib_udp_peer_of(struct softib_endpoint *endpoint,
					  const struct softib_carrier_addr *current_peer);

/* The error is -EADDRINUSE if a program or another listener has @port. */
int softib_udp_listen(struct softib_udp_listener *listener, struct net *net, u16 port);
void softib_udp_stop_listening(struct softib_udp_listener *listener);
/* Creates an endpoint that receives from any address. Returns NULL if out of memory. */
struct softib_endpoint *softib_udp_listener_endpoint(const struct softib_udp_listener *listener);

#endif
