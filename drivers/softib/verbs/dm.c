// SPDX-License-Identifier: GPL-2.0
/* Device memory: kernel memory that the provider maps, and that zero-based MRs can cover. */
#define UVERBS_MODULE_NAME softib
#include <rdma/uverbs_named_ioctl.h>

#include "verbs/objects.h"

struct softib_ib_dm {
	struct ib_dm ibdm;
	struct softib_mapping *mapping;
	u32 pages;
};

static struct softib_ib_dm *dm_of(struct ib_dm *ibdm)
{
	return container_of(ibdm, struct softib_ib_dm, ibdm);
}

static void free_dm(struct softib_device *device, struct softib_ib_dm *dm)
{
	atomic_sub(dm->pages, &device->dm_pages);
	kfree(dm);
}

static struct ib_dm *alloc_dm(struct ib_device *ibdev, struct ib_ucontext *context,
			      struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs)
{
	struct softib_device *device = softib_device_of(ibdev);
	struct softib_ib_dm *dm;
	int err = -ENOMEM;

	/* Each allocation begins at offset zero of its MRs, which has every alignment. */
	if (!attr->length || attr->alignment > ilog2(SOFTIB_DM_SIZE))
		return ERR_PTR(-EINVAL);
	if (attr->length > SOFTIB_DM_SIZE)
		return ERR_PTR(-ENOMEM);
	dm = kzalloc(sizeof(*dm), GFP_KERNEL_ACCOUNT);
	if (!dm)
		return ERR_PTR(-ENOMEM);
	dm->pages = DIV_ROUND_UP(attr->length, PAGE_SIZE);
	if (atomic_add_return(dm->pages, &device->dm_pages) <= SOFTIB_DM_SIZE / PAGE_SIZE)
		err = softib_mapping_alloc(context, attr->length, &dm->mapping);
	if (!err)
		return &dm->ibdm;
	free_dm(device, dm);
	return ERR_PTR(err);
}

/* The RDMA core has checked that no MR covers it. */
static int dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs)
{
	rdma_user_mmap_entry_remove(&dm_of(ibdm)->mapping->entry);
	free_dm(softib_device_of(ibdm->device), dm_of(ibdm));
	return 0;
}

/* The RDMA core has checked the range, and that the MR is zero-based. */
static struct ib_mr *reg_dm_mr(struct ib_pd *ibpd, struct ib_dm *ibdm, struct ib_dm_mr_attr *attr,
			       struct uverbs_attr_bundle *attrs)
{
	struct softib_ib_mr *mr;
	int err;

	if (attr->access_flags & (IB_ACCESS_ON_DEMAND | SOFTIB_ACCESS_FLUSH_PERSISTENT))
		return ERR_PTR(-EINVAL);
	mr = softib_mr_alloc(ibpd);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->ibmr.length = attr->length;
	err = softib_mr_describe(&mr->core, attr->length, 0, attr->access_flags) ?:
	      softib_mr_set_contiguous(&mr->core, dm_of(ibdm)->mapping->memory, attr->offset);
	return softib_mr_finish(ibpd, mr, err);
}

static int UVERBS_HANDLER(SOFTIB_METHOD_QUERY_DM)(struct uverbs_attr_bundle *attrs)
{
	struct ib_dm *ibdm = uverbs_attr_get_obj(attrs, SOFTIB_ATTR_HANDLE);
	const struct softib_query_dm_resp response = {
		.mmap_offset = rdma_user_mmap_get_offset(&dm_of(ibdm)->mapping->entry),
		.length = ibdm->length,
	};

	return softib_copy_to_udata(&attrs->driver_udata, &response, sizeof(response));
}

DECLARE_UVERBS_NAMED_METHOD(SOFTIB_METHOD_QUERY_DM,
			    UVERBS_ATTR_IDR(SOFTIB_ATTR_HANDLE, UVERBS_OBJECT_DM,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_UHW());

ADD_UVERBS_METHODS(dm_methods, UVERBS_OBJECT_DM, &UVERBS_METHOD(SOFTIB_METHOD_QUERY_DM));

const struct uapi_definition softib_dm_uapi[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DM, &dm_methods),
	{}
};

const struct ib_device_ops softib_dm_ops = {
	.alloc_dm = alloc_dm,
	.dealloc_dm = dealloc_dm,
	.reg_dm_mr = reg_dm_mr,
};
