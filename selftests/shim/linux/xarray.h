/* SPDX-License-Identifier: GPL-2.0 */
/* A map for one thread. A NULL entry reserves its index. */
#ifndef SHIM_LINUX_XARRAY_H
#define SHIM_LINUX_XARRAY_H

#include <linux/gfp.h>
#include <linux/kernel.h>

#define XA_FLAGS_ALLOC		0
#define XA_FLAGS_ALLOC1		1	/* index zero is never allocated */
#define XA_FLAGS_ACCOUNT	0
#define XA_FLAGS_LOCK_BH	0
#define XA_FLAGS_LOCK_IRQ	0

struct xarray {
	struct shim_map *map;
	u32 lowest;
};

struct xa_limit {
	u32 min, max;
};

#define XA_LIMIT(low, high)	((struct xa_limit){ low, high })
#define xa_limit_32b		XA_LIMIT(0, U32_MAX)

void xa_init_flags(struct xarray *xa, gfp_t flags);
void xa_destroy(struct xarray *xa);
void *xa_load(struct xarray *xa, unsigned long index);
/* The first entry at *@index or beyond, whose index it leaves there. */
void *shim_xa_next(struct xarray *xa, unsigned long *index);
void *xa_store(struct xarray *xa, unsigned long index, void *entry, gfp_t gfp);
void *xa_erase(struct xarray *xa, unsigned long index);
int xa_insert_bh(struct xarray *xa, unsigned long index, void *entry, gfp_t gfp);
int xa_alloc_cyclic_bh(struct xarray *xa, u32 *index, void *entry, struct xa_limit limit,
		       u32 *next, gfp_t gfp);

#define xa_for_each(xa, index, entry) \
	for (index = 0; (entry = shim_xa_next(xa, &index)); index++)
#define xa_find(xa, index, last, filter)	shim_xa_next(xa, index)
#define xa_err(entry)			((void)(entry), 0)
#define xa_lock_irqsave(xa, flags)	((flags) = 0)
#define xa_unlock_irqrestore(xa, flags)	((void)(flags))
#define __xa_alloc_cyclic		xa_alloc_cyclic_bh
#define __xa_erase			xa_erase

#endif
