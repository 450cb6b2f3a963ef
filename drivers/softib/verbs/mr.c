// SPDX-License-Identifier: GPL-2.0
/* Memory regions: the life of all, and the pinning of a user's. */
#include <linux/sizes.h>
#include <rdma/ib_umem.h>

#include "compat.h"
#include "verbs/objects.h"

#define USER_ACCESS	(IB_ACCESS_LOCAL_WRITE | SOFTIB_ACCESS_REMOTE | IB_ACCESS_MW_BIND | \
			 IB_ZERO_BASED | IB_ACCESS_HUGETLB | SOFTIB_ACCESS_FLUSH_GLOBAL | \
			 IB_ACCESS_OPTIONAL)
#define PAGE_SIZES	GENMASK(ilog2(SZ_1G), PAGE_SHIFT)

/* NULL at the limit, too. */
static struct softib_ib_mr *softib_mr_alloc(struct ib_pd *ibpd)
{
	struct softib_device *device = softib_device_of(ibpd->device);
	struct softib_ib_mr *mr;

	if (softib_device_take(device, SOFTIB_MRS))
		return NULL;
	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (mr)
		mr->region.pd = softib_pd_of(ibpd);
	else
		softib_device_return(device, SOFTIB_MRS);
	return mr;
}

static void free_mr(struct softib_device *device, struct softib_ib_mr *mr)
{
	kvfree(mr->region.pages);
	kvfree(mr->staged.pages);
	ib_umem_release(mr->umem);
	kfree(mr);
	softib_device_return(device, SOFTIB_MRS);
}

/* Gives @mr its key. Frees it if that fails, or if @err says that its set-up has. */
static struct ib_mr *softib_mr_finish(struct ib_pd *ibpd, struct softib_ib_mr *mr, int err)
{
	struct softib_device *device = softib_device_of(ibpd->device);

	err = err ?: softib_keys_add(&device->hca.keys, &mr->region);
	if (err) {
		free_mr(device, mr);
		return ERR_PTR(err);
	}
	mr->ibmr.lkey = mr->region.key;
	mr->ibmr.rkey = mr->region.key;
	return &mr->ibmr;
}

static struct ib_mr *get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct softib_ib_mr *mr;

	/* No peer may reach all of the kernel's memory. */
	if (access & SOFTIB_ACCESS_REMOTE)
		return ERR_PTR(-EOPNOTSUPP);
	mr = softib_mr_alloc(ibpd);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->ibmr.lkey = SOFTIB_DMA_KEY;
	return &mr->ibmr;
}

static int describe(struct softib_region *region, u64 length, u64 iova, int access)
{
	if (access & ~USER_ACCESS)
		return -EOPNOTSUPP;
	if (length && iova + (length - 1) < iova)
		return -EINVAL;
	region->access = access;
	region->iova = access & IB_ZERO_BASED ? 0 : iova;
	region->length = length;
	return 0;
}

/* With no DMA device, a DMA address is a kernel pointer. A huge page takes one entry. */
static int pin(struct softib_region *region, struct ib_umem **result, struct ib_device *ibdev,
	       u64 start)
{
	struct sg_page_iter iter;
	unsigned long page_size;
	struct ib_umem *umem;
	size_t count = 0;

	BUILD_BUG_ON(PAGE_SHIFT < SOFTIB_MIN_PAGE_SHIFT);
	if (!region->length)
		return 0;
	softib_charges_settle();
	umem = ib_umem_get_va(ibdev, start, region->length, region->access);
	if (IS_ERR(umem))
		return PTR_ERR(umem);
	*result = umem;
	page_size = ib_umem_find_best_pgsz(umem, PAGE_SIZES, start);
	if (!page_size)
		return -EINVAL;
	region->page_shift = ilog2(page_size);
	region->first_offset = start & (page_size - 1);
	region->pages = kvmalloc_array(ib_umem_num_dma_blocks(umem, page_size),
				       sizeof(*region->pages), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!region->pages)
		return -ENOMEM;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0) {
		void *page = page_address(sg_page_iter_page(&iter));

		if (!count || IS_ALIGNED((uintptr_t)page, page_size))
			region->pages[count++] = PTR_ALIGN_DOWN(page, page_size);
	}
	return 0;
}

static struct ib_mr *reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova,
				 int access, SOFTIB_REG_MR_CALLER)
{
	struct softib_ib_mr *mr = softib_mr_alloc(ibpd);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->ibmr.iova = iova;
	mr->ibmr.length = length;
	return softib_mr_finish(ibpd, mr, describe(&mr->region, length, iova, access) ?:
					  pin(&mr->region, &mr->umem, ibpd->device, start));
}

/* Exchanges what may change. With @umem, or for an empty region, that includes the pages. */
static int replace(struct softib_ib_mr *mr, struct softib_region *next, struct ib_umem **umem)
{
	struct softib_runner *runner = softib_device_of(mr->ibmr.device)->runner;
	struct softib_region *region = &mr->region;
	bool is_busy;

	softib_runner_lock(runner);
	is_busy = region->windows;
	if (!is_busy) {
		region->pd = next->pd;
		region->access = next->access;
		region->iova = next->iova;
		region->length = next->length;
	}
	if (!is_busy && (*umem || !next->length)) {
		region->first_offset = next->first_offset;
		region->page_shift = next->page_shift;
		swap(region->pages, next->pages);
		swap(mr->umem, *umem);
	}
	softib_runner_unlock(runner);
	return is_busy ? -EBUSY : 0;
}

