/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies to and from memory that a program uses at the same time. memcpy() may run backwards, or
 * move a word in pieces. These run forwards, and access each aligned 64-bit word once and whole.
 */
#ifndef SOFTIB_WIRE_COPY_H
#define SOFTIB_WIRE_COPY_H

#include <linux/kernel.h>
#include <linux/string.h>

#include "wire/vector.h"

#define SOFTIB_WORD	sizeof(u64)
/* Fewer words than this do not repay entering an FPU section. */
#define SOFTIB_VECTOR_WORDS	64

struct softib_unaligned {
	u64 word;
} __packed;

/* Returns the offset of @at within its aligned 64-bit word. */
static inline size_t softib_word_offset(const void *at)
{
	return (uintptr_t)at % SOFTIB_WORD;
}

static __always_inline void softib_store_each_word(u64 *to, const void *source, size_t count)
{
	const struct softib_unaligned *from = (const struct softib_unaligned *)source;

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		WRITE_ONCE(to[i], from[i].word);
}

static __always_inline void softib_store_words(u64 *to, const void *source, size_t count)
{
	if (count < SOFTIB_VECTOR_WORDS || !softib_vector_store_words(to, source, count))
		softib_store_each_word(to, source, count);
}

static __always_inline void softib_load_words(void *target, const u64 *from, size_t count)
{
	struct softib_unaligned *to = (struct softib_unaligned *)target;

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		to[i].word = READ_ONCE(from[i]);
}

/* Copies @len bytes out of a program's memory. */
static inline void softib_load_bytes(u8 *to, const u8 *from, size_t len)
{
	size_t head = min_t(size_t, len, -(uintptr_t)from % SOFTIB_WORD);
	size_t tail = (len - head) % SOFTIB_WORD;

	if (head)
		memcpy(to, from, head);
	if (len - head >= SOFTIB_WORD)
		softib_load_words(to + head, (const u64 *)(from + head),
				  (len - head) / SOFTIB_WORD);
	if (tail)
		memcpy(to + len - tail, from + len - tail, tail);
}

#endif
