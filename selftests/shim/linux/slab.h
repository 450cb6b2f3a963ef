/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_SLAB_H
#define SHIM_LINUX_SLAB_H

#include <linux/gfp.h>
#include <linux/kernel.h>

void *kmalloc(size_t size, gfp_t flags);
void *kcalloc(size_t count, size_t size, gfp_t flags);
void kfree(const void *memory);

#define kzalloc(size, flags)	kcalloc(1, size, flags)
#define kvzalloc		kzalloc
#define kvcalloc		kcalloc
#define kvfree			kfree

#endif
