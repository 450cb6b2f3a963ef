/* SPDX-License-Identifier: GPL-2.0 */
/* uapi/rdma/softib-netlink.h describes each command. */
#ifndef SOFTIB_FABRIC_NETLINK_H
#define SOFTIB_FABRIC_NETLINK_H

#include <net/genetlink.h>

#include "fabric/fabric.h"

extern struct genl_family softib_family;

/* A change, under both locks. */
struct softib_change {
	struct softib_realm *realm;
	struct nlattr **attrs;
	struct netlink_ext_ack *extack;
	u32 sender;
};

int softib_node_new(const struct softib_change *change);
int softib_node_set(const struct softib_change *change);
int softib_node_del(const struct softib_change *change);
int softib_port_set(const struct softib_change *change);
int softib_cable_new(const struct softib_change *change);
int softib_cable_del(const struct softib_change *change);

int softib_node_dump(struct sk_buff *skb, struct netlink_callback *cb);
int softib_port_dump(struct sk_buff *skb, struct netlink_callback *cb);
int softib_fabric_dump(struct sk_buff *skb, struct netlink_callback *cb);

/* The node that @attr names. NULL, and a message, if there is none. */
struct softib_element *softib_named_element(const struct softib_realm *realm,
					    const struct nlattr *attr,
					    struct netlink_ext_ack *extack);
/* The segment of the netdev that the change names, for softib_segment_put(). */
struct softib_segment *softib_named_segment(const struct softib_change *change);

/* An unsigned attribute of any width, or @otherwise if it is absent. */
u64 softib_attr(const struct softib_change *change, enum softib_attr type, u64 otherwise);

#endif
