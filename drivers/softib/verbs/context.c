// SPDX-License-Identifier: GPL-2.0
/* User contexts, protection domains and XRC domains. */
#include <rdma/uverbs_ioctl.h>

#include "verbs/objects.h"

/* Refuses, with -EPROTO, a provider whose ring ABI differs from the module's. */
static int check_provider(struct ib_ucontext *context, struct ib_udata *udata)
{
	struct softib_alloc_context_req request;
	int err = softib_copy_from_udata(udata, &request, sizeof(request));

	if (err)
		return err;
	if (request.ring_abi != SOFTIB_RING_ABI_VERSION) {
		pr_notice_ratelimited("%s: a provider asks for ring ABI %u, and this module has %u; install both from one release\n",
				      context->device->name, request.ring_abi,
				      SOFTIB_RING_ABI_VERSION);
		return -EPROTO;
	}
	return request.reserved ? -EOPNOTSUPP : 0;
}

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	mutex_init(&softib_context_of(context)->lock);
	return check_provider(context, udata);
}

static int query_ucontext(struct ib_ucontext *context, struct uverbs_attr_bundle *attrs)
{
	return check_provider(context, &attrs->driver_udata);
}

/* The RDMA core destroys a context's objects, and with them its rings. */
static void release_ucontext(struct ib_ucontext *context)
{
}

static int alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct softib_ib_pd *pd = softib_ib_pd_of(ibpd);

	pd->pd.privileged = !udata;
	mutex_init(&pd->lock);
	INIT_LIST_HEAD(&pd->unreliable_qps);
	return softib_device_get_quota(softib_device_of(ibpd->device), SOFTIB_PDS);
}

static int dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	softib_device_put_quota(softib_device_of(ibpd->device), SOFTIB_PDS);
	return 0;
}

static int alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	return softib_device_get_quota(softib_device_of(ibxrcd->device), SOFTIB_XRCDS);
}

static int dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	softib_device_put_quota(softib_device_of(ibxrcd->device), SOFTIB_XRCDS);
	return 0;
}

const struct ib_device_ops softib_context_ops = {
	.alloc_ucontext = alloc_ucontext,
	.query_ucontext = query_ucontext,
	.dealloc_ucontext = release_ucontext,
	.disassociate_ucontext = release_ucontext,
	.mmap = softib_mmap,
	.mmap_free = softib_mmap_free,
	.alloc_pd = alloc_pd,
	.dealloc_pd = dealloc_pd,
	.alloc_xrcd = alloc_xrcd,
	.dealloc_xrcd = dealloc_xrcd,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, softib_context, ibcontext),
	INIT_RDMA_OBJ_SIZE(ib_pd, softib_ib_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_xrcd, softib_ib_xrcd, ibxrcd),
};
