// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/hashtable.h>
#include <linux/if_arp.h>
#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/utsname.h>

#include "fabric/fabric.h"

#define DEFAULT_SWITCH_PORTS	36
#define HASH_BITS_USED		12

static bool self_start = true;
module_param(self_start, bool, 0644);
MODULE_PARM_DESC(self_start, "New ports go Active without a subnet manager (default: 1)");

static DEFINE_HASHTABLE(by_name, HASH_BITS_USED);
static DEFINE_HASHTABLE(by_guid, HASH_BITS_USED);

static u32 hash_text(const char *text, u32 seed)
{
	return jhash(text, strlen(text), seed);
}

struct softib_element *softib_element_find(const struct softib_realm *realm, const char *name)
{
	struct softib_element *element;

	lockdep_assert_held(&softib_topology_lock);
	hash_for_each_possible(by_name, element, by_name, hash_text(name, 0)) {
		if (element->realm == realm && !strcmp(element->name, name))
			return element;
	}
	return NULL;
}

static int check_guid(const struct softib_realm *realm, u64 guid, struct netlink_ext_ack *extack)
{
	const struct softib_element *element;

	hash_for_each_possible(by_guid, element, by_guid, guid) {
		if (element->realm == realm && element->node->guid == guid)
			return softib_refuse(extack, -EADDRINUSE, "another node has this GUID");
	}
	return 0;
}

int softib_check_name(const char *name, struct netlink_ext_ack *extack)
{
	if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
		return softib_refuse(extack, -EINVAL, "a name must be more than nothing or dots");
	for (; *name; name++) {
		if (!isascii(*name) || !isgraph(*name) || strchr("/%", *name))
			return softib_refuse(extack, -EINVAL,
					     "a name is printable ASCII, with no space, '/' or '%'");
	}
	return 0;
}

/* The same after a reboot, and another on another host. The low byte is for ports. */
static u64 invent_guid(const struct softib_element_spec *spec)
{
	u32 hash = hash_text(spec->name, hash_text(utsname()->nodename, spec->type));

	if (spec->netdev && spec->netdev->type == ARPHRD_ETHER)
		hash = jhash(spec->netdev->dev_addr, ETH_ALEN, hash);
	return (u64)SOFTIB_VENDOR_ID << 40 | (u64)hash << 8;
}

static bool wants_own_runner(const struct softib_element_spec *spec)
{
	return spec->is_device && spec->netdev && spec->netdev->type == ARPHRD_ETHER;
}

static int check_spec(const struct softib_realm *realm, const struct softib_element_spec *spec,
		      struct netlink_ext_ack *extack)
{
	int err = softib_check_name(spec->name, extack);

	if (err)
		return err;
	if (spec->is_device && strlen(spec->name) > SOFTIB_MAX_DEVICE_NAME)
		return softib_refuse(extack, -ENAMETOOLONG,
				     "opensm overlooks a device name of more than 19 characters");
	if (spec->is_device && spec->port_count > SOFTIB_MAX_DEVICE_PORTS)
		return softib_refuse(extack, -ERANGE, "a device has 8 ports at most");
	if (softib_element_find(realm, spec->name))
		return softib_refuse(extack, -EEXIST, "a node of that name exists");
	return 0;
}

