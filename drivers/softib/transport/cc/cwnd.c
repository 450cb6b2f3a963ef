// SPDX-License-Identifier: GPL-2.0
/*
 * Ethernet drops packets, and each drop costs all that was sent after it. So on
 * RoCE a requester keeps little in flight after a loss. Nor does it wait out RC's
 * timeout for a lost tail: it goes back early, which costs it no retry.
 */
#include <linux/minmax.h>
#include <linux/time64.h>

#include "transport/rc/rc.h"

#define LOSSLESS_WINDOW	1024
#define FIRST_WINDOW	64
#define MIN_WINDOW	16
#define MAX_WINDOW	512
#define FIRST_TRIP	(4 * NSEC_PER_MSEC)
#define MAX_TRIP	NSEC_PER_SEC
/* A busy host is late by this much with no loss at all. */
#define RESEND_MARGIN	(2 * NSEC_PER_MSEC)
#define MAX_BACKOFF	16

void softib_window_init(struct softib_qp *qp)
{
	qp->window = (struct softib_window){
		.size = softib_qp_may_lose(qp) ? FIRST_WINDOW : LOSSLESS_WINDOW,
		.threshold = MAX_WINDOW,
		.round_trip = FIRST_TRIP,
	};
}

void softib_window_note_asking(struct softib_qp *qp)
{
	if (qp->window.timed_since)
		return;
	qp->window.timed_psn = qp->requester.next_psn;
	qp->window.timed_since = softib_qp_now(qp);
}

void softib_window_note_progress(struct softib_qp *qp, u32 psn)
{
	struct softib_window *window = &qp->window;
	u32 packets = min_t(u32, psn - qp->requester.acked_psn, window->size);

	window->backoff = 0;
	if (window->timed_since && !softib_before(psn, window->timed_psn)) {
		u32 trip = min_t(u64, softib_qp_now(qp) - window->timed_since, MAX_TRIP);

		window->round_trip += trip / 4 - window->round_trip / 4;
		window->timed_since = 0;
	}

	window->growth += packets;
	if (window->size < window->threshold) {
		window->size = min(window->size + packets, window->threshold);
		window->growth = 0;
	} else if (window->growth >= window->size) {
		window->size = min_t(u32, window->size + 2, MAX_WINDOW);
		window->growth = 0;
	}
}

void softib_window_note_loss(struct softib_qp *qp)
{
	struct softib_window *window = &qp->window;

	window->threshold = max_t(u32, window->size / 2, MIN_WINDOW);
	window->size = window->threshold;
}

u64 softib_window_resend_delay(const struct softib_qp *qp)
{
	return (2ULL * qp->window.round_trip + RESEND_MARGIN) << qp->window.backoff;
}

/* Perhaps nothing is lost and the peer is only slow, so little is sent again. */
void softib_window_note_silence(struct softib_qp *qp)
{
	struct softib_window *window = &qp->window;

	if (!window->backoff)
		window->threshold = max_t(u32, window->size / 4 * 3, MIN_WINDOW);
	window->size = MIN_WINDOW;
	window->backoff = min(window->backoff + 1, MAX_BACKOFF);
}
