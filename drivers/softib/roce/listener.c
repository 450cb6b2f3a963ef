// SPDX-License-Identifier: GPL-2.0
#include <net/udp_tunnel.h>

#include "compat.h"
#include "roce/roce.h"

struct softib_listener {
	struct list_head node;
	struct socket *ipv4;
	struct socket *ipv6;		/* NULL in a kernel that has none */
	struct list_head ports;
	unsigned int users;
};

static LIST_HEAD(listeners);

/* A port also has the addresses of the netdevs above its own, such as VLANs. */
static struct softib_roce *port_for(struct softib_listener *listener, struct net_device *netdev)
{
	struct softib_roce *roce, *below = NULL;

	list_for_each_entry_rcu(roce, &listener->ports, node) {
		if (roce->netdev == netdev)
			return roce;
		if (netdev_has_upper_dev_all_rcu(roce->netdev, netdev))
			below = roce;
	}
	return below;
}

static int hear(struct sock *sk, struct sk_buff *skb)
{
	struct softib_listener *listener = rcu_dereference_sk_user_data(sk);
	struct softib_roce *roce = listener ? port_for(listener, skb->dev) : NULL;

	if (roce)
		softib_roce_hear_v2(roce, skb);
	else
		kfree_skb(skb);
	return 0;
}

static int bind_family(struct softib_listener *listener, struct net *net, u8 family,
		       struct socket **socket)
{
	struct udp_tunnel_sock_cfg tunnel = {
		.sk_user_data = listener,
		.encap_type = 1,
		.encap_rcv = hear,
	};
	struct udp_port_cfg config = {
		.family = family,
		.local_udp_port = htons(SOFTIB_ROCE_UDP_PORT),
		.ipv6_v6only = true,
	};
	int err = udp_sock_create(net, &config, socket);

	if (!err)
		setup_udp_tunnel_sock(net, softib_tunnel_socket(*socket), &tunnel);
	return err;
}

/* Each release waits for the datagrams that are being heard. */
static void destroy(struct softib_listener *listener)
{
	if (listener->ipv6)
		udp_tunnel_sock_release(softib_tunnel_socket(listener->ipv6));
	if (listener->ipv4)
		udp_tunnel_sock_release(softib_tunnel_socket(listener->ipv4));
	kfree(listener);
}

static struct softib_listener *create(struct net *net)
{
	struct softib_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	int err;

	if (!listener)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&listener->ports);
	err = bind_family(listener, net, AF_INET, &listener->ipv4);
	if (!err && IS_ENABLED(CONFIG_IPV6))
		err = bind_family(listener, net, AF_INET6, &listener->ipv6);
	if (!listener->ipv4 || (err && err != -EAFNOSUPPORT)) {
		destroy(listener);
		return ERR_PTR(err);
	}
	listener->users = 1;
	list_add(&listener->node, &listeners);
	return listener;
}

struct softib_listener *softib_listener_get(struct net *net)
{
	struct softib_listener *listener;

	list_for_each_entry(listener, &listeners, node) {
		if (net_eq(sock_net(listener->ipv4->sk), net)) {
			listener->users++;
			return listener;
		}
	}
	return create(net);
}

void softib_listener_put(struct softib_listener *listener)
{
	if (--listener->users)
		return;
	list_del(&listener->node);
	destroy(listener);
}

void softib_listener_add(struct softib_listener *listener, struct softib_roce *roce)
{
	list_add_tail_rcu(&roce->node, &listener->ports);
}
