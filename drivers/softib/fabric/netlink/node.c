// SPDX-License-Identifier: GPL-2.0
/* The netlink commands that add, change, delete and list nodes, and that set strict mode. */
#include "fabric/netlink/netlink.h"

#define MAX_LMC		7

/* Copies the DESCRIPTION attribute, if any, to @description, which the caller has zeroed. */
static int read_description(const struct softib_nl_request *req, char *description)
{
	const struct nlattr *attr = req->attrs[SOFTIB_A_DESCRIPTION];

	if (attr && memchr(nla_data(attr), 0, nla_len(attr)))
		return softib_refuse(req->extack, -EINVAL, "a description cannot hold a NUL");
	if (attr)
		memcpy(description, nla_data(attr), nla_len(attr));
	return 0;
}

static int check_guid(const struct softib_nl_request *req)
{
	if (softib_nl_get_uint(req, SOFTIB_A_GUID, 1))
		return 0;
	return softib_refuse(req->extack, -EINVAL, "a GUID cannot be zero");
}

static int check_offer(const struct softib_nl_request *req, enum softib_node_type type)
{
	bool on_netdev = req->attrs[SOFTIB_A_NETDEV], on_udp = req->attrs[SOFTIB_A_LOCAL_UDP_PORT];
	struct netlink_ext_ack *extack = req->extack;

	if (type != SOFTIB_NODE_SWITCH && (on_netdev || on_udp))
		return softib_refuse(extack, -EINVAL,
				     "only a switch offers ports on a netdev or on UDP");
	if (on_netdev && on_udp)
		return softib_refuse(extack, -EINVAL,
				     "a switch offers ports on a netdev or on UDP, not on both");
	if (on_udp != !!req->attrs[SOFTIB_A_KEY])
		return softib_refuse(extack, -EINVAL,
				     "a switch that listens on UDP needs a key, and no other takes one");
	if (req->attrs[SOFTIB_A_FABRIC_NUMBER] && !on_netdev && !on_udp)
		return softib_refuse(extack, -EINVAL,
				     "a fabric number needs a netdev or a UDP port");
	return 0;
}

static const void *data_of(const struct nlattr *attr)
{
	return attr ? nla_data(attr) : NULL;
}

static bool has_entries(const struct nlattr *attr, u8 count, size_t size)
{
	return !attr || nla_len(attr) == count * size;
}

static int read_end_ports(const struct softib_nl_request *req, struct softib_node_spec *spec)
{
	u8 count = softib_spec_end_ports(spec);
	struct nlattr **attrs = req->attrs;

	if (!has_entries(attrs[SOFTIB_A_PORT_GUIDS], count, sizeof(u64)) ||
	    !has_entries(attrs[SOFTIB_A_LIDS], count, sizeof(u16)) ||
	    !has_entries(attrs[SOFTIB_A_LMCS], count, sizeof(u8)))
		return softib_refuse(req->extack, -EINVAL,
				     "each end port needs one GUID, LID or LMC");
	spec->port_guids = data_of(attrs[SOFTIB_A_PORT_GUIDS]);
	spec->lids = data_of(attrs[SOFTIB_A_LIDS]);
	spec->lmcs = data_of(attrs[SOFTIB_A_LMCS]);
	for (u8 i = 0; i < count; i++) {
		if (softib_spec_lid(spec, i) >= SOFTIB_LID_MULTICAST ||
		    softib_spec_lmc(spec, i) > MAX_LMC)
			return softib_refuse(req->extack, -EINVAL,
					     "a LID is below 0xc000, and an LMC is 7 at most");
	}
	return 0;
}

static int check_switch_only(const struct softib_nl_request *req, enum softib_node_type type)
{
	if (type == SOFTIB_NODE_SWITCH ||
	    !(req->attrs[SOFTIB_A_ENHANCED_PORT0] || req->attrs[SOFTIB_A_ADAPTIVE]))
		return 0;
	return softib_refuse(req->extack, -EINVAL,
			     "only a switch has a port 0 or adaptive routing");
}

/* Allocates what adaptive routing needs, if the request turns it on. That alone has no effect. */
static int provide_adaptive(const struct softib_nl_request *req, struct softib_node *node)
{
	struct softib_adaptive *adaptive;

	if (!softib_nl_get_uint(req, SOFTIB_A_ADAPTIVE, 0) || node->sw.adaptive)
		return 0;
	adaptive = softib_adaptive_alloc(&node->sw);
	if (!adaptive)
		return -ENOMEM;
	softib_runner_lock(node->runner);
	node->sw.adaptive = adaptive;
	softib_runner_unlock(node->runner);
	return 0;
}

static void set_adaptive(const struct softib_nl_request *req, struct softib_node *node)
{
	if (!req->attrs[SOFTIB_A_ADAPTIVE])
		return;
	softib_runner_lock(node->runner);
	node->sw.is_adaptive = nla_get_u8(req->attrs[SOFTIB_A_ADAPTIVE]);
	softib_runner_unlock(node->runner);
}

