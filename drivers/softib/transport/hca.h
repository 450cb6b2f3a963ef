/* SPDX-License-Identifier: GPL-2.0 */
/* A channel adapter: its ports, its tables, and whose turn it is to send. */
#ifndef SOFTIB_TRANSPORT_HCA_H
#define SOFTIB_TRANSPORT_HCA_H

#include "link/port/port.h"
#include "mgmt/agent.h"
#include "transport/mr/mr.h"
#include "transport/multicast.h"
#include "transport/path.h"

/* A throttled SL has a line of its own, so that it holds up no other on its VL. */
#define SOFTIB_LANE_OF_SL0	(SOFTIB_LANE_LOOPBACK + 1)
#define SOFTIB_HCA_LANES	(SOFTIB_LANE_OF_SL0 + SOFTIB_SLS)
#define SOFTIB_TURN_BYTES	(64 * 1024)
#define SOFTIB_FAILED_QPS		16
#define SOFTIB_PEER_BUCKETS	256
/* Twice the SMPs that opensm has under way. */
#define SOFTIB_SMP_RESPONSES		8

struct softib_hca;
struct softib_qp;
struct softib_srq;

/* Called by the engine's owner. */
struct softib_hca_ops {
	void (*qp_event)(struct softib_qp *qp, enum ib_event_type type);
	void (*srq_limit)(struct softib_srq *srq);
	void (*port_event)(struct softib_hca *hca, u8 port_number,
			   enum ib_event_type type);
	void (*report)(struct softib_hca *hca, u8 port_number, const char *text);
};

/* A place in the congestion control table. */
struct softib_cct_index {
	u64 since;
	u16 value;
};

/* Only packets that belong to no QP wait in an HCA: its own SMPs, and a datagram's CNP. */
struct softib_own_smp {
	struct softib_mad mad;
	u16 dlid;
	u16 slid;
	u8 sl;
};

struct softib_pending_trap {
	struct softib_own_smp smp;
	u8 lane;
	bool waits;
};

struct softib_smp_responses {
	struct softib_own_smp smps[SOFTIB_SMP_RESPONSES];	/* in a circle */
	u8 first;
	u8 count;
};

struct softib_hca_port {
	struct softib_port port;
	struct softib_hca *hca;
	struct softib_qp *special[2];		/* QP0 and QP1 */
	struct list_head send_lists[SOFTIB_HCA_LANES];
	struct list_head keepalives[SOFTIB_LANE_LOOPBACK + 1];	/* of QPs, by lane */
	u64 short_turns_until;
	struct softib_task loopback;
	struct softib_pending_trap trap;
	struct softib_packet cnp;
	bool cnp_waits;

	struct softib_pace sl_paces[SOFTIB_SLS];
	struct softib_cct_index sl_indices[SOFTIB_SLS];
	u16 waiting_sls;		/* QPs may be in the lines of these */
	u8 last_lists[SOFTIB_LANE_DISCARD + 1];	/* that had a turn on each lane */
	struct softib_task sl_task;
	struct softib_smp_responses smp_responses;
};

/* What is kept of a QP that has failed: its program often leaves at once. */
struct softib_qp_summary {
	u32 qpn;
	u32 pid;
	u32 dest_qpn;		/* zero unless it is connected */
	u16 dlid;		/* and on RoCE */
	u8 type;		/* enum ib_qp_type */
	u8 port_number;
	struct softib_qp_error err;
};

/* A fatal event, while it fails the QPs in the order of their numbers. */
struct softib_fatal {
	struct softib_task task;
	unsigned long next_qpn;
	u8 port_number;		/* zero unless one is under way */
};

struct softib_hca {
	const struct softib_hca_ops *ops;
	struct softib_engine *engine;
	struct softib_hca_port *ports;		/* port n is ports[n - 1] */
	u8 port_count;
	struct softib_managed_node *node;		/* without one, QP0 gets every SMP */

	struct xarray qps;
	struct softib_qp *recent_qp;
	u32 qp_count;
	u32 next_qpn;
	struct xarray srqs;
	u32 next_srq_number;
	struct softib_mcg_table mcgs;
	struct softib_mr_table mrs;
	struct softib_ah_table ahs;
	struct list_head qps_by_peer[SOFTIB_PEER_BUCKETS];
	struct list_head delayed_acks;	/* QPs that have held an ACK back since the last MAD */
	struct softib_fatal fatal;

	/* One packet is under way at a time in each direction. */
	struct softib_qp *sender;	/* NULL for a packet of the HCA's own */
	struct softib_packet outgoing;
	struct softib_parsed_packet incoming;
	struct softib_spans gather;
	struct softib_scatter scatter;

	struct softib_qp_summary failed_qps[SOFTIB_FAILED_QPS];	/* the latest, in a circle */
	u32 failed_qp_count;
};

/* @hca is zeroed. Each port then needs softib_hca_port_init(). */
void softib_hca_init(struct softib_hca *hca, const struct softib_hca_ops *ops,
		     struct softib_engine *engine, struct softib_hca_port *ports,
		     u8 port_count);
void softib_hca_port_init(struct softib_hca *hca, u8 number, u64 guid);
/* No QP, SRQ, region, handle or link is left. */
void softib_hca_destroy(struct softib_hca *hca);

/* The rest is for this room alone. */

/* Queues @qp on the lane of its next packet, if it has one. */
void softib_qp_schedule_send(struct softib_qp *qp);
/* Has @qp send a keepalive ahead of all QPs, and keep its place among them. */
void softib_qp_schedule_keepalive(struct softib_qp *qp);
/* Takes @qp out of its line. */
void softib_qp_unschedule_send(struct softib_qp *qp);
struct softib_packet *softib_hca_pull(struct softib_port *port, u8 lane);
void softib_hca_sent(struct softib_port *port);
void softib_hca_send_smp(struct softib_port *port, u16 dlid, u8 sl, const struct softib_mad *mad);
/* False if @request is for the owner of QP0. */
bool softib_smp_serve(struct softib_hca_port *port, const struct softib_packet *request);
/* One must be waiting. */
struct softib_own_smp *softib_smp_take_response(struct softib_hca_port *port);
/* It replaces one that still waits. */
void softib_hca_send_cnp(struct softib_hca_port *port, const struct softib_packet *cnp);
/* Wakes the lanes of throttled SLs when their time comes. */
void softib_hca_release_sls(struct softib_task *task);
/* Gives a copy to each QP of its group on @port. False if there is no such group. */
bool softib_hca_multicast(struct softib_hca_port *port, const struct softib_packet *packet,
			  const struct softib_qp *except);
struct softib_port *softib_hca_receive(struct softib_port *port, struct softib_packet *arrived);
void softib_hca_loop_back(struct softib_task *task);

static inline struct softib_hca_port *softib_hca_port_of(struct softib_port *port)
{
	return container_of(port, struct softib_hca_port, port);
}

#endif
