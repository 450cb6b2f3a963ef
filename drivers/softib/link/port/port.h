/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A port connects a node (an HCA, a switch or a router, above) to a link (a cable or RoCE, below).
 * The node owns the port. The port pulls packets from the node when the link can take them
 * (send.c), and pushes received packets to the node (receive.c).
 */
#ifndef SOFTIB_PORT_PORT_H
#define SOFTIB_PORT_PORT_H

#include <linux/string.h>
#include <rdma/ib_verbs.h>
#include <rdma/softib-capture.h>
#include <rdma/softib-netlink.h>

#include "engine/shard.h"
#include "link/port/arbiter.h"
#include "link/port/counters.h"
#include "link/port/lanes.h"
#include "link/port/negotiate.h"
#include "link/port/pace.h"
#include "link/trace.h"
#include "wire/packet.h"
#include "wire/unparsed.h"

#define SOFTIB_PKEYS		32
#define SOFTIB_GIDS		8
#define SOFTIB_DEFAULT_PREFIX	0xfe80000000000000ULL
/* A pseudo-lane after the 16 VLs. Packets that are pulled from it are discarded. */
#define SOFTIB_LANE_DISCARD	16
/* The pseudo-lane of the packets that an HCA's port sends to itself. */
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
 * struct softib_monitor - packet capture callbacks, called by the engine's owner
 * @packet: the port has sent or received a valid packet.
 * @credit: the port has sent or received a flow-control update for @vl.
 * @port_gone: the port is being destroyed.
 */
struct softib_monitor {
	void (*packet)(const struct softib_port *port, enum softib_direction direction,
		       const struct softib_packet *packet);
	void (*credit)(const struct softib_port *port, enum softib_direction direction, u8 vl,
		       u32 fctbs, u32 fccl);
	void (*port_gone)(const struct softib_port *port);
};

/*
 * Drop reports are softib's own. A node that drops a request packet with AckReq set reports that to
 * the sender's port, so the requester knows that no ACK will come. A report is not a packet: it
 * needs no credit, appears in no capture, and may be lost. Switches forward it towards the
 * request's SLID; routers do not forward it.
 */
/* A drop report. All fields but @hops are copied from the dropped request packet. */
struct softib_drop_report {
	u16 slid;
	u16 dlid;
	u32 dest_qpn;
	u32 psn;
	u8 hops;		/* links that the report has crossed */
};

/* Sends @report over the link of @port. Does nothing if @port is NULL. */
void softib_port_send_drop_report(struct softib_port *port,
				  const struct softib_drop_report *report);
/* Passes @report to the node of @port, which consumes it or sends it on. */
void softib_port_receive_drop_report(struct softib_port *port,
				     const struct softib_drop_report *report);
/* Reports that the node has dropped @packet, received on @port, if the packet has AckReq set. */
void softib_port_report_rx_drop(struct softib_port *port, const struct softib_packet *packet);
/* Reports to its own node that @port has dropped the outgoing @packet, if that has AckReq set. */
void softib_port_report_tx_drop(struct softib_port *port, const struct softib_packet *packet);

/**
 * struct softib_port_ops - the node's callbacks, called by its port and link
 * @pull: returns the next packet for @lane, or NULL if there is none.
 * @sent: the packet pulled last has been copied or discarded.
 * @receive: consumes a valid packet or queues it with softib_lanes_hold(), and returns NULL.
 *	Or it sets the packet's VL and returns an egress port that can send it at once.
 * @route: returns the egress port that @receive would return for a unicast packet, and sets
 *	the packet's VL. Returns NULL if it would do anything else. Counts nothing. Optional.
 * @next_hop: returns the other external port that the forwarding table has for @dlid, or NULL.
 *	Only a switch has it.
 * @take_drop_report: consumes a report. Only an RDMA device has it.
 * @event: an attribute of the port has changed.
 * @link_changed: the link has come up or gone down. Optional.
 * @integrity_error: the link has had more errors than its LocalPhyErrors allows. Optional.
 * @report: writes @text to the log.
 * @send_smp: sends a LID-routed trap, which may be lost.
 * @sender: returns the source QPN of the packet pulled last. This and the next two are for
 *	fault injection, and only an RDMA device has them.
 * @fail_request: called instead of @sent; completes that packet's WQE with @status.
 * @force_event: raises an asynchronous event, with its side effects. Returns false if the
 *	event is for a QP and @qpn names none.
 * @assign_lid: routes a LID to the port, for its HCA to self-start with, and returns it: @wanted if
 *	that is free. Returns zero once an SM is in charge. Only a switch needs this and the next.
 * @is_trunked: returns true if any port of the switch has a link to another switch.
 */
