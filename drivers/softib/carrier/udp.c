// SPDX-License-Identifier: GPL-2.0
/* The UDP carrier: sends each frame of a cable as one datagram, over IPv4 or IPv6. */
#include <net/dst_cache.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <rdma/softib-netlink.h>

#include "carrier/udp.h"
#include "carrier/udp_socket.h"
#include "compat.h"

/* A listener's port with more frames than this waiting gets no copy of a stranger's hello. */
#define BUSY_BACKLOG	32

enum { IPV4, IPV6, FAMILIES };

/*
 * The contents of a struct softib_carrier_addr. An answer leaves from the address that was asked.
 */
struct udp_addr {
	struct in6_addr remote;
	struct in6_addr local;		/* if zero, the route decides */
	__be16 port;
	u16 unused;
};

static_assert(sizeof(struct udp_addr) == sizeof(struct softib_carrier_addr));

struct udp_receiver {
	struct list_head node;		/* in the socket's receivers, under RCU */
	struct softib_udp_socket *socket;	/* NULL if the endpoint lacks this family */
	struct udp_endpoint *udp;
};

struct udp_endpoint {
	struct softib_endpoint endpoint;
	struct udp_receiver receivers[FAMILIES];
	struct net *net;
	struct softib_udp_peer peer;	/* without address and port on a listener's endpoint */

	/* The route to @routed, and what it has shown. Only the engine's owner uses these. */
	struct dst_cache route;
	struct udp_addr routed;
	u32 route_mtu;
	int ifindex;

	/* The local address that an unknown host has last sent a hello to, or zero. */
	struct in6_addr asked;
	spinlock_t lock;		/* protects @asked */
};

static softib_channel_fn *channel_of;

void softib_udp_init(softib_channel_fn *channel_fn)
{
	channel_of = channel_fn;
}

static struct udp_endpoint *udp_of(struct softib_endpoint *endpoint)
{
	return container_of(endpoint, struct udp_endpoint, endpoint);
}

static int family_of(const struct in6_addr *address)
{
	return ipv6_addr_v4mapped(address) ? IPV4 : IPV6;
}

static bool is_listening(const struct udp_endpoint *udp)
{
	return !udp->peer.port;
}

struct softib_udp_peer softib_udp_peer_of(struct softib_endpoint *endpoint,
					  const struct softib_carrier_addr *current_peer)
{
	struct softib_udp_peer peer = udp_of(endpoint)->peer;
	struct udp_addr addr;

	if (is_listening(udp_of(endpoint))) {
		memcpy(&addr, current_peer, sizeof(addr));
		peer.address = addr.remote;
		peer.port = ntohs(addr.port);
	}
	return peer;
}

/* How well an endpoint fits a datagram. A NAT may have changed the source port. */
enum match {
	MATCH_NONE,
	MATCH_LISTENER,
	MATCH_ADDRESS,
	MATCH_PORT,
	MATCH_CHANNEL,
};

static enum match match(const struct udp_endpoint *udp, const struct udp_addr *from, u32 channel)
{
	if (channel != SOFTIB_EVERY_CHANNEL && channel == READ_ONCE(udp->endpoint.carrier.channel))
		return MATCH_CHANNEL;
	if (is_listening(udp))
		return MATCH_LISTENER;
	if (!ipv6_addr_equal(&udp->peer.address, &from->remote))
		return MATCH_NONE;
	return udp->peer.port == ntohs(from->port) ? MATCH_PORT : MATCH_ADDRESS;
}

/*
 * Returns how well the best endpoint fits, and stores the last such in @best. On a listener that is
 * the newest port, so strangers do not crowd the queue of a link.
 */
static enum match find_endpoint(struct softib_udp_socket *socket, const struct udp_addr *from,
				u32 channel, struct udp_endpoint **best)
{
	enum match best_match = MATCH_NONE;
	struct udp_receiver *each;

	*best = NULL;
	list_for_each_entry_rcu(each, &socket->receivers, node) {
		enum match fit = match(each->udp, from, channel);

		if (fit >= best_match) {
			*best = each->udp;
			best_match = fit;
		}
	}
	return best_match;
}

/*
 * Passes on a hello that no cable is configured for. Each port of a listener gets a copy. The other
 * endpoints note the local address, in case their peer has sent it from a second address of its
 * own.
 */
