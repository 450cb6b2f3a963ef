/* SPDX-License-Identifier: GPL-2.0 */
/* Comparison of counters that wrap. */
#ifndef SOFTIB_WIRE_SERIAL_H
#define SOFTIB_WIRE_SERIAL_H

#include <linux/bitops.h>

static inline bool softib_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

/*
 * PSNs and MSNs are kept as 32-bit counters, of which packets carry the low 24 bits. Returns the
 * counter whose low bits are @wire and that lies within 2^23 of @near.
 */
static inline u32 softib_unwrap24(u32 wire, u32 near)
{
	return near + sign_extend32(wire - near, 23);
}

#endif
