// SPDX-License-Identifier: GPL-2.0
/* What the netlink dumps share: the walk over nodes and ports, and the framing of messages. */
#include "fabric/netlink/netlink.h"

void *softib_dump_begin(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);

	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &softib_nl_family,
			   NLM_F_MULTI, request->cmd);
}

int softib_dump_end(struct sk_buff *skb, void *header, bool lacks_room)
{
	if (lacks_room) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

int softib_dump_result(const struct sk_buff *skb, int err)
{
	return err == -EMSGSIZE && skb->len ? skb->len : err;
}

int softib_dump_message(struct softib_dump *dump, softib_fill_fn *fill, const void *item)
{
	struct sk_buff *skb = dump->skb;
	void *header = softib_dump_begin(skb, dump->cb);

	lockdep_assert_held(&dump->target.node->runner->lock);
	if (!header)
		return -EMSGSIZE;
	return softib_dump_end(skb, header,
			       nla_put_string(skb, SOFTIB_A_NODE, dump->target.node->name) ||
			       nla_put_u8(skb, SOFTIB_A_TYPE, dump->target.node->managed->type) ||
			       fill(dump, item));
}

/*
 * The runner is locked once for all ports that fit in the buffer, because each lock reads the clock
 * and recalls the shards.
 */
int softib_dump_ports(struct softib_dump *dump, softib_fill_fn *fill)
{
	struct softib_node *node = dump->target.node;
	int err = 0;

	softib_runner_lock(node->runner);
	softib_for_each_target_port(number, &dump->target) {
		if (number < dump->position->item)
			continue;
		dump->position->item = number;
		err = softib_dump_message(dump, fill, &node->managed->ports[number - 1]);
		if (err)
			break;
	}
	softib_runner_unlock(node->runner);
	return err;
}

bool softib_put_netdev(struct sk_buff *skb, const struct net_device *netdev)
{
	char name[IFNAMSIZ];

	/* A rename may be under way. */
	strscpy(name, netdev->name, sizeof(name));
	return nla_put_string(skb, SOFTIB_A_NETDEV, name);
}

bool softib_put_counters(struct sk_buff *skb, struct softib_port *port, bool with_zeros)
{
	struct nlattr *nest = nla_nest_start(skb, SOFTIB_A_COUNTERS);

	if (!nest)
		return true;
	softib_port_count_stall(port);
	for (int i = 0; i < SOFTIB_COUNTERS; i++) {
		if (!with_zeros && !port->counters[i])
			continue;
		if (nla_put_string(skb, SOFTIB_A_COUNTER_NAME, softib_counter_names[i]) ||
		    nla_put_u64_64bit(skb, SOFTIB_A_COUNTER_VALUE, port->counters[i], SOFTIB_A_PAD))
			return true;
	}
	nla_nest_end(skb, nest);
	return false;
}

static int show_named(struct softib_dump *dump, softib_dump_node_fn *show, bool with_roce)
{
	int err = softib_nl_find_target(&dump->target, sock_net(dump->skb->sk), dump->attrs,
					dump->cb->extack);

	if (err)
		return err;
	if (dump->target.node->is_roce && !with_roce)
		return softib_refuse(dump->cb->extack, -ENODEV, "no node has that name");
	return show(dump);
}

static int show_each_of(struct softib_dump *dump, struct softib_net *snet,
			softib_dump_node_fn *show, bool with_roce)
{
	const struct nlattr *port = dump->attrs[SOFTIB_A_PORT];
	struct softib_dump_pos *position = dump->position;
	struct softib_nl_target *target = &dump->target;
	struct softib_node *node;
	unsigned long index;

	xa_for_each_start(&snet->nodes, index, node, position->index) {
		int err;

		/* RoCE devices have the highest indices, so no other node follows. */
		if (node->is_roce && !with_roce)
			break;
		if (position->foreign && !softib_node_is_foreign_in(node, sock_net(dump->skb->sk)))
			continue;
		if (index != position->index)
			*position = (struct softib_dump_pos){ position->foreign, index };
		*target = softib_nl_target_of(node);
		if (port) {
			target->first_port = nla_get_u8(port);
			target->last_port = min(target->last_port, target->first_port);
		}
		err = show(dump);
		if (err)
			return err;
		*position = (struct softib_dump_pos){ position->foreign, index + 1 };
	}
	return 0;
}

/* Shows the namespace's own nodes, and then the devices of other namespaces that it sees. */
static int show_each(struct softib_dump *dump, softib_dump_node_fn *show, bool with_roce)
{
	struct softib_net *own = softib_net_find(sock_net(dump->skb->sk)), *snet;
	struct softib_dump_pos *position = dump->position;
	unsigned long entry = 0;
	int err = 0;

	if (own && !position->foreign)
		err = show_each_of(dump, own, show, with_roce);
	list_for_each_entry(snet, &softib_nets, node) {
		if (err || ++entry < position->foreign || snet == own)
			continue;
		if (entry > position->foreign)
			*position = (struct softib_dump_pos){ .foreign = entry };
		err = show_each_of(dump, snet, show, with_roce);
	}
	return err;
}

static int dump_all(struct sk_buff *skb, struct netlink_callback *cb, softib_dump_node_fn *show,
		    bool with_roce)
{
	struct nlattr *attrs[SOFTIB_A_MAX + 1];
	struct softib_dump dump = { skb, cb, attrs, (struct softib_dump_pos *)cb->ctx };
	int err;

	BUILD_BUG_ON(sizeof(*dump.position) > sizeof(cb->ctx));
	err = softib_nl_parse(cb->nlh, attrs, NULL, cb->extack);
	if (err)
		return err;
	mutex_lock(&softib_topology_lock);
	err = (attrs[SOFTIB_A_NODE] ? show_named : show_each)(&dump, show, with_roce);
	mutex_unlock(&softib_topology_lock);
	return softib_dump_result(skb, err);
}

int softib_dump_nodes(struct sk_buff *skb, struct netlink_callback *cb, softib_dump_node_fn *show)
{
	return dump_all(skb, cb, show, true);
}

int softib_dump_ib_nodes(struct sk_buff *skb, struct netlink_callback *cb,
			 softib_dump_node_fn *show)
{
	return dump_all(skb, cb, show, false);
}
