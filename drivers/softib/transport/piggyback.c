// SPDX-License-Identifier: GPL-2.0
/*
 * On a wire an acknowledgment costs a whole frame, and delays the reply behind
 * it. So while a program answers each message at once, the ACK waits to share
 * that answer's frame: for about twice as long as answers have been taking.
 */
#include <linux/time64.h>

#include "transport/rc.h"

#define MIN_STREAK	4
#define MAX_REPLY_TIME	(1000 * NSEC_PER_USEC)
#define HOLD_MARGIN	(20 * NSEC_PER_USEC)

static bool crosses_wire(const struct softib_qp *qp)
{
	const struct softib_port *port = softib_qp_port(qp);

	return !port->peer && !softib_port_owns_lid(port, qp->path.dlid);
}

bool softib_piggyback_hold(struct softib_qp *qp)
{
	struct softib_piggyback *piggyback = &qp->piggyback;
	u64 now = softib_qp_now(qp);

	if (piggyback->received_at || !softib_sq_is_idle(&qp->sq))
		piggyback->streak = 0;
	piggyback->received_at = now;
	if (piggyback->streak < MIN_STREAK || !crosses_wire(qp))
		return false;
	piggyback->held_until = now + 2 * piggyback->reply_time + HOLD_MARGIN;
	softib_task_run_by(&qp->task, piggyback->held_until);
	return true;
}

void softib_piggyback_note_request(struct softib_qp *qp)
{
	struct softib_piggyback *piggyback = &qp->piggyback;
	u64 took = softib_qp_now(qp) - piggyback->received_at;

	if (!piggyback->received_at)
		return;
	piggyback->received_at = 0;
	if (took > MAX_REPLY_TIME) {
		piggyback->streak = 0;
		return;
	}
	piggyback->streak = min(piggyback->streak + 1, MIN_STREAK);
	piggyback->reply_time = max_t(u32, took, piggyback->reply_time / 16 * 15);
}

bool softib_piggyback_release(struct softib_qp *qp)
{
	if (qp->piggyback.held_until)
		qp->responder.ack_due = true;
	qp->piggyback.held_until = 0;
	return qp->responder.ack_due;
}

void softib_piggyback_check_timer(struct softib_qp *qp)
{
	struct softib_piggyback *piggyback = &qp->piggyback;

	if (!piggyback->held_until)
		return;
	if (softib_qp_now(qp) < piggyback->held_until) {
		softib_task_run_by(&qp->task, piggyback->held_until);
		return;
	}
	piggyback->streak = 0;
	softib_piggyback_release(qp);
}
