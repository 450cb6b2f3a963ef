// SPDX-License-Identifier: GPL-2.0
/* Memory regions: what all kinds share, the DMA MR, and MRs over a process's memory. */
#include <linux/sizes.h>
#include <rdma/ib_umem.h>

#include "compat.h"
#include "verbs/objects.h"
#include "verbs/odp/odp.h"
#include "verbs/pmem.h"

#define USER_ACCESS	(IB_ACCESS_LOCAL_WRITE | SOFTIB_ACCESS_REMOTE | IB_ACCESS_MW_BIND | \
			 IB_ZERO_BASED | IB_ACCESS_ON_DEMAND | IB_ACCESS_HUGETLB | \
			 SOFTIB_ACCESS_FLUSH_GLOBAL | SOFTIB_ACCESS_FLUSH_PERSISTENT | \
			 IB_ACCESS_OPTIONAL)
#define PAGE_SIZES	GENMASK(ilog2(SZ_1G), PAGE_SHIFT)

struct softib_ib_mr *softib_mr_alloc(struct ib_pd *ibpd)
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

static void release_memory(struct softib_mr *core, struct softib_mr_memory *memory)
{
	if (memory->odp)
		softib_odp_destroy(memory->odp);
	else
		kvfree(core->pages);
	if (memory->dmabuf)
		softib_dmabuf_release(memory->dmabuf);
	ib_umem_release(memory->umem);
}

static void free_mr(struct softib_device *device, struct softib_ib_mr *mr)
{
	release_memory(&mr->core, &mr->memory);
	kvfree(mr->staged.pages);
	kfree(mr);
	softib_device_put_quota(device, SOFTIB_MRS);
}

struct ib_mr *softib_mr_finish(struct ib_pd *ibpd, struct softib_ib_mr *mr, int err)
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

int softib_mr_describe(struct softib_mr *core, u64 length, u64 iova, int access)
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

/* The memory is described as one page, which is larger than any offset. */
int softib_mr_set_contiguous(struct softib_mr *core, void *base, u64 offset)
{
	core->pages = kmemdup(&base, sizeof(base), GFP_KERNEL_ACCOUNT);
	core->page_shift = BITS_PER_LONG - 1;
	core->first_offset = offset;
	return core->pages ? 0 : -ENOMEM;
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

		if ((core->access & SOFTIB_ACCESS_FLUSH_PERSISTENT) &&
		    !softib_is_pmem(sg_page_iter_page(&iter)))
			return -EINVAL;
		if (!count || IS_ALIGNED((uintptr_t)page, page_size))
			core->pages[count++] = PTR_ALIGN_DOWN(page, page_size);
	}
	return 0;
}

static int mirror(struct softib_mr *core, struct softib_odp **result, struct ib_device *ibdev,
		  u64 start)
{
	bool needs_pmem = core->access & SOFTIB_ACCESS_FLUSH_PERSISTENT;
	struct softib_odp *odp;

	/* A FLUSH of the whole of an implicit MR would never end. */
	if (needs_pmem && core->length == U64_MAX)
		return -EINVAL;
	odp = softib_odp_create(softib_device_of(ibdev)->runner, start, core->length, needs_pmem);
	if (IS_ERR(odp))
		return PTR_ERR(odp);
	*result = odp;
	core->layout = SOFTIB_LAYOUT_ON_DEMAND;
	core->page_table = &odp->table;
	core->first_offset = start;
	return 0;
}

/* Gives @core, which has been described, the calling process's memory at @start. */
static int attach(struct softib_mr *core, struct softib_mr_memory *memory, struct ib_device *ibdev,
		  u64 start)
{
	memory->start = start;
	if (!core->length)
		return 0;
	return core->access & IB_ACCESS_ON_DEMAND ? mirror(core, &memory->odp, ibdev, start) :
						    pin(core, &memory->umem, ibdev, start);
}

static struct ib_mr *reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova,
				 int access, SOFTIB_REG_MR_CALLER)
{
	struct softib_ib_mr *mr = softib_mr_alloc(ibpd);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->ibmr.iova = iova;
	mr->ibmr.length = length;
	return softib_mr_finish(ibpd, mr, softib_mr_describe(&mr->core, length, iova, access) ?:
					  attach(&mr->core, &mr->memory, ibpd->device, start));
}

/*
 * Applies a reregistration: gives @mr the PD, access flags and range of @next. If @memory is not
 * NULL, the memory is swapped too, and the caller releases the old. An MR with bound MWs cannot be
 * reregistered: -EBUSY.
 */
static int replace(struct softib_ib_mr *mr, struct softib_mr *next, struct softib_mr_memory *memory)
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
	if (!is_busy && memory) {
		core->first_offset = next->first_offset;
		core->page_shift = next->page_shift;
		swap(core->layout, next->layout);
		swap(core->pages, next->pages);
		swap(mr->memory, *memory);
	}
	softib_runner_unlock(runner);
	return is_busy ? -EBUSY : 0;
}

/*
 * True if @access needs the MR's memory to be attached anew. Pages that were pinned for reading may
 * still be shared copy-on-write, and those of an MR that gains persistent FLUSH must be checked.
 * Only its own process may make an on-demand MR writable.
 */
static bool changes_memory(const struct softib_ib_mr *mr, int access)
{
	if ((access ^ mr->core.access) & (IB_ACCESS_ON_DEMAND | SOFTIB_ACCESS_FLUSH_PERSISTENT))
		return true;
	if (!ib_access_writable(access))
		return false;
	if (mr->memory.odp)
		return !ib_access_writable(mr->core.access);
	return mr->memory.umem && !mr->memory.umem->writable;
}

static bool is_of_another_process(const struct softib_mr_memory *memory)
{
	return (memory->umem && memory->umem->owning_mm != current->mm) ||
	       (memory->odp && memory->odp->notifier.mm != current->mm);
}

static struct ib_mr *rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				   int access, struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct softib_mr next = { .pd = softib_pd_of(ibpd) };
	struct softib_ib_mr *mr = softib_ib_mr_of(ibmr);
	bool attaches = flags & IB_MR_REREG_TRANS;
	struct softib_mr_memory memory = {};
	int err;

	if (ibmr->type == IB_MR_TYPE_DM || mr->memory.dmabuf)
		return ERR_PTR(-EOPNOTSUPP);
	if (!(flags & IB_MR_REREG_ACCESS))
		access = mr->core.access;
	if (!attaches) {
		start = mr->memory.start;
		length = ibmr->length;
		iova = ibmr->iova;
		attaches = changes_memory(mr, access);
		if (attaches && is_of_another_process(&mr->memory))
			return ERR_PTR(-EPERM);
	}
	err = softib_mr_describe(&next, length, iova, access) ?:
	      (attaches ? attach(&next, &memory, ibmr->device, start) : 0) ?:
	      replace(mr, &next, attaches ? &memory : NULL);
	if (!err) {
		ibmr->iova = iova;
		ibmr->length = length;
	}
	release_memory(&next, &memory);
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
	bool is_user = mr->core.kind == SOFTIB_MR_USER && mr->core.length;
	bool is_busy;

	if (is_user)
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
	if (is_user && READ_ONCE(device->was_strict) && !(current->flags & PF_EXITING))
		check_strict_qps(device, &mr->core);
	free_mr(device, mr);
	return 0;
}

const struct ib_device_ops softib_mr_ops = {
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.rereg_user_mr = rereg_user_mr,
	.dereg_mr = dereg_mr,
};
