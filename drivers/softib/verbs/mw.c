// SPDX-License-Identifier: GPL-2.0
/* Allocates and frees memory windows. WQEs bind them: see transport/mr/bind.c. */
#include "verbs/objects.h"

struct softib_ib_mw {
	struct ib_mw ibmw;
	struct softib_mr mw;
};

static struct softib_mr *mw_of(struct ib_mw *ibmw)
{
	return &container_of(ibmw, struct softib_ib_mw, ibmw)->mw;
}

static int alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct softib_device *device = softib_device_of(ibmw->device);
	struct softib_mr *mw = mw_of(ibmw);
	int err = softib_device_get_quota(device, SOFTIB_MWS);

	if (err)
		return err;
	mw->pd = softib_pd_of(ibmw->pd);
	mw->kind = ibmw->type == IB_MW_TYPE_1 ? SOFTIB_MW_TYPE_1 : SOFTIB_MW_TYPE_2;
	mw->is_free = true;
	err = softib_mr_table_add(&device->hca.mrs, mw);
	if (err)
		softib_device_put_quota(device, SOFTIB_MWS);
	ibmw->rkey = mw->key;
	return err;
}

static int dealloc_mw(struct ib_mw *ibmw)
{
	struct softib_device *device = softib_device_of(ibmw->device);

	softib_runner_lock(device->runner);
	softib_mr_set_free(mw_of(ibmw));
	softib_mr_table_remove(&device->hca.mrs, mw_of(ibmw));
	softib_runner_unlock(device->runner);
	softib_device_put_quota(device, SOFTIB_MWS);
	return 0;
}

const struct ib_device_ops softib_mw_ops = {
	.alloc_mw = alloc_mw,
	.dealloc_mw = dealloc_mw,

	INIT_RDMA_OBJ_SIZE(ib_mw, softib_ib_mw, ibmw),
};
