// SPDX-License-Identifier: GPL-2.0
/* Plugs and unplugs a cable over Ethernet or UDP, and defines its link operations. */
#include "link/cable/cable.h"

/* Each VL's receive buffer is 2 MiB, to cover a round trip through two network stacks. */
#define LANE_BLOCKS	32768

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
};

void softib_cable_plug(struct softib_cable *cable, struct softib_port *port,
		       struct softib_carrier *carrier)
{
	cable->link.ops = &cable_ops;
	cable->port = port;
	cable->carrier = carrier;
	INIT_LIST_HEAD(&cable->siblings);
	port->link = &cable->link;
	port->lanes.buffer_blocks = LANE_BLOCKS;
	softib_training_restart(cable);
	softib_task_init(&cable->receiver, port->engine, softib_cable_receive);
	softib_task_schedule(&cable->receiver);
}
