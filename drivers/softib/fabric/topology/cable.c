// SPDX-License-Identifier: GPL-2.0
/* Plugs cables into nodes' ports and removes them: in memory, over Ethernet and over UDP. */
#include <linux/if_arp.h>

#include "fabric/topology/topology.h"

static bool is_ipvlan(const struct net_device *netdev)
{
	const char *kind = netdev->rtnl_link_ops ? netdev->rtnl_link_ops->kind : "";

	return !strcmp(kind, "ipvlan") || !strcmp(kind, "ipvtap");
}

/* Refuses a netdev that would receive no frames, and names the one that does. */
static int check_receives(struct net_device *netdev, struct netlink_ext_ack *extack)
{
	struct net_device *master = softib_netdev_master(netdev), *parent;
	struct list_head *lower = &netdev->adj_list.lower;

	if (master)
		return softib_refuse_fmt(extack, -EISCONN, "%s is a port of %s: use %s",
					 netdev->name, master->name, master->name);
	if (!is_ipvlan(netdev))
		return 0;
	parent = netdev_next_lower_dev_rcu(netdev, &lower);
	return softib_refuse_fmt(extack, -EMEDIUMTYPE,
				 "ipvlan carries only IP: use its parent %s, or a UDP cable",
				 parent ? parent->name : "netdev");
}

int softib_check_netdev(struct net_device *netdev, struct netlink_ext_ack *extack)
{
	int err;

	if (netdev->type != ARPHRD_ETHER)
		return softib_refuse(extack, -EMEDIUMTYPE, "it is not an Ethernet netdev");
	if (READ_ONCE(netdev->mtu) < SOFTIB_MIN_FRAME)
		return softib_refuse(extack, -EMSGSIZE, "the netdev's MTU is below 1280");
	rcu_read_lock();
	err = check_receives(netdev, extack);
	rcu_read_unlock();
	return err;
}

bool softib_offer_is_open(struct softib_node *node, u8 number)
{
	const struct softib_cable *cable = softib_offered_cable(node, number);
	bool open;

	if (!cable)
		return false;
	softib_runner_lock(node->runner);
	open = softib_cable_is_vacant(cable) && !cable->reserved;
	softib_runner_unlock(node->runner);
	return open;
}

/*
 * Checks the port *@number, or picks the first free one if that is zero. A port that is named may
 * be an open offered port, whose cable is then replaced. @other is the port that the same cable's
 * other end takes on this node, or zero.
 */
static int choose_port(struct softib_node *node, u8 *number, u8 other,
		       struct netlink_ext_ack *extack)
{
	if (*number > node->managed->port_count)
		return softib_refuse(extack, -ERANGE, "the node has no such port");
	if (*number && *number == other)
		return softib_refuse(extack, -EINVAL, "a port cannot be cabled to itself");
	if (*number && (softib_slot_is_empty(softib_cable_slot(node, *number)) ||
			softib_offer_is_open(node, *number)))
		return 0;
	if (*number)
		return softib_refuse(extack, -EBUSY, "the port already has a cable");

	softib_for_each_port(candidate, node) {
		if (candidate != other &&
		    softib_slot_is_empty(softib_cable_slot(node, candidate))) {
			*number = candidate;
			return 0;
		}
	}
	return softib_refuse(extack, -ENOSPC, "the node has no free port");
}

int softib_cable_in_memory(struct softib_node *a, u8 *number_a, struct softib_node *b, u8 *number_b,
			   struct softib_rate_change rates, struct netlink_ext_ack *extack)
{
	int err;

	/* This also refuses an HCA that has its own engine: its one port always has a cable. */
	err = choose_port(a, number_a, a == b ? *number_b : 0, extack) ?:
	      choose_port(b, number_b, a == b ? *number_a : 0, extack);
	if (err)
		return err;
	softib_cable_remove(a, *number_a);
	softib_cable_remove(b, *number_b);

	softib_cable_slot(a, *number_a)->peer = b;
	softib_cable_slot(b, *number_b)->peer = a;
	softib_runner_lock(a->runner);
	softib_rates_prepare(softib_node_port(a, *number_a), rates, false);
	softib_rates_prepare(softib_node_port(b, *number_b), rates, false);
	softib_mem_cable_plug(&softib_cable_slot(a, *number_a)->mem, softib_node_port(a, *number_a),
			      &softib_cable_slot(b, *number_b)->mem,
			      softib_node_port(b, *number_b));
	softib_runner_unlock(a->runner);
	/* Train now, so that the link is up when the command returns. */
	softib_task_run_now(&softib_node_port(a, *number_a)->tx.task);
	return 0;
}

/* Links @new with the node's other cables on the same netdev, or with those over UDP. */
static void join_siblings(struct softib_node *node, struct softib_remote_cable *new)
{
	softib_for_each_port(number, node) {
		struct softib_remote_cable *remote = softib_cable_slot(node, number)->remote;

		if (remote && remote->segment == new->segment) {
			list_add(&new->cable.siblings, &remote->cable.siblings);
			return;
		}
	}
}

static void schedule_work_for(struct softib_cable *cable)
{
	softib_gc_schedule();
}

static const struct softib_cable_ops cable_ops = { .schedule_work = schedule_work_for };

