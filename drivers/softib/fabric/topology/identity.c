// SPDX-License-Identifier: GPL-2.0
/* The names, GUIDs and descriptions of nodes, and the lookup of a node by name or GUID. */
#include <linux/ctype.h>
#include <linux/dmi.h>
#include <linux/etherdevice.h>
#include <linux/hashtable.h>
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/jhash.h>
#include <linux/utsname.h>

#include "fabric/topology/topology.h"

#define HASH_BITS_USED		12

static DEFINE_HASHTABLE(by_name, HASH_BITS_USED);
static DEFINE_HASHTABLE(by_guid, HASH_BITS_USED);

static u32 hash_text(const char *text, u32 seed)
{
	return jhash(text, strlen(text), seed);
}

struct softib_node *softib_node_find(const struct softib_net *snet, const char *name, bool is_roce)
{
	struct softib_node *node;

	lockdep_assert_held(&softib_topology_lock);
	hash_for_each_possible(by_name, node, by_name, hash_text(name, 0)) {
		if (node->snet == snet && node->is_roce == is_roce && !strcmp(node->name, name))
			return node;
	}
	return NULL;
}

bool softib_node_is_foreign_in(const struct softib_node *node, const struct net *net)
{
	if (!node->device || net_eq(node->snet->net, net))
		return false;
	/* The RDMA core puts every new device into the initial namespace. */
	return node->netns_cookie == net->net_cookie ||
	       (!net_eq(net, &init_net) &&
		net_eq(read_pnet(&node->device->ibdev.coredev.rdma_net), net));
}

struct softib_node *softib_node_find_foreign(const struct net *net, const char *name)
{
	struct softib_node *node;

	lockdep_assert_held(&softib_topology_lock);
	hash_for_each_possible(by_name, node, by_name, hash_text(name, 0)) {
		if (softib_node_is_foreign_in(node, net) && !strcmp(node->name, name))
			return node;
	}
	return NULL;
}

