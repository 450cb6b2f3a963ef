/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The forwarding tables and SL-to-VL maps that an SM loads into a switch. The forwarding tables are
 * allocated in pages, as they are filled.
 */
#ifndef SOFTIB_MGMT_SWITCH_TABLES_H
#define SOFTIB_MGMT_SWITCH_TABLES_H

#include <rdma/softib-netlink.h>

#include "wire/headers.h"

#define SOFTIB_NO_ROUTE		0xff
#define SOFTIB_UNICAST_PAGE	256	/* LIDs */
#define SOFTIB_MULTICAST_LIDS	1024
#define SOFTIB_MULTICAST_PAGE	32	/* LIDs */
/* A LifeTimeValue or HOQLife of this value or more means no limit. */
#define SOFTIB_LIFETIME_FOREVER	20

/* Bit n of word m stands for port 16 m + n. */
struct softib_port_set {
	u16 words[16];
};

/* An SL-to-VL map: two SLs in each byte, as in the SLtoVLMappingTable attribute. */
struct softib_sl_map {
	u8 vls[SOFTIB_SLS / 2];
};

struct softib_forwarding {
	u8 port_count;
	u16 unicast_top;
	u16 multicast_top;
	u8 default_port;
	u8 default_multicast[2];	/* the primary port, and that for packets from it */
	u8 lifetime;
	bool port_state_changed;

	u8 *unicast[SOFTIB_LID_MULTICAST / SOFTIB_UNICAST_PAGE];
	struct softib_port_set *multicast[SOFTIB_MULTICAST_LIDS / SOFTIB_MULTICAST_PAGE];
	struct softib_sl_map *sl_maps;	/* for each pair of ports, 0 included */
};

/* Initializes zeroed @tables with no routes and the default SL-to-VL maps. May sleep. */
int softib_forwarding_init(struct softib_forwarding *tables, u8 port_count);
void softib_forwarding_destroy(struct softib_forwarding *tables);
/*
 * These two return the entry of @lid, which must be within the table's capacity, and allocate its
 * page if need be. NULL without memory.
 */
u8 *softib_unicast_entry(struct softib_forwarding *tables, u16 lid);
struct softib_port_set *softib_multicast_entry(struct softib_forwarding *tables, u16 lid);

/* Returns the linear forwarding table's port for a unicast @lid, ignoring LinearFDBTop. */
static inline u8 softib_unicast_port(const struct softib_forwarding *tables, u16 lid)
{
	const u8 *page = tables->unicast[lid / SOFTIB_UNICAST_PAGE];

	return page ? page[lid % SOFTIB_UNICAST_PAGE] : SOFTIB_NO_ROUTE;
}

/* Returns the port mask of a multicast @lid, or NULL if its page of the table was never set. */
static inline const struct softib_port_set *
softib_multicast_ports(const struct softib_forwarding *tables, u16 lid)
{
	u32 index = lid - SOFTIB_LID_MULTICAST;

	if (index >= SOFTIB_MULTICAST_LIDS || !tables->multicast[index / SOFTIB_MULTICAST_PAGE])
		return NULL;
	return &tables->multicast[index / SOFTIB_MULTICAST_PAGE][index % SOFTIB_MULTICAST_PAGE];
}

static inline struct softib_sl_map *softib_sl_map(const struct softib_forwarding *tables,
						  u8 in, u8 out)
{
	return &tables->sl_maps[in * (tables->port_count + 1) + out];
}

static inline u8 softib_sl_map_vl(const struct softib_sl_map *map, u8 sl)
{
	return map->vls[sl / 2] >> (sl % 2 ? 0 : 4) & 0xf;
}

#endif
