/* SPDX-License-Identifier: GPL-2.0 */
/* The round-trip time estimator of RFC 6298, for cables and for RC requesters. */
#ifndef SOFTIB_LINK_RTT_H
#define SOFTIB_LINK_RTT_H

#include <linux/kernel.h>
#include <linux/minmax.h>
#include <linux/time64.h>
#include <linux/types.h>

#define SOFTIB_MAX_RTT	(4ULL * NSEC_PER_SEC)

/* Both are in nanoseconds, and zero until the first sample. */
struct softib_rtt {
	u32 srtt;
	u32 rttvar;
};

static inline bool softib_rtt_is_known(const struct softib_rtt *rtt)
{
	return rtt->srtt;
}

static inline void softib_rtt_add(struct softib_rtt *rtt, u64 elapsed)
{
	u32 sample = clamp_t(u64, elapsed, 8, SOFTIB_MAX_RTT);
	u32 error = sample > rtt->srtt ? sample - rtt->srtt : rtt->srtt - sample;

	if (!softib_rtt_is_known(rtt)) {
		rtt->srtt = sample;
		rtt->rttvar = sample / 2;
		return;
	}
	rtt->rttvar += error / 4 - rtt->rttvar / 4;
	rtt->srtt += sample / 8 - rtt->srtt / 8;
}

/* Returns a time that few round trips exceed: RFC 6298's RTO, without its minimum. */
static inline u64 softib_rtt_bound(const struct softib_rtt *rtt)
{
	return rtt->srtt + 4ULL * rtt->rttvar;
}

#endif
