/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A port is where a node (above) meets a link (below). The node owns it.
 *
 *   port.c      its states
 *   transmit.c  its packets
 */
#ifndef SOFTIB_PORT_PORT_H
#define SOFTIB_PORT_PORT_H

#include <linux/string.h>
#include <rdma/ib_verbs.h>
#include <rdma/softib-capture.h>
#include <rdma/softib-netlink.h>

#include "engine/engine.h"
#include "link/port/arbiter.h"
#include "link/port/counters.h"
#include "link/port/lanes.h"
#include "link/port/pace.h"
#include "link/trace.h"
#include "wire/opaque.h"
#include "wire/packet.h"

#define SOFTIB_PKEYS		32
#define SOFTIB_GIDS		8
#define SOFTIB_DEFAULT_PREFIX	0xfe80000000000000ULL
/* After the sixteen VLs: what is sent here is thrown away. */
#define SOFTIB_LANE_DISCARD	16
/* And here wait the packets to an HCA port's own LID. */
#define SOFTIB_LANE_LOOPBACK	17
#define SOFTIB_MIN_RATE		8000
#define SOFTIB_FLAP_MESSAGE	"link is down: a fault has taken it down"

struct softib_faults;
struct softib_link;
struct softib_mad;
struct softib_managed_port;
struct softib_port;
struct softib_carrier_addr;

/**
 * struct softib_monitor - called by the engine's owner
 * @packet: a valid packet leaves or arrives.
 * @credit: so does news of a lane's credit.
 * @port_gone: the port is no more.
 */
struct softib_monitor {
	void (*packet)(const struct softib_port *port, enum softib_direction direction,
		       const struct softib_packet *packet);
	void (*credit)(const struct softib_port *port, enum softib_direction direction, u8 vl,
		       u32 fctbs, u32 fccl);
	void (*port_gone)(const struct softib_port *port);
};

/*
 * A node that drops a request with AckReq reports that to the sender's port, which then knows that
 * no ACK will come. A report is no packet: it needs no credit, shows in no capture, and may be
 * lost. Switches pass it on by its SLID, and routers do not.
 */
/* The fields are those of the request. */
struct softib_drop_report {
	u16 slid;
	u16 dlid;
	u32 dest_qpn;
	u32 psn;
	u8 hops;		/* links that the report has crossed */
};

void softib_port_send_drop_report(struct softib_port *port,
				  const struct softib_drop_report *report);
void softib_port_receive_drop_report(struct softib_port *port,
				     const struct softib_drop_report *report);
/* The node has dropped @packet, which came in by @port. */
void softib_port_report_incoming(struct softib_port *port, const struct softib_packet *packet);
/* @port has dropped @packet, which its node gave it. */
void softib_port_report_outgoing(struct softib_port *port, const struct softib_packet *packet);

/**
 * struct softib_port_ops - the node, as its link sees it
 * @pull: the next packet for @lane, or NULL when none waits any more.
 * @sent: the packet pulled last has been copied or discarded.
 * @receive: takes a valid packet, or holds it with softib_lanes_hold(). Or it
 *	sets the packet's VL and returns a port that can pass it on at once.
 * @take_drop_report: returns the port by which the report is to go on, or NULL. Optional.
 * @event: an attribute of the port has changed.
 * @link_changed: the link has come up or gone down. Optional.
 * @report: a sentence for the log.
 * @send_smp: sends a trap, routed by LID. It may be lost.
 * @sender: the QP of the packet pulled last. This and the next two serve faults,
 *	and only a device has them.
 * @fail_request: in place of @sent, ends that packet's request with @status.
 * @force_event: raises an event, with what follows from it. False if it is for a
 *	QP, and @qpn names none.
 */
struct softib_port_ops {
	struct softib_packet *(*pull)(struct softib_port *port, u8 lane);
	void (*sent)(struct softib_port *port);
	struct softib_port *(*receive)(struct softib_port *port, struct softib_packet *packet);
	struct softib_port *(*take_drop_report)(struct softib_port *port,
						const struct softib_drop_report *report);
	void (*event)(struct softib_port *port, enum ib_event_type type);
	void (*link_changed)(struct softib_port *port);
	void (*report)(struct softib_port *port, const char *text);
	void (*send_smp)(struct softib_port *port, u16 dlid, u8 sl, const struct softib_mad *mad);
	u32 (*sender)(struct softib_port *port);
	void (*fail_request)(struct softib_port *port, enum ib_wc_status status);
	bool (*force_event)(struct softib_port *port, u32 qpn, enum ib_event_type type);
};

