// SPDX-License-Identifier: GPL-2.0
/* The table of MRs and MWs, L_Key and R_Key checks, and the copying of payloads into memory. */
#include <linux/atomic.h>
#include <linux/random.h>

#include "transport/mr/mr.h"
#include "wire/packet.h"

void softib_mr_table_init(struct softib_mr_table *table)
{
	xa_init_flags(&table->by_index, XA_FLAGS_LOCK_BH | XA_FLAGS_ACCOUNT);
	table->cache = (struct softib_mr_cache){ .table = table };
}

int softib_mr_table_add(struct softib_mr_table *table, struct softib_mr *mr)
{
	/* UCX 1.13 takes the key of its implicit MR for flags at exit, and crashes if it is odd. */
	u32 mask = mr->kind == SOFTIB_MR_USER && mr->length == U64_MAX ? ~1U : ~0U;
	int err = -EBUSY;

	/* The key is random, so that no key can be guessed from another. */
	while (err == -EBUSY) {
		mr->key = get_random_u32() & mask;
		if (softib_key_index(mr->key) > softib_key_index(SOFTIB_DMA_KEY))
			err = xa_insert_bh(&table->by_index, softib_key_index(mr->key),
					   mr, GFP_KERNEL);
	}
	return err;
}

void softib_mr_table_remove(struct softib_mr_table *table, const struct softib_mr *mr)
{
	xa_erase(&table->by_index, softib_key_index(mr->key));
	table->cache.recent = NULL;
}

struct softib_mr *softib_mr_table_find(struct softib_mr_table *table, const struct softib_pd *pd,
				       u32 key)
{
	struct softib_mr *mr = xa_load(&table->by_index, softib_key_index(key));

	return mr && mr->pd == pd ? mr : NULL;
}

/*
 * A key must be valid, be in the accessing PD, and grant every right that is asked for. An MW
 * allows only remote access, and a type 2 MW only through the QP that bound it.
 */
static __always_inline bool allows(const struct softib_mr *mr, const struct softib_mr_access *req)
{
	if (mr->is_free || mr->pd != req->pd || (req->access & ~mr->access))
		return false;
	if (mr->kind < SOFTIB_MW_TYPE_1)
		return true;
	return (req->access & SOFTIB_ACCESS_REMOTE) &&
	       (mr->kind == SOFTIB_MW_TYPE_1 || mr->qpn == req->qpn);
}

static noinline const struct softib_mr *lookup_mr(struct softib_mr_cache *cache, u32 key)
{
	const struct softib_mr *mr = xa_load(&cache->table->by_index, softib_key_index(key));

	if (!mr || mr->key != key)
		return NULL;
	cache->recent = mr;
	return mr;
}

/* The check of an lkey or rkey: returns its MR or MW if that allows the access, else NULL. */
static __always_inline const struct softib_mr *
check_key(struct softib_mr_cache *cache, const struct softib_mr_access *req, u64 iova, u32 len)
{
	const struct softib_mr *mr = cache->recent;

	if (!mr || mr->key != req->key)
		mr = lookup_mr(cache, req->key);
	return mr && allows(mr, req) && softib_mr_contains(mr, iova, len) ? mr : NULL;
}

static enum softib_cause cause_of(const struct softib_mr *mr, const struct softib_mr_access *req,
				  u64 iova, u32 len)
{
	if (!mr)
		return SOFTIB_CAUSE_KEY_UNKNOWN;
	if (mr->pd != req->pd)
		return SOFTIB_CAUSE_KEY_DOMAIN;
	if (mr->is_free)
		return SOFTIB_CAUSE_KEY_VACANT;
	if (req->access & ~mr->access)
		return SOFTIB_CAUSE_KEY_RIGHT;
	if (!allows(mr, req))
		return SOFTIB_CAUSE_KEY_WINDOW;
	return softib_mr_contains(mr, iova, len) ? SOFTIB_CAUSE_KEY_UNMAPPED :
						   SOFTIB_CAUSE_KEY_RANGE;
}

