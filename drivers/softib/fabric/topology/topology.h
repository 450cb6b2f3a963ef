/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The topology that users build: nodes (HCAs, switches and routers), their cables, and named
 * fabrics of them. Each network namespace has its own.
 *
 * All of it is guarded by the topology lock, which is taken before RTNL and before any runner's
 * lock. The RDMA core calls in with its own locks held, so the topology lock is dropped around
 * calls to the core, and no node pointer stays valid across that. The admin lock is held across a
 * whole change, and so keeps each struct softib_net and struct softib_fabric alive.
 */
#ifndef SOFTIB_TOPOLOGY_TOPOLOGY_H
#define SOFTIB_TOPOLOGY_TOPOLOGY_H

#include <linux/netlink.h>
#include <linux/xarray.h>

#include "carrier/ethernet.h"
#include "carrier/udp.h"
#include "compat.h"
#include "link/cable/cable.h"
#include "router/router.h"
#include "verbs/device.h"

/* Sets the extended ACK's message to @text, and evaluates to @err. */
#define softib_refuse(extack, err, text) \
	({ NL_SET_ERR_MSG(extack, text); err; })

/* As softib_refuse(), with a format. The caller holds the admin lock. */
#define softib_refuse_fmt(extack, err, ...) \
	({ NL_SET_ERR_MSG_FMT(extack, __VA_ARGS__); err; })

/* The topology of one network namespace. */
struct softib_net {
	struct list_head node;
	struct net *net;
	struct softib_runner runner;	/* shared by all nodes that can take a memory cable */
	struct xarray nodes;
	struct list_head fabrics;
};

/* A named set of nodes that are removed together. It is pending until it is committed. */
struct softib_fabric {
	struct list_head node;
	char name[SOFTIB_MAX_NAME + 1];
	u32 node_count;
	bool pending;
	/*
	 * While the fabric is pending: @net and the netlink port ID @builder identify the socket
	 * that must commit it, and @abandoned is set if that socket closes first.
	 */
	struct list_head pending_node;
	const struct net *net;
	u32 builder;
	bool abandoned;
};

/* One end of a cable over Ethernet or UDP. */
struct softib_remote_cable {
	struct softib_cable cable;
	struct softib_endpoint *endpoint;
	struct softib_segment *segment;	/* NULL over UDP */
	siphash_key_t key;		/* if @cable.key points here */
};

/* What is plugged into a port: a memory cable to @peer, a remote cable, or nothing. */
struct softib_cable_slot {
	struct softib_node *peer;
	struct softib_mem_cable mem;
	struct softib_remote_cable *remote;
};

/* Where a switch offers its free ports: on a netdev, on a UDP port, or nowhere. */
struct softib_offer {
	bool is_open;
	struct softib_segment *segment;
	struct softib_udp_listener listener;
	siphash_key_t key;		/* of the listener */
	u32 fabric;
	bool is_elected;		/* the module has created the switch */
	unsigned long kept_until;	/* in jiffies; until then it stays without any link */
};

/* An HCA, a switch or a router. An HCA need not be an RDMA device. */
struct softib_node {
	struct softib_net *snet;
	struct softib_fabric *fabric;
	u32 index;
	char name[SOFTIB_MAX_NAME + 1];
	struct hlist_node by_name;
	struct hlist_node by_guid;

	struct softib_runner *runner;
	struct softib_managed_node *managed;
	struct softib_device *device;	/* if NULL, @sw is in use */
	bool is_roce;			/* a RoCE device, which takes no cable */
	struct softib_segment *segment;	/* the netdev of an HCA that has its own engine */
	struct softib_switch sw;
	struct softib_router *router;	/* NULL unless the node is a router */
	u64 netns_cookie;		/* of a further namespace that sees the device, or zero */
	bool automatic;			/* removed when its last peer node is */

	struct softib_offer offer;
	u32 remote_count;	/* how many slots hold a remote cable */
	struct softib_cable_slot slots[];	/* port n is slots[n - 1] */
};

/* Describes a node for softib_node_add(). Zero and NULL stand for the defaults. */
struct softib_node_spec {
	const char *name;
	enum softib_node_type type;
	u8 port_count;
	u64 guid;
	bool has_system_guid;
	u64 system_guid;
	/* These three are unaligned arrays of u64, u16 and u8, with an entry for each end port. */
	const void *port_guids;
	const void *lids;
	const u8 *lmcs;
	const u32 *vendor_id;
	const u16 *device_id;
	bool has_enhanced_port0;
	char description[SOFTIB_DESCRIPTION_LEN];
	struct softib_fabric *fabric;
	bool has_netdev_guid;		/* @guid is a default, from softib_netdev_guid() */
	bool no_self_start;
	bool is_device;
	bool is_roce;
	struct net_device *netdev;	/* the device's, or that of the switch's offer */
};

