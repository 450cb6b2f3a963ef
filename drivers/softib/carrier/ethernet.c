// SPDX-License-Identifier: GPL-2.0
/* The Ethernet carrier: sends and receives cables' frames on a netdev, and follows its state. */
#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>

#include "carrier/ethernet.h"
#include "engine/runner.h"

/* The time that the cables between a netdev's own endpoints have to follow its new address. */
#define OLD_ADDRESS_TIME	(10 * HZ)

/*
 * No NIC can segment a cable's frames. Only software devices, such as veth and bridges, accept this
 * type. Before any other device the stack calls gso_segment() below.
 */
#define BATCH_GSO_TYPE		SKB_GSO_FRAGLIST

struct softib_segment {
	struct list_head node;
	struct packet_type packet_type;
	netdevice_tracker tracker;
	struct list_head endpoints;		/* those that receive; changed under RTNL */
	struct softib_task *watcher;	/* see softib_segment_watch(); under RTNL */
	unsigned int users;
	bool gone;
	bool has_master;
	u64 address;			/* the netdev's, as of its last event */
	u64 old_address;		/* still this host's own until @old_until, in jiffies */
	unsigned long old_until;
};

struct ethernet_endpoint {
	struct softib_endpoint endpoint;
	struct softib_segment *segment;
	struct list_head node;		/* in the segment's endpoints, under RCU */
};

static const struct softib_ethernet_user *ethernet_user;
/* All segments. Protected by RTNL. */
static LIST_HEAD(segments);

static struct ethernet_endpoint *ethernet_of(struct softib_endpoint *endpoint)
{
	return container_of(endpoint, struct ethernet_endpoint, endpoint);
}

static struct softib_segment *segment_of(struct softib_endpoint *endpoint)
{
	return ethernet_of(endpoint)->segment;
}

/* A VRF is a master too, but takes only IP packets. */
struct net_device *softib_netdev_master(struct net_device *netdev)
{
	struct net_device *master = netdev_master_upper_dev_get_rcu(netdev);

	return master && !netif_is_l3_master(master) ? master : NULL;
}

struct net_device *softib_segment_netdev(const struct softib_segment *segment)
{
	return segment->packet_type.dev;
}

bool softib_segment_is_gone(const struct softib_segment *segment)
{
	return READ_ONCE(segment->gone);
}

void softib_segment_watch(struct softib_segment *segment, struct softib_task *task)
{
	rtnl_lock();
	segment->watcher = task;
	rtnl_unlock();
}

/*
 * Consumes @skb, and delivers it to the endpoint that has its channel, or to all endpoints for
 * SOFTIB_EVERY_CHANNEL, but never to @sender. A frame that matches none goes to the first.
 */
static void distribute(struct softib_segment *segment, struct sk_buff *skb, const u8 *source,
		       const struct softib_endpoint *sender)
{
	struct softib_endpoint *chosen = NULL;
	struct softib_carrier_addr addr = {};
	struct ethernet_endpoint *each;
	u32 channel;

	memcpy(addr.bytes, source, ETH_ALEN);
	channel = softib_endpoint_prepare(skb, &addr, ethernet_user->channel_of);
	rcu_read_lock();
	list_for_each_entry_rcu(each, &segment->endpoints, node) {
		struct softib_endpoint *endpoint = &each->endpoint;

		if (endpoint == sender)
			continue;
		if (chosen && channel == SOFTIB_EVERY_CHANNEL)
			softib_rx_queue_deliver(&endpoint->rx_queue,
						skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN));
		else if (!chosen || channel == READ_ONCE(endpoint->carrier.channel))
			chosen = endpoint;
	}
	if (chosen)
		softib_rx_queue_deliver(&chosen->rx_queue, skb);
	else
		consume_skb(skb);
	rcu_read_unlock();
}

static int rcv(struct sk_buff *skb, struct net_device *netdev, struct packet_type *type,
	       struct net_device *original)
{
	/*
	 * Frames of the VLANs and bridges above the netdev show up here too. A batch is taken only
	 * from this kernel, since one frame of a forged batch could hold all of its memory.
	 */
	if (netdev != type->dev || skb->pkt_type == PACKET_OTHERHOST ||
	    (skb_shinfo(skb)->gso_type & SKB_GSO_DODGY)) {
		consume_skb(skb);
		return NET_RX_DROP;
	}
	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb)
		return NET_RX_DROP;
	distribute(container_of(type, struct softib_segment, packet_type), skb,
		   eth_hdr(skb)->h_source, NULL);
	return NET_RX_SUCCESS;
}

