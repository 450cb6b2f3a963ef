// SPDX-License-Identifier: GPL-2.0
/* VL arbitration by weighted round-robin over two tables, and the accounting of floors. */
#include <linux/minmax.h>
#include <linux/string.h>

#include "link/port/arbiter.h"

#define DEFAULT_WEIGHT		255

/*
 * Bounds a VL's deficit or surplus against its floor to 64 KiB, about one round of the arbiter, so
 * that older traffic has no effect.
 */
#define MEMORY		(64 * 1024 * SOFTIB_WHOLE_LINK)

void softib_arbiter_load(struct softib_arbiter_table *table,
			 const struct softib_arbiter_entry *entries)
{
	table->served = 0;
	for (int i = 0; i < SOFTIB_ARBITER_ENTRIES; i++) {
		table->entries[i].vl = entries[i].vl & 0xf;
		table->entries[i].weight = entries[i].weight;
		if (entries[i].weight)
			table->served |= BIT(table->entries[i].vl);
	}
	table->position = 0;
	table->weight_left = entries[0].weight;
}

static void fill_default(struct softib_arbiter_entry entries[SOFTIB_ARBITER_ENTRIES])
{
	memset(entries, 0, SOFTIB_ARBITER_ENTRIES * sizeof(*entries));
	for (int vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
		entries[vl].vl = vl;
		entries[vl].weight = DEFAULT_WEIGHT;
	}
}

void softib_arbiter_init(struct softib_arbiter *arbiter)
{
	struct softib_arbiter_entry entries[SOFTIB_ARBITER_ENTRIES];

	fill_default(entries);
	memset(arbiter, 0, sizeof(*arbiter));
	softib_arbiter_load(&arbiter->low, entries);
}

bool softib_arbiter_is_default(const struct softib_arbiter *arbiter)
{
	struct softib_arbiter_entry entries[SOFTIB_ARBITER_ENTRIES];

	fill_default(entries);
	return !arbiter->high.served && !memcmp(arbiter->low.entries, entries, sizeof(entries));
}

/*
 * Advances @table to the next entry that has weight left and a VL in @ready. The caller has checked
 * that the table serves such a VL, so the loop ends within one round.
 */
static int pick_from(struct softib_arbiter_table *table, u16 ready)
{
	const struct softib_arbiter_entry *entry = &table->entries[table->position];

	/* If only the current entry's VL is ready, its weight is renewed without a search. */
	if (ready == BIT(entry->vl) && table->weight_left <= 0)
		table->weight_left = entry->weight;
	while (table->weight_left <= 0 ||
	       !(ready & BIT(table->entries[table->position].vl))) {
		table->position = (table->position + 1) % SOFTIB_ARBITER_ENTRIES;
		table->weight_left = table->entries[table->position].weight;
	}
	return table->entries[table->position].vl;
}

/* Once the high table has exceeded VLHighLimit, the low table may send one packet. */
static bool low_is_due(const struct softib_arbiter *arbiter)
{
	return arbiter->high_limit != SOFTIB_HIGH_LIMIT_UNLIMITED &&
	       arbiter->high_bytes > arbiter->high_limit * SOFTIB_HIGH_LIMIT_UNIT;
}

int softib_arbiter_choose(struct softib_arbiter *arbiter, u16 ready)
{
	bool high = ready & arbiter->high.served;
	bool low = ready & arbiter->low.served;

	if (!high && !low)
		return -1;
	arbiter->picked_high = high && !(low && low_is_due(arbiter));
	return pick_from(arbiter->picked_high ? &arbiter->high : &arbiter->low,
			 ready);
}

bool softib_floors_set(struct softib_floors *floors, const u8 percent[SOFTIB_DATA_VLS])
{
	struct softib_floors wanted = {};
	u32 total = 0;

	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
		wanted.percent[vl] = percent[vl];
		wanted.lanes |= percent[vl] ? BIT(vl) : 0;
		total += percent[vl];
	}
	if (total > SOFTIB_WHOLE_LINK)
		return false;
	*floors = wanted;
	return true;
}

int softib_floors_most_behind(const struct softib_floors *floors, u16 ready)
{
	int most_behind = -1;

	for (u8 vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
		if ((floors->lanes & ready & BIT(vl)) &&
		    (most_behind < 0 || floors->owed[vl] > floors->owed[most_behind]))
			most_behind = vl;
	}
	return most_behind;
}

void softib_floors_charge(struct softib_floors *floors, u16 ready, u8 vl, u32 length)
{
	floors->owed[vl] -= length * SOFTIB_WHOLE_LINK;
	for (u8 lane = 0; lane < SOFTIB_DATA_VLS; lane++)
		floors->owed[lane] =
			clamp_t(int, floors->owed[lane] + length * floors->percent[lane],
				-MEMORY, ready & BIT(lane) ? MEMORY : 0);
}
