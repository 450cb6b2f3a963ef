// SPDX-License-Identifier: GPL-2.0
/* Creates and destroys QPs, and dispatches their asynchronous events. */
#include "verbs/objects.h"

static void dispatch_events(struct work_struct *work)
{
	struct softib_ib_qp *qp = container_of(work, struct softib_ib_qp, event_work);
	u8 type;

	while (kfifo_get(&qp->events, &type)) {
		/* Built anew each time, because the handler of an XRC target QP modifies it. */
		struct ib_event event = {
			.device = qp->ibqp.device,
			.element.qp = &qp->ibqp,
			.event = type,
		};

		clear_bit(type, &qp->pending_events);
		if (qp->ibqp.event_handler)
			qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
	}
}

void softib_qp_dispatch_event(struct softib_qp *core, enum ib_event_type type)
{
	struct softib_ib_qp *qp = container_of(core, struct softib_ib_qp, qp);

	/* Events of one type merge while they wait, and a QP has only eight types. */
	if (!test_and_set_bit(type, &qp->pending_events))
		kfifo_put(&qp->events, type);
	queue_work(softib_workqueue, &qp->event_work);
}

static bool has_send_ring(const struct ib_qp_init_attr *init)
{
	return init->qp_type != IB_QPT_XRC_TGT;
}

static bool is_xrc(const struct ib_qp_init_attr *init)
{
	return init->qp_type == IB_QPT_XRC_INI || init->qp_type == IB_QPT_XRC_TGT;
}

static bool has_recv_ring(const struct ib_qp_init_attr *init)
{
	return !init->srq && !is_xrc(init);
}

static bool matches_tags(const struct ib_qp_init_attr *init)
{
	return init->srq && init->srq->srq_type == IB_SRQT_TM;
}

static bool is_supported(const struct ib_qp_init_attr *init, const struct ib_udata *udata)
{
	u32 flags = init->qp_type == IB_QPT_UD ? IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK : 0;

	if ((init->create_flags & ~flags) || init->rwq_ind_tbl)
		return false;
	switch (init->qp_type) {
	case IB_QPT_SMI:
	case IB_QPT_GSI:
		return !udata;
	case IB_QPT_RC:
	case IB_QPT_UC:
	case IB_QPT_UD:
		return true;
	/* A kernel work request has no field for the number of the remote SRQ. */
	case IB_QPT_XRC_INI:
		return udata;
	case IB_QPT_XRC_TGT:
		return init->xrcd;
	default:
		return false;
	}
}

static int check_init_attr(struct ib_qp *ibqp, const struct ib_qp_init_attr *init,
			   const struct ib_udata *udata)
{
	const struct ib_qp_cap *cap = &init->cap;

	if (!is_supported(init, udata))
		return -EOPNOTSUPP;
	if (softib_is_special_qp(init->qp_type) &&
	    !rdma_is_port_valid(ibqp->device, init->port_num))
		return -EINVAL;
	/* No queue may ask for more than the limits that query_device reports. */
	if (has_send_ring(init) &&
	    (!init->send_cq || cap->max_send_wr > SOFTIB_MAX_QP_WR ||
	     cap->max_send_sge > SOFTIB_MAX_SGE || cap->max_inline_data > SOFTIB_MAX_INLINE))
		return -EINVAL;
	if (has_recv_ring(init) &&
	    (cap->max_recv_wr > SOFTIB_MAX_QP_WR || cap->max_recv_sge > SOFTIB_MAX_SGE))
		return -EINVAL;
	/* A tag matching SRQ takes over the send queue of an RC QP, and reads into its own PD. */
	if (matches_tags(init) &&
	    (init->qp_type != IB_QPT_RC || cap->max_send_wr || init->srq->pd != ibqp->pd))
		return -EINVAL;
	/* An XRC QP has no SRQ. Any other needs a receive CQ, and may not use an XRC SRQ. */
	if (is_xrc(init))
		return init->srq ? -EINVAL : 0;
	return !init->recv_cq || (init->srq && init->srq->srq_type == IB_SRQT_XRC) ? -EINVAL : 0;
}