static struct net_device *ethernet_netdev(struct softib_endpoint *endpoint)
{
	return softib_segment_netdev(segment_of(endpoint));
}

static u32 ethernet_mtu(struct softib_endpoint *endpoint)
{
	const struct net_device *netdev = ethernet_netdev(endpoint);

	if (!netif_running(netdev) || !netif_carrier_ok(netdev) ||
	    READ_ONCE(segment_of(endpoint)->has_master))
		return 0;
	return READ_ONCE(netdev->mtu);
}

static bool was_own_address(const struct softib_segment *segment, const u8 *address)
{
	return READ_ONCE(segment->old_address) == ether_addr_to_u64(address) &&
	       time_before(jiffies, READ_ONCE(segment->old_until));
}

/* A netdev does not receive its own frames, so those for its other endpoints loop back here. */
static void ethernet_transmit(struct softib_endpoint *endpoint, struct sk_buff *skb,
			      const struct softib_carrier_addr *to)
{
	struct softib_segment *segment = segment_of(endpoint);
	struct net_device *netdev = softib_segment_netdev(segment);
	struct sk_buff *own = NULL;

	if (to && !memcmp(to->bytes, netdev->dev_addr, ETH_ALEN))
		own = skb;
	else if (!to || unlikely(was_own_address(segment, to->bytes)))
		own = pskb_copy(skb, GFP_ATOMIC | __GFP_NOWARN);
	if (own)
		distribute(segment, own, netdev->dev_addr, endpoint);
	if (own == skb)
		return;

	skb->dev = netdev;
	skb->protocol = htons(ETH_P_802_EX1);
	skb_reset_network_header(skb);
	if (skb_is_gso(skb)) {
		skb_shinfo(skb)->gso_type = BATCH_GSO_TYPE;
		/* Tunnels and NAT expect this of a GSO sk_buff. No segment keeps it. */
		skb->ip_summed = CHECKSUM_PARTIAL;
		skb->csum_start = skb_headroom(skb);
		skb->csum_offset = 0;
		skb_reset_transport_header(skb);
	}
	if (dev_hard_header(skb, netdev, ETH_P_802_EX1, to ? to->bytes : netdev->broadcast,
			    NULL, skb->len) < 0)
		kfree_skb(skb);
	else
		dev_queue_xmit(skb);
}

static void ethernet_start_rx(struct softib_endpoint *endpoint)
{
	rtnl_lock();
	list_add_tail_rcu(&ethernet_of(endpoint)->node, &segment_of(endpoint)->endpoints);
	rtnl_unlock();
}

static void ethernet_stop_rx(struct softib_endpoint *endpoint)
{
	rtnl_lock();
	list_del_rcu(&ethernet_of(endpoint)->node);
	rtnl_unlock();
	synchronize_rcu_expedited();
}

static void ethernet_close(struct softib_endpoint *endpoint)
{
	softib_endpoint_destroy(endpoint);
	softib_segment_put(segment_of(endpoint));
	kfree(ethernet_of(endpoint));
}

static const struct softib_medium_ops ethernet_ops = {
	.mtu = ethernet_mtu,
	.transmit = ethernet_transmit,
	.netdev = ethernet_netdev,
	.start_rx = ethernet_start_rx,
	.stop_rx = ethernet_stop_rx,
	.close = ethernet_close,
};

struct softib_endpoint *softib_segment_endpoint(struct softib_segment *segment)
{
	struct net_device *netdev = softib_segment_netdev(segment);
	struct ethernet_endpoint *own = kzalloc(sizeof(*own), GFP_KERNEL);

	if (!own || softib_endpoint_init(&own->endpoint, &ethernet_ops)) {
		kfree(own);
		return NULL;
	}
	own->segment = softib_segment_hold(segment);
	own->endpoint.headroom = LL_RESERVED_SPACE(netdev);
	own->endpoint.tailroom = netdev->needed_tailroom;
	return &own->endpoint;
}

static struct softib_segment *find(const struct net_device *netdev)
{
	struct softib_segment *segment;

	ASSERT_RTNL();
	list_for_each_entry(segment, &segments, node) {
		if (softib_segment_netdev(segment) == netdev && !segment->gone)
			return segment;
	}
	return NULL;
}

static void follow_master(struct softib_segment *segment)
{
	struct net_device *netdev = softib_segment_netdev(segment), *master;

	rcu_read_lock();
	master = softib_netdev_master(netdev);
	if (master && !segment->has_master && !list_empty(&segment->endpoints))
		pr_info("%s is a port of %s: use %s\n", netdev->name, master->name, master->name);
	WRITE_ONCE(segment->has_master, master);
	rcu_read_unlock();
}

