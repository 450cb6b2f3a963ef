// SPDX-License-Identifier: GPL-2.0
/*
 * A request that sends nothing runs once, when all before it have been sent. It
 * owns no PSN, and completes in its turn.
 */
#include "transport/binding.h"
#include "transport/rc/rc.h"

static bool carry_out(struct softib_qp *qp, const struct softib_send_wqe *wqe)
{
	const struct softib_claim claim = { qp->pd, qp->number, wqe->key, wqe->bind.access };
	struct softib_keys *keys = &qp->hca->keys;

	switch (wqe->opcode) {
	case SOFTIB_WR_BIND_MW:
		if (softib_bind_window(keys, &claim, wqe->rdma.rkey, wqe->rdma.remote_addr,
				       wqe->bind.length))
			return true;
		if (softib_qp_is_reliable(qp))
			qp->responder.failed_window = softib_key_index(wqe->key);
		return false;
	case SOFTIB_WR_REG_MR:
		return softib_register_fast(keys, &claim, wqe->rdma.remote_addr, wqe->bind.length);
	default:
		return softib_invalidate(keys, &claim, false);
	}
}

/* An earlier request may have to be sent again, so a fence waits for them all. */
static bool may_run(const struct softib_qp *qp, const struct softib_send_copy *copy)
{
	return softib_work_is(copy->wqe.opcode, SOFTIB_WORK_LOCAL) &&
	       (!(copy->wqe.flags & SOFTIB_SEND_FENCE) || softib_sq_is_idle(&qp->sq));
}

void softib_local_request_waits(struct softib_qp *qp, const struct softib_send_copy *copy)
{
	if (may_run(qp, copy))
		softib_task_schedule(&qp->task);
}

static const struct softib_send_copy *peek(struct softib_qp *qp)
{
	const struct softib_send_queue *sq = &qp->sq;

	if (qp->state != IB_QPS_RTS || !softib_ring_exists(&sq->ring) ||
	    sq->next != sq->started || softib_sq_is_full(sq))
		return NULL;
	return softib_sq_peek(qp);
}

void softib_run_local_requests(struct softib_qp *qp)
{
	struct softib_engine *engine = qp->hca->engine;
	const struct softib_send_copy *copy;

	while (engine->budget > 0 && (copy = peek(qp)) && may_run(qp, copy)) {
		struct softib_request *request = softib_segment_start(qp);

		if (!request->status && !carry_out(qp, &copy->wqe))
			request->status = IB_WC_MW_BIND_ERR;
		if (!request->status)
			qp->sq.next++;
		softib_engine_spend(engine, 0);
		softib_completer_settle(qp);
	}
}
