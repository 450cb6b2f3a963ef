/* SPDX-License-Identifier: GPL-2.0 */
/* The subnet and performance management agents of a node. */
#ifndef SOFTIB_MGMT_AGENT_H
#define SOFTIB_MGMT_AGENT_H

#include "link/port.h"
#include "mgmt/mad.h"

/* A locally administered OUI, and no device that opensm treats specially. */
#define SOFTIB_VENDOR_ID	0x025349
#define SOFTIB_DEVICE_ID	0x5349
#define SOFTIB_REVISION		1
#define SOFTIB_DESCRIPTION_LEN	64
#define SOFTIB_GIDS		1

/* What a port says of itself, as PortInfo encodes it: 4X, 10 Gb/s a lane. */
#define SOFTIB_WIDTH_4X		2
#define SOFTIB_SPEED_QDR	4
#define SOFTIB_VL_CAP		5

/* Bits of PortInfo's CapabilityMask. */
#define SOFTIB_CAP_SL_MAPPING		BIT(6)
#define SOFTIB_CAP_SYSTEM_IMAGE_GUID	BIT(11)
#define SOFTIB_CAP_CLIENT_REREGISTER	BIT(25)

struct softib_mkey {
	u64 key;
	u16 lease_seconds;
	u8 protection;
	u64 lease_ends;		/* zero unless a violation is outstanding */
};

/* A port, with the attributes that only management cares about. */
struct softib_managed_port {
	struct softib_port *port;
	u32 capabilities;
	u16 sm_lid;
	u8 sm_sl;
	u8 subnet_timeout;
	u8 error_thresholds;
	struct softib_mkey mkey;
	/* The port's counters never go back: a reset moves these instead. */
	u64 counter_origin[SOFTIB_COUNTERS];
};

struct softib_node {
	u8 type;		/* enum rdma_node_type */
	u8 port_count;
	u64 guid;
	u64 system_guid;
	char description[SOFTIB_DESCRIPTION_LEN];
	struct softib_managed_port *ports;	/* port n is ports[n - 1] */
};

enum softib_mad_outcome {
	SOFTIB_MAD_REPLY,
	SOFTIB_MAD_CONSUMED,
	SOFTIB_MAD_PASS,	/* for a manager or another agent */
};

/* @managed is zeroed. */
void softib_managed_port_init(struct softib_managed_port *managed,
			      struct softib_port *port);

/* Turns a request that came in at @ingress into its reply, in place. */
enum softib_mad_outcome softib_agent_process(struct softib_node *node,
					     struct softib_managed_port *ingress,
					     struct softib_mad *mad);

static inline u64 softib_counter_since_reset(const struct softib_managed_port *managed,
					     enum softib_counter counter)
{
	return managed->port->counters[counter] - managed->counter_origin[counter];
}

static inline void softib_counter_reset(struct softib_managed_port *managed,
					enum softib_counter counter)
{
	managed->counter_origin[counter] = managed->port->counters[counter];
}

#endif
