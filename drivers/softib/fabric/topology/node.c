// SPDX-License-Identifier: GPL-2.0
/* Creates and removes nodes: HCAs, RoCE devices, switches and routers. */
#include <linux/if_arp.h>
#include <linux/module.h>

#include "fabric/topology/topology.h"

/* RoCE devices are listed last, and do not count towards the limit of nodes. */
#define NODE_INDICES	XA_LIMIT(0, SOFTIB_MAX_NODES - 1)
#define ROCE_INDICES	XA_LIMIT(SOFTIB_MAX_NODES, INT_MAX)

static bool self_start = true;
module_param(self_start, bool, 0644);
MODULE_PARM_DESC(self_start, "New ports go Active without a subnet manager (default: 1)");

static bool roce_v1;
module_param(roce_v1, bool, 0644);
MODULE_PARM_DESC(roce_v1, "New RoCE devices speak RoCE v1 beside v2 (default: 0)");

static bool wants_own_runner(const struct softib_node_spec *spec)
{
	return spec->is_device && spec->netdev && spec->netdev->type == ARPHRD_ETHER;
}

static int check_spec(const struct softib_net *snet, const struct softib_node_spec *spec,
		      u64 guid, struct netlink_ext_ack *extack)
{
	int err = softib_check_name(spec->name, extack);

	if (err)
		return err;
	if (spec->is_device && !spec->is_roce && strlen(spec->name) > SOFTIB_MAX_DEVICE_NAME)
		return softib_refuse(extack, -ENAMETOOLONG,
				     "opensm overlooks a device name of more than 19 characters");
	if (spec->is_device && spec->port_count > SOFTIB_MAX_DEVICE_PORTS)
		return softib_refuse(extack, -ERANGE, "a device has 8 ports at most");
	if (softib_node_find(snet, spec->name, spec->is_roce))
		return softib_refuse(extack, -EEXIST, "a node of that name exists");
	/* The RoCE devices of two VLANs share the GUID that their MAC address gives them. */
	return spec->is_roce ? 0 : softib_check_guid(snet, guid, extack);
}

static void unplug_all(struct softib_node *node)
{
	softib_offer_withdraw(node);
	/* An open port goes first, or it would take the host that another port has just lost. */
	softib_for_each_port(number, node) {
		if (softib_offer_is_open(node, number))
			softib_cable_remove(node, number);
	}
	softib_for_each_port(number, node) {
		struct softib_node *peer = softib_cable_slot(node, number)->peer;

		softib_cable_remove(node, number);
		if (peer && peer != node && peer->automatic && !softib_node_has_cable(peer))
			softib_node_remove(peer);
	}
}

static void free_node(struct softib_node *node)
{
	if (softib_node_has_own_engine(node)) {
		softib_runner_stop(node->runner);
		kfree(node->runner);
	}
	xa_erase(&node->snet->nodes, node->index);
	if (node->segment)
		softib_segment_put(node->segment);
	kvfree(node->router);
	kvfree(node);
}

static void destroy(struct softib_node *node)
{
	lockdep_assert_held(&softib_topology_lock);
	softib_identity_release(node);
	if (node->fabric)
		node->fabric->node_count--;
	unplug_all(node);

	if (node->device) {
		softib_device_finish(node->device);
	} else {
		softib_runner_lock(node->runner);
		if (node->router)
			softib_router_stop(node->router);
		softib_switch_stop(&node->sw);
		softib_runner_unlock(node->runner);
		softib_switch_destroy(&node->sw);
	}
	free_node(node);
}

static void device_removed(struct softib_device *device)
{
	mutex_lock(&softib_topology_lock);
	destroy(device->creator);
	mutex_unlock(&softib_topology_lock);
}

void softib_node_remove(struct softib_node *node)
{
	struct ib_device *ibdev = node->device ? &node->device->ibdev : NULL;

	if (!ibdev) {
		destroy(node);
		return;
	}
	/* With this reference, the core lets several callers unregister it at once. */
	get_device(&ibdev->dev);
	mutex_unlock(&softib_topology_lock);
	ib_unregister_device(ibdev);
	put_device(&ibdev->dev);
	mutex_lock(&softib_topology_lock);
}

static void switch_link_changed(struct softib_switch *sw, u8 port_number)
{
	if (READ_ONCE(container_of(sw, struct softib_node, sw)->offer.is_open))
		softib_gc_schedule();
}

