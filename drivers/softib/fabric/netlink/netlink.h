/* SPDX-License-Identifier: GPL-2.0 */
/* uapi/rdma/softib-netlink.h describes each command. */
#ifndef SOFTIB_NETLINK_NETLINK_H
#define SOFTIB_NETLINK_NETLINK_H

#include "fabric/netlink/netlink-gen.h"
#include "fabric/topology/topology.h"

extern struct genl_family softib_nl_family;

/* The node that a command names, and its named port or else all. Valid under the topology lock. */
struct softib_nl_target {
	struct softib_node *node;
	u8 first_port;
	u8 last_port;
};

/* A request that changes something. */
struct softib_nl_request {
	struct softib_net *snet;
	struct nlattr **attrs;
	struct netlink_ext_ack *extack;
	u32 sender;
};

/* The attributes without which a command is refused, which a YNL spec cannot express. */
#define SOFTIB_NL_REQUIRED(...)	((const u16[]){ __VA_ARGS__, 0 })

/* Defines the handler @name_doit, which calls @change with @run and the required attributes. */
#define SOFTIB_NL_DOIT(name, change, run, ...)					\
	int name##_doit(struct sk_buff *skb, struct genl_info *info)		\
	{									\
		return change(info, run, SOFTIB_NL_REQUIRED(__VA_ARGS__));	\
	}

/* Fills the SOFTIB_A_MAX + 1 entries of @attrs. @required may be NULL. */
int softib_nl_parse(const struct nlmsghdr *header, struct nlattr **attrs, const u16 *required,
		    struct netlink_ext_ack *extack);
/* Calls @run under the admin lock and the topology lock. */
int softib_nl_change_topology(struct genl_info *info, int (*run)(const struct softib_nl_request *),
			      const u16 *required);
/* Calls @run under the topology lock alone, so that no removal holds it up. It gets no @snet. */
int softib_nl_change_target(struct genl_info *info,
			    int (*run)(const struct softib_nl_request *, struct softib_nl_target *),
			    const u16 *required);

/* A socket has closed. */
void softib_capture_forget(const struct net *net, u32 reader);
/* No command and no socket's end can come any more. */
void softib_captures_exit(void);

/* The node that @attr names. NULL, and a message, if there is none. */
struct softib_node *softib_nl_find_node(const struct softib_net *snet, const struct nlattr *attr,
					struct netlink_ext_ack *extack);
/* Likewise, for the change's node, which must have its port. */
struct softib_node *softib_nl_find_port(const struct softib_nl_request *req, u8 *number);
/* The segment of the netdev that the change names, for softib_segment_put(). */
struct softib_segment *softib_nl_get_segment(const struct softib_nl_request *req);

/* An unsigned attribute of any width, or @otherwise if it is absent. */
u64 softib_nl_get_uint(const struct softib_nl_request *req, enum softib_attr type, u64 otherwise);

/* Finds the node or RoCE device that NODE names, and narrows it to PORT. */
int softib_nl_find_target(struct softib_nl_target *target, const struct net *net,
			  struct nlattr **attrs, struct netlink_ext_ack *extack);

static inline struct softib_nl_target softib_nl_target_of(struct softib_node *node)
{
	return (struct softib_nl_target){ node, 1, node->managed->port_count };
}

#define softib_for_each_target_port(number, target) \
	for (u8 number = (target)->first_port; (number) <= (target)->last_port; (number)++)

/* Dumps. Each function that puts an attribute returns true if the message lacks room. */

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
