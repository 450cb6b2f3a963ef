/* SPDX-License-Identifier: GPL-2.0 */
/* Stores a packet's payload in a program's memory, in the order that pollers rely on. */
#ifndef SOFTIB_TRANSPORT_SCATTER_H
#define SOFTIB_TRANSPORT_SCATTER_H

#include "transport/mr/mr.h"
#include "wire/headers.h"
#include "wire/words.h"

struct softib_scatter {
	struct softib_spans to;
	u8 bounce[SOFTIB_MTU];	/* for a payload that overlaps @to */
};

/* The start of an aligned word whose rest comes in the next packet of a WRITE. */
struct softib_partial_word {
	u8 bytes[SOFTIB_WORD - 1];
	u8 len;
};

/* Fills all of @scatter->to with the @len bytes of @from. */
void softib_scatter(struct softib_scatter *scatter, const struct kvec *from, u32 len);
/*
 * As softib_scatter(), for a packet of a WRITE. @scatter->to starts with room for @partial. Unless
 * the packet @is_last, bytes that end it in the middle of a word are left in @partial.
 */
void softib_scatter_write(struct softib_scatter *scatter, const struct kvec *from, u32 len,
			  struct softib_partial_word *partial, bool is_last);

#endif
