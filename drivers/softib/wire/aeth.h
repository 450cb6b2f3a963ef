/* SPDX-License-Identifier: GPL-2.0 */
/* The AETH's syndrome: a kind (ACK, RNR NAK or NAK) and a five-bit code. */
#ifndef SOFTIB_WIRE_AETH_H
#define SOFTIB_WIRE_AETH_H

#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <linux/kernel.h>

#include "wire/headers.h"

#define SOFTIB_SYNDROME_KIND		GENMASK(7, 5)
#define SOFTIB_SYNDROME_CODE		GENMASK(4, 0)

enum softib_syndrome {
	SOFTIB_ACK			= 0x00,	/* plus a credit code */
	SOFTIB_RNR_NAK			= 0x20,	/* plus a timer code */
	SOFTIB_NAK_SEQUENCE		= 0x60,
	SOFTIB_NAK_INVALID_REQUEST	= 0x61,
	SOFTIB_NAK_ACCESS		= 0x62,
	SOFTIB_NAK_OPERATIONAL		= 0x63,
};

#define SOFTIB_CREDITS_UNLIMITED	31

static inline struct softib_aeth softib_aeth(u8 syndrome, u32 msn)
{
	return (struct softib_aeth){
		cpu_to_be32(FIELD_PREP(SOFTIB_AETH_SYNDROME, syndrome) |
			    (msn & SOFTIB_24_BITS))
	};
}

static inline u8 softib_aeth_syndrome(struct softib_aeth aeth)
{
	return FIELD_GET(SOFTIB_AETH_SYNDROME, be32_to_cpu(aeth.syndrome_msn));
}

/* Decodes a credit count or an RNR timer. Both follow 0, 1, 2, 3, 4, 6, 8, 12, 16, 24, ... */
static inline u32 softib_aeth_series(u8 code)
{
	if (code < 2)
		return code;
	return (2 + code % 2) << (code / 2 - 1);
}

static inline u32 softib_credit_count(u8 code)
{
	return softib_aeth_series(code);
}

/* The code of the largest count that does not exceed @credits. */
static inline u8 softib_credit_code(u32 credits)
{
	u32 top;

	if (credits < 2)
		return credits;
	top = fls(credits) - 1;
	return min_t(u32, 2 * top + (credits >> (top - 1) & 1),
		     SOFTIB_CREDITS_UNLIMITED - 1);
}

/* Decodes an RNR NAK timer. Code zero is the longest delay, 655.36 ms, as if it were code 32. */
static inline u32 softib_rnr_delay_us(u8 code)
{
	return 10 * softib_aeth_series(code ?: 32);
}

#endif