struct softib_port_ops {
	struct softib_packet *(*pull)(struct softib_port *port, u8 lane);
	void (*sent)(struct softib_port *port);
	struct softib_port *(*receive)(struct softib_port *port, struct softib_packet *packet);
	struct softib_port *(*route)(struct softib_port *port, struct softib_packet *packet);
	struct softib_port *(*next_hop)(struct softib_port *port, u16 dlid);
	void (*take_drop_report)(struct softib_port *port, const struct softib_drop_report *report);
	void (*event)(struct softib_port *port, enum ib_event_type type);
	void (*link_changed)(struct softib_port *port);
	void (*integrity_error)(struct softib_port *port);
	void (*report)(struct softib_port *port, const char *text);
	void (*send_smp)(struct softib_port *port, u16 dlid, u8 sl, const struct softib_mad *mad);
	u32 (*sender)(struct softib_port *port);
	void (*fail_request)(struct softib_port *port, enum ib_wc_status status);
	bool (*force_event)(struct softib_port *port, u32 qpn, enum ib_event_type type);
	u16 (*assign_lid)(struct softib_port *port, u16 wanted);
	bool (*is_trunked)(const struct softib_port *port);
};

/**
 * struct softib_link_ops - the link's operations, called by its port
 * @transmit: trains the link, or sends waiting packets. Returns when it must next be called.
 * @initialize: returns the port at the other end to the Initialize state.
 * @retrain: takes the link down, and logs @why.
 * @train: brings the link up at once, if it can train. Only a memory cable has it.
 * @reserve: returns true if the link can take a packet of any size. A memory cable has
 *	neither @reserve nor @write.
 * @write: copies a packet, which a later @transmit sends.
 * @write_frame: sends a frame that a fault has delayed. Only Ethernet and UDP cables have
 *	it.
 * @write_drop_report: copies a report, which is sent by the next @transmit at the latest.
 *	Only Ethernet and UDP cables have it.
 * @delay: returns how long a packet and its answer may take to cross the link now, or zero if the
 *	other end is silent. Only Ethernet and UDP cables have it.
 */
struct softib_link_ops {
	u64 (*transmit)(struct softib_link *link);
	void (*initialize)(struct softib_link *link);
	void (*retrain)(struct softib_link *link, const char *why);
	void (*train)(struct softib_link *link);
	bool (*reserve)(struct softib_link *link);
	void (*write)(struct softib_link *link, const struct softib_packet *packet);
	void (*write_frame)(struct softib_link *link, const struct kvec *bytes,
			    const struct softib_carrier_addr *to);
	void (*write_drop_report)(struct softib_link *link,
				  const struct softib_drop_report *report);
	u64 (*delay)(struct softib_link *link);
};

struct softib_link {
	const struct softib_link_ops *ops;
	bool has_room;		/* the last reserve() still holds, and need not be repeated */
};

/* A change that an SMP has asked for. The port's transmit task carries it out. */
enum softib_link_request {
	SOFTIB_LINK_NO_REQUEST,
	SOFTIB_LINK_INITIALIZE,		/* both ends return to Initialize */
	SOFTIB_LINK_POLL,		/* go to Polling and train again */
	SOFTIB_LINK_DISABLE,
};

