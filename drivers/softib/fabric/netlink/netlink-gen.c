// SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause)
/* Do not edit directly, auto-generated from: */
/*	Documentation/netlink/specs/softib.yaml */
/* YNL-GEN kernel source */
/* To regenerate run: make netlink */

#include <net/netlink.h>
#include <net/genetlink.h>

#include "netlink-gen.h"

#include <uapi/rdma/softib-netlink.h>
#include <compat.h>

/* Common nested types */
const struct nla_policy softib_fault_spec_nl_policy[SOFTIB_FAULT_A_FINAL_BER + 1] = {
	[SOFTIB_FAULT_A_KIND] = NLA_POLICY_RANGE(NLA_U32, 1, 13),
	[SOFTIB_FAULT_A_BELOW] = { .type = NLA_FLAG, },
	[SOFTIB_FAULT_A_CHANCE] = NLA_POLICY_MIN(NLA_U32, 1),
	[SOFTIB_FAULT_A_NTH] = NLA_POLICY_MIN(NLA_U32, 1),
	[SOFTIB_FAULT_A_SEED] = { .type = NLA_U32, },
	[SOFTIB_FAULT_A_QPN] = { .type = NLA_U32, },
	[SOFTIB_FAULT_A_OPCODES] = NLA_POLICY_EXACT_LEN(32),
	[SOFTIB_FAULT_A_VL] = NLA_POLICY_MAX(NLA_U32, 15),
	[SOFTIB_FAULT_A_TIME] = NLA_POLICY_MIN(NLA_U32, 1),
	[SOFTIB_FAULT_A_PERIOD] = NLA_POLICY_MIN(NLA_U32, 1),
	[SOFTIB_FAULT_A_VALUE] = { .type = NLA_U32, },
	[SOFTIB_FAULT_A_BER] = { .type = NLA_U64, },
	[SOFTIB_FAULT_A_FINAL_BER] = { .type = NLA_U64, },
};

/* SOFTIB_CMD_NODE_GET - dump */
static const struct nla_policy softib_node_get_nl_policy[SOFTIB_A_NODE + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
};

/* SOFTIB_CMD_NODE_NEW - do */
static const struct nla_policy softib_node_new_nl_policy[SOFTIB_A_ADAPTIVE + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_TYPE] = NLA_POLICY_RANGE(NLA_U8, 1, 3),
	[SOFTIB_A_GUID] = { .type = NLA_U64, },
	[SOFTIB_A_SYSTEM_GUID] = { .type = NLA_U64, },
	[SOFTIB_A_DESCRIPTION] = NLA_POLICY_MAX_LEN(SOFTIB_DESCRIPTION_LEN),
	[SOFTIB_A_PORT_COUNT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
	[SOFTIB_A_PORT_GUIDS] = { .type = NLA_BINARY, },
	[SOFTIB_A_DEVICE] = { .type = NLA_FLAG, },
	[SOFTIB_A_NO_SELF_START] = { .type = NLA_FLAG, },
	[SOFTIB_A_FABRIC] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_NETDEV] = { .type = NLA_NUL_STRING, .len = 15, },
	[SOFTIB_A_LOCAL_UDP_PORT] = NLA_POLICY_MIN(NLA_U16, 1),
	[SOFTIB_A_KEY] = NLA_POLICY_EXACT_LEN(SOFTIB_KEY_LEN),
	[SOFTIB_A_FABRIC_NUMBER] = { .type = NLA_U32, },
	[SOFTIB_A_VENDOR_ID] = { .type = NLA_U32, },
	[SOFTIB_A_DEVICE_ID] = { .type = NLA_U16, },
	[SOFTIB_A_ENHANCED_PORT0] = { .type = NLA_FLAG, },
	[SOFTIB_A_LIDS] = { .type = NLA_BINARY, },
	[SOFTIB_A_LMCS] = { .type = NLA_BINARY, },
	[SOFTIB_A_ADAPTIVE] = NLA_POLICY_MAX(NLA_U8, 1),
};

/* SOFTIB_CMD_NODE_SET - do */
static const struct nla_policy softib_node_set_nl_policy[SOFTIB_A_NETNS_COOKIE + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_TYPE] = NLA_POLICY_RANGE(NLA_U8, 1, 3),
	[SOFTIB_A_GUID] = { .type = NLA_U64, },
	[SOFTIB_A_DESCRIPTION] = NLA_POLICY_MAX_LEN(SOFTIB_DESCRIPTION_LEN),
	[SOFTIB_A_FABRIC_NUMBER] = { .type = NLA_U32, },
	[SOFTIB_A_ADAPTIVE] = NLA_POLICY_MAX(NLA_U8, 1),
	[SOFTIB_A_NETNS_COOKIE] = { .type = NLA_U64, },
};

