/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_STRING_H
#define SHIM_LINUX_STRING_H

#include <string.h>

#include <linux/kernel.h>

static inline const void *memchr_inv(const void *start, int value, size_t size)
{
	for (const u8 *byte = (const u8 *)start; size--; byte++) {
		if (*byte != value)
			return byte;
	}
	return NULL;
}

#endif
