// SPDX-License-Identifier: GPL-2.0
/* Parses netlink requests, finds the node, port or netdev that they name, and takes the locks. */
#include "fabric/netlink/netlink.h"

u64 softib_nl_get_uint(const struct softib_nl_request *req, enum softib_attr type, u64 otherwise)
{
	const struct nlattr *attr = req->attrs[type];

	if (!attr)
		return otherwise;
	/* The policy has checked the length. */
	switch (nla_len(attr)) {
	case sizeof(u8):
		return nla_get_u8(attr);
	case sizeof(u16):
		return nla_get_u16(attr);
	case sizeof(u32):
		return nla_get_u32(attr);
	default:
		return nla_get_u64(attr);
	}
}

const siphash_key_t *softib_nl_get_key(const struct softib_nl_request *req, siphash_key_t *key)
{
	__le64 words[ARRAY_SIZE(key->key)];

	if (!req->attrs[SOFTIB_A_KEY])
		return NULL;
	nla_memcpy(words, req->attrs[SOFTIB_A_KEY], sizeof(words));
	*key = (siphash_key_t){ { le64_to_cpu(words[0]), le64_to_cpu(words[1]) } };
	return key;
}

struct softib_node *softib_nl_find_node(const struct softib_nl_request *req, enum softib_attr type)
{
	struct softib_node *node = softib_node_find(req->snet, nla_data(req->attrs[type]), false);

	if (!node)
		NL_SET_ERR_MSG_ATTR(req->extack, req->attrs[type], "no node has that name");
	return node;
}

struct softib_node *softib_nl_find_port(const struct softib_nl_request *req, u8 *number)
{
	struct softib_node *node = softib_nl_find_node(req, SOFTIB_A_NODE);

	*number = softib_nl_get_uint(req, SOFTIB_A_PORT, 0);
	if (node && *number > node->managed->port_count)
		return softib_refuse(req->extack, NULL, "the node has no such port");
	return node;
}

int softib_nl_find_target(struct softib_nl_target *target, const struct net *net,
			  struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	const struct softib_net *snet = softib_net_find(net);
	const char *name = nla_data(attrs[SOFTIB_A_NODE]);
	struct softib_node *node = softib_node_find(snet, name, false) ?:
				   softib_node_find(snet, name, true) ?:
				   softib_node_find_foreign(net, name);

	if (!node) {
		NL_SET_ERR_MSG_ATTR(extack, attrs[SOFTIB_A_NODE], "no node has that name");
		return -ENODEV;
	}
	*target = softib_nl_target_of(node);
	if (!attrs[SOFTIB_A_PORT])
		return 0;
	if (nla_get_u8(attrs[SOFTIB_A_PORT]) > target->last_port)
		return softib_refuse(extack, -ENODEV, "the node has no such port");
	target->first_port = nla_get_u8(attrs[SOFTIB_A_PORT]);
	target->last_port = target->first_port;
	return 0;
}

struct softib_segment *softib_nl_get_segment(const struct softib_nl_request *req)
{
	struct softib_segment *segment;
	struct net_device *netdev;
	int err;

	netdev = dev_get_by_name(req->snet->net, nla_data(req->attrs[SOFTIB_A_NETDEV]));
	if (!netdev)
		return softib_refuse(req->extack, ERR_PTR(-ENODEV), "no netdev has that name");
	err = softib_check_netdev(netdev, req->extack);
	segment = err ? ERR_PTR(err) : softib_segment_get(netdev) ?: ERR_PTR(-ENOMEM);
	dev_put(netdev);
	return segment;
}

/*
 * Generic netlink has checked the request against its command's policy, but its table of attributes
 * ends at the last one that the command takes. This parses into a table that has them all.
 */
int softib_nl_parse(const struct nlmsghdr *header, struct nlattr **attrs, const u16 *required,
		    struct netlink_ext_ack *extack)
{
	int err = nlmsg_parse(header, GENL_HDRLEN, attrs, SOFTIB_A_MAX, NULL, extack);

	for (; !err && required && *required; required++) {
		if (!attrs[*required]) {
			NL_SET_ERR_ATTR_MISS(extack, NULL, *required);
			return softib_refuse(extack, -EINVAL, "a required attribute is missing");
		}
	}
	return err;
}

int softib_nl_change_topology(struct genl_info *info, int (*run)(const struct softib_nl_request *),
			      const u16 *required)
{
	struct nlattr *attrs[SOFTIB_A_MAX + 1];
	struct softib_nl_request req = { NULL, attrs, info->extack, info->snd_portid };
	int err = softib_nl_parse(info->nlhdr, attrs, required, info->extack);

	if (err)
		return err;
	softib_admin_lock();
	req.snet = softib_net_get(genl_info_net(info));
	err = req.snet ? run(&req) : -ENOMEM;
	softib_admin_unlock();
	return err;
}

int softib_nl_change_target(struct genl_info *info,
			    int (*run)(const struct softib_nl_request *, struct softib_nl_target *),
			    const u16 *required)
{
	struct nlattr *attrs[SOFTIB_A_MAX + 1];
	const struct softib_nl_request req = { NULL, attrs, info->extack, info->snd_portid };
	int err = softib_nl_parse(info->nlhdr, attrs, required, info->extack);
	struct softib_nl_target target;

	if (err)
		return err;
	mutex_lock(&softib_topology_lock);
	err = softib_nl_find_target(&target, genl_info_net(info), attrs, info->extack) ?:
	      run(&req, &target);
	mutex_unlock(&softib_topology_lock);
	return err;
}
