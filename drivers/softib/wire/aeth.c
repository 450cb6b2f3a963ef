// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>

#include "wire/aeth.h"

/* Credits and RNR delays both count 0, 1, 2, 3, 4, 6, 8, 12, 16, 24, ... */
static u32 series(u8 code)
{
	if (code < 2)
		return code;
	return (2 + code % 2) << (code / 2 - 1);
}

u32 softib_credit_count(u8 code)
{
	return series(code);
}

u8 softib_credit_code(u32 credits)
{
	u32 top;

	if (credits < 2)
		return credits;
	top = fls(credits) - 1;
	return min_t(u32, 2 * top + (credits >> (top - 1) & 1),
		     SOFTIB_CREDITS_UNLIMITED - 1);
}

/* Code zero is the longest delay: it stands for 32. */
u32 softib_rnr_delay_us(u8 code)
{
	return 10 * series(code ?: 32);
}