static void switch_report(struct softib_switch *sw, u8 port_number, const char *text)
{
	const struct softib_node *node = container_of(sw, struct softib_node, sw);

	/* Only switches with a remote cable log: a fabric has too many memory cables. */
	if (READ_ONCE(node->remote_count))
		pr_info_ratelimited("%s/%u: %s\n", node->name, port_number, text);
}

static const struct softib_switch_ops switch_ops = {
	.link_changed = switch_link_changed,
	.report = switch_report,
};

static int add_node(struct softib_node *node, const struct softib_node_spec *spec,
		    u64 guid, u8 port_count)
{
	bool starts = READ_ONCE(self_start) && !spec->no_self_start;

	if (spec->type == SOFTIB_NODE_ROUTER) {
		node->router = kvzalloc(sizeof(*node->router), GFP_KERNEL);
		if (!node->router)
			return -ENOMEM;
	}
	if (!spec->is_device) {
		int err = softib_switch_init(&node->sw, &switch_ops, &node->runner->engine,
					     spec->type, guid, port_count, starts);

		node->managed = &node->sw.node;
		if (!err && node->router)
			softib_router_init(node->router, &node->sw);
		return err;
	}
	node->device = softib_device_alloc(node->runner, guid, port_count, starts);
	if (!node->device)
		return -ENOMEM;
	if (spec->is_roce)
		softib_device_make_roce(node->device, node->snet->net, spec->netdev,
					READ_ONCE(roce_v1));
	node->device->creator = node;
	node->device->removed = device_removed;
	node->managed = &node->device->node;
	return 0;
}

static struct softib_node *create(struct softib_net *snet, const struct softib_node_spec *spec,
				  u64 guid)
{
	u8 port_count = softib_spec_port_count(spec);
	struct softib_node *node;
	int err;

	node = kvzalloc(struct_size(node, slots, port_count), GFP_KERNEL);
	if (!node)
		return ERR_PTR(-ENOMEM);
	err = xa_alloc(&snet->nodes, &node->index, node,
		       spec->is_roce ? ROCE_INDICES : NODE_INDICES, GFP_KERNEL);
	if (err) {
		kvfree(node);
		return ERR_PTR(err);
	}
	node->snet = snet;
	node->is_roce = spec->is_roce;
	node->runner = &snet->runner;
	if (wants_own_runner(spec)) {
		struct softib_runner *runner = kzalloc(sizeof(*runner), GFP_KERNEL);

		if (!runner || softib_runner_init(runner)) {
			kfree(runner);
			goto err;
		}
		node->runner = runner;
		node->segment = softib_segment_get(spec->netdev);
		if (!node->segment)
			goto err;
	}
	if (add_node(node, spec, guid, port_count))
		goto err;

	softib_identity_init(node, spec);
	node->fabric = spec->fabric;
	if (node->fabric)
		node->fabric->node_count++;
	return node;
err:
	free_node(node);
	return ERR_PTR(-ENOMEM);
}

static struct softib_node *register_device(struct softib_node *node,
					   const struct softib_node_spec *spec,
					   struct netlink_ext_ack *extack)
{
	struct softib_device *device = node->device;
	struct softib_net *snet = node->snet;
	u32 index = node->index;
	int err;

	mutex_unlock(&softib_topology_lock);
	err = softib_device_register(device, spec->name, spec->netdev);
	if (err)
		ib_dealloc_device(&device->ibdev);
	mutex_lock(&softib_topology_lock);
	if (err == -EEXIST)
		return softib_refuse(extack, ERR_PTR(err), "an RDMA device of that name exists");
	if (err)
		return softib_refuse(extack, ERR_PTR(err), "the RDMA core refused the device");
	/* The admin lock keeps nodes from being added, so the index is this node's or free. */
	return xa_load(&snet->nodes, index) ?:
	       softib_refuse(extack, ERR_PTR(-ENODEV), "the device was deleted meanwhile");
}

struct softib_node *softib_node_add(struct softib_net *snet, const struct softib_node_spec *spec,
				    struct netlink_ext_ack *extack)
{
	u64 guid = spec->guid ?: softib_derive_guid(spec);
	struct softib_node *node;
	int err;

	err = check_spec(snet, spec, guid, extack);
	if (err)
		return ERR_PTR(err);
	node = create(snet, spec, guid);
	if (node == ERR_PTR(-EBUSY))
		return softib_refuse(extack, ERR_PTR(-ENOSPC),
				     "a namespace holds 49151 nodes at most");
	if (IS_ERR(node))
		return softib_refuse(extack, node, "out of memory");
	return spec->is_device ? register_device(node, spec, extack) : node;
}
