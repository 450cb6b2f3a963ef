// SPDX-License-Identifier: GPL-2.0
/* The family: what each command takes, and who runs it. */
#include "fabric/netlink/netlink.h"

u64 softib_attr(const struct softib_change *change, enum softib_attr type, u64 otherwise)
{
	const struct nlattr *attr = change->attrs[type];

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

struct softib_element *softib_named_element(const struct softib_realm *realm,
					    const struct nlattr *attr,
					    struct netlink_ext_ack *extack)
{
	struct softib_element *element = softib_element_find(realm, nla_data(attr), false);

	if (!element)
		NL_SET_ERR_MSG_ATTR(extack, attr, "no node has that name");
	return element;
}

struct softib_element *softib_named_port(const struct softib_change *change, u8 *number)
{
	struct softib_element *element =
		softib_named_element(change->realm, change->attrs[SOFTIB_A_NODE], change->extack);

	*number = softib_attr(change, SOFTIB_A_PORT, 0);
	if (element && *number > element->node->port_count)
		return softib_refuse(change->extack, NULL, "the node has no such port");
	return element;
}

int softib_subject_named(struct softib_subject *subject, const struct net *net,
			 struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	const struct softib_realm *realm = softib_realm_find(net);
	const char *name = nla_data(attrs[SOFTIB_A_NODE]);
	struct softib_element *element = softib_element_find(realm, name, false) ?:
					 softib_element_find(realm, name, true);

	if (!element) {
		NL_SET_ERR_MSG_ATTR(extack, attrs[SOFTIB_A_NODE], "no node has that name");
		return -ENODEV;
	}
	*subject = softib_subject_of(element);
	if (!attrs[SOFTIB_A_PORT])
		return 0;
	if (nla_get_u8(attrs[SOFTIB_A_PORT]) > subject->last_port)
		return softib_refuse(extack, -ENODEV, "the node has no such port");
	subject->first_port = nla_get_u8(attrs[SOFTIB_A_PORT]);
	subject->last_port = subject->first_port;
	return 0;
}

struct softib_segment *softib_named_segment(const struct softib_change *change)
{
	struct softib_segment *segment;
	struct net_device *netdev;
	int err;

	netdev = dev_get_by_name(change->realm->net, nla_data(change->attrs[SOFTIB_A_NETDEV]));
	if (!netdev)
		return softib_refuse(change->extack, ERR_PTR(-ENODEV), "no netdev has that name");
	err = softib_check_netdev(netdev, change->extack);
	segment = err ? ERR_PTR(err) : softib_segment_get(netdev) ?: ERR_PTR(-ENOMEM);
	dev_put(netdev);
	return segment;
}

/*
 * The core has checked the request against its command's policy, but the core's own table of
 * attributes ends at the last one that the command takes. This one has room for all.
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

int softib_nl_change_topology(struct genl_info *info, int (*run)(const struct softib_change *),
			      const u16 *required)
{
	struct nlattr *attrs[SOFTIB_A_MAX + 1];
	struct softib_change change = { NULL, attrs, info->extack, info->snd_portid };
	int err = softib_nl_parse(info->nlhdr, attrs, required, info->extack);

	if (err)
		return err;
	softib_change_begin();
	change.realm = softib_realm_get(genl_info_net(info));
	err = change.realm ? run(&change) : -ENOMEM;
	softib_change_end();
	return err;
}

int softib_nl_change_target(struct genl_info *info,
			    int (*run)(const struct softib_change *, struct softib_subject *),
			    const u16 *required)
{
	struct nlattr *attrs[SOFTIB_A_MAX + 1];
	const struct softib_change change = { NULL, attrs, info->extack, info->snd_portid };
	int err = softib_nl_parse(info->nlhdr, attrs, required, info->extack);
	struct softib_subject subject;

	if (err)
		return err;
	mutex_lock(&softib_topology_lock);
	err = softib_subject_named(&subject, genl_info_net(info), attrs, info->extack) ?:
	      run(&change, &subject);
	mutex_unlock(&softib_topology_lock);
	return err;
}
