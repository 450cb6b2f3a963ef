// SPDX-License-Identifier: GPL-2.0
/* Memory windows. Work requests bind them. */
#include "verbs/objects.h"

struct softib_ib_mw {
	struct ib_mw ibmw;
	struct softib_region window;
};

static struct softib_region *window_of(struct ib_mw *ibmw)
{
	return &container_of(ibmw, struct softib_ib_mw, ibmw)->window;
}

static int alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct softib_device *device = softib_device_of(ibmw->device);
	struct softib_region *window = window_of(ibmw);
	int err = softib_device_take(device, SOFTIB_MWS);

	if (err)
		return err;
	window->pd = softib_pd_of(ibmw->pd);
	window->kind = ibmw->type == IB_MW_TYPE_1 ? SOFTIB_WINDOW_1 : SOFTIB_WINDOW_2;
	window->vacant = true;
	err = softib_keys_add(&device->hca.keys, window);
	if (err)
		softib_device_return(device, SOFTIB_MWS);
	ibmw->rkey = window->key;
	return err;
}

static int dealloc_mw(struct ib_mw *ibmw)
{
	struct softib_device *device = softib_device_of(ibmw->device);

	softib_runner_lock(device->runner);
	softib_vacate(window_of(ibmw));
	softib_keys_remove(&device->hca.keys, window_of(ibmw));
	softib_runner_unlock(device->runner);
	softib_device_return(device, SOFTIB_MWS);
	return 0;
}

const struct ib_device_ops softib_mw_ops = {
	.alloc_mw = alloc_mw,
	.dealloc_mw = dealloc_mw,

	INIT_RDMA_OBJ_SIZE(ib_mw, softib_ib_mw, ibmw),
};
