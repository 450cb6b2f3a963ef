// SPDX-License-Identifier: GPL-2.0
/*
 * A cable's congestion window is CUBIC's (RFC 9438), so it shares a bottleneck as Linux's TCP does.
 * As in TCP Veno, a loss counts as random, and leaves the window alone, while the round trip shows
 * no standing queue. A queue that is too short to show in the round trip, or a policer, is detected
 * by a loss rate above 2%, the threshold of BBRv2.
 */
#include <linux/math64.h>

#include "link/cable/cubic.h"
#include "link/cable/frame.h"

#define INITIAL_CWND	10
#define MIN_CWND	4
#define FRACTION_BITS	10
/* The growth in each round trip that matches Reno's share, given a reduction to 0.7. */
#define RENO_ALPHA	((53 << FRACTION_BITS) / 100)
/* The function is 0.4 t^3, with t in seconds. This is 1 / 0.4, for t in milliseconds. */
#define CUBE_DIVISOR	2500000000U
#define MAX_CUBE_MS	30000

/* A larger window only lengthens a queue that already holds as much as the path. */
#define AMPLE_CWND	1024
/* Slow start ends at this queueing delay, which is half of a subnet manager's timeout. */
#define SLOW_START_DELAY	(100 * NSEC_PER_MSEC)
/* The window stops growing at this one, far enough from the time that takes a link down. */
#define MAX_DELAY	NSEC_PER_SEC
/* Busy hosts queue frames for this long, without any congestion. */
#define HOST_DELAY	(2 * NSEC_PER_MSEC)
/* After so many losses without a queue, the path is known to be lossy, and this delay applies. */
#define LOSSY_EVIDENCE	8
#define LOSSY_DELAY	(16 * NSEC_PER_MSEC)
/* One random loss is tolerated for so many deliveries, and so many in a row. */
#define LOSS_COST	50
#define MAX_TOLERANCE	(10 * LOSS_COST)

#define MIN_RTT_PERIOD	(30ULL * NSEC_PER_SEC)
#define RATE_PERIOD	(4 * NSEC_PER_MSEC)
#define IDLE_TIME	(500 * NSEC_PER_MSEC)

static void filter_add(struct softib_min_filter *filter, u64 now, u64 period, u32 sample)
{
	if (now >= filter->ends) {
		filter->previous = filter->present;
		filter->present = 0;
		filter->ends = now + period;
	}
	filter->present = min_not_zero(filter->present, sample);
}

static u32 filter_get(const struct softib_min_filter *filter)
{
	return min_not_zero(filter->present, filter->previous);
}

static u32 queueing_delay(const struct softib_cubic *cubic)
{
	u32 base = filter_get(&cubic->min_rtt);

	return max(filter_get(&cubic->round_rtt), base) - base;
}

/*
 * Pacing spreads the window over the path's own round trip, with Linux's gains of 2 and 1.2. Where
 * a queue makes the round trip longer, the acks space the frames.
 */
static void set_cwnd(struct softib_cubic *cubic, u32 cwnd)
{
	cubic->cwnd = clamp_t(u32, cwnd, MIN_CWND, SOFTIB_MAX_UNACKED);
	cubic->frame_time = filter_get(&cubic->min_rtt) /
			    (cubic->cwnd * (softib_cubic_in_slow_start(cubic) ? 10 : 6) / 5);
}

void softib_cubic_init(struct softib_cubic *cubic)
{
	*cubic = (struct softib_cubic){
		.cwnd = INITIAL_CWND,
		.ssthresh = U32_MAX,
		.tolerance = MAX_TOLERANCE,
	};
}

/* The path may have changed during the pause, so its round trip is measured anew too. */
void softib_cubic_resume(struct softib_cubic *cubic, u64 now)
{
	struct softib_rtt rtt = cubic->rtt;

	if (now - cubic->sent_at < IDLE_TIME + rtt.srtt)
		return;
	softib_cubic_init(cubic);
	cubic->rtt = rtt;
}

void softib_cubic_add_rtt(struct softib_cubic *cubic, u64 now, u64 sample)
{
	u32 bounded = clamp_t(u64, sample, 1, SOFTIB_MAX_RTT);

	if (!filter_get(&cubic->min_rtt))
		cubic->rtt = (struct softib_rtt){};
	softib_rtt_add(&cubic->rtt, bounded);
	filter_add(&cubic->min_rtt, now, MIN_RTT_PERIOD, bounded);
	filter_add(&cubic->round_rtt, now, cubic->rtt.srtt / 2, bounded);
}

/* Returns the rise of the cubic function in @ms milliseconds from its plateau. */
static u32 cube(u32 ms)
{
	u64 t = min_t(u32, ms, MAX_CUBE_MS);

	return div_u64(t * t * t, CUBE_DIVISOR);
}