/**
 * struct softib_link_ops - the link, as its port sees it
 * @transmit: trains, or sends what waits. Returns when it is next due.
 * @initialize: returns the other end to the Initialize state.
 * @retrain: takes the link down, because of @why.
 * @reserve: true if @write cannot fail. A link in memory has neither.
 * @write: copies a packet, which leaves by the next @transmit.
 * @write_frame: sends a frame that a fault has held back. Only a cable has frames.
 * @write_drop_report: copies a report, which leaves by the next @transmit. Only a cable has it.
 */
struct softib_link_ops {
	u64 (*transmit)(struct softib_link *link);
	void (*initialize)(struct softib_link *link);
	void (*retrain)(struct softib_link *link, const char *why);
	bool (*reserve)(struct softib_link *link);
	void (*write)(struct softib_link *link, const struct softib_packet *packet);
	void (*write_frame)(struct softib_link *link, const struct kvec *bytes,
			    const struct softib_carrier_addr *to);
	void (*write_drop_report)(struct softib_link *link,
				  const struct softib_drop_report *report);
};

struct softib_link {
	const struct softib_link_ops *ops;
	bool has_room;		/* the last reservation still stands */
};

/* What management asks of the link, which acts in its next turn. */
enum softib_link_request {
	SOFTIB_LINK_NO_REQUEST,
	SOFTIB_LINK_INITIALIZE,		/* both ends return to Initialize */
	SOFTIB_LINK_POLL,		/* train anew */
	SOFTIB_LINK_DISABLE,
};

/* What the ends of a link know of each other. */
struct softib_identity {
	u64 guid;
	u8 node_type;		/* enum softib_node_type */
	u8 number;
};

/* What a subnet manager assigns to a port. A RoCE port has only its GUID and one P_Key. */
struct softib_port_addr {
	u64 guid;
	u64 alias_guids[SOFTIB_GIDS - 1];	/* zero until assigned */
	u64 gid_prefix;
	u16 lid;
	u8 lmc;
	u8 pkey_count;
	u16 pkeys[SOFTIB_PKEYS];
};

/* The physical link. */
struct softib_port_phys {
	enum ib_port_phys_state state;
	enum softib_link_request request;
	u64 request_at;
	bool pulled;			/* the user has pulled the cable */
	bool flapped;			/* a fault holds the link down */
	u8 width;			/* it and @speed are only reported, and pace nothing */
	u8 speed;			/* enum softib_speed */
};

/* Which VL sends next, and how fast. Rates are in bits a second, and zero if there is none. */
struct softib_port_qos {
	u64 cable_rate;
	u64 ceiling;
	struct softib_pace pace;	/* at the lower of those two rates */
	struct softib_pace *sl_paces;	/* one for each SL on an HCA; otherwise NULL */
	u8 sl_to_vl[SOFTIB_SLS];
	struct softib_arbiter arbiter;
	struct softib_floors floors;
};

/* The state of the task that pulls packets from the node and gives them to the link. */
struct softib_port_tx {
	struct softib_task task;
	u32 waiting_lanes;		/* the lanes on which the node may have a packet */
	u64 stalled_since;		/* since when one of them has had no credit, or NEVER */
	struct softib_task *loopback;	/* an HCA's task for SOFTIB_LANE_LOOPBACK */
};

struct softib_port {
	const struct softib_port_ops *ops;
	struct softib_link *link;	/* NULL while nothing is plugged in */
	struct softib_port *peer;	/* the other end, while a link in memory is up */
	struct softib_engine *engine;
	struct softib_managed_port *managed;	/* NULL if it has no management agent */
	struct softib_monitor *monitor;	/* NULL unless it is being captured */
	struct softib_faults *faults;	/* NULL until a fault has been set */

	u8 node_type;			/* enum softib_node_type */
	u8 number;
	u8 data_vls;			/* how many are operational */
	enum ib_port_state state;
	enum ib_mtu mtu;
	bool is_faulty;			/* @faults has replaced @ops */
	bool self_start;		/* goes Active by itself, until a subnet manager comes */
	bool is_roce;
	bool in_use;			/* its HCA has QPs other than QP0 and QP1 */

