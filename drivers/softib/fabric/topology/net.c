// SPDX-License-Identifier: GPL-2.0
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "fabric/topology/topology.h"

/* fabric.h says what each guards. */
static DEFINE_MUTEX(admin_lock);
/* It nests inside the admin lock. */
DEFINE_MUTEX(softib_topology_lock);
LIST_HEAD(softib_realms);

unsigned int softib_pernet_id;
struct delayed_work softib_gc_work;

/* A namespace that has never had any ends without waiting for the admin lock. */
bool *softib_has_had_realm(const struct net *net)
{
	return net_generic(net, softib_pernet_id);
}

void softib_change_begin(void)
{
	mutex_lock(&admin_lock);
	mutex_lock(&softib_topology_lock);
}

void softib_change_end(void)
{
	mutex_unlock(&softib_topology_lock);
	mutex_unlock(&admin_lock);
}

struct softib_realm *softib_realm_find(const struct net *net)
{
	struct softib_realm *realm;

	lockdep_assert_held(&softib_topology_lock);
	list_for_each_entry(realm, &softib_realms, node) {
		if (net_eq(realm->net, net))
			return realm;
	}
	return NULL;
}

struct softib_realm *softib_realm_get(struct net *net)
{
	struct softib_realm *realm = softib_realm_find(net);

	lockdep_assert_held(&admin_lock);
	if (realm)
		return realm;
	realm = kzalloc(sizeof(*realm), GFP_KERNEL);
	if (!realm)
		return NULL;
	realm->net = net;
	softib_runner_init(&realm->runner);
	xa_init_flags(&realm->elements, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&realm->fabrics);
	list_add(&realm->node, &softib_realms);
	*softib_has_had_realm(net) = true;
	return realm;
}

void softib_realms_tend(void)
{
	mod_delayed_work(system_long_wq, &softib_gc_work, 0);
}

void softib_realms_tend_later(void)
{
	queue_delayed_work(system_long_wq, &softib_gc_work, HZ);
}
