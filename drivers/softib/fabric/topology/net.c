// SPDX-License-Identifier: GPL-2.0
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "fabric/topology/topology.h"

/* fabric.h says what each guards. */
static DEFINE_MUTEX(admin_lock);
/* It nests inside the admin lock. */
DEFINE_MUTEX(softib_topology_lock);
static LIST_HEAD(realms);

/*
 * A removal holds both mutexes for seconds. So a socket that closes looks only at this list, and
 * a namespace that ends looks first at a flag of its own, which says whether it has had a realm.
 */
static DEFINE_SPINLOCK(pending_lock);
static LIST_HEAD(pending_fabrics);
static unsigned int namespace_id;

static bool *has_had_realm(const struct net *net)
{
	return net_generic(net, namespace_id);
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
	list_for_each_entry(realm, &realms, node) {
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
	list_add(&realm->node, &realms);
	*has_had_realm(net) = true;
	return realm;
}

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

/* Those of @fabric, or all without one. */
static void condemn_devices(struct softib_realm *realm, const struct softib_fabric *fabric)
{
	struct softib_element *element;
	unsigned long index;

	xa_for_each(&realm->elements, index, element) {
		if (element->device && (!fabric || element->fabric == fabric))
			softib_device_condemn(element->device);
	}
}

static void remove_elements(struct softib_realm *realm, const struct softib_fabric *fabric)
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
	condemn_devices(realm, fabric);
	remove_elements(realm, fabric);
	softib_fabric_end_pending(fabric);
	list_del(&fabric->node);
	kfree(fabric);
}

static void remove_realm(struct softib_realm *realm)
{
	struct softib_fabric *fabric, *next;

	condemn_devices(realm, NULL);
	list_for_each_entry_safe(fabric, next, &realm->fabrics, node)
		softib_fabric_remove(realm, fabric);
	remove_elements(realm, NULL);
	list_del(&realm->node);
	softib_runner_stop(&realm->runner);
	xa_destroy(&realm->elements);
	kfree(realm);
}

static bool has_lost_netdev(const struct softib_wire *wire)
{
	return wire && wire->segment && softib_segment_is_gone(wire->segment);
}

static void tend_element(struct softib_element *element)
{
	if (softib_element_runs_alone(element)) {
		if (softib_segment_is_gone(softib_element_segment(element)))
			softib_element_remove(element);
		return;
	}
	if (element->offer && softib_segment_is_gone(element->offer))
		softib_offer_withdraw(element);
	softib_for_each_port(number, element) {
		if (has_lost_netdev(softib_jack(element, number)->wire))
			softib_cable_remove(element, number);
	}
	softib_offer_renew(element);
}

static void tend_realm(struct softib_realm *realm)
{
	struct softib_fabric *fabric, *next;
	struct softib_element *element;
	unsigned long index;

	list_for_each_entry_safe(fabric, next, &realm->fabrics, node) {
		if (READ_ONCE(fabric->abandoned))
			softib_fabric_remove(realm, fabric);
	}
	xa_for_each(&realm->elements, index, element) {
		if (element->wire_count || element->offer || element->roce)
			tend_element(element);
	}
}

static void tend(struct work_struct *work)
{
	struct softib_realm *realm;

	softib_change_begin();
	list_for_each_entry(realm, &realms, node)
		tend_realm(realm);
	softib_change_end();
}

static DECLARE_DELAYED_WORK(tending, tend);

void softib_realms_tend(void)
{
	mod_delayed_work(system_long_wq, &tending, 0);
}

void softib_realms_tend_later(void)
{
	queue_delayed_work(system_long_wq, &tending, HZ);
}

/* Before the namespace's netdevs go, which would wait for the devices on `lo`. */
static void __net_exit leave_namespace(struct net *net)
{
	struct softib_realm *realm;

	if (!*has_had_realm(net))
		return;
	softib_change_begin();
	realm = softib_realm_find(net);
	if (realm)
		remove_realm(realm);
	softib_change_end();
}

static struct pernet_operations namespace_ops = {
	.pre_exit = leave_namespace,
	.id = &namespace_id,
	.size = sizeof(bool),
};

static const struct softib_ethernet_user ethernet_user = {
	.channel_of = softib_frame_channel,
	.segment_gone = softib_realms_tend,
};

int softib_realms_init(void)
{
	int err = softib_ethernet_init(&ethernet_user);

	if (err)
		return err;
	err = register_pernet_device(&namespace_ops);
	if (err)
		softib_ethernet_exit();
	return err;
}

/* Nothing new can be made any more. */
void softib_realms_exit(void)
{
	struct softib_realm *realm;

	softib_change_begin();
	list_for_each_entry(realm, &realms, node)
		condemn_devices(realm, NULL);
	while (!list_empty(&realms))
		remove_realm(list_first_entry(&realms, struct softib_realm, node));
	softib_change_end();
	/* Waits for an `rdma link del` that is still on its way out. */
	ib_unregister_driver(SOFTIB_DRIVER_ID);
	unregister_pernet_device(&namespace_ops);
	softib_ethernet_exit();
	cancel_delayed_work_sync(&tending);
}
