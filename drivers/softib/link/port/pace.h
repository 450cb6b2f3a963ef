/* SPDX-License-Identifier: GPL-2.0 */
/* Pacing: limits a sender to a rate, by tracking the time at which it may next send. */
#ifndef SOFTIB_PORT_PACE_H
#define SOFTIB_PORT_PACE_H

#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/time64.h>
#include <linux/types.h>

#define SOFTIB_PACE_SHIFT	16
/* Timers fire late, so a sender may make up for this much unused time in a burst. */
#define SOFTIB_PACE_SLACK	(4 * NSEC_PER_MSEC)

struct softib_pace {
	u64 rate;		/* bits a second; zero if unpaced */
	u64 byte_time;		/* the time that one byte takes, in units of 2^-16 ns */
	u64 free_at;
};

/* Returns the rate in Mbit/s of a link of this @width and @speed (enum softib_speed). */
u32 softib_link_rate(u8 width, u8 speed);
/*
 * Returns the rate in Mbit/s of a static rate code (enum ib_rate). Returns zero for
 * IB_RATE_PORT_CURRENT and for an unknown code.
 */
u32 softib_static_rate(u8 code);

static inline void softib_pace_set(struct softib_pace *pace, u64 rate)
{
	pace->rate = rate;
	pace->byte_time = rate ? div64_u64(8ULL * NSEC_PER_SEC << SOFTIB_PACE_SHIFT, rate) : 0;
}

static inline u64 softib_pace_time(const struct softib_pace *pace, u32 length)
{
	return pace->byte_time * length >> SOFTIB_PACE_SHIFT;
}

/* Limits the unused time that a sender has saved up to @slack. */
static inline void softib_pace_trim(struct softib_pace *pace, u64 now, u64 slack)
{
	if (pace->free_at + slack < now)
		pace->free_at = now - slack;
}

static inline void softib_pace_charge(struct softib_pace *pace, u64 now, u32 length)
{
	softib_pace_trim(pace, now, SOFTIB_PACE_SLACK);
	pace->free_at += softib_pace_time(pace, length);
}

#endif
