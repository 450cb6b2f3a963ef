// SPDX-License-Identifier: GPL-2.0
/*
 * RoCE's receive path: takes v2 packets from the UDP socket and v1 packets from the netdev, queues
 * them for the engine, and there parses and delivers them.
 */
#include <linux/if_vlan.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/softib-abi.h>

#include "roce/roce.h"

/* Saved in skb->cb on arrival, because skb->dev may be gone when the engine reads the packet. */
struct rx_cb {
	u16 vlan;
	u8 sl;
	bool is_v1;
};

static struct rx_cb *rx_cb_of(struct sk_buff *skb)
{
	return (struct rx_cb *)skb->cb;
}

static void rcv(struct softib_roce *roce, struct sk_buff *skb)
{
	bool is_tagged = is_vlan_dev(skb->dev);

	*rx_cb_of(skb) = (struct rx_cb){
		.vlan = is_tagged ? SOFTIB_CQE_VLAN | vlan_dev_vlan_id(skb->dev) : 0,
		/* The VLAN's ingress map has set skb->priority from the tag's priority. */
		.sl = is_tagged ? skb->priority & 7 : 0,
		.is_v1 = skb->protocol == htons(ETH_P_IBOE),
	};
	softib_skb_detach(skb);
	softib_rx_queue_deliver(&roce->rx_queue, skb);
}

bool softib_roce_has_gid(struct ib_device *ibdev, const union ib_gid *gid, enum ib_gid_type type,
			 struct net_device *netdev)
{
	const struct ib_gid_attr *attr = rdma_find_gid_by_port(ibdev, gid, type, 1, netdev);

	if (!IS_ERR(attr))
		rdma_put_gid_attr(attr);
	return !IS_ERR(attr);
}

/*
 * Returns false for a UD packet whose destination is neither multicast nor a GID of this port. The
 * IP stack accepts broadcasts, and any address of the host on any netdev. A connected QP compares
 * addresses itself, so only UD packets need the GID table.
 */
static bool is_own_v2(struct softib_roce *roce, struct sk_buff *skb)
{
	u8 copy, *opcode = skb_header_pointer(skb, sizeof(struct softib_udp), 1, &copy);
	struct in6_addr dgid;

	if (!opcode || softib_opcode_service(*opcode) != SOFTIB_UD)
		return true;
	if (skb->protocol == htons(ETH_P_IP))
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, &dgid);
	else
		dgid = ipv6_hdr(skb)->daddr;
	return rdma_is_multicast_addr(&dgid) ||
	       softib_roce_has_gid(roce->ibdev, (union ib_gid *)&dgid, IB_GID_TYPE_ROCE_UDP_ENCAP,
				   skb->dev);
}

/*
 * Returns the RoCE port on @netdev, or else one on a netdev below it: a port also has the addresses
 * of its upper netdevs, such as VLANs.
 */
static struct softib_roce *find_port(struct softib_udp_socket *socket, struct net_device *netdev)
{
	struct softib_roce *below = NULL;
	struct softib_roce_socket *user;

	list_for_each_entry_rcu(user, &socket->receivers, node) {
		if (user->roce->netdev == netdev)
			return user->roce;
		if (netdev_has_upper_dev_all_rcu(user->roce->netdev, netdev))
			below = user->roce;
	}
	return below;
}

int softib_roce_rcv_v2(struct sock *sk, struct sk_buff *skb)
{
	struct softib_udp_socket *socket = rcu_dereference_sk_user_data(sk);
	struct softib_roce *roce = socket ? find_port(socket, skb->dev) : NULL;

	if (roce && is_own_v2(roce, skb)) {
		/* Restore the IP header, because the ICRC covers it. */
		__skb_push(skb, -skb_network_offset(skb));
		rcv(roce, skb);
		return 0;
	}
	kfree_skb(skb);
	if (roce)
		softib_rx_queue_count_loss(&roce->rx_queue, SOFTIB_LOSS_UNKNOWN_PEER);
	return 0;
}

/*
 * RoCE v1 bypasses the IP stack, so this trims Ethernet's padding, and checks that the DGID is
 * multicast or one of the port's.
 */
