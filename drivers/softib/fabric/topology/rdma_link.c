// SPDX-License-Identifier: GPL-2.0
/* `rdma link add`: an HCA with one port, cabled over a netdev or to a local switch. */
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <rdma/rdma_netlink.h>

#include "fabric/topology/topology.h"

#define LOCAL_SWITCH		"local"
#define LOCAL_SWITCH_PORTS	64

/* The MAC address around the VLAN's number, since VLANs share their parent's. */
static u64 guid_of(const struct net_device *netdev)
{
	u64 mac = ether_addr_to_u64(netdev->dev_addr);
	u64 middle = 0xb000 | (is_vlan_dev(netdev) ? vlan_dev_vlan_id(netdev) : 0);

	return (mac >> 24) << 40 | middle << 24 | (mac & 0xffffff);
}

static int check_unused(struct softib_realm *realm, const struct net_device *netdev,
			struct netlink_ext_ack *extack)
{
	struct softib_element *element;
	unsigned long index;

	xa_for_each(&realm->elements, index, element) {
		if (softib_element_runs_alone(element) &&
		    softib_segment_netdev(softib_jack(element, 1)->wire->segment) == netdev)
			return softib_refuse(extack, -EBUSY, "it already carries a softib device");
	}
	return 0;
}

static int cable_to_netdev(struct softib_element *hca, struct net_device *netdev,
			   struct netlink_ext_ack *extack)
{
	struct softib_segment *segment = softib_segment_get(netdev);
	const struct softib_wire_spec spec = {};
	u8 number = 1;
	int err;

	if (!segment)
		return -ENOMEM;
	err = softib_cable_to_segment(hca, &number, segment, &spec, extack);
	softib_segment_put(segment);
	return err;
}

static int cable_to_local_switch(struct softib_element *hca, struct netlink_ext_ack *extack)
{
	const struct softib_element_spec spec = {
		.name = LOCAL_SWITCH,
		.type = SOFTIB_NODE_SWITCH,
		.port_count = LOCAL_SWITCH_PORTS,
	};
	struct softib_element *sw = softib_element_find(hca->realm, LOCAL_SWITCH);
	u8 hca_port = 1, switch_port = 0;

	if (!sw) {
		/* A switch is no device, so the topology lock stays held. */
		sw = softib_element_add(hca->realm, &spec, extack);
		if (IS_ERR(sw))
			return PTR_ERR(sw);
		sw->automatic = true;
	}
	if (sw->node->type != SOFTIB_NODE_SWITCH)
		return softib_refuse(extack, -EEXIST, "the name 'local' is needed for the switch");
	if (softib_cable_patch(hca, &hca_port, sw, &switch_port, NULL))
		return softib_refuse(extack, -ENOSPC, "the switch 'local' has no free port");
	return 0;
}

static int add_hca(const char *name, struct softib_realm *realm, struct net_device *netdev,
		   struct netlink_ext_ack *extack)
{
	bool is_local = netdev->type == ARPHRD_LOOPBACK;
	struct softib_element_spec spec = {
		.name = name,
		.type = SOFTIB_NODE_HCA,
		.is_device = true,
		.netdev = netdev,
	};
	struct softib_element *hca;
	int err;

	if (!is_local) {
		err = softib_check_netdev(netdev, extack) ?: check_unused(realm, netdev, extack);
		if (err)
			return err;
		spec.guid = guid_of(netdev);
	}
	hca = softib_element_add(realm, &spec, extack);
	if (IS_ERR(hca))
		return PTR_ERR(hca);
	err = is_local ? cable_to_local_switch(hca, extack) : cable_to_netdev(hca, netdev, extack);
	if (err)
		softib_element_remove(hca);
	return err;
}

static int add_link(const char *name, struct net *net, struct net_device *netdev,
		    struct netlink_ext_ack *extack)
{
	struct softib_realm *realm;
	int err;

	softib_change_begin();
	realm = softib_realm_get(net);
	err = realm ? add_hca(name, realm, netdev, extack) : -ENOMEM;
	softib_change_end();
	return err;
}

int softib_link_add(const char *name, struct net_device *netdev,
		    int (*add)(const char *name, struct net *net, struct net_device *netdev,
			       struct netlink_ext_ack *extack))
{
	struct netlink_ext_ack extack = {};
	struct net *net;
	int err;

	/* The netdev may have left the caller's namespace, for one that nobody holds. */
	rcu_read_lock();
	net = maybe_get_net(dev_net(netdev));
	rcu_read_unlock();
	if (net) {
		err = add(name, net, netdev, &extack);
		put_net(net);
	} else {
		err = softib_refuse(&extack, -ENODEV, "its namespace is being removed");
	}
	/* The caller can print only an errno. */
	if (err)
		pr_err("cannot add %*pE on %s: %s\n", (int)strlen(name), name, netdev->name,
		       extack._msg ?: "out of memory");
	return err;
}

static int newlink(const char *name, struct net_device *netdev)
{
	return softib_link_add(name, netdev, add_link);
}

static struct rdma_link_ops link_ops = {
	.type = "softib",
	.newlink = newlink,
};

void softib_rdma_link_init(void)
{
	rdma_link_register(&link_ops);
}

void softib_rdma_link_exit(void)
{
	rdma_link_unregister(&link_ops);
}