/* Only the module posts to this ring, and user space cannot map it. */
static int alloc_rendezvous_ring(struct softib_qp *qp)
{
	struct softib_send_queue *sq = &qp->sq;

	sq->cq = qp->rq.srq->cq;
	sq->is_strict = false;
	sq->max_sge = SOFTIB_MAX_TAG_SGE;
	sq->max_inline = sizeof(struct softib_tm_headers);
	return softib_ring_alloc(&sq->ring, SOFTIB_RNDV_WQES,
				 softib_sq_stride(sq->max_sge, sq->max_inline), NULL, NULL);
}

static int alloc_send_ring(struct softib_ib_qp *qp, const struct ib_qp_init_attr *init,
			   struct ib_udata *udata)
{
	struct softib_send_queue *sq = &qp->qp.sq;
	int err;

	if (matches_tags(init))
		return alloc_rendezvous_ring(&qp->qp);
	sq->cq = &softib_ib_cq_of(init->send_cq)->cq;
	sq->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	/* A masked atomic, which only kernel users can post, takes the space of two SGEs. */
	sq->max_sge = max_t(u32, softib_granted_sges(init->cap.max_send_sge, sq->is_strict),
			    udata ? 0 : 2);
	sq->max_inline = init->cap.max_inline_data;
	/* As on rxe and ConnectX, inline data may fill the WQE, whatever was asked for. */
	if (!sq->is_strict)
		sq->max_inline = softib_sq_stride(sq->max_sge, sq->max_inline) -
				 sizeof(struct softib_send_wqe);
	err = softib_ring_alloc(&sq->ring, init->cap.max_send_wr,
				softib_sq_stride(sq->max_sge, sq->max_inline), udata,
				&qp->send.mapping);
	qp->send.capacity = softib_granted(&sq->ring, init->cap.max_send_wr, sq->is_strict);
	return err;
}

static int alloc_recv_ring(struct softib_ib_qp *qp, const struct ib_qp_cap *cap,
			   struct ib_udata *udata)
{
	struct softib_recv_queue *rq = &qp->qp.rq;
	int err;

	rq->max_sge = softib_granted_sges(cap->max_recv_sge, qp->qp.sq.is_strict);
	err = softib_ring_alloc(&rq->ring, cap->max_recv_wr, softib_rq_stride(rq->max_sge),
				udata, &qp->recv.mapping);
	qp->recv.capacity = softib_granted(&rq->ring, cap->max_recv_wr, qp->qp.sq.is_strict);
	return err;
}

static void free_rings(struct softib_ib_qp *qp)
{
	softib_ring_free(&qp->qp.sq.ring, qp->send.mapping);
	softib_ring_free(&qp->qp.rq.ring, qp->recv.mapping);
}

void softib_report_capacities(const struct softib_ib_qp *qp, struct ib_qp_cap *cap)
{
	cap->max_send_wr = qp->send.capacity;
	cap->max_recv_wr = qp->recv.capacity;
	cap->max_send_sge = qp->qp.sq.max_sge;
	cap->max_recv_sge = qp->qp.rq.max_sge;
	cap->max_inline_data = qp->qp.sq.max_inline;
}

static void prepare(struct softib_ib_qp *qp, const struct ib_qp_init_attr *init,
		    const struct ib_udata *udata)
{
	struct softib_hca *hca = &softib_device_of(qp->ibqp.device)->hca;
	bool is_special = softib_is_special_qp(init->qp_type);

	/* An XRC target QP is created without udata, but its CQEs go to user space. */
	qp->is_user = udata || is_xrc(init);
	qp->qp.pid = qp->is_user ? task_tgid_nr(current) : 0;
	qp->qp.sq.is_strict = softib_makes_strict(qp->ibqp.device, udata);
	qp->qp.hca = hca;
	qp->qp.port = &hca->ports[is_special ? init->port_num - 1 : 0];
	qp->qp.owner = qp->is_user ? 0 : (uintptr_t)&qp->ibqp;
	qp->qp.type = init->qp_type;
	qp->qp.ignores_own_multicast = init->create_flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	if (init->qp_type == IB_QPT_XRC_TGT)
		qp->qp.rq.xrcd = softib_xrcd_of(init->xrcd);
	else
		qp->qp.pd = softib_pd_of(qp->ibqp.pd);
	if (!is_xrc(init))
		qp->qp.rq.cq = &softib_ib_cq_of(init->recv_cq)->cq;
	if (init->srq)
		qp->qp.rq.srq = &softib_ib_srq_of(init->srq)->srq;
	qp->qp.rq.matches_tags = matches_tags(init);
	spin_lock_init(&qp->send.lock);
	spin_lock_init(&qp->recv.lock);
	INIT_KFIFO(qp->events);
	INIT_WORK(&qp->event_work, dispatch_events);
}

