/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_MINMAX_H
#define SHIM_LINUX_MINMAX_H

#include <linux/kernel.h>

#define clamp_t(type, value, low, high) ({	\
	type floored_ = max_t(type, value, low);	\
	min_t(type, floored_, high);		\
})

#endif
