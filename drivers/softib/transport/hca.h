/* SPDX-License-Identifier: GPL-2.0 */
/* The HCA: its ports, its tables of QPs, SRQs, MRs and AHs, and its lists of QPs ready to send. */
#ifndef SOFTIB_TRANSPORT_HCA_H
#define SOFTIB_TRANSPORT_HCA_H

#include "link/port/port.h"
#include "mgmt/agent.h"
#include "transport/mr/mr.h"
#include "transport/multicast.h"
#include "transport/paging.h"
#include "transport/path.h"

/*
 * Each port has a send list of QPs for each lane, with the lane's number as its index. The lanes
 * are the 16 VLs, then SOFTIB_LANE_DISCARD and SOFTIB_LANE_LOOPBACK. One list for each SL follows.
 * A throttled SL uses its own list, so that it does not block the other SLs on its VL.
 */
#define SOFTIB_LIST_OF_SL0	(SOFTIB_LANE_LOOPBACK + 1)
#define SOFTIB_SEND_LISTS	(SOFTIB_LIST_OF_SL0 + SOFTIB_SLS)
/* How much one QP may send before the next QP on its send list is served. */
#define SOFTIB_SEND_QUANTUM	(64 * 1024)
#define SOFTIB_FAILED_QPS		16
#define SOFTIB_PEER_BUCKETS	256
/* Twice the number of SMPs that opensm keeps outstanding by default. */
#define SOFTIB_SMP_RESPONSES		8

struct softib_hca;
struct softib_qp;
struct softib_srq;

/*
 * Calls up to the verbs layer, made with the engine lock held. @start_page_fault makes @access
 * possible, and with it as much of @length bytes from its address as is quick. It returns NULL
 * without memory. Once @put_page_fault has been called for a fault, that no longer kicks @task.
 */
struct softib_hca_ops {
	void (*qp_event)(struct softib_qp *qp, enum ib_event_type type);
	void (*srq_limit)(struct softib_srq *srq);
	void (*port_event)(struct softib_hca *hca, u8 port_number,
			   enum ib_event_type type);
	void (*report)(struct softib_hca *hca, u8 port_number, const char *text);
	struct softib_page_fault *(*start_page_fault)(const struct softib_odp_access *access,
						      u32 length, struct softib_task *task);
	void (*put_page_fault)(struct softib_page_fault *fault);
};

/* A CCTI: an index into the congestion control table, and when its timer period began. */
struct softib_cct_index {
	u64 since;
	u16 value;
};

/*
 * An SMP that the HCA sends without QP0: a trap or an SMA response. These and the CNP for a UD
 * packet are the only packets that an HCA queues.
 */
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
	struct softib_own_smp smps[SOFTIB_SMP_RESPONSES];	/* circular buffer */
	u8 first;
	u8 count;
};

struct softib_hca_port {
	struct softib_port port;
	struct softib_hca *hca;
	struct softib_qp *special[2];		/* QP0 and QP1 */
	struct list_head send_lists[SOFTIB_SEND_LISTS];
	struct list_head keepalives[SOFTIB_LANE_LOOPBACK + 1];	/* QPs, by lane */
	u64 min_quantum_until;
	struct softib_task loopback;
	struct softib_pending_trap trap;
	struct softib_packet cnp;
	bool cnp_waits;

	struct softib_pace sl_paces[SOFTIB_SLS];
	struct softib_cct_index sl_indices[SOFTIB_SLS];
	u16 waiting_sls;		/* bit mask of SLs whose own send lists may hold QPs */
	u8 last_lists[SOFTIB_LANE_DISCARD + 1];	/* the SL list served last, by lane */
	struct softib_task sl_task;
	struct softib_smp_responses smp_responses;
};

/*
 * A QP's identity and error. The HCA keeps it after a failed QP is destroyed, because programs
 * often exit as soon as they see the error.
 */
struct softib_qp_summary {
	u32 qpn;
	u32 pid;
	u32 dest_qpn;		/* zero unless the QP is connected */
	u16 dlid;		/* zero unless the QP is connected, and zero on RoCE */
	u8 type;		/* enum ib_qp_type */
	u8 port_number;
	struct softib_qp_error err;
};

/* Progress of an injected IB_EVENT_DEVICE_FATAL, which fails the QPs in QPN order. */
struct softib_fatal {
	struct softib_task task;
	unsigned long next_qpn;
	u8 port_number;		/* zero unless the event is in progress */
};

#define SOFTIB_PROGRESS_BUCKETS	64