/* Plugs a remote cable into a port. Takes over @endpoint, which is NULL if allocation failed. */
static int plug_remote(struct softib_node *node, u8 number, struct softib_endpoint *endpoint,
		       struct softib_segment *segment, const struct softib_pairing *spec,
		       struct netlink_ext_ack *extack)
{
	struct softib_remote_cable *remote = endpoint ? kvzalloc(sizeof(*remote), GFP_KERNEL) :
							NULL;

	if (!remote) {
		if (endpoint)
			endpoint->ops->close(endpoint);
		return softib_refuse(extack, -ENOMEM, "out of memory");
	}
	softib_cable_remove(node, number);
	remote->endpoint = endpoint;
	remote->segment = segment;
	remote->cable.fabric = spec->fabric;
	remote->cable.pinned_guid = spec->pinned_guid;
	remote->cable.offered = spec->offered;
	remote->cable.is_elected = spec->offered && node->offer.is_elected;
	remote->cable.ops = &cable_ops;
	remote->cable.reach = segment ? SOFTIB_REACH_SEGMENT :
			      spec->offered ? SOFTIB_REACH_CALLERS : SOFTIB_REACH_ONE;
	if (spec->key) {
		remote->key = *spec->key;
		remote->cable.key = &remote->key;
	}
	endpoint->rx_queue.receiver = &remote->cable.receiver;
	WRITE_ONCE(node->remote_count, node->remote_count + 1);

	softib_runner_lock(node->runner);
	softib_rates_prepare(softib_node_port(node, number), spec->rates, true);
	softib_cable_plug(&remote->cable, softib_node_port(node, number), &endpoint->carrier);
	join_siblings(node, remote);
	softib_runner_unlock(node->runner);
	softib_cable_slot(node, number)->remote = remote;

	endpoint->ops->start_rx(endpoint);
	softib_task_run_now(endpoint->rx_queue.receiver);
	return 0;
}

int softib_cable_to_segment(struct softib_node *node, u8 *number,
			    struct softib_segment *segment, const struct softib_pairing *spec,
			    struct netlink_ext_ack *extack)
{
	return choose_port(node, number, 0, extack) ?:
	       plug_remote(node, *number, softib_segment_endpoint(segment), segment, spec, extack);
}

int softib_cable_over_udp(struct softib_node *node, u8 *number,
			  const struct softib_udp_peer *peer, const struct softib_pairing *spec,
			  struct netlink_ext_ack *extack)
{
	int err = choose_port(node, number, 0, extack);
	struct softib_endpoint *endpoint;

	if (err)
		return err;
	endpoint = softib_udp_endpoint(node->snet->net, peer);
	switch (PTR_ERR_OR_ZERO(endpoint)) {
	case 0:
		/* A listener's callers are often clones, and must not depend on who came first. */
		if (spec->key && !softib_node_has_cable(node))
			softib_node_take_own_guid(node);
		return plug_remote(node, *number, endpoint, NULL, spec, extack);
	case -EEXIST:
		return softib_refuse(extack, -EEXIST,
				     "another cable joins these two UDP ports; choose others");
	case -EADDRINUSE:
		return softib_refuse(extack, -EADDRINUSE, "the local UDP port is in use");
	default:
		return softib_refuse(extack, PTR_ERR(endpoint), "cannot open a UDP socket");
	}
}

int softib_cable_to_listener(struct softib_node *node, u8 *number,
			     const struct softib_pairing *spec)
{
	return choose_port(node, number, 0, NULL) ?:
	       plug_remote(node, *number, softib_udp_listener_endpoint(&node->offer.listener), NULL,
			   spec, NULL);
}

/* The pulled state and the limits on the rate belong to the cable, though the port stores them. */
static void forget_cable(struct softib_port *port)
{
	softib_port_set_pulled(port, false);
	softib_port_set_rate(port, 0);
	port->phys.rates.beyond_cable = 0;
	softib_rates_release_held(port);
}

static void remove_mem(struct softib_node *node, struct softib_cable_slot *slot)
{
	struct softib_port *other = slot->mem.other;

	softib_runner_lock(node->runner);
	softib_mem_cable_unplug(&slot->mem);
	forget_cable(slot->mem.port);
	forget_cable(other);
	softib_runner_unlock(node->runner);
	softib_cable_slot(slot->peer, other->number)->peer = NULL;
	slot->peer = NULL;
}

static void remove_remote(struct softib_node *node, struct softib_cable_slot *slot)
{
	struct softib_remote_cable *remote = slot->remote;

	remote->endpoint->ops->stop_rx(remote->endpoint);
	softib_runner_lock(node->runner);
	softib_cable_unplug(&remote->cable);
	forget_cable(remote->cable.port);
	softib_runner_unlock(node->runner);
	remote->endpoint->ops->close(remote->endpoint);
	kvfree_sensitive(remote, sizeof(*remote));
	slot->remote = NULL;
	WRITE_ONCE(node->remote_count, node->remote_count - 1);
}

void softib_cable_remove(struct softib_node *node, u8 number)
{
	struct softib_cable_slot *slot = softib_cable_slot(node, number);

	lockdep_assert_held(&softib_topology_lock);
	if (slot->peer)
		remove_mem(node, slot);
	else if (slot->remote)
		remove_remote(node, slot);
}
