// SPDX-License-Identifier: GPL-2.0
/* Memory regions: the DMA MR, user MRs with their pinned pages, and fast-registration MRs. */
#include <linux/sizes.h>
#include <rdma/ib_umem.h>

#include "compat.h"
#include "verbs/objects.h"

#define USER_ACCESS	(IB_ACCESS_LOCAL_WRITE | SOFTIB_ACCESS_REMOTE | IB_ACCESS_MW_BIND | \
			 IB_ZERO_BASED | IB_ACCESS_HUGETLB | SOFTIB_ACCESS_FLUSH_GLOBAL | \
			 IB_ACCESS_OPTIONAL)
#define PAGE_SIZES	GENMASK(ilog2(SZ_1G), PAGE_SHIFT)

/* Allocates an MR that has no key yet. NULL without memory, or at the device's limit of MRs. */
static struct softib_ib_mr *softib_mr_alloc(struct ib_pd *ibpd)
{
	struct softib_device *device = softib_device_of(ibpd->device);
	struct softib_ib_mr *mr;

	if (softib_device_get_quota(device, SOFTIB_MRS))
		return NULL;
	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (mr)
		mr->core.pd = softib_pd_of(ibpd);
	else
		softib_device_put_quota(device, SOFTIB_MRS);
	return mr;
}

static void free_mr(struct softib_device *device, struct softib_ib_mr *mr)
{
	kvfree(mr->core.pages);
	kvfree(mr->staged.pages);
	ib_umem_release(mr->umem);
	kfree(mr);
	softib_device_put_quota(device, SOFTIB_MRS);
}

/* Gives @mr its L_Key and R_Key. Frees it if that fails, or if @err says that its set-up did. */
static struct ib_mr *softib_mr_finish(struct ib_pd *ibpd, struct softib_ib_mr *mr, int err)
{
	struct softib_device *device = softib_device_of(ibpd->device);

	err = err ?: softib_mr_table_add(&device->hca.mrs, &mr->core);
	if (err) {
		free_mr(device, mr);
		return ERR_PTR(err);
	}
	mr->ibmr.lkey = mr->core.key;
	mr->ibmr.rkey = mr->core.key;
	return &mr->ibmr;
}

static struct ib_mr *get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct softib_ib_mr *mr;

	/* The DMA MR covers all kernel memory, so it may not allow remote access. */
	if (access & SOFTIB_ACCESS_REMOTE)
		return ERR_PTR(-EOPNOTSUPP);
	mr = softib_mr_alloc(ibpd);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->ibmr.lkey = SOFTIB_DMA_KEY;
	return &mr->ibmr;
}

/* Checks and stores an MR's access flags and range. The range must not wrap around. */
static int describe(struct softib_mr *core, u64 length, u64 iova, int access)
{
	if (access & ~USER_ACCESS)
		return -EOPNOTSUPP;
	if (length && iova + (length - 1) < iova)
		return -EINVAL;
	core->access = access;
	core->iova = access & IB_ZERO_BASED ? 0 : iova;
	core->length = length;
	return 0;
}

/*
 * Pins a user MR's pages and lists their kernel addresses: with no DMA device, a DMA address is a
 * kernel pointer. A huge page takes one entry.
 */
static int pin(struct softib_mr *core, struct ib_umem **result, struct ib_device *ibdev, u64 start)
{
	struct sg_page_iter iter;
	unsigned long page_size;
	struct ib_umem *umem;
	size_t count = 0;

	BUILD_BUG_ON(PAGE_SHIFT < SOFTIB_MIN_PAGE_SHIFT);
	if (!core->length)
		return 0;
	softib_memlock_reclaim();
	umem = ib_umem_get_va(ibdev, start, core->length, core->access);
	if (IS_ERR(umem))
		return PTR_ERR(umem);
	*result = umem;
	page_size = ib_umem_find_best_pgsz(umem, PAGE_SIZES, start);
	if (!page_size)
		return -EINVAL;
	core->page_shift = ilog2(page_size);
	core->first_offset = start & (page_size - 1);
	core->pages = kvmalloc_array(ib_umem_num_dma_blocks(umem, page_size), sizeof(*core->pages),
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!core->pages)
		return -ENOMEM;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0) {
		void *page = page_address(sg_page_iter_page(&iter));

		if (!count || IS_ALIGNED((uintptr_t)page, page_size))
			core->pages[count++] = PTR_ALIGN_DOWN(page, page_size);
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
	return softib_mr_finish(ibpd, mr, describe(&mr->core, length, iova, access) ?:
					  pin(&mr->core, &mr->umem, ibpd->device, start));
}

