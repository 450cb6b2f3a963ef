/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The UDP carrier: an endpoint that exchanges frames with one peer, as datagrams. Callers serialize
 * the creation and closing of endpoints.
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

/*
 * Creates an endpoint for @peer, or returns an ERR_PTR(). Endpoints with the same local port share
 * a socket; the error is -EEXIST if one of them already has this peer.
 */
struct softib_endpoint *softib_udp_endpoint(struct net *net, const struct softib_udp_peer *peer);
const struct softib_udp_peer *softib_udp_peer_of(struct softib_endpoint *endpoint);

#endif
