// SPDX-License-Identifier: GPL-2.0
/* The family: what each command takes, and who runs it. */
#include "fabric/netlink/netlink.h"

#define NAME(most)	{ .type = NLA_NUL_STRING, .len = (most) }
#define A(name)		BIT_ULL(SOFTIB_A_##name)

static const struct nla_policy policy[SOFTIB_A_MAX + 1] = {
	[SOFTIB_A_NODE]			= NAME(SOFTIB_MAX_NAME),
	[SOFTIB_A_TYPE]			= NLA_POLICY_RANGE(NLA_U8, SOFTIB_NODE_HCA,
							   SOFTIB_NODE_ROUTER),
	[SOFTIB_A_GUID]			= { .type = NLA_U64 },
	[SOFTIB_A_SYSTEM_GUID]		= { .type = NLA_U64 },
	[SOFTIB_A_DESCRIPTION]		= { .type = NLA_BINARY, .len = SOFTIB_DESCRIPTION_LEN },
	[SOFTIB_A_PORT_COUNT]		= NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
	[SOFTIB_A_PORT_GUIDS]		= { .type = NLA_BINARY },
	[SOFTIB_A_DEVICE]		= { .type = NLA_FLAG },
	[SOFTIB_A_NO_SELF_START]	= { .type = NLA_FLAG },
	[SOFTIB_A_FABRIC]		= NAME(SOFTIB_MAX_NAME),
	[SOFTIB_A_PORT]			= NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
	[SOFTIB_A_WIDTH]		= { .type = NLA_U8 },
	[SOFTIB_A_SPEED]		= NLA_POLICY_MAX(NLA_U8, SOFTIB_SPEED_NDR),
	[SOFTIB_A_MEDIUM]		= NLA_POLICY_RANGE(NLA_U8, SOFTIB_MEDIUM_MEMORY,
							   SOFTIB_MEDIUM_UDP),
	[SOFTIB_A_RATE]			= { .type = NLA_U64 },
	[SOFTIB_A_PULLED]		= NLA_POLICY_MAX(NLA_U8, 1),
	[SOFTIB_A_PEER_NODE]		= NAME(SOFTIB_MAX_NAME),
	[SOFTIB_A_PEER_PORT]		= NLA_POLICY_RANGE(NLA_U8, 1, SOFTIB_MAX_PORTS),
	[SOFTIB_A_PINNED_GUID]		= { .type = NLA_U64 },
	[SOFTIB_A_FABRIC_NUMBER]	= { .type = NLA_U32 },
	[SOFTIB_A_NETDEV]		= NAME(IFNAMSIZ - 1),
	[SOFTIB_A_ADDRESS]		= { .type = NLA_BINARY, .len = sizeof(struct in6_addr) },
	[SOFTIB_A_UDP_PORT]		= NLA_POLICY_MIN(NLA_U16, 1),
	[SOFTIB_A_LOCAL_UDP_PORT]	= NLA_POLICY_MIN(NLA_U16, 1),
	[SOFTIB_A_MTU]			= NLA_POLICY_RANGE(NLA_U16, SOFTIB_MIN_FRAME,
							   SOFTIB_MAX_FRAME),
	[SOFTIB_A_CEILING]		= { .type = NLA_U64 },
	[SOFTIB_A_SL]			= NLA_POLICY_MAX(NLA_U8, SOFTIB_SLS - 1),
	[SOFTIB_A_VL]			= NLA_POLICY_MAX(NLA_U8, SOFTIB_DATA_VLS - 1),
	[SOFTIB_A_FLOOR]		= NLA_POLICY_MAX(NLA_U8, SOFTIB_WHOLE_LINK),
	[SOFTIB_A_PREFIX]		= { .type = NLA_U64 },
	[SOFTIB_A_PREFIX_LENGTH]	= NLA_POLICY_MAX(NLA_U8, 64),
	[SOFTIB_A_GATEWAY]		= NLA_POLICY_EXACT_LEN(sizeof(struct softib_gid)),
	[SOFTIB_A_QPN]			= { .type = NLA_U32 },
	[SOFTIB_A_STRICT]		= NLA_POLICY_MAX(NLA_U8, 1),
	[SOFTIB_A_FAULT]		= NLA_POLICY_NESTED(softib_fault_policy),
	[SOFTIB_A_FAULT_KIND]		= NLA_POLICY_RANGE(NLA_U8, SOFTIB_FAULT_LOSS,
							   SOFTIB_FAULT_FATAL),
	[SOFTIB_A_FLOW_CONTROL]		= { .type = NLA_FLAG },
};