/* Pages that were pinned for reading may still be shared with others. */
static int pin_for_writing(const struct softib_ib_mr *mr, struct softib_region *next,
			   struct ib_umem **umem)
{
	if (!ib_access_writable(next->access) || !mr->umem || mr->umem->writable)
		return 0;
	if (mr->umem->owning_mm != current->mm)
		return -EPERM;
	return pin(next, umem, mr->ibmr.device, mr->umem->address);
}

static struct ib_mr *rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				   int access, struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct softib_region next = { .pd = softib_pd_of(ibpd) };
	struct softib_ib_mr *mr = softib_ib_mr_of(ibmr);
	bool moves = flags & IB_MR_REREG_TRANS;
	struct ib_umem *umem = NULL;
	int err;

	if (!(flags & IB_MR_REREG_ACCESS))
		access = mr->region.access;
	if (moves)
		err = describe(&next, length, iova, access) ?:
		      pin(&next, &umem, ibmr->device, start);
	else
		err = describe(&next, ibmr->length, ibmr->iova, access) ?:
		      pin_for_writing(mr, &next, &umem);
	err = err ?: replace(mr, &next, &umem);
	if (!err && moves) {
		ibmr->iova = iova;
		ibmr->length = length;
	}
	kvfree(next.pages);
	ib_umem_release(umem);
	return err ? ERR_PTR(err) : NULL;
}

static void find_misuse(struct softib_device *device, const struct softib_region *region)
{
	struct softib_qp *qp;
	unsigned long qpn;

	softib_runner_lock(device->runner);
	xa_for_each(&device->hca.qps, qpn, qp) {
		struct softib_key_search search = {};
		bool is_done;

		do {
			is_done = softib_strict_check_departure(qp, region, &search);
			softib_runner_yield(device->runner);
			qp = xa_load(&device->hca.qps, qpn);
		} while (qp && !is_done);
	}
	softib_runner_unlock(device->runner);
}

static int dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct softib_device *device = softib_device_of(ibmr->device);
	struct softib_ib_mr *mr = softib_ib_mr_of(ibmr);
	bool is_busy;

	/* Memory is borrowed for one pass, so no use of it outlasts the lock. */
	softib_runner_lock(device->runner);
	is_busy = mr->region.windows;
	if (!is_busy && mr->region.key)
		softib_keys_remove(&device->hca.keys, &mr->region);
	softib_runner_unlock(device->runner);
	if (is_busy)
		return -EBUSY;
	/* What a dying process leaves is destroyed in no particular order. */
	if (mr->umem && READ_ONCE(device->was_strict) && !(current->flags & PF_EXITING))
		find_misuse(device, &mr->region);
	free_mr(device, mr);
	return 0;
}

/* The regions that a kernel user prepares here, and registers with a work request. */

static struct ib_mr *alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_pages)
{
	struct softib_ib_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_pages || max_pages > SOFTIB_MAX_FAST_PAGES)
		return ERR_PTR(-EINVAL);
	mr = softib_mr_alloc(ibpd);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->max_pages = max_pages;
	mr->staged.pages = kcalloc(max_pages, sizeof(*mr->staged.pages), GFP_KERNEL);
	mr->region.pages = kcalloc(max_pages, sizeof(*mr->region.pages), GFP_KERNEL);
	mr->region.kind = SOFTIB_REGION_FAST;
	mr->region.vacant = true;
	mr->region.staged = &mr->staged;
	return softib_mr_finish(ibpd, mr, mr->staged.pages && mr->region.pages ? 0 : -ENOMEM);
}

static int add_page(struct ib_mr *ibmr, u64 address)
{
	struct softib_ib_mr *mr = softib_ib_mr_of(ibmr);

	if (mr->staged.count == mr->max_pages)
		return -ENOMEM;
	mr->staged.pages[mr->staged.count++] = (void *)(uintptr_t)address;
	return 0;
}

static int map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset)
{
	struct softib_page_list *staged = &softib_ib_mr_of(ibmr)->staged;
	int mapped;

	if (ibmr->page_size < BIT(SOFTIB_MIN_PAGE_SHIFT) || !is_power_of_2(ibmr->page_size))
		return -EINVAL;
	staged->count = 0;
	staged->page_shift = ilog2(ibmr->page_size);
	mapped = ib_sg_to_pages(ibmr, sg, count, offset, add_page);
	/* Its user may yet choose another iova. */
	staged->first_offset = ibmr->iova & (ibmr->page_size - 1);
	return mapped;
}

const struct ib_device_ops softib_mr_ops = {
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.rereg_user_mr = rereg_user_mr,
	.dereg_mr = dereg_mr,
	.alloc_mr = alloc_mr,
	.map_mr_sg = map_mr_sg,
};
