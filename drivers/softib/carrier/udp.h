/* SPDX-License-Identifier: GPL-2.0 */
/* Frames as UDP datagrams, to one peer. Callers take turns. */
#ifndef SOFTIB_CARRIER_UDP_H
#define SOFTIB_CARRIER_UDP_H

#include <linux/in6.h>

#include "carrier/endpoint.h"

struct softib_udp_peer {
	struct in6_addr address;	/* IPv4 is mapped into it */
	u16 port;
	u16 local_port;
	u16 mtu;
};

/* Taps with one local port share its socket. -EEXIST if one has this peer. */
struct softib_endpoint *softib_udp_endpoint(struct net *net, const struct softib_udp_peer *peer);
const struct softib_udp_peer *softib_udp_peer_of(struct softib_endpoint *endpoint);

#endif
