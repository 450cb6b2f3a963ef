// SPDX-License-Identifier: GPL-2.0
/* Attaches QPs to multicast groups, and detaches them. */
#include "verbs/objects.h"

/* RoCE has no LIDs, so the MLID is ignored there (IBA A17.5.6). */
static u16 group_lid(const struct softib_device *device, u16 lid)
{
	return device->roce ? 0 : lid;
}

static int attach(struct ib_qp *ibqp, const struct softib_gid *gid, u16 lid)
{
	struct softib_mcg *group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);
	struct softib_device *device = softib_device_of(ibqp->device);
	int err;

	if (!group)
		return -ENOMEM;
	group->gid = *gid;
	group->lid = group_lid(device, lid);
	softib_runner_lock(device->runner);
	err = softib_mcg_attach(&device->hca.mcgs, group, &softib_ib_qp_of(ibqp)->qp);
	softib_runner_unlock(device->runner);
	return err;
}

static int attach_mcast(struct ib_qp *ibqp, union ib_gid *raw, u16 lid)
{
	struct softib_roce *roce = softib_device_of(ibqp->device)->roce;
	const struct softib_gid *gid = (struct softib_gid *)raw;
	int err = roce ? softib_roce_join(roce, gid) : 0;

	if (err)
		return err;
	err = attach(ibqp, gid, lid);
	if (err && roce)
		softib_roce_leave(roce, gid);
	return err;
}

static int detach_mcast(struct ib_qp *ibqp, union ib_gid *raw, u16 lid)
{
	struct softib_device *device = softib_device_of(ibqp->device);
	const struct softib_gid *gid = (struct softib_gid *)raw;
	int err;

	softib_runner_lock(device->runner);
	err = softib_mcg_detach(&device->hca.mcgs, gid, group_lid(device, lid),
				&softib_ib_qp_of(ibqp)->qp);
	softib_runner_unlock(device->runner);
	if (!err && device->roce)
		softib_roce_leave(device->roce, gid);
	return err;
}

/* The core destroys no QP that is still attached. */
const struct ib_device_ops softib_multicast_ops = {
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};
