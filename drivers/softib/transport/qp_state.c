// SPDX-License-Identifier: GPL-2.0
/* The QP state machine: Modify QP, Query QP and the transition to Error. */
#include "transport/rc/rc.h"

#define MAX_TIMER_CODE	31
#define MAX_RETRIES	7
#define QP_ACCESS	(IB_ACCESS_LOCAL_WRITE | SOFTIB_ACCESS_REMOTE | IB_ACCESS_MW_BIND | \
			 SOFTIB_ACCESS_FLUSH_GLOBAL | SOFTIB_ACCESS_FLUSH_PERSISTENT)
/* Programs pass MR access flags as qp_access_flags. These mean nothing to a QP, and are ignored. */
#define IGNORED_ACCESS	(IB_ZERO_BASED | IB_ACCESS_ON_DEMAND | IB_ACCESS_HUGETLB | \
			 IB_ACCESS_OPTIONAL)

static void enter_error(struct softib_qp *qp)
{
	if (qp->rq.taken)
		softib_rq_fail(qp, IB_WC_WR_FLUSH_ERR);
	/* A QP with an SRQ raises Last WQE Reached once it will take no more WQEs from it. */
	if (qp->state != IB_QPS_ERR && qp->rq.srq)
		softib_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	softib_qp_set_state(qp, IB_QPS_ERR);
	qp->draining = false;
	if (qp->parked)
		softib_task_schedule(&qp->task);
}

bool softib_qp_flush(struct softib_qp *qp)
{
	if (qp->state != IB_QPS_ERR && qp->state != IB_QPS_SQE)
		return true;
	return softib_sq_flush(qp) && (qp->state == IB_QPS_SQE || softib_rq_flush(qp));
}

void softib_qp_fail(struct softib_qp *qp)
{
	enter_error(qp);
	if (!softib_qp_flush(qp))
		softib_task_schedule(&qp->task);
}

void softib_qp_fail_deferred(struct softib_qp *qp)
{
	enter_error(qp);
	softib_task_schedule(&qp->task);
}

