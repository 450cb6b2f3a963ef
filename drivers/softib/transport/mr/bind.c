// SPDX-License-Identifier: GPL-2.0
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
	if (mw->kind == SOFTIB_MW_TYPE_1)
		return !(access & IB_ZERO_BASED);
	return mw->kind == SOFTIB_MW_TYPE_2 && mw->is_free && length;
}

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

	if (!mw || !may_bind_mw(mw, req->access, length))
		return false;
	if (length && (!mr || mr->key != mr_key || !may_bind_to(mr, req->access) ||
		       !softib_mr_contains(mr, iova, length)))
		return false;

	softib_mr_set_free(mw);
	if (!length)
		return true;
	set_valid(mw, req, req->access & SOFTIB_ACCESS_REMOTE,
		  req->access & IB_ZERO_BASED ? 0 : iova, length);
	mw->pages = mr->pages;
	mw->page_shift = mr->page_shift;
	mw->first_offset = mr->first_offset + (iova - mr->iova);
	mw->parent = mr;
	mr->num_mw++;
	return true;
}

bool softib_fast_reg_mr(struct softib_mr_table *table, const struct softib_mr_access *req, u64 iova,
			u64 length)
{
	struct softib_mr *mr = softib_mr_table_find(table, req->pd, req->key);
	struct softib_page_list list;
	u64 size;

	if (!mr || mr->kind != SOFTIB_MR_FAST_REG || !mr->is_free)
		return false;
	list = *mr->staged;
	size = (u64)list.count << list.page_shift;
	/* SRP maps a region anew while a request that it has given up still waits here. */
	length = min(length, size - min_t(u64, size, list.first_offset));

	/* A copy, so that its user may prepare the next while this one is valid. */
	memcpy(mr->pages, list.pages, list.count * sizeof(*list.pages));
	mr->page_shift = list.page_shift;
	mr->first_offset = list.first_offset;
	set_valid(mr, req, req->access, iova, length);
	return true;
}

bool softib_invalidate_key(struct softib_mr_table *table, const struct softib_mr_access *req,
			   bool by_peer)
{
	struct softib_mr *mr = softib_mr_table_find(table, req->pd, req->key);

	if (!mr || (mr->kind != SOFTIB_MR_FAST_REG && mr->kind != SOFTIB_MW_TYPE_2))
		return false;
	/* Its owner may have moved on to the next key of a region that is vacant. */
	if (mr->key != req->key && (by_peer || !mr->is_free))
		return false;
	/* A window of type 2B belongs to the QP that has bound it. */
	if (mr->parent && mr->qpn != req->qpn)
		return false;
	softib_mr_set_free(mr);
	return true;
}