struct softib_qp_error softib_key_error(struct softib_mr_cache *cache, struct softib_mr_access req,
					u64 iova, u32 len)
{
	const struct softib_mr *mr = lookup_mr(cache, req.key);

	return (struct softib_qp_error){
		.kind = cause_of(mr, &req, iova, len),
		.access = req.access & ~(mr ? mr->access : 0),
		.key = req.key,
		.iova = iova,
		.length = len,
		.base = mr ? mr->iova : 0,
		.limit = mr ? mr->length : 0,
	};
}

bool softib_check_key(struct softib_mr_cache *cache, const struct softib_mr_access *req, u64 iova,
		      u32 len)
{
	return check_key(cache, req, iova, len);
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

static noinline bool map_on_demand(const struct softib_mr *mr, u32 access, u64 address, u32 len,
				   u32 room, struct softib_spans *spans)
{
	spans->odp = (struct softib_odp_access){
		.table = mr->page_table,
		.address = address,
		.length = len,
		.room = min_t(u64, room, mr->length - (address - mr->first_offset)),
		.is_write = access & (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |
				      IB_ACCESS_REMOTE_ATOMIC),
	};
	while (len) {
		void *base = softib_page_table_find(mr->page_table, address, spans->odp.is_write);
		u32 part = min_t(u64, len, PAGE_SIZE - address % PAGE_SIZE);

		if (!base) {
			spans->odp.is_absent = true;
			return false;
		}
		add_span(spans, base, part);
		address += part;
		len -= part;
	}
	return true;
}

/* Fails if the extents are so short that the SGEs which may follow would find no room in @spans. */
static noinline bool map_extents(const struct softib_mr *mr, u64 offset, u32 len, u32 most_spans,
				 struct softib_spans *spans)
{
	u32 low = 0, high = mr->extent_count - 1;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (mr->extents[middle].end > offset)
			high = middle;
		else
			low = middle + 1;
	}
	for (u32 i = low; len; i++) {
		u64 start = i ? mr->extents[i - 1].end : 0;
		u32 part;

		if (i == mr->extent_count || spans->count >= most_spans)
			return false;
		part = min_t(u64, len, mr->extents[i].end - offset);
		add_span(spans, mr->extents[i].base + (offset - start), part);
		offset += part;
		len -= part;
	}
	return true;
}

/* @room is what remains of the range's SGE, and @later_sges how many more the list has. */
static __always_inline bool map_range(struct softib_mr_cache *cache,
				      const struct softib_mr_access *req, u64 iova, u32 len,
				      u32 room, u32 later_sges, struct softib_spans *spans)
{
	const struct softib_mr *mr = check_key(cache, req, iova, len);
	u64 offset, page_size;

	if (!mr)
		return false;
	offset = iova - mr->iova + mr->first_offset;
	if (unlikely(mr->layout != SOFTIB_LAYOUT_PAGES))
		return mr->layout == SOFTIB_LAYOUT_ON_DEMAND ?
		       map_on_demand(mr, req->access, offset, len, room, spans) :
		       map_extents(mr, offset, len, SOFTIB_MAX_SPANS - 2 * later_sges, spans);
	page_size = BIT_ULL(mr->page_shift);
	while (len) {
		u64 within = offset & (page_size - 1);
		u32 part = min_t(u64, len, page_size - within);

		add_span(spans, mr->pages[offset >> mr->page_shift] + within, part);
		offset += part;
		len -= part;
	}
	return true;
}

bool softib_map_rkey(struct softib_mr_cache *cache, const struct softib_mr_access *req, u64 iova,
		     u32 len, struct softib_spans *spans)
{
	spans->count = 0;
	spans->odp.table = NULL;
	return !len || map_range(cache, req, iova, len, U32_MAX, 0, spans);
}