u64 softib_attr(const struct softib_change *change, enum softib_attr type, u64 otherwise)
{
	const struct nlattr *attr = change->attrs[type];

	if (!attr)
		return otherwise;
	switch (policy[type].type) {
	case NLA_U8:
		return nla_get_u8(attr);
	case NLA_U16:
		return nla_get_u16(attr);
	case NLA_U32:
		return nla_get_u32(attr);
	default:
		return nla_get_u64(attr);
	}
}

struct softib_element *softib_named_element(const struct softib_realm *realm,
					    const struct nlattr *attr,
					    struct netlink_ext_ack *extack)
{
	struct softib_element *element = softib_element_find(realm, nla_data(attr), false);

	if (!element)
		NL_SET_ERR_MSG_ATTR(extack, attr, "no node has that name");
	return element;
}

struct softib_element *softib_named_port(const struct softib_change *change, u8 *number)
{
	struct softib_element *element =
		softib_named_element(change->realm, change->attrs[SOFTIB_A_NODE], change->extack);

	*number = softib_attr(change, SOFTIB_A_PORT, 0);
	if (element && *number > element->node->port_count)
		return softib_refuse(change->extack, NULL, "the node has no such port");
	return element;
}

int softib_subject_named(struct softib_subject *subject, const struct net *net,
			 struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	const struct softib_realm *realm = softib_realm_find(net);
	const char *name = nla_data(attrs[SOFTIB_A_NODE]);
	struct softib_element *element = softib_element_find(realm, name, false) ?:
					 softib_element_find(realm, name, true);

	if (!element) {
		NL_SET_ERR_MSG_ATTR(extack, attrs[SOFTIB_A_NODE], "no node has that name");
		return -ENODEV;
	}
	*subject = softib_subject_of(element);
	if (!attrs[SOFTIB_A_PORT])
		return 0;
	if (nla_get_u8(attrs[SOFTIB_A_PORT]) > subject->last_port)
		return softib_refuse(extack, -ENODEV, "the node has no such port");
	subject->first_port = nla_get_u8(attrs[SOFTIB_A_PORT]);
	subject->last_port = subject->first_port;
	return 0;
}

struct softib_segment *softib_named_segment(const struct softib_change *change)
{
	struct softib_segment *segment;
	struct net_device *netdev;
	int err;

	netdev = dev_get_by_name(change->realm->net, nla_data(change->attrs[SOFTIB_A_NETDEV]));
	if (!netdev)
		return softib_refuse(change->extack, ERR_PTR(-ENODEV), "no netdev has that name");
	err = softib_check_netdev(netdev, change->extack);
	segment = err ? ERR_PTR(err) : softib_segment_get(netdev) ?: ERR_PTR(-ENOMEM);
	dev_put(netdev);
	return segment;
}

