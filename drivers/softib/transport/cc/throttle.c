// SPDX-License-Identifier: GPL-2.0
/* Paces QPs and SLs by their ceilings, the path's static rate and the congestion control table. */
#include "transport/cc/cc.h"

/* The time to send one byte at 1 Mbit/s, in units of 2^-16 ns. */
#define BYTE_TIME_AT_MEGABIT	(8000U << SOFTIB_PACE_SHIFT)

void softib_qp_set_ceiling(struct softib_qp *qp, u64 ceiling)
{
	qp->throttle = (struct softib_throttle){ .index = qp->throttle.index };
	softib_pace_set(&qp->throttle.pace, ceiling);
	softib_task_schedule(&qp->task);
}

/*
 * Returns the time that @length bytes take at the static rate @code, or zero if that sets no limit.
 * A rate-limited cable models a slowed-down link of the port's full rate, so the static rate is
 * slowed by the same factor.
 */
static u64 static_rate_time(const struct softib_port *port, u8 code, u32 length)
{
	u32 reported = softib_link_rate(port->phys.width, port->phys.speed);
	u32 wanted = softib_static_rate(code);

	if (!port->qos.cable_rate || !wanted || wanted >= reported)
		return 0;
	return div_u64(div64_u64(8ULL * NSEC_PER_SEC * length, port->qos.cable_rate) *
		       port->phys.rates.full_rate, wanted);
}

/* Returns a packet's time plus the delay that the table @entry adds, or zero if it adds none. */
static u64 congested_time(const struct softib_port *port, u16 entry, u32 length)
{
	u64 byte_time = port->qos.pace.byte_time ?:
			BYTE_TIME_AT_MEGABIT / softib_link_rate(port->phys.width, port->phys.speed);
	u64 time = byte_time * length >> SOFTIB_PACE_SHIFT;
	u64 delay = (time >> FIELD_GET(SOFTIB_CCT_SHIFT, entry)) *
		    FIELD_GET(SOFTIB_CCT_MULTIPLIER, entry);

	return delay ? time + delay : 0;
}

void softib_throttle_charge(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_port *port = softib_qp_port(qp);
	const struct softib_congestion_settings *settings = softib_cc_settings_of(port);
	struct softib_pace *own = &qp->throttle.pace, *sl_pace = &port->qos.sl_paces[packet->sl];
	u64 own_time = max(softib_pace_time(own, packet->length),
			   static_rate_time(port, qp->path.static_rate, packet->length));
	u64 sl_time = softib_pace_time(sl_pace, packet->length);

	if (settings) {
		u64 *time = settings->is_by_sl ? &sl_time : &own_time;

		*time = max(*time, congested_time(port, softib_becn_delay(qp), packet->length));
	}
	softib_pace_trim(sl_pace, softib_qp_now(qp), SOFTIB_PACE_SLACK);
	sl_pace->free_at += sl_time;
	/* A QP may catch up on time spent on its send list, by up to SOFTIB_SEND_QUANTUM. */
	softib_pace_trim(own, softib_qp_now(qp),
			 SOFTIB_PACE_SLACK + own_time * (SOFTIB_SEND_QUANTUM / packet->length));
	own->free_at += own_time;
	qp->throttle.held_until = max(qp->throttle.held_until, own->free_at);
}
