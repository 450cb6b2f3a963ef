// SPDX-License-Identifier: GPL-2.0
/* The netlink commands that begin, commit, delete and list fabrics. */
#include "fabric/netlink/netlink.h"

static int fabric_new(const struct softib_nl_request *req)
{
	const char *name = nla_data(req->attrs[SOFTIB_A_FABRIC]);
	struct softib_fabric *fabric = softib_fabric_find(req->snet, name);
	int err = softib_check_name(name, req->extack);

	if (err)
		return err;
	if (fabric && !READ_ONCE(fabric->abandoned))
		return softib_refuse(req->extack, -EEXIST, "a fabric of that name is up");
	if (fabric)
		softib_fabric_remove(req->snet, fabric);
	return softib_fabric_add(req->snet, name, req->sender) ? 0 : -ENOMEM;
}

SOFTIB_NL_DOIT(softib_nl_fabric_new, softib_nl_change_topology, fabric_new, SOFTIB_A_FABRIC)

static struct softib_fabric *named_fabric(const struct softib_nl_request *req)
{
	return softib_fabric_find(req->snet, nla_data(req->attrs[SOFTIB_A_FABRIC])) ?:
	       softib_refuse(req->extack, NULL, "no fabric has that name");
}

static int fabric_commit(const struct softib_nl_request *req)
{
	struct softib_fabric *fabric = named_fabric(req);

	if (!fabric)
		return -ENOENT;
	if (READ_ONCE(fabric->abandoned) || fabric->builder != req->sender)
		return softib_refuse(req->extack, -EPERM, "another program began this fabric");
	softib_fabric_end_pending(fabric);
	return 0;
}

SOFTIB_NL_DOIT(softib_nl_fabric_commit, softib_nl_change_topology, fabric_commit, SOFTIB_A_FABRIC)

static int fabric_del(const struct softib_nl_request *req)
{
	struct softib_fabric *fabric = named_fabric(req);

	if (!fabric)
		return -ENOENT;
	softib_fabric_remove(req->snet, fabric);
	return 0;
}

SOFTIB_NL_DOIT(softib_nl_fabric_del, softib_nl_change_topology, fabric_del, SOFTIB_A_FABRIC)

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
			const struct softib_net *snet)
{
	struct softib_dump_pos *position = (struct softib_dump_pos *)cb->ctx;
	const struct softib_fabric *fabric;
	unsigned long index = 0;

	list_for_each_entry(fabric, &snet->fabrics, node) {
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
	const struct softib_net *snet;
	int err;

	mutex_lock(&softib_topology_lock);
	snet = softib_net_find(sock_net(skb->sk));
	err = snet ? show_fabrics(skb, cb, snet) : 0;
	mutex_unlock(&softib_topology_lock);
	return softib_dump_result(skb, err);
}