/* What the ACKs from one destination, for all QPs together, show about the queues on the way. */
struct softib_progress {
	u64 acked_at;		/* when the last ACK arrived */
	u64 sent_at;		/* the latest time at which an acknowledged packet was sent */
};

/* The memory of the one packet being sent, and of the one being received. */
struct softib_scratch {
	struct softib_spans gather;
	struct softib_scatter scatter;
};

struct softib_hca {
	const struct softib_hca_ops *ops;
	struct softib_engine *engine;
	struct softib_hca_port *ports;		/* port n is ports[n - 1] */
	u8 port_count;
	struct softib_managed_node *node;		/* if NULL, QP0 gets every SMP */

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
	struct softib_progress progress[SOFTIB_PROGRESS_BUCKETS];
	struct list_head delayed_acks;	/* QPs that delayed an ACK since QP1 last ran */
	struct softib_fatal fatal;
	atomic_long_t held_bytes;	/* in the packets that its QPs keep during page faults */

	/* Scratch space for the one packet being sent and the one being received. */
	struct softib_qp *sender;	/* of @outgoing; NULL for a keepalive or a queued packet */
	struct softib_packet outgoing;
	struct softib_parsed_packet incoming;
	struct softib_scratch scratch;

	struct softib_qp_summary failed_qps[SOFTIB_FAILED_QPS];	/* circular buffer */
	u32 failed_qp_count;
};

/* The caller zeroes @hca first, and calls softib_hca_port_init() for each port afterwards. */
void softib_hca_init(struct softib_hca *hca, const struct softib_hca_ops *ops,
		     struct softib_engine *engine, struct softib_hca_port *ports,
		     u8 port_count);
void softib_hca_port_init(struct softib_hca *hca, u8 number, u64 guid);
/* All QPs, SRQs, MRs, AHs and links must be gone. */
void softib_hca_destroy(struct softib_hca *hca);

/* The rest is internal to the transport layer. */

/* Puts @qp on the send list for its next packet, if it has a packet to send. */
void softib_qp_schedule_send(struct softib_qp *qp);
/* Queues a keepalive ACK ahead of all QPs' packets. @qp keeps its place on its send list. */
void softib_qp_schedule_keepalive(struct softib_qp *qp);
/* Removes @qp from its send list, and cancels a queued keepalive. */
void softib_qp_unschedule_send(struct softib_qp *qp);

/* These five are for a connection in a shard, which uses no send list and no port. */
bool softib_qp_is_ready(struct softib_qp *qp);
/* Fills in the header fields that are the same in all packets of a connected QP. */
void softib_qp_address_packet(const struct softib_qp *qp, struct softib_packet *packet);
/* Builds the rest of the next packet of a QP that is ready. False on a WQE or R_Key error. */
bool softib_qp_build_addressed(struct softib_qp *qp, struct softib_packet *packet);
/* Returns true if the addresses and P_Key of @packet, arriving at @port, are right for @qp. */
bool softib_qp_accepts(const struct softib_qp *qp, const struct softib_port *port,
		       const struct softib_packet *packet);
/* Passes a packet to a QP that has accepted it. Held packets come this way too. */
void softib_qp_deliver(struct softib_qp *qp, const struct softib_packet *packet);

struct softib_packet *softib_hca_pull(struct softib_port *port, u8 lane);
void softib_hca_sent(struct softib_port *port);
void softib_hca_send_smp(struct softib_port *port, u16 dlid, u8 sl, const struct softib_mad *mad);
/* Passes an SMP to the HCA's SMA. Returns false if it is to be delivered to QP0 instead. */
bool softib_smp_serve(struct softib_hca_port *port, const struct softib_packet *request);
/* Dequeues the oldest SMA response. The queue must not be empty. */
struct softib_own_smp *softib_smp_take_response(struct softib_hca_port *port);
/* Queues the CNP for a UD packet. A port holds one, so this replaces any that is unsent. */
void softib_hca_send_cnp(struct softib_hca_port *port, const struct softib_packet *cnp);
/* The task that wakes the lane of each throttled SL once that SL may send again. */
void softib_hca_release_sls(struct softib_task *task);
/*
 * Delivers a multicast packet to each QP on @port that is attached to its group, other than
 * @except. Returns false if the HCA has no such group.
 */
bool softib_hca_multicast(struct softib_hca_port *port, const struct softib_packet *packet,
			  const struct softib_qp *except);
struct softib_port *softib_hca_receive(struct softib_port *port, struct softib_packet *arrived);
void softib_hca_loop_back(struct softib_task *task);

static inline struct softib_hca_port *softib_hca_port_of(struct softib_port *port)
{
	return container_of(port, struct softib_hca_port, port);
}

#endif
