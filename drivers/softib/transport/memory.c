// SPDX-License-Identifier: GPL-2.0
#include <linux/atomic.h>
#include <linux/random.h>
#include <linux/string.h>

#include "transport/memory.h"

/* A key's low byte is left to its user, as InfiniBand has it. */
static u32 key_index(u32 key)
{
	return key >> 8;
}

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
		if (key_index(region->key) > key_index(SOFTIB_DMA_KEY))
			err = xa_insert_bh(&keys->regions, key_index(region->key),
					   region, GFP_KERNEL);
	}
	return err;
}

void softib_keys_remove(struct softib_keys *keys, const struct softib_region *region)
{
	xa_erase(&keys->regions, key_index(region->key));
	keys->recent = NULL;
}

const struct softib_region *softib_keys_check(struct softib_keys *keys,
					      const struct softib_pd *pd,
					      u32 key, u64 iova, u32 len, u32 access)
{
	const struct softib_region *region = keys->recent;

	if (!region || region->key != key) {
		region = xa_load(&keys->regions, key_index(key));
		if (!region || region->key != key)
			return NULL;
		keys->recent = region;
	}
	if (region->pd != pd || (access & ~region->access) || iova < region->iova ||
	    len > region->length || iova - region->iova > region->length - len)
		return NULL;
	return region;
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

static bool map_range(struct softib_keys *keys, const struct softib_pd *pd,
		      u32 key, u64 iova, u32 len, u32 access,
		      struct softib_spans *spans)
{
	const struct softib_region *region;
	u64 offset, page_size;

	region = softib_keys_check(keys, pd, key, iova, len, access);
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

bool softib_map_remote(struct softib_keys *keys, const struct softib_pd *pd,
		       u32 key, u64 iova, u32 len, u32 access,
		       struct softib_spans *spans)
{
	spans->count = 0;
	return !len || map_range(keys, pd, key, iova, len, access, spans);
}

bool softib_map_local(struct softib_keys *keys, const struct softib_sge_list *list,
		      u32 offset, u32 len, u32 access, struct softib_spans *spans)
{
	spans->count = 0;
	for (u32 i = 0; len && i < list->count; i++) {
		const struct softib_sge *sge = &list->sge[i];
		u64 addr = sge->addr + offset;
		u32 part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		part = min(len, sge->length - offset);
		if (sge->lkey == SOFTIB_DMA_KEY && list->pd->privileged)
			add_span(spans, (void *)(uintptr_t)addr, part);
		else if (addr < sge->addr ||
			 !map_range(keys, list->pd, sge->lkey, addr, part, access, spans))
			return false;
		offset = 0;
		len -= part;
	}
	return !len;
}

struct reader {
	const struct kvec *span;
	size_t offset;
};

static void read_into(struct reader *reader, u8 *to, size_t len)
{
	while (len) {
		size_t part = min(len, reader->span->iov_len - reader->offset);

		memcpy(to, reader->span->iov_base + reader->offset, part);
		to += part;
		len -= part;
		reader->offset += part;
		if (reader->offset == reader->span->iov_len)
			*reader = (struct reader){ reader->span + 1 };
	}
}

void softib_spans_fill(const struct softib_spans *to, const struct kvec *from)
{
	struct reader reader = { from };
	const struct kvec *span = to->span;
	u8 last;

	if (!to->count)
		return;
	for (; span < &to->span[to->count - 1]; span++)
		read_into(&reader, span->iov_base, span->iov_len);
	read_into(&reader, span->iov_base, span->iov_len - 1);
	read_into(&reader, &last, 1);
	/* Programs poll the last byte of a WRITE, and then read the rest. */
	smp_store_release(&((u8 *)span->iov_base)[span->iov_len - 1], last);
}
