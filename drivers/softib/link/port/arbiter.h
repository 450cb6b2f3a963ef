/* SPDX-License-Identifier: GPL-2.0 */
/*
 * VL arbitration: chooses the data VL that sends next, by the high- and low-priority tables and
 * VLHighLimit, and by floors, which guarantee a VL a share of the link.
 */
#ifndef SOFTIB_PORT_ARBITER_H
#define SOFTIB_PORT_ARBITER_H

#include <linux/kernel.h>
#include <linux/minmax.h>

#include "wire/headers.h"

#define SOFTIB_ARBITER_ENTRIES		32
#define SOFTIB_HIGH_LIMIT_UNLIMITED	255
#define SOFTIB_HIGH_LIMIT_UNIT		4096
#define SOFTIB_BLOCK			64

struct softib_arbiter_entry {
	u8 vl;
	u8 weight;		/* in blocks of SOFTIB_BLOCK bytes */
};

struct softib_arbiter_table {
	struct softib_arbiter_entry entries[SOFTIB_ARBITER_ENTRIES];
	u16 served;		/* the VLs that have a weight here */
	u8 position;
	int weight_left;
};

struct softib_arbiter {
	struct softib_arbiter_table high;
	struct softib_arbiter_table low;
	u8 high_limit;		/* VLHighLimit, in units of 4 KiB */
	u32 high_bytes;		/* sent by the high table since the low table's last packet */
	bool picked_high;
};

/* Gives every data VL the same weight in the low table. */
void softib_arbiter_init(struct softib_arbiter *arbiter);
void softib_arbiter_load(struct softib_arbiter_table *table,
			 const struct softib_arbiter_entry *entries);
/* Returns true if the tables are as softib_arbiter_init() leaves them. */
bool softib_arbiter_is_default(const struct softib_arbiter *arbiter);
/* The slow path of softib_arbiter_pick(), with the same argument and result. */
int softib_arbiter_choose(struct softib_arbiter *arbiter, u16 ready);

#define SOFTIB_WHOLE_LINK	100

struct softib_floors {
	u16 lanes;			/* the VLs that have a floor */
	/* A floor, not the arbiter, chose the current packet's VL. */
	bool has_picked;
	u8 percent[SOFTIB_DATA_VLS];
	int owed[SOFTIB_DATA_VLS];	/* deficit against the floor, in hundredths of a byte */
};

/* Sets each VL's floor. Returns false, and changes nothing, if they add up to over 100%. */
bool softib_floors_set(struct softib_floors *floors, const u8 percent[SOFTIB_DATA_VLS]);
/* Returns the VL in @ready that has a floor and the largest deficit, or -1 if none has a floor. */
int softib_floors_most_behind(const struct softib_floors *floors, u16 ready);
/* Updates the deficits after @vl has sent @length bytes while the VLs in @ready could send. */
void softib_floors_charge(struct softib_floors *floors, u16 ready, u8 vl, u32 length);

/* Returns the set of VLs that have a weight in either table. */
static inline u16 softib_arbiter_served(const struct softib_arbiter *arbiter)
{
	return arbiter->high.served | arbiter->low.served;
}

/* Returns a packet's size in blocks, with its VCRC: its cost in credits and in arbitration. */
static inline u32 softib_blocks(u32 length)
{
	return DIV_ROUND_UP(length + SOFTIB_VCRC_LEN, SOFTIB_BLOCK);
}

/* Returns the VL in the set @ready that sends next, or -1 if none of them has a weight. */
static inline int softib_arbiter_pick(struct softib_arbiter *arbiter, u16 ready)
{
	u8 vl = arbiter->low.entries[arbiter->low.position].vl;

	/* Fast path: no high-priority VL is ready, and the current low entry has weight left. */
	if ((ready & arbiter->high.served) || arbiter->low.weight_left <= 0 || !(ready & BIT(vl)))
		return softib_arbiter_choose(arbiter, ready);
	arbiter->picked_high = false;
	return vl;
}

/* Charges a packet of @length bytes to the table entry that was picked last. */
static inline void softib_arbiter_charge(struct softib_arbiter *arbiter, u32 length)
{
	if (arbiter->picked_high) {
		arbiter->high.weight_left -= softib_blocks(length);
		arbiter->high_bytes = min_t(u32, arbiter->high_bytes + length,
					    U8_MAX * SOFTIB_HIGH_LIMIT_UNIT);
	} else {
		arbiter->low.weight_left -= softib_blocks(length);
		arbiter->high_bytes = 0;
	}
}

#endif
