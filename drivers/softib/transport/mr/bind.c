// SPDX-License-Identifier: GPL-2.0
/*
 * The operations that change what a key grants: Bind MW, fast registration and invalidation.
 *
 * A send WQE that fails a check here completes with IB_WC_MW_BIND_ERR. A SEND with Invalidate that
 * fails one gets a Remote Access Error NAK.
 */
#include <linux/string.h>

#include "transport/mr/mr.h"

#define CHANGES_MEMORY	(IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

void softib_mr_set_free(struct softib_mr *mr)
{
	if (mr->parent)
		mr->parent->num_mw--;
	mr->parent = NULL;
	mr->is_free = true;
}

static void set_valid(struct softib_mr *mr, const struct softib_mr_access *req, u32 access,
		      u64 iova, u64 length)
{
	mr->key = req->key;
	mr->qpn = req->qpn;
	mr->access = access;
	mr->iova = iova;
	mr->length = length;
	mr->is_free = false;
}

static bool may_bind_mw(const struct softib_mr *mw, u32 access, u64 length)
{
	/* o10-36.2.2: a type 1 MW cannot be zero-based. */
	if (mw->kind == SOFTIB_MW_TYPE_1)
		return !(access & IB_ZERO_BASED);
	/*
	 * A type 2 MW must be in the Free state (o10-37.2.30), and cannot be unbound by a bind of
	 * length zero (o10-37.2.40).
	 */
	return mw->kind == SOFTIB_MW_TYPE_2 && mw->is_free && length;
}

/*
 * The MR must allow MW binding (C10-73). It must also allow local write if the MW is to allow
 * remote write or atomics (C10-74).
 */
static bool may_bind_to(const struct softib_mr *mr, u32 access)
{
	return mr->kind == SOFTIB_MR_USER && (mr->access & IB_ACCESS_MW_BIND) &&
	       (!(access & CHANGES_MEMORY) || (mr->access & IB_ACCESS_LOCAL_WRITE));
}

bool softib_bind_mw(struct softib_mr_table *table, const struct softib_mr_access *req, u32 mr_key,
		    u64 iova, u64 length)
{
	struct softib_mr *mw = softib_mr_table_find(table, req->pd, req->key);
	struct softib_mr *mr = softib_mr_table_find(table, req->pd, mr_key);

	/* The MW must be in the QP's PD (C10-72 for type 2). */
	if (!mw || !may_bind_mw(mw, req->access, length))
		return false;
	/* The MR must be in that PD too, and must contain the MW's whole range (C10-75). */
	if (length && (!mr || mr->key != mr_key || !may_bind_to(mr, req->access) ||
		       !softib_mr_contains(mr, iova, length)))
		return false;

	softib_mr_set_free(mw);
	/* A bind of length zero only unbinds a type 1 MW. */
	if (!length)
		return true;
	set_valid(mw, req, req->access & SOFTIB_ACCESS_REMOTE,
		  req->access & IB_ZERO_BASED ? 0 : iova, length);
	mw->layout = mr->layout;
	if (mr->layout == SOFTIB_LAYOUT_ON_DEMAND)
		mw->page_table = mr->page_table;
	else
		mw->pages = mr->pages;
	mw->page_shift = mr->page_shift;
	mw->first_offset = mr->first_offset + (iova - mr->iova);
	mw->parent = mr;
	mr->num_mw++;
	return true;
}

/* These two copy the staged list into @mr, and return how many bytes it covers. */
static u64 copy_pages(struct softib_mr *mr, struct softib_page_list list)
{
	u64 size = (u64)list.count << list.page_shift;

	memcpy(mr->pages, list.pages, list.count * sizeof(*list.pages));
	mr->page_shift = list.page_shift;
	mr->first_offset = list.first_offset;
	return size - min_t(u64, size, list.first_offset);
}

static u64 copy_extents(struct softib_mr *mr, struct softib_page_list list)
{
	memcpy(mr->extents, list.extents, list.count * sizeof(*list.extents));
	mr->extent_count = list.count;
	return list.count ? mr->extents[list.count - 1].end : 0;
}

bool softib_fast_reg_mr(struct softib_mr_table *table, const struct softib_mr_access *req, u64 iova,
			u64 length)
{
	struct softib_mr *mr = softib_mr_table_find(table, req->pd, req->key);
	u64 size;

	/* The MR must be from ib_alloc_mr(), in the PD of the QP, and in the Free state. */
	if (!mr || mr->kind != SOFTIB_MR_FAST_REG || !mr->is_free)
		return false;
	/* Copy the list, so that ib_map_mr_sg() can stage the next while this one is in use. */
	size = mr->layout == SOFTIB_LAYOUT_EXTENTS ? copy_extents(mr, *mr->staged) :
						     copy_pages(mr, *mr->staged);
	/*
	 * The page list may have changed since the WQE was posted: SRP maps an MR again while an
	 * abandoned WQE is still in the SQ. So limit the length to the pages now in the list.
	 */
	set_valid(mr, req, req->access, iova, min(length, size));
	return true;
}

bool softib_invalidate_key(struct softib_mr_table *table, const struct softib_mr_access *req,
			   bool by_peer)
{
	struct softib_mr *mr = softib_mr_table_find(table, req->pd, req->key);

	/* Neither an ordinary MR nor a type 1 MW (o10-37.2.26) can be invalidated. */
	if (!mr || (mr->kind != SOFTIB_MR_FAST_REG && mr->kind != SOFTIB_MW_TYPE_2))
		return false;
	/*
	 * The whole key must match, except in a local invalidate of a free MR or MW, whose user may
	 * already have chosen the next key's low byte.
	 */
	if (mr->key != req->key && (by_peer || !mr->is_free))
		return false;
	/* A bound type 2B MW can be invalidated only through the QP that bound it. */
	if (mr->parent && mr->qpn != req->qpn)
		return false;
	softib_mr_set_free(mr);
	return true;
}
