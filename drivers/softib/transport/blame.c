// SPDX-License-Identifier: GPL-2.0
/* Notes why a QP is about to fail, and remembers that beyond its end. */
#include "transport/qp.h"

void softib_qp_blame(struct softib_qp *qp, const struct softib_cause *cause)
{
	if (qp->state != IB_QPS_ERR)
		qp->cause = *cause;
}

void softib_qp_blame_key(struct softib_qp *qp, enum softib_culprit culprit, u64 wr_id)
{
	struct softib_cause *refusal = &qp->hca->keys.refusal;

	refusal->culprit = culprit;
	refusal->status = IB_WC_LOC_PROT_ERR;
	refusal->wr_id = wr_id;
	softib_qp_blame(qp, refusal);
}

void softib_qp_blame_peer(struct softib_qp *qp)
{
	qp->hca->keys.refusal.culprit = SOFTIB_CULPRIT_PEER;
	softib_qp_blame(qp, &qp->hca->keys.refusal);
}

static enum softib_cause_kind kind_of(enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_LOC_LEN_ERR:
		return SOFTIB_CAUSE_LENGTH;
	case IB_WC_MW_BIND_ERR:
		return SOFTIB_CAUSE_BINDING;
	case IB_WC_BAD_RESP_ERR:
		return SOFTIB_CAUSE_BAD_RESPONSE;
	case IB_WC_REM_INV_REQ_ERR:
		return SOFTIB_CAUSE_REMOTE_INVALID;
	case IB_WC_REM_ACCESS_ERR:
		return SOFTIB_CAUSE_REMOTE_ACCESS;
	case IB_WC_REM_OP_ERR:
		return SOFTIB_CAUSE_REMOTE_OPERATION;
	case IB_WC_RETRY_EXC_ERR:
		return SOFTIB_CAUSE_RETRIES;
	case IB_WC_RNR_RETRY_EXC_ERR:
		return SOFTIB_CAUSE_RNR_RETRIES;
	default:
		return SOFTIB_CAUSE_MALFORMED;
	}
}

void softib_qp_blame_oldest(struct softib_qp *qp, enum ib_wc_status status)
{
	struct softib_send_queue *sq = &qp->sq;
	const struct softib_request *request = softib_sq_request(sq, sq->completed);
	struct softib_cause cause = {
		.kind = kind_of(status),
		.culprit = SOFTIB_CULPRIT_REQUEST,
		.length = request->length,
		.wr_id = request->wr_id,
	};

	/* What doomed it may have been seen when it was sent, and in more detail. */
	if (qp->cause.status == status && qp->cause.wr_id == request->wr_id)
		return;
	if (status == IB_WC_REM_ACCESS_ERR && softib_sq_recall(qp, sq->completed, &sq->reading)) {
		const struct softib_send_wqe *wqe = &sq->reading.wqe;

		cause.key = wqe->opcode == SOFTIB_WR_SEND_WITH_INV ? wqe->key : wqe->rdma.rkey;
		cause.iova = wqe->rdma.remote_addr;
	}
	softib_qp_blame(qp, &cause);
}

struct softib_failure softib_qp_failure(const struct softib_qp *qp)
{
	struct softib_failure failure = {
		.qpn = qp->number,
		.pid = qp->pid,
		.type = qp->type,
		.port_number = softib_qp_port(qp)->number,
		.dest_qpn = qp->attr.dest_qpn,
	};

	if (failure.dest_qpn && !softib_qp_port(qp)->is_roce)
		failure.dlid = qp->path.dlid;
	if (qp->state == IB_QPS_ERR || qp->state == IB_QPS_SQE)
		failure.cause = qp->cause;
	return failure;
}

void softib_qp_remember_failure(const struct softib_qp *qp)
{
	const struct softib_failure failure = softib_qp_failure(qp);
	struct softib_hca *hca = qp->hca;

	if (failure.cause.kind && failure.cause.kind != SOFTIB_CAUSE_MODIFIED)
		hca->failures[hca->failure_count++ % SOFTIB_FAILURES] = failure;
}