/* SOFTIB_CMD_NODE_DEL - do */
static const struct nla_policy softib_node_del_nl_policy[SOFTIB_A_TYPE + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_TYPE] = NLA_POLICY_RANGE(NLA_U8, 1, 3),
};

/* SOFTIB_CMD_PORT_GET - dump */
static const struct nla_policy softib_port_get_nl_policy[SOFTIB_A_PORT + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PORT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
};

/* SOFTIB_CMD_PORT_SET - do */
static const struct nla_policy softib_port_set_nl_policy[SOFTIB_A_CABLE_SPEED + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PORT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
	[SOFTIB_A_PULLED] = NLA_POLICY_MAX(NLA_U8, 1),
	[SOFTIB_A_MAX_WIDTH] = { .type = NLA_U8, },
	[SOFTIB_A_MAX_SPEED] = NLA_POLICY_MAX(NLA_U8, 8),
	[SOFTIB_A_CABLE_WIDTH] = { .type = NLA_U8, },
	[SOFTIB_A_CABLE_SPEED] = NLA_POLICY_MAX(NLA_U8, 8),
	[SOFTIB_A_RATE] = { .type = NLA_U64, },
	[SOFTIB_A_FABRIC_NUMBER] = { .type = NLA_U32, },
	[SOFTIB_A_PINNED_GUID] = { .type = NLA_U64, },
};

/* SOFTIB_CMD_CABLE_NEW - do */
static const struct nla_policy softib_cable_new_nl_policy[SOFTIB_A_CABLE_SPEED + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_MEDIUM] = NLA_POLICY_RANGE(NLA_U8, 1, 3),
	[SOFTIB_A_PORT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
	[SOFTIB_A_MAX_WIDTH] = { .type = NLA_U8, },
	[SOFTIB_A_MAX_SPEED] = NLA_POLICY_MAX(NLA_U8, 8),
	[SOFTIB_A_CABLE_WIDTH] = { .type = NLA_U8, },
	[SOFTIB_A_CABLE_SPEED] = NLA_POLICY_MAX(NLA_U8, 8),
	[SOFTIB_A_RATE] = { .type = NLA_U64, },
	[SOFTIB_A_FABRIC_NUMBER] = { .type = NLA_U32, },
	[SOFTIB_A_PINNED_GUID] = { .type = NLA_U64, },
	[SOFTIB_A_PEER_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PEER_PORT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
	[SOFTIB_A_NETDEV] = { .type = NLA_NUL_STRING, .len = 15, },
	[SOFTIB_A_ADDRESS] = NLA_POLICY_MAX_LEN(16),
	[SOFTIB_A_UDP_PORT] = NLA_POLICY_MIN(NLA_U16, 1),
	[SOFTIB_A_LOCAL_UDP_PORT] = NLA_POLICY_MIN(NLA_U16, 1),
	[SOFTIB_A_MTU] = NLA_POLICY_RANGE(NLA_U16, SOFTIB_MIN_FRAME, SOFTIB_MAX_FRAME),
	[SOFTIB_A_KEY] = NLA_POLICY_EXACT_LEN(SOFTIB_KEY_LEN),
};

/* SOFTIB_CMD_CABLE_DEL - do */
static const struct nla_policy softib_cable_del_nl_policy[SOFTIB_A_PORT + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PORT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
};

/* SOFTIB_CMD_FABRIC_NEW - do */
static const struct nla_policy softib_fabric_new_nl_policy[SOFTIB_A_FABRIC + 1] = {
	[SOFTIB_A_FABRIC] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
};

/* SOFTIB_CMD_FABRIC_COMMIT - do */
static const struct nla_policy softib_fabric_commit_nl_policy[SOFTIB_A_FABRIC + 1] = {
	[SOFTIB_A_FABRIC] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
};

/* SOFTIB_CMD_FABRIC_DEL - do */
static const struct nla_policy softib_fabric_del_nl_policy[SOFTIB_A_FABRIC + 1] = {
	[SOFTIB_A_FABRIC] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
};

/* SOFTIB_CMD_CEILING_SET - do */
static const struct nla_policy softib_ceiling_set_nl_policy[SOFTIB_A_SL + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PORT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
	[SOFTIB_A_CEILING] = { .type = NLA_U64, },
	[SOFTIB_A_SL] = NLA_POLICY_MAX(NLA_U8, 15),
};

/* SOFTIB_CMD_FLOOR_SET - do */
static const struct nla_policy softib_floor_set_nl_policy[SOFTIB_A_FLOOR + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PORT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
	[SOFTIB_A_VL] = NLA_POLICY_MAX(NLA_U8, 14),
	[SOFTIB_A_FLOOR] = NLA_POLICY_MAX(NLA_U8, 100),
};

/* SOFTIB_CMD_ROUTE_GET - dump */
static const struct nla_policy softib_route_get_nl_policy[SOFTIB_A_NODE + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
};

/* SOFTIB_CMD_ROUTE_NEW - do */
static const struct nla_policy softib_route_new_nl_policy[SOFTIB_A_GATEWAY + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PREFIX] = { .type = NLA_U64, },
	[SOFTIB_A_PREFIX_LENGTH] = NLA_POLICY_MAX(NLA_U8, 64),
	[SOFTIB_A_GATEWAY] = NLA_POLICY_EXACT_LEN(16),
};

