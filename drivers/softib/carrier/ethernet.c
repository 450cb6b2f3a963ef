// SPDX-License-Identifier: GPL-2.0
#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>

#include "carrier/ethernet.h"
#include "engine/runner.h"

/* Twice a cable's window, and some for its status frames. */
#define MAX_BACKLOG	576

/* Those that are open, under RTNL. */
static LIST_HEAD(ethernets);

static struct softib_ethernet *ethernet_of(struct softib_carrier *carrier)
{
	return container_of(carrier, struct softib_ethernet, carrier);
}

static struct softib_frame *frame_of(struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct softib_frame) > sizeof(skb->cb));
	return (struct softib_frame *)skb->cb;
}

static struct sk_buff *skb_of(struct softib_frame *frame)
{
	return (void *)frame - offsetof(struct sk_buff, cb);
}

static u32 ethernet_mtu(struct softib_carrier *carrier)
{
	const struct net_device *netdev = ethernet_of(carrier)->netdev;

	return netif_running(netdev) && netif_carrier_ok(netdev) ? READ_ONCE(netdev->mtu) : 0;
}

static struct softib_frame *ethernet_alloc(struct softib_carrier *carrier, u32 size)
{
	struct net_device *netdev = ethernet_of(carrier)->netdev;
	u32 headroom = LL_RESERVED_SPACE(netdev);
	struct sk_buff *skb;

	skb = alloc_skb_fclone(headroom + size + netdev->needed_tailroom,
			       GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;
	skb_reserve(skb, headroom);
	frame_of(skb)->data = skb->data;
	return frame_of(skb);
}

static void ethernet_free(struct softib_carrier *carrier, struct softib_frame *frame)
{
	consume_skb(skb_of(frame));
}

static void transmit(struct net_device *netdev, struct sk_buff *skb,
		     const struct softib_station *to)
{
	memset(skb->cb, 0, sizeof(struct softib_frame));
	skb->dev = netdev;
	skb->protocol = htons(ETH_P_802_EX1);
	skb_reset_network_header(skb);
	if (dev_hard_header(skb, netdev, ETH_P_802_EX1, to ? to->bytes : netdev->broadcast,
			    NULL, skb->len) < 0)
		kfree_skb(skb);
	else
		dev_queue_xmit(skb);
}

static void ethernet_send(struct softib_carrier *carrier, struct softib_frame *frame,
			  const struct softib_station *to)
{
	skb_put(skb_of(frame), frame->len);
	transmit(ethernet_of(carrier)->netdev, skb_of(frame), to);
}

static void ethernet_send_kept(struct softib_carrier *carrier, struct softib_frame *frame,
			       const struct softib_station *to)
{
	struct sk_buff *skb = skb_of(frame);

	skb_put(skb, frame->len);
	/* The clone may write its headers in front of the frame, without a copy. */
	__skb_header_release(skb);
	skb = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
	if (skb)
		transmit(ethernet_of(carrier)->netdev, skb, to);
}

static struct softib_frame *ethernet_receive(struct softib_carrier *carrier)
{
	struct softib_ethernet *ethernet = ethernet_of(carrier);
	struct sk_buff *skb;

