// SPDX-License-Identifier: GPL-2.0
/* `rdma link add`: an HCA with one port, cabled over a netdev. */
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "carrier/ethernet.h"
#include "link/cable.h"
#include "rdma_link.h"
#include "verbs/device.h"

static bool self_start = true;
module_param(self_start, bool, 0644);
MODULE_PARM_DESC(self_start, "Go Active without a subnet manager (default: 1)");

struct adapter {
	struct softib_runner runner;
	struct softib_ethernet ethernet;
	struct softib_cable cable;
	struct softib_device *device;
};

/* The MAC address around the VLAN's number, since VLANs share their parent's. */
static u64 guid_of(const struct net_device *netdev)
{
	u64 mac = ether_addr_to_u64(netdev->dev_addr);
	u64 middle = 0xb000 | (is_vlan_dev(netdev) ? vlan_dev_vlan_id(netdev) : 0);

	return (mac >> 24) << 40 | middle << 24 | (mac & 0xffffff);
}

static void plug(struct softib_device *device)
{
	struct adapter *adapter = device->creator;

	softib_runner_lock(&adapter->runner);
	softib_cable_plug(&adapter->cable, &device->hca.ports[0].port,
			  &adapter->ethernet.carrier, READ_ONCE(self_start));
	softib_runner_unlock(&adapter->runner);
	softib_ethernet_listen(&adapter->ethernet);
}

static void remove_adapter(struct softib_device *device)
{
	struct adapter *adapter = device->creator;

	if (adapter->cable.port) {
		softib_ethernet_deafen(&adapter->ethernet);
		softib_runner_lock(&adapter->runner);
		softib_cable_unplug(&adapter->cable);
		softib_runner_unlock(&adapter->runner);
	}
	if (adapter->ethernet.netdev)
		softib_ethernet_close(&adapter->ethernet);
	softib_device_finish(device);
	softib_runner_stop(&adapter->runner);
	kfree(adapter);
}

/* If the device is not yet registered, the kernel repeats the event. */
static void netdev_gone(struct softib_ethernet *ethernet)
{
	struct ib_device *ibdev = &container_of(ethernet, struct adapter, ethernet)->device->ibdev;

	if (!ib_device_try_get(ibdev))
		return;
	ib_unregister_device_queued(ibdev);
	ib_device_put(ibdev);
}

static int add_adapter(const char *name, struct net_device *netdev)
{
	struct adapter *adapter = kzalloc(sizeof(*adapter), GFP_KERNEL);
	struct softib_device *device;
	int err;

	if (!adapter)
		return -ENOMEM;
	softib_runner_init(&adapter->runner);
	device = softib_device_alloc(&adapter->runner, guid_of(netdev), 1);
	if (!device) {
		softib_runner_stop(&adapter->runner);
		kfree(adapter);
		return -ENOMEM;
	}
	device->creator = adapter;
	device->registered = plug;
	device->removed = remove_adapter;
	adapter->device = device;
	adapter->ethernet.receiver = &adapter->cable.receiver;
	adapter->ethernet.gone = netdev_gone;

	err = softib_ethernet_open(&adapter->ethernet, netdev) ?:
	      ib_device_set_netdev(&device->ibdev, netdev, 1) ?:
	      softib_device_register(device, name);
	if (err)
		ib_dealloc_device(&device->ibdev);
	return err;
}

static int check(const char *name, const struct net_device *netdev)
{
	if (strlen(name) > SOFTIB_MAX_NAME_LEN)
		return -ENAMETOOLONG;
	if (netdev->type != ARPHRD_ETHER)
		return -EMEDIUMTYPE;
	if (READ_ONCE(netdev->mtu) < SOFTIB_MIN_FRAME)
		return -EMSGSIZE;
	return 0;
}

static const char *explain(int err)
{
	switch (err) {
	case -ENAMETOOLONG:
		return "opensm overlooks a name of more than 19 characters";
	case -EMEDIUMTYPE:
		return "it is not an Ethernet netdev";
	case -EMSGSIZE:
		return "its MTU is below 1280";
	case -EBUSY:
		return "it already carries a softib device";
	case -EEXIST:
		return "an RDMA device of that name exists";
	case -ENOMEM:
		return "out of memory";
	default:
		return "the RDMA core refused it";
	}
}

/* The caller can print only an errno, so the cause goes to the log. */
static int newlink(const char *name, struct net_device *netdev)
{
	int err = check(name, netdev) ?: add_adapter(name, netdev);

	if (err)
		pr_err("cannot add %*pE on %s: %s\n", (int)strlen(name), name, netdev->name,
		       explain(err));
	return err;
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
	ib_unregister_driver(SOFTIB_DRIVER_ID);
}
