// SPDX-License-Identifier: GPL-2.0
/* The commands for whole fabrics. */
#include "fabric/netlink/netlink.h"

int softib_fabric_new(const struct softib_change *change)
{
	const char *name = nla_data(change->attrs[SOFTIB_A_FABRIC]);
	struct softib_fabric *fabric = softib_fabric_find(change->realm, name);
	int err = softib_check_name(name, change->extack);

	if (err)
		return err;
	if (fabric && !READ_ONCE(fabric->abandoned))
		return softib_refuse(change->extack, -EEXIST, "a fabric of that name is up");
	if (fabric)
		softib_fabric_remove(change->realm, fabric);
	return softib_fabric_add(change->realm, name, change->sender) ? 0 : -ENOMEM;
}

static struct softib_fabric *named_fabric(const struct softib_change *change)
{
	return softib_fabric_find(change->realm, nla_data(change->attrs[SOFTIB_A_FABRIC])) ?:
	       softib_refuse(change->extack, NULL, "no fabric has that name");
}

int softib_fabric_commit(const struct softib_change *change)
{
	struct softib_fabric *fabric = named_fabric(change);

	if (!fabric)
		return -ENOENT;
	if (READ_ONCE(fabric->abandoned) || fabric->builder != change->sender)
		return softib_refuse(change->extack, -EPERM, "another program began this fabric");
	softib_fabric_end_pending(fabric);
	return 0;
}

int softib_fabric_del(const struct softib_change *change)
{
	struct softib_fabric *fabric = named_fabric(change);

	if (!fabric)
		return -ENOENT;
	softib_fabric_remove(change->realm, fabric);
	return 0;
}
