// SPDX-License-Identifier: GPL-2.0
/* Registers the generic netlink family, and cleans up after sockets that close. */
#include "fabric/netlink/netlink.h"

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

struct genl_family softib_nl_family __ro_after_init = {
	.name = SOFTIB_GENL_NAME,
	.version = SOFTIB_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	SOFTIB_GENL_OPS(softib_nl_ops),
};

int softib_netlink_init(void)
{
	int err = netlink_register_notifier(&socket_notifier);

	if (err)
		return err;
	err = genl_register_family(&softib_nl_family);
	if (err)
		netlink_unregister_notifier(&socket_notifier);
	return err;
}

void softib_netlink_exit(void)
{
	genl_unregister_family(&softib_nl_family);
	netlink_unregister_notifier(&socket_notifier);
	softib_captures_exit();
}
