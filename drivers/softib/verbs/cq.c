// SPDX-License-Identifier: GPL-2.0
/* Creates, resizes, moderates and destroys CQs, and delivers their events. */
#include "compat.h"
#include "verbs/objects.h"

static void call_handler(struct ib_cq *ibcq)
{
	if (ibcq->comp_handler)
		ibcq->comp_handler(ibcq, ibcq->cq_context);
}

static void notify_kernel_user(struct work_struct *work)
{
	/* Handlers raise softirqs, as they would from an interrupt. */
	local_bh_disable();
	call_handler(&container_of(work, struct softib_ib_cq, notify)->ibcq);
	local_bh_enable();
}

static void dispatch_overrun(struct work_struct *work)
{
	struct ib_cq *ibcq = &container_of(work, struct softib_ib_cq, overrun)->ibcq;
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if (ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

static void notify(struct softib_cq *core)
{
	struct softib_ib_cq *cq = container_of(core, struct softib_ib_cq, cq);

	/*
	 * The handler of a user-space CQ only wakes the process. A kernel user's may call any verb,
	 * so it cannot run under the engine's lock.
	 */
	if (cq->mapping)
		call_handler(&cq->ibcq);
	else
		queue_work_on(cq->cpu, softib_workqueue, &cq->notify);
}

static void overrun(struct softib_cq *core)
{
	queue_work(softib_workqueue, &container_of(core, struct softib_ib_cq, cq)->overrun);
}

static const struct softib_cq_ops cq_events = {
	.notify = notify,
	.overrun = overrun,
	.clock = ktime_get_ns,
};

/* The RDMA core has checked that no QP or SRQ still uses the CQ (IBA C11-17). */
static int destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct softib_device *device = softib_device_of(ibcq->device);
	struct softib_ib_cq *cq = softib_ib_cq_of(ibcq);

	softib_runner_lock(device->runner);
	softib_cq_destroy(&cq->cq);
	softib_runner_unlock(device->runner);
	cancel_work_sync(&cq->notify);
	cancel_work_sync(&cq->overrun);
	softib_pending_ring_free(&cq->pending_ring);
	softib_ring_free(&cq->cq.ring, cq->mapping);
	softib_device_put_quota(device, SOFTIB_CQS);
	return 0;
}

static void prepare(struct softib_ib_cq *cq, const struct ib_cq_init_attr *attr,
		    const struct ib_udata *udata)
{
	cq->cq.ops = &cq_events;
	cq->cq.has_timestamps = attr->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	cq->cq.is_strict = softib_makes_strict(cq->ibcq.device, udata);
	softib_cq_init(&cq->cq, &softib_device_of(cq->ibcq.device)->runner->engine);
	cq->cpu = cpumask_local_spread(attr->comp_vector, NUMA_NO_NODE);
	spin_lock_init(&cq->poll_lock);
	INIT_WORK(&cq->notify, notify_kernel_user);
	INIT_WORK(&cq->overrun, dispatch_overrun);
}

static int respond(const struct softib_ib_cq *cq, struct ib_udata *udata)
{
	const struct softib_create_cq_resp response = {
		.ring = softib_ring_describe(&cq->cq.ring, cq->mapping),
	};

	return softib_copy_to_udata(udata, &response, sizeof(response));
}

static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct softib_cq_caller *caller)
{
	struct softib_device *device = softib_device_of(ibcq->device);
	struct ib_udata *udata = softib_cq_udata(caller);
	struct softib_ib_cq *cq = softib_ib_cq_of(ibcq);
	int err;

	if (attr->flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > SOFTIB_MAX_CQE)
		return -EINVAL;
	err = softib_device_get_quota(device, SOFTIB_CQS);
	if (err)
		return err;
	prepare(cq, attr, udata);
	err = softib_ring_alloc(&cq->cq.ring, attr->cqe, sizeof(struct softib_cqe), udata,
				&cq->mapping) ?: (udata ? respond(cq, udata) : 0);
	if (err) {
		softib_ring_free(&cq->cq.ring, cq->mapping);
		softib_device_put_quota(device, SOFTIB_CQS);
		return err;
	}
	ibcq->cqe = softib_granted(&cq->cq.ring, attr->cqe, cq->cq.is_strict);
	cq->cq.slack = cq->cq.ring.entries - ibcq->cqe;
	return 0;
}

/* Runs one of the two steps of a resize: see enum softib_resize_step. */
static int resize_cq(struct ib_cq *ibcq, softib_cq_size entries, struct ib_udata *udata)
{
	struct softib_runner *runner = softib_device_of(ibcq->device)->runner;
	struct softib_ib_cq *cq = softib_ib_cq_of(ibcq);
	int step = softib_read_resize_step(udata);
	struct softib_pending_ring unused = {};
	struct softib_resize resize;
	int err = -EINVAL;

	if (step < 0)
		return step;
	if (entries < 1 || entries > SOFTIB_MAX_CQE)
		return -EINVAL;
	if (step == SOFTIB_RESIZE_OFFER)
		return softib_pending_ring_alloc(&cq->pending_ring, runner, entries,
						 sizeof(struct softib_cqe), udata);

	softib_runner_lock(runner);
	swap(cq->pending_ring, unused);
	resize = softib_cq_begin_resize(&cq->cq, &unused.ring);
	while (unused.mapping && (err = softib_cq_resize(&cq->cq, &resize)) == -EAGAIN)
		softib_runner_yield(runner);
	if (!err)
		swap(cq->mapping, unused.mapping);
	ibcq->cqe = cq->cq.ring.entries - cq->cq.slack;
	softib_runner_unlock(runner);
	softib_pending_ring_free(&unused);
	return err;
}

static int modify_cq(struct ib_cq *ibcq, u16 count, u16 microseconds)
{
	struct softib_runner *runner = softib_device_of(ibcq->device)->runner;

	softib_runner_lock(runner);
	softib_cq_moderate(&softib_ib_cq_of(ibcq)->cq, count, microseconds);
	softib_runner_unlock(runner);
	return 0;
}

const struct ib_device_ops softib_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.softib_resize_cq_op = resize_cq,
	.modify_cq = modify_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, softib_ib_cq, ibcq),
};
