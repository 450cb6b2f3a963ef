// SPDX-License-Identifier: GPL-2.0
/*
 * Delays the destruction of a QP, AH or MR until the posted UD and UC sends that use it have left.
 *
 * Hardware sends a burst in less time than it takes to destroy anything, so programs such as mckey
 * post unsignalled sends and clean up at once. Here those sends may still wait for a cable's
 * congestion window, for credit or for a CPU.
 *
 * The rings are read without the engine lock. Their contents decide only how long their own program
 * waits.
 */
#include <linux/delay.h>

#include "verbs/objects.h"

/* Counts from a QP's last doorbell, so it also limits the exit of a process with many QPs. */
#define SEND_TIMEOUT	HZ

/* Tells whether @wqe uses the object that has @number. */
typedef bool (*wqe_test)(const struct softib_qp *qp, const struct softib_send_wqe *wqe, u32 number);

static bool uses_qp(const struct softib_qp *qp, const struct softib_send_wqe *wqe, u32 qpn)
{
	return qp->number == qpn;
}

static bool uses_ah(const struct softib_qp *qp, const struct softib_send_wqe *wqe, u32 ah_number)
{
	return qp->type == IB_QPT_UD && READ_ONCE(wqe->ud.ah_number) == ah_number;
}

static bool uses_mr(const struct softib_qp *qp, const struct softib_send_wqe *wqe, u32 lkey)
{
	u32 count = min_t(u32, READ_ONCE(wqe->count), qp->sq.max_sge);

	return !(READ_ONCE(wqe->flags) & SOFTIB_SEND_INLINE) &&
	       softib_sge_has_key((const void *)(wqe + 1), count, lkey);
}

static void await_wqes(const struct softib_qp *qp, wqe_test uses, u32 number,
		       unsigned long deadline)
{
	const struct softib_ring *ring = &qp->sq.ring;
	u32 oldest = READ_ONCE(ring->header->consumer);
	u32 count = softib_ring_posted(ring, oldest, oldest);

	while (count && !uses(qp, softib_ring_entry(ring, oldest + count - 1), number))
		count--;
	while (READ_ONCE(ring->header->consumer) - oldest < count && time_before(jiffies, deadline))
		usleep_range(100, 1000);
}

static void await_qps(struct ib_pd *ibpd, wqe_test uses, u32 number)
{
	struct softib_ib_pd *pd = softib_ib_pd_of(ibpd);
	unsigned long start = jiffies;
	struct softib_ib_qp *qp;

	mutex_lock(&pd->lock);
	list_for_each_entry(qp, &pd->unreliable_qps, pd_node) {
		unsigned long rung = READ_ONCE(qp->doorbell_at);
		unsigned long deadline = (time_before(rung, start) ? rung : start) + SEND_TIMEOUT;

		if (time_before(jiffies, deadline))
			await_wqes(&qp->qp, uses, number, deadline);
		cond_resched();
	}
	mutex_unlock(&pd->lock);
}

void softib_await_sends_of_ah(struct ib_ah *ibah)
{
	await_qps(ibah->pd, uses_ah, softib_ah_of(ibah)->number);
}

void softib_await_sends_of_mr(struct ib_mr *ibmr)
{
	await_qps(ibmr->pd, uses_mr, ibmr->lkey);
}

/* Strict mode exists to expose such programs, so nothing waits for its QPs. */
static bool is_awaited(const struct softib_ib_qp *qp)
{
	return qp->is_user && !softib_qp_is_reliable(&qp->qp) && !qp->qp.sq.is_strict;
}

void softib_track_sends(struct softib_ib_qp *qp)
{
	struct softib_ib_pd *pd;

	if (!is_awaited(qp))
		return;
	pd = softib_ib_pd_of(qp->ibqp.pd);
	qp->doorbell_at = jiffies - SEND_TIMEOUT;
	mutex_lock(&pd->lock);
	list_add(&qp->pd_node, &pd->unreliable_qps);
	mutex_unlock(&pd->lock);
}

void softib_await_sends_of_qp(struct softib_ib_qp *qp)
{
	struct softib_ib_pd *pd;

	if (!is_awaited(qp))
		return;
	await_wqes(&qp->qp, uses_qp, qp->qp.number, READ_ONCE(qp->doorbell_at) + SEND_TIMEOUT);
	pd = softib_ib_pd_of(qp->ibqp.pd);
	mutex_lock(&pd->lock);
	list_del(&qp->pd_node);
	mutex_unlock(&pd->lock);
}