static int read_spec(const struct softib_nl_request *req, struct softib_node_spec *spec)
{
	struct netlink_ext_ack *extack = req->extack;
	struct nlattr **attrs = req->attrs;

	spec->name = nla_data(attrs[SOFTIB_A_NODE]);
	spec->type = softib_nl_get_uint(req, SOFTIB_A_TYPE, 0);
	spec->port_count = softib_nl_get_uint(req, SOFTIB_A_PORT_COUNT, 0);
	spec->guid = softib_nl_get_uint(req, SOFTIB_A_GUID, 0);
	spec->has_system_guid = attrs[SOFTIB_A_SYSTEM_GUID];
	spec->system_guid = softib_nl_get_uint(req, SOFTIB_A_SYSTEM_GUID, 0);
	spec->no_self_start = attrs[SOFTIB_A_NO_SELF_START];
	spec->is_device = attrs[SOFTIB_A_DEVICE];
	spec->vendor_id = data_of(attrs[SOFTIB_A_VENDOR_ID]);
	spec->device_id = data_of(attrs[SOFTIB_A_DEVICE_ID]);
	spec->has_enhanced_port0 = attrs[SOFTIB_A_ENHANCED_PORT0];

	if (spec->type != SOFTIB_NODE_HCA && spec->is_device)
		return softib_refuse(extack, -EINVAL, "only an HCA can be a device");
	if (spec->vendor_id && *spec->vendor_id > SOFTIB_24_BITS)
		return softib_refuse(extack, -EINVAL, "a vendor ID has 24 bits");
	if (attrs[SOFTIB_A_FABRIC]) {
		spec->fabric = softib_fabric_find(req->snet, nla_data(attrs[SOFTIB_A_FABRIC]));
		if (!spec->fabric)
			return softib_refuse(extack, -ENOENT, "no fabric has that name");
	}
	return check_offer(req, spec->type) ?: check_switch_only(req, spec->type) ?:
	       check_guid(req) ?: read_end_ports(req, spec) ?:
	       read_description(req, spec->description);
}

static int add_node(const struct softib_nl_request *req)
{
	u32 fabric = softib_nl_get_uint(req, SOFTIB_A_FABRIC_NUMBER, 0);
	struct softib_node_spec spec = {};
	struct softib_segment *offer = NULL;
	struct softib_node *node;
	siphash_key_t key;
	int err;

	err = read_spec(req, &spec);
	if (err)
		return err;
	if (req->attrs[SOFTIB_A_NETDEV]) {
		offer = softib_nl_get_segment(req);
		if (IS_ERR(offer))
			return PTR_ERR(offer);
		spec.netdev = softib_segment_netdev(offer);
	}
	node = softib_node_add(req->snet, &spec, req->extack);
	if (IS_ERR(node)) {
		if (offer)
			softib_segment_put(offer);
		return PTR_ERR(node);
	}
	if (offer)
		err = softib_offer_on_segment(node, offer, fabric);
	else if (softib_nl_get_key(req, &key))
		err = softib_offer_on_udp(node, softib_nl_get_uint(req, SOFTIB_A_LOCAL_UDP_PORT, 0),
					  &key, fabric, req->extack);
	err = err ?: provide_adaptive(req, node);
	if (err)
		softib_node_remove(node);
	else
		set_adaptive(req, node);
	return err;
}

SOFTIB_NL_DOIT(softib_nl_node_new, softib_nl_change_topology, add_node, SOFTIB_A_NODE,
	       SOFTIB_A_TYPE)

static struct softib_node *named_node(const struct softib_nl_request *req)
{
	struct softib_node *node = softib_nl_find_node(req, SOFTIB_A_NODE);

	if (!node ||
	    softib_nl_get_uint(req, SOFTIB_A_TYPE, node->managed->type) == node->managed->type)
		return node;
	if (node->managed->type == SOFTIB_NODE_SWITCH)
		return softib_refuse(req->extack, NULL, "that node is a switch");
	if (node->router)
		return softib_refuse(req->extack, NULL, "that node is a router");
	return softib_refuse(req->extack, NULL, "that node is an HCA");
}

static void set_fabric_number(struct softib_node *node, u32 fabric)
{
	node->offer.fabric = fabric;
	softib_runner_lock(node->runner);
	softib_for_each_port(number, node) {
		struct softib_remote_cable *remote = softib_cable_slot(node, number)->remote;

		if (remote)
			softib_cable_set_pairing(&remote->cable, fabric, remote->cable.pinned_guid);
	}
	softib_runner_unlock(node->runner);
}

