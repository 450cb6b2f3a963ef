// SPDX-License-Identifier: GPL-2.0
/*
 * Strict mode: the delayed fetch of send WQEs, and the search for posted WQEs that use a
 * deregistered MR. Delayed CQEs are in queue/cq.c.
 */
#include "transport/qp.h"

bool softib_strict_may_fetch(struct softib_qp *qp)
{
	struct softib_send_queue *sq = &qp->sq;
	struct softib_delayed_index *delayed_index = &sq->delayed_index;

	softib_delayed_index_update(delayed_index, softib_qp_now(qp));
	if (softib_before(sq->started, delayed_index->reached))
		return true;
	softib_delayed_index_set(delayed_index, &qp->task,
				 sq->started +
					 softib_ring_posted(&sq->ring, sq->completed, sq->started));
	return false;
}

/*
 * Sets *@index to the next posted entry to examine. @oldest is the oldest entry still in the ring.
 * Returns false at the end of the search, or if the engine's budget has run out.
 */
static bool next_entry(struct softib_engine *engine, const struct softib_ring *ring, u32 oldest,
		       struct softib_ring_search *search, u32 *index)
{
	if (!search->has_begun)
		*search = (struct softib_ring_search){
			oldest, oldest + softib_ring_posted(ring, oldest, oldest), true
		};
	if (softib_before(search->next, oldest))
		search->next = oldest;
	if (engine->budget <= 0 || !softib_before(search->next, search->end))
		return false;
	softib_engine_spend(engine, 0);
	*index = search->next++;
	return true;
}

static bool find_send_wqe(struct softib_qp *qp, struct softib_ring_search *search,
			  struct softib_qp_error *err)
{
	struct softib_send_queue *sq = &qp->sq;
	struct softib_wqe_copy *copy = &sq->resp_wqe;
	bool found = false;
	u32 index;

	while (!found && next_entry(qp->hca->engine, &sq->ring, sq->completed, search, &index)) {
		softib_sq_fetch_wqe(qp, index, copy);
		found = !copy->status && !(copy->wqe.flags & SOFTIB_SEND_INLINE) &&
			softib_sge_has_key(copy->sge, copy->wqe.count, err->key);
	}
	copy->is_cached = false;
	err->source = SOFTIB_ERR_IN_SEND_WQE;
	err->wr_id = copy->wqe.wr_id;
	return found;
}

static bool find_recv_wqe(struct softib_qp *qp, struct softib_ring_search *search,
			  struct softib_qp_error *err)
{
	const struct softib_srq *srq = qp->rq.srq;
	const struct softib_ring *ring = srq ? &srq->ring : &qp->rq.ring;
	u32 max_sge = srq ? srq->max_sge : qp->rq.max_sge;
	u32 oldest = srq ? srq->taken : qp->rq.completed;
	u32 index;

	while (softib_ring_exists(ring) &&
	       next_entry(qp->hca->engine, ring, oldest, search, &index)) {
		const struct softib_recv_wqe *entry = softib_ring_entry(ring, index);
		u32 count = min_t(u32, READ_ONCE(entry->num_sge), max_sge);

		if (softib_sge_has_key((const void *)(entry + 1), count, err->key)) {
			err->source = SOFTIB_ERR_IN_RECV_WQE;
			err->wr_id = READ_ONCE(entry->wr_id);
			return true;
		}
	}
	return false;
}

static bool still_uses(struct softib_qp *qp, const struct softib_pd *pd,
		       struct softib_key_search *search, struct softib_qp_error *err)
{
	const struct softib_pd *receives_pd = qp->rq.srq ? qp->rq.srq->pd : qp->pd;

	return (qp->pd == pd && find_send_wqe(qp, &search->sends, err)) ||
	       (receives_pd == pd && find_recv_wqe(qp, &search->receives, err));
}

bool softib_strict_check_dereg(struct softib_qp *qp, const struct softib_mr *mr,
			       struct softib_key_search *search)
{
	struct softib_qp_error err = { .kind = SOFTIB_CAUSE_DEREGISTERED, .key = mr->key };
	char text[32 + SOFTIB_CAUSE_TEXT];
	struct softib_port *port;

	if (!qp->sq.is_strict || qp->state == IB_QPS_RESET || qp->state == IB_QPS_ERR)
		return true;
	if (!still_uses(qp, mr->pd, search, &err))
		return qp->hca->engine->budget > 0;
	port = softib_qp_port(qp);
	softib_qp_error_describe(&err, text + scnprintf(text, 32, "strict: QP %u: ", qp->number));
	port->ops->report(port, text);
	softib_count(port, SOFTIB_STRICT_REPORTS);
	softib_qp_event(qp, IB_EVENT_QP_FATAL);
	softib_qp_abort(qp, &err);
	return true;
}
