/* SPDX-License-Identifier: GPL-2.0 */
/* The congestion control settings that a manager has made, and the log that it reads. */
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

/*
 * The FECN marking of one egress port of a switch. Port 0 holds the values that
 * SwitchCongestionSetting last set for all ports.
 */
struct softib_marking {
	u8 threshold;		/* zero: no marks */
	u8 least_blocks;	/* Packet_Size: smaller packets are not marked */
	u16 spacing;		/* Marking_Rate: packets left unmarked between two marks */
	u16 unmarked;
	bool marks_as_victim;	/* the port's bit in Victim_Mask */
	bool has_marked;	/* since the log was read */
};

/* How an HCA reacts to BECNs on one SL: an entry of CACongestionSetting. */
struct softib_ca_cong_entry {
	u16 timer;	/* CCTI_Timer */
	u8 increase;	/* CCTI_Increase */
	u8 trigger;	/* Trigger_Threshold */
	u8 ccti_min;	/* CCTI_Min */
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

/*
 * The congestion control state of an HCA's port, or of a switch. It is allocated when the first
 * congestion control MAD is served.
 */
struct softib_congestion_settings {
	u32 control_map;	/* as last set */
	bool is_by_sl;
	struct softib_ca_cong_entry entries[SOFTIB_SLS];
	u16 index_limit;	/* CCTI_Limit; if zero, BECNs have no effect */
	u16 table[SOFTIB_CCT_BLOCKS * SOFTIB_CCT_BLOCK];

	/* The log, newest event first. Reading it clears @event_count and @triggered_sls. */
	u16 event_count;
	u16 triggered_sls;
	struct softib_congestion_event events[SOFTIB_SWITCH_EVENTS];
};

/* Adds @event to the congestion log, in place of the oldest one. */
void softib_congestion_log(struct softib_congestion_settings *settings,
			   const struct softib_congestion_event *event);

static inline u32 softib_congestion_time(u64 now)
{
	return now >> SOFTIB_CC_TICK_SHIFT;
}

#endif