static int respond(const struct softib_ib_qp *qp, struct ib_udata *udata)
{
	const struct softib_create_qp_resp response = {
		.send_ring = softib_ring_describe(&qp->qp.sq.ring, qp->send.mapping),
		.recv_ring = softib_ring_describe(&qp->qp.rq.ring, qp->recv.mapping),
	};

	return softib_copy_to_udata(udata, &response, sizeof(response));
}

static int publish(struct softib_device *device, struct softib_qp *qp)
{
	int err = softib_qp_init(qp);

	if (err)
		return err;
	softib_runner_lock(device->runner);
	err = softib_qp_publish(qp);
	if (err)
		softib_qp_destroy(qp);
	softib_runner_unlock(device->runner);
	return err;
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct softib_device *device = softib_device_of(ibqp->device);
	struct softib_ib_qp *qp = softib_ib_qp_of(ibqp);
	int err;

	err = check_init_attr(ibqp, init, udata) ?:
	      softib_device_get_quota(device, SOFTIB_QPS);
	if (err)
		return err;
	prepare(qp, init, udata);
	err = (has_send_ring(init) ? alloc_send_ring(qp, init, udata) : 0) ?:
	      (has_recv_ring(init) ? alloc_recv_ring(qp, &init->cap, udata) : 0) ?:
	      (udata ? respond(qp, udata) : 0) ?: publish(device, &qp->qp);
	if (err) {
		free_rings(qp);
		softib_device_put_quota(device, SOFTIB_QPS);
		return err;
	}
	ibqp->qp_num = qp->qp.number;
	softib_track_sends(qp);
	softib_report_capacities(qp, &init->cap);
	return 0;
}

/*
 * A program may destroy its QP as soon as it has received a message, but the peer still needs the
 * ACK.
 */
void softib_send_pending_ack(struct softib_ib_qp *qp)
{
	struct softib_runner *runner = softib_device_of(qp->ibqp.device)->runner;

	lockdep_assert_held(&runner->lock);
	if (!softib_qp_release_ack(&qp->qp))
		return;
	/* This keeps the QP out of a shard, which would not run before the QP is gone. */
	softib_port_recall(softib_qp_port(&qp->qp));
	softib_engine_run(&runner->engine, runner->engine.now, SOFTIB_PASS_BUDGET);
	softib_engine_recall(&runner->engine);
}

/*
 * Delivers the CQ's pending completion event now. The core stops polling a CQ before it destroys
 * it, and no event may come after that.
 */
static void flush_notifications(struct softib_runner *runner, struct ib_cq *ibcq)
{
	softib_runner_lock(runner);
	softib_cq_release_event(&softib_ib_cq_of(ibcq)->cq);
	softib_runner_unlock(runner);
	flush_work(&softib_ib_cq_of(ibcq)->notify);
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct softib_device *device = softib_device_of(ibqp->device);
	struct softib_ib_qp *qp = softib_ib_qp_of(ibqp);

	/* The MAD layer does not wait for its completion handler, which may still post WQEs. */
	if (softib_is_special_qp(ibqp->qp_type) &&
	    ibqp->recv_cq->poll_ctx == IB_POLL_UNBOUND_WORKQUEUE)
		flush_work(&ibqp->recv_cq->work);
	if (softib_is_ipoib_qp(ibqp))
		softib_ipoib_await_connections(ibqp);
	softib_await_sends_of_qp(qp);

	/* Packets name QPs by number, so after this the engine holds no pointer to the QP. */
	softib_runner_lock(device->runner);
	softib_send_pending_ack(qp);
	softib_qp_destroy(&qp->qp);
	softib_runner_unlock(device->runner);

	cancel_work_sync(&qp->event_work);
	if (!qp->is_user) {
		flush_notifications(device->runner, ibqp->send_cq);
		flush_notifications(device->runner, ibqp->recv_cq);
		softib_purge_completions(ibqp);
	}
	free_rings(qp);
	softib_device_put_quota(device, SOFTIB_QPS);
	return 0;
}

const struct ib_device_ops softib_qp_ops = {
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, softib_ib_qp, ibqp),
};
