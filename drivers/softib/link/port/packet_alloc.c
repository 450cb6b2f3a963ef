// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for the packets that nodes queue, limited to an eighth of RAM for the whole module.
 * Credits alone are too weak a bound: a short packet takes nine times its credit in memory, and one
 * host on an Ethernet segment can pose as the peer of every port.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "link/port/lanes.h"

#define SHARE_OF_RAM	8

/* The total for all engines. */
static atomic_long_t bytes_used;

void *softib_buffer_alloc(size_t size)
{
	long cost = kmalloc_size_roundup(size);
	void *memory = NULL;

	if (atomic_long_add_return(cost, &bytes_used) / PAGE_SIZE < totalram_pages() / SHARE_OF_RAM)
		memory = kmalloc(size, GFP_ATOMIC | __GFP_NOWARN);
	if (!memory)
		atomic_long_sub(cost, &bytes_used);
	return memory;
}

void softib_buffer_free(const void *memory, size_t size)
{
	atomic_long_sub(kmalloc_size_roundup(size), &bytes_used);
	kfree(memory);
}
