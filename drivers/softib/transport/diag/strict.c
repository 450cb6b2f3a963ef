// SPDX-License-Identifier: GPL-2.0
/* What a strict QP does that others do not. Its late completions are in cq.c. */
#include "transport/qp.h"

bool softib_strict_may_read(struct softib_qp *qp)
{
	struct softib_send_queue *sq = &qp->sq;
	struct softib_lag *lag = &sq->lag;

	softib_lag_catch_up(lag, softib_qp_now(qp));
	if (softib_before(sq->started, lag->reached))
		return true;
	softib_lag_aim(lag, &qp->task,
		       sq->started + softib_ring_waiting(&sq->ring, sq->completed, sq->started));
	return false;
}

static bool list_names(const struct softib_sge *sge, u32 count, u32 key)
{
	for (u32 i = 0; i < count; i++) {
		if (READ_ONCE(sge[i].lkey) == key)
			return true;
	}
	return false;
}

/* Yields the next index of a ring whose oldest entry is @oldest, while the budget lasts. */
static bool next_entry(struct softib_engine *engine, const struct softib_ring *ring, u32 oldest,
		       struct softib_ring_search *search, u32 *index)
{
	if (!search->has_begun)
		*search = (struct softib_ring_search){
			oldest, oldest + softib_ring_waiting(ring, oldest, oldest), true
		};
	if (softib_before(search->next, oldest))
		search->next = oldest;
	if (engine->budget <= 0 || !softib_before(search->next, search->end))
		return false;
	softib_engine_spend(engine, 0);
	*index = search->next++;
	return true;
}

static bool find_request(struct softib_qp *qp, struct softib_ring_search *search,
			 struct softib_cause *cause)
{
	struct softib_send_queue *sq = &qp->sq;
	struct softib_send_copy *copy = &sq->reading;
	bool found = false;
	u32 index;

	while (!found && next_entry(qp->hca->engine, &sq->ring, sq->completed, search, &index)) {
		softib_sq_load(qp, index, copy);
		found = !copy->status && !(copy->wqe.flags & SOFTIB_SEND_INLINE) &&
			list_names(copy->sge, copy->wqe.count, cause->key);
	}
	copy->valid = false;
	cause->culprit = SOFTIB_CULPRIT_REQUEST;
	cause->wr_id = copy->wqe.wr_id;
	return found;
}

static bool find_receive(struct softib_qp *qp, struct softib_ring_search *search,
			 struct softib_cause *cause)
{
	const struct softib_srq *srq = qp->rq.srq;
	const struct softib_ring *ring = srq ? &srq->ring : &qp->rq.ring;
	u32 max_sge = srq ? srq->max_sge : qp->rq.max_sge;
	u32 oldest = srq ? srq->taken : qp->rq.completed;
	u32 index;

	while (softib_ring_exists(ring) &&
	       next_entry(qp->hca->engine, ring, oldest, search, &index)) {
		const struct softib_recv_wqe *entry = softib_ring_entry(ring, index);
		u32 count = READ_ONCE(entry->num_sge);

		if (list_names((const void *)(entry + 1), min(count, max_sge), cause->key)) {
			cause->culprit = SOFTIB_CULPRIT_RECEIVE;
			cause->wr_id = READ_ONCE(entry->wr_id);
			return true;
		}
	}
	return false;
}

static bool still_names(struct softib_qp *qp, const struct softib_pd *pd,
			struct softib_key_search *search, struct softib_cause *cause)
{
	const struct softib_pd *receives_pd = qp->rq.srq ? qp->rq.srq->pd : qp->pd;

	return (qp->pd == pd && find_request(qp, &search->requests, cause)) ||
	       (receives_pd == pd && find_receive(qp, &search->receives, cause));
}

bool softib_strict_check_departure(struct softib_qp *qp, const struct softib_region *region,
				   struct softib_key_search *search)
{
	struct softib_cause cause = { .kind = SOFTIB_CAUSE_DEREGISTERED, .key = region->key };
	char text[32 + SOFTIB_CAUSE_TEXT];
	struct softib_port *port;

	if (!qp->sq.is_strict || qp->state == IB_QPS_RESET || qp->state == IB_QPS_ERR)
		return true;
	if (!still_names(qp, region->pd, search, &cause))
		return qp->hca->engine->budget > 0;
	port = softib_qp_port(qp);
	softib_cause_describe(&cause, text + scnprintf(text, 32, "strict: QP %u: ", qp->number));
	port->ops->report(port, text);
	softib_count(port, SOFTIB_STRICT_REPORTS);
	softib_qp_event(qp, IB_EVENT_QP_FATAL);
	softib_qp_abort(qp, &cause);
	return true;
}
