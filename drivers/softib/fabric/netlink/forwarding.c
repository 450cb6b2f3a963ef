// SPDX-License-Identifier: GPL-2.0
/* The netlink dump of a switch's linear forwarding table and SL-to-VL maps. */
#include "fabric/netlink/netlink.h"

#define TABLE_PAGES	(SOFTIB_LID_MULTICAST / SOFTIB_UNICAST_PAGE)

static bool put_unicast_ports(struct softib_dump *dump, const void *item)
{
	const struct softib_forwarding *tables = item;
	u32 lid = dump->position->item * SOFTIB_UNICAST_PAGE;

	return nla_put_u16(dump->skb, SOFTIB_A_LID, lid) ||
	       nla_put(dump->skb, SOFTIB_A_EXITS,
		       min_t(u32, tables->unicast_top + 1 - lid, SOFTIB_UNICAST_PAGE),
		       tables->unicast[dump->position->item]);
}

static u8 ingress_port(const struct softib_dump *dump)
{
	return dump->position->item - TABLE_PAGES + 1;
}

static bool put_ingress_port(struct softib_dump *dump, const void *item)
{
	return nla_put_u8(dump->skb, SOFTIB_A_PORT, ingress_port(dump));
}

static bool has_maps_of_previous_port(const struct softib_forwarding *tables, u8 in)
{
	return !memcmp(softib_sl_map(tables, in - 1, 0), softib_sl_map(tables, in, 0),
		       (tables->port_count + 1) * sizeof(struct softib_sl_map));
}

static bool put_sl_maps(struct softib_dump *dump, const void *item)
{
	const struct softib_forwarding *tables = item;
	u8 in = ingress_port(dump);
	struct nlattr *maps;
	u8 *vl;

	if (put_ingress_port(dump, tables))
		return true;
	maps = nla_reserve(dump->skb, SOFTIB_A_SL_MAPS, (tables->port_count + 1) * SOFTIB_SLS);
	if (!maps)
		return true;
	vl = nla_data(maps);
	for (int out = 0; out <= tables->port_count; out++) {
		for (u8 sl = 0; sl < SOFTIB_SLS; sl++)
			*vl++ = softib_sl_map_vl(softib_sl_map(tables, in, out), sl);
	}
	return false;
}

/*
 * The dump's items are the pages of the unicast table, and then each ingress port's SL maps. Maps
 * that equal those of the previous port are left out, unless the lock has been dropped since those
 * were sent.
 */
static int show_forwarding(struct softib_dump *dump)
{
	const struct softib_forwarding *tables = dump->target.node->managed->forwarding;
	unsigned long *item = &dump->position->item;
	unsigned long first_maps = max_t(unsigned long, *item, TABLE_PAGES);
	int err = 0;

	if (!tables)
		return dump->attrs[SOFTIB_A_NODE] ?
		       softib_refuse(dump->cb->extack, -ENODEV, "that node is not a switch") : 0;
	softib_runner_lock(dump->target.node->runner);
	while (!err && *item < TABLE_PAGES + tables->port_count) {
		if (*item > first_maps && has_maps_of_previous_port(tables, ingress_port(dump)))
			err = softib_dump_message(dump, put_ingress_port, tables);
		else if (*item >= TABLE_PAGES)
			err = softib_dump_message(dump, put_sl_maps, tables);
		else if (tables->unicast[*item] &&
			 *item * SOFTIB_UNICAST_PAGE <= tables->unicast_top)
			err = softib_dump_message(dump, put_unicast_ports, tables);
		*item += !err;
	}
	softib_runner_unlock(dump->target.node->runner);
	return err;
}

int softib_nl_forwarding_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return softib_dump_nodes(skb, cb, show_forwarding);
}

/* The SL-to-VL maps of one port of the largest switch exceed a dump's default buffer. */
int softib_nl_forwarding_get_start(struct netlink_callback *cb)
{
	cb->min_dump_alloc = SZ_8K;
	return 0;
}
