// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "transport/mr/mr.h"

#define CHANGES_MEMORY	(IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

void softib_vacate(struct softib_region *region)
{
	if (region->parent)
		region->parent->windows--;
	region->parent = NULL;
	region->vacant = true;
}

static void occupy(struct softib_region *region, const struct softib_claim *claim,
		   u32 access, u64 iova, u64 length)
{
	region->key = claim->key;
	region->qpn = claim->qpn;
	region->access = access;
	region->iova = iova;
	region->length = length;
	region->vacant = false;
}

static bool may_rebind(const struct softib_region *window, u32 access, u64 length)
{
	if (window->kind == SOFTIB_WINDOW_1)
		return !(access & IB_ZERO_BASED);
	return window->kind == SOFTIB_WINDOW_2 && window->vacant && length;
}

static bool may_show(const struct softib_region *region, u32 access)
{
	return region->kind == SOFTIB_REGION_PINNED && (region->access & IB_ACCESS_MW_BIND) &&
	       (!(access & CHANGES_MEMORY) || (region->access & IB_ACCESS_LOCAL_WRITE));
}

bool softib_bind_window(struct softib_keys *keys, const struct softib_claim *claim,
			u32 region_key, u64 iova, u64 length)
{
	struct softib_region *window = softib_keys_find(keys, claim->pd, claim->key);
	struct softib_region *region = softib_keys_find(keys, claim->pd, region_key);

	if (!window || !may_rebind(window, claim->access, length))
		return false;
	if (length && (!region || region->key != region_key || !may_show(region, claim->access) ||
		       !softib_region_holds(region, iova, length)))
		return false;

	softib_vacate(window);
	if (!length)
		return true;
	occupy(window, claim, claim->access & SOFTIB_ACCESS_REMOTE,
	       claim->access & IB_ZERO_BASED ? 0 : iova, length);
	window->pages = region->pages;
	window->page_shift = region->page_shift;
	window->first_offset = region->first_offset + (iova - region->iova);
	window->parent = region;
	region->windows++;
	return true;
}

bool softib_register_fast(struct softib_keys *keys, const struct softib_claim *claim,
			  u64 iova, u64 length)
{
	struct softib_region *region = softib_keys_find(keys, claim->pd, claim->key);
	struct softib_page_list list;
	u64 size;

	if (!region || region->kind != SOFTIB_REGION_FAST || !region->vacant)
		return false;
	list = *region->staged;
	size = (u64)list.count << list.page_shift;
	/* SRP maps a region anew while a request that it has given up still waits here. */
	length = min(length, size - min_t(u64, size, list.first_offset));

	/* A copy, so that its user may prepare the next while this one is valid. */
	memcpy(region->pages, list.pages, list.count * sizeof(*list.pages));
	region->page_shift = list.page_shift;
	region->first_offset = list.first_offset;
	occupy(region, claim, claim->access, iova, length);
	return true;
}

bool softib_invalidate(struct softib_keys *keys, const struct softib_claim *claim,
		       bool by_peer)
{
	struct softib_region *region = softib_keys_find(keys, claim->pd, claim->key);

	if (!region || (region->kind != SOFTIB_REGION_FAST && region->kind != SOFTIB_WINDOW_2))
		return false;
	/* Its owner may have moved on to the next key of a region that is vacant. */
	if (region->key != claim->key && (by_peer || !region->vacant))
		return false;
	/* A window of type 2B belongs to the QP that has bound it. */
	if (region->parent && region->qpn != claim->qpn)
		return false;
	softib_vacate(region);
	return true;
}
