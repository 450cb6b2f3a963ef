/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_MM_H
#define SHIM_LINUX_MM_H

#include <linux/atomic.h>

#define PAGE_SIZE			4096UL
/* 64 GiB. */
#define totalram_pages()		(1UL << 24)
#define kmalloc_size_roundup(size)	(size)

#endif
