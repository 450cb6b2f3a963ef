/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_BITFIELD_H
#define SHIM_LINUX_BITFIELD_H

#include <linux/kernel.h>

#define FIELD_GET(mask, word)	(((word) & (mask)) >> __builtin_ctzl(mask))
#define FIELD_PREP(mask, value)	(((unsigned long)(value) << __builtin_ctzl(mask)) & (mask))

#endif
