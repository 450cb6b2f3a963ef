/* SPDX-License-Identifier: GPL-2.0 */
/* Kernel UDP sockets, each shared by the cables or the RoCE ports that use its local port. */
#ifndef SOFTIB_CARRIER_UDP_SOCKET_H
#define SOFTIB_CARRIER_UDP_SOCKET_H

#include <net/udp_tunnel.h>

struct softib_udp_config {
	/* Consumes @skb. The socket's user data is its struct softib_udp_socket, or NULL. */
	int (*rcv)(struct sock *sk, struct sk_buff *skb);
	u16 port;
	bool is_ipv4;
	bool needs_checksum;
};

struct softib_udp_socket {
	struct list_head node;
	struct softib_udp_config config;
	struct socket *socket;
	struct list_head receivers;	/* for @config.rcv to search, under RCU */
	unsigned int users;
	bool has_listener;
};

/*
 * These two take and drop a reference to the socket for @config, which is open while it has users.
 * Both may sleep, and their callers serialize them.
 */
struct softib_udp_socket *softib_udp_socket_get(struct net *net, struct softib_udp_config config);
void softib_udp_socket_put(struct softib_udp_socket *udp);

#endif
