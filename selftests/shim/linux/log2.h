/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_LOG2_H
#define SHIM_LINUX_LOG2_H

#include <linux/types.h>

static inline bool is_power_of_2(unsigned long number)
{
	return __builtin_popcountl(number) == 1;
}

static inline int ilog2(u64 number)
{
	return 63 - __builtin_clzll(number);
}

#endif
