/* SPDX-License-Identifier: GPL-2.0 */
/* The subnet, performance and congestion management agents of a node. */
#ifndef SOFTIB_MGMT_AGENT_H
#define SOFTIB_MGMT_AGENT_H

#include "link/port/port.h"
#include "mgmt/congestion.h"
#include "mgmt/forwarding.h"
#include "mgmt/mad.h"
#include "mgmt/trap.h"

/* No device that opensm treats specially. */
#define SOFTIB_DEVICE_ID	0x5349
#define SOFTIB_REVISION		1
#define SOFTIB_VL_CAP		5	/* 15 data VLs */

/* Bits of PortInfo's CapabilityMask. */
#define SOFTIB_CAP_TRAPS		BIT(3)
#define SOFTIB_CAP_MIGRATION		BIT(5)
#define SOFTIB_CAP_SL_MAPPING		BIT(6)
#define SOFTIB_CAP_SYSTEM_IMAGE_GUID	BIT(11)
#define SOFTIB_CAP_EXTENDED_SPEEDS	BIT(14)
#define SOFTIB_CAP_MASK2		BIT(15)
#define SOFTIB_CAP_MASK_NOTICE		BIT(22)
#define SOFTIB_CAP_CLIENT_REREGISTER	BIT(25)
/* CapabilityMask2: the width 2X, and the speeds HDR and NDR. */
#define SOFTIB_CAPABILITIES2		(BIT(4) | BIT(5) | BIT(10))

#define SOFTIB_KEY_GUARDS_GETS		2

/* An M_Key, or a CC_Key. */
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
	struct softib_mkey cc_key;
	struct softib_congestion_settings *congestion;
	struct softib_trap trap;

	/* Of a switch's ports. */
	u8 hoq_lifetime;
	u8 stall_count;
	bool enforces_inbound;
	bool enforces_outbound;
	struct softib_marking marking;

	/* The port's counters never go back: a reset moves these instead. */
	u64 counter_origin[SOFTIB_COUNTERS];
};

struct softib_managed_node {
	u8 type;		/* enum softib_node_type */
	u8 port_count;
	u64 guid;
	u64 system_guid;
	char description[SOFTIB_DESCRIPTION_LEN];
	struct softib_managed_port *ports;	/* port n is ports[n - 1] */
	/* Both are NULL unless it is a switch. */
	struct softib_managed_port *port0;
	struct softib_forwarding *forwarding;
};

enum softib_mad_outcome {
	SOFTIB_MAD_REPLY,
	SOFTIB_MAD_CONSUMED,
	SOFTIB_MAD_PASS,	/* for a manager or another agent */
};

/* @managed is zeroed. */
void softib_managed_port_init(struct softib_managed_port *managed,
			      struct softib_port *port);
void softib_managed_port_stop(struct softib_managed_port *managed);

/* Turns a request that came in at @ingress into its reply, in place. */
enum softib_mad_outcome softib_agent_process(struct softib_managed_node *node,
					     struct softib_managed_port *ingress,
					     struct softib_mad *mad);

/* Turns a Get or Set that nobody here serves into its refusal. False for others. */
bool softib_agent_reject(struct softib_mad *mad);
/* How PortInfo and the RDMA core encode a number of lanes. Zero if they cannot. */
u8 softib_width_code(u8 width);

static inline bool softib_mkey_matches(const struct softib_mkey *mkey, const struct softib_mad *mad)
{
	return !mkey->key || mkey->key == be64_to_cpu(mad->mkey);
}

/* The port whose LID, GUID and M_Key apply to a request from @ingress. */
static inline struct softib_managed_port *
softib_node_end_port(const struct softib_managed_node *node, struct softib_managed_port *ingress)
{
	return node->port0 ? node->port0 : ingress;
}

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