/* The identity of a port, which the two ends of a link exchange. */
struct softib_identity {
	u64 guid;
	u8 node_type;		/* enum softib_node_type */
	u8 number;
};

/* What a subnet manager assigns to a port. A RoCE port has only its GUID and one P_Key. */
struct softib_port_addr {
	u64 guid;
	u64 default_guid;	/* as first derived; zero if the user has chosen @guid */
	u64 alias_guids[SOFTIB_GIDS - 1];	/* zero until assigned */
	u64 gid_prefix;
	u16 lid;
	u16 initial_lid;	/* the one that the port was created with, or zero */
	u8 lmc;
	u8 pkey_count;
	u16 pkeys[SOFTIB_PKEYS];
};

/* The physical link. */
struct softib_port_phys {
	enum ib_port_phys_state state;
	enum softib_link_request request;
	u64 request_at;
	bool pulled;			/* the user has run "softib cable pull" */
	bool flapped;			/* a fault holds the link down */
	u8 peer_type;			/* enum softib_node_type, while the link is up */
	u8 error_threshold;		/* PortInfo's LocalPhyErrors */
	/* The active @width and @speed limit the link's rate only if the cable is paced. */
	u8 width;
	u8 speed;			/* enum softib_speed */
	struct softib_port_rates rates;
	u64 errored_until;		/* a fault has recently damaged or dropped something here */
};

/* Which VL sends next, and how fast. Rates are in bits a second, and zero if there is none. */
struct softib_port_qos {
	u64 cable_rate;			/* of a link that has its full width and speed */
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
	/* Bitmap of the lanes on which the node may have a packet. */
	u32 waiting_lanes;
	/* The waiting VLs that were found without credit, and when. */
	u16 stalled_vls;
	u64 stalled_since;
	struct softib_task *loopback;	/* an HCA's task for SOFTIB_LANE_LOOPBACK */
};

struct softib_port {
	const struct softib_port_ops *ops;
	struct softib_link *link;	/* NULL while nothing is plugged in */
	struct softib_port *peer;	/* the other end, while a memory cable is up */
	struct softib_engine *engine;
	struct softib_managed_port *managed;	/* NULL if it has no management agent */
	struct softib_monitor *monitor;	/* NULL unless it is being captured */
	struct softib_faults *faults;	/* NULL until a fault has been set */

	u8 node_type;			/* enum softib_node_type */
	u8 number;
	u8 data_vls;			/* the number of operational data VLs */
	enum ib_port_state state;
	enum ib_mtu mtu;
	bool is_faulty;			/* fault injection is active: @ops points into @faults */
	bool self_start;		/* becomes Active without an SM, until an SM takes over */
	bool is_roce;
	bool in_use;			/* its HCA has QPs other than QP0 and QP1 */

	u32 sharded_paths;		/* QPs in shards whose packets leave by this port */
	u64 unsharded_until;		/* until then, no more are placed */

	struct softib_port_addr addr;
	struct softib_port_phys phys;
	struct softib_port_qos qos;
	struct softib_port_tx tx;
	struct softib_lanes lanes;
	u64 counters[SOFTIB_COUNTERS];
	u64 lane_counters[SOFTIB_LANE_COUNTERS][SOFTIB_SLS];
};

/* Initializes the zeroed @port, in the states Down and Polling. */
void softib_port_init(struct softib_port *port, const struct softib_port_ops *ops,
		      struct softib_engine *engine, const struct softib_identity *identity);
/* Frees the faults of @port, ends its capture and cancels its task. Its link must be unplugged. */
void softib_port_stop(struct softib_port *port);
void softib_port_set_state(struct softib_port *port, enum ib_port_state state);
void softib_port_set_lid(struct softib_port *port, u16 lid, u8 lmc);
void softib_port_set_pulled(struct softib_port *port, bool pulled);
/*
 * These three set the cable's rate, the port's ceiling and an SL's ceiling, in bits a second, or
 * zero for none. The value must satisfy softib_is_rate().
 */
