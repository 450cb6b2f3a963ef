/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause) */
/* Do not edit directly, auto-generated from: */
/*	Documentation/netlink/specs/softib.yaml */
/* YNL-GEN kernel header */
/* To regenerate run: make netlink */

#ifndef _LINUX_SOFTIB_GEN_H
#define _LINUX_SOFTIB_GEN_H

#include <net/netlink.h>
#include <net/genetlink.h>

#include <uapi/rdma/softib-netlink.h>
#include <compat.h>

/* Common nested types */
extern const struct nla_policy softib_fault_spec_nl_policy[SOFTIB_FAULT_A_FINAL_BER + 1];

/* Ops table for softib */
extern const struct genl_split_ops softib_nl_ops[27];

int softib_nl_forwarding_get_start(struct netlink_callback *cb);

int softib_nl_node_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int softib_nl_node_new_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_node_set_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_node_del_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_port_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int softib_nl_port_set_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_cable_new_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_cable_del_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_fabric_get_dumpit(struct sk_buff *skb,
				struct netlink_callback *cb);
int softib_nl_fabric_new_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_fabric_commit_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_fabric_del_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_ceiling_set_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_floor_set_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_route_get_dumpit(struct sk_buff *skb,
			       struct netlink_callback *cb);
int softib_nl_route_new_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_route_del_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_status_get_dumpit(struct sk_buff *skb,
				struct netlink_callback *cb);
int softib_nl_forwarding_get_dumpit(struct sk_buff *skb,
				    struct netlink_callback *cb);
int softib_nl_qp_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int softib_nl_strict_set_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_fault_get_dumpit(struct sk_buff *skb,
			       struct netlink_callback *cb);
int softib_nl_fault_new_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_fault_del_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_capture_new_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_capture_stop_doit(struct sk_buff *skb, struct genl_info *info);
int softib_nl_capture_read_doit(struct sk_buff *skb, struct genl_info *info);

#endif /* _LINUX_SOFTIB_GEN_H */
