/* SPDX-License-Identifier: GPL-2.0 */
/* A channel adapter: its ports, its tables, and whose turn it is to send. */
#ifndef SOFTIB_TRANSPORT_HCA_H
#define SOFTIB_TRANSPORT_HCA_H

#include "link/port.h"
#include "transport/memory.h"
#include "transport/path.h"

/* After the port's own lanes: packets to its own LID. */
#define SOFTIB_LANE_LOOPBACK	(SOFTIB_LANE_DISCARD + 1)
#define SOFTIB_HCA_LANES	(SOFTIB_LANE_LOOPBACK + 1)

struct softib_hca;
struct softib_qp;

/* Called by the engine's owner. */
struct softib_hca_ops {
	void (*qp_event)(struct softib_qp *qp, enum ib_event_type type);
	void (*port_event)(struct softib_hca *hca, u8 port_number,
			   enum ib_event_type type);
	void (*report)(struct softib_hca *hca, u8 port_number, const char *text);
};

struct softib_hca_port {
	struct softib_port port;
	struct softib_hca *hca;
	struct softib_qp *special[2];		/* QP0 and QP1 */
	struct list_head senders[SOFTIB_HCA_LANES];
	struct softib_task loopback;
};

struct softib_hca {
	const struct softib_hca_ops *ops;
	struct softib_engine *engine;
	struct softib_hca_port *ports;		/* port n is ports[n - 1] */
	u8 port_count;

	struct xarray qps;
	u32 qp_count;
	u32 next_qpn;
	struct softib_keys keys;
	struct softib_ahs ahs;

	/* One packet is under way at a time in each direction. */
	struct softib_qp *sender;
	struct softib_packet outgoing;
	struct softib_spans gather;
	struct softib_spans scatter;
};

/* @hca is zeroed. Each port then needs softib_hca_port_init(). */
void softib_hca_init(struct softib_hca *hca, const struct softib_hca_ops *ops,
		     struct softib_engine *engine, struct softib_hca_port *ports,
		     u8 port_count);
void softib_hca_port_init(struct softib_hca *hca, u8 number, u64 guid);
/* No QP, region, handle or link is left. */
void softib_hca_destroy(struct softib_hca *hca);

/* The rest is for this room alone. */

/* Queues @qp on the lane of its next packet, if it has one. */
void softib_sender_wake(struct softib_qp *qp);
struct softib_packet *softib_sender_pull(struct softib_port *port, u8 lane);
void softib_sender_sent(struct softib_port *port);

static inline struct softib_hca_port *softib_hca_port_of(struct softib_port *port)
{
	return container_of(port, struct softib_hca_port, port);
}

#endif