static void unplug_all(struct softib_element *element)
{
	softib_offer_withdraw(element);
	softib_for_each_port(number, element) {
		struct softib_element *peer = softib_jack(element, number)->peer;
		bool is_last = peer && peer != element && peer->automatic;

		softib_cable_remove(element, number);
		if (!is_last)
			continue;
		softib_for_each_port(other, peer)
			is_last &= softib_jack_is_empty(softib_jack(peer, other));
		if (is_last)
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
	kvfree(element);
}

static void destroy(struct softib_element *element)
{
	lockdep_assert_held(&softib_topology_lock);
	hash_del(&element->by_name);
	hash_del(&element->by_guid);
	if (element->fabric)
		element->fabric->node_count--;
	unplug_all(element);

	if (element->device) {
		softib_device_finish(element->device);
	} else {
		softib_runner_lock(element->runner);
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

	if (!spec->is_device) {
		element->node = &element->sw.node;
		return softib_switch_init(&element->sw, &switch_ops, &element->runner->engine,
					  spec->type, guid, port_count, starts);
	}
	element->device = softib_device_alloc(element->runner, guid, port_count, starts);
	if (!element->device)
		return -ENOMEM;
	element->device->creator = element;
	element->device->removed = device_removed;
	element->node = &element->device->node;
	return 0;
}

static void set_identity(struct softib_element *element, const struct softib_element_spec *spec)
{
	struct softib_node *node = element->node;

	node->system_guid = spec->system_guid ?: node->guid;
	if (*spec->description)
		memcpy(node->description, spec->description, SOFTIB_DESCRIPTION_LEN);
	else
		scnprintf(node->description, SOFTIB_DESCRIPTION_LEN, "%.40s %s",
			  utsname()->nodename, spec->name);
	if (node->type != SOFTIB_NODE_HCA)
		return;
	softib_for_each_port(number, element) {
		u64 guid = 0;

		if (spec->port_guids)
			memcpy(&guid, spec->port_guids + (number - 1) * sizeof(guid), sizeof(guid));
		softib_element_port(element, number)->port->guid = guid ?: node->guid + number - 1;
	}
}

static struct softib_element *create(struct softib_realm *realm,
				     const struct softib_element_spec *spec, u64 guid)
{
	u8 port_count = spec->port_count ?:
			spec->type == SOFTIB_NODE_SWITCH ? DEFAULT_SWITCH_PORTS : 1;
	struct softib_element *element;
	int err;

	element = kvzalloc(struct_size(element, jacks, port_count), GFP_KERNEL);
	if (!element)
		return ERR_PTR(-ENOMEM);
	err = xa_alloc(&realm->elements, &element->index, element,
		       XA_LIMIT(0, SOFTIB_MAX_NODES - 1), GFP_KERNEL);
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

	set_identity(element, spec);
	softib_element_rename(element, spec->name);
	hash_add(by_guid, &element->by_guid, guid);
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
		NL_SET_ERR_MSG(extack, "an RDMA device of that name exists");
	else if (err)
		NL_SET_ERR_MSG(extack, "the RDMA core refused the device");
	if (err)
		return ERR_PTR(err);
	/* Nothing else is made meanwhile, so the index is still this one's or free. */
	return xa_load(&realm->elements, index) ?:
	       softib_refuse(extack, ERR_PTR(-ENODEV), "the device was deleted meanwhile");
}

struct softib_element *softib_element_add(struct softib_realm *realm,
					  const struct softib_element_spec *spec,
					  struct netlink_ext_ack *extack)
{
	u64 guid = spec->guid ?: invent_guid(spec);
	struct softib_element *element;
	int err;

	err = check_spec(realm, spec, extack) ?: check_guid(realm, guid, extack);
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

void softib_element_rename(struct softib_element *element, const char *name)
{
	hash_del(&element->by_name);
	strscpy(element->name, name, sizeof(element->name));
	hash_add(by_name, &element->by_name, hash_text(element->name, 0));
}

static void change_guid(struct softib_element *element, u64 guid)
{
	struct softib_node *node = element->node;

	if (node->system_guid == node->guid)
		node->system_guid = guid;
	node->guid = guid;
	if (node->port0)
		node->port0->port->guid = guid;
	softib_for_each_port(number, element) {
		struct softib_port *port = softib_element_port(element, number)->port;

		port->guid = node->port0 ? guid : guid + number - 1;
		port->ops->event(port, IB_EVENT_GID_CHANGE);
		softib_port_retrain(port, "link is down: the GUID has changed");
	}
	if (element->device)
		softib_device_show_identity(element->device);
}

int softib_element_set_guid(struct softib_element *element, u64 guid,
			    struct netlink_ext_ack *extack)
{
	int err = guid == element->node->guid ? 0 : check_guid(element->realm, guid, extack);

	if (err || guid == element->node->guid)
		return err;
	softib_runner_lock(element->runner);
	if (softib_element_port(element, 1)->port->in_use)
		err = softib_refuse(extack, -EBUSY,
				    "the GUID of an HCA that has QPs cannot change");
	else
		change_guid(element, guid);
	softib_runner_unlock(element->runner);

	hash_del(&element->by_guid);
	hash_add(by_guid, &element->by_guid, element->node->guid);
	return err;
}

void softib_element_describe(struct softib_element *element,
			     const char description[SOFTIB_DESCRIPTION_LEN])
{
	softib_runner_lock(element->runner);
	memcpy(element->node->description, description, SOFTIB_DESCRIPTION_LEN);
	if (element->device)
		softib_device_show_identity(element->device);
	softib_runner_unlock(element->runner);
}
