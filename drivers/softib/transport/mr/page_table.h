/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The page table of an on-demand MR: those pages of a process that the HCA may access without a
 * page fault. The verbs layer adds entries at any time, and removes them only as the engine's
 * owner.
 */
#ifndef SOFTIB_MR_PAGE_TABLE_H
#define SOFTIB_MR_PAGE_TABLE_H

#include <linux/mm.h>
#include <linux/xarray.h>

#define SOFTIB_LEAF_PAGES	512
#define SOFTIB_LEAF_SPAN	((u64)SOFTIB_LEAF_PAGES * PAGE_SIZE)

/* An entry is zero, or a page's kernel address with this bit set if the page may be written. */
#define SOFTIB_PAGE_WRITABLE	1UL

struct softib_page_leaf {
	unsigned long entries[SOFTIB_LEAF_PAGES];
};

struct softib_page_table {
	struct xarray leaves;
	u64 base;	/* the process's address of leaf 0: a multiple of SOFTIB_LEAF_SPAN */
};

static inline unsigned long softib_leaf_index(const struct softib_page_table *table, u64 address)
{
	return (address - table->base) / SOFTIB_LEAF_SPAN;
}

static inline u32 softib_entry_index(u64 address)
{
	return address / PAGE_SIZE % SOFTIB_LEAF_PAGES;
}

/* Returns the kernel's address for the process's @address, or NULL if the access must fault. */
static inline void *softib_page_table_find(struct softib_page_table *table, u64 address,
					   bool is_write)
{
	const struct softib_page_leaf *leaf =
		(struct softib_page_leaf *)xa_load(&table->leaves,
						   softib_leaf_index(table, address));
	unsigned long entry = leaf ? READ_ONCE(leaf->entries[softib_entry_index(address)]) : 0;

	if (!entry || (is_write && !(entry & SOFTIB_PAGE_WRITABLE)))
		return NULL;
	return (u8 *)(entry & ~SOFTIB_PAGE_WRITABLE) + address % PAGE_SIZE;
}

#endif
