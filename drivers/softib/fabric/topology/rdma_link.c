// SPDX-License-Identifier: GPL-2.0
/*
 * `rdma link add`. The type softib is an HCA with one port, cabled over a netdev or, on `lo`, to a
 * local switch. The type softib_roce is a RoCE device.
 */
#include <linux/if_arp.h>
#include <net/addrconf.h>
#include <rdma/rdma_netlink.h>

#include "fabric/topology/topology.h"

#define LOCAL_SWITCH		"local"
#define LOCAL_SWITCH_PORTS	64

/* A netdev may carry one softib device and one softib_roce device. */
static int check_unused(struct softib_net *snet, const struct net_device *netdev, bool is_roce,
			struct netlink_ext_ack *extack)
{
	struct softib_node *node;
	unsigned long index;

	xa_for_each(&snet->nodes, index, node) {
		if (!node->segment || node->is_roce != is_roce ||
		    softib_segment_netdev(node->segment) != netdev)
			continue;
		if (is_roce)
			return softib_refuse(extack, -EBUSY,
					     "it already carries a softib_roce device");
		return softib_refuse(extack, -EBUSY, "it already carries a softib device");
	}
	return 0;
}

static int cable_to_local_switch(struct softib_node *hca, struct netlink_ext_ack *extack)
{
	const struct softib_node_spec spec = {
		.name = LOCAL_SWITCH,
		.type = SOFTIB_NODE_SWITCH,
		.port_count = LOCAL_SWITCH_PORTS,
	};
	struct softib_node *sw = softib_node_find(hca->snet, LOCAL_SWITCH, false);
	const struct softib_rate_change any_rate = {};
	u8 hca_port = 1, switch_port = 0;

	if (!sw) {
		/* A switch is not an RDMA device, so the topology lock stays held. */
		sw = softib_node_add(hca->snet, &spec, extack);
		if (IS_ERR(sw))
			return PTR_ERR(sw);
		sw->automatic = true;
	}
	if (sw->managed->type != SOFTIB_NODE_SWITCH)
		return softib_refuse(extack, -EEXIST, "the name 'local' is needed for the switch");
	if (softib_cable_in_memory(hca, &hca_port, sw, &switch_port, any_rate, NULL))
		return softib_refuse(extack, -ENOSPC, "the switch 'local' has no free port");
	return 0;
}

static int add_hca(const char *name, struct softib_net *snet, struct net_device *netdev,
		   struct netlink_ext_ack *extack)
{
	bool is_local = netdev->type == ARPHRD_LOOPBACK;
	struct softib_node_spec spec = {
		.name = name,
		.type = SOFTIB_NODE_HCA,
		.is_device = true,
		.netdev = netdev,
	};
	const struct softib_pairing any_peer = {};
	struct softib_node *hca;
	u8 number = 1;
	int err;

	if (!is_local) {
		err = softib_check_netdev(netdev, extack) ?:
		      check_unused(snet, netdev, false, extack);
		if (err)
			return err;
		spec.guid = softib_netdev_guid(netdev);
		spec.has_netdev_guid = true;
	}
	hca = softib_node_add(snet, &spec, extack);
	if (IS_ERR(hca))
		return PTR_ERR(hca);
	err = is_local ? cable_to_local_switch(hca, extack) :
			 softib_cable_to_segment(hca, &number, hca->segment, &any_peer, extack);
	if (err)
		softib_node_remove(hca);
	return err;
}

static int add_roce(const char *name, struct softib_net *snet, struct net_device *netdev,
		    struct netlink_ext_ack *extack)
{
	struct softib_node_spec spec = {
		.name = name,
		.type = SOFTIB_NODE_HCA,
		.no_self_start = true,
		.is_device = true,
		.is_roce = true,
		.netdev = netdev,
	};
	struct softib_roce_socket udp[2];
	struct softib_node *hca;
	__be64 guid;
	int err;

	if (netdev->type != ARPHRD_ETHER)
		return softib_refuse(extack, -EMEDIUMTYPE, "RoCE needs an Ethernet netdev");
	err = softib_check_name(name, extack) ?: check_unused(snet, netdev, true, extack) ?:
	      softib_roce_sockets_get(udp, snet->net);
	if (err == -EADDRINUSE)
		NL_SET_ERR_MSG(extack, "UDP port 4791 is in use: if rdma_rxe is loaded, unload it");
	if (err)
		return err;
	addrconf_addr_eui48((u8 *)&guid, netdev->dev_addr);
	spec.guid = be64_to_cpu(guid);
	hca = softib_node_add(snet, &spec, extack);
	err = PTR_ERR_OR_ZERO(hca) ?:
	      softib_roce_plug(hca->device->roce, hca->segment, softib_node_port(hca, 1), udp);
	if (err)
		softib_roce_sockets_put(udp);
	if (err && !IS_ERR(hca))
		softib_node_remove(hca);
	return err;
}

/* A newlink callback can return only an errno, so the reason goes to the kernel log. */
static void log_refusal(const char *name, const struct net_device *netdev, const char *why)
{
	pr_err("cannot add %*pE on %s: %s\n", (int)strlen(name), name, netdev->name, why);
}

static int add_link(const char *name, struct net_device *netdev, typeof(add_hca) add)
{
	struct netlink_ext_ack extack = {};
	struct softib_net *snet;
	struct net *net;
	int err;

	/* The netdev may have left the caller's namespace, for one that nobody holds. */
	rcu_read_lock();
	net = maybe_get_net(dev_net(netdev));
	rcu_read_unlock();
	if (!net) {
		log_refusal(name, netdev, "its namespace is being removed");
		return -ENODEV;
	}
	softib_admin_lock();
	snet = softib_net_get(net);
	err = snet ? add(name, snet, netdev, &extack) : -ENOMEM;
	if (err)
		log_refusal(name, netdev, extack._msg ?: "out of memory");
	softib_admin_unlock();
	put_net(net);
	return err;
}

static int ib_newlink(const char *name, struct net_device *netdev)
{
	return add_link(name, netdev, add_hca);
}

static int roce_newlink(const char *name, struct net_device *netdev)
{
	return add_link(name, netdev, add_roce);
}

static struct rdma_link_ops ib_link_ops = { .type = "softib", .newlink = ib_newlink };
static struct rdma_link_ops roce_link_ops = { .type = "softib_roce", .newlink = roce_newlink };

void softib_rdma_link_init(void)
{
	rdma_link_register(&ib_link_ops);
	rdma_link_register(&roce_link_ops);
}

void softib_rdma_link_exit(void)
{
	rdma_link_unregister(&roce_link_ops);
	rdma_link_unregister(&ib_link_ops);
}