static void share_hello(struct softib_udp_socket *socket, struct sk_buff *skb,
			const struct udp_addr *from, const struct udp_endpoint *except)
{
	struct udp_receiver *each;

	list_for_each_entry_rcu(each, &socket->receivers, node) {
		struct udp_endpoint *udp = each->udp;

		if (!is_listening(udp)) {
			spin_lock(&udp->lock);
			udp->asked = from->local;
			spin_unlock(&udp->lock);
		} else if (udp != except &&
			   skb_queue_len_lockless(&udp->endpoint.rx_queue.arrived) < BUSY_BACKLOG) {
			softib_rx_queue_deliver(&udp->endpoint.rx_queue,
						skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN));
		}
	}
}

static struct udp_addr source_of(const struct sk_buff *skb, bool is_ipv4)
{
	struct udp_addr from = { .port = udp_hdr(skb)->source };

	if (is_ipv4) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &from.remote);
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, &from.local);
	} else {
		from.remote = ipv6_hdr(skb)->saddr;
		from.local = ipv6_hdr(skb)->daddr;
	}
	return from;
}

static int rcv(struct sock *sk, struct sk_buff *skb)
{
	struct softib_udp_socket *socket = rcu_dereference_sk_user_data(sk);
	struct softib_carrier_addr source;
	struct udp_endpoint *udp;
	struct udp_addr from;
	enum match fit;
	u32 channel;

	if (!socket) {
		kfree_skb(skb);
		return 0;
	}
	from = source_of(skb, socket->config.is_ipv4);
	memcpy(&source, &from, sizeof(source));
	__skb_pull(skb, sizeof(struct udphdr));
	channel = softib_endpoint_prepare(skb, &source, channel_of);
	fit = find_endpoint(socket, &from, channel, &udp);
	if (fit <= MATCH_LISTENER && channel == SOFTIB_EVERY_CHANNEL)
		share_hello(socket, skb, &from, udp);
	if (fit != MATCH_NONE) {
		softib_rx_queue_deliver(&udp->endpoint.rx_queue, skb);
		return 0;
	}
	kfree_skb(skb);
	if (udp)
		softib_rx_queue_count_loss(&udp->endpoint.rx_queue, SOFTIB_LOSS_UNKNOWN_PEER);
	return 0;
}

/* The route's MTU is only an upper bound, since the ICMP messages that lower it may be filtered. */
static u32 udp_mtu(struct softib_endpoint *endpoint)
{
	const struct udp_endpoint *udp = udp_of(endpoint);

	return clamp_t(u32, udp->route_mtu, SOFTIB_MIN_FRAME, udp->peer.mtu);
}

static struct net_device *udp_netdev(struct softib_endpoint *endpoint)
{
	return dev_get_by_index_rcu(udp_of(endpoint)->net, udp_of(endpoint)->ifindex);
}

static void note_route(struct udp_endpoint *udp, const struct dst_entry *route, u32 ip_header_len)
{
	udp->route_mtu = dst_mtu(route) - ip_header_len - sizeof(struct udphdr);
	udp->ifindex = READ_ONCE(route->dev)->ifindex;
}

/*
 * This and transmit_ipv6() send to @udp->routed. They return false, without consuming @skb, if
 * there is no route.
 */
static bool transmit_ipv4(struct udp_endpoint *udp, struct sock *sk, struct sk_buff *skb)
{
	struct flowi4 flow = {
		.flowi4_proto = IPPROTO_UDP,
		.daddr = udp->routed.remote.s6_addr32[3],
		.saddr = udp->routed.local.s6_addr32[3],
		.fl4_sport = htons(udp->peer.local_port),
		.fl4_dport = udp->routed.port,
	};
	struct rtable *route = dst_cache_get_ip4(&udp->route, &flow.saddr);

	if (!route) {
		route = ip_route_output_flow(udp->net, &flow, sk);
		/* The local address may have been removed. The peer then follows to another. */
		if (IS_ERR(route) && flow.saddr) {
			flow.saddr = 0;
			route = ip_route_output_flow(udp->net, &flow, sk);
		}
		if (IS_ERR(route))
			return false;
		dst_cache_set_ip4(&udp->route, &route->dst, flow.saddr);
	}
	note_route(udp, &route->dst, sizeof(struct iphdr));
	udp_tunnel_xmit_skb(route, sk, skb, flow.saddr, flow.daddr, 0,
			    ip4_dst_hoplimit(&route->dst),
			    softib_skb_frame_len(skb) > SOFTIB_BASE_MTU ? htons(IP_DF) : 0,
			    flow.fl4_sport, flow.fl4_dport, false, SOFTIB_TUNNEL_CHECKSUMMED);
	return true;
}

