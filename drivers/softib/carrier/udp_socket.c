// SPDX-License-Identifier: GPL-2.0
/* Opens a UDP socket for the first user of a local port, and closes it after the last. */
#include "carrier/udp_socket.h"
#include "compat.h"

static LIST_HEAD(sockets);

static struct softib_udp_socket *create(struct net *net, struct softib_udp_config config)
{
	struct softib_udp_socket *udp = kzalloc(sizeof(*udp), GFP_KERNEL);
	struct udp_tunnel_sock_cfg tunnel = {
		.sk_user_data = udp,
		.encap_type = 1,
		.encap_rcv = config.rcv,
	};
	struct udp_port_cfg port = {
		.family = config.is_ipv4 ? AF_INET : AF_INET6,
		.local_udp_port = htons(config.port),
		.use_udp_checksums = config.needs_checksum,
		.use_udp6_tx_checksums = config.needs_checksum,
		.use_udp6_rx_checksums = config.needs_checksum,
		.ipv6_v6only = true,
	};
	int err = udp ? udp_sock_create(net, &port, &udp->socket) : -ENOMEM;

	if (err) {
		kfree(udp);
		return ERR_PTR(err);
	}
	udp->config = config;
	udp->users = 1;
	INIT_LIST_HEAD(&udp->receivers);
	setup_udp_tunnel_sock(net, softib_tunnel_socket(udp->socket), &tunnel);
	list_add(&udp->node, &sockets);
	return udp;
}

struct softib_udp_socket *softib_udp_socket_get(struct net *net, struct softib_udp_config config)
{
	struct softib_udp_socket *udp;

	if (!config.is_ipv4 && !IS_ENABLED(CONFIG_IPV6))
		return ERR_PTR(-EAFNOSUPPORT);
	list_for_each_entry(udp, &sockets, node) {
		if (net_eq(sock_net(udp->socket->sk), net) && udp->config.rcv == config.rcv &&
		    udp->config.port == config.port && udp->config.is_ipv4 == config.is_ipv4) {
			udp->users++;
			return udp;
		}
	}
	return create(net, config);
}

void softib_udp_socket_put(struct softib_udp_socket *udp)
{
	if (--udp->users)
		return;
	list_del(&udp->node);
	/* This waits for the calls of @config.rcv that are running. */
	udp_tunnel_sock_release(softib_tunnel_socket(udp->socket));
	kfree(udp);
}