static int set_node(const struct softib_nl_request *req)
{
	struct softib_node *node = named_node(req);
	char description[SOFTIB_DESCRIPTION_LEN] = {};
	struct nlattr **attrs = req->attrs;
	int err;

	if (!node)
		return -ENODEV;
	if (attrs[SOFTIB_A_FABRIC_NUMBER] && !node->offer.is_open && !node->remote_count)
		return softib_refuse(req->extack, -EINVAL,
				     "a fabric number is for cables over a netdev or UDP");
	if (attrs[SOFTIB_A_NETNS_COOKIE] && !node->device)
		return softib_refuse(req->extack, -EINVAL,
				     "only an RDMA device can be shown to another namespace");
	/* Setting the GUID is the last step that can fail, so a refusal changes nothing. */
	err = read_description(req, description) ?: check_guid(req) ?:
	      check_switch_only(req, node->managed->type) ?: provide_adaptive(req, node) ?:
	      softib_node_set_guid(node,
				   softib_nl_get_uint(req, SOFTIB_A_GUID, node->managed->guid),
				   req->extack);
	if (err)
		return err;
	set_adaptive(req, node);
	node->netns_cookie = softib_nl_get_uint(req, SOFTIB_A_NETNS_COOKIE, node->netns_cookie);
	if (attrs[SOFTIB_A_DESCRIPTION])
		softib_node_describe(node, description);
	if (attrs[SOFTIB_A_FABRIC_NUMBER])
		set_fabric_number(node, softib_nl_get_uint(req, SOFTIB_A_FABRIC_NUMBER, 0));
	return 0;
}

SOFTIB_NL_DOIT(softib_nl_node_set, softib_nl_change_topology, set_node, SOFTIB_A_NODE)

static int del_node(const struct softib_nl_request *req)
{
	struct softib_node *node = named_node(req);

	if (!node)
		return -ENODEV;
	softib_node_remove(node);
	/* A switch at the other end of its cables may have a port to offer again. */
	softib_gc_schedule();
	return 0;
}

SOFTIB_NL_DOIT(softib_nl_node_del, softib_nl_change_topology, del_node, SOFTIB_A_NODE)

static int strict_set(const struct softib_nl_request *req, struct softib_nl_target *target)
{
	bool is_strict = softib_nl_get_uint(req, SOFTIB_A_STRICT, 0);

	if (!target->node->device)
		return softib_refuse(req->extack, -ENODEV, "only an RDMA device can be strict");
	if (is_strict)
		WRITE_ONCE(target->node->device->was_strict, true);
	WRITE_ONCE(target->node->device->is_strict, is_strict);
	return 0;
}

SOFTIB_NL_DOIT(softib_nl_strict_set, softib_nl_change_target, strict_set, SOFTIB_A_NODE,
	       SOFTIB_A_STRICT)

static bool put_offer(struct sk_buff *skb, const struct softib_offer *offer)
{
	return (offer->segment ? softib_put_netdev(skb, softib_segment_netdev(offer->segment)) :
				 nla_put_u16(skb, SOFTIB_A_LOCAL_UDP_PORT, offer->listener.port)) ||
	       nla_put_u32(skb, SOFTIB_A_FABRIC_NUMBER, offer->fabric) ||
	       softib_put_flag(skb, SOFTIB_A_ELECTED, offer->is_elected);
}

static bool put_switch(struct sk_buff *skb, const struct softib_switch *sw)
{
	return nla_put(skb, SOFTIB_A_PORT_GUIDS, sizeof(u64), &sw->node.port0->port->addr.guid) ||
	       softib_put_flag(skb, SOFTIB_A_ENHANCED_PORT0, sw->node.has_enhanced_port0) ||
	       nla_put_u8(skb, SOFTIB_A_ADAPTIVE, sw->is_adaptive);
}

static bool put_node(struct softib_dump *dump, const void *item)
{
	const struct softib_node *node = item;
	const struct softib_managed_node *mgmt = node->managed;
	const struct softib_port_addr *addr = &softib_node_end_port(mgmt, mgmt->ports)->port->addr;
	struct sk_buff *skb = dump->skb;

	return softib_put_u64(skb, SOFTIB_A_GUID, mgmt->guid) ||
	       softib_put_u64(skb, SOFTIB_A_SYSTEM_GUID, mgmt->system_guid) ||
	       nla_put(skb, SOFTIB_A_DESCRIPTION,
		       strnlen(mgmt->description, SOFTIB_DESCRIPTION_LEN), mgmt->description) ||
	       nla_put_u8(skb, SOFTIB_A_PORT_COUNT, mgmt->port_count) ||
	       nla_put_u32(skb, SOFTIB_A_VENDOR_ID, mgmt->vendor_id) ||
	       nla_put_u16(skb, SOFTIB_A_DEVICE_ID, mgmt->device_id) ||
	       (addr->lid && (nla_put_u16(skb, SOFTIB_A_LID, addr->lid) ||
			      nla_put_u8(skb, SOFTIB_A_LMC, addr->lmc))) ||
	       (mgmt->port0 && put_switch(skb, &node->sw)) ||
	       softib_put_flag(skb, SOFTIB_A_FOREIGN, softib_dump_is_foreign(dump)) ||
	       softib_put_flag(skb, SOFTIB_A_DEVICE, node->device) ||
	       (node->fabric && nla_put_string(skb, SOFTIB_A_FABRIC, node->fabric->name)) ||
	       (node->offer.is_open && put_offer(skb, &node->offer));
}

static int show_node(struct softib_dump *dump)
{
	int err;

	softib_runner_lock(dump->target.node->runner);
	err = softib_dump_message(dump, put_node, dump->target.node);
	softib_runner_unlock(dump->target.node->runner);
	return err;
}

int softib_nl_node_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return softib_dump_ib_nodes(skb, cb, show_node);
}
