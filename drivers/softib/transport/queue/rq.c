// SPDX-License-Identifier: GPL-2.0
/* The receive queue: takes receive WQEs from the RQ or an SRQ, fills them and completes them. */
#include "transport/qp.h"

void softib_rq_reset(struct softib_recv_queue *rq)
{
	rq->completed = softib_ring_skip_all(&rq->ring);
	rq->taken = false;
	softib_ring_suppress_doorbell(&rq->ring, 0);
}

void softib_rq_abandon(struct softib_qp *qp)
{
	struct softib_cqe unused = { .status = IB_WC_WR_FLUSH_ERR };

	if (qp->rq.tm.kind)
		softib_tm_complete_receive(qp, &unused);
}

/* An XRC SRQ may be destroyed at any time, so an XRC target looks it up by number at each use. */
static struct softib_srq *find_srq(const struct softib_qp *qp)
{
	return qp->rq.xrcd ? softib_srq_find(qp->hca, qp->rq.xrcd, qp->rq.srq_number) : qp->rq.srq;
}

static void fetch_wqe(struct softib_recv_queue *rq, const struct softib_recv_wqe *entry,
		      u32 max_sge)
{
	rq->wqe = *entry;
	/* The user may rewrite the ring at any time, so the compiler must read only the copy. */
	barrier();
	rq->malformed = rq->wqe.num_sge > max_sge || rq->wqe.reserved;
	if (rq->malformed)
		rq->wqe.num_sge = 0;
	softib_sge_copy(rq->sge, (const struct softib_sge *)(entry + 1), rq->wqe.num_sge);
	rq->capacity = softib_sge_total(rq->sge, rq->wqe.num_sge);
}

static void fetch_oldest(struct softib_recv_queue *rq)
{
	fetch_wqe(rq, softib_ring_entry(&rq->ring, rq->completed), rq->max_sge);
}

/* Copies the oldest receive WQE into @rq without consuming it. False if none is posted. */
static bool peek(struct softib_recv_queue *rq, const struct softib_srq *srq)
{
	if (!(srq ? softib_srq_posted(srq) : softib_rq_posted(rq))) {
		rq->misses++;
		return false;
	}
	if (srq)
		fetch_wqe(rq, softib_ring_entry(&srq->ring, srq->taken), srq->max_sge);
	else
		fetch_oldest(rq);
	return true;
}

static void take(struct softib_qp *qp, struct softib_srq *srq)
{
	trace_softib_post_recv(softib_qp_port(qp)->addr.guid, qp->number, qp->rq.wqe.wr_id,
			       qp->rq.capacity);
	qp->rq.taken = true;
	if (srq)
		softib_srq_consume(srq);
}

static bool is_too_short(const struct softib_recv_queue *rq, u64 length)
{
	return !rq->malformed && length > min_t(u64, rq->capacity, SOFTIB_MAX_MESSAGE);
}

static __always_inline int take_oldest(struct softib_qp *qp, struct softib_srq *srq, u64 length)
{
	if (!peek(&qp->rq, srq))
		return -ENOENT;
	if (is_too_short(&qp->rq, length))
		return -EMSGSIZE;
	take(qp, srq);
	return 0;
}

int softib_rq_take_if_fits(struct softib_qp *qp, u64 length)
{
	struct softib_srq *srq;
	int err;

	if (qp->rq.taken)
		return is_too_short(&qp->rq, length) ? -EMSGSIZE : 0;
	srq = find_srq(qp);
	if (!srq)
		return take_oldest(qp, NULL, length);
	spin_lock(&srq->lock);
	err = take_oldest(qp, srq, length);
	spin_unlock(&srq->lock);
	return err;
}

bool softib_rq_take(struct softib_qp *qp)
{
	return !softib_rq_take_if_fits(qp, 0);
}

static noinline enum ib_wc_status length_error(struct softib_qp *qp, u32 length)
{
	const struct softib_recv_queue *rq = &qp->rq;

	softib_qp_record_error(qp, &(struct softib_qp_error){
		.kind = rq->malformed ? SOFTIB_CAUSE_MALFORMED : SOFTIB_CAUSE_RECEIVE_SHORT,
		.source = SOFTIB_ERR_IN_RECV_WQE,
		.wr_id = rq->wqe.wr_id,
		.length = length,
		.limit = rq->capacity,
	});
	return rq->malformed ? IB_WC_LOC_QP_OP_ERR : IB_WC_LOC_LEN_ERR;
}

enum ib_wc_status softib_rq_scatter(struct softib_qp *qp, u32 offset, const struct kvec *from,
				    u32 len, u32 wanted)
{
	const struct softib_recv_queue *rq = &qp->rq;
	const struct softib_srq *srq = find_srq(qp);
	const struct softib_sge_list list = { srq ? srq->pd : qp->pd, rq->sge, rq->wqe.num_sge };
	struct softib_scatter *scatter = &qp->scratch->scatter;
	bool is_mapped;

	if (rq->malformed || (u64)offset + len > min_t(u64, rq->capacity, SOFTIB_MAX_MESSAGE))
		return length_error(qp, offset + len);
	is_mapped = softib_map_sges(qp->keys, &list, offset, len, IB_ACCESS_LOCAL_WRITE,
				    &scatter->to);
	if (!softib_qp_may_access(qp, SOFTIB_RX_REQUESTS, is_mapped, &scatter->to, wanted)) {
		if (softib_qp_is_parked(qp, SOFTIB_RX_REQUESTS))
			return IB_WC_LOC_PROT_ERR;
		softib_qp_record_sge_error(qp,
					   softib_sge_error(qp->keys, &list, offset, len,
							    IB_ACCESS_LOCAL_WRITE, &scatter->to),
					   SOFTIB_ERR_IN_RECV_WQE, rq->wqe.wr_id);
		return IB_WC_LOC_PROT_ERR;
	}
	softib_scatter(scatter, from, len);
	return IB_WC_SUCCESS;
}

void softib_rq_complete(struct softib_qp *qp, struct softib_cqe *cqe, bool solicited)
{
	const struct softib_srq *srq = find_srq(qp);
	struct softib_recv_queue *rq = &qp->rq;
	struct softib_cq *cq = srq && srq->cq ? srq->cq : rq->cq;

	cqe->wr_id = rq->wqe.wr_id;
	rq->taken = false;
	if (softib_ring_exists(&rq->ring))
		softib_ring_consume(&rq->ring, ++rq->completed);
	softib_qp_count_operation(qp, SOFTIB_CNTR_RECV, cqe->status);
	if (unlikely(rq->tm.kind))
		softib_tm_complete_receive(qp, cqe);
	if (cq)
		softib_qp_write_cqe(qp, cq, cqe, solicited);
}

void softib_rq_fail(struct softib_qp *qp, enum ib_wc_status status)
{
	struct softib_cqe cqe = { .status = status, .opcode = IB_WC_RECV };

	softib_rq_complete(qp, &cqe, false);
}

bool softib_rq_flush(struct softib_qp *qp)
{
	struct softib_recv_queue *rq = &qp->rq;
	u32 left;

	if (!softib_ring_exists(&rq->ring))
		return true;

	/* WQEs that are posted later must be flushed too, so ask for a doorbell. */
	softib_rq_request_doorbell(rq);
	for (left = softib_rq_posted(rq); left && qp->task.engine->budget > 0; left--) {
		fetch_oldest(rq);
		softib_rq_fail(qp, IB_WC_WR_FLUSH_ERR);
		softib_engine_spend(qp->task.engine, 0);
	}
	return !left;
}
