/* SPDX-License-Identifier: GPL-2.0 */
/* Recognizes persistent memory, which alone may be the target of a persistent FLUSH. */
#ifndef SOFTIB_VERBS_PMEM_H
#define SOFTIB_VERBS_PMEM_H

#include <linux/io.h>
#include <linux/ioport.h>
#include <linux/mm.h>

/* The legacy kind is what the kernel's memmap= option and some older firmware declare. */
static inline bool softib_is_pmem(struct page *page)
{
	return region_intersects(page_to_phys(page), PAGE_SIZE, IORESOURCE_MEM,
				 IORES_DESC_PERSISTENT_MEMORY) == REGION_INTERSECTS ||
	       region_intersects(page_to_phys(page), PAGE_SIZE, IORESOURCE_MEM,
				 IORES_DESC_PERSISTENT_MEMORY_LEGACY) == REGION_INTERSECTS;
}

#endif
