// SPDX-License-Identifier: GPL-2.0
#include "transport/qp.h"

void softib_rq_reset(struct softib_recv_queue *rq)
{
	rq->completed = softib_ring_skip_all(&rq->ring);
	rq->taken = false;
	softib_ring_mute(&rq->ring);
}

static void load_oldest(struct softib_recv_queue *rq)
{
	const struct softib_recv_wqe *entry = softib_ring_entry(&rq->ring, rq->completed);

	rq->wqe = *entry;
	/* From here on, only the copy may be read. */
	barrier();
	rq->malformed = rq->wqe.num_sge > rq->max_sge || rq->wqe.reserved;
	if (rq->malformed)
		rq->wqe.num_sge = 0;
	memcpy(rq->sge, entry + 1, rq->wqe.num_sge * sizeof(*rq->sge));
	rq->capacity = softib_sge_total(rq->sge, rq->wqe.num_sge);
	rq->taken = true;
}

bool softib_rq_take(struct softib_recv_queue *rq)
{
	if (!softib_rq_posted(rq))
		return false;
	load_oldest(rq);
	return true;
}

enum ib_wc_status softib_rq_scatter(struct softib_qp *qp, u32 offset,
				    const struct kvec *from, u32 len)
{
	const struct softib_recv_queue *rq = &qp->rq;
	const struct softib_sge_list list = { qp->pd, rq->sge, rq->wqe.num_sge };
	struct softib_hca *hca = qp->hca;

	if (rq->malformed)
		return IB_WC_LOC_QP_OP_ERR;
	if ((u64)offset + len > min_t(u64, rq->capacity, SOFTIB_MAX_MESSAGE))
		return IB_WC_LOC_LEN_ERR;
	if (!softib_map_local(&hca->keys, &list, offset, len, IB_ACCESS_LOCAL_WRITE,
			      &hca->scatter))
		return IB_WC_LOC_PROT_ERR;
	softib_spans_fill(&hca->scatter, from);
	return IB_WC_SUCCESS;
}

void softib_rq_complete(struct softib_qp *qp, struct softib_cqe *cqe, bool solicited)
{
	struct softib_recv_queue *rq = &qp->rq;

	cqe->wr_id = rq->wqe.wr_id;
	rq->taken = false;
	softib_ring_consume(&rq->ring, ++rq->completed);
	softib_qp_complete(qp, rq->cq, cqe, solicited);
}

void softib_rq_fail(struct softib_qp *qp, enum ib_wc_status status)
{
	struct softib_cqe cqe = { .status = status, .opcode = IB_WC_RECV };

	softib_rq_complete(qp, &cqe, false);
}

void softib_rq_flush(struct softib_qp *qp)
{
	struct softib_recv_queue *rq = &qp->rq;

	if (rq->taken)
		softib_rq_fail(qp, IB_WC_WR_FLUSH_ERR);

	/* What is posted after this look rings the doorbell. */
	softib_rq_await(rq);
	for (u32 left = softib_rq_posted(rq); left; left--) {
		load_oldest(rq);
		softib_rq_fail(qp, IB_WC_WR_FLUSH_ERR);
		softib_engine_spend(qp->hca->engine, 0);
	}
}
