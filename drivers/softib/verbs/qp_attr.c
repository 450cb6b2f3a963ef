// SPDX-License-Identifier: GPL-2.0
/* modify_qp and query_qp. The state machine itself is in transport/qp_state.c. */
#include "verbs/objects.h"

static int set_ceiling(struct softib_device *device, struct softib_qp *qp, u32 kilobits)
{
	if (!softib_is_rate(1000ULL * kilobits))
		return -EINVAL;
	softib_runner_lock(device->runner);
	softib_qp_set_ceiling(qp, 1000ULL * kilobits);
	softib_runner_unlock(device->runner);
	softib_task_run_now(&qp->task);
	return 0;
}

/*
 * Completes the flush of a QP in Error or SQE, so that every flush CQE is written when modify_qp
 * returns. The loop is limited to two full rings, so that a program that keeps posting cannot hold
 * the caller here.
 */
static void finish_flush(struct softib_runner *runner, struct softib_qp *qp)
	__must_hold(&runner->lock)
{
	u32 turns = 2 * SOFTIB_MAX_QP_WR / (SOFTIB_TASK_BUDGET / SOFTIB_FIXED_COST);

	while (!softib_qp_flush(qp) && turns--)
		softib_runner_yield(runner);
}

/* Enlarges the responder resources of a reliable QP if it asks for more than the default. */
static int grow_resources(struct softib_runner *runner, struct softib_qp *qp, u8 max_dest_rd_atomic)
{
	struct softib_resp_resources resources;
	int err;

	if (max_dest_rd_atomic <= SOFTIB_DEFAULT_RD_ATOMIC || !softib_qp_is_reliable(qp))
		return 0;
	if (max_dest_rd_atomic > SOFTIB_MAX_RD_ATOMIC)
		return -EINVAL;
	err = softib_resp_resources_alloc(&resources, max_dest_rd_atomic);
	if (err)
		return err;
	softib_runner_lock(runner);
	softib_qp_grow_resources(qp, &resources);
	softib_runner_unlock(runner);
	softib_resp_resources_free(&resources);
	return 0;
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_udata *udata)
{
	struct softib_device *device = softib_device_of(ibqp->device);
	struct softib_qp *qp = &softib_ib_qp_of(ibqp)->qp;
	struct softib_path path = {}, alternate = {};
	enum ib_qp_state next;
	int err;

	if (mask == IB_QP_RATE_LIMIT && udata)
		return set_ceiling(device, qp, attr->rate_limit);
	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;
	if ((mask & IB_QP_STATE) && attr->qp_state > IB_QPS_ERR)
		return -EINVAL;
	err = mask & IB_QP_AV ? softib_path_from_attr(&path, &attr->ah_attr) : 0;
	if (!err && (mask & IB_QP_ALT_PATH))
		err = softib_path_from_attr(&alternate, &attr->alt_ah_attr);
	if (!err && (mask & IB_QP_MAX_DEST_RD_ATOMIC))
		err = grow_resources(device->runner, qp, attr->max_dest_rd_atomic);
	if (err)
		return err;

	softib_runner_lock(device->runner);
	/* WQEs that were posted in SQE are flushed before the QP may send again. */
	if (qp->state == IB_QPS_SQE)
		finish_flush(device->runner, qp);
	softib_send_pending_ack(softib_ib_qp_of(ibqp));
	next = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	/* The transition must be legal, with all required attributes and no invalid one. */
	err = ib_modify_qp_is_ok(qp->state, next, qp->type, mask) ?
	      softib_qp_modify(qp, attr, mask, &path, &alternate) : -EINVAL;
	finish_flush(device->runner, qp);
	softib_runner_unlock(device->runner);
	if (err)
		return err;

	if (next == IB_QPS_RESET && !softib_ib_qp_of(ibqp)->is_user)
		softib_purge_completions(ibqp);
	if (next == IB_QPS_ERR && softib_is_ipoib_qp(ibqp))
		softib_ipoib_flush_connections(ibqp);
	/* The task sets SOFTIB_RING_NEED_DOORBELL, so that the first WQE is sent at once. */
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
	if (qp->qp.service != SOFTIB_UD) {
		softib_path_to_attr(&qp->qp.path, &attr->ah_attr);
		softib_path_to_attr(&qp->qp.alternate.path, &attr->alt_ah_attr);
	}
	softib_runner_unlock(device->runner);
	softib_report_capacities(qp, &attr->cap);

	*init = (struct ib_qp_init_attr){
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.xrcd = ibqp->xrcd,
		.cap = attr->cap,
		.sq_sig_type = qp->qp.sq.signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = attr->port_num,
	};
	return 0;
}

const struct ib_device_ops softib_qp_attr_ops = {
	.modify_qp = modify_qp,
	.query_qp = query_qp,
};
