// SPDX-License-Identifier: GPL-2.0
/* The commands for whole fabrics. */
#include "fabric/netlink/dump.h"

static int fabric_new(const struct softib_change *change)
{
	const char *name = nla_data(change->attrs[SOFTIB_A_FABRIC]);
	struct softib_fabric *fabric = softib_fabric_find(change->realm, name);
	int err = softib_check_name(name, change->extack);

	if (err)
		return err;
	if (fabric && !READ_ONCE(fabric->abandoned))
		return softib_refuse(change->extack, -EEXIST, "a fabric of that name is up");
	if (fabric)
		softib_fabric_remove(change->realm, fabric);
	return softib_fabric_add(change->realm, name, change->sender) ? 0 : -ENOMEM;
}

int softib_nl_fabric_new_doit(struct sk_buff *skb, struct genl_info *info)
{
	return softib_nl_change_topology(info, fabric_new, SOFTIB_NL_REQUIRED(SOFTIB_A_FABRIC));
}

static struct softib_fabric *named_fabric(const struct softib_change *change)
{
	return softib_fabric_find(change->realm, nla_data(change->attrs[SOFTIB_A_FABRIC])) ?:
	       softib_refuse(change->extack, NULL, "no fabric has that name");
}

static int fabric_commit(const struct softib_change *change)
{
	struct softib_fabric *fabric = named_fabric(change);

	if (!fabric)
		return -ENOENT;
	if (READ_ONCE(fabric->abandoned) || fabric->builder != change->sender)
		return softib_refuse(change->extack, -EPERM, "another program began this fabric");
	softib_fabric_end_pending(fabric);
	return 0;
}

int softib_nl_fabric_commit_doit(struct sk_buff *skb, struct genl_info *info)
{
	return softib_nl_change_topology(info, fabric_commit, SOFTIB_NL_REQUIRED(SOFTIB_A_FABRIC));
}

static int fabric_del(const struct softib_change *change)
{
	struct softib_fabric *fabric = named_fabric(change);

	if (!fabric)
		return -ENOENT;
	softib_fabric_remove(change->realm, fabric);
	return 0;
}

int softib_nl_fabric_del_doit(struct sk_buff *skb, struct genl_info *info)
{
	return softib_nl_change_topology(info, fabric_del, SOFTIB_NL_REQUIRED(SOFTIB_A_FABRIC));
}

static int show_fabric(struct sk_buff *skb, struct netlink_callback *cb,
		       const struct softib_fabric *fabric)
{
	void *header = softib_dump_begin(skb, cb);

	if (!header)
		return -EMSGSIZE;
	return softib_dump_end(skb, header,
			       nla_put_string(skb, SOFTIB_A_FABRIC, fabric->name) ||
			       nla_put_u32(skb, SOFTIB_A_NODE_COUNT, fabric->node_count) ||
			       softib_put_flag(skb, SOFTIB_A_PENDING, fabric->pending));
}

static int show_fabrics(struct sk_buff *skb, struct netlink_callback *cb,
			const struct softib_realm *realm)
{
	struct softib_position *position = (struct softib_position *)cb->ctx;
	const struct softib_fabric *fabric;
	unsigned long index = 0;

	list_for_each_entry(fabric, &realm->fabrics, node) {
		if (index++ < position->index)
			continue;
		if (show_fabric(skb, cb, fabric))
			return -EMSGSIZE;
		position->index = index;
	}
	return 0;
}

int softib_nl_fabric_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct softib_realm *realm;
	int err;

	mutex_lock(&softib_topology_lock);
	realm = softib_realm_find(sock_net(skb->sk));
	err = realm ? show_fabrics(skb, cb, realm) : 0;
	mutex_unlock(&softib_topology_lock);
	return softib_dump_result(skb, err);
}
