// SPDX-License-Identifier: GPL-2.0
/* User contexts and protection domains. */
#include "verbs/objects.h"

struct softib_context {
	struct ib_ucontext ibcontext;
};

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	struct softib_alloc_context_req request;

	if (udata->inlen < sizeof(request))
		return -EINVAL;
	if (ib_copy_from_udata(&request, udata, sizeof(request)))
		return -EFAULT;
	if (request.ring_abi != SOFTIB_RING_ABI_VERSION) {
		pr_notice_ratelimited("%s: a provider asks for ring ABI %u, and this module has %u; install both from one release\n",
				      context->device->name, request.ring_abi,
				      SOFTIB_RING_ABI_VERSION);
		return -EPROTO;
	}
	if (request.reserved ||
	    !ib_is_udata_cleared(udata, sizeof(request), udata->inlen - sizeof(request)))
		return -EOPNOTSUPP;
	return 0;
}

/* The core destroys a context's objects, and it has no more than those. */
static void release_ucontext(struct ib_ucontext *context)
{
}

static int alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	softib_pd_of(ibpd)->privileged = !udata;
	return softib_device_take(softib_device_of(ibpd->device), SOFTIB_PDS);
}

static int dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	softib_device_return(softib_device_of(ibpd->device), SOFTIB_PDS);
	return 0;
}

const struct ib_device_ops softib_context_ops = {
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = release_ucontext,
	.disassociate_ucontext = release_ucontext,
	.mmap = softib_mmap,
	.mmap_free = softib_mmap_free,
	.alloc_pd = alloc_pd,
	.dealloc_pd = dealloc_pd,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, softib_context, ibcontext),
	INIT_RDMA_OBJ_SIZE(ib_pd, softib_ib_pd, ibpd),
};
