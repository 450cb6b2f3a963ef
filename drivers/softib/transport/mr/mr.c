// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <linux/string.h>

#include "transport/mr/mr.h"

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

/* Notes why, and returns false. @claim is a copy, so that callers keep theirs in registers. */
static noinline bool refuse(struct softib_keys *keys, struct softib_claim claim, u64 iova, u32 len)
{
	const struct softib_region *region = look_up(keys, claim.key);

	keys->refusal = (struct softib_cause){
		.kind = flaw_of(region, &claim),
		.access = claim.access & ~(region ? region->access : 0),
		.key = claim.key,
		.iova = iova,
		.length = len,
		.base = region ? region->iova : 0,
		.limit = region ? region->length : 0,
	};
	return false;
}

bool softib_keys_check(struct softib_keys *keys, const struct softib_claim *claim,
		       u64 iova, u32 len)
{
	return resolve(keys, claim, iova, len) || refuse(keys, *claim, iova, len);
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
	return !len || map_range(keys, claim, iova, len, spans) || refuse(keys, *claim, iova, len);
}

bool softib_map_local(struct softib_keys *keys, const struct softib_sge_list *list,
		      u32 offset, u32 len, u32 access, struct softib_spans *spans)
{
	spans->count = 0;
	for (u32 i = 0; len && i < list->count; i++) {
		const struct softib_sge *sge = &list->sge[i];
		const struct softib_claim claim = { list->pd, 0, sge->lkey, access };
		u64 addr = sge->addr + offset;
		u32 part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		part = min(len, sge->length - offset);
		if (sge->lkey == SOFTIB_DMA_KEY && list->pd->privileged)
			add_span(spans, (void *)(uintptr_t)addr, part);
		else if (addr < sge->addr || !map_range(keys, &claim, addr, part, spans))
			return refuse(keys, claim, sge->addr, sge->length);
		offset = 0;
		len -= part;
	}
	return !len;
}