/* Which peer a remote cable may pair with in link training, and at which rate. */
struct softib_pairing {
	u32 fabric;
	u64 pinned_guid;
	bool offered;
	struct softib_rate_change rates;
	const siphash_key_t *key;	/* NULL for none; the cable keeps a copy */
};

int softib_gc_init(void);
void softib_gc_exit(void);
int softib_client_init(void);
void softib_client_exit(void);
void softib_rdma_link_init(void);
void softib_rdma_link_exit(void);
int softib_netlink_init(void);
void softib_netlink_exit(void);

/* net.c */
extern struct mutex softib_topology_lock;
extern struct list_head softib_nets;
extern unsigned int softib_pernet_id;
extern struct delayed_work softib_gc_work;
/* Points to a flag that is set once @net has had a struct softib_net. */
bool *softib_net_was_used(const struct net *net);
/* Takes the admin lock, and then the topology lock. */
void softib_admin_lock(void);
void softib_admin_unlock(void);
struct softib_net *softib_net_find(const struct net *net);
/* Returns the topology of @net, and creates it if there is none. NULL without memory. */
struct softib_net *softib_net_get(struct net *net);
/*
 * Schedules the work that removes abandoned fabrics and whatever has lost its netdev, and that
 * does what switches and cables have asked for. Callable from any context.
 */
void softib_gc_schedule(void);
/* Schedules the same work in a second, to retry after a failure. */
void softib_gc_schedule_later(void);

/* fabric.c */
/* Marks as dying the devices of @fabric, or all devices if that is NULL. */
void softib_fabric_mark_dying(struct softib_net *snet, const struct softib_fabric *fabric);
/* Removes the nodes of @fabric, or those of no fabric if that is NULL. Drops the topology lock. */
void softib_fabric_remove_nodes(struct softib_net *snet, const struct softib_fabric *fabric);
/* Creates a pending fabric for the socket with port ID @builder. NULL without memory. */
struct softib_fabric *softib_fabric_add(struct softib_net *snet, const char *name, u32 builder);
void softib_fabric_end_pending(struct softib_fabric *fabric);
/* Schedules the removal of the pending fabrics of a socket that has closed. Takes no mutex. */
void softib_fabrics_abandon(const struct net *net, u32 builder);
struct softib_fabric *softib_fabric_find(struct softib_net *snet, const char *name);
/* Removes @fabric and its nodes. Drops the topology lock meanwhile. */
void softib_fabric_remove(struct softib_net *snet, struct softib_fabric *fabric);

/* node.c */
/* Creates a node, or returns an ERR_PTR. Drops the topology lock to register an RDMA device. */
struct softib_node *softib_node_add(struct softib_net *snet, const struct softib_node_spec *spec,
				    struct netlink_ext_ack *extack);
/* Removes a node and its cables. Drops the topology lock to unregister an RDMA device. */
void softib_node_remove(struct softib_node *node);

/* identity.c */
int softib_check_name(const char *name, struct netlink_ext_ack *extack);
int softib_check_guid(const struct softib_net *snet, u64 guid, struct netlink_ext_ack *extack);
u64 softib_derive_guid(const struct softib_node_spec *spec);
/*
 * Gives @node its name, GUIDs and description. Until softib_identity_release(), it can be found by
 * name, and no other node can take its name or GUID.
 */
void softib_identity_init(struct softib_node *node, const struct softib_node_spec *spec);
void softib_identity_release(struct softib_node *node);
/*
 * Finds a node by name, among either the RoCE devices or the other nodes. A RoCE device is no part
 * of a fabric, and may share its name with a switch or a router.
 */
struct softib_node *softib_node_find(const struct softib_net *snet, const char *name, bool is_roce);
/*
 * Returns true if @node is a device of another namespace that @net sees: the device has been moved
 * to @net, or given its cookie.
 */
bool softib_node_is_foreign_in(const struct softib_node *node, const struct net *net);
/* Finds such a device by name. */
struct softib_node *softib_node_find_foreign(const struct net *net, const char *name);
void softib_node_rename(struct softib_node *node, const char *name);
int softib_node_set_guid(struct softib_node *node, u64 guid, struct netlink_ext_ack *extack);
/* Returns the GUID of an HCA that `rdma link add` creates on the Ethernet @netdev. */
u64 softib_netdev_guid(const struct net_device *netdev);
/* Replaces a default GUID by one that also depends on this host's hardware, unless a link is up. */
void softib_node_take_own_guid(struct softib_node *node);
void softib_node_describe(struct softib_node *node, const char description[SOFTIB_DESCRIPTION_LEN]);

/* cable.c. If *@number is zero, the first free port is used and its number is stored there. */
int softib_check_netdev(struct net_device *netdev, struct netlink_ext_ack *extack);
int softib_cable_in_memory(struct softib_node *a, u8 *number_a, struct softib_node *b, u8 *number_b,
			   struct softib_rate_change rates, struct netlink_ext_ack *extack);
