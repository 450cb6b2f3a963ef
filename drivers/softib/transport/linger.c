// SPDX-License-Identifier: GPL-2.0
/*
 * A lone post rings the doorbell, and goes at once. A program that posts on
 * without waiting gets no doorbell: its posts pile up and share frames, and the
 * engine looks again at the next ACK, or after what a doorbell costs.
 */
#include <linux/minmax.h>
#include <linux/time64.h>

#include "transport/rc/rc.h"

#define BURST		4
#define MIN_LINGER	(20 * NSEC_PER_USEC)
#define MAX_LINGER	(2000 * NSEC_PER_USEC)

static bool has_seen_all_complete(const struct softib_send_queue *sq)
{
	const struct softib_request *last = softib_sq_request(sq, sq->started - 1);

	return softib_sq_is_idle(sq) && softib_sq_is_signalled(sq, last) &&
	       softib_cq_is_empty(sq->cq);
}

void softib_linger_note_request(struct softib_qp *qp)
{
	struct softib_linger *linger = &qp->linger;

	linger->burst = has_seen_all_complete(&qp->sq) ? 0 : min(linger->burst + 1, BURST);
	linger->ends = 0;
}

bool softib_linger(struct softib_qp *qp)
{
	struct softib_linger *linger = &qp->linger;
	u32 outstanding = qp->sq.started - qp->sq.completed;
	u64 now = softib_qp_now(qp);

	if (linger->burst < BURST && outstanding < BURST)
		return false;
	if (!linger->ends)
		linger->ends = now + clamp_t(u64, qp->task.engine->doorbell_time,
					     MIN_LINGER, MAX_LINGER);
	if (now >= linger->ends) {
		/* Otherwise the program may only be waiting for a completion. */
		if (!outstanding)
			linger->burst = 0;
		return false;
	}
	softib_ring_mute(&qp->sq.ring);
	softib_task_run_by(&qp->task, linger->ends);
	return true;
}
