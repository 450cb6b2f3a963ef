/* SPDX-License-Identifier: GPL-2.0 */
/* uapi/rdma/softib-netlink.h describes each command. */
#ifndef SOFTIB_NETLINK_NETLINK_H
#define SOFTIB_NETLINK_NETLINK_H

#include <net/genetlink.h>

#include "fabric/topology/topology.h"

extern struct genl_family softib_family;
extern const struct nla_policy softib_fault_policy[SOFTIB_FAULT_A_MAX + 1];

/* The node that a command names, and its named port or else all. Valid under the topology lock. */
struct softib_subject {
	struct softib_element *element;
	u8 first_port;
	u8 last_port;
};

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
int softib_fabric_new(const struct softib_change *change);
int softib_fabric_commit(const struct softib_change *change);
int softib_fabric_del(const struct softib_change *change);
int softib_limit_set(const struct softib_change *change);
int softib_route_new(const struct softib_change *change);
int softib_route_del(const struct softib_change *change);
/* These three run while subjects are locked instead, and have no realm. */
int softib_strict_set(const struct softib_change *change, struct softib_subject *subject);
int softib_fault_new(const struct softib_change *change, struct softib_subject *subject);
int softib_fault_del(const struct softib_change *change, struct softib_subject *subject);

int softib_capture_command(struct sk_buff *skb, struct genl_info *info);
/* A socket has closed. */
void softib_capture_forget(const struct net *net, u32 reader);
/* No command and no socket's end can come any more. */
void softib_captures_exit(void);

int softib_node_dump(struct sk_buff *skb, struct netlink_callback *cb);
int softib_port_dump(struct sk_buff *skb, struct netlink_callback *cb);
int softib_route_dump(struct sk_buff *skb, struct netlink_callback *cb);
int softib_fabric_dump(struct sk_buff *skb, struct netlink_callback *cb);
int softib_status_dump(struct sk_buff *skb, struct netlink_callback *cb);
int softib_forwarding_dump(struct sk_buff *skb, struct netlink_callback *cb);
int softib_forwarding_dump_start(struct netlink_callback *cb);
int softib_qp_dump(struct sk_buff *skb, struct netlink_callback *cb);
int softib_fault_dump(struct sk_buff *skb, struct netlink_callback *cb);

/* The node that @attr names. NULL, and a message, if there is none. */
struct softib_element *softib_named_element(const struct softib_realm *realm,
					    const struct nlattr *attr,
					    struct netlink_ext_ack *extack);
/* Likewise, for the change's node, which must have its port. */
struct softib_element *softib_named_port(const struct softib_change *change, u8 *number);
/* The segment of the netdev that the change names, for softib_segment_put(). */
struct softib_segment *softib_named_segment(const struct softib_change *change);

/* An unsigned attribute of any width, or @otherwise if it is absent. */
u64 softib_attr(const struct softib_change *change, enum softib_attr type, u64 otherwise);

/* Finds the node or RoCE device that NODE names, and narrows it to PORT. */
int softib_subject_named(struct softib_subject *subject, const struct net *net,
			 struct nlattr **attrs, struct netlink_ext_ack *extack);

static inline struct softib_subject softib_subject_of(struct softib_element *element)
{
	return (struct softib_subject){ element, 1, element->node->port_count };
}

static inline struct softib_port *softib_subject_port(const struct softib_subject *subject,
						      u8 number)
{
	return softib_element_port(subject->element, number)->port;
}

#define softib_for_named_ports(number, subject) \
	for (u8 number = (subject)->first_port; (number) <= (subject)->last_port; (number)++)

#endif