void softib_qp_abort(struct softib_qp *qp, const struct softib_qp_error *err)
{
	softib_qp_record_error(qp, err);
	qp->becn_due = false;
	softib_responder_drop_responses(qp);
	softib_qp_fail_deferred(qp);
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
	u32 last_pkey = softib_qp_port(qp)->addr.pkey_count - 1;
	u32 max_dest_rd_atomic = softib_qp_is_reliable(qp) ? qp->resp_resources.size :
							     SOFTIB_MAX_RD_ATOMIC;
	u32 unknown_access = attr->qp_access_flags & ~(QP_ACCESS | IGNORED_ACCESS);
	/*
	 * rxe and ConnectX accept values too wide for these fields: only strict mode rejects them.
	 */
	int strict = qp->sq.is_strict ? mask : 0;
	const struct {
		int bit;
		u32 value, min, max;
	} ranges[] = {
		{ IB_QP_CUR_STATE, attr->cur_qp_state, qp->state, qp->state },
		{ IB_QP_PORT, attr->port_num, 1, qp->hca->port_count },
		{ IB_QP_PKEY_INDEX, attr->pkey_index, 0, last_pkey },
		{ IB_QP_ACCESS_FLAGS, unknown_access, 0, 0 },
		{ IB_QP_PATH_MTU, attr->path_mtu, IB_MTU_256, IB_MTU_4096 },
		{ IB_QP_TIMEOUT, attr->timeout, 0, MAX_TIMER_CODE },
		{ strict & IB_QP_DEST_QPN, attr->dest_qp_num, 0, SOFTIB_24_BITS },
		{ strict & IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer, 0, MAX_TIMER_CODE },
		{ strict & IB_QP_RETRY_CNT, attr->retry_cnt, 0, MAX_RETRIES },
		{ strict & IB_QP_RNR_RETRY, attr->rnr_retry, 0, MAX_RETRIES },
		{ IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic, 0, SOFTIB_MAX_RD_ATOMIC },
		{ IB_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic, 0, max_dest_rd_atomic },
		{ IB_QP_ALT_PATH, attr->alt_port_num, 1, qp->hca->port_count },
		{ IB_QP_ALT_PATH, attr->alt_pkey_index, 0, last_pkey },
		{ IB_QP_ALT_PATH, attr->alt_timeout, 0, MAX_TIMER_CODE },
		/* Modify QP may not set Armed: only a packet from the peer arms a QP. */
		{ IB_QP_PATH_MIG_STATE, attr->path_mig_state, IB_MIG_MIGRATED, IB_MIG_REARM },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		if ((mask & ranges[i].bit) &&
		    (ranges[i].value < ranges[i].min || ranges[i].value > ranges[i].max))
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
		qp->attr.dest_qpn = attr->dest_qp_num & SOFTIB_24_BITS;
	if (mask & IB_QP_PATH_MTU)
		qp->attr.path_mtu = attr->path_mtu;
}

static void set_alternate(struct softib_qp *qp, const struct ib_qp_attr *attr, int mask,
			  const struct softib_path *path)
{
	struct softib_alternate *alternate = &qp->alternate;

	if (mask & IB_QP_ALT_PATH) {
		alternate->path = *path;
		alternate->path.port_number = attr->alt_port_num;
		alternate->pkey_index = attr->alt_pkey_index;
		alternate->timeout = attr->alt_timeout;
		alternate->is_loaded = true;
		alternate->reported_error = false;
	}
	if (!(mask & IB_QP_PATH_MIG_STATE))
		return;
	if (attr->path_mig_state == IB_MIG_MIGRATED && alternate->state == IB_MIG_ARMED)
		softib_migrate(qp);
	alternate->state = attr->path_mig_state;
}

/*
 * Rearm needs an alternate path. A change from Rearm to Migrated is rejected: it would set MigReq
 * again, which a peer that is already Armed would take for a migration.
 */
static bool may_set_migration(const struct softib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if (!(mask & IB_QP_PATH_MIG_STATE))
		return true;
	if (attr->path_mig_state == IB_MIG_MIGRATED)
		return qp->alternate.state != IB_MIG_REARM;
	return (mask & IB_QP_ALT_PATH) || qp->alternate.is_loaded;
}

static void set_responder(struct softib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if (mask & IB_QP_ACCESS_FLAGS)
		qp->attr.access = attr->qp_access_flags & QP_ACCESS;
	if (mask & IB_QP_MIN_RNR_TIMER)
		qp->attr.min_rnr_timer = attr->min_rnr_timer & MAX_TIMER_CODE;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		qp->attr.max_dest_rd_atomic = attr->max_dest_rd_atomic;
	if (mask & IB_QP_RQ_PSN)
		qp->responder.expected_psn = attr->rq_psn;
}

static void set_requester(struct softib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if (mask & IB_QP_TIMEOUT)
		qp->attr.timeout = attr->timeout;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		qp->attr.max_rd_atomic = attr->max_rd_atomic;
	if (mask & IB_QP_SQ_PSN)
		softib_requester_init(qp, attr->sq_psn);
	if (mask & IB_QP_RETRY_CNT) {
		qp->attr.retry_count = min_t(u8, attr->retry_cnt, MAX_RETRIES);
		qp->requester.retries_left = qp->attr.retry_count;
	}
	if (mask & IB_QP_RNR_RETRY) {
		qp->attr.rnr_retry = min_t(u8, attr->rnr_retry, MAX_RETRIES);
		qp->requester.rnr_retries_left = qp->attr.rnr_retry;
	}
}

static void reset(struct softib_qp *qp)
{
	softib_sq_reset(&qp->sq);
	softib_rq_abandon(qp);
	softib_rq_reset(&qp->rq);
	softib_paging_reset(qp);
	qp->cntrs.reads_unanswered = 0;
	softib_cq_publish_all(qp->sq.cq);
	softib_cq_publish_all(qp->rq.cq);
	qp->lost_completion = false;
	qp->attr = (struct softib_qp_attr){};
	qp->path = (struct softib_path){};
	qp->alternate = (struct softib_alternate){};
	qp->batch = (struct softib_doorbell_batch){};
	qp->delayed_ack = (struct softib_delayed_ack){};
	qp->requester = (struct softib_requester){};
	qp->cwnd = (struct softib_cwnd){};
	qp->dcqcn = (struct softib_dcqcn){};
	qp->throttle.index = (struct softib_cct_index){};
	qp->throttle.held_until = 0;
	qp->becn_due = false;
	memset(&qp->responder, 0, sizeof(qp->responder));
}

static void enter(struct softib_qp *qp, enum ib_qp_state state, bool notify_drained)
{
	static const struct softib_qp_error modified = { .kind = SOFTIB_CAUSE_MODIFIED };

	if (state == qp->state && state != IB_QPS_RESET)
		return;
	if (state == IB_QPS_ERR) {
		/* From SQE, keep the cause of the failed send WQE, which is more useful. */
		softib_qp_abort(qp, qp->state == IB_QPS_SQE ? &qp->error : &modified);
		return;
	}
	if (state == IB_QPS_RESET || qp->state == IB_QPS_SQE)
		qp->error = (struct softib_qp_error){};
	softib_qp_set_state(qp, state);
	qp->draining = state == IB_QPS_SQD;
	if (state == IB_QPS_RESET) {
		reset(qp);
	} else if (state == IB_QPS_SQD) {
		qp->attr.notify_drained = notify_drained;
		softib_qp_check_drained(qp);
	}
}

int softib_qp_modify(struct softib_qp *qp, const struct ib_qp_attr *attr, int mask,
		     const struct softib_path *path, const struct softib_path *alternate)
{
	enum ib_qp_state state = mask & IB_QP_STATE ? attr->qp_state : qp->state;

	if (mask & (IB_QP_CAP | IB_QP_RATE_LIMIT))
		return -EOPNOTSUPP;
	if (!are_in_range(qp, attr, mask) || !may_set_migration(qp, attr, mask))
		return -EINVAL;
	/* Attributes may change in SQD only once the SQ has drained: outstanding WQEs use them. */
	if (qp->draining && state == IB_QPS_SQD && (mask & ~IB_QP_STATE))
		return -EBUSY;

	/* This may send the peer a drop report, so it must precede any change to the path. */
	if (state == IB_QPS_RESET)
		softib_responder_drop_responses(qp);
	softib_qp_unschedule_send(qp);
	set_addressing(qp, attr, mask, path);
	set_responder(qp, attr, mask);
	set_requester(qp, attr, mask);
	set_alternate(qp, attr, mask, alternate);
	enter(qp, state, (mask & IB_QP_EN_SQD_ASYNC_NOTIFY) && attr->en_sqd_async_notify);
	softib_qp_hash_by_peer(qp);
	softib_task_schedule(&qp->task);
	return 0;
}

void softib_qp_query(const struct softib_qp *qp, struct ib_qp_attr *attr)
{
	attr->qp_state = qp->state;
	attr->cur_qp_state = qp->state;
	attr->sq_draining = qp->draining;
	attr->en_sqd_async_notify = qp->attr.notify_drained;
	attr->path_mig_state = qp->alternate.state;
	attr->alt_port_num = qp->alternate.path.port_number;
	attr->alt_pkey_index = qp->alternate.pkey_index;
	attr->alt_timeout = qp->alternate.timeout;
	attr->port_num = softib_qp_port(qp)->number;
	attr->pkey_index = qp->attr.pkey_index;
	attr->qkey = qp->attr.qkey;
	attr->dest_qp_num = qp->attr.dest_qpn;
	attr->path_mtu = qp->attr.path_mtu ?: softib_qp_port(qp)->mtu;
	attr->qp_access_flags = qp->attr.access;
	attr->min_rnr_timer = qp->attr.min_rnr_timer;
	attr->max_dest_rd_atomic = qp->attr.max_dest_rd_atomic;
	attr->rq_psn = qp->responder.expected_psn & SOFTIB_24_BITS;
	attr->timeout = qp->attr.timeout;
	attr->max_rd_atomic = qp->attr.max_rd_atomic;
	attr->retry_cnt = qp->attr.retry_count;
	attr->rnr_retry = qp->attr.rnr_retry;
	attr->sq_psn = qp->requester.unsent_psn & SOFTIB_24_BITS;
}

void softib_qp_fail_oldest(struct softib_qp *qp, enum ib_wc_status status)
{
	if (!softib_qp_is_reliable(qp)) {
		softib_sq_fail(qp, status);
		return;
	}
	softib_sq_complete(qp, status);
	softib_responder_drop_responses(qp);
	softib_qp_fail(qp);
}