	struct softib_port_addr addr;
	struct softib_port_phys phys;
	struct softib_port_qos qos;
	struct softib_port_tx tx;
	struct softib_lanes lanes;
	u64 counters[SOFTIB_COUNTERS];
};

/* @port is zeroed. */
void softib_port_init(struct softib_port *port, const struct softib_port_ops *ops,
		      struct softib_engine *engine, const struct softib_identity *identity);
/* No link is left. */
void softib_port_stop(struct softib_port *port);
void softib_port_set_state(struct softib_port *port, enum ib_port_state state);
void softib_port_set_lid(struct softib_port *port, u16 lid, u8 lmc);
void softib_port_set_pulled(struct softib_port *port, bool pulled);
/* These three take what softib_is_rate() allows. */
void softib_port_set_rate(struct softib_port *port, u64 rate);
void softib_port_set_ceiling(struct softib_port *port, u64 ceiling);
void softib_port_set_sl_ceiling(struct softib_port *port, u8 sl, u64 ceiling);
bool softib_port_owns_gid(const struct softib_port *port, const struct softib_gid *gid);
/* Trains the link anew, if there is one. @why goes to the log if it was up. */
void softib_port_retrain(struct softib_port *port, const char *why);
/* Brings the count of time without credit up to date. */
void softib_port_count_stall(struct softib_port *port);
void softib_port_drop(struct softib_port *port, enum softib_counter reason);
/* Counts a packet that the parser has refused. */
void softib_port_drop_malformed(struct softib_port *port, enum softib_parse_result result);
/* The index of a P_Key in the port's table that matches @pkey, or -1. */
int softib_port_match_pkey(const struct softib_port *port, u16 pkey);
/* True if a packet for @vl, which is open, need not wait. */
bool softib_port_can_pass(struct softib_port *port, u8 vl);

/* These are for links. */

/* A RoCE port has one lane, no LID and no link-level flow control. */
void softib_port_make_roce(struct softib_port *port);
void softib_port_link_up(struct softib_port *port);
void softib_port_link_down(struct softib_port *port);
/* Both ends may start by themselves. False if this pair cannot. */
bool softib_port_self_start(struct softib_port *port, const struct softib_identity *peer);
/* Sends what waits, within the budget. Returns when pacing next allows more. */
u64 softib_port_send(struct softib_port *port);
/* A valid packet has arrived. Takes it as far as it can go without waiting. */
void softib_port_deliver(struct softib_port *port, struct softib_packet *packet);
void softib_port_serve_request(struct softib_port *port);
void softib_port_transmit(struct softib_task *task);

static inline struct softib_identity softib_port_identity(const struct softib_port *port)
{
	return (struct softib_identity){ port->addr.guid, port->node_type, port->number };
}

static inline u64 softib_port_guid(const struct softib_port *port, u8 index)
{
	return index ? port->addr.alias_guids[index - 1] : port->addr.guid;
}

static inline bool softib_port_is_up(const struct softib_port *port)
{
	return port->phys.state == IB_PORT_PHYS_STATE_LINK_UP;
}

static inline bool softib_port_may_train(const struct softib_port *port)
{
	return !port->phys.pulled && !port->phys.flapped &&
	       port->phys.state != IB_PORT_PHYS_STATE_DISABLED;
}

/* The set of VLs that carry packets in the port's present state. */
static inline u16 softib_port_open_vls(const struct softib_port *port)
{
	if (port->state == IB_PORT_DOWN)
		return 0;
	if (port->state != IB_PORT_ACTIVE)
		return BIT(SOFTIB_VL15);
	return BIT(SOFTIB_VL15) | (BIT(port->data_vls) - 1);
}

/* The data VLs that are ever served. */
static inline u16 softib_port_weighted_vls(const struct softib_port *port)
{
	return softib_arbiter_served(&port->qos.arbiter) | port->qos.floors.lanes;
}

static inline void softib_count(struct softib_port *port,
				enum softib_counter counter)
{
	port->counters[counter]++;
}

static inline void softib_port_drop_many(struct softib_port *port, enum softib_counter reason,
					 u32 count)
{
	while (count--)
		softib_port_drop(port, reason);
}

static inline void softib_port_capture(const struct softib_port *port,
				       enum softib_direction direction,
				       const struct softib_packet *packet)
{
	trace_softib_packet(port->addr.guid, port->number, direction, packet);
	if (unlikely(port->monitor))
		port->monitor->packet(port, direction, packet);
}

