// SPDX-License-Identifier: GPL-2.0
/* Fast-registration MRs, which a kernel user prepares here and registers with a REG_MR WQE. */
#include "verbs/objects.h"

static struct ib_mr *alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_pages)
{
	bool has_gaps = type == IB_MR_TYPE_SG_GAPS;
	size_t size = has_gaps ? sizeof(struct softib_extent) : sizeof(void *);
	struct softib_ib_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG && !has_gaps)
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_pages || max_pages > SOFTIB_MAX_FAST_PAGES)
		return ERR_PTR(-EINVAL);
	mr = softib_mr_alloc(ibpd);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->max_pages = max_pages;
	mr->staged.pages = kvcalloc(max_pages, size, GFP_KERNEL);
	mr->core.pages = kvcalloc(max_pages, size, GFP_KERNEL);
	mr->core.layout = has_gaps ? SOFTIB_LAYOUT_EXTENTS : SOFTIB_LAYOUT_PAGES;
	mr->core.kind = SOFTIB_MR_FAST_REG;
	mr->core.is_free = true;
	mr->core.staged = &mr->staged;
	return softib_mr_finish(ibpd, mr, mr->staged.pages && mr->core.pages ? 0 : -ENOMEM);
}

static int add_page(struct ib_mr *ibmr, u64 address)
{
	struct softib_ib_mr *mr = softib_ib_mr_of(ibmr);

	if (mr->staged.count == mr->max_pages)
		return -ENOMEM;
	mr->staged.pages[mr->staged.count++] = (void *)(uintptr_t)address;
	return 0;
}

static int stage_pages(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset)
{
	struct softib_page_list *staged = &softib_ib_mr_of(ibmr)->staged;
	int mapped;

	if (ibmr->page_size < BIT(SOFTIB_MIN_PAGE_SHIFT) || !is_power_of_2(ibmr->page_size))
		return -EINVAL;
	staged->page_shift = ilog2(ibmr->page_size);
	mapped = ib_sg_to_pages(ibmr, sg, count, offset, add_page);
	/*
	 * The offset is saved now, because the caller may change the iova before it posts REG_MR.
	 */
	staged->first_offset = ibmr->iova & (ibmr->page_size - 1);
	return mapped;
}

/* False if the list is full, or if one packet could then touch more than SOFTIB_MAX_SPANS. */
static bool may_add_extent(const struct softib_ib_mr *mr)
{
	const struct softib_page_list *staged = &mr->staged;

	if (staged->count == mr->max_pages)
		return false;
	return staged->count < SOFTIB_MAX_SPANS ||
	       mr->ibmr.length - staged->extents[staged->count - SOFTIB_MAX_SPANS].end >=
	       SOFTIB_MAX_MAPPED;
}

static int stage_extents(struct ib_mr *ibmr, struct scatterlist *list, int count,
			 unsigned int *offset)
{
	struct softib_ib_mr *mr = softib_ib_mr_of(ibmr);
	u32 skipped = offset ? *offset : 0;
	struct scatterlist *sg;
	int mapped;

	if (count <= 0 || skipped > sg_dma_len(list))
		return -EINVAL;
	ibmr->iova = sg_dma_address(list) + skipped;
	ibmr->length = 0;
	for_each_sg(list, sg, count, mapped) {
		if (!may_add_extent(mr))
			break;
		ibmr->length += sg_dma_len(sg) - skipped;
		mr->staged.extents[mr->staged.count++] = (struct softib_extent){
			.base = (void *)(uintptr_t)(sg_dma_address(sg) + skipped),
			.end = ibmr->length,
		};
		skipped = 0;
	}
	if (offset)
		*offset = 0;
	return mapped;
}

static int map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset)
{
	struct softib_ib_mr *mr = softib_ib_mr_of(ibmr);

	mr->staged.count = 0;
	return mr->core.layout == SOFTIB_LAYOUT_EXTENTS ? stage_extents(ibmr, sg, count, offset) :
							  stage_pages(ibmr, sg, count, offset);
}

const struct ib_device_ops softib_fast_reg_ops = {
	.alloc_mr = alloc_mr,
	.map_mr_sg = map_mr_sg,
};