/*
 * Applies a reregistration: gives @mr the PD, access flags and range of @next. If *@umem is set or
 * the new MR is empty, the pages are swapped too, and the caller frees the old ones. An MR with
 * bound MWs cannot be reregistered: -EBUSY.
 */
static int replace(struct softib_ib_mr *mr, struct softib_mr *next, struct ib_umem **umem)
{
	struct softib_runner *runner = softib_device_of(mr->ibmr.device)->runner;
	struct softib_mr *core = &mr->core;
	bool is_busy;

	softib_runner_lock(runner);
	is_busy = core->num_mw;
	if (!is_busy) {
		core->pd = next->pd;
		core->access = next->access;
		core->iova = next->iova;
		core->length = next->length;
	}
	if (!is_busy && (*umem || !next->length)) {
		core->first_offset = next->first_offset;
		core->page_shift = next->page_shift;
		swap(core->pages, next->pages);
		swap(mr->umem, *umem);
	}
	softib_runner_unlock(runner);
	return is_busy ? -EBUSY : 0;
}

/*
 * Pins the pages again if the MR gains write access: pages that were pinned for reading may still
 * be shared copy-on-write.
 */
static int pin_for_writing(const struct softib_ib_mr *mr, struct softib_mr *next,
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
	struct softib_mr next = { .pd = softib_pd_of(ibpd) };
	struct softib_ib_mr *mr = softib_ib_mr_of(ibmr);
	bool moves = flags & IB_MR_REREG_TRANS;
	struct ib_umem *umem = NULL;
	int err;

	if (!(flags & IB_MR_REREG_ACCESS))
		access = mr->core.access;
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

/* Checks whether a strict QP still has a WQE that uses the deregistered MR. */
static void check_strict_qps(struct softib_device *device, const struct softib_mr *core)
{
	struct softib_qp *qp;
	unsigned long qpn;

	softib_runner_lock(device->runner);
	xa_for_each(&device->hca.qps, qpn, qp) {
		struct softib_key_search search = {};
		bool is_done;

		do {
			is_done = softib_strict_check_dereg(qp, core, &search);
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

	if (mr->umem)
		softib_await_sends_of_mr(ibmr);
	/*
	 * The engine uses an MR's memory only within one pass, so none is in use once the lock is
	 * held. An MR with bound MWs cannot be deregistered (IBA 10.6.7.2.6).
	 */
	softib_runner_lock(device->runner);
	is_busy = mr->core.num_mw;
	if (!is_busy && mr->core.key)
		softib_mr_table_remove(&device->hca.mrs, &mr->core);
	softib_runner_unlock(device->runner);
	if (is_busy)
		return -EBUSY;
	/* An exiting process's objects are destroyed in no particular order, so are not checked. */
	if (mr->umem && READ_ONCE(device->was_strict) && !(current->flags & PF_EXITING))
		check_strict_qps(device, &mr->core);
	free_mr(device, mr);
	return 0;
}

/* Fast-registration MRs, which a kernel user prepares here and registers with a REG_MR WQE. */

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
	mr->core.pages = kcalloc(max_pages, sizeof(*mr->core.pages), GFP_KERNEL);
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

static int map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset)
{
	struct softib_page_list *staged = &softib_ib_mr_of(ibmr)->staged;
	int mapped;

	if (ibmr->page_size < BIT(SOFTIB_MIN_PAGE_SHIFT) || !is_power_of_2(ibmr->page_size))
		return -EINVAL;
	staged->count = 0;
	staged->page_shift = ilog2(ibmr->page_size);
	mapped = ib_sg_to_pages(ibmr, sg, count, offset, add_page);
	/*
	 * The offset is saved now, because the caller may change the iova before it posts REG_MR.
	 */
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