static inline void softib_port_capture_credit(const struct softib_port *port,
					      enum softib_direction direction, u8 vl, u32 fctbs,
					      u32 fccl)
{
	if (unlikely(port->monitor))
		port->monitor->credit(port, direction, vl, fctbs, fccl);
}

/* For the node that @packet ends at. Returns it parsed, or counts why not and returns NULL. */
static inline const struct softib_packet *
softib_port_parse_packet(struct softib_port *port, const struct softib_packet *packet,
			 struct softib_parsed_packet *storage)
{
	enum softib_parse_result result;

	if (likely(!packet->is_opaque))
		return packet;
	softib_engine_spend(port->engine, packet->length);
	result = softib_opaque_parse_fully(packet, storage);
	if (result)
		softib_port_drop_malformed(port, result);
	return result ? NULL : &storage->packet;
}

/* The node has a packet for @lane. */
static inline void softib_port_wake(struct softib_port *port, u8 lane)
{
	port->tx.waiting_lanes |= BIT(lane);
	softib_task_schedule(&port->tx.task);
}

static inline u8 softib_port_lane(const struct softib_port *port, u8 sl)
{
	u8 vl = port->qos.sl_to_vl[sl];

	return vl < port->data_vls ? vl : SOFTIB_LANE_DISCARD;
}

static inline u16 softib_port_path_mask(const struct softib_port *port)
{
	return BIT(port->addr.lmc) - 1;
}

static inline bool softib_port_owns_lid(const struct softib_port *port, u16 lid)
{
	return port->addr.lid && !((lid ^ port->addr.lid) & ~softib_port_path_mask(port));
}

static inline bool softib_is_rate(u64 rate)
{
	return !rate || rate >= SOFTIB_MIN_RATE;
}

/* Neither link-local nor multicast. */
static inline bool softib_prefix_is_routable(u64 prefix)
{
	return prefix >> 54 != SOFTIB_DEFAULT_PREFIX >> 54 && prefix >> 56 != 0xff;
}

static inline bool softib_lid_is_multicast(u16 lid)
{
	return lid >= SOFTIB_LID_MULTICAST && lid != SOFTIB_LID_PERMISSIVE;
}

static inline bool softib_packet_is_multicast(const struct softib_packet *packet)
{
	return unlikely(softib_is_roce(packet)) ? softib_gid_is_multicast(&packet->grh.dgid) :
						  softib_lid_is_multicast(packet->dlid);
}

static inline u32 softib_mtu_shift(enum ib_mtu mtu)
{
	return 7 + mtu;
}

/* A link knows only the length in the LRH, and so allows for the longest headers. */
static inline bool softib_port_carries(const struct softib_port *port,
				       const struct softib_packet *packet)
{
	return packet->length <= BIT(softib_mtu_shift(port->mtu)) + SOFTIB_MAX_OVERHEAD;
}

static inline bool softib_pkeys_match(u16 a, u16 b)
{
	u16 partition = a & ~SOFTIB_PKEY_FULL_MEMBER;

	return partition && partition == (b & ~SOFTIB_PKEY_FULL_MEMBER) &&
	       ((a | b) & SOFTIB_PKEY_FULL_MEMBER);
}

/* Returns the port that the packet has reached, or NULL if it is on a wire. */
static __always_inline struct softib_port *softib_port_emit(struct softib_port *port,
							    const struct softib_packet *packet)
{
	if (packet->vl != SOFTIB_VL15) {
		softib_lanes_charge(&port->lanes, packet->vl, packet->length);
		if (!(port->lanes.credited & BIT(packet->vl)))
			softib_count(port, SOFTIB_CREDIT_STALLS);
		if (port->qos.pace.rate)
			softib_pace_charge(&port->qos.pace, port->engine->now, packet->length);
	}
	softib_count(port, SOFTIB_TX_PACKETS);
	softib_count(port, softib_packet_is_multicast(packet) ? SOFTIB_TX_MULTICAST :
								   SOFTIB_TX_UNICAST);
	port->counters[SOFTIB_TX_BYTES] += packet->length;
	softib_port_capture(port, SOFTIB_SENT, packet);
	if (!port->peer)
		port->link->ops->write(port->link, packet);
	return port->peer;
}

#endif