	if (skb_queue_empty(&ethernet->taken) && !skb_queue_empty_lockless(&ethernet->arrived)) {
		spin_lock(&ethernet->arrived.lock);
		skb_queue_splice_init(&ethernet->arrived, &ethernet->taken);
		spin_unlock(&ethernet->arrived.lock);
	}
	skb = __skb_dequeue(&ethernet->taken);
	return skb ? frame_of(skb) : NULL;
}

static u32 ethernet_take_overruns(struct softib_carrier *carrier)
{
	atomic_t *overruns = &ethernet_of(carrier)->overruns;

	return atomic_read(overruns) ? atomic_xchg(overruns, 0) : 0;
}

static const struct softib_carrier_ops ethernet_ops = {
	.mtu = ethernet_mtu,
	.alloc = ethernet_alloc,
	.free = ethernet_free,
	.send = ethernet_send,
	.send_kept = ethernet_send_kept,
	.receive = ethernet_receive,
	.take_overruns = ethernet_take_overruns,
};

static bool enqueue(struct softib_ethernet *ethernet, struct sk_buff *skb)
{
	struct softib_frame *frame = frame_of(skb);

	if (skb_queue_len_lockless(&ethernet->arrived) >= MAX_BACKLOG || skb_linearize(skb))
		return false;
	/* A sender on this host must not wait for a frame that is kept here. */
	skb_orphan(skb);
	frame->data = skb->data;
	frame->len = skb->len;
	memcpy(frame->source.bytes, eth_hdr(skb)->h_source, ETH_ALEN);
	spin_lock(&ethernet->arrived.lock);
	__skb_queue_tail(&ethernet->arrived, skb);
	spin_unlock(&ethernet->arrived.lock);
	return true;
}

static int hear(struct sk_buff *skb, struct net_device *netdev, struct packet_type *type,
		struct net_device *original)
{
	struct softib_ethernet *ethernet = container_of(type, struct softib_ethernet, packet_type);

	/* Frames of the VLANs and bridges above the netdev show up here too. */
	if (netdev != type->dev || skb->pkt_type == PACKET_OTHERHOST) {
		consume_skb(skb);
		return NET_RX_DROP;
	}
	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb || !enqueue(ethernet, skb)) {
		kfree_skb(skb);
		atomic_inc(&ethernet->overruns);
	}
	softib_task_run_soon(ethernet->receiver);
	return NET_RX_SUCCESS;
}

static struct softib_ethernet *find(const struct net_device *netdev)
{
	struct softib_ethernet *ethernet;

	ASSERT_RTNL();
	list_for_each_entry(ethernet, &ethernets, node) {
		if (ethernet->netdev == netdev)
			return ethernet;
	}
	return NULL;
}

static int follow_netdev(struct notifier_block *block, unsigned long event, void *info)
{
	struct softib_ethernet *ethernet = find(netdev_notifier_info_to_dev(info));

	if (!ethernet)
		return NOTIFY_DONE;
	if (event == NETDEV_UNREGISTER)
		ethernet->gone(ethernet);
	else if (ethernet->packet_type.dev)
		softib_task_run_soon(ethernet->receiver);
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = follow_netdev };

int softib_ethernet_init(void)
{
	return register_netdevice_notifier(&notifier);
}

void softib_ethernet_exit(void)
{
	unregister_netdevice_notifier(&notifier);
}

int softib_ethernet_open(struct softib_ethernet *ethernet, struct net_device *netdev)
{
	int err = 0;

	rtnl_lock();
	if (find(netdev)) {
		err = -EBUSY;
	} else {
		ethernet->carrier.ops = &ethernet_ops;
		ethernet->netdev = netdev;
		netdev_hold(netdev, &ethernet->tracker, GFP_KERNEL);
		skb_queue_head_init(&ethernet->arrived);
		__skb_queue_head_init(&ethernet->taken);
		list_add(&ethernet->node, &ethernets);
	}
	rtnl_unlock();
	return err;
}

void softib_ethernet_listen(struct softib_ethernet *ethernet)
{
	rtnl_lock();
	ethernet->packet_type.type = htons(ETH_P_802_EX1);
	ethernet->packet_type.dev = ethernet->netdev;
	ethernet->packet_type.func = hear;
	dev_add_pack(&ethernet->packet_type);
	rtnl_unlock();
	/* The link may have changed while nobody was told. */
	softib_task_run_now(ethernet->receiver);
}

void softib_ethernet_deafen(struct softib_ethernet *ethernet)
{
	rtnl_lock();
	dev_remove_pack(&ethernet->packet_type);
	ethernet->packet_type.dev = NULL;
	rtnl_unlock();
}

void softib_ethernet_close(struct softib_ethernet *ethernet)
{
	rtnl_lock();
	list_del(&ethernet->node);
	rtnl_unlock();
	__skb_queue_purge(&ethernet->arrived);
	__skb_queue_purge(&ethernet->taken);
	netdev_put(ethernet->netdev, &ethernet->tracker);
}
