// SPDX-License-Identifier: GPL-2.0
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

static void announce_overrun(struct work_struct *work)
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

	/* A user's handler only wakes it. A kernel user's may call any verb. */
	if (cq->mapping)
		call_handler(&cq->ibcq);
	else
		queue_work(softib_workqueue, &cq->notify);
}

static void overrun(struct softib_cq *core)
{
	queue_work(softib_workqueue, &container_of(core, struct softib_ib_cq, cq)->overrun);
}

static const struct softib_cq_ops cq_events = {
	.notify = notify,
	.overrun = overrun,
};

/* No QP is left on it, so the engine no longer knows it. */
static int destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct softib_ib_cq *cq = softib_ib_cq_of(ibcq);

	cancel_work_sync(&cq->notify);
	cancel_work_sync(&cq->overrun);
	softib_ring_set_flag(&cq->cq.ring, SOFTIB_RING_DEAD);
	softib_ring_free(&cq->cq.ring, cq->mapping);
	softib_device_return(softib_device_of(ibcq->device), SOFTIB_CQS);
	return 0;
}

static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct softib_cq_caller *caller)
{
	struct softib_device *device = softib_device_of(ibcq->device);
	struct ib_udata *udata = softib_cq_udata(caller);
	struct softib_ib_cq *cq = softib_ib_cq_of(ibcq);
	struct softib_create_cq_resp response;
	int err;

	if (attr->flags)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > SOFTIB_MAX_CQE)
		return -EINVAL;
	err = softib_device_take(device, SOFTIB_CQS);
	if (err)
		return err;
	err = softib_ring_alloc(&cq->cq.ring, attr->cqe, sizeof(struct softib_cqe), udata,
				&cq->mapping);
	if (err) {
		softib_device_return(device, SOFTIB_CQS);
		return err;
	}
	cq->cq.ops = &cq_events;
	spin_lock_init(&cq->poll_lock);
	INIT_WORK(&cq->notify, notify_kernel_user);
	INIT_WORK(&cq->overrun, announce_overrun);
	ibcq->cqe = cq->cq.ring.entries;
	if (!udata)
		return 0;

	response.ring = softib_ring_describe(&cq->cq.ring, cq->mapping);
	err = softib_respond(udata, &response, sizeof(response));
	if (err)
		destroy_cq(ibcq, udata);
	return err;
}

/* From here on the ring is a kernel user's, and can be trusted. */

static u32 produced(const struct softib_ring *ring)
{
	/* Pairs with the release in softib_cq_push(). */
	return smp_load_acquire(&ring->header->producer);
}

static void read_completion(struct ib_wc *wc, const struct softib_cqe *cqe)
{
	struct ib_qp *ibqp = (struct ib_qp *)(uintptr_t)cqe->owner;

	*wc = (struct ib_wc){
		.wr_id = cqe->wr_id,
		.status = cqe->status,
		.opcode = cqe->opcode,
		.vendor_err = cqe->vendor_err,
		.byte_len = cqe->byte_len,
		.qp = ibqp,
		.ex.imm_data = cqe->imm_data,
		.src_qp = cqe->src_qp,
		.slid = cqe->slid,
		.wc_flags = cqe->wc_flags,
		.pkey_index = cqe->pkey_index,
		.sl = cqe->sl,
		.dlid_path_bits = cqe->dlid_path_bits,
		.port_num = ibqp->port,
	};
}

static int poll_cq(struct ib_cq *ibcq, int wanted, struct ib_wc *wc)
{
	struct softib_ib_cq *cq = softib_ib_cq_of(ibcq);
	struct softib_ring *ring = &cq->cq.ring;
	unsigned long flags;
	u32 consumer;
	int count;

	spin_lock_irqsave(&cq->poll_lock, flags);
	consumer = ring->header->consumer;
	count = clamp_t(int, wanted, 0, produced(ring) - consumer);
	for (int i = 0; i < count; i++)
		read_completion(&wc[i], softib_ring_entry(ring, consumer++));
	softib_ring_consume(ring, consumer);
	spin_unlock_irqrestore(&cq->poll_lock, flags);
	return count;
}

static int req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct softib_ring *ring = &softib_ib_cq_of(ibcq)->cq.ring;

	/* Both are fully ordered, as the fence in softib_cq_push() needs. */
	if ((flags & IB_CQ_SOLICITED_MASK) != IB_CQ_SOLICITED)
		xchg(&ring->header->arm, SOFTIB_CQ_ARM_NEXT);
	else
		cmpxchg(&ring->header->arm, 0, SOFTIB_CQ_ARM_SOLICITED);
	return (flags & IB_CQ_REPORT_MISSED_EVENTS) &&
	       produced(ring) != READ_ONCE(ring->header->consumer);
}

/* The producer is the engine's, so the survivors move up to it. */
void softib_cq_purge(struct ib_cq *ibcq, const struct ib_qp *ibqp)
{
	struct softib_ib_cq *cq = softib_ib_cq_of(ibcq);
	struct softib_ring *ring = &cq->cq.ring;
	unsigned long flags;
	u32 oldest_kept;

	if (cq->mapping)
		return;
	spin_lock_irqsave(&cq->poll_lock, flags);
	oldest_kept = produced(ring);
	for (u32 index = oldest_kept; index != ring->header->consumer;) {
		const struct softib_cqe *cqe = softib_ring_entry(ring, --index);

		if (cqe->owner != (uintptr_t)ibqp)
			memmove(softib_ring_entry(ring, --oldest_kept), cqe, sizeof(*cqe));
	}
	softib_ring_consume(ring, oldest_kept);
	spin_unlock_irqrestore(&cq->poll_lock, flags);
}

const struct ib_device_ops softib_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, softib_ib_cq, ibcq),
};
