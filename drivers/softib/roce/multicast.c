// SPDX-License-Identifier: GPL-2.0
/* Joins and leaves a RoCE port's multicast groups on its netdev. */
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "roce/roce.h"

/* Membership goes through IGMP or MLD, so that snooping bridges forward the group's packets. */
static int change_membership(struct softib_roce *roce, const struct softib_gid *group, bool joins)
{
	struct in_device *ipv4 = __in_dev_get_rtnl(roce->netdev);
	struct in6_addr address;

	memcpy(&address, group, sizeof(address));
	if (ipv6_addr_v4mapped(&address)) {
		if (ipv4 && joins)
			ip_mc_inc_group(ipv4, address.s6_addr32[3]);
		else if (ipv4)
			ip_mc_dec_group(ipv4, address.s6_addr32[3]);
		return ipv4 ? 0 : -ENODEV;
	}
	if (!IS_REACHABLE(CONFIG_IPV6))
		return -EAFNOSUPPORT;
	return joins ? ipv6_dev_mc_inc(roce->netdev, &address) :
		       ipv6_dev_mc_dec(roce->netdev, &address);
}

int softib_roce_join(struct softib_roce *roce, const struct softib_gid *group)
{
	int err;

	rtnl_lock();
	err = change_membership(roce, group, true);
	rtnl_unlock();
	return err;
}

void softib_roce_leave(struct softib_roce *roce, const struct softib_gid *group)
{
	rtnl_lock();
	change_membership(roce, group, false);
	rtnl_unlock();
}
