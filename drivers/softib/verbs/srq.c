// SPDX-License-Identifier: GPL-2.0
/*
 * Creates, resizes, queries and destroys SRQs, delivers their limit event, and takes the list
 * operations of tag matching.
 */
#define UVERBS_MODULE_NAME softib
#include <rdma/uverbs_named_ioctl.h>

#include "verbs/objects.h"

static void dispatch_events(struct work_struct *work)
{
	struct ib_srq *ibsrq = &container_of(work, struct softib_ib_srq, event_work)->ibsrq;
	struct ib_event event = {
		.device = ibsrq->device,
		.element.srq = ibsrq,
		.event = IB_EVENT_SRQ_LIMIT_REACHED,
	};

	if (ibsrq->event_handler)
		ibsrq->event_handler(&event, ibsrq->srq_context);
}

void softib_srq_dispatch_event(struct softib_srq *core)
{
	queue_work(softib_workqueue, &container_of(core, struct softib_ib_srq, srq)->event_work);
}

static bool is_supported(const struct ib_srq_init_attr *init, const struct ib_udata *udata)
{
	switch (init->srq_type) {
	case IB_SRQT_BASIC:
		return true;
	case IB_SRQT_XRC:
		return udata && init->ext.xrc.xrcd;
	case IB_SRQT_TM:
		return udata;
	default:
		return false;
	}
}

static int check_init_attr(const struct ib_srq_init_attr *init, const struct ib_udata *udata)
{
	if (!is_supported(init, udata))
		return -EOPNOTSUPP;
	if (init->srq_type == IB_SRQT_TM && init->ext.tag_matching.max_num_tags > SOFTIB_MAX_TAGS)
		return -EINVAL;
	if (!init->attr.max_wr || init->attr.max_wr > SOFTIB_MAX_SRQ_WR ||
	    init->attr.max_sge > SOFTIB_MAX_SGE)
		return -EINVAL;
	return 0;
}

static void prepare(struct softib_ib_srq *srq, const struct ib_srq_init_attr *init)
{
	srq->srq.hca = &softib_device_of(srq->ibsrq.device)->hca;
	srq->srq.pd = softib_pd_of(srq->ibsrq.pd);
	srq->srq.max_sge = init->attr.max_sge;
	if (init->srq_type == IB_SRQT_XRC)
		srq->srq.xrcd = softib_xrcd_of(init->ext.xrc.xrcd);
	if (ib_srq_has_cq(init->srq_type))
		srq->srq.cq = &softib_ib_cq_of(init->ext.cq)->cq;
	spin_lock_init(&srq->queue.lock);
	INIT_WORK(&srq->event_work, dispatch_events);
}

static int alloc_tags(struct softib_srq *srq, const struct ib_srq_init_attr *init)
{
	if (init->srq_type != IB_SRQT_TM)
		return 0;
	srq->tags = softib_tag_list_alloc(init->ext.tag_matching.max_num_tags);
	return srq->tags ? 0 : -ENOMEM;
}

static int respond(const struct softib_ib_srq *srq, struct ib_udata *udata)
{
	const struct softib_create_srq_resp response = {
		.ring = softib_ring_describe(&srq->srq.ring, srq->queue.mapping),
	};

	return softib_copy_to_udata(udata, &response, sizeof(response));
}

static int create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct softib_device *device = softib_device_of(ibsrq->device);
	struct softib_ib_srq *srq = softib_ib_srq_of(ibsrq);
	bool is_strict = softib_makes_strict(ibsrq->device, udata);
	int err;

	err = check_init_attr(init, udata) ?: softib_device_get_quota(device, SOFTIB_SRQS);
	if (err)
		return err;
	init->attr.max_sge = softib_granted_sges(init->attr.max_sge, is_strict);
	prepare(srq, init);
	err = softib_ring_alloc(&srq->srq.ring, init->attr.max_wr,
				softib_rq_stride(init->attr.max_sge), udata, &srq->queue.mapping) ?:
	      (udata ? respond(srq, udata) : 0) ?: alloc_tags(&srq->srq, init) ?:
	      softib_srq_init(&srq->srq);
	if (err) {
		kvfree(srq->srq.tags);
		softib_ring_free(&srq->srq.ring, srq->queue.mapping);
		softib_device_put_quota(device, SOFTIB_SRQS);
		return err;
	}
	srq->queue.capacity = softib_granted(&srq->srq.ring, init->attr.max_wr, is_strict);
	init->attr.max_wr = srq->queue.capacity;
	if (init->srq_type == IB_SRQT_XRC)
		ibsrq->ext.xrc.srq_num = srq->srq.number;
	return 0;
}

static int destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct softib_device *device = softib_device_of(ibsrq->device);
	struct softib_ib_srq *srq = softib_ib_srq_of(ibsrq);

	softib_runner_lock(device->runner);
	softib_srq_destroy(&srq->srq);
	softib_runner_unlock(device->runner);
	cancel_work_sync(&srq->event_work);
	kvfree(srq->srq.tags);
	softib_pending_ring_free(&srq->pending_ring);
	softib_ring_free(&srq->srq.ring, srq->queue.mapping);
	softib_device_put_quota(device, SOFTIB_SRQS);
	return 0;
}