void softib_port_set_rate(struct softib_port *port, u64 rate);
void softib_port_set_ceiling(struct softib_port *port, u64 ceiling);
void softib_port_set_sl_ceiling(struct softib_port *port, u8 sl, u64 ceiling);
bool softib_port_owns_gid(const struct softib_port *port, const struct softib_gid *gid);
/* Takes the link down, if there is one, so that it trains again. Logs @why if it was up. */
void softib_port_retrain(struct softib_port *port, const char *why);
/* Brings the counters of the time that packets have waited for credit up to date. */
void softib_port_count_stall(struct softib_port *port);
void softib_port_drop(struct softib_port *port, enum softib_counter reason);
/* Counts the drop of a packet that the parser has rejected with @result. */
void softib_port_drop_malformed(struct softib_port *port, enum softib_parse_result result);
/* Returns the index of a P_Key in the port's table that matches @pkey, or -1. */
int softib_port_match_pkey(const struct softib_port *port, u16 pkey);
/* Returns true if a packet can be sent without queueing on the operational data VL @vl. */
bool softib_port_can_pass(struct softib_port *port, u8 vl);

/* Recalls the connections that cross @port from their shards, and keeps them out for a while. */
void softib_port_recall(struct softib_port *port);
/* Returns false if @port has a capture or a fault, or has just caused a recall. */
bool softib_port_allows_shard(const struct softib_port *port);
/* True if @port has a memory cable on which nothing delays or watches the packets of @vl. */
bool softib_port_passes_freely(const struct softib_port *port, u8 vl);
/* Counts, at both ends, unicast packets that a shard has passed over the memory cable of @port. */
void softib_port_count_passed(struct softib_port *port, u8 sl, u64 packets, u64 bytes);

/* The functions below are for the implementations of links, and for the port's own files. */

/* Makes @port a RoCE port, with one VL, one P_Key, no LID and no link-level flow control. */
void softib_port_make_roce(struct softib_port *port);
void softib_port_link_up(struct softib_port *port);
void softib_port_link_down(struct softib_port *port);
/* Resets all credit, as for a new link. Packets that are still queued keep their buffers. */
void softib_port_reset_credits(struct softib_port *port);
/*
 * Makes @port Active without an SM, and gives an HCA @lid. The caller has checked that both ends
 * have @self_start set. Returns false, and does nothing, between two switches or for an HCA without
 * a @lid.
 */
bool softib_port_self_start(struct softib_port *port, u16 lid);
/*
 * Sends waiting packets, within the turn's budget. Returns the time at which pacing allows more, or
 * SOFTIB_NEVER if no packet waits for that.
 */
u64 softib_port_send(struct softib_port *port);
/*
 * Passes a valid received packet to the node of @port. While each node returns an egress port that
 * is free, the packet is sent on from there, across any number of memory cables.
 */
void softib_port_deliver(struct softib_port *port, struct softib_packet *packet);
/* Carries out @port->phys.request. */
void softib_port_serve_request(struct softib_port *port);
/* The body of the port's transmit task. */
void softib_port_tx_task(struct softib_task *task);

static inline u64 softib_port_guid(const struct softib_port *port, u8 index)
{
	return index ? port->addr.alias_guids[index - 1] : port->addr.guid;
}

static inline bool softib_port_is_up(const struct softib_port *port)
{
	return port->phys.state == IB_PORT_PHYS_STATE_LINK_UP;
}

/* From EDR on, a link has Reed-Solomon forward error correction. */
static inline bool softib_port_has_fec(const struct softib_port *port)
{
	return port->phys.speed >= SOFTIB_SPEED_EDR;
}

static inline bool softib_port_may_train(const struct softib_port *port)
{
	return !port->phys.pulled && !port->phys.flapped &&
	       port->phys.state != IB_PORT_PHYS_STATE_DISABLED;
}

/*
 * Returns the set of VLs that may send in the port's state: none while it is Down, only VL15 in
 * Initialize and Armed, and also the operational data VLs when it is Active.
 */
