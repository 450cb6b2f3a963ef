/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the handlers of the generic netlink family share. The commands are described in
 * Documentation/netlink/specs/softib.yaml.
 */
#ifndef SOFTIB_NETLINK_NETLINK_H
#define SOFTIB_NETLINK_NETLINK_H

#include "fabric/netlink/netlink-gen.h"
#include "fabric/topology/topology.h"

extern struct genl_family softib_nl_family;

/*
 * The node that a command names, and either the port that it names or all ports. Valid while the
 * topology lock is held.
 */
struct softib_nl_target {
	struct softib_node *node;
	u8 first_port;
	u8 last_port;
};

/* A parsed netlink request that changes something. */
struct softib_nl_request {
	struct softib_net *snet;
	struct nlattr **attrs;
	struct netlink_ext_ack *extack;
	u32 sender;	/* the socket's netlink port ID */
};

/* The attributes without which a command is refused, which a YNL spec cannot express. */
#define SOFTIB_NL_REQUIRED(...)	((const u16[]){ __VA_ARGS__, 0 })

/* Defines the handler @name_doit, which calls @change with @run and the required attributes. */
#define SOFTIB_NL_DOIT(name, change, run, ...)					\
	int name##_doit(struct sk_buff *skb, struct genl_info *info)		\
	{									\
		return change(info, run, SOFTIB_NL_REQUIRED(__VA_ARGS__));	\
	}

/*
 * Parses a request into the SOFTIB_A_MAX + 1 entries of @attrs. Fails if an attribute in @required,
 * which is zero-terminated or NULL, is missing.
 */
int softib_nl_parse(const struct nlmsghdr *header, struct nlattr **attrs, const u16 *required,
		    struct netlink_ext_ack *extack);
/* Parses a request, and calls @run under the admin lock and the topology lock. */
int softib_nl_change_topology(struct genl_info *info, int (*run)(const struct softib_nl_request *),
			      const u16 *required);
/*
 * Parses a request, finds its target, and calls @run under the topology lock alone, so that a
 * removal in progress does not delay it. The request's @snet is NULL.
 */
int softib_nl_change_target(struct genl_info *info,
			    int (*run)(const struct softib_nl_request *, struct softib_nl_target *),
			    const u16 *required);

/* Removes the capture, if any, of a socket that has closed. */
void softib_capture_forget(const struct net *net, u32 reader);
/* Removes all captures. The family and the socket notifier must be unregistered by now. */
void softib_captures_exit(void);

/*
 * Finds the node that the attribute @type names, RoCE devices aside. If there is none, sets the
 * request's extack and returns NULL.
 */
struct softib_node *softib_nl_find_node(const struct softib_nl_request *req, enum softib_attr type);
/*
 * As softib_nl_find_node() for the request's NODE. Also stores its PORT, or zero, in @number, and
 * fails if the node has no such port.
 */
struct softib_node *softib_nl_find_port(const struct softib_nl_request *req, u8 *number);
/*
 * Returns the segment of the request's NETDEV, or an ERR_PTR. The caller releases it with
 * softib_segment_put().
 */
struct softib_segment *softib_nl_get_segment(const struct softib_nl_request *req);

/* An unsigned attribute of any width, or @otherwise if it is absent. */
u64 softib_nl_get_uint(const struct softib_nl_request *req, enum softib_attr type, u64 otherwise);

/* Copies the request's KEY to @key, and returns @key. Returns NULL if the request has none. */
const siphash_key_t *softib_nl_get_key(const struct softib_nl_request *req, siphash_key_t *key);

/* Finds the node, RoCE device or foreign device that NODE names, and narrows it to PORT. */
int softib_nl_find_target(struct softib_nl_target *target, const struct net *net,
			  struct nlattr **attrs, struct netlink_ext_ack *extack);

static inline struct softib_nl_target softib_nl_target_of(struct softib_node *node)
{
	return (struct softib_nl_target){ node, 1, node->managed->port_count };
}

#define softib_for_each_target_port(number, target) \
	for (u8 number = (target)->first_port; (number) <= (target)->last_port; (number)++)

/* Dumps. Each function that puts an attribute returns true if the message is full. */

/* Where a dump resumes: the index of a node or a fabric, and an item within a node. */
struct softib_dump_pos {
	unsigned long foreign;	/* if not zero, the nodes are those of this entry of softib_nets */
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

/*
 * Dumps @dump->target, from the position's item on. Returns -EMSGSIZE if the buffer is full and it
 * must be called again.
 */
typedef int softib_dump_node_fn(struct softib_dump *dump);
/* Adds the attributes of @item to one message. Called by the engine's owner. */
typedef bool softib_fill_fn(struct softib_dump *dump, const void *item);

/* Calls @show for the node or RoCE device that NODE names, or for each one if NODE is absent. */
int softib_dump_nodes(struct sk_buff *skb, struct netlink_callback *cb, softib_dump_node_fn *show);
/* As softib_dump_nodes(), but leaves out RoCE devices. */
int softib_dump_ib_nodes(struct sk_buff *skb, struct netlink_callback *cb,
			 softib_dump_node_fn *show);
/* Emits one message with NODE, TYPE and what @fill adds. The caller owns the engine. */
int softib_dump_message(struct softib_dump *dump, softib_fill_fn *fill, const void *item);
/* Emits one message for each port of the target. @fill gets its struct softib_managed_port. */
int softib_dump_ports(struct softib_dump *dump, softib_fill_fn *fill);

/* Begins a message of a dump. Returns its header, or NULL if the buffer is full. */
void *softib_dump_begin(struct sk_buff *skb, struct netlink_callback *cb);
/* Ends the message, or cancels it and returns -EMSGSIZE if @lacks_room. */
int softib_dump_end(struct sk_buff *skb, void *header, bool lacks_room);
/* Converts @err to a dumpit result: a full buffer that holds messages continues the dump. */
int softib_dump_result(const struct sk_buff *skb, int err);

bool softib_put_netdev(struct sk_buff *skb, const struct net_device *netdev);
bool softib_put_counters(struct sk_buff *skb, struct softib_port *port, bool with_zeros);

static inline bool softib_dump_is_foreign(const struct softib_dump *dump)
{
	return !net_eq(dump->target.node->snet->net, sock_net(dump->skb->sk));
}

static inline bool softib_put_flag(struct sk_buff *skb, int type, bool is_set)
{
	return is_set && nla_put_flag(skb, type);
}

static inline bool softib_put_u64(struct sk_buff *skb, enum softib_attr type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, SOFTIB_A_PAD);
}

#endif
