/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies and CRCs in the vector unit of an x86-64 CPU. Each function returns false, and does
 * nothing, if the CPU lacks the instructions or the current context may not use them.
 *
 * A CPU splits a vector's load or store only between aligned 64-bit words, so the copies keep the
 * promise of wire/copy.h.
 */
#ifndef SOFTIB_WIRE_VECTOR_H
#define SOFTIB_WIRE_VECTOR_H

#include <linux/types.h>

enum softib_vector_unit {
	SOFTIB_VECTOR_NONE,
	SOFTIB_VECTOR_128,	/* PCLMULQDQ and SSE4.1 */
	SOFTIB_VECTOR_256,	/* also VPCLMULQDQ and AVX2 */
};

/* The unit in use. Only tests and benchmarks lower it. */
extern enum softib_vector_unit softib_vector_unit;

void softib_vector_init(void);
/*
 * Continues *@crc over the @len bytes at @from, which are at least 16. Unless @to is NULL, copies
 * them there in the same pass, and the CRC is that of the copy. @from must then be word-aligned.
 */
bool softib_vector_crc32(u32 *crc, void *to, const void *from, u32 len);
/* Stores @count words, in ascending order. */
bool softib_vector_store_words(u64 *to, const void *from, size_t count);

#endif
