// SPDX-License-Identifier: GPL-2.0
/*
 * A responder that owes READ responses may wait behind other QPs for longer than its peer's ACK
 * timer runs. On InfiniBand it then repeats its last ACK, ahead of them all. Each such keepalive
 * doubles the time to the next, so that keepalives cannot fill a link.
 *
 * rxe fails a QP that gets an ACK in the middle of a READ response. So on RoCE none is sent.
 * Instead every turn ends after one packet, and each responder soon gets to make progress.
 */
#include "transport/rc/rc.h"

/* A quarter of the shortest time that a requester waits without knowing why. */
#define INTERVAL	(32 * NSEC_PER_MSEC)

void softib_keepalive_restart(struct softib_qp *qp)
{
	qp->keepalive.silent_since = softib_qp_now(qp);
	qp->keepalive.due = softib_qp_now(qp) + INTERVAL;
	softib_task_run_by(&qp->task, qp->keepalive.due);
}

void softib_keepalive_check_timer(struct softib_qp *qp)
{
	struct softib_keepalive *keepalive = &qp->keepalive;
	u64 now = softib_qp_now(qp);

	if (!qp->responder.read_count)
		return;
	if (now >= keepalive->due && softib_qp_port(qp)->is_roce) {
		keepalive->due = now + INTERVAL;
		/* A QP that its own rate holds back gains nothing from others' short turns. */
		if (!list_empty(&qp->sender))
			qp->port->short_turns_until = now + 2 * INTERVAL;
	} else if (now >= keepalive->due) {
		keepalive->due = now + (now - keepalive->silent_since);
		softib_sender_queue_keepalive(qp);
	}
	softib_task_run_by(&qp->task, keepalive->due);
}