static int follow_socket(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *closed = data;

	if (event != NETLINK_URELEASE || closed->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	softib_fabrics_abandon(closed->net, closed->portid);
	softib_capture_forget(closed->net, closed->portid);
	return NOTIFY_OK;
}

static struct notifier_block socket_notifier = { .notifier_call = follow_socket };

#define LINK_ATTRS	(A(WIDTH) | A(SPEED) | A(RATE) | A(FABRIC_NUMBER) | A(PINNED_GUID))

static const struct {
	int (*run)(const struct softib_change *change);
	u64 required;
	u64 optional;
	int (*run_on_subject)(const struct softib_change *change, struct softib_subject *subject);
} changes[] = {
	[SOFTIB_CMD_NODE_NEW] = {
		softib_node_new, A(NODE) | A(TYPE),
		A(GUID) | A(SYSTEM_GUID) | A(DESCRIPTION) | A(PORT_COUNT) | A(PORT_GUIDS) |
		A(DEVICE) | A(NO_SELF_START) | A(FABRIC) | A(NETDEV) | A(FABRIC_NUMBER),
	},
	[SOFTIB_CMD_NODE_SET] = {
		softib_node_set, A(NODE), A(TYPE) | A(GUID) | A(DESCRIPTION) | A(FABRIC_NUMBER),
	},
	[SOFTIB_CMD_NODE_DEL] = { softib_node_del, A(NODE), A(TYPE) },
	[SOFTIB_CMD_PORT_SET] = { softib_port_set, A(NODE) | A(PORT), LINK_ATTRS | A(PULLED) },
	[SOFTIB_CMD_CABLE_NEW] = {
		softib_cable_new, A(NODE) | A(MEDIUM),
		LINK_ATTRS | A(PORT) | A(PEER_NODE) | A(PEER_PORT) | A(NETDEV) | A(ADDRESS) |
		A(UDP_PORT) | A(LOCAL_UDP_PORT) | A(MTU),
	},
	[SOFTIB_CMD_CABLE_DEL] = { softib_cable_del, A(NODE) | A(PORT) },
	[SOFTIB_CMD_FABRIC_NEW] = { softib_fabric_new, A(FABRIC) },
	[SOFTIB_CMD_FABRIC_COMMIT] = { softib_fabric_commit, A(FABRIC) },
	[SOFTIB_CMD_FABRIC_DEL] = { softib_fabric_del, A(FABRIC) },
	[SOFTIB_CMD_CEILING_SET] = { softib_limit_set, A(NODE) | A(PORT) | A(CEILING), A(SL) },
	[SOFTIB_CMD_FLOOR_SET] = { softib_limit_set, A(NODE) | A(PORT) | A(VL) | A(FLOOR) },
	[SOFTIB_CMD_ROUTE_NEW] = {
		softib_route_new, A(NODE) | A(PREFIX) | A(PREFIX_LENGTH) | A(GATEWAY),
	},
	[SOFTIB_CMD_ROUTE_DEL] = { softib_route_del, A(NODE) | A(PREFIX) | A(PREFIX_LENGTH) },
	[SOFTIB_CMD_STRICT_SET] = { NULL, A(NODE) | A(STRICT), 0, softib_strict_set },
	[SOFTIB_CMD_FAULT_NEW] = { NULL, A(NODE) | A(FAULT), A(PORT), softib_fault_new },
	[SOFTIB_CMD_FAULT_DEL] = { NULL, A(NODE), A(PORT) | A(FAULT_KIND), softib_fault_del },
};

static int check_attrs(const struct genl_info *info, u64 required, u64 optional)
{
	BUILD_BUG_ON(BITS_PER_TYPE(required) <= SOFTIB_A_MAX);
	for (int type = 0; type <= SOFTIB_A_MAX; type++) {
		if (!info->attrs[type] && (required & BIT_ULL(type)))
			return softib_refuse(info->extack, -EINVAL,
					     "a required attribute is missing");
		if (info->attrs[type] && !((required | optional) & BIT_ULL(type))) {
			NL_SET_ERR_MSG_ATTR(info->extack, info->attrs[type],
					    "the command does not take this attribute");
			return -EINVAL;
		}
	}
	return 0;
}

static int change_subject(const struct softib_change *change, struct genl_info *info)
{
	struct softib_subject subject;
	int err;

	mutex_lock(&softib_topology_lock);
	err = softib_subject_named(&subject, genl_info_net(info), info->attrs, info->extack) ?:
	      changes[info->genlhdr->cmd].run_on_subject(change, &subject);
	mutex_unlock(&softib_topology_lock);
	return err;
}

static int make_change(struct sk_buff *skb, struct genl_info *info)
{
	struct softib_change change = {
		.attrs = info->attrs,
		.extack = info->extack,
		.sender = info->snd_portid,
	};
	u8 command = info->genlhdr->cmd;
	int err = check_attrs(info, changes[command].required, changes[command].optional);

	if (err)
		return err;
	if (changes[command].run_on_subject)
		return change_subject(&change, info);
	softib_change_begin();
	change.realm = softib_realm_get(genl_info_net(info));
	err = change.realm ? changes[command].run(&change) : -ENOMEM;
	softib_change_end();
	return err;
}

static int capture(struct sk_buff *skb, struct genl_info *info)
{
	bool is_new = info->genlhdr->cmd == SOFTIB_CMD_CAPTURE_NEW;

	return check_attrs(info, is_new ? A(NODE) : 0, is_new ? A(PORT) | A(FLOW_CONTROL) : 0) ?:
	       softib_capture_command(skb, info);
}

#define CHANGE(name)	{ .cmd = SOFTIB_CMD_##name, .doit = make_change, .flags = GENL_ADMIN_PERM }
#define CAPTURE(name)	{ .cmd = SOFTIB_CMD_##name, .doit = capture, .flags = GENL_ADMIN_PERM }

static const struct genl_small_ops commands[] = {
	{ .cmd = SOFTIB_CMD_NODE_GET, .dumpit = softib_node_dump },
	CHANGE(NODE_NEW),
	CHANGE(NODE_SET),
	CHANGE(NODE_DEL),
	{ .cmd = SOFTIB_CMD_PORT_GET, .dumpit = softib_port_dump },
	CHANGE(PORT_SET),
	CHANGE(CABLE_NEW),
	CHANGE(CABLE_DEL),
	{ .cmd = SOFTIB_CMD_FABRIC_GET, .dumpit = softib_fabric_dump },
	CHANGE(FABRIC_NEW),
	CHANGE(FABRIC_COMMIT),
	CHANGE(FABRIC_DEL),
	CHANGE(CEILING_SET),
	CHANGE(FLOOR_SET),
	{ .cmd = SOFTIB_CMD_ROUTE_GET, .dumpit = softib_route_dump },
	CHANGE(ROUTE_NEW),
	CHANGE(ROUTE_DEL),
	{ .cmd = SOFTIB_CMD_STATUS_GET, .dumpit = softib_status_dump },
	{ .cmd = SOFTIB_CMD_QP_GET, .dumpit = softib_qp_dump },
	CHANGE(STRICT_SET),
	{ .cmd = SOFTIB_CMD_FAULT_GET, .dumpit = softib_fault_dump },
	CHANGE(FAULT_NEW),
	CHANGE(FAULT_DEL),
	CAPTURE(CAPTURE_NEW),
	CAPTURE(CAPTURE_STOP),
	CAPTURE(CAPTURE_READ),
};

static const struct genl_ops large_dumps[] = {
	{
		.cmd = SOFTIB_CMD_FORWARDING_GET,
		.start = softib_forwarding_dump_start,
		.dumpit = softib_forwarding_dump,
	},
};

struct genl_family softib_family __ro_after_init = {
	.name = SOFTIB_GENL_NAME,
	.version = SOFTIB_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.maxattr = SOFTIB_A_MAX,
	.policy = policy,
	.ops = large_dumps,
	.n_ops = ARRAY_SIZE(large_dumps),
	.small_ops = commands,
	.n_small_ops = ARRAY_SIZE(commands),
};

int softib_netlink_init(void)
{
	int err = netlink_register_notifier(&socket_notifier);

	if (err)
		return err;
	err = genl_register_family(&softib_family);
	if (err)
		netlink_unregister_notifier(&socket_notifier);
	return err;
}

void softib_netlink_exit(void)
{
	genl_unregister_family(&softib_family);
	netlink_unregister_notifier(&socket_notifier);
	softib_captures_exit();
}
