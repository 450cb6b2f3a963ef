// SPDX-License-Identifier: GPL-2.0
/*
 * Programs poll the last word or byte of a WRITE, and then read the rest. So a packet becomes
 * visible after all earlier ones, its last eight bytes after its others, and no aligned word is
 * stored in pieces.
 */
#include <linux/atomic.h>

#include "transport/scatter.h"
#include "wire/packet.h"

struct reader {
	const u8 *at;
	size_t len;		/* of the span at hand */
	const struct kvec *next;
	size_t left;		/* in all spans */
};

static __always_inline void skip_empty_spans(struct reader *reader)
{
	for (; !reader->len; reader->next++) {
		reader->at = reader->next->iov_base;
		reader->len = reader->next->iov_len;
	}
}

static __always_inline void advance(struct reader *reader, size_t len)
{
	reader->at += len;
	reader->len -= len;
	reader->left -= len;
}

static __always_inline void read_bytes(struct reader *reader, u8 *to, size_t len)
{
	while (len--) {
		skip_empty_spans(reader);
		*to++ = *reader->at;
		advance(reader, 1);
	}
}

/* Stores the largest aligned unit that fits, after all before it. Returns its size. */
static __always_inline size_t store_unit(u8 *to, size_t room, struct reader *reader)
{
	size_t size = SOFTIB_WORD;
	union {
		u8 bytes[SOFTIB_WORD];
		u16 quarter;
		u32 half;
		u64 word;
	} unit;

	while (size > room || ((uintptr_t)to & (size - 1)))
		size /= 2;
	if (size == SOFTIB_WORD && reader->len >= SOFTIB_WORD) {
		unit.word = ((const struct softib_unaligned *)reader->at)->word;
		advance(reader, SOFTIB_WORD);
	} else {
		read_bytes(reader, unit.bytes, size);
	}

	/* Pairs with the acquire of a program that polls these bytes. */
	smp_wmb();
	if (size == sizeof(u64))
		WRITE_ONCE(*(u64 *)to, unit.word);
	else if (size == sizeof(u32))
		WRITE_ONCE(*(u32 *)to, unit.half);
	else if (size == sizeof(u16))
		WRITE_ONCE(*(u16 *)to, unit.quarter);
	else
		WRITE_ONCE(*to, unit.bytes[0]);
	return size;
}

static __always_inline void fill_span(u8 *to, size_t room, struct reader *reader)
{
	while (room) {
		size_t before_last = reader->left - min(reader->left, SOFTIB_WORD);
		size_t done;

		skip_empty_spans(reader);
		done = min(min(room, reader->len), before_last) & ~(SOFTIB_WORD - 1);
		if (done && !softib_word_offset(to)) {
			softib_store_words((u64 *)to, reader->at, done / SOFTIB_WORD);
			advance(reader, done);
		} else {
			done = store_unit(to, room, reader);
		}
		to += done;
		room -= done;
	}
}

static __always_inline bool overlaps(const struct softib_spans *to, const struct kvec *from,
				     u32 len)
{
	for (; len; len -= min_t(size_t, len, from++->iov_len)) {
		for (const struct kvec *span = to->span; span < to->span + to->count; span++) {
			if (span->iov_base < from->iov_base + from->iov_len &&
			    from->iov_base < span->iov_base + span->iov_len)
				return true;
		}
	}
	return false;
}

/* @reader yields @from, after any bytes that it holds already. */
static void fill(struct softib_scatter *scatter, struct reader reader, const struct kvec *from,
		 u32 len)
{
	const struct kvec bounce = { scatter->bounce, len };

	reader.next = from;
	/* Within one host a program may send a buffer onto itself. A card reads a packet first. */
	if (unlikely(overlaps(&scatter->to, from, len))) {
		softib_spans_read(from, scatter->bounce, len);
		reader.next = &bounce;
	}
	/* Whoever sees a byte of this packet sees all of the packets before it. */
	smp_wmb();
	for (u32 i = 0; i < scatter->to.count; i++)
		fill_span(scatter->to.span[i].iov_base, scatter->to.span[i].iov_len, &reader);
}

void softib_scatter(struct softib_scatter *scatter, const struct kvec *from, u32 len)
{
	fill(scatter, (struct reader){ .left = len }, from, len);
}

/* Takes the bytes of a word that @to ends in the middle of out of @to, and returns them. */
static noinline struct softib_partial_word cut_partial_word(struct softib_spans *to,
							    const struct kvec *from, u32 len)
{
	struct kvec *last = &to->span[to->count - 1];
	struct softib_partial_word partial = {
		.len = softib_word_offset(last->iov_base + last->iov_len),
	};
	struct reader reader = { .next = from, .left = len };

	while (reader.left > partial.len) {
		skip_empty_spans(&reader);
		advance(&reader, min(reader.len, reader.left - partial.len));
	}
	read_bytes(&reader, partial.bytes, partial.len);
	last->iov_len -= partial.len;
	return partial;
}

void softib_scatter_write(struct softib_scatter *scatter, const struct kvec *from, u32 len,
			  struct softib_partial_word *partial, bool is_last)
{
	struct softib_partial_word next = {};

	/* A packet that is not the last has a whole MTU, and pages end at the end of a word. */
	if (!is_last && unlikely(softib_word_offset(scatter->to.span->iov_base + partial->len)))
		next = cut_partial_word(&scatter->to, from, len);
	fill(scatter, (struct reader){
		.at = partial->bytes,
		.len = partial->len,
		.left = partial->len + len - next.len,
	}, from, len);
	*partial = next;
}
