// SPDX-License-Identifier: GPL-2.0
#include <net/net_namespace.h>

#include "fabric/topology/topology.h"

static void remove_realm(struct softib_realm *realm)
{
	struct softib_fabric *fabric, *next;

	softib_condemn_devices(realm, NULL);
	list_for_each_entry_safe(fabric, next, &realm->fabrics, node)
		softib_fabric_remove(realm, fabric);
	softib_remove_elements(realm, NULL);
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
	list_for_each_entry(realm, &softib_realms, node)
		tend_realm(realm);
	softib_change_end();
}

/* Before the namespace's netdevs go, which would wait for the devices on `lo`. */
static void __net_exit leave_namespace(struct net *net)
{
	struct softib_realm *realm;

	if (!*softib_has_had_realm(net))
		return;
	softib_change_begin();
	realm = softib_realm_find(net);
	if (realm)
		remove_realm(realm);
	softib_change_end();
}

static struct pernet_operations namespace_ops = {
	.pre_exit = leave_namespace,
	.id = &softib_pernet_id,
	.size = sizeof(bool),
};

static const struct softib_ethernet_user ethernet_user = {
	.channel_of = softib_frame_channel,
	.segment_gone = softib_realms_tend,
};

int softib_realms_init(void)
{
	int err;

	INIT_DELAYED_WORK(&softib_gc_work, tend);
	err = softib_ethernet_init(&ethernet_user);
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
	list_for_each_entry(realm, &softib_realms, node)
		softib_condemn_devices(realm, NULL);
	while (!list_empty(&softib_realms))
		remove_realm(list_first_entry(&softib_realms, struct softib_realm, node));
	softib_change_end();
	/* Waits for an `rdma link del` that is still on its way out. */
	ib_unregister_driver(SOFTIB_DRIVER_ID);
	unregister_pernet_device(&namespace_ops);
	softib_ethernet_exit();
	cancel_delayed_work_sync(&softib_gc_work);
}