static inline u16 softib_port_open_vls(const struct softib_port *port)
{
	if (port->state == IB_PORT_DOWN)
		return 0;
	if (port->state != IB_PORT_ACTIVE)
		return BIT(SOFTIB_VL15);
	return BIT(SOFTIB_VL15) | (BIT(port->data_vls) - 1);
}

/* Returns the data VLs that have a weight or a floor. The others never send. */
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

/*
 * Returns @packet fully parsed, for its destination. An unparsed packet is parsed into @storage;
 * if it is malformed, the drop is counted and NULL is returned.
 */
static inline const struct softib_packet *
softib_port_parse_packet(struct softib_port *port, const struct softib_packet *packet,
			 struct softib_parsed_packet *storage)
{
	enum softib_parse_result result;

	if (likely(!packet->is_unparsed))
		return packet;
	softib_engine_spend(port->engine, packet->length);
	result = softib_parse_rest(packet, storage);
	if (result)
		softib_port_drop_malformed(port, result);
	return result ? NULL : &storage->packet;
}

/* Tells @port that its node has a packet for @lane, and schedules the transmit task. */
static inline void softib_port_wake(struct softib_port *port, u8 lane)
{
	port->tx.waiting_lanes |= BIT(lane);
	softib_task_schedule(&port->tx.task);
}

/* Maps @sl to a VL. An SL that maps to VL15 or to a VL that is not operational is discarded. */
static inline u8 softib_port_lane(const struct softib_port *port, u8 sl)
{
	u8 vl = port->qos.sl_to_vl[sl];

	return vl < port->data_vls ? vl : SOFTIB_LANE_DISCARD;
}

static inline u16 softib_port_path_mask(const struct softib_port *port)
{
	return BIT(port->addr.lmc) - 1;
}

/* A port has 2^LMC LIDs: the low LMC bits are path bits, and are not compared. */
static inline bool softib_port_owns_lid(const struct softib_port *port, u16 lid)
{
	return port->addr.lid && !((lid ^ port->addr.lid) & ~softib_port_path_mask(port));
}

static inline bool softib_is_rate(u64 rate)
{
	return !rate || rate >= SOFTIB_MIN_RATE;
}

/* A subnet prefix is routable if it is neither link-local nor multicast. */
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

/*
 * Returns true if @packet fits the port's MTU. The link layer knows only the length in the LRH, so
 * the check allows for the longest headers.
 */
static inline bool softib_port_carries(const struct softib_port *port,
				       const struct softib_packet *packet)
{
	return packet->length <= BIT(softib_mtu_shift(port->mtu)) + SOFTIB_MAX_OVERHEAD;
}

/* Two P_Keys match if they name the same nonzero partition and at least one is a full member. */
static inline bool softib_pkeys_match(u16 a, u16 b)
{
	u16 partition = a & ~SOFTIB_PKEY_FULL_MEMBER;

	return partition && partition == (b & ~SOFTIB_PKEY_FULL_MEMBER) &&
	       ((a | b) & SOFTIB_PKEY_FULL_MEMBER);
}

/*
 * Charges @packet to the credits and the pacing of @port, counts it and captures it. On a memory
 * cable, returns the peer port, to which the caller must deliver the packet. Otherwise writes the
 * packet to the link and returns NULL.
 */
static __always_inline struct softib_port *softib_port_emit(struct softib_port *port,
							    const struct softib_packet *packet)
{
	if (packet->vl != SOFTIB_VL15) {
		softib_lanes_charge(&port->lanes, packet->vl, packet->length);
		port->lane_counters[SOFTIB_SL_TX_BYTES][packet->sl] += packet->length;
		if (unlikely(!(port->lanes.credited & BIT(packet->vl)))) {
			softib_count(port, SOFTIB_CREDIT_STALLS);
			/* Back-pressure must hold up every connection on the VL. */
			softib_port_recall(port);
		}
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
