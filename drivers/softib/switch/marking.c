// SPDX-License-Identifier: GPL-2.0
/* Congestion marking: sets FECN on packets that leave a long egress queue. */
#include "switch/switch.h"

/*
 * True if the queue behind @buf exceeds the threshold. A VL that ran out of credit while @buf
 * waited is a victim of congestion further on, not its root, and marks only if the port is in the
 * Victim_Mask.
 */
static bool is_congested(const struct softib_marking *marking,
			 const struct softib_egress_lane *lane, const struct softib_rx_buf *buf,
			 u64 since)
{
	u32 step = buf->lanes->buffer_blocks / SOFTIB_THRESHOLD_STEPS;

	return lane->blocks - softib_blocks(buf->packet.length) >
	       (SOFTIB_THRESHOLD_STEPS - marking->threshold) * step &&
	       (lane->starved_at < since || marking->marks_as_victim);
}

void softib_egress_mark(struct softib_switch_port *egress, u8 vl, const struct softib_rx_buf *buf,
			u64 since)
{
	struct softib_marking *marking = &softib_switch_managed(egress)->marking;
	struct softib_packet *packet = &egress->sw->outgoing;
	struct softib_congestion_event event;

	/* SMPs, and packets smaller than Packet_Size, are never marked. */
	if (vl == SOFTIB_VL15 || softib_blocks(packet->length) < marking->least_blocks ||
	    !is_congested(marking, &egress->lanes[vl], buf, since))
		return;
	/* Marking_Rate is the number of eligible packets left unmarked between two marks. */
	if (marking->unmarked < marking->spacing) {
		marking->unmarked++;
		return;
	}
	packet->fecn = true;
	marking->unmarked = 0;
	marking->has_marked = true;
	softib_count(&egress->port, SOFTIB_FECNS_SET);
	event = (struct softib_congestion_event){
		.time = softib_congestion_time(egress->port.engine->now),
		.slid = packet->slid,
		.dlid = packet->dlid,
		.sl = packet->sl,
	};
	softib_congestion_log(egress->sw->node.port0->congestion, &event);
}