/* SOFTIB_CMD_ROUTE_DEL - do */
static const struct nla_policy softib_route_del_nl_policy[SOFTIB_A_PREFIX_LENGTH + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PREFIX] = { .type = NLA_U64, },
	[SOFTIB_A_PREFIX_LENGTH] = NLA_POLICY_MAX(NLA_U8, 64),
};

/* SOFTIB_CMD_STATUS_GET - dump */
static const struct nla_policy softib_status_get_nl_policy[SOFTIB_A_PORT + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PORT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
};

/* SOFTIB_CMD_FORWARDING_GET - dump */
static const struct nla_policy softib_forwarding_get_nl_policy[SOFTIB_A_NODE + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
};

/* SOFTIB_CMD_QP_GET - dump */
static const struct nla_policy softib_qp_get_nl_policy[SOFTIB_A_QPN + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_QPN] = { .type = NLA_U32, },
};

/* SOFTIB_CMD_STRICT_SET - do */
static const struct nla_policy softib_strict_set_nl_policy[SOFTIB_A_STRICT + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_STRICT] = NLA_POLICY_MAX(NLA_U8, 1),
};

/* SOFTIB_CMD_FAULT_GET - dump */
static const struct nla_policy softib_fault_get_nl_policy[SOFTIB_A_PORT + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PORT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
};

/* SOFTIB_CMD_FAULT_NEW - do */
static const struct nla_policy softib_fault_new_nl_policy[SOFTIB_A_FAULT + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PORT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
	[SOFTIB_A_FAULT] = NLA_POLICY_NESTED(softib_fault_spec_nl_policy),
};

/* SOFTIB_CMD_FAULT_DEL - do */
static const struct nla_policy softib_fault_del_nl_policy[SOFTIB_A_FAULT_KIND + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PORT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
	[SOFTIB_A_FAULT_KIND] = NLA_POLICY_RANGE(NLA_U8, 1, 13),
};

/* SOFTIB_CMD_CAPTURE_NEW - do */
static const struct nla_policy softib_capture_new_nl_policy[SOFTIB_A_FLOW_CONTROL + 1] = {
	[SOFTIB_A_NODE] = { .type = NLA_NUL_STRING, .len = SOFTIB_MAX_NAME, },
	[SOFTIB_A_PORT] = NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
	[SOFTIB_A_FLOW_CONTROL] = { .type = NLA_FLAG, },
};

