// SPDX-License-Identifier: GPL-2.0
#include "verbs/objects.h"

static void announce(struct work_struct *work)
{
	struct softib_ib_qp *qp = container_of(work, struct softib_ib_qp, announce);
	struct ib_event event = { .device = qp->ibqp.device, .element.qp = &qp->ibqp };
	unsigned long events = xchg(&qp->events, 0);
	unsigned int type;

	for_each_set_bit(type, &events, BITS_PER_LONG) {
		event.event = type;
		if (qp->ibqp.event_handler)
			qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
	}
}

void softib_qp_announce(struct softib_qp *core, enum ib_event_type type)
{
	struct softib_ib_qp *qp = container_of(core, struct softib_ib_qp, qp);

	set_bit(type, &qp->events);
	queue_work(softib_workqueue, &qp->announce);
}

static int check_init_attr(const struct ib_qp_init_attr *init, const struct ib_udata *udata)
{
	bool is_special = softib_is_special_qp(init->qp_type);
	const struct ib_qp_cap *cap = &init->cap;

	if (init->create_flags || init->rwq_ind_tbl ||
	    !(init->qp_type == IB_QPT_RC || init->qp_type == IB_QPT_UD || (is_special && !udata)))
		return -EOPNOTSUPP;
	if (!init->send_cq || !init->recv_cq ||
	    (is_special && !rdma_is_port_valid(init->send_cq->device, init->port_num)) ||
	    cap->max_send_wr > SOFTIB_MAX_QP_WR || cap->max_recv_wr > SOFTIB_MAX_QP_WR ||
	    cap->max_send_sge > SOFTIB_MAX_SGE || cap->max_recv_sge > SOFTIB_MAX_SGE ||
	    cap->max_inline_data > SOFTIB_MAX_INLINE)
		return -EINVAL;
	return 0;
}

static int alloc_rings(struct softib_ib_qp *qp, const struct ib_qp_cap *cap,
		       struct ib_udata *udata)
{
	struct softib_send_queue *sq = &qp->qp.sq;
	struct softib_recv_queue *rq = &qp->qp.rq;
	int err;

	sq->max_sge = cap->max_send_sge;
	sq->max_inline = cap->max_inline_data;
	rq->max_sge = cap->max_recv_sge;
	err = softib_ring_alloc(&sq->ring, cap->max_send_wr,
				softib_sq_stride(sq->max_sge, sq->max_inline), udata,
				&qp->send.mapping);
	if (err)
		return err;
	err = softib_ring_alloc(&rq->ring, cap->max_recv_wr, softib_rq_stride(rq->max_sge),
				udata, &qp->recv.mapping);
	if (err) {
		softib_ring_free(&sq->ring, qp->send.mapping);
		return err;
	}
	qp->send.capacity = cap->max_send_wr ? sq->ring.entries : 0;
	qp->recv.capacity = cap->max_recv_wr ? rq->ring.entries : 0;
	return 0;
}

static void free_rings(struct softib_ib_qp *qp)
{
	softib_ring_free(&qp->qp.sq.ring, qp->send.mapping);
	softib_ring_free(&qp->qp.rq.ring, qp->recv.mapping);
}

static void report_capacities(const struct softib_ib_qp *qp, struct ib_qp_cap *cap)
{
	cap->max_send_wr = qp->send.capacity;
	cap->max_recv_wr = qp->recv.capacity;
	cap->max_send_sge = qp->qp.sq.max_sge;
	cap->max_recv_sge = qp->qp.rq.max_sge;
	cap->max_inline_data = qp->qp.sq.max_inline;
}

static void prepare(struct softib_ib_qp *qp, const struct ib_qp_init_attr *init, bool for_user)
{
	struct softib_hca *hca = &softib_device_of(qp->ibqp.device)->hca;
	bool is_special = softib_is_special_qp(init->qp_type);

	qp->qp.hca = hca;
	qp->qp.port = &hca->ports[is_special ? init->port_num - 1 : 0];
	qp->qp.pd = softib_pd_of(qp->ibqp.pd);
	qp->qp.owner = for_user ? 0 : (uintptr_t)&qp->ibqp;
	qp->qp.type = init->qp_type;
	qp->qp.sq.cq = &softib_ib_cq_of(init->send_cq)->cq;
	qp->qp.sq.signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->qp.rq.cq = &softib_ib_cq_of(init->recv_cq)->cq;
	spin_lock_init(&qp->send.lock);
	spin_lock_init(&qp->recv.lock);
	INIT_WORK(&qp->announce, announce);
}