/* Returns the SGE that fails its L_Key check, or NULL. Subtracts the bytes mapped from *@len. */
static __always_inline const struct softib_sge *
map_list(struct softib_mr_cache *cache, const struct softib_sge_list *list, u32 offset, u32 *len,
	 u32 access, struct softib_spans *spans)
{
	spans->count = 0;
	spans->odp.table = NULL;
	for (u32 i = 0; *len && i < list->count; i++) {
		const struct softib_sge *sge = &list->sge[i];
		const struct softib_mr_access req = { list->pd, 0, sge->lkey, access };
		u64 addr = sge->addr + offset;
		u32 part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		part = min(*len, sge->length - offset);
		if (sge->lkey == SOFTIB_DMA_KEY && list->pd->privileged)
			add_span(spans, (void *)(uintptr_t)addr, part);
		else if (addr < sge->addr ||
			 !map_range(cache, &req, addr, part, sge->length - offset,
				    list->count - i - 1, spans))
			return sge;
		offset = 0;
		*len -= part;
	}
	return NULL;
}

bool softib_map_sges(struct softib_mr_cache *cache, const struct softib_sge_list *list, u32 offset,
		     u32 len, u32 access, struct softib_spans *spans)
{
	return !map_list(cache, list, offset, &len, access, spans) && !len;
}

struct softib_qp_error softib_sge_error(struct softib_mr_cache *cache,
					const struct softib_sge_list *list, u32 offset, u32 len,
					u32 access, struct softib_spans *spans)
{
	const struct softib_sge *sge = map_list(cache, list, offset, &len, access, spans);

	if (!sge)
		return (struct softib_qp_error){ .kind = SOFTIB_CAUSE_LENGTH };
	return softib_key_error(cache, (struct softib_mr_access){ list->pd, 0, sge->lkey, access },
				sge->addr, sge->length);
}

/*
 * Ordered placement of payloads. Programs poll the last word or byte of an RDMA WRITE, and then
 * read the rest. So a packet becomes visible after all earlier packets, its last eight bytes after
 * its other bytes, and no aligned word is stored in pieces.
 */

struct reader {
	const u8 *at;
	size_t len;		/* bytes left in the current span */
	const struct kvec *next;
	size_t left;		/* bytes left in all spans */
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

/*
 * Stores the largest naturally aligned unit, of up to 8 bytes, that fits in @room. The store is
 * ordered after all earlier ones. Returns the unit's size.
 */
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

/* Copies any bytes that @reader already holds, then the @len bytes of @from, to @scatter->to. */
static void fill(struct softib_scatter *scatter, struct reader reader, const struct kvec *from,
		 u32 len)
{
	const struct kvec bounce = { scatter->bounce, len };

	reader.next = from;
	/*
	 * Within one host the source and destination may overlap. Hardware reads a whole packet
	 * before it writes any of it, so copy through a bounce buffer.
	 */
	if (unlikely(overlaps(&scatter->to, from, len))) {
		softib_spans_read(from, scatter->bounce, len);
		reader.next = &bounce;
	}
	/* Order all earlier packets before any byte of this one. */
	smp_wmb();
	for (u32 i = 0; i < scatter->to.count; i++)
		fill_span(scatter->to.span[i].iov_base, scatter->to.span[i].iov_len, &reader);
}

void softib_scatter(struct softib_scatter *scatter, const struct kvec *from, u32 len)
{
	fill(scatter, (struct reader){ .left = len }, from, len);
}

/* Shortens @to so that it ends on a word boundary, and returns the payload bytes cut off. */
static noinline struct softib_partial_word cut_partial_word(struct softib_spans *to,
							    const struct kvec *from, u32 len)
{
	struct kvec *last = &to->span[to->count - 1];
	struct softib_partial_word partial = {
		.len = min(softib_word_offset(last->iov_base + last->iov_len), last->iov_len),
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

	/*
	 * A First or Middle packet has a whole MTU, so it ends in mid-word exactly if it starts in
	 * mid-word. Pages end on word boundaries, so the partial word lies in the last span.
	 */
	if (!is_last && unlikely(softib_word_offset(scatter->to.span->iov_base + partial->len)))
		next = cut_partial_word(&scatter->to, from, len);
	fill(scatter, (struct reader){
		.at = partial->bytes,
		.len = partial->len,
		.left = partial->len + len - next.len,
	}, from, len);
	*partial = next;
}
