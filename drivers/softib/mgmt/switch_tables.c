// SPDX-License-Identifier: GPL-2.0
/* Allocates and frees a switch's forwarding tables and SL-to-VL maps. */
#include <linux/kernel.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "mgmt/switch_tables.h"

/* SL n to VL n, and SL 15 to VL 0. */
static const struct softib_sl_map default_sl_map = {
	{ 0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd, 0xe0 }
};

int softib_forwarding_init(struct softib_forwarding *tables, u8 port_count)
{
	u32 pairs = (port_count + 1) * (port_count + 1);

	tables->sl_maps = kvcalloc(pairs, sizeof(*tables->sl_maps), GFP_KERNEL);
	if (!tables->sl_maps)
		return -ENOMEM;
	for (u32 i = 0; i < pairs; i++)
		tables->sl_maps[i] = default_sl_map;
	tables->port_count = port_count;
	tables->lifetime = SOFTIB_LIFETIME_FOREVER;
	return 0;
}

void softib_forwarding_destroy(struct softib_forwarding *tables)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables->unicast); i++)
		kfree(tables->unicast[i]);
	for (size_t i = 0; i < ARRAY_SIZE(tables->multicast); i++)
		kfree(tables->multicast[i]);
	kvfree(tables->sl_maps);
}

u8 *softib_unicast_entry(struct softib_forwarding *tables, u16 lid)
{
	u8 **page = &tables->unicast[lid / SOFTIB_UNICAST_PAGE];

	if (!*page) {
		*page = kmalloc(SOFTIB_UNICAST_PAGE, GFP_ATOMIC | __GFP_NOWARN);
		if (!*page)
			return NULL;
		memset(*page, SOFTIB_NO_ROUTE, SOFTIB_UNICAST_PAGE);
	}
	return &(*page)[lid % SOFTIB_UNICAST_PAGE];
}

struct softib_port_set *softib_multicast_entry(struct softib_forwarding *tables, u16 lid)
{
	u32 index = lid - SOFTIB_LID_MULTICAST;
	struct softib_port_set **page = &tables->multicast[index / SOFTIB_MULTICAST_PAGE];

	if (!*page)
		*page = kcalloc(SOFTIB_MULTICAST_PAGE, sizeof(**page), GFP_ATOMIC | __GFP_NOWARN);
	return *page ? &(*page)[index % SOFTIB_MULTICAST_PAGE] : NULL;
}
