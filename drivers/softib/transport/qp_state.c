// SPDX-License-Identifier: GPL-2.0
#include "transport/rc.h"

#define MAX_TIMER_CODE	31
#define MAX_RETRIES	7
#define QP_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | \
			 IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC | \
			 IB_ACCESS_MW_BIND)

void softib_qp_fail(struct softib_qp *qp)
{
	qp->state = IB_QPS_ERR;
	qp->draining = false;
	softib_sq_flush(qp);
	softib_rq_flush(qp);
}

void softib_qp_check_drained(struct softib_qp *qp)
{
	if (!qp->draining || !softib_sq_is_idle(&qp->sq))
		return;
	qp->draining = false;
	if (qp->attr.notify_drained)
		softib_qp_event(qp, IB_EVENT_SQ_DRAINED);
}

static bool are_in_range(const struct softib_qp *qp, const struct ib_qp_attr *attr,
			 int mask)
{
	const struct {
		int bit;
		u32 value, least, most;
	} ranges[] = {
		{ IB_QP_CUR_STATE, attr->cur_qp_state, qp->state, qp->state },
		{ IB_QP_PORT, attr->port_num, 1, qp->hca->port_count },
		{ IB_QP_PKEY_INDEX, attr->pkey_index, 0, SOFTIB_PKEYS - 1 },
		{ IB_QP_ACCESS_FLAGS, attr->qp_access_flags & ~QP_ACCESS, 0, 0 },
		{ IB_QP_PATH_MTU, attr->path_mtu, IB_MTU_256, IB_MTU_4096 },
		{ IB_QP_DEST_QPN, attr->dest_qp_num, 0, SOFTIB_24_BITS },
		{ IB_QP_TIMEOUT, attr->timeout, 0, MAX_TIMER_CODE },
		{ IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer, 0, MAX_TIMER_CODE },
		{ IB_QP_RETRY_CNT, attr->retry_cnt, 0, MAX_RETRIES },
		{ IB_QP_RNR_RETRY, attr->rnr_retry, 0, MAX_RETRIES },
		{ IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic, 0, SOFTIB_MAX_READS },
		{ IB_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic, 0, SOFTIB_MAX_READS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		if ((mask & ranges[i].bit) &&
		    (ranges[i].value < ranges[i].least || ranges[i].value > ranges[i].most))
			return false;
	}
	return true;
}

static void set_addressing(struct softib_qp *qp, const struct ib_qp_attr *attr,
			   int mask, const struct softib_path *path)
{
	if (mask & IB_QP_PORT)
		qp->port = &qp->hca->ports[attr->port_num - 1];
	if (mask & IB_QP_AV)
		qp->path = *path;
	if (mask & IB_QP_PKEY_INDEX)
		qp->attr.pkey_index = attr->pkey_index;
	if (mask & IB_QP_QKEY)
		qp->attr.qkey = attr->qkey;
	if (mask & IB_QP_DEST_QPN)
		qp->attr.dest_qpn = attr->dest_qp_num;
	if (mask & IB_QP_PATH_MTU)
		qp->attr.path_mtu = attr->path_mtu;
}

static void set_responder(struct softib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if (mask & IB_QP_ACCESS_FLAGS)
		qp->attr.access = attr->qp_access_flags;
	if (mask & IB_QP_MIN_RNR_TIMER)
		qp->attr.min_rnr_timer = attr->min_rnr_timer;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		qp->attr.max_dest_reads = attr->max_dest_rd_atomic;
	if (mask & IB_QP_RQ_PSN)
		qp->responder.expected_psn = attr->rq_psn;
}

static void set_requester(struct softib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if (mask & IB_QP_TIMEOUT)
		qp->attr.timeout = attr->timeout;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		qp->attr.max_reads = attr->max_rd_atomic;
	if (mask & IB_QP_SQ_PSN)
		softib_requester_start(qp, attr->sq_psn);
	if (mask & IB_QP_RETRY_CNT) {
		qp->attr.retry_count = attr->retry_cnt;
		qp->requester.retries_left = attr->retry_cnt;
	}
	if (mask & IB_QP_RNR_RETRY) {
		qp->attr.rnr_retry = attr->rnr_retry;
		qp->requester.rnr_retries_left = attr->rnr_retry;
	}
}

static void reset(struct softib_qp *qp)
{
	softib_sq_reset(&qp->sq);
	softib_rq_reset(&qp->rq);
	qp->lost_completion = false;
	qp->attr = (struct softib_qp_attr){};
	qp->path = (struct softib_path){};
	qp->linger = (struct softib_linger){};
	qp->piggyback = (struct softib_piggyback){};
	qp->requester = (struct softib_requester){};
	memset(&qp->responder, 0, sizeof(qp->responder));
}

static void enter(struct softib_qp *qp, enum ib_qp_state state, bool notify_drained)
{
	if (state == qp->state && state != IB_QPS_RESET)
		return;
	qp->state = state;
	qp->draining = state == IB_QPS_SQD;
	if (state == IB_QPS_RESET) {
		reset(qp);
	} else if (state == IB_QPS_SQD) {
		qp->attr.notify_drained = notify_drained;
		softib_qp_check_drained(qp);
	} else if (state == IB_QPS_ERR) {
		softib_responder_fall_silent(qp);
		softib_qp_fail(qp);
	}
}

int softib_qp_modify(struct softib_qp *qp, const struct ib_qp_attr *attr, int mask,
		     const struct softib_path *path)
{
	enum ib_qp_state state = mask & IB_QP_STATE ? attr->qp_state : qp->state;

	if (mask & (IB_QP_ALT_PATH | IB_QP_CAP | IB_QP_RATE_LIMIT) ||
	    (mask & IB_QP_PATH_MIG_STATE && attr->path_mig_state != IB_MIG_MIGRATED))
		return -EOPNOTSUPP;
	if (!are_in_range(qp, attr, mask))
		return -EINVAL;
	/* Requests under way rely on the attributes that SQD may change. */
	if (qp->draining && state == IB_QPS_SQD && (mask & ~IB_QP_STATE))
		return -EBUSY;

	/* What was posted in SQE is flushed before the QP may send again. */
	if (qp->state == IB_QPS_SQE && state == IB_QPS_RTS)
		softib_sq_flush(qp);
	list_del_init(&qp->sender);
	set_addressing(qp, attr, mask, path);
	set_responder(qp, attr, mask);
	set_requester(qp, attr, mask);
	enter(qp, state, (mask & IB_QP_EN_SQD_ASYNC_NOTIFY) && attr->en_sqd_async_notify);
	softib_task_schedule(&qp->task);
	return 0;
}

void softib_qp_query(const struct softib_qp *qp, struct ib_qp_attr *attr)
{
	attr->qp_state = qp->state;
	attr->cur_qp_state = qp->state;
	attr->sq_draining = qp->draining;
	attr->en_sqd_async_notify = qp->attr.notify_drained;
	attr->path_mig_state = IB_MIG_MIGRATED;
	attr->port_num = softib_qp_port(qp)->number;
	attr->pkey_index = qp->attr.pkey_index;
	attr->qkey = qp->attr.qkey;
	attr->dest_qp_num = qp->attr.dest_qpn;
	attr->path_mtu = qp->attr.path_mtu ?: softib_qp_port(qp)->mtu;
	attr->qp_access_flags = qp->attr.access;
	attr->min_rnr_timer = qp->attr.min_rnr_timer;
	attr->max_dest_rd_atomic = qp->attr.max_dest_reads;
	attr->rq_psn = qp->responder.expected_psn & SOFTIB_24_BITS;
	attr->timeout = qp->attr.timeout;
	attr->max_rd_atomic = qp->attr.max_reads;
	attr->retry_cnt = qp->attr.retry_count;
	attr->rnr_retry = qp->attr.rnr_retry;
	attr->sq_psn = qp->requester.fresh_psn & SOFTIB_24_BITS;
}
