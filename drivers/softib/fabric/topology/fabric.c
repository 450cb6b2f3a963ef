// SPDX-License-Identifier: GPL-2.0
/*
 * Named fabrics: sets of nodes that are removed together. A fabric is pending until the netlink
 * socket that began it commits it, and is removed if that socket closes first.
 */
#include "fabric/topology/topology.h"

/*
 * Guards the list of pending fabrics. A removal can hold the admin lock and the topology lock for
 * seconds, so the closing of a netlink socket looks only at this list, and takes no mutex.
 */
static DEFINE_SPINLOCK(pending_lock);
static LIST_HEAD(pending_fabrics);

struct softib_fabric *softib_fabric_add(struct softib_net *snet, const char *name, u32 builder)
{
	struct softib_fabric *fabric = kzalloc(sizeof(*fabric), GFP_KERNEL);

	if (!fabric)
		return NULL;
	strscpy(fabric->name, name, sizeof(fabric->name));
	fabric->pending = true;
	fabric->net = snet->net;
	fabric->builder = builder;
	list_add_tail(&fabric->node, &snet->fabrics);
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
			softib_gc_schedule();
		}
	}
	spin_unlock(&pending_lock);
}

struct softib_fabric *softib_fabric_find(struct softib_net *snet, const char *name)
{
	struct softib_fabric *fabric;

	list_for_each_entry(fabric, &snet->fabrics, node) {
		if (!strcmp(fabric->name, name))
			return fabric;
	}
	return NULL;
}

void softib_fabric_mark_dying(struct softib_net *snet, const struct softib_fabric *fabric)
{
	struct softib_node *node;
	unsigned long index;

	xa_for_each(&snet->nodes, index, node) {
		if (node->device && (!fabric || node->fabric == fabric))
			softib_device_mark_dying(node->device);
	}
}

void softib_fabric_remove_nodes(struct softib_net *snet, const struct softib_fabric *fabric)
{
	struct softib_node *node;
	unsigned long index;

	xa_for_each(&snet->nodes, index, node) {
		if (node->fabric == fabric)
			softib_node_remove(node);
		cond_resched();
	}
}

void softib_fabric_remove(struct softib_net *snet, struct softib_fabric *fabric)
{
	softib_fabric_mark_dying(snet, fabric);
	softib_fabric_remove_nodes(snet, fabric);
	softib_fabric_end_pending(fabric);
	list_del(&fabric->node);
	kfree(fabric);
}