#if IS_ENABLED(CONFIG_IPV6)
static bool transmit_ipv6(struct udp_endpoint *udp, struct sock *sk, struct sk_buff *skb)
{
	struct flowi6 flow = {
		.flowi6_proto = IPPROTO_UDP,
		.daddr = udp->routed.remote,
		.fl6_sport = htons(udp->peer.local_port),
		.fl6_dport = udp->routed.port,
	};
	struct dst_entry *route = dst_cache_get_ip6(&udp->route, &flow.saddr);

	if (!route) {
		if (ipv6_chk_addr(udp->net, &udp->routed.local, NULL, 0))
			flow.saddr = udp->routed.local;
		route = ip6_dst_lookup_flow(udp->net, sk, &flow, NULL);
		if (IS_ERR(route))
			return false;
		dst_cache_set_ip6(&udp->route, route, &flow.saddr);
	}
	note_route(udp, route, sizeof(struct ipv6hdr));
	udp_tunnel6_xmit_skb(route, sk, skb, NULL, &flow.saddr, &flow.daddr, 0,
			     ip6_dst_hoplimit(route), 0, flow.fl6_sport, flow.fl6_dport,
			     SOFTIB_TUNNEL_CHECKSUMMED);
	return true;
}
#else
static bool transmit_ipv6(struct udp_endpoint *udp, struct sock *sk, struct sk_buff *skb)
{
	return false;
}
#endif

static void transmit_to(struct udp_endpoint *udp, struct sk_buff *skb, const struct udp_addr *to)
{
	int family = family_of(&to->remote);
	struct softib_udp_socket *socket = udp->receivers[family].socket;

	if (memcmp(to, &udp->routed, sizeof(*to))) {
		udp->routed = *to;
		dst_cache_reset(&udp->route);
	}
	if (skb_is_gso(skb)) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb->ip_summed = CHECKSUM_PARTIAL;
		skb->csum_start = skb_headroom(skb) - sizeof(struct udphdr);
		skb->csum_offset = offsetof(struct udphdr, check);
	}
	rcu_read_lock();
	if (!socket || !to->port ||
	    !(family == IPV4 ? transmit_ipv4 : transmit_ipv6)(udp, socket->socket->sk, skb))
		kfree_skb(skb);
	rcu_read_unlock();
}

/*
 * Sends a copy of a hello from the address that was asked, which the peer may be configured with.
 */
static void transmit_from_asked(struct udp_endpoint *udp, struct sk_buff *skb, struct udp_addr to)
{
	spin_lock(&udp->lock);
	swap(to.local, udp->asked);
	spin_unlock(&udp->lock);
	skb = ipv6_addr_any(&to.local) ? NULL : skb_copy(skb, GFP_ATOMIC | __GFP_NOWARN);
	if (skb)
		transmit_to(udp, skb, &to);
}

static void udp_transmit(struct softib_endpoint *endpoint, struct sk_buff *skb,
			 const struct softib_carrier_addr *to)
{
	struct udp_endpoint *udp = udp_of(endpoint);
	struct udp_addr addr = { .remote = udp->peer.address, .port = htons(udp->peer.port) };

	if (to)
		memcpy(&addr, to, sizeof(addr));
	else
		transmit_from_asked(udp, skb, addr);
	transmit_to(udp, skb, &addr);
}

static void udp_start_rx(struct softib_endpoint *endpoint)
{
	for (int family = 0; family < FAMILIES; family++) {
		struct udp_receiver *receiver = &udp_of(endpoint)->receivers[family];

		if (receiver->socket)
			list_add_tail_rcu(&receiver->node, &receiver->socket->receivers);
	}
}

static void udp_stop_rx(struct softib_endpoint *endpoint)
{
	for (int family = 0; family < FAMILIES; family++) {
		struct udp_receiver *receiver = &udp_of(endpoint)->receivers[family];

		if (receiver->socket)
			list_del_rcu(&receiver->node);
	}
	synchronize_rcu_expedited();
}

