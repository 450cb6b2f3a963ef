// SPDX-License-Identifier: GPL-2.0
/*
 * Cleans up the topology. A work item removes abandoned fabrics and whatever has lost its netdev,
 * renews the offers of switches, and does for cables what cannot be done in softirq context. A
 * namespace's topology is removed when the namespace or the module exits.
 */
#include <net/net_namespace.h>

#include "fabric/topology/topology.h"

static void remove_net(struct softib_net *snet)
{
	struct softib_fabric *fabric, *next;

	softib_fabric_mark_dying(snet, NULL);
	list_for_each_entry_safe(fabric, next, &snet->fabrics, node)
		softib_fabric_remove(snet, fabric);
	softib_fabric_remove_nodes(snet, NULL);
	list_del(&snet->node);
	softib_runner_stop(&snet->runner);
	xa_destroy(&snet->nodes);
	kfree(snet);
}

static bool has_lost_netdev(const struct softib_remote_cable *remote)
{
	return remote && remote->segment && softib_segment_is_gone(remote->segment);
}

static void serve_cable(struct softib_node *node, struct softib_remote_cable *remote)
{
	bool wants_guid;

	softib_runner_lock(node->runner);
	wants_guid = remote->cable.training.wants_guid;
	softib_runner_unlock(node->runner);
	if (wants_guid)
		softib_node_take_own_guid(node);
	if (remote->segment)
		softib_elected_switch_add(node, remote);
}

static void gc_node(struct softib_node *node)
{
	if ((node->segment && softib_segment_is_gone(node->segment)) ||
	    softib_elected_switch_is_unused(node)) {
		softib_node_remove(node);
		return;
	}
	if (node->offer.segment && softib_segment_is_gone(node->offer.segment)) {
		softib_offer_withdraw(node);
		/* An elected switch is unused once the cables below are gone. */
		softib_gc_schedule();
	}
	softib_for_each_port(number, node) {
		struct softib_remote_cable *remote = softib_cable_slot(node, number)->remote;

		/* The netdev of an HCA that has its own engine takes the whole node along. */
		if (has_lost_netdev(remote) && !node->segment)
			softib_cable_remove(node, number);
		else if (remote)
			serve_cable(node, remote);
	}
	softib_offer_renew(node);
}

static void gc_net(struct softib_net *snet)
{
	struct softib_fabric *fabric, *next;
	struct softib_node *node;
	unsigned long index;

	list_for_each_entry_safe(fabric, next, &snet->fabrics, node) {
		if (READ_ONCE(fabric->abandoned))
			softib_fabric_remove(snet, fabric);
	}
	xa_for_each(&snet->nodes, index, node) {
		if (node->remote_count || node->offer.is_open || node->offer.is_elected ||
		    node->segment)
			gc_node(node);
	}
}

static void run_gc(struct work_struct *work)
{
	struct softib_net *snet;

	softib_admin_lock();
	list_for_each_entry(snet, &softib_nets, node)
		gc_net(snet);
	softib_admin_unlock();
}

/*
 * This must run before the namespace's netdevs are unregistered, which would wait for the RDMA
 * devices on `lo`.
 */
static void __net_exit net_pre_exit(struct net *net)
{
	struct softib_net *snet;

	if (!*softib_net_was_used(net))
		return;
	softib_admin_lock();
	snet = softib_net_find(net);
	if (snet)
		remove_net(snet);
	softib_admin_unlock();
}

static struct pernet_operations pernet_ops = {
	.pre_exit = net_pre_exit,
	.id = &softib_pernet_id,
	.size = sizeof(bool),
};

static const struct softib_ethernet_user ethernet_user = {
	.channel_of = softib_frame_channel,
	.segment_gone = softib_gc_schedule,
};

int softib_gc_init(void)
{
	int err;

	INIT_DELAYED_WORK(&softib_gc_work, run_gc);
	softib_udp_init(softib_frame_channel);
	err = softib_ethernet_init(&ethernet_user);
	if (err)
		return err;
	err = register_pernet_device(&pernet_ops);
	if (err)
		softib_ethernet_exit();
	return err;
}

/* Removes every topology. The netlink family and the link types are unregistered by now. */
void softib_gc_exit(void)
{
	struct softib_net *snet;

	softib_admin_lock();
	list_for_each_entry(snet, &softib_nets, node)
		softib_fabric_mark_dying(snet, NULL);
	while (!list_empty(&softib_nets))
		remove_net(list_first_entry(&softib_nets, struct softib_net, node));
	softib_admin_unlock();
	/* Waits for any `rdma link del` that is still in progress. */
	ib_unregister_driver(SOFTIB_DRIVER_ID);
	unregister_pernet_device(&pernet_ops);
	softib_ethernet_exit();
	cancel_delayed_work_sync(&softib_gc_work);
}
