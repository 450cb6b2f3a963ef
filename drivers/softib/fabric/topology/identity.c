// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/hashtable.h>
#include <linux/if_arp.h>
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

struct softib_element *softib_element_find(const struct softib_realm *realm, const char *name,
					   bool is_roce)
{
	struct softib_element *element;

	lockdep_assert_held(&softib_topology_lock);
	hash_for_each_possible(by_name, element, by_name, hash_text(name, 0)) {
		if (element->realm == realm && !!element->roce == is_roce &&
		    !strcmp(element->name, name))
			return element;
	}
	return NULL;
}

int softib_check_guid(const struct softib_realm *realm, u64 guid, struct netlink_ext_ack *extack)
{
	const struct softib_element *element;

	hash_for_each_possible(by_guid, element, by_guid, guid) {
		if (element->realm == realm && !element->roce && element->node->guid == guid)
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
			return softib_refuse(
				extack, -EINVAL,
				"a name is printable ASCII, with no space, '/' or '%'");
	}
	return 0;
}

/* The same after a reboot, and another on another host. The low byte is for ports. */
u64 softib_invent_guid(const struct softib_element_spec *spec)
{
	u32 hash = hash_text(spec->name, hash_text(utsname()->nodename, spec->type));

	if (spec->netdev && spec->netdev->type == ARPHRD_ETHER)
		hash = jhash(spec->netdev->dev_addr, ETH_ALEN, hash);
	return (u64)SOFTIB_VENDOR_ID << 40 | (u64)hash << 8;
}

void softib_describe_by_default(char description[SOFTIB_DESCRIPTION_LEN], const char *name)
{
	scnprintf(description, SOFTIB_DESCRIPTION_LEN, "%.40s %s", utsname()->nodename, name);
}

void softib_identity_give(struct softib_element *element, const struct softib_element_spec *spec)
{
	struct softib_node *node = element->node;

	node->system_guid = spec->system_guid ?: node->guid;
	if (*spec->description)
		memcpy(node->description, spec->description, SOFTIB_DESCRIPTION_LEN);
	else
		softib_describe_by_default(node->description, spec->name);
	softib_element_rename(element, spec->name);
	hash_add(by_guid, &element->by_guid, node->guid);
	if (node->type == SOFTIB_NODE_SWITCH)
		return;
	softib_for_each_port(number, element) {
		u64 guid = 0;

		if (spec->port_guids)
			memcpy(&guid, spec->port_guids + (number - 1) * sizeof(guid), sizeof(guid));
		softib_element_port(element, number)->port->guid = guid ?: node->guid + number - 1;
	}
}

void softib_identity_release(struct softib_element *element)
{
	hash_del(&element->by_name);
	hash_del(&element->by_guid);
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
	int err;

	if (guid == element->node->guid)
		return 0;
	err = softib_check_guid(element->realm, guid, extack);
	if (err)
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
