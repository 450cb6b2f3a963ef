// SPDX-License-Identifier: GPL-2.0
#include "fabric/topology/topology.h"

/*
 * A removal holds both mutexes for seconds. So a netlink socket that closes looks only at this
 * list, and takes no mutex.
 */
static DEFINE_SPINLOCK(pending_lock);
static LIST_HEAD(pending_fabrics);

struct softib_fabric *softib_fabric_add(struct softib_realm *realm, const char *name, u32 builder)
{
	struct softib_fabric *fabric = kzalloc(sizeof(*fabric), GFP_KERNEL);

	if (!fabric)
		return NULL;
	strscpy(fabric->name, name, sizeof(fabric->name));
	fabric->pending = true;
	fabric->net = realm->net;
	fabric->builder = builder;
	list_add_tail(&fabric->node, &realm->fabrics);
	spin_lock(&pending_lock);
	list_add(&fabric->pending_node, &pending_fabrics);
	spin_unlock(&pending_lock);
	return fabric;
}

void softib_fabric_end_pending(struct softib_fabric *fabric)
{
	fabric->pending = false;
	spin_lock(&pending_lock);
	list_del_init(&fabric->pending_node);
	spin_unlock(&pending_lock);
}

void softib_fabrics_abandon(const struct net *net, u32 builder)
{
	struct softib_fabric *fabric;

	spin_lock(&pending_lock);
	list_for_each_entry(fabric, &pending_fabrics, pending_node) {
		if (net_eq(fabric->net, net) && fabric->builder == builder) {
			WRITE_ONCE(fabric->abandoned, true);
			softib_realms_tend();
		}
	}
	spin_unlock(&pending_lock);
}

struct softib_fabric *softib_fabric_find(struct softib_realm *realm, const char *name)
{
	struct softib_fabric *fabric;

	list_for_each_entry(fabric, &realm->fabrics, node) {
		if (!strcmp(fabric->name, name))
			return fabric;
	}
	return NULL;
}

void softib_condemn_devices(struct softib_realm *realm, const struct softib_fabric *fabric)
{
	struct softib_element *element;
	unsigned long index;

	xa_for_each(&realm->elements, index, element) {
		if (element->device && (!fabric || element->fabric == fabric))
			softib_device_condemn(element->device);
	}
}

void softib_remove_elements(struct softib_realm *realm, const struct softib_fabric *fabric)
{
	struct softib_element *element;
	unsigned long index;

	xa_for_each(&realm->elements, index, element) {
		if (element->fabric == fabric)
			softib_element_remove(element);
		cond_resched();
	}
}

void softib_fabric_remove(struct softib_realm *realm, struct softib_fabric *fabric)
{
	softib_condemn_devices(realm, fabric);
	softib_remove_elements(realm, fabric);
	softib_fabric_end_pending(fabric);
	list_del(&fabric->node);
	kfree(fabric);
}
