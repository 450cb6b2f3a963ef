/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses among data VLs by the high and low tables and VLHighLimit. */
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
	u8 weight;		/* in blocks */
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
	u8 high_limit;		/* in 4 KiB */
	u32 high_bytes;		/* sent since the low table's last packet */
	bool picked_high;
};

/* Gives every data VL the same weight in the low table. */
void softib_arbiter_init(struct softib_arbiter *arbiter);
void softib_arbiter_load(struct softib_arbiter_table *table,
			 const struct softib_arbiter_entry *entries);
int softib_arbiter_choose(struct softib_arbiter *arbiter, u16 ready);

#define SOFTIB_WHOLE_LINK	100

struct softib_floors {
	u16 lanes;			/* that have one */
	bool has_picked;		/* the lane of the packet at hand */
	u8 percent[SOFTIB_DATA_VLS];
	int owed[SOFTIB_DATA_VLS];	/* in hundredths of a byte */
};

/* False, with no change, if they add up past the link. */
bool softib_floors_set(struct softib_floors *floors, const u8 percent[SOFTIB_DATA_VLS]);
/* The lane of @ready that has a floor and is owed most, or -1. */
int softib_floors_most_behind(const struct softib_floors *floors, u16 ready);
/* Lane @vl has sent @length bytes, while those of @ready wanted to. */
void softib_floors_charge(struct softib_floors *floors, u16 ready, u8 vl, u32 length);

/* The VLs that have a weight. */
static inline u16 softib_arbiter_served(const struct softib_arbiter *arbiter)
{
	return arbiter->high.served | arbiter->low.served;
}

/* What a packet weighs, in credits and in arbitration. */
static inline u32 softib_blocks(u32 length)
{
	return DIV_ROUND_UP(length + SOFTIB_VCRC_LEN, SOFTIB_BLOCK);
}

/* One VL out of the set @ready, or -1 if none of them has a weight. */
static inline int softib_arbiter_pick(struct softib_arbiter *arbiter, u16 ready)
{
	u8 vl = arbiter->low.entries[arbiter->low.position].vl;

	/* Mostly the low table's VL goes on with its turn. */
	if ((ready & arbiter->high.served) || arbiter->low.weight_left <= 0 || !(ready & BIT(vl)))
		return softib_arbiter_choose(arbiter, ready);
	arbiter->picked_high = false;
	return vl;
}

/* The VL picked last has sent a packet of @length bytes. */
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
