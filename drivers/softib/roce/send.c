// SPDX-License-Identifier: GPL-2.0
/*
 * RoCE's send path. As with a hardware NIC, the RDMA core has already resolved the next hop's MAC
 * address, and packets go straight to the netdev, bypassing routing and netfilter.
 */
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <net/sock.h>

#include "roce/roce.h"

#define BURST		64
/* The limit on bytes queued in the netdev. More would only be delayed or dropped there. */
#define MAX_QUEUED	(1024 * 1024)
#define QUEUE_POLL	(200 * NSEC_PER_USEC)

struct tx_cb {
	struct softib_ethernet ethernet;
	u8 sl;
};

static const u16 ether_types[] = {
	[SOFTIB_FRAMING_ROCE_V1] = ETH_P_IBOE,
	[SOFTIB_FRAMING_IPV4] = ETH_P_IP,
	[SOFTIB_FRAMING_IPV6] = ETH_P_IPV6,
};

bool softib_roce_reserve(struct softib_link *link)
{
	struct softib_roce *roce = softib_roce_of(link);

	roce->is_blocked = sk_wmem_alloc_get(roce->tx_socket->sk) >= MAX_QUEUED;
	return !roce->is_blocked;
}

/*
 * Tags @skb with the SL as its priority, and redirects it to the real netdev. The VLAN netdev would
 * choose the priority itself.
 */
static void tag(struct sk_buff *skb, struct net_device *vlan, u8 sl)
{
	struct net_device *real = vlan_dev_real_dev(vlan);

	if (dev_get_iflink(vlan) != real->ifindex || !netif_running(vlan))
		return;
	skb->dev = real;
	__vlan_hwaccel_put_tag(skb, vlan_dev_vlan_proto(vlan),
			       vlan_dev_vlan_id(vlan) | (sl & 7) << VLAN_PRIO_SHIFT);
}

/* The path's netdev may have been removed, and its index reused by a netdev of another type. */
static struct net_device *find_netdev(const struct softib_roce *roce, int ifindex)
{
	struct net_device *netdev = dev_get_by_index_rcu(roce->net, ifindex);

	return netdev && netdev->type == ARPHRD_ETHER ? netdev : NULL;
}

static void transmit(struct softib_roce *roce, struct sk_buff *skb)
{
	const struct tx_cb tx_cb = *(struct tx_cb *)skb->cb;
	struct net_device *netdev = find_netdev(roce, tx_cb.ethernet.ifindex);
	u16 type = ether_types[tx_cb.ethernet.framing];

	if (!netdev || skb_headlen(skb) > READ_ONCE(netdev->mtu)) {
		softib_port_drop(roce->port, netdev ? SOFTIB_DROP_MTU : SOFTIB_DROP_TX);
		kfree_skb(skb);
		return;
	}
	memset(skb->cb, 0, sizeof(tx_cb));
	if (skb_is_nonlinear(skb))
		softib_gso_finalize(skb, tx_cb.ethernet.framing);
	skb->dev = netdev;
	skb->protocol = htons(type);
	skb->priority = tx_cb.sl;
	skb_set_hash(skb, tx_cb.ethernet.source_port, PKT_HASH_TYPE_L4);
	if (is_vlan_dev(netdev))
		tag(skb, netdev, tx_cb.sl);
	if (dev_hard_header(skb, skb->dev, type, tx_cb.ethernet.dest_mac, netdev->dev_addr,
			    skb->len) < 0) {
		softib_port_drop(roce->port, SOFTIB_DROP_TX);
		kfree_skb(skb);
		return;
	}
	softib_count(roce->port, SOFTIB_TX_FRAMES);
	dev_queue_xmit(skb);
}

static void send_burst(struct softib_roce *roce)
{
	struct sk_buff *skb;

	rcu_read_lock();
	while ((skb = __skb_dequeue(&roce->burst)))
		transmit(roce, skb);
	rcu_read_unlock();
	roce->burst_packets = 0;
}

/* Batches only if the netdev segments UDP itself: software GSO costs more than batching saves. */
static bool append_to_last(struct softib_roce *roce, const struct softib_packet *packet)
{
	struct sk_buff *skb = skb_peek_tail(&roce->burst);
	const struct tx_cb *last;

	if (!skb || !(READ_ONCE(roce->netdev->features) & NETIF_F_GSO_UDP_L4) ||
	    packet->ethernet.framing == SOFTIB_FRAMING_ROCE_V1)
		return false;
	last = (struct tx_cb *)skb->cb;
	return last->sl == packet->sl && last->ethernet.ifindex == packet->ethernet.ifindex &&
	       ether_addr_equal_unaligned(last->ethernet.dest_mac, packet->ethernet.dest_mac) &&
	       softib_gso_append(roce, skb, packet);
}

void softib_roce_write(struct softib_link *link, const struct softib_packet *packet)
{
	struct softib_roce *roce = softib_roce_of(link);
	u32 headroom = LL_RESERVED_SPACE_EXTRA(roce->netdev, 2 * VLAN_HLEN);
	struct sk_buff *skb;

	roce->burst_packets++;
	if (append_to_last(roce, packet))
		return;
	skb = alloc_skb(headroom + packet->length + roce->netdev->needed_tailroom,
			GFP_ATOMIC | __GFP_NOWARN);
	if (!skb) {
		softib_port_drop(roce->port, SOFTIB_DROP_NO_MEMORY);
		return;
	}
	skb_reserve(skb, headroom);
	skb_reset_network_header(skb);
	softib_packet_write(packet, skb_put(skb, packet->length));
	*(struct tx_cb *)skb->cb = (struct tx_cb){ packet->ethernet, packet->sl };
	skb_set_owner_w(skb, roce->tx_socket->sk);
	__skb_queue_tail(&roce->burst, skb);
}

u64 softib_roce_send(struct softib_roce *roce)
{
	struct softib_engine *engine = roce->port->engine;

	roce->is_blocked = false;
	softib_port_send(roce->port);
	/* A turn that has used up its budget is followed by another, so a short burst can wait. */
	if (engine->budget > 0 || roce->burst_packets >= BURST)
		send_burst(roce);
	return roce->is_blocked ? engine->now + QUEUE_POLL : SOFTIB_NEVER;
}