static void udp_close(struct softib_endpoint *endpoint)
{
	struct udp_endpoint *udp = udp_of(endpoint);

	softib_endpoint_destroy(endpoint);
	dst_cache_destroy(&udp->route);
	for (int family = 0; family < FAMILIES; family++) {
		struct udp_receiver *receiver = &udp->receivers[family];

		if (receiver->socket)
			softib_udp_socket_put(receiver->socket);
	}
	kfree(udp);
}

static const struct softib_medium_ops udp_ops = {
	.mtu = udp_mtu,
	.transmit = udp_transmit,
	.netdev = udp_netdev,
	.start_rx = udp_start_rx,
	.stop_rx = udp_stop_rx,
	.close = udp_close,
};

/* Creates an endpoint, which takes a reference to each of @sockets. NULL without memory. */
static struct softib_endpoint *create(struct net *net, const struct softib_udp_peer *peer,
				      struct softib_udp_socket *const sockets[FAMILIES])
{
	struct udp_endpoint *udp = kzalloc(sizeof(*udp), GFP_KERNEL);

	if (!udp)
		return NULL;
	if (dst_cache_init(&udp->route, GFP_KERNEL) ||
	    softib_endpoint_init(&udp->endpoint, &udp_ops)) {
		dst_cache_destroy(&udp->route);
		kfree(udp);
		return NULL;
	}
	for (int family = 0; family < FAMILIES; family++) {
		udp->receivers[family].socket = sockets[family];
		udp->receivers[family].udp = udp;
		if (sockets[family])
			sockets[family]->users++;
	}
	udp->net = net;
	udp->peer = *peer;
	udp->route_mtu = peer->mtu;
	spin_lock_init(&udp->lock);
	udp->endpoint.headroom = LL_MAX_HEADER + sizeof(struct ipv6hdr) + sizeof(struct udphdr);
	return &udp->endpoint;
}

static struct softib_udp_socket *get_socket(struct net *net, u16 port, int family)
{
	const struct softib_udp_config config = {
		.rcv = rcv,
		.port = port,
		.is_ipv4 = family == IPV4,
		.needs_checksum = true,
	};

	return softib_udp_socket_get(net, config);
}

struct softib_endpoint *softib_udp_endpoint(struct net *net, const struct softib_udp_peer *peer)
{
	const struct udp_addr addr = { .remote = peer->address, .port = htons(peer->port) };
	struct softib_udp_socket *sockets[FAMILIES] = {};
	int family = family_of(&peer->address);
	struct softib_endpoint *endpoint;
	struct udp_endpoint *other;
	bool taken;

	sockets[family] = get_socket(net, peer->local_port, family);
	if (IS_ERR(sockets[family]))
		return ERR_CAST(sockets[family]);
	rcu_read_lock();
	taken = find_endpoint(sockets[family], &addr, SOFTIB_EVERY_CHANNEL, &other) == MATCH_PORT;
	rcu_read_unlock();
	endpoint = taken ? ERR_PTR(-EEXIST) : create(net, peer, sockets) ?: ERR_PTR(-ENOMEM);
	softib_udp_socket_put(sockets[family]);
	return endpoint;
}

int softib_udp_listen(struct softib_udp_listener *listener, struct net *net, u16 port)
{
	for (int family = 0; family < FAMILIES; family++) {
		struct softib_udp_socket *socket = get_socket(net, port, family);

		if (family == IPV6 && socket == ERR_PTR(-EAFNOSUPPORT))
			break;
		if (!IS_ERR(socket) && socket->has_listener) {
			softib_udp_socket_put(socket);
			socket = ERR_PTR(-EADDRINUSE);
		}
		if (IS_ERR(socket)) {
			softib_udp_stop_listening(listener);
			return PTR_ERR(socket);
		}
		socket->has_listener = true;
		listener->sockets[family] = socket;
	}
	listener->port = port;
	return 0;
}

void softib_udp_stop_listening(struct softib_udp_listener *listener)
{
	for (int family = 0; family < FAMILIES && listener->sockets[family]; family++) {
		listener->sockets[family]->has_listener = false;
		softib_udp_socket_put(listener->sockets[family]);
	}
	*listener = (struct softib_udp_listener){};
}

struct softib_endpoint *softib_udp_listener_endpoint(const struct softib_udp_listener *listener)
{
	const struct softib_udp_peer any = {
		.local_port = listener->port,
		.mtu = SOFTIB_MAX_FRAME,
	};

	return create(sock_net(listener->sockets[IPV4]->socket->sk), &any, listener->sockets);
}
