// SPDX-License-Identifier: GPL-2.0
/* `rdma link add ... type softib_roce`. Such a device is no part of any fabric. */
#include <linux/if_arp.h>
#include <linux/module.h>
#include <net/addrconf.h>
#include <net/netns/generic.h>
#include <rdma/rdma_netlink.h>

#include "fabric/topology/topology.h"

static bool roce_v1;
module_param(roce_v1, bool, 0644);
MODULE_PARM_DESC(roce_v1, "New RoCE devices speak RoCE v1 beside v2 (default: 0)");

struct adapter {
	struct list_head node;
	struct softib_runner runner;
	struct softib_roce roce;
	struct softib_device *device;
	unsigned long serial;
	bool is_started;
};

/* The RDMA core calls in with its own locks held, so this is dropped around calls to it. */
DEFINE_MUTEX(softib_adapters_lock);
/* Changed under RTNL too, for the notifier. */
static LIST_HEAD(adapters);
static unsigned long next_serial;
static unsigned int namespace_id;

/* A namespace that has had no adapter ends without waiting for the lock. */
static bool *has_had_adapter(const struct net *net)
{
	return net_generic(net, namespace_id);
}

static struct adapter *adapter_on(const struct net_device *netdev)
{
	struct adapter *adapter;

	list_for_each_entry(adapter, &adapters, node) {
		if (adapter->roce.netdev == netdev)
			return adapter;
	}
	return NULL;
}

struct softib_device *softib_roce_device_from(const struct net *net, unsigned long *serial)
{
	struct adapter *adapter;

	lockdep_assert_held(&softib_adapters_lock);
	list_for_each_entry(adapter, &adapters, node) {
		if (adapter->serial >= *serial && adapter->is_started &&
		    net_eq(adapter->roce.net, net)) {
			*serial = adapter->serial;
			return adapter->device;
		}
	}
	return NULL;
}

static void destroy(struct adapter *adapter)
{
	mutex_lock(&softib_adapters_lock);
	rtnl_lock();
	list_del(&adapter->node);
	rtnl_unlock();
	softib_roce_stop(&adapter->roce);
	if (adapter->device)
		softib_device_finish(adapter->device);
	softib_runner_stop(&adapter->runner);
	softib_roce_close(&adapter->roce);
	mutex_unlock(&softib_adapters_lock);
	kfree(adapter);
}

static void device_removed(struct softib_device *device)
{
	destroy(device->creator);
}

static int open_adapter(struct adapter *adapter, struct net *net, struct net_device *netdev,
			struct netlink_ext_ack *extack)
{
	int err;

	if (adapter_on(netdev))
		return softib_refuse(extack, -EBUSY, "it already carries a softib_roce device");
	err = softib_roce_open(&adapter->roce, net, netdev, READ_ONCE(roce_v1));
	if (err == -EADDRINUSE)
		NL_SET_ERR_MSG(extack, "UDP port 4791 is in use: if rdma_rxe is loaded, unload it");
	if (err)
		return err;
	softib_runner_init(&adapter->runner);
	adapter->serial = next_serial++;
	*has_had_adapter(net) = true;
	rtnl_lock();
	list_add_tail(&adapter->node, &adapters);
	rtnl_unlock();
	return 0;
}

/* `rdma link del` may have come first, and freed the adapter. */
static void start(struct softib_device *device)
{
	struct adapter *adapter;

	if (!ib_device_try_get(&device->ibdev))
		return;
	adapter = device->creator;
	mutex_lock(&softib_adapters_lock);
	softib_roce_start(&adapter->roce, &device->hca.ports->port, &device->ibdev);
	rtnl_lock();
	adapter->is_started = true;
	softib_task_run_soon(&adapter->roce.port->transmitter);
	rtnl_unlock();
	mutex_unlock(&softib_adapters_lock);
	ib_device_put(&device->ibdev);
}

