// SPDX-License-Identifier: GPL-2.0
/* The UDP carrier: sends each frame of a cable as one datagram, over IPv4 or IPv6. */
#include <net/dst_cache.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "carrier/udp.h"
#include "carrier/udp_socket.h"
#include "compat.h"

struct udp_endpoint {
	struct softib_endpoint endpoint;
	struct softib_udp_socket *local;
	struct softib_udp_peer peer;
	struct dst_cache route;
};

static struct udp_endpoint *udp_of(struct softib_endpoint *endpoint)
{
	return container_of(endpoint, struct udp_endpoint, endpoint);
}

const struct softib_udp_peer *softib_udp_peer_of(struct softib_endpoint *endpoint)
{
	return &udp_of(endpoint)->peer;
}

static struct softib_endpoint *find_endpoint(struct softib_udp_socket *local,
					     const struct in6_addr *address, u16 port)
{
	struct softib_endpoint *endpoint;

	list_for_each_entry_rcu(endpoint, &local->receivers, node) {
		const struct softib_udp_peer *peer = &udp_of(endpoint)->peer;

		if (peer->port == port && ipv6_addr_equal(&peer->address, address))
			return endpoint;
	}
	return NULL;
}

static struct softib_endpoint *endpoint_for(struct softib_udp_socket *local,
					    const struct sk_buff *skb)
{
	struct in6_addr source;

	if (local->config.is_ipv4)
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &source);
	else
		source = ipv6_hdr(skb)->saddr;
	return find_endpoint(local, &source, ntohs(udp_hdr(skb)->source));
}

static int rcv(struct sock *sk, struct sk_buff *skb)
{
	static const struct softib_carrier_addr peer_addr;
	struct softib_udp_socket *local = rcu_dereference_sk_user_data(sk);
	struct softib_endpoint *endpoint = local ? endpoint_for(local, skb) : NULL;

	if (endpoint) {
		__skb_pull(skb, sizeof(struct udphdr));
		softib_rx_queue_deliver(&endpoint->rx_queue,
					softib_endpoint_prepare(skb, &peer_addr) ? skb : NULL);
		return 0;
	}
	kfree_skb(skb);
	endpoint = local ? list_first_or_null_rcu(&local->receivers, struct softib_endpoint, node) :
			   NULL;
	if (endpoint)
		softib_rx_queue_count_loss(&endpoint->rx_queue, SOFTIB_LOSS_UNKNOWN_PEER);
	return 0;
}

static u32 udp_mtu(struct softib_endpoint *endpoint)
{
	return udp_of(endpoint)->peer.mtu;
}

/* This and transmit_ipv6() return false, without consuming @skb, if there is no route. */

static bool transmit_ipv4(struct udp_endpoint *udp, struct sk_buff *skb)
{
	struct sock *sk = udp->local->socket->sk;
	struct flowi4 flow = {
		.flowi4_proto = IPPROTO_UDP,
		.daddr = udp->peer.address.s6_addr32[3],
		.fl4_sport = htons(udp->peer.local_port),
		.fl4_dport = htons(udp->peer.port),
	};
	struct rtable *route = dst_cache_get_ip4(&udp->route, &flow.saddr);

	if (!route) {
		route = ip_route_output_flow(sock_net(sk), &flow, sk);
		if (IS_ERR(route))
			return false;
		dst_cache_set_ip4(&udp->route, &route->dst, flow.saddr);
	}
	udp_tunnel_xmit_skb(route, sk, skb, flow.saddr, flow.daddr, 0,
			    ip4_dst_hoplimit(&route->dst), 0, flow.fl4_sport, flow.fl4_dport,
			    false, SOFTIB_TUNNEL_CHECKSUMMED);
	return true;
}

