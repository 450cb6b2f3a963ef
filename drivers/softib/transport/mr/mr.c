// SPDX-License-Identifier: GPL-2.0
#include <linux/atomic.h>
#include <linux/random.h>
#include <linux/string.h>

#include "transport/mr/mr.h"
#include "wire/packet.h"

void softib_keys_init(struct softib_keys *keys)
{
	xa_init_flags(&keys->regions, XA_FLAGS_LOCK_BH | XA_FLAGS_ACCOUNT);
	keys->recent = NULL;
}

int softib_keys_add(struct softib_keys *keys, struct softib_region *region)
{
	int err = -EBUSY;

	/* All bits are random, so that one key tells nothing of another. */
	while (err == -EBUSY) {
		region->key = get_random_u32();
		if (softib_key_index(region->key) > softib_key_index(SOFTIB_DMA_KEY))
			err = xa_insert_bh(&keys->regions, softib_key_index(region->key),
					   region, GFP_KERNEL);
	}
	return err;
}

void softib_keys_remove(struct softib_keys *keys, const struct softib_region *region)
{
	xa_erase(&keys->regions, softib_key_index(region->key));
	keys->recent = NULL;
}

struct softib_region *softib_keys_find(struct softib_keys *keys, const struct softib_pd *pd,
				       u32 key)
{
	struct softib_region *region = xa_load(&keys->regions, softib_key_index(key));

	return region && region->pd == pd ? region : NULL;
}

/* A window is for peers alone, and one of type 2 for a single peer. */
static __always_inline bool serves(const struct softib_region *region,
				   const struct softib_claim *claim)
{
	if (region->vacant || region->pd != claim->pd || (claim->access & ~region->access))
		return false;
	if (region->kind < SOFTIB_WINDOW_1)
		return true;
	return (claim->access & SOFTIB_ACCESS_REMOTE) &&
	       (region->kind == SOFTIB_WINDOW_1 || region->qpn == claim->qpn);
}

static noinline const struct softib_region *look_up(struct softib_keys *keys, u32 key)
{
	const struct softib_region *region = xa_load(&keys->regions, softib_key_index(key));

	if (!region || region->key != key)
		return NULL;
	keys->recent = region;
	return region;
}

static __always_inline const struct softib_region *
resolve(struct softib_keys *keys, const struct softib_claim *claim, u64 iova, u32 len)
{
	const struct softib_region *region = keys->recent;

	if (!region || region->key != claim->key)
		region = look_up(keys, claim->key);
	return region && serves(region, claim) && softib_region_holds(region, iova, len) ?
	       region : NULL;
}

static enum softib_cause_kind flaw_of(const struct softib_region *region,
				      const struct softib_claim *claim)
{
	if (!region)
		return SOFTIB_CAUSE_KEY_UNKNOWN;
	if (region->pd != claim->pd)
		return SOFTIB_CAUSE_KEY_DOMAIN;
	if (region->vacant)
		return SOFTIB_CAUSE_KEY_VACANT;
	if (claim->access & ~region->access)
		return SOFTIB_CAUSE_KEY_RIGHT;
	return serves(region, claim) ? SOFTIB_CAUSE_KEY_RANGE : SOFTIB_CAUSE_KEY_WINDOW;
}

struct softib_cause softib_key_error(struct softib_keys *keys, struct softib_claim claim, u64 iova,
				     u32 len)
{
	const struct softib_region *region = look_up(keys, claim.key);

	return (struct softib_cause){
		.kind = flaw_of(region, &claim),
		.access = claim.access & ~(region ? region->access : 0),
		.key = claim.key,
		.iova = iova,
		.length = len,
		.base = region ? region->iova : 0,
		.limit = region ? region->length : 0,
	};
}

bool softib_keys_check(struct softib_keys *keys, const struct softib_claim *claim,
		       u64 iova, u32 len)
{
	return resolve(keys, claim, iova, len);
}

static void add_span(struct softib_spans *spans, void *base, u32 len)
{
	if (spans->count) {
		struct kvec *last = &spans->span[spans->count - 1];

		if (last->iov_base + last->iov_len == base) {
			last->iov_len += len;
			return;
		}
	}
	spans->span[spans->count++] = (struct kvec){ base, len };
}

static __always_inline bool map_range(struct softib_keys *keys, const struct softib_claim *claim,
				      u64 iova, u32 len, struct softib_spans *spans)
{
	const struct softib_region *region = resolve(keys, claim, iova, len);
	u64 offset, page_size;

	if (!region)
		return false;
	offset = iova - region->iova + region->first_offset;
	page_size = BIT_ULL(region->page_shift);
	while (len) {
		u64 within = offset & (page_size - 1);
		u32 part = min_t(u64, len, page_size - within);

		add_span(spans, region->pages[offset >> region->page_shift] + within, part);
		offset += part;
		len -= part;
	}
	return true;
}

bool softib_map_remote(struct softib_keys *keys, const struct softib_claim *claim,
		       u64 iova, u32 len, struct softib_spans *spans)
{
	spans->count = 0;
	return !len || map_range(keys, claim, iova, len, spans);
}

/* Returns the SGE whose L_Key or range is invalid, or NULL. Takes what it maps off *@len. */
static __always_inline const struct softib_sge *
map_list(struct softib_keys *keys, const struct softib_sge_list *list, u32 offset, u32 *len,
	 u32 access, struct softib_spans *spans)
{
	spans->count = 0;
	for (u32 i = 0; *len && i < list->count; i++) {
		const struct softib_sge *sge = &list->sge[i];
		const struct softib_claim claim = { list->pd, 0, sge->lkey, access };
		u64 addr = sge->addr + offset;
		u32 part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		part = min(*len, sge->length - offset);
		if (sge->lkey == SOFTIB_DMA_KEY && list->pd->privileged)
			add_span(spans, (void *)(uintptr_t)addr, part);
		else if (addr < sge->addr || !map_range(keys, &claim, addr, part, spans))
			return sge;
		offset = 0;
		*len -= part;
	}
	return NULL;
}

bool softib_map_local(struct softib_keys *keys, const struct softib_sge_list *list, u32 offset,
		      u32 len, u32 access, struct softib_spans *spans)
{
	return !map_list(keys, list, offset, &len, access, spans) && !len;
}

struct softib_cause softib_sge_error(struct softib_keys *keys, const struct softib_sge_list *list,
				     u32 offset, u32 len, u32 access, struct softib_spans *spans)
{
	const struct softib_sge *sge = map_list(keys, list, offset, &len, access, spans);

	if (!sge)
		return (struct softib_cause){ .kind = SOFTIB_CAUSE_LENGTH };
	return softib_key_error(keys, (struct softib_claim){ list->pd, 0, sge->lkey, access },
				sge->addr, sge->length);
}

/*
 * Programs poll the last word or byte of a WRITE, and then read the rest. So a packet becomes
 * visible after all earlier ones, its last eight bytes after its others, and no aligned word is
 * stored in pieces.
 */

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