int softib_cable_to_segment(struct softib_node *node, u8 *number,
			    struct softib_segment *segment, const struct softib_pairing *spec,
			    struct netlink_ext_ack *extack);
int softib_cable_over_udp(struct softib_node *node, u8 *number,
			  const struct softib_udp_peer *peer, const struct softib_pairing *spec,
			  struct netlink_ext_ack *extack);
int softib_cable_to_listener(struct softib_node *node, u8 *number,
			     const struct softib_pairing *spec);
void softib_cable_remove(struct softib_node *node, u8 number);
/* True for an offered port that has no peer and is not reserved for one. */
bool softib_offer_is_open(struct softib_node *node, u8 number);

/* switch_listen.c */
/* Makes a switch offer ports on @segment, and takes over the caller's reference to it. */
int softib_offer_on_segment(struct softib_node *node, struct softib_segment *segment, u32 fabric);
/* Makes a switch offer ports on a UDP port, to whoever has @key. */
int softib_offer_on_udp(struct softib_node *node, u16 port, const siphash_key_t *key, u32 fabric,
			struct netlink_ext_ack *extack);
/*
 * Opens another port of a switch's offer, if none is open. If memory is short, it
 * fails and schedules a retry.
 */
int softib_offer_renew(struct softib_node *node);
/* Stops offering further ports. The existing cables stay. */
void softib_offer_withdraw(struct softib_node *node);

/* elected_switch.c */
/* Creates a switch on the segment of @remote, a cable of @hca, if that HCA has been elected. */
void softib_elected_switch_add(struct softib_node *hca, struct softib_remote_cable *remote);
/* Returns true if @node is an elected switch that no host uses. */
bool softib_elected_switch_is_unused(struct softib_node *node);

static inline u8 softib_spec_port_count(const struct softib_node_spec *spec)
{
	static const u8 defaults[] = {
		[SOFTIB_NODE_HCA] = 1, [SOFTIB_NODE_SWITCH] = 36, [SOFTIB_NODE_ROUTER] = 2,
	};

	return spec->port_count ?: defaults[spec->type];
}

/* The end ports of a switch are its port 0, and those of any other node are all its ports. */
static inline u8 softib_spec_end_ports(const struct softib_node_spec *spec)
{
	return spec->type == SOFTIB_NODE_SWITCH ? 1 : softib_spec_port_count(spec);
}

static inline u16 softib_spec_lid(const struct softib_node_spec *spec, u8 index)
{
	u16 lid = 0;

	if (spec->lids)
		memcpy(&lid, spec->lids + index * sizeof(lid), sizeof(lid));
	return lid;
}

static inline u8 softib_spec_lmc(const struct softib_node_spec *spec, u8 index)
{
	return spec->lmcs ? spec->lmcs[index] : 0;
}

static inline struct softib_cable_slot *softib_cable_slot(struct softib_node *node, u8 number)
{
	return &node->slots[number - 1];
}

static inline bool softib_slot_is_empty(const struct softib_cable_slot *slot)
{
	return !slot->peer && !slot->remote;
}

/* Returns the cable of a port that a switch offers, or NULL for any other port. */
static inline struct softib_cable *softib_offered_cable(struct softib_node *node, u8 number)
{
	struct softib_remote_cable *remote = softib_cable_slot(node, number)->remote;

	return remote && remote->cable.offered ? &remote->cable : NULL;
}

/* True if @cable, which may be NULL, is down, enabled and not pinned. Needs the engine lock. */
static inline bool softib_cable_is_vacant(const struct softib_cable *cable)
{
	return cable && !softib_port_is_up(cable->port) && softib_port_may_train(cable->port) &&
	       !cable->pinned_guid;
}

static inline struct softib_port *softib_node_port(const struct softib_node *node, u8 number)
{
	return node->managed->ports[number - 1].port;
}

/*
 * An HCA that was created on an Ethernet netdev has its own engine, to run in parallel with other
 * nodes. It can take no memory cable, so it keeps its first cable for life.
 */
static inline bool softib_node_has_own_engine(const struct softib_node *node)
{
	return node->runner != &node->snet->runner;
}

#define softib_for_each_port(number, node) \
	for (u8 number = 1; (number) <= (node)->managed->port_count; (number)++)

static inline bool softib_node_has_cable(struct softib_node *node)
{
	softib_for_each_port(number, node) {
		if (!softib_slot_is_empty(softib_cable_slot(node, number)))
			return true;
	}
	return false;
}

/* The caller owns the engine. */
static inline bool softib_node_has_link(const struct softib_node *node)
{
	softib_for_each_port(number, node) {
		if (softib_port_is_up(softib_node_port(node, number)))
			return true;
	}
	return false;
}

#endif