/* Ops table for softib */
const struct genl_split_ops softib_nl_ops[27] = {
	{
		.cmd		= SOFTIB_CMD_NODE_GET,
		.dumpit		= softib_nl_node_get_dumpit,
		.policy		= softib_node_get_nl_policy,
		.maxattr	= SOFTIB_A_NODE,
		.flags		= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= SOFTIB_CMD_NODE_NEW,
		.doit		= softib_nl_node_new_doit,
		.policy		= softib_node_new_nl_policy,
		.maxattr	= SOFTIB_A_ADAPTIVE,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_NODE_SET,
		.doit		= softib_nl_node_set_doit,
		.policy		= softib_node_set_nl_policy,
		.maxattr	= SOFTIB_A_NETNS_COOKIE,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_NODE_DEL,
		.doit		= softib_nl_node_del_doit,
		.policy		= softib_node_del_nl_policy,
		.maxattr	= SOFTIB_A_TYPE,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_PORT_GET,
		.dumpit		= softib_nl_port_get_dumpit,
		.policy		= softib_port_get_nl_policy,
		.maxattr	= SOFTIB_A_PORT,
		.flags		= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= SOFTIB_CMD_PORT_SET,
		.doit		= softib_nl_port_set_doit,
		.policy		= softib_port_set_nl_policy,
		.maxattr	= SOFTIB_A_CABLE_SPEED,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_CABLE_NEW,
		.doit		= softib_nl_cable_new_doit,
		.policy		= softib_cable_new_nl_policy,
		.maxattr	= SOFTIB_A_CABLE_SPEED,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_CABLE_DEL,
		.doit		= softib_nl_cable_del_doit,
		.policy		= softib_cable_del_nl_policy,
		.maxattr	= SOFTIB_A_PORT,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd	= SOFTIB_CMD_FABRIC_GET,
		.dumpit	= softib_nl_fabric_get_dumpit,
		.flags	= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= SOFTIB_CMD_FABRIC_NEW,
		.doit		= softib_nl_fabric_new_doit,
		.policy		= softib_fabric_new_nl_policy,
		.maxattr	= SOFTIB_A_FABRIC,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_FABRIC_COMMIT,
		.doit		= softib_nl_fabric_commit_doit,
		.policy		= softib_fabric_commit_nl_policy,
		.maxattr	= SOFTIB_A_FABRIC,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_FABRIC_DEL,
		.doit		= softib_nl_fabric_del_doit,
		.policy		= softib_fabric_del_nl_policy,
		.maxattr	= SOFTIB_A_FABRIC,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_CEILING_SET,
		.doit		= softib_nl_ceiling_set_doit,
		.policy		= softib_ceiling_set_nl_policy,
		.maxattr	= SOFTIB_A_SL,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_FLOOR_SET,
		.doit		= softib_nl_floor_set_doit,
		.policy		= softib_floor_set_nl_policy,
		.maxattr	= SOFTIB_A_FLOOR,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_ROUTE_GET,
		.dumpit		= softib_nl_route_get_dumpit,
		.policy		= softib_route_get_nl_policy,
		.maxattr	= SOFTIB_A_NODE,
		.flags		= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= SOFTIB_CMD_ROUTE_NEW,
		.doit		= softib_nl_route_new_doit,
		.policy		= softib_route_new_nl_policy,
		.maxattr	= SOFTIB_A_GATEWAY,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_ROUTE_DEL,
		.doit		= softib_nl_route_del_doit,
		.policy		= softib_route_del_nl_policy,
		.maxattr	= SOFTIB_A_PREFIX_LENGTH,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_STATUS_GET,
		.dumpit		= softib_nl_status_get_dumpit,
		.policy		= softib_status_get_nl_policy,
		.maxattr	= SOFTIB_A_PORT,
		.flags		= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= SOFTIB_CMD_FORWARDING_GET,
		.start		= softib_nl_forwarding_get_start,
		.dumpit		= softib_nl_forwarding_get_dumpit,
		.policy		= softib_forwarding_get_nl_policy,
		.maxattr	= SOFTIB_A_NODE,
		.flags		= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= SOFTIB_CMD_QP_GET,
		.dumpit		= softib_nl_qp_get_dumpit,
		.policy		= softib_qp_get_nl_policy,
		.maxattr	= SOFTIB_A_QPN,
		.flags		= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= SOFTIB_CMD_STRICT_SET,
		.doit		= softib_nl_strict_set_doit,
		.policy		= softib_strict_set_nl_policy,
		.maxattr	= SOFTIB_A_STRICT,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_FAULT_GET,
		.dumpit		= softib_nl_fault_get_dumpit,
		.policy		= softib_fault_get_nl_policy,
		.maxattr	= SOFTIB_A_PORT,
		.flags		= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= SOFTIB_CMD_FAULT_NEW,
		.doit		= softib_nl_fault_new_doit,
		.policy		= softib_fault_new_nl_policy,
		.maxattr	= SOFTIB_A_FAULT,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_FAULT_DEL,
		.doit		= softib_nl_fault_del_doit,
		.policy		= softib_fault_del_nl_policy,
		.maxattr	= SOFTIB_A_FAULT_KIND,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SOFTIB_CMD_CAPTURE_NEW,
		.doit		= softib_nl_capture_new_doit,
		.policy		= softib_capture_new_nl_policy,
		.maxattr	= SOFTIB_A_FLOW_CONTROL,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd	= SOFTIB_CMD_CAPTURE_STOP,
		.doit	= softib_nl_capture_stop_doit,
		.flags	= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd	= SOFTIB_CMD_CAPTURE_READ,
		.doit	= softib_nl_capture_read_doit,
		.flags	= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
};
