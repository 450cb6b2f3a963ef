// SPDX-License-Identifier: GPL-2.0
/* The commands that change nodes. */
#include "fabric/netlink/dump.h"

/* @description is zeroed. */
static int read_description(const struct softib_change *change, char *description)
{
	const struct nlattr *attr = change->attrs[SOFTIB_A_DESCRIPTION];

	if (attr && memchr(nla_data(attr), 0, nla_len(attr)))
		return softib_refuse(change->extack, -EINVAL, "a description cannot hold a NUL");
	if (attr)
		memcpy(description, nla_data(attr), nla_len(attr));
	return 0;
}

static int check_guid(const struct softib_change *change)
{
	if (softib_attr(change, SOFTIB_A_GUID, 1))
		return 0;
	return softib_refuse(change->extack, -EINVAL, "a GUID cannot be zero");
}

static int read_spec(const struct softib_change *change, struct softib_element_spec *spec)
{
	struct netlink_ext_ack *extack = change->extack;
	struct nlattr **attrs = change->attrs;

	spec->name = nla_data(attrs[SOFTIB_A_NODE]);
	spec->type = softib_attr(change, SOFTIB_A_TYPE, 0);
	spec->port_count = softib_attr(change, SOFTIB_A_PORT_COUNT, 0);
	spec->guid = softib_attr(change, SOFTIB_A_GUID, 0);
	spec->system_guid = softib_attr(change, SOFTIB_A_SYSTEM_GUID, 0);
	spec->no_self_start = attrs[SOFTIB_A_NO_SELF_START];
	spec->is_device = attrs[SOFTIB_A_DEVICE];

	if (spec->type == SOFTIB_NODE_SWITCH && (spec->is_device || attrs[SOFTIB_A_PORT_GUIDS]))
		return softib_refuse(extack, -EINVAL, "a switch is no device, and has one GUID");
	if (spec->type == SOFTIB_NODE_ROUTER && spec->is_device)
		return softib_refuse(extack, -EINVAL, "a router is no device");
	if (spec->type != SOFTIB_NODE_SWITCH && attrs[SOFTIB_A_NETDEV])
		return softib_refuse(extack, -EINVAL, "only a switch offers ports on a netdev");
	if (attrs[SOFTIB_A_FABRIC_NUMBER] && !attrs[SOFTIB_A_NETDEV])
		return softib_refuse(extack, -EINVAL, "a fabric number needs a netdev");
	if (attrs[SOFTIB_A_PORT_GUIDS]) {
		if (nla_len(attrs[SOFTIB_A_PORT_GUIDS]) !=
		    softib_spec_port_count(spec) * sizeof(u64))
			return softib_refuse(extack, -EINVAL, "each port needs one GUID");
		spec->port_guids = nla_data(attrs[SOFTIB_A_PORT_GUIDS]);
	}
	if (attrs[SOFTIB_A_FABRIC]) {
		spec->fabric = softib_fabric_find(change->realm, nla_data(attrs[SOFTIB_A_FABRIC]));
		if (!spec->fabric)
			return softib_refuse(extack, -ENOENT, "no fabric has that name");
	}
	return check_guid(change) ?: read_description(change, spec->description);
}

static int add_node(const struct softib_change *change)
{
	struct softib_element_spec spec = {};
	struct softib_segment *offer = NULL;
	struct softib_element *element;
	int err = read_spec(change, &spec);

	if (err)
		return err;
	if (change->attrs[SOFTIB_A_NETDEV]) {
		offer = softib_named_segment(change);
		if (IS_ERR(offer))
			return PTR_ERR(offer);
		spec.netdev = softib_segment_netdev(offer);
	}
	element = softib_element_add(change->realm, &spec, change->extack);
	if (IS_ERR(element)) {
		if (offer)
			softib_segment_put(offer);
		return PTR_ERR(element);
	}
	WRITE_ONCE(element->offer, offer);
	element->offer_fabric = softib_attr(change, SOFTIB_A_FABRIC_NUMBER, 0);
	err = softib_offer_renew(element);
	if (err)
		softib_element_remove(element);
	return err;
}

int softib_nl_node_new_doit(struct sk_buff *skb, struct genl_info *info)
{
	return softib_nl_change_topology(info, add_node,
					 SOFTIB_NL_REQUIRED(SOFTIB_A_NODE, SOFTIB_A_TYPE));
}

static struct softib_element *named_node(const struct softib_change *change)
{
	struct softib_element *element =
		softib_named_element(change->realm, change->attrs[SOFTIB_A_NODE], change->extack);