/*
 * The second step of a resize: moves the WQEs into the new ring. @pending_ring receives the ring
 * that is no longer in use, for the caller to free.
 */
static int commit_resize(struct softib_runner *runner, struct softib_ib_srq *srq, u32 limit,
			 struct softib_pending_ring *pending_ring) __must_hold(&runner->lock)
{
	struct softib_resize resize;
	int err;

	swap(srq->pending_ring, *pending_ring);
	if (!pending_ring->mapping || limit > pending_ring->ring.entries)
		return -EINVAL;
	resize = softib_srq_begin_resize(&srq->srq, &pending_ring->ring);
	while ((err = softib_srq_resize(&srq->srq, &resize)) == -EAGAIN)
		softib_runner_yield(runner);
	if (err)
		return err;
	swap(srq->queue.mapping, pending_ring->mapping);
	srq->queue.capacity = srq->srq.ring.entries;
	return 0;
}

static int modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		      struct ib_udata *udata)
{
	int step = mask & IB_SRQ_MAX_WR ? softib_read_resize_step(udata) : SOFTIB_RESIZE_COMMIT;
	struct softib_runner *runner = softib_device_of(ibsrq->device)->runner;
	struct softib_ib_srq *srq = softib_ib_srq_of(ibsrq);
	struct softib_pending_ring unused = {};
	u32 limit;
	int err;

	if (step < 0)
		return step;
	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return -EOPNOTSUPP;
	if ((mask & IB_SRQ_MAX_WR) && (!attr->max_wr || attr->max_wr > SOFTIB_MAX_SRQ_WR))
		return -EINVAL;
	if (step == SOFTIB_RESIZE_OFFER)
		return softib_pending_ring_alloc(&srq->pending_ring, runner, attr->max_wr,
						 softib_rq_stride(srq->srq.max_sge), udata);

	softib_runner_lock(runner);
	/* The SRQ limit may not exceed the SRQ's size, or its new size in a resize: -EINVAL. */
	limit = mask & IB_SRQ_LIMIT ? attr->srq_limit : srq->srq.limit;
	if (mask & IB_SRQ_MAX_WR)
		err = commit_resize(runner, srq, limit, &unused);
	else
		err = limit > srq->queue.capacity ? -EINVAL : 0;
	if (!err && (mask & IB_SRQ_LIMIT))
		srq->srq.limit = limit;
	softib_runner_unlock(runner);
	softib_pending_ring_free(&unused);
	return err;
}

static int query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct softib_runner *runner = softib_device_of(ibsrq->device)->runner;
	const struct softib_srq *srq = &softib_ib_srq_of(ibsrq)->srq;

	softib_runner_lock(runner);
	attr->max_wr = softib_ib_srq_of(ibsrq)->queue.capacity;
	attr->max_sge = srq->max_sge;
	attr->srq_limit = srq->limit;
	softib_runner_unlock(runner);
	return 0;
}

static int UVERBS_HANDLER(SOFTIB_METHOD_TAG_OP)(struct uverbs_attr_bundle *attrs)
{
	struct ib_srq *ibsrq = uverbs_attr_get_obj(attrs, SOFTIB_ATTR_HANDLE);
	struct softib_runner *runner = softib_device_of(ibsrq->device)->runner;
	struct ib_udata *udata = &attrs->driver_udata;
	struct softib_tag_op_resp response = {};
	struct softib_tag_op op;
	int err;

	if (ibsrq->srq_type != IB_SRQT_TM || udata->outlen < sizeof(response))
		return -EINVAL;
	err = softib_copy_from_udata(udata, &op, sizeof(op));
	if (err)
		return err;
	softib_runner_lock(runner);
	err = softib_tm_execute(&softib_ib_srq_of(ibsrq)->srq, &op, &response.handle);
	softib_runner_unlock(runner);
	return err ?: ib_copy_to_udata(udata, &response, sizeof(response));
}

DECLARE_UVERBS_NAMED_METHOD(SOFTIB_METHOD_TAG_OP,
			    UVERBS_ATTR_IDR(SOFTIB_ATTR_HANDLE, UVERBS_OBJECT_SRQ,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_UHW());

ADD_UVERBS_METHODS(srq_methods, UVERBS_OBJECT_SRQ, &UVERBS_METHOD(SOFTIB_METHOD_TAG_OP));

const struct uapi_definition softib_srq_uapi[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_SRQ, &srq_methods),
	{}
};

const struct ib_device_ops softib_srq_ops = {
	.create_srq = create_srq,
	.modify_srq = modify_srq,
	.query_srq = query_srq,
	.destroy_srq = destroy_srq,

	INIT_RDMA_OBJ_SIZE(ib_srq, softib_ib_srq, ibsrq),
};
