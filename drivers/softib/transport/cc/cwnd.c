// SPDX-License-Identifier: GPL-2.0
/*
 * The congestion window of an RC requester on RoCE. Ethernet drops packets, and after a drop all
 * later packets must be sent again, so a loss shrinks the window. When the last packets are lost no
 * NAK comes, so a timer based on the RTT resends them before the ACK timeout, without using a
 * retry.
 */
#include <linux/minmax.h>
#include <linux/time64.h>

#include "transport/rc/rc.h"

#define LOSSLESS_CWND	4096
#define INITIAL_CWND	64
#define MIN_CWND	16
#define MAX_CWND	512
/*
 * Added to the resend timer. A busy host delays ACKs without any loss, so the margin is small only
 * for a while after a loss.
 */
#define LOSSY_MARGIN	(2 * NSEC_PER_MSEC)
#define LOSSLESS_MARGIN	(64 * NSEC_PER_MSEC)
#define LOSS_MEMORY	(10ULL * NSEC_PER_SEC)
#define MAX_BACKOFF	16

void softib_cwnd_init(struct softib_qp *qp)
{
	qp->cwnd = (struct softib_cwnd){
		.size = softib_qp_is_lossy(qp) ? INITIAL_CWND : LOSSLESS_CWND,
		.threshold = MAX_CWND,
	};
}

void softib_cwnd_note_progress(struct softib_qp *qp, u32 psn)
{
	struct softib_cwnd *cwnd = &qp->cwnd;
	u32 packets = min_t(u32, psn - qp->requester.unacked_psn, cwnd->size);

	cwnd->growth += packets;
	if (cwnd->size < cwnd->threshold) {
		cwnd->size = min(cwnd->size + packets, cwnd->threshold);
		cwnd->growth = 0;
	} else if (cwnd->growth >= cwnd->size) {
		cwnd->size = min_t(u32, cwnd->size + 2, MAX_CWND);
		cwnd->growth = 0;
	}
}

void softib_cwnd_note_loss(struct softib_qp *qp)
{
	struct softib_cwnd *cwnd = &qp->cwnd;

	cwnd->threshold = max_t(u32, cwnd->size / 2, MIN_CWND);
	cwnd->size = cwnd->threshold;
	cwnd->lossy_until = softib_qp_now(qp) + LOSS_MEMORY;
}

u64 softib_cwnd_resend_delay(const struct softib_qp *qp)
{
	const struct softib_rtt *rtt = &qp->requester.rtt;
	u64 margin = softib_qp_now(qp) < qp->cwnd.lossy_until ? LOSSY_MARGIN : LOSSLESS_MARGIN;

	if (!softib_rtt_is_known(rtt))
		return 0;
	return (max(softib_rtt_bound(rtt), 2ULL * rtt->srtt) + margin) << qp->cwnd.backoff;
}

/*
 * The resend timer has expired. The peer may only be slow, so resend with the smallest window, and
 * keep a higher threshold than after a certain loss.
 */
void softib_cwnd_note_timeout(struct softib_qp *qp)
{
	struct softib_cwnd *cwnd = &qp->cwnd;

	if (!cwnd->backoff)
		cwnd->threshold = max_t(u32, cwnd->size / 4 * 3, MIN_CWND);
	cwnd->size = MIN_CWND;
	cwnd->lossy_until = softib_qp_now(qp) + LOSS_MEMORY;
	cwnd->backoff = min(cwnd->backoff + 1, MAX_BACKOFF);
}