static int add_device(struct adapter *adapter, const char *name, struct netlink_ext_ack *extack)
{
	struct net_device *netdev = adapter->roce.netdev;
	struct softib_device *device;
	__be64 guid;
	int err;

	addrconf_addr_eui48((u8 *)&guid, netdev->dev_addr);
	device = softib_device_alloc(&adapter->runner, be64_to_cpu(guid), 1, false);
	if (!device) {
		destroy(adapter);
		return -ENOMEM;
	}
	adapter->device = device;
	device->creator = adapter;
	device->removed = device_removed;
	softib_device_make_roce(device, &adapter->roce);
	softib_describe_by_default(device->node.description, name);

	get_device(&device->ibdev.dev);
	err = softib_register_or_free(device, name, netdev, extack);
	if (!err)
		start(device);
	put_device(&device->ibdev.dev);
	return err;
}

static int add_link(const char *name, struct net *net, struct net_device *netdev,
		    struct netlink_ext_ack *extack)
{
	struct adapter *adapter;
	int err;

	if (netdev->type != ARPHRD_ETHER)
		return softib_refuse(extack, -EMEDIUMTYPE, "RoCE needs an Ethernet netdev");
	err = softib_check_name(name, extack);
	if (err)
		return err;
	adapter = kzalloc(sizeof(*adapter), GFP_KERNEL);
	if (!adapter)
		return -ENOMEM;
	mutex_lock(&softib_adapters_lock);
	err = open_adapter(adapter, net, netdev, extack);
	mutex_unlock(&softib_adapters_lock);
	if (!err)
		return add_device(adapter, name, extack);
	kfree(adapter);
	return err;
}

static int newlink(const char *name, struct net_device *netdev)
{
	return softib_link_add(name, netdev, add_link);
}

static struct rdma_link_ops link_ops = {
	.type = "softib_roce",
	.newlink = newlink,
};

/* For a device that starts as its netdev goes, the kernel repeats NETDEV_UNREGISTER. */
static int follow_netdev(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);
	struct adapter *adapter = adapter_on(netdev);
	struct ib_device *ibdev;

	/* Frames have room for an Ethernet header alone. */
	if (adapter && event == NETDEV_PRE_TYPE_CHANGE)
		return NOTIFY_BAD;
	if (!adapter || !adapter->is_started)
		return NOTIFY_DONE;
	softib_task_run_soon(&adapter->roce.port->transmitter);
	ibdev = &adapter->device->ibdev;
	if (event == NETDEV_UNREGISTER && ib_device_try_get(ibdev)) {
		ib_unregister_device_queued(ibdev);
		ib_device_put(ibdev);
	}
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = follow_netdev };

static struct ib_device *hold_device_in(const struct net *net)
{
	struct ib_device *ibdev = NULL;
	struct adapter *adapter;

	mutex_lock(&softib_adapters_lock);
	list_for_each_entry(adapter, &adapters, node) {
		if (adapter->is_started && net_eq(adapter->roce.net, net)) {
			ibdev = &adapter->device->ibdev;
			get_device(&ibdev->dev);
			break;
		}
	}
	mutex_unlock(&softib_adapters_lock);
	return ibdev;
}

/* A physical netdev outlives its namespace, but the sockets must not. */
static void __net_exit leave_namespace(struct net *net)
{
	struct ib_device *ibdev;

	while (*has_had_adapter(net) && (ibdev = hold_device_in(net))) {
		ib_unregister_device(ibdev);
		put_device(&ibdev->dev);
	}
}

static struct pernet_operations namespace_ops = {
	.pre_exit = leave_namespace,
	.id = &namespace_id,
	.size = sizeof(bool),
};

int softib_roce_link_init(void)
{
	int err = register_netdevice_notifier(&notifier);

	if (err)
		return err;
	err = register_pernet_subsys(&namespace_ops);
	if (err)
		unregister_netdevice_notifier(&notifier);
	else
		rdma_link_register(&link_ops);
	return err;
}

void softib_roce_link_exit(void)
{
	rdma_link_unregister(&link_ops);
	/* This leaves every namespace. */
	unregister_pernet_subsys(&namespace_ops);
	unregister_netdevice_notifier(&notifier);
}
