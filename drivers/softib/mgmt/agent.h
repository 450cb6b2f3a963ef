/* SPDX-License-Identifier: GPL-2.0 */
/* The management agents of a node: subnet (SMA), performance (PMA) and congestion control. */
#ifndef SOFTIB_MGMT_AGENT_H
#define SOFTIB_MGMT_AGENT_H

#include "link/port/port.h"
#include "mgmt/congestion.h"
#include "mgmt/mad.h"
#include "mgmt/switch_tables.h"
#include "mgmt/trap.h"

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
/* CapabilityMask2: PortInfoExtended, 2X, HDR, NDR, the fields for speeds above NDR, and XDR. */
#define SOFTIB_CAPABILITIES2		(BIT(1) | BIT(4) | BIT(5) | BIT(10) | BIT(11) | BIT(12))

/* From this value of M_KeyProtectBits on, a Get needs the key too. */
#define SOFTIB_KEY_GUARDS_GETS		2

/* An M_Key, or a CC_Key. */
struct softib_mkey {
	u64 key;
	u16 lease_seconds;
	u8 protection;
	u64 lease_ends;		/* zero unless a violation is outstanding */
};

/* A port, with the attributes that only the management agents use. */
struct softib_managed_port {
	struct softib_port *port;
	u32 capabilities;
	u16 sm_lid;
	u8 sm_sl;
	u8 subnet_timeout;
	u8 overrun_threshold;
	struct softib_mkey mkey;
	struct softib_mkey cc_key;
	struct softib_congestion_settings *congestion;
	struct softib_trap trap;

	/* These apply only to a switch's external ports. */
	u8 hoq_lifetime;
	u8 stall_count;
	bool enforces_inbound;
	bool enforces_outbound;
	struct softib_marking marking;

	/* The port's counters never decrease: a reset stores their current values here instead. */
	u64 counter_origin[SOFTIB_COUNTERS];
};

struct softib_managed_node {
	u8 type;		/* enum softib_node_type */
	u8 port_count;
	u64 guid;
	u64 system_guid;
	/* What NodeInfo reports. An RDMA device always has softib's own IDs. */
	u32 vendor_id;
	u16 device_id;
	bool has_enhanced_port0;
	char description[SOFTIB_DESCRIPTION_LEN];
	struct softib_managed_port *ports;	/* port n is ports[n - 1] */
	/* Both are NULL unless the node is a switch. */
	struct softib_managed_port *port0;
	struct softib_forwarding *forwarding;
};

enum softib_mad_outcome {
	SOFTIB_MAD_REPLY,
	SOFTIB_MAD_CONSUMED,
	SOFTIB_MAD_PASS,	/* for a manager or another agent */
};

/* Initializes @node, with softib's own IDs. Its port n is @ports[n - 1]. */
void softib_managed_node_init(struct softib_managed_node *node, enum softib_node_type type,
			      u64 guid, struct softib_managed_port *ports, u8 port_count);
/* Attaches a zeroed @managed to @port, and sets its default capabilities. */
void softib_managed_port_init(struct softib_managed_port *managed,
			      struct softib_port *port);
void softib_managed_port_stop(struct softib_managed_port *managed);

/*
 * Processes a MAD that arrived at @ingress. If the outcome is SOFTIB_MAD_REPLY, @mad has been
 * turned into its response, in place.
 */
enum softib_mad_outcome softib_agent_process(struct softib_managed_node *node,
					     struct softib_managed_port *ingress,
					     struct softib_mad *mad);

/*
 * Turns a Get or Set that no agent serves into a response with the status "unsupported
 * method/attribute combination". Returns false for other methods, which get no response.
 */
bool softib_agent_reject(struct softib_mad *mad);
/* Encodes the port's active link width for PortInfo and the RDMA core. */
u8 softib_active_width_code(const struct softib_port *port);

/* True if @mad carries the key, or if the port's key is zero, which disables the check. */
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
