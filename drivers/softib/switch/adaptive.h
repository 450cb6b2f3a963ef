/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adaptive routing. The SM gives a switch one port for each LID. An adaptive switch finds the other
 * paths of the same length by following the tables of the switches that its memory cables lead to
 * (paths.c), and moves a flow to one of them if its own is congested or has failed (adaptive.c).
 */
#ifndef SOFTIB_SWITCH_ADAPTIVE_H
#define SOFTIB_SWITCH_ADAPTIVE_H

#include "switch/switch.h"

/* A flow whose path crosses more switches stays on the SM's route. */
#define SOFTIB_MAX_PATH		12

/*
 * The egress port at each switch on a flow's way. The last one is the same for all paths of the
 * flow: it leads to the destination, or out of this engine.
 */
struct softib_switch_path {
	u8 hops;
	struct softib_switch_port *egress[SOFTIB_MAX_PATH];
};

/*
 * Returns the egress port for @packet, for which the forwarding table has the external port
 * @listed. Returns zero if the packet has been held back, or dropped for want of a buffer.
 */
u8 softib_adaptive_route(struct softib_switch_port *ingress, u8 listed,
			 const struct softib_packet *packet);
/* Returns the port by which @flow leaves @sw now, and stores whether packets of it are held. */
u8 softib_adaptive_port(const struct softib_switch *sw, u64 flow, bool *is_held);
/* Drops the held packets, and frees the state of adaptive routing. */
void softib_adaptive_stop(struct softib_switch *sw);

/*
 * Returns a better egress port than @port for the flow of @packet, which has sent @rate bits a
 * second, or else @port. Congestion counts only if @may_balance.
 */
u8 softib_paths_choose(struct softib_switch_port *ingress, const struct softib_packet *packet,
		       u8 port, u64 rate, bool may_balance);
/* Returns true if a packet of @flow may still be on the path that starts at @egress. */
bool softib_paths_carry(struct softib_switch_port *egress, u64 flow);

/* Updates @meter, if its period has ended, from the total of @bytes that have been sent. */
static inline void softib_meter_update(struct softib_meter *meter, u64 bytes, u64 now)
{
	u64 elapsed = now - meter->since;

	if (elapsed < SOFTIB_METER_PERIOD)
		return;
	meter->rate = div64_u64(8 * (bytes - meter->bytes), div_u64(elapsed, NSEC_PER_MSEC)) *
		      MSEC_PER_SEC;
	meter->bytes = bytes;
	meter->since = now;
}

#endif