#if IS_ENABLED(CONFIG_IPV6)
static bool transmit_ipv6(struct udp_endpoint *udp, struct sk_buff *skb)
{
	struct sock *sk = udp->local->socket->sk;
	struct flowi6 flow = {
		.flowi6_proto = IPPROTO_UDP,
		.daddr = udp->peer.address,
		.fl6_sport = htons(udp->peer.local_port),
		.fl6_dport = htons(udp->peer.port),
	};
	struct dst_entry *route = dst_cache_get_ip6(&udp->route, &flow.saddr);

	if (!route) {
		route = ip6_dst_lookup_flow(sock_net(sk), sk, &flow, NULL);
		if (IS_ERR(route))
			return false;
		dst_cache_set_ip6(&udp->route, route, &flow.saddr);
	}
	udp_tunnel6_xmit_skb(route, sk, skb, NULL, &flow.saddr, &flow.daddr, 0,
			     ip6_dst_hoplimit(route), 0, flow.fl6_sport, flow.fl6_dport,
			     SOFTIB_TUNNEL_CHECKSUMMED);
	return true;
}
#else
static bool transmit_ipv6(struct udp_endpoint *udp, struct sk_buff *skb)
{
	return false;
}
#endif

static void udp_transmit(struct softib_endpoint *endpoint, struct sk_buff *skb,
			 const struct softib_carrier_addr *to)
{
	struct udp_endpoint *udp = udp_of(endpoint);

	/* Allow IP fragmentation, so that a path with a smaller MTU still works. */
	skb->ignore_df = 1;
	rcu_read_lock();
	if (udp->local->config.is_ipv4 ? !transmit_ipv4(udp, skb) : !transmit_ipv6(udp, skb))
		kfree_skb(skb);
	rcu_read_unlock();
}

static void udp_start_rx(struct softib_endpoint *endpoint)
{
	list_add_tail_rcu(&endpoint->node, &udp_of(endpoint)->local->receivers);
}

static void udp_stop_rx(struct softib_endpoint *endpoint)
{
	list_del_rcu(&endpoint->node);
	synchronize_rcu_expedited();
}

static void udp_close(struct softib_endpoint *endpoint)
{
	struct udp_endpoint *udp = udp_of(endpoint);

	softib_rx_queue_purge(&endpoint->rx_queue);
	dst_cache_destroy(&udp->route);
	softib_udp_socket_put(udp->local);
	kfree(udp);
}

static const struct softib_medium_ops udp_ops = {
	.mtu = udp_mtu,
	.transmit = udp_transmit,
	.start_rx = udp_start_rx,
	.stop_rx = udp_stop_rx,
	.close = udp_close,
};

static struct softib_udp_socket *get_socket(struct net *net, const struct softib_udp_peer *peer)
{
	const struct softib_udp_config config = {
		.rcv = rcv,
		.port = peer->local_port,
		.is_ipv4 = ipv6_addr_v4mapped(&peer->address),
		.needs_checksum = true,
	};
	struct softib_udp_socket *local = softib_udp_socket_get(net, config);
	bool taken;

	if (IS_ERR(local))
		return local;
	rcu_read_lock();
	taken = find_endpoint(local, &peer->address, peer->port);
	rcu_read_unlock();
	if (!taken)
		return local;
	softib_udp_socket_put(local);
	return ERR_PTR(-EEXIST);
}

struct softib_endpoint *softib_udp_endpoint(struct net *net, const struct softib_udp_peer *peer)
{
	struct softib_udp_socket *local = get_socket(net, peer);
	struct udp_endpoint *udp;

	if (IS_ERR(local))
		return ERR_CAST(local);
	udp = kzalloc(sizeof(*udp), GFP_KERNEL);
	if (!udp || dst_cache_init(&udp->route, GFP_KERNEL)) {
		kfree(udp);
		softib_udp_socket_put(local);
		return ERR_PTR(-ENOMEM);
	}
	udp->local = local;
	udp->peer = *peer;
	softib_endpoint_init(&udp->endpoint, &udp_ops);
	udp->endpoint.headroom = LL_MAX_HEADER + sizeof(struct ipv6hdr) + sizeof(struct udphdr);
	return &udp->endpoint;
}