static bool is_own_v1(struct softib_roce *roce, struct sk_buff *skb)
{
	const struct softib_grh grh = *(struct softib_grh *)skb->data;

	return !pskb_trim(skb, sizeof(grh) + be16_to_cpu(grh.payload_len)) &&
	       (softib_gid_is_multicast(&grh.dgid) ||
		softib_roce_has_gid(roce->ibdev, (void *)&grh.dgid, IB_GID_TYPE_ROCE, skb->dev));
}

int softib_roce_rcv_v1(struct sk_buff *skb, struct net_device *netdev, struct packet_type *type,
		       struct net_device *original)
{
	struct softib_roce *roce = container_of(type, struct softib_roce, v1);

	if (skb->pkt_type == PACKET_OTHERHOST) {
		consume_skb(skb);
		return NET_RX_DROP;
	}
	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb)
		return NET_RX_DROP;
	/* A packet that is too short for a GRH is queued anyway, for the parser to count. */
	if (pskb_may_pull(skb, sizeof(struct softib_grh)) && !is_own_v1(roce, skb)) {
		kfree_skb(skb);
		softib_rx_queue_count_loss(&roce->rx_queue, SOFTIB_LOSS_UNKNOWN_PEER);
		return NET_RX_DROP;
	}
	rcv(roce, skb);
	return NET_RX_SUCCESS;
}

/*
 * Returns the address of the paged data of @skb, if that is a single fragment that can be read in
 * place. Otherwise returns NULL.
 */
static void *only_fragment(const struct sk_buff *skb)
{
	const struct skb_shared_info *shared = skb_shinfo(skb);

	if (IS_ENABLED(CONFIG_HIGHMEM) || shared->nr_frags != 1 ||
	    skb_frag_size(shared->frags) != skb->data_len || skb_has_shared_frag(skb))
		return NULL;
	return skb_frag_address_safe(shared->frags);
}

/* Describes the bytes of @skb in @spans. Returns the number of spans, or zero if out of memory. */
static u32 find_spans(struct sk_buff *skb, struct kvec spans[2])
{
	spans[1] = (struct kvec){ only_fragment(skb), skb->data_len };
	if (!spans[1].iov_base && skb_linearize(skb))
		return 0;
	spans[0] = (struct kvec){ skb->data, skb_headlen(skb) };
	return spans[1].iov_base ? 2 : 1;
}

static void read_frame(struct softib_roce *roce, struct sk_buff *skb)
{
	const struct rx_cb *rx_cb = rx_cb_of(skb);
	struct softib_packet *packet = &roce->packet;
	enum softib_parse_result result;
	struct kvec spans[2];
	u32 count = find_spans(skb, spans);

	softib_count(roce->port, SOFTIB_RX_FRAMES);
	if (!count) {
		softib_port_drop(roce->port, SOFTIB_DROP_NO_MEMORY);
		return;
	}
	result = rx_cb->is_v1 ? softib_parse_roce_v1(packet, spans, count) :
				   softib_parse_roce_v2(packet, spans, count);
	if (result) {
		softib_port_drop_malformed(roce->port, result);
		return;
	}
	packet->sl = rx_cb->sl;
	packet->ethernet.vlan = rx_cb->vlan;
	softib_port_deliver(roce->port, packet);
}

void softib_roce_receive(struct softib_task *task)
{
	struct softib_roce *roce = container_of(task, struct softib_roce, receiver);
	struct sk_buff *skb;

	softib_port_drop_many(roce->port, SOFTIB_DROP_FRAME_BACKLOG,
			      softib_rx_queue_take_losses(&roce->rx_queue, SOFTIB_LOSS_BACKLOG));
	softib_port_drop_many(roce->port, SOFTIB_DROP_ADDRESS,
			      softib_rx_queue_take_losses(&roce->rx_queue,
							  SOFTIB_LOSS_UNKNOWN_PEER));
	while (task->engine->budget > 0 && (skb = softib_rx_queue_take(&roce->rx_queue))) {
		softib_engine_spend(task->engine, skb->len);
		read_frame(roce, skb);
		napi_consume_skb(skb, NAPI_POLL_WEIGHT);
	}
}
