// SPDX-License-Identifier: GPL-2.0
/* Carries drop reports over a cable, in frames that are neither numbered nor resent. */
#include "link/framing.h"

void softib_drop_frame_flush(struct softib_cable *cable)
{
	struct softib_frame *frame = cable->drops;

	if (!frame)
		return;
	cable->drops = NULL;
	/* The last ACKs of a QP that has gone arrive before the report that it has. */
	softib_framer_flush(cable);
	softib_frame_seal(frame, SOFTIB_FRAME_DROPS, 0, softib_cable_token(cable));
	softib_cable_send(cable, frame, &cable->peer.station);
}

void softib_drop_frame_write(struct softib_cable *cable, const struct softib_drop_report *report)
{
	struct softib_drops *drops;

	if (!cable->drops) {
		cable->drops = softib_cable_alloc(cable, sizeof(*drops));
		if (!cable->drops)
			return;
		memset(cable->drops->data, 0, sizeof(*drops));
		cable->drop_count = 0;
		softib_task_schedule(&cable->port->transmitter);
	}
	drops = (struct softib_drops *)cable->drops->data;
	drops->entries[cable->drop_count++] = (struct softib_drop_entry){
		.slid = cpu_to_be16(report->slid),
		.dlid = cpu_to_be16(report->dlid),
		.dest_qpn = cpu_to_be32(report->dest_qpn),
		.psn = cpu_to_be32(report->psn),
		.hops = report->hops,
	};
	if (cable->drop_count == SOFTIB_DROPS_PER_FRAME)
		softib_drop_frame_flush(cable);
}

void softib_drop_frame_read(struct softib_cable *cable, const struct softib_drops *drops)
{
	for (int i = 0; i < SOFTIB_DROPS_PER_FRAME && drops->entries[i].hops; i++) {
		const struct softib_drop_entry *entry = &drops->entries[i];
		const struct softib_drop_report report = {
			.slid = be16_to_cpu(entry->slid),
			.dlid = be16_to_cpu(entry->dlid),
			.dest_qpn = be32_to_cpu(entry->dest_qpn),
			.psn = be32_to_cpu(entry->psn) & SOFTIB_24_BITS,
			.hops = entry->hops,
		};

		softib_port_receive_drop_report(cable->port, &report);
	}
}

void softib_drop_frame_reset(struct softib_cable *cable)
{
	if (cable->drops)
		softib_cable_free(cable, cable->drops);
	cable->drops = NULL;
}
