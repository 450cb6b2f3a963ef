/* SPDX-License-Identifier: GPL-2.0 */
/* A port is where a node (above) meets a link (below). The node owns it. */
#ifndef SOFTIB_LINK_PORT_H
#define SOFTIB_LINK_PORT_H

#include <linux/string.h>
#include <rdma/ib_verbs.h>

#include "engine/engine.h"
#include "link/arbiter.h"
#include "link/counters.h"
#include "link/lanes.h"
#include "wire/packet.h"

#define SOFTIB_PKEYS		32
#define SOFTIB_DEFAULT_PREFIX	0xfe80000000000000ULL
/* After the sixteen VLs: what is sent here is thrown away. */
#define SOFTIB_LANE_DISCARD	16

struct softib_port;

/**
 * struct softib_port_ops - the node, as its link sees it
 * @pull: the next packet for @lane, or NULL when none waits any more.
 * @sent: the packet pulled last has been copied or discarded.
 * @receive: takes a valid packet, or holds it with softib_lanes_hold().
 * @event: an attribute of the port has changed.
 * @report: a sentence for the log.
 */
struct softib_port_ops {
	struct softib_packet *(*pull)(struct softib_port *port, u8 lane);
	void (*sent)(struct softib_port *port);
	void (*receive)(struct softib_port *port,
			const struct softib_packet *packet);
	void (*event)(struct softib_port *port, enum ib_event_type type);
	void (*report)(struct softib_port *port, const char *text);
};

/**
 * struct softib_link - the link, as its port sees it
 * @transmit: sends what waits, within the budget. Returns when it is next due.
 */
struct softib_link {
	u64 (*transmit)(struct softib_link *link);
};

/* What management asks of the link, which acts in its next turn. */
enum softib_link_request {
	SOFTIB_LINK_NO_REQUEST,
	SOFTIB_LINK_INITIALIZE,		/* both ends return to Initialize */
	SOFTIB_LINK_POLL,		/* train anew */
	SOFTIB_LINK_DISABLE,
};

struct softib_port {
	const struct softib_port_ops *ops;
	struct softib_link *link;	/* NULL while nothing is plugged in */
	struct softib_engine *engine;
	struct softib_task transmitter;
	u32 waiting_lanes;	/* the node may have a packet for these */

	enum ib_port_state state;
	enum ib_port_phys_state phys_state;
	enum softib_link_request request;
	bool managed;		/* a subnet manager has been here */

	u64 guid;
	u64 gid_prefix;
	u8 number;
	u16 lid;
	u8 lmc;
	u8 data_vls;		/* how many are operational */
	enum ib_mtu mtu;
	u8 sl_to_vl[SOFTIB_SLS];
	u16 pkeys[SOFTIB_PKEYS];
	struct softib_arbiter arbiter;
	struct softib_lanes lanes;

	u64 counters[SOFTIB_COUNTERS];
};

/* @port is zeroed. */
void softib_port_init(struct softib_port *port, const struct softib_port_ops *ops,
		      struct softib_engine *engine, u64 guid, u8 number);
void softib_port_set_state(struct softib_port *port, enum ib_port_state state);
void softib_port_set_lid(struct softib_port *port, u16 lid, u8 lmc);
/* The set of VLs that carry packets in the port's present state. */
u16 softib_port_open_vls(const struct softib_port *port);
void softib_port_drop(struct softib_port *port, enum softib_counter reason);
/* The index of a P_Key in the port's table that matches @pkey, or -1. */
int softib_port_match_pkey(const struct softib_port *port, u16 pkey);

static inline void softib_count(struct softib_port *port,
				enum softib_counter counter)
{
	port->counters[counter]++;
}

/* The node has a packet for @lane. */
static inline void softib_port_wake(struct softib_port *port, u8 lane)
{
	port->waiting_lanes |= BIT(lane);
	softib_task_schedule(&port->transmitter);
}

static inline u8 softib_port_lane(const struct softib_port *port, u8 sl)
{
	u8 vl = port->sl_to_vl[sl];

	return vl < port->data_vls ? vl : SOFTIB_LANE_DISCARD;
}

static inline u16 softib_port_path_mask(const struct softib_port *port)
{
	return BIT(port->lmc) - 1;
}

static inline bool softib_port_owns_lid(const struct softib_port *port, u16 lid)
{
	return port->lid && !((lid ^ port->lid) & ~softib_port_path_mask(port));
}

static inline bool softib_pkeys_match(u16 a, u16 b)
{
	u16 partition = a & ~SOFTIB_PKEY_FULL_MEMBER;

	return partition && partition == (b & ~SOFTIB_PKEY_FULL_MEMBER) &&
	       ((a | b) & SOFTIB_PKEY_FULL_MEMBER);
}

#endif
