// SPDX-License-Identifier: GPL-2.0
/* The state of each network namespace, the topology's two locks, and the scheduling of gc.c. */
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "fabric/topology/topology.h"

/* Serializes whole changes of the topology. topology.h gives the locking rules. */
static DEFINE_MUTEX(admin_lock);
/* Guards the topology. It nests inside the admin lock. */
DEFINE_MUTEX(softib_topology_lock);
LIST_HEAD(softib_nets);

unsigned int softib_pernet_id;
struct delayed_work softib_gc_work;

/* A namespace that has never had a topology exits without waiting for the admin lock. */
bool *softib_net_was_used(const struct net *net)
{
	return net_generic(net, softib_pernet_id);
}

void softib_admin_lock(void)
{
	mutex_lock(&admin_lock);
	mutex_lock(&softib_topology_lock);
}

void softib_admin_unlock(void)
{
	mutex_unlock(&softib_topology_lock);
	mutex_unlock(&admin_lock);
}

struct softib_net *softib_net_find(const struct net *net)
{
	struct softib_net *snet;

	lockdep_assert_held(&softib_topology_lock);
	list_for_each_entry(snet, &softib_nets, node) {
		if (net_eq(snet->net, net))
			return snet;
	}
	return NULL;
}

struct softib_net *softib_net_get(struct net *net)
{
	struct softib_net *snet = softib_net_find(net);

	lockdep_assert_held(&admin_lock);
	if (snet)
		return snet;
	snet = kzalloc(sizeof(*snet), GFP_KERNEL);
	if (!snet)
		return NULL;
	if (softib_runner_init(&snet->runner)) {
		kfree(snet);
		return NULL;
	}
	snet->net = net;
	xa_init_flags(&snet->nodes, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&snet->fabrics);
	list_add_tail(&snet->node, &softib_nets);
	*softib_net_was_used(net) = true;
	return snet;
}

void softib_gc_schedule(void)
{
	mod_delayed_work(system_long_wq, &softib_gc_work, 0);
}

void softib_gc_schedule_later(void)
{
	queue_delayed_work(system_long_wq, &softib_gc_work, HZ);
}
