// SPDX-License-Identifier: GPL-2.0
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

static bool wants_own_runner(const struct softib_element_spec *spec)
{
	return spec->is_device && spec->netdev && spec->netdev->type == ARPHRD_ETHER;
}

static int check_spec(const struct softib_realm *realm, const struct softib_element_spec *spec,
		      u64 guid, struct netlink_ext_ack *extack)
{
	int err = softib_check_name(spec->name, extack);

	/* The other rules are those of a subnet. */
	if (err || spec->is_roce)
		return err;
	if (spec->is_device && strlen(spec->name) > SOFTIB_MAX_DEVICE_NAME)
		return softib_refuse(extack, -ENAMETOOLONG,
				     "opensm overlooks a device name of more than 19 characters");
	if (spec->is_device && spec->port_count > SOFTIB_MAX_DEVICE_PORTS)
		return softib_refuse(extack, -ERANGE, "a device has 8 ports at most");
	if (softib_element_find(realm, spec->name, false))
		return softib_refuse(extack, -EEXIST, "a node of that name exists");
	return softib_check_guid(realm, guid, extack);
}

static bool has_cable(struct softib_element *element)
{
	softib_for_each_port(number, element) {
		if (!softib_jack_is_empty(softib_jack(element, number)))
			return true;
	}
	return false;
}

static void unplug_all(struct softib_element *element)
{
	if (element->roce)
		softib_roce_unplug(element->roce);
	softib_offer_withdraw(element);
	softib_for_each_port(number, element) {
		struct softib_element *peer = softib_jack(element, number)->peer;

		softib_cable_remove(element, number);
		if (peer && peer != element && peer->automatic && !has_cable(peer))
			softib_element_remove(peer);
	}
}

static void free_element(struct softib_element *element)
{
	if (softib_element_runs_alone(element)) {
		softib_runner_stop(element->runner);
		kfree(element->runner);
	}
	xa_erase(&element->realm->elements, element->index);
	kfree(element->roce);
	kvfree(element->router);
	kvfree(element);
}

static void destroy(struct softib_element *element)
{
	lockdep_assert_held(&softib_topology_lock);
	softib_identity_release(element);
	if (element->fabric)
		element->fabric->node_count--;
	unplug_all(element);

	if (element->device) {
		softib_device_finish(element->device);
	} else {
		softib_runner_lock(element->runner);
		if (element->router)
			softib_router_stop(element->router);
		softib_switch_stop(&element->sw);
		softib_runner_unlock(element->runner);
		softib_switch_destroy(&element->sw);
	}
	free_element(element);
}

static void device_removed(struct softib_device *device)
{
	mutex_lock(&softib_topology_lock);
	destroy(device->creator);
	mutex_unlock(&softib_topology_lock);
}

void softib_element_remove(struct softib_element *element)
{
	struct ib_device *ibdev = element->device ? &element->device->ibdev : NULL;

	if (!ibdev) {
		destroy(element);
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
	if (READ_ONCE(container_of(sw, struct softib_element, sw)->offer))
		softib_realms_tend();
}

static void switch_report(struct softib_switch *sw, u8 port_number, const char *text)
{
	const struct softib_element *element = container_of(sw, struct softib_element, sw);

	/* A fabric's cables are too many to speak of. */
	if (READ_ONCE(element->wire_count))
		pr_info_ratelimited("%s/%u: %s\n", element->name, port_number, text);
}

static const struct softib_switch_ops switch_ops = {
	.link_changed = switch_link_changed,
	.report = switch_report,
};

static int add_node(struct softib_element *element, const struct softib_element_spec *spec,
		    u64 guid, u8 port_count)
{
	bool starts = READ_ONCE(self_start) && !spec->no_self_start;

	if (spec->type == SOFTIB_NODE_ROUTER) {
		element->router = kvzalloc(sizeof(*element->router), GFP_KERNEL);
		if (!element->router)
			return -ENOMEM;
	}
	if (spec->is_roce) {
		element->roce = kzalloc(sizeof(*element->roce), GFP_KERNEL);
		if (!element->roce)
			return -ENOMEM;
		element->roce->net = element->realm->net;
		element->roce->netdev = spec->netdev;
		element->roce->speaks_v1 = READ_ONCE(roce_v1);
	}
	if (!spec->is_device) {
		int err = softib_switch_init(&element->sw, &switch_ops, &element->runner->engine,
					     spec->type, guid, port_count, starts);

		element->node = &element->sw.node;
		if (!err && element->router)
			softib_router_init(element->router, &element->sw);
		return err;
	}
	element->device = softib_device_alloc(element->runner, guid, port_count, starts);
	if (!element->device)
		return -ENOMEM;
	if (element->roce)
		softib_device_make_roce(element->device, element->roce);
	element->device->creator = element;
	element->device->removed = device_removed;
	element->node = &element->device->node;
	return 0;
}

static struct softib_element *create(struct softib_realm *realm,
				     const struct softib_element_spec *spec, u64 guid)
{
	u8 port_count = softib_spec_port_count(spec);
	struct softib_element *element;
	int err;

	element = kvzalloc(struct_size(element, jacks, port_count), GFP_KERNEL);
	if (!element)
		return ERR_PTR(-ENOMEM);
	err = xa_alloc(&realm->elements, &element->index, element,
		       spec->is_roce ? ROCE_INDICES : NODE_INDICES, GFP_KERNEL);
	if (err) {
		kvfree(element);
		return ERR_PTR(err);
	}
	element->realm = realm;
	element->runner = &realm->runner;
	if (wants_own_runner(spec)) {
		struct softib_runner *runner = kzalloc(sizeof(*runner), GFP_KERNEL);

		if (!runner)
			goto err;
		softib_runner_init(runner);
		element->runner = runner;
	}
	if (add_node(element, spec, guid, port_count))
		goto err;

	softib_identity_give(element, spec);
	element->fabric = spec->fabric;
	if (element->fabric)
		element->fabric->node_count++;
	return element;
err:
	free_element(element);
	return ERR_PTR(-ENOMEM);
}

static struct softib_element *register_device(struct softib_element *element,
					      const struct softib_element_spec *spec,
					      struct netlink_ext_ack *extack)
{
	struct softib_device *device = element->device;
	struct softib_realm *realm = element->realm;
	u32 index = element->index;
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
	/* Nothing else is made meanwhile, so the index is still this one's or free. */
	return xa_load(&realm->elements, index) ?:
	       softib_refuse(extack, ERR_PTR(-ENODEV), "the device was deleted meanwhile");
}

struct softib_element *softib_element_add(struct softib_realm *realm,
					  const struct softib_element_spec *spec,
					  struct netlink_ext_ack *extack)
{
	u64 guid = spec->guid ?: softib_invent_guid(spec);
	struct softib_element *element;
	int err;

	err = check_spec(realm, spec, guid, extack);
	if (err)
		return ERR_PTR(err);
	element = create(realm, spec, guid);
	if (element == ERR_PTR(-EBUSY))
		return softib_refuse(extack, ERR_PTR(-ENOSPC),
				     "a namespace holds 49151 nodes at most");
	if (IS_ERR(element))
		return softib_refuse(extack, element, "out of memory");
	return spec->is_device ? register_device(element, spec, extack) : element;
}
