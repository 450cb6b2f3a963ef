// SPDX-License-Identifier: GPL-2.0
/*
 * The netlink dump of port state that hardware does not expose: each VL's credits and buffers, what
 * the SM has configured, and what the cable has found wrong.
 */
#include <linux/etherdevice.h>
#include <rdma/ib_mad.h>

#include "fabric/netlink/netlink.h"

/* Most VLs and P_Key entries are unused, so the arrays are sent without their trailing zeros. */
static bool put_blocks(struct sk_buff *skb, int type, const u32 *blocks)
{
	int count = SOFTIB_DATA_VLS;

	while (count && !blocks[count - 1])
		count--;
	return count && nla_put(skb, type, count * sizeof(*blocks), blocks);
}

static bool put_pkeys(struct sk_buff *skb, const struct softib_port *port)
{
	int count = port->addr.pkey_count;

	while (count && !port->addr.pkeys[count - 1])
		count--;
	return nla_put(skb, SOFTIB_STATUS_A_PKEYS, count * sizeof(u16), port->addr.pkeys);
}

static bool put_lanes(struct sk_buff *skb, const struct softib_port *port)
{
	u32 credits[SOFTIB_DATA_VLS], sent[SOFTIB_DATA_VLS];
	u32 received[SOFTIB_DATA_VLS], held[SOFTIB_DATA_VLS];
	u16 all = BIT(SOFTIB_DATA_VLS) - 1;

	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
		const struct softib_lane *lane = &port->lanes.lane[vl];
		bool has_credit = softib_before(lane->fctbs, lane->fccl) &&
				  !((port->lanes.withheld | port->lanes.without_credits) & BIT(vl));

		credits[vl] = has_credit ? lane->fccl - lane->fctbs : 0;
		sent[vl] = lane->fctbs;
		received[vl] = lane->abr;
		held[vl] = lane->held_blocks;
	}
	return nla_put_u32(skb, SOFTIB_STATUS_A_DATA_VLS, port->data_vls) ||
	       nla_put_u32(skb, SOFTIB_STATUS_A_WEIGHTED, softib_port_weighted_vls(port) & all) ||
	       nla_put_u32(skb, SOFTIB_STATUS_A_WAITING, port->tx.waiting_lanes & all) ||
	       nla_put_u32(skb, SOFTIB_STATUS_A_CREDITED, port->lanes.credited & all) ||
	       put_blocks(skb, SOFTIB_STATUS_A_CREDITS, credits) ||
	       put_blocks(skb, SOFTIB_STATUS_A_SENT, sent) ||
	       put_blocks(skb, SOFTIB_STATUS_A_RECEIVED, received) ||
	       put_blocks(skb, SOFTIB_STATUS_A_HELD, held);
}

static bool put_management(struct sk_buff *skb, const struct softib_managed_node *mgmt,
			   const struct softib_managed_port *managed)
{
	const struct softib_managed_port *end_port = mgmt->port0 ?: managed;
	const struct softib_port *port = managed->port;

	return softib_put_flag(skb, SOFTIB_STATUS_A_UNMANAGED,
			       !port->is_roce && !end_port->sm_lid) ||
	       nla_put_u32(skb, SOFTIB_STATUS_A_SM_LID, end_port->sm_lid) ||
	       softib_put_flag(skb, SOFTIB_STATUS_A_IS_SM, end_port->capabilities & IB_PORT_SM) ||
	       softib_put_flag(skb, SOFTIB_STATUS_A_ENFORCES,
			       managed->enforces_inbound || managed->enforces_outbound) ||
	       put_pkeys(skb, port) ||
	       (!mgmt->forwarding &&
		nla_put(skb, SOFTIB_STATUS_A_SL_TO_VL, SOFTIB_SLS, port->qos.sl_to_vl));
}

static bool put_master(struct sk_buff *skb, struct net_device *netdev)
{
	struct net_device *master;
	char name[IFNAMSIZ] = "";

	rcu_read_lock();
	master = softib_netdev_master(netdev);
	if (master)
		strscpy(name, master->name, sizeof(name));
	rcu_read_unlock();
	return *name && nla_put_string(skb, SOFTIB_STATUS_A_MASTER, name);
}

static bool put_hint(struct sk_buff *skb, const struct softib_remote_cable *remote)
{
	struct net_device *netdev = remote->segment ? softib_segment_netdev(remote->segment) : NULL;
	enum softib_hint kind = softib_cable_current_hint(&remote->cable);
	u64 value = remote->cable.hint.value;

	/* The cable does not know its own address, and so cannot tell these two apart. */
	if (kind == SOFTIB_HINT_SAME_GUID && netdev &&
	    !memcmp(remote->cable.hint.source.bytes, netdev->dev_addr, ETH_ALEN)) {
		kind = SOFTIB_HINT_SAME_MAC;
		value = ether_addr_to_u64(netdev->dev_addr);
	}
	return (netdev && put_master(skb, netdev)) ||
	       (kind && (nla_put_u32(skb, SOFTIB_STATUS_A_HINT, kind) ||
			 nla_put_u64_64bit(skb, SOFTIB_STATUS_A_HINT_VALUE, value,
					   SOFTIB_STATUS_A_PAD)));
}

/* Bit errors rule out widths too, but those show as a fault. */
static bool put_mem_hint(struct sk_buff *skb, const struct softib_port *port)
{
	const struct softib_port *far_end = port->peer ? NULL : softib_mem_cable_far_end(port);

	return far_end && !port->phys.rates.failed && !far_end->phys.rates.failed &&
	       !softib_rates_common(softib_rates_offer(port), softib_rates_offer(far_end)) &&
	       nla_put_u32(skb, SOFTIB_STATUS_A_HINT, SOFTIB_HINT_NO_RATE);
}

static bool put_rdma_device(struct sk_buff *skb, const struct softib_device *device)
{
	return nla_put_u8(skb, SOFTIB_A_STRICT, device->is_strict) ||
	       softib_put_flag(skb, SOFTIB_A_INACCESSIBLE,
			       !rdma_dev_access_netns(&device->ibdev, sock_net(skb->sk)));
}

static bool put_status(struct softib_dump *dump, const void *item)
{
	const struct softib_nl_target *target = &dump->target;
	const struct softib_managed_port *managed = item;
	struct softib_port *port = managed->port;
	struct softib_remote_cable *remote = softib_cable_slot(target->node, port->number)->remote;
	struct sk_buff *skb = dump->skb;
	struct nlattr *nest;

	if (nla_put_u8(skb, SOFTIB_A_PORT, port->number) ||
	    nla_put_u8(skb, SOFTIB_A_STATE, port->state) || softib_put_counters(skb, port, false) ||
	    (target->node->device && put_rdma_device(skb, target->node->device)) ||
	    (port->is_roce && softib_put_netdev(skb, target->node->device->roce->netdev)))
		return true;
	nest = nla_nest_start(skb, SOFTIB_A_STATUS);
	if (!nest || put_lanes(skb, port) || put_management(skb, target->node->managed, managed) ||
	    softib_put_flag(skb, SOFTIB_STATUS_A_ROCE, port->is_roce) ||
	    softib_put_flag(skb, SOFTIB_STATUS_A_FAULTY, port->faults && port->faults->count) ||
	    (remote ? put_hint(skb, remote) : put_mem_hint(skb, port)))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

static int show_status(struct softib_dump *dump)
{
	return softib_dump_ports(dump, put_status);
}

int softib_nl_status_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return softib_dump_nodes(skb, cb, show_status);
}