	if (!element ||
	    softib_attr(change, SOFTIB_A_TYPE, element->node->type) == element->node->type)
		return element;
	if (element->node->type == SOFTIB_NODE_SWITCH)
		return softib_refuse(change->extack, NULL, "that node is a switch");
	if (element->router)
		return softib_refuse(change->extack, NULL, "that node is a router");
	return softib_refuse(change->extack, NULL, "that node is an HCA");
}

static void set_fabric_number(struct softib_element *element, u32 fabric)
{
	element->offer_fabric = fabric;
	softib_runner_lock(element->runner);
	softib_for_each_port(number, element) {
		struct softib_wire *wire = softib_jack(element, number)->wire;

		if (wire)
			softib_wire_choose(wire, fabric, wire->cable.pinned_guid);
	}
	softib_runner_unlock(element->runner);
}

static int set_node(const struct softib_change *change)
{
	struct softib_element *element = named_node(change);
	char description[SOFTIB_DESCRIPTION_LEN] = {};
	struct nlattr **attrs = change->attrs;
	int err;

	if (!element)
		return -ENODEV;
	if (attrs[SOFTIB_A_FABRIC_NUMBER] && !element->offer && !element->wire_count)
		return softib_refuse(change->extack, -EINVAL,
				     "a fabric number is for cables over a netdev or UDP");
	/* The GUID is the last thing that may be refused. */
	err = read_description(change, description) ?: check_guid(change) ?:
	      softib_element_set_guid(element,
				      softib_attr(change, SOFTIB_A_GUID, element->node->guid),
				      change->extack);
	if (err)
		return err;
	if (attrs[SOFTIB_A_DESCRIPTION])
		softib_element_describe(element, description);
	if (attrs[SOFTIB_A_FABRIC_NUMBER])
		set_fabric_number(element, softib_attr(change, SOFTIB_A_FABRIC_NUMBER, 0));
	return 0;
}

int softib_nl_node_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	return softib_nl_change_topology(info, set_node, SOFTIB_NL_REQUIRED(SOFTIB_A_NODE));
}

static int del_node(const struct softib_change *change)
{
	struct softib_element *element = named_node(change);

	if (!element)
		return -ENODEV;
	softib_element_remove(element);
	/* A switch at the other end of its cables may have a port to offer again. */
	softib_realms_tend();
	return 0;
}

int softib_nl_node_del_doit(struct sk_buff *skb, struct genl_info *info)
{
	return softib_nl_change_topology(info, del_node, SOFTIB_NL_REQUIRED(SOFTIB_A_NODE));
}

static int strict_set(const struct softib_change *change, struct softib_subject *subject)
{
	bool is_strict = softib_attr(change, SOFTIB_A_STRICT, 0);

	if (!subject->element->device)
		return softib_refuse(change->extack, -ENODEV, "only an RDMA device can be strict");
	if (is_strict)
		WRITE_ONCE(subject->element->device->was_strict, true);
	WRITE_ONCE(subject->element->device->is_strict, is_strict);
	return 0;
}

int softib_nl_strict_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	return softib_nl_change_target(info, strict_set,
				       SOFTIB_NL_REQUIRED(SOFTIB_A_NODE, SOFTIB_A_STRICT));
}

static bool put_node(struct softib_dump *dump, const void *item)
{
	const struct softib_element *element = item;
	const struct softib_node *node = element->node;
	u16 lid = softib_node_home(node, &node->ports[0])->port->lid;
	struct sk_buff *skb = dump->skb;

	return softib_put_u64(skb, SOFTIB_A_GUID, node->guid) ||
	       softib_put_u64(skb, SOFTIB_A_SYSTEM_GUID, node->system_guid) ||
	       nla_put(skb, SOFTIB_A_DESCRIPTION,
		       strnlen(node->description, SOFTIB_DESCRIPTION_LEN), node->description) ||
	       nla_put_u8(skb, SOFTIB_A_PORT_COUNT, node->port_count) ||
	       (lid && nla_put_u16(skb, SOFTIB_A_LID, lid)) ||
	       softib_put_flag(skb, SOFTIB_A_DEVICE, element->device) ||
	       (element->fabric && nla_put_string(skb, SOFTIB_A_FABRIC, element->fabric->name)) ||
	       (element->offer &&
		(softib_put_netdev(skb, softib_segment_netdev(element->offer)) ||
		 nla_put_u32(skb, SOFTIB_A_FABRIC_NUMBER, element->offer_fabric)));
}

static int show_node(struct softib_dump *dump)
{
	int err;

	softib_runner_lock(dump->subject.element->runner);
	err = softib_dump_message(dump, put_node, dump->subject.element);
	softib_runner_unlock(dump->subject.element->runner);
	return err;
}

int softib_nl_node_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return softib_dump_elements(skb, cb, show_node);
}
