/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_BITOPS_H
#define SHIM_LINUX_BITOPS_H

#include <linux/kernel.h>

static inline int fls(u32 word)
{
	return word ? 32 - __builtin_clz(word) : 0;
}

static inline unsigned long __ffs(unsigned long word)
{
	return __builtin_ctzl(word);
}

static inline s32 sign_extend32(u32 value, int sign_bit)
{
	u32 sign = 1U << sign_bit;

	return (s32)(((value & (2 * sign - 1)) ^ sign) - sign);
}

static inline bool test_and_set_bit(unsigned int bit, unsigned long *word)
{
	return __atomic_fetch_or(word, BIT(bit), __ATOMIC_SEQ_CST) & BIT(bit);
}

static inline bool test_and_clear_bit(unsigned int bit, unsigned long *word)
{
	return __atomic_fetch_and(word, ~BIT(bit), __ATOMIC_SEQ_CST) & BIT(bit);
}

#endif
