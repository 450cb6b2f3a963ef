/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that show things share. Each put function returns true if it lacks room. */
#ifndef SOFTIB_NETLINK_DUMP_H
#define SOFTIB_NETLINK_DUMP_H

#include "fabric/netlink/netlink.h"

/* Where a dump goes on. */
struct softib_dump_pos {
	unsigned long index;
	unsigned long item;	/* a port, a route, or the like */
};

struct softib_dump {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	struct nlattr **attrs;
	struct softib_dump_pos *position;
	struct softib_nl_target target;
};

/* Shows the subject, from the position's item on. -EMSGSIZE if it is to be called again. */
typedef int softib_dump_node_fn(struct softib_dump *dump);
/* Fills one message, as the engine's owner. */
typedef bool softib_fill_fn(struct softib_dump *dump, const void *item);

/* Shows the subject that NODE names, or else each one. */
int softib_dump_nodes(struct sk_buff *skb, struct netlink_callback *cb, softib_dump_node_fn *show);
/* Likewise, but knows no RoCE device. */
int softib_dump_ib_nodes(struct sk_buff *skb, struct netlink_callback *cb,
			 softib_dump_node_fn *show);
/* A message of NODE, TYPE and what @fill adds. The caller owns the engine. */
int softib_dump_message(struct softib_dump *dump, softib_fill_fn *fill, const void *item);
/* One for each port that was asked for, which is the item. */
int softib_dump_ports(struct softib_dump *dump, softib_fill_fn *fill);

void *softib_dump_begin(struct sk_buff *skb, struct netlink_callback *cb);
int softib_dump_end(struct sk_buff *skb, void *header, bool lacks_room);
int softib_dump_result(const struct sk_buff *skb, int err);

bool softib_put_netdev(struct sk_buff *skb, const struct net_device *netdev);
bool softib_put_counters(struct sk_buff *skb, struct softib_port *port, bool with_zeros);

static inline bool softib_put_flag(struct sk_buff *skb, int type, bool is_set)
{
	return is_set && nla_put_flag(skb, type);
}

static inline bool softib_put_u64(struct sk_buff *skb, enum softib_attr type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, SOFTIB_A_PAD);
}

#endif
