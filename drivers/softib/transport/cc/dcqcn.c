// SPDX-License-Identifier: GPL-2.0
/*
 * DCQCN congestion control for RoCE, with periods long enough for software timers. The receiver
 * answers ECN-marked packets with CNPs. A CNP cuts the sender's rate, by up to half if CNPs are
 * frequent. In each period without a CNP the rate then recovers half of its distance to a target.
 * The target is the rate before the cut, and rises after FAST_RECOVERY periods.
 */
#include <linux/minmax.h>

#include "transport/cc/cc.h"

#define PERIODS_A_SECOND	500
#define PERIOD			(NSEC_PER_SEC / PERIODS_A_SECOND)
#define CNP_INTERVAL		(PERIOD / 4)
#define ALPHA_ONE		1024
#define ALPHA_GAIN		16
#define MIN_RATE		1000000
#define RATE_STEP		1000000
#define FAST_RECOVERY		5	/* periods */
#define FULL_RECOVERY		256	/* periods */

static void recover(struct softib_dcqcn *dcqcn)
{
	if (++dcqcn->periods_without_cnp == FULL_RECOVERY) {
		dcqcn->pace = (struct softib_pace){};
		return;
	}
	dcqcn->alpha -= dcqcn->alpha / ALPHA_GAIN;
	if (dcqcn->periods_without_cnp > FAST_RECOVERY)
		dcqcn->target += dcqcn->target / 64 + RATE_STEP;
	softib_pace_set(&dcqcn->pace, (dcqcn->pace.rate + dcqcn->target) / 2);
}

static void end_periods(struct softib_dcqcn *dcqcn, u64 now)
{
	u64 elapsed = now - dcqcn->period_ends + PERIOD;

	dcqcn->recent_rate =
		div64_u64(8ULL * dcqcn->period_bytes * NSEC_PER_SEC, elapsed);
	dcqcn->period_bytes = 0;
	for (; elapsed >= PERIOD && dcqcn->pace.rate; elapsed -= PERIOD)
		recover(dcqcn);
	dcqcn->period_ends = now + PERIOD;
}

void softib_dcqcn_charge(struct softib_qp *qp, u32 length)
{
	struct softib_dcqcn *dcqcn = &qp->dcqcn;
	u64 now = softib_qp_now(qp);

	if (now >= dcqcn->period_ends)
		end_periods(dcqcn, now);
	dcqcn->period_bytes += length;
	if (!dcqcn->pace.rate)
		return;
	softib_pace_charge(&dcqcn->pace, now, length);
	qp->throttle.held_until = max(qp->throttle.held_until, dcqcn->pace.free_at);
}

static u64 measured_rate(const struct softib_dcqcn *dcqcn)
{
	return max_t(u64, dcqcn->recent_rate,
		     8ULL * dcqcn->period_bytes * PERIODS_A_SECOND);
}

static void slow_down(struct softib_dcqcn *dcqcn, u64 now)
{
	u64 rate = measured_rate(dcqcn);

	if (dcqcn->pace.rate && now - dcqcn->cut_at < PERIOD)
		return;
	if (dcqcn->pace.rate)
		/*
		 * Start from at most twice the measured rate: a limit far above that would need
		 * many cuts to have an effect.
		 */
		rate = min(2 * rate, dcqcn->pace.rate);
	else
		dcqcn->alpha = ALPHA_ONE;
	dcqcn->target = max_t(u64, rate, MIN_RATE);
	rate -= rate * dcqcn->alpha / (2 * ALPHA_ONE);
	softib_pace_set(&dcqcn->pace, max_t(u64, rate, MIN_RATE));
	dcqcn->pace.free_at = max(dcqcn->pace.free_at, now);
	dcqcn->alpha += (ALPHA_ONE - dcqcn->alpha) / ALPHA_GAIN;
	dcqcn->periods_without_cnp = 0;
	dcqcn->cut_at = now;
	dcqcn->period_bytes = 0;
	dcqcn->period_ends = now + PERIOD;
}

bool softib_dcqcn_rcv(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_dcqcn *dcqcn = &qp->dcqcn;
	u64 now = softib_qp_now(qp);

	if (packet->opcode == SOFTIB_OPCODE_ROCE_CNP) {
		softib_qp_count(qp, SOFTIB_CNPS_RX);
		slow_down(dcqcn, now);
		return true;
	}
	if (softib_packet_ecn(packet) != SOFTIB_ECN_CONGESTED)
		return false;
	softib_qp_count(qp, SOFTIB_ECN_MARKS);
	if (now >= dcqcn->next_cnp_at) {
		dcqcn->next_cnp_at = now + CNP_INTERVAL;
		qp->becn_due = true;
		softib_task_schedule(&qp->task);
	}
	return false;
}

void softib_dcqcn_build_cnp(struct softib_qp *qp, struct softib_packet *packet)
{
	softib_qp_count(qp, SOFTIB_CNPS_TX);
	packet->opcode = SOFTIB_OPCODE_ROCE_CNP;
	packet->becn = true;
	packet->psn = 0;
	packet->cnp_filler = (struct softib_cnp_filler){};
}
