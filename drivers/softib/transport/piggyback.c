// SPDX-License-Identifier: GPL-2.0
/*
 * On a wire an acknowledgment costs a whole frame, and delays the reply behind
 * it. So while a program answers each message at once, the ACK waits to share
 * that answer's frame. A timer that fires costs as much as a frame, so the limit
 * is generous, and each time that it is reached the program has more to prove.
 */
#include <linux/time64.h>

#include "transport/rc/rc.h"

#define MIN_STREAK	4
#define MAX_DOUBTS	8
#define HOLD_REPLIES	16ULL
#define MAX_REPLY_TIME	(1000 * NSEC_PER_USEC)
#define MAX_HOLD	(4000 * NSEC_PER_USEC)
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
	if (piggyback->streak < MIN_STREAK << piggyback->doubts || !crosses_wire(qp))
		return false;
	piggyback->held_until =
		now + min_t(u64, HOLD_REPLIES * piggyback->reply_time + HOLD_MARGIN, MAX_HOLD);
	softib_task_run_by(&qp->task, piggyback->held_until);
	if (list_empty(&qp->ack_holder))
		list_add_tail(&qp->ack_holder, &qp->hca->ack_holders);
	return true;
}

void softib_piggyback_note_reply(struct softib_qp *qp)
{
	struct softib_piggyback *piggyback = &qp->piggyback;
	u64 took = softib_qp_now(qp) - piggyback->received_at;

	piggyback->received_at = 0;
	if (took > MAX_REPLY_TIME) {
		piggyback->streak = 0;
		return;
	}
	piggyback->streak = min(piggyback->streak + 1, MIN_STREAK << MAX_DOUBTS);
	piggyback->reply_time = max_t(u32, took, piggyback->reply_time / 16 * 15);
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
	piggyback->doubts = piggyback->streak == MIN_STREAK << MAX_DOUBTS ?
			    0 : min(piggyback->doubts + 1, MAX_DOUBTS);
	piggyback->streak = 0;
	softib_piggyback_release(qp);
}

/*
 * Called before QP1 sends. A program may answer a message by connecting to its
 * sender, which listens only once that message has completed. So a MAD must not
 * overtake a held ACK.
 */
void softib_piggyback_release_all(struct softib_hca *hca)
{
	struct softib_qp *qp, *next;

	list_for_each_entry_safe(qp, next, &hca->ack_holders, ack_holder) {
		list_del_init(&qp->ack_holder);
		softib_qp_hurry(qp);
	}
}