static void follow_address(struct softib_segment *segment)
{
	u64 address = ether_addr_to_u64(softib_segment_netdev(segment)->dev_addr);
	struct ethernet_endpoint *each;

	if (address == segment->address)
		return;
	WRITE_ONCE(segment->old_until, jiffies + OLD_ADDRESS_TIME);
	WRITE_ONCE(segment->old_address, segment->address);
	segment->address = address;
	list_for_each_entry(each, &segment->endpoints, node) {
		struct softib_carrier *carrier = &each->endpoint.carrier;

		WRITE_ONCE(carrier->address_changes, carrier->address_changes + 1);
	}
}

static struct softib_segment *create(struct net_device *netdev)
{
	struct softib_segment *segment = kzalloc(sizeof(*segment), GFP_KERNEL);

	if (!segment)
		return NULL;
	netdev_hold(netdev, &segment->tracker, GFP_KERNEL);
	INIT_LIST_HEAD(&segment->endpoints);
	segment->packet_type.type = htons(ETH_P_802_EX1);
	segment->packet_type.dev = netdev;
	segment->packet_type.func = rcv;
	follow_master(segment);
	follow_address(segment);
	dev_add_pack(&segment->packet_type);
	list_add(&segment->node, &segments);
	return segment;
}

struct softib_segment *softib_segment_get(struct net_device *netdev)
{
	struct softib_segment *segment;

	rtnl_lock();
	segment = find(netdev) ?: create(netdev);
	rtnl_unlock();
	return segment ? softib_segment_hold(segment) : NULL;
}

struct softib_segment *softib_segment_hold(struct softib_segment *segment)
{
	segment->users++;
	return segment;
}

void softib_segment_put(struct softib_segment *segment)
{
	if (--segment->users)
		return;
	rtnl_lock();
	list_del(&segment->node);
	dev_remove_pack(&segment->packet_type);
	rtnl_unlock();
	netdev_put(softib_segment_netdev(segment), &segment->tracker);
	kfree(segment);
}

/*
 * The netdev notifier. A segment that was created while its netdev was being unregistered is not
 * missed, because the kernel repeats NETDEV_UNREGISTER while the netdev is held.
 */
static int follow_netdev(struct notifier_block *block, unsigned long event, void *info)
{
	struct softib_segment *segment = find(netdev_notifier_info_to_dev(info));
	struct ethernet_endpoint *each;

	if (!segment)
		return NOTIFY_DONE;
	/*
	 * Refuse a change of type, such as a bond makes for its first slave: frames have headroom
	 * only for an Ethernet header.
	 */
	if (event == NETDEV_PRE_TYPE_CHANGE)
		return NOTIFY_BAD;
	follow_master(segment);
	follow_address(segment);
	list_for_each_entry(each, &segment->endpoints, node)
		softib_task_run_soon(each->endpoint.rx_queue.receiver);
	if (segment->watcher)
		softib_task_run_soon(segment->watcher);
	if (event == NETDEV_UNREGISTER) {
		WRITE_ONCE(segment->gone, true);
		ethernet_user->segment_gone();
	}
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = follow_netdev };

/* Each frame has its own header, so a segment needs only a copy of the Ethernet header. */
static struct sk_buff *gso_segment(struct sk_buff *skb, netdev_features_t features)
{
	unsigned int type = skb_shinfo(skb)->gso_type;
	struct sk_buff *segments, *next;

	if (!(type & BATCH_GSO_TYPE))
		return ERR_PTR(-EINVAL);
	/* skb_segment() sums the data unless it sees an offload. Only a tunnel uses that sum. */
	features &= ~(NETIF_F_GSO_PARTIAL | NETIF_F_CSUM_MASK);
	segments = skb_segment(skb, type == BATCH_GSO_TYPE ? features | NETIF_F_HW_CSUM : features);
	if (IS_ERR(segments))
		return segments;
	skb_list_walk_safe(segments, skb, next)
		skb->ip_summed = CHECKSUM_NONE;
	return segments;
}

static struct packet_offload offload = {
	.type = cpu_to_be16(ETH_P_802_EX1),
	.priority = 20,		/* after IP's and VLAN's */
	.callbacks.gso_segment = gso_segment,
};

int softib_ethernet_init(const struct softib_ethernet_user *user)
{
	int err;

	ethernet_user = user;
	err = register_netdevice_notifier(&notifier);
	if (!err)
		dev_add_offload(&offload);
	return err;
}

void softib_ethernet_exit(void)
{
	dev_remove_offload(&offload);
	unregister_netdevice_notifier(&notifier);
}
