/* SPDX-License-Identifier: GPL-2.0 */
/* A cable's congestion control: see cubic.c. Windows count frames, and times are in nanoseconds. */
#ifndef SOFTIB_CABLE_CUBIC_H
#define SOFTIB_CABLE_CUBIC_H

#include "link/rtt.h"

/* The lowest sample of the present period and the one before. Zero stands for no sample. */
struct softib_min_filter {
	u32 present;
	u32 previous;
	u64 ends;
};

struct softib_cubic {
	u32 cwnd;
	u32 fraction;		/* of a frame, by which @cwnd has grown further */
	u32 ssthresh;
	u32 w_max;		/* where the cubic function has its plateau */
	u32 k;			/* when it reaches @w_max, in milliseconds */
	u64 elapsed;		/* the time along the cubic function */
	u64 acked_at;
	u32 limited;		/* frames still in flight that were sent into a full window */

	u32 tolerance;		/* for random loss: deliveries add to it, and losses use it up */
	u8 random_losses;	/* since @tolerance last ran out */
	u64 reduced_at;		/* this and the next two are for undoing the last reduction */
	u32 prior_cwnd;
	u32 prior_ssthresh;

	struct softib_rtt rtt;
	struct softib_min_filter min_rtt;	/* of the path with empty queues */
	struct softib_min_filter round_rtt;	/* of the last round trip or two */

	u64 sent_at;
	u64 next_send;		/* pacing */
	u32 frame_time;

	u32 rate;		/* frames delivered in a millisecond */
	u32 delivered;		/* since @rate_since */
	u64 rate_since;
};

void softib_cubic_init(struct softib_cubic *cubic);
/* Called before a frame is sent with none in flight. After a long pause, slow start begins anew. */
void softib_cubic_resume(struct softib_cubic *cubic, u64 now);
void softib_cubic_add_rtt(struct softib_cubic *cubic, u64 now, u64 sample);
/* @frames have been acknowledged. The window does not grow while @is_recovering. */
void softib_cubic_delivered(struct softib_cubic *cubic, u64 now, u32 frames, bool is_recovering);
/*
 * A frame is lost. @is_recovering: it was sent before the last reduction. Returns true if the
 * window has been reduced.
 */
bool softib_cubic_lost(struct softib_cubic *cubic, u64 now, bool is_recovering);
/* Frames have turned out to be late, and not lost. Undoes a reduction that they may have caused. */
void softib_cubic_undo(struct softib_cubic *cubic, u64 now);

/* A burst may use this much time that pacing has left unused. */
#define SOFTIB_CUBIC_SLACK	NSEC_PER_MSEC

static inline bool softib_cubic_in_slow_start(const struct softib_cubic *cubic)
{
	return cubic->cwnd < cubic->ssthresh;
}

/* A frame has been sent. @in_flight includes it. */
static inline void softib_cubic_sent(struct softib_cubic *cubic, u64 now, u32 in_flight)
{
	/* As in Linux's TCP, slow start goes on while half of the window is in use. */
	if (2 * in_flight >= cubic->cwnd && softib_cubic_in_slow_start(cubic))
		cubic->limited = in_flight;
	cubic->sent_at = now;
	if (cubic->next_send + SOFTIB_CUBIC_SLACK < now)
		cubic->next_send = now - SOFTIB_CUBIC_SLACK;
	cubic->next_send += cubic->frame_time;
}

#endif