int softib_check_guid(const struct softib_net *snet, u64 guid, struct netlink_ext_ack *extack)
{
	const struct softib_node *node;

	hash_for_each_possible(by_guid, node, by_guid, guid) {
		if (node->snet == snet && !node->is_roce && node->managed->guid == guid)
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

/* The low byte is left zero, for the port GUIDs. */
static u64 guid_of_hash(u32 hash)
{
	return (u64)SOFTIB_VENDOR_ID << 40 | (u64)hash << 8;
}

/* Derives a default node GUID that is the same after a reboot, and differs between host names. */
u64 softib_derive_guid(const struct softib_node_spec *spec)
{
	u32 hash = hash_text(spec->name, hash_text(utsname()->nodename, spec->type));

	if (spec->netdev && spec->netdev->type == ARPHRD_ETHER)
		hash = jhash(spec->netdev->dev_addr, ETH_ALEN, hash);
	return guid_of_hash(hash);
}

/* The VLAN ID is in the middle, since VLANs share their parent's MAC address. */
u64 softib_netdev_guid(const struct net_device *netdev)
{
	u64 mac = ether_addr_to_u64(netdev->dev_addr);
	u64 middle = 0xb000 | (is_vlan_dev(netdev) ? vlan_dev_vlan_id(netdev) : 0);

	return (mac >> 24) << 40 | middle << 24 | (mac & 0xffffff);
}

/*
 * Mixes into @seed what tells clones of one image apart and lasts over a reboot: the machine's
 * UUID, and the MAC address of its first NIC or, without a NIC, of its first Ethernet netdev.
 */
static u32 hash_host(struct net *net, u32 seed)
{
	const struct net_device *first = NULL;
	struct net_device *netdev;

	rcu_read_lock();
	for_each_netdev_rcu(net, netdev) {
		if (netdev->type == ARPHRD_ETHER &&
		    (!first || (netdev->dev.parent && !first->dev.parent)))
			first = netdev;
	}
	if (first)
		seed = jhash(first->dev_addr, ETH_ALEN, seed);
	rcu_read_unlock();
	return hash_text(dmi_get_system_info(DMI_PRODUCT_UUID) ?: "", seed);
}

static void describe_by_default(char description[SOFTIB_DESCRIPTION_LEN], const char *name)
{
	scnprintf(description, SOFTIB_DESCRIPTION_LEN, "%.40s %s", utsname()->nodename, name);
}

/* opensm keeps the LID that it finds on a port, unless it has stored another or is told not to. */
static void address_end_port(struct softib_managed_node *mgmt, const struct softib_node_spec *spec,
			     u8 index)
{
	struct softib_port *port = softib_node_end_port(mgmt, &mgmt->ports[index])->port;
	struct softib_port_addr *addr = &port->addr;
	u64 guid = 0;

	if (spec->port_guids)
		memcpy(&guid, spec->port_guids + index * sizeof(guid), sizeof(guid));
	addr->guid = guid ?: mgmt->guid + index;
	addr->initial_lid = softib_spec_lid(spec, index);
	if (!addr->initial_lid)
		return;
	addr->lid = addr->initial_lid;
	addr->lmc = softib_spec_lmc(spec, index);
}

void softib_identity_init(struct softib_node *node, const struct softib_node_spec *spec)
{
	struct softib_managed_node *mgmt = node->managed;

	mgmt->system_guid = spec->has_system_guid ? spec->system_guid : mgmt->guid;
	if (spec->vendor_id)
		mgmt->vendor_id = *spec->vendor_id;
	if (spec->device_id)
		mgmt->device_id = *spec->device_id;
	mgmt->has_enhanced_port0 = spec->has_enhanced_port0;
	if (node->device)
		node->device->keeps_description = spec->fabric;
	if (*spec->description)
		memcpy(mgmt->description, spec->description, SOFTIB_DESCRIPTION_LEN);
	else
		describe_by_default(mgmt->description, spec->name);
	softib_node_rename(node, spec->name);
	hash_add(by_guid, &node->by_guid, mgmt->guid);
	for (u8 i = 0; i < softib_spec_end_ports(spec); i++)
		address_end_port(mgmt, spec, i);
	softib_for_each_port(number, node) {
		struct softib_port_addr *addr = &softib_node_port(node, number)->addr;

		if ((!spec->guid || spec->has_netdev_guid) && !spec->port_guids)
			addr->default_guid = addr->guid;
	}
}

void softib_identity_release(struct softib_node *node)
{
	hash_del(&node->by_name);
	hash_del(&node->by_guid);
}

void softib_node_rename(struct softib_node *node, const char *name)
{
	hash_del(&node->by_name);
	strscpy(node->name, name, sizeof(node->name));
	hash_add(by_name, &node->by_name, hash_text(node->name, 0));
}

static void change_guid(struct softib_node *node, u64 guid)
{
	struct softib_managed_node *mgmt = node->managed;

	if (mgmt->system_guid == mgmt->guid)
		mgmt->system_guid = guid;
	mgmt->guid = guid;
	if (mgmt->port0)
		mgmt->port0->port->addr.guid = guid;
	softib_for_each_port(number, node) {
		struct softib_port *port = softib_node_port(node, number);

		port->addr.guid = mgmt->port0 ? guid : guid + number - 1;
		port->ops->event(port, IB_EVENT_GID_CHANGE);
		softib_port_retrain(port, "link is down: the GUID has changed");
	}
	if (node->device)
		softib_device_update_identity(node->device);
	hash_del(&node->by_guid);
	hash_add(by_guid, &node->by_guid, guid);
}

int softib_node_set_guid(struct softib_node *node, u64 guid, struct netlink_ext_ack *extack)
{
	int err;

	if (guid == node->managed->guid)
		return 0;
	err = softib_check_guid(node->snet, guid, extack);
	if (err)
		return err;
	softib_runner_lock(node->runner);
	if (softib_node_port(node, 1)->in_use) {
		err = softib_refuse(extack, -EBUSY,
				    "the GUID of an HCA that has QPs cannot change");
	} else {
		change_guid(node, guid);
		softib_for_each_port(number, node)
			softib_node_port(node, number)->addr.default_guid = 0;
	}
	softib_runner_unlock(node->runner);
	return err;
}

/* The HCA may have QPs, such as IPoIB's, but without a link none of them is connected. */
void softib_node_take_own_guid(struct softib_node *node)
{
	u64 default_guid = softib_node_port(node, 1)->addr.default_guid;
	u64 guid = node->segment ? softib_netdev_guid(softib_segment_netdev(node->segment)) :
				   guid_of_hash(hash_host(node->snet->net, default_guid >> 8));
	bool is_free = !softib_check_guid(node->snet, guid, NULL);

	softib_runner_lock(node->runner);
	if (default_guid && is_free && !softib_node_has_link(node))
		change_guid(node, guid);
	softib_for_each_port(number, node) {
		struct softib_remote_cable *remote = softib_cable_slot(node, number)->remote;

		if (remote) {
			remote->cable.training.wants_guid = false;
			remote->cable.training.has_own_guid = true;
		}
	}
	softib_runner_unlock(node->runner);
}

void softib_node_describe(struct softib_node *node, const char description[SOFTIB_DESCRIPTION_LEN])
{
	softib_runner_lock(node->runner);
	memcpy(node->managed->description, description, SOFTIB_DESCRIPTION_LEN);
	if (node->device)
		softib_device_update_identity(node->device);
	softib_runner_unlock(node->runner);
}