/* Starts the cubic function at the present window, with its plateau at @w_max. */
static void start_epoch(struct softib_cubic *cubic, u32 w_max)
{
	cubic->w_max = max(w_max, cubic->cwnd);
	cubic->elapsed = 0;
	cubic->k = 0;
	for (u32 step = BIT(14); step; step /= 2) {
		if (cube(cubic->k + step) < cubic->w_max - cubic->cwnd)
			cubic->k += step;
	}
}

/* Returns the window's growth in the next round trip, with FRACTION_BITS. */
static u32 growth(const struct softib_cubic *cubic)
{
	u32 t = div_u64(cubic->elapsed + cubic->rtt.srtt, NSEC_PER_MSEC);
	u32 target = t < cubic->k ? cubic->w_max - cube(cubic->k - t) :
				    cubic->w_max + cube(t - cubic->k);
	u32 rise = clamp_t(u32, target, cubic->cwnd, cubic->cwnd * 3 / 2) - cubic->cwnd;

	return max_t(u32, rise << FRACTION_BITS,
		     cubic->cwnd < cubic->w_max ? RENO_ALPHA : BIT(FRACTION_BITS));
}

static void grow(struct softib_cubic *cubic, u64 elapsed, u32 frames)
{
	u32 delay = queueing_delay(cubic);

	if (cubic->cwnd < AMPLE_CWND ? delay >= MAX_DELAY :
				       cubic->rtt.srtt >= 2ULL * filter_get(&cubic->min_rtt))
		return;
	if (softib_cubic_in_slow_start(cubic) && delay >= SLOW_START_DELAY) {
		cubic->ssthresh = cubic->cwnd;
		start_epoch(cubic, cubic->cwnd);
	}
	if (softib_cubic_in_slow_start(cubic)) {
		set_cwnd(cubic, cubic->cwnd + frames);
		return;
	}
	cubic->elapsed += min(elapsed, softib_rtt_bound(&cubic->rtt));
	cubic->fraction += div_u64((u64)growth(cubic) * frames, cubic->cwnd);
	set_cwnd(cubic, cubic->cwnd + (cubic->fraction >> FRACTION_BITS));
	cubic->fraction %= BIT(FRACTION_BITS);
}

static void measure_rate(struct softib_cubic *cubic, u64 now, u32 frames)
{
	cubic->delivered += frames;
	if (now - cubic->rate_since < RATE_PERIOD + cubic->rtt.srtt)
		return;
	cubic->rate = div64_u64((u64)cubic->delivered * NSEC_PER_MSEC, now - cubic->rate_since);
	cubic->delivered = 0;
	cubic->rate_since = now;
}

void softib_cubic_delivered(struct softib_cubic *cubic, u64 now, u32 frames, bool is_recovering)
{
	/* A window that is not used says nothing about the path, so it does not grow. */
	u32 limited = min(frames, cubic->limited);

	cubic->limited -= limited;
	cubic->tolerance = min_t(u32, cubic->tolerance + frames, MAX_TOLERANCE);
	measure_rate(cubic, now, frames);
	if (limited && !is_recovering)
		grow(cubic, now - cubic->acked_at, limited);
	cubic->acked_at = now;
}

static bool is_random_loss(struct softib_cubic *cubic)
{
	u32 delay = queueing_delay(cubic);

	if (cubic->tolerance < LOSS_COST) {
		cubic->tolerance = 0;
		cubic->random_losses = 0;
		return false;
	}
	cubic->tolerance -= LOSS_COST;
	if (delay >= HOST_DELAY + 2ULL * cubic->rtt.rttvar)
		return cubic->random_losses == LOSSY_EVIDENCE && delay < LOSSY_DELAY;
	cubic->random_losses = min(cubic->random_losses + 1, LOSSY_EVIDENCE);
	return true;
}

bool softib_cubic_lost(struct softib_cubic *cubic, u64 now, bool is_recovering)
{
	u32 cwnd = cubic->cwnd;

	if (is_random_loss(cubic) || is_recovering)
		return false;
	cubic->reduced_at = now;
	cubic->prior_cwnd = cwnd;
	cubic->prior_ssthresh = cubic->ssthresh;
	cubic->ssthresh = max_t(u32, cwnd * 7 / 10, MIN_CWND);
	set_cwnd(cubic, cubic->ssthresh);
	/* Fast convergence: a flow that is losing ground leaves more to the others. */
	start_epoch(cubic, cwnd < cubic->w_max ? cwnd * 17 / 20 : cwnd);
	return true;
}

void softib_cubic_undo(struct softib_cubic *cubic, u64 now)
{
	cubic->tolerance = MAX_TOLERANCE;
	if (cubic->prior_cwnd <= cubic->cwnd ||
	    now - cubic->reduced_at > 2 * softib_rtt_bound(&cubic->rtt))
		return;
	cubic->ssthresh = cubic->prior_ssthresh;
	set_cwnd(cubic, cubic->prior_cwnd);
	start_epoch(cubic, cubic->cwnd);
}
