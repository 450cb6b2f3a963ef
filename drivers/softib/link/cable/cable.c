// SPDX-License-Identifier: GPL-2.0
/* Plugs and unplugs a cable over Ethernet or UDP, and defines its link operations. */
#include "link/cable/cable.h"

/*
 * Each VL's receive buffer covers a round trip of the path. A switch's, of 2 MiB, takes memory and
 * adds delay when it fills. An HCA queues nothing, so it offers 16 MiB.
 */
#define SWITCH_LANE_BLOCKS	32768
#define HCA_LANE_BLOCKS		262144

void softib_cable_set_pairing(struct softib_cable *cable, u32 fabric, u64 pinned_guid)
{
	bool keeps_peer = softib_cable_is_up(cable) && fabric == cable->fabric &&
			  (!pinned_guid || pinned_guid == cable->peer.identity.guid);

	if (fabric != cable->fabric)
		memset(&cable->election, 0, sizeof(cable->election));
	cable->fabric = fabric;
	cable->pinned_guid = pinned_guid;
	cable->hint.until = 0;
	/* The probe tells the peer whether this end is pinned. */
	cable->prober.probe_due = true;
	softib_task_schedule(&cable->port->tx.task);
	if (keeps_peer)
		return;
	softib_port_retrain(cable->port, "link is down: the port is to have another peer");
	cable->training.reserved_until = 0;
}

void softib_cable_unplug(struct softib_cable *cable)
{
	softib_port_retrain(cable->port, "link is down: the cable is being removed");
	list_del(&cable->siblings);
	softib_task_cancel(&cable->receiver);
	cable->port->link = NULL;
}

static void cable_initialize(struct softib_link *link)
{
	softib_cable_of(link)->framer.initialize_due = true;
}

static void cable_retrain(struct softib_link *link, const char *why)
{
	softib_cable_down(softib_cable_of(link), why);
}

static void cable_write_frame(struct softib_link *link, const struct kvec *bytes,
			      const struct softib_carrier_addr *to)
{
	struct softib_cable *cable = softib_cable_of(link);
	struct softib_frame *frame = softib_cable_alloc(cable, bytes->iov_len);

	if (!frame)
		return;
	memcpy(frame->data, bytes->iov_base, bytes->iov_len);
	cable->carrier->ops->send(cable->carrier, frame, to);
}

static const struct softib_link_ops cable_ops = {
	.transmit = softib_cable_transmit,
	.initialize = cable_initialize,
	.retrain = cable_retrain,
	.reserve = softib_framer_reserve,
	.write = softib_framer_write,
	.write_frame = cable_write_frame,
	.write_drop_report = softib_drop_frame_write,
	.delay = softib_retry_delay,
};

void softib_cable_plug(struct softib_cable *cable, struct softib_port *port,
		       struct softib_carrier *carrier)
{
	cable->link.ops = &cable_ops;
	cable->port = port;
	cable->carrier = carrier;
	INIT_LIST_HEAD(&cable->siblings);
	port->link = &cable->link;
	port->lanes.buffer_blocks =
		port->node_type == SOFTIB_NODE_HCA ? HCA_LANE_BLOCKS : SWITCH_LANE_BLOCKS;
	softib_training_restart(cable);
	softib_task_init(&cable->receiver, port->engine, softib_cable_receive);
	softib_task_schedule(&cable->receiver);
}
