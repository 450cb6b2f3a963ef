// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_umem.h>

#include "verbs/objects.h"

#define REMOTE_ACCESS	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
			 IB_ACCESS_REMOTE_ATOMIC)
#define USER_ACCESS	(IB_ACCESS_LOCAL_WRITE | REMOTE_ACCESS | IB_ACCESS_MW_BIND | \
			 IB_ACCESS_HUGETLB | IB_ACCESS_OPTIONAL)

struct softib_ib_mr {
	struct ib_mr ibmr;
	struct softib_region region;
	struct ib_umem *umem;		/* NULL for the DMA key */
};

static struct softib_ib_mr *alloc_mr(struct softib_device *device)
{
	struct softib_ib_mr *mr;

	if (softib_device_take(device, SOFTIB_MRS))
		return NULL;
	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr)
		softib_device_return(device, SOFTIB_MRS);
	return mr;
}

static void free_mr(struct softib_device *device, struct softib_ib_mr *mr)
{
	kvfree(mr->region.pages);
	ib_umem_release(mr->umem);
	kfree(mr);
	softib_device_return(device, SOFTIB_MRS);
}

static struct ib_mr *get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct softib_ib_mr *mr;

	/* No peer may reach all of the kernel's memory. */
	if (access & REMOTE_ACCESS)
		return ERR_PTR(-EOPNOTSUPP);
	mr = alloc_mr(softib_device_of(ibpd->device));
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->ibmr.lkey = SOFTIB_DMA_KEY;
	return &mr->ibmr;
}

static int pin(struct softib_ib_mr *mr, struct ib_device *ibdev, u64 start)
{
	struct softib_region *region = &mr->region;
	struct ib_umem *umem = ib_umem_get(ibdev, start, region->length, region->access);
	struct sg_page_iter iter;
	size_t count = 0;

	BUILD_BUG_ON(PAGE_SHIFT < SOFTIB_MIN_PAGE_SHIFT);
	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mr->umem = umem;
	region->page_shift = PAGE_SHIFT;
	region->first_offset = ib_umem_offset(umem);
	region->pages = kvmalloc_array(ib_umem_num_pages(umem), sizeof(*region->pages),
				       GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!region->pages)
		return -ENOMEM;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		region->pages[count++] = page_address(sg_page_iter_page(&iter));
	return 0;
}

static struct ib_mr *reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova,
				 int access, struct ib_udata *udata)
{
	struct softib_device *device = softib_device_of(ibpd->device);
	struct softib_ib_mr *mr;
	int err;

	if (access & ~USER_ACCESS)
		return ERR_PTR(-EOPNOTSUPP);
	if (!length || iova + (length - 1) < iova)
		return ERR_PTR(-EINVAL);
	mr = alloc_mr(device);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->region.pd = softib_pd_of(ibpd);
	mr->region.access = access;
	mr->region.iova = iova;
	mr->region.length = length;
	err = pin(mr, ibpd->device, start) ?: softib_keys_add(&device->hca.keys, &mr->region);
	if (err) {
		free_mr(device, mr);
		return ERR_PTR(err);
	}
	mr->ibmr.lkey = mr->region.key;
	mr->ibmr.rkey = mr->region.key;
	return &mr->ibmr;
}

static int dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct softib_ib_mr *mr = container_of(ibmr, struct softib_ib_mr, ibmr);
	struct softib_device *device = softib_device_of(ibmr->device);

	/* Memory is borrowed for one pass, so no use of it outlasts the lock. */
	if (mr->umem) {
		softib_runner_lock(device->runner);
		softib_keys_remove(&device->hca.keys, &mr->region);
		softib_runner_unlock(device->runner);
	}
	free_mr(device, mr);
	return 0;
}

const struct ib_device_ops softib_mr_ops = {
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
};
