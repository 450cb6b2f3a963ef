/* SPDX-License-Identifier: GPL-2.0 */
/* What a congestion manager has set, and the log that it reads. */
#ifndef SOFTIB_MGMT_CONGESTION_H
#define SOFTIB_MGMT_CONGESTION_H

#include "wire/packet.h"

#define SOFTIB_CCT_BLOCK	64
#define SOFTIB_CCT_BLOCKS	2
#define SOFTIB_CCT_SHIFT	GENMASK(15, 14)
#define SOFTIB_CCT_MULTIPLIER	GENMASK(13, 0)
#define SOFTIB_THRESHOLD_STEPS	16
/* Timers and timestamps count in 1.024 us. */
#define SOFTIB_CC_TICK_SHIFT	10
#define SOFTIB_PORT_MASK_LEN	32
#define SOFTIB_SWITCH_EVENTS	15
#define SOFTIB_HCA_EVENTS	13

/* Of one exit of a switch. Port 0 keeps what was last set for all of them. */
struct softib_marking {
	u8 threshold;		/* zero: no marks */
	u8 least_blocks;
	u16 spacing;		/* packets left unmarked between two marks */
	u16 unmarked;
	bool marks_as_victim;
	bool has_marked;	/* since the log was read */
};

/* How an HCA answers BECNs on one SL. */
struct softib_ca_cong_entry {
	u16 timer;
	u8 increase;
	u8 trigger;
	u8 least;
};

struct softib_congestion_event {
	u32 time;
	u32 local_qpn;		/* a switch logs neither QPs nor the service */
	u32 remote_qpn;
	u16 slid;
	u16 dlid;
	u8 sl;
	u8 service;
};

/* Of an HCA's port, or of a switch. It exists from a manager's first question on. */
struct softib_congestion_settings {
	u32 control_map;	/* as last set */
	bool is_by_sl;
	struct softib_ca_cong_entry entries[SOFTIB_SLS];
	u16 index_limit;	/* zero: BECNs have no effect */
	u16 table[SOFTIB_CCT_BLOCKS * SOFTIB_CCT_BLOCK];

	/* The count and the SLs are since the log was read. The newest event is first. */
	u16 event_count;
	u16 triggered_sls;
	struct softib_congestion_event events[SOFTIB_SWITCH_EVENTS];
};

void softib_congestion_log(struct softib_congestion_settings *settings,
			   const struct softib_congestion_event *event);

static inline u32 softib_congestion_time(u64 now)
{
	return now >> SOFTIB_CC_TICK_SHIFT;
}

#endif