static int respond(const struct softib_ib_qp *qp, struct ib_udata *udata)
{
	const struct softib_create_qp_resp response = {
		.send_ring = softib_ring_describe(&qp->qp.sq.ring, qp->send.mapping),
		.recv_ring = softib_ring_describe(&qp->qp.rq.ring, qp->recv.mapping),
	};

	return softib_respond(udata, &response, sizeof(response));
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

	err = check_init_attr(init, udata) ?: softib_device_take(device, SOFTIB_QPS);
	if (err)
		return err;
	prepare(qp, init, udata);
	err = alloc_rings(qp, &init->cap, udata);
	if (err)
		goto err_return;
	err = (udata ? respond(qp, udata) : 0) ?: publish(device, &qp->qp);
	if (err)
		goto err_rings;
	ibqp->qp_num = qp->qp.number;
	report_capacities(qp, &init->cap);
	return 0;

err_rings:
	free_rings(qp);
err_return:
	softib_device_return(device, SOFTIB_QPS);
	return err;
}

static void purge_completions(struct ib_qp *ibqp)
{
	softib_cq_purge(ibqp->send_cq, ibqp);
	softib_cq_purge(ibqp->recv_cq, ibqp);
}

/* A program that has had a message may leave at once: its peer still needs the ACK. */
static void send_owed_ack(struct softib_device *device, struct softib_qp *qp)
{
	struct softib_engine *engine = &device->runner->engine;

	lockdep_assert_held(&device->runner->lock);
	if (softib_qp_hurry(qp))
		softib_engine_run(engine, engine->now);
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct softib_device *device = softib_device_of(ibqp->device);
	struct softib_ib_qp *qp = softib_ib_qp_of(ibqp);

	/* Packets name QPs by number, so after this the engine has no pointer. */
	softib_runner_lock(device->runner);
	send_owed_ack(device, &qp->qp);
	softib_qp_destroy(&qp->qp);
	softib_runner_unlock(device->runner);

	cancel_work_sync(&qp->announce);
	/* The core stops a CQ's polling before it destroys it: no notice may follow. */
	flush_work(&softib_ib_cq_of(ibqp->send_cq)->notify);
	flush_work(&softib_ib_cq_of(ibqp->recv_cq)->notify);
	purge_completions(ibqp);
	free_rings(qp);
	softib_device_return(device, SOFTIB_QPS);
	return 0;
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_udata *udata)
{
	struct softib_device *device = softib_device_of(ibqp->device);
	struct softib_qp *qp = &softib_ib_qp_of(ibqp)->qp;
	struct softib_path path = {};
	enum ib_qp_state next;
	int err = -EINVAL;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;
	if (((mask & IB_QP_STATE) && attr->qp_state > IB_QPS_ERR) ||
	    ((mask & IB_QP_AV) && softib_path_from_attr(&path, &attr->ah_attr)))
		return -EINVAL;

	softib_runner_lock(device->runner);
	send_owed_ack(device, qp);
	next = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	if (ib_modify_qp_is_ok(qp->state, next, qp->type, mask))
		err = softib_qp_modify(qp, attr, mask, &path);
	softib_runner_unlock(device->runner);
	if (err)
		return err;

	if (next == IB_QPS_RESET)
		purge_completions(ibqp);
	/* Sets the doorbell flag, so that the first post goes at once. */
	softib_task_run_now(&qp->task);
	return 0;
}

static int query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct softib_device *device = softib_device_of(ibqp->device);
	struct softib_ib_qp *qp = softib_ib_qp_of(ibqp);

	memset(attr, 0, sizeof(*attr));
	softib_runner_lock(device->runner);
	softib_qp_query(&qp->qp, attr);
	if (qp->qp.type == IB_QPT_RC)
		softib_path_to_attr(&qp->qp.path, &attr->ah_attr);
	softib_runner_unlock(device->runner);
	report_capacities(qp, &attr->cap);

	*init = (struct ib_qp_init_attr){
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.cap = attr->cap,
		.sq_sig_type = qp->qp.sq.signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = attr->port_num,
	};
	return 0;
}

const struct ib_device_ops softib_qp_ops = {
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, softib_ib_qp, ibqp),
};
