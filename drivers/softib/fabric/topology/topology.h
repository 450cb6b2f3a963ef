/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What users make: HCAs, switches and routers ("elements"), their cables, and
 * named fabrics of them. Each network namespace has its own.
 *
 *   realm.c         a namespace's share, the locks, and clearing up
 *   element.c       HCAs, switches and routers
 *   identity.c      their names, GUIDs and descriptions
 *   cabling.c       cables
 *   offer.c         the ports that a switch offers on a segment
 *   rdma_link.c     `rdma link add`
 *   roce_link.c     likewise, for RoCE; it has a lock of its own
 *   client.c        what the RDMA core tells of either kind
 *   subject.c       finds either kind, for the commands that watch and break
 *   netlink*.c      the softib tool
 *   dump.c          what its commands that show things share
 *   capture.c       records packets for it
 *
 * All of it is guarded by the topology lock, which comes before RTNL and any
 * runner. The RDMA core calls in with its own locks held, so the topology lock
 * is dropped around calls to it, and no element pointer survives that. The admin
 * lock is held across a whole change, and so keeps realms and fabrics alive.
 */
#ifndef SOFTIB_TOPOLOGY_TOPOLOGY_H
#define SOFTIB_TOPOLOGY_TOPOLOGY_H

#include <linux/netlink.h>
#include <linux/xarray.h>

#include "carrier/ethernet.h"
#include "carrier/udp.h"
#include "link/cable/cable.h"
#include "router/router.h"
#include "verbs/device.h"

/* Says why, and evaluates to @err. */
#define softib_refuse(extack, err, text) \
	({ NL_SET_ERR_MSG(extack, text); err; })

struct softib_net {
	struct list_head node;
	struct net *net;
	struct softib_runner runner;	/* of all that may be cabled in memory */
	struct xarray nodes;
	struct list_head fabrics;
};

struct softib_fabric {
	struct list_head node;
	char name[SOFTIB_MAX_NAME + 1];
	u32 node_count;
	bool pending;
	/* While it is pending: the socket that must commit it, and whether that has closed. */
	struct list_head pending_node;
	const struct net *net;
	u32 builder;
	bool abandoned;
};

/* A cable over a carrier. */
struct softib_remote_cable {
	struct softib_cable cable;
	struct softib_endpoint *endpoint;
	struct softib_segment *segment;	/* NULL over UDP */
};

/* What is plugged into a port: a patch cable, a wire, or nothing. */
struct softib_cable_slot {
	struct softib_node *peer;
	struct softib_mem_cable mem;
	struct softib_remote_cable *remote;
};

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
	bool is_roce;			/* its link is Ethernet itself, and it takes no cable */
	struct softib_segment *segment;	/* the netdev of an HCA that has its own engine */
	struct softib_switch sw;
	struct softib_router *router;	/* NULL unless @sw is the body of one */
	bool automatic;			/* it goes with its last cable */

	struct softib_segment *offer;
	u32 offer_fabric;
	u32 remote_count;
	struct softib_cable_slot slots[];	/* port n is jacks[n - 1] */
};

/* Zero and NULL stand for the defaults. */
struct softib_node_spec {
	const char *name;
	enum softib_node_type type;
	u8 port_count;
	u64 guid;
	u64 system_guid;
	const void *port_guids;
	char description[SOFTIB_DESCRIPTION_LEN];
	struct softib_fabric *fabric;
	bool no_self_start;
	bool is_device;
	bool is_roce;
	struct net_device *netdev;	/* the device's, or that of the switch's offer */
};

/* Whom a wire pairs with. */
struct softib_pairing {
	u32 fabric;
	u64 pinned_guid;
	bool offered;
};

int softib_gc_init(void);
void softib_gc_exit(void);
int softib_client_init(void);
void softib_client_exit(void);
void softib_rdma_link_init(void);
void softib_rdma_link_exit(void);
int softib_netlink_init(void);
void softib_netlink_exit(void);

/* realm.c */
extern struct mutex softib_topology_lock;
extern struct list_head softib_nets;
extern unsigned int softib_pernet_id;
extern struct delayed_work softib_gc_work;
bool *softib_net_was_used(const struct net *net);
/* Takes both locks. */
void softib_admin_lock(void);
void softib_admin_unlock(void);
struct softib_net *softib_net_find(const struct net *net);
/* Makes it if need be. NULL without memory. */
struct softib_net *softib_net_get(struct net *net);
/* Has offers renewed, and what is gone or abandoned removed. From any context. */
void softib_gc_schedule(void);
void softib_gc_schedule_later(void);

/* fabric.c */
/* Begins the removal of the devices of @fabric, or of all devices if that is NULL. */
void softib_fabric_mark_dying(struct softib_net *snet, const struct softib_fabric *fabric);
/* Removes the nodes of @fabric, or those of no fabric if that is NULL. Drops the topology lock. */
void softib_fabric_remove_nodes(struct softib_net *snet, const struct softib_fabric *fabric);
/* Makes a fabric that is pending. NULL without memory. */
struct softib_fabric *softib_fabric_add(struct softib_net *snet, const char *name, u32 builder);
void softib_fabric_end_pending(struct softib_fabric *fabric);
/* Has the fabrics removed that a socket leaves pending as it closes. Takes no mutex. */
void softib_fabrics_abandon(const struct net *net, u32 builder);
struct softib_fabric *softib_fabric_find(struct softib_net *snet, const char *name);
/* Drops the topology lock. */
void softib_fabric_remove(struct softib_net *snet, struct softib_fabric *fabric);

/* element.c */
/* Drops the topology lock. */
struct softib_node *softib_node_add(struct softib_net *snet, const struct softib_node_spec *spec,
				    struct netlink_ext_ack *extack);
/* Drops the topology lock. */
void softib_node_remove(struct softib_node *node);

/* identity.c */
int softib_check_name(const char *name, struct netlink_ext_ack *extack);
int softib_check_guid(const struct softib_net *snet, u64 guid, struct netlink_ext_ack *extack);
u64 softib_derive_guid(const struct softib_node_spec *spec);
void softib_describe_by_default(char description[SOFTIB_DESCRIPTION_LEN], const char *name);
/* Between these two, the element can be found, and its name and GUID are taken. */
void softib_identity_init(struct softib_node *node, const struct softib_node_spec *spec);
void softib_identity_release(struct softib_node *node);
/* A RoCE device is no part of a fabric, and may share its name with a switch or a router. */
struct softib_node *softib_node_find(const struct softib_net *snet, const char *name, bool is_roce);
void softib_node_rename(struct softib_node *node, const char *name);
int softib_node_set_guid(struct softib_node *node, u64 guid, struct netlink_ext_ack *extack);
void softib_node_describe(struct softib_node *node, const char description[SOFTIB_DESCRIPTION_LEN]);

/* cabling.c. A port number of zero asks for the first free one, and is replaced. */
int softib_check_netdev(const struct net_device *netdev, struct netlink_ext_ack *extack);
int softib_cable_in_memory(struct softib_node *a, u8 *number_a, struct softib_node *b, u8 *number_b,
			   struct netlink_ext_ack *extack);
int softib_cable_to_segment(struct softib_node *node, u8 *number,
			    struct softib_segment *segment, const struct softib_pairing *spec,
			    struct netlink_ext_ack *extack);
int softib_cable_over_udp(struct softib_node *node, u8 *number,
			  const struct softib_udp_peer *peer, const struct softib_pairing *spec,
			  struct netlink_ext_ack *extack);
void softib_cable_remove(struct softib_node *node, u8 number);
/* The caller owns the engine. */
void softib_cable_set_pairing(struct softib_remote_cable *remote, u32 fabric, u64 pinned_guid);

/* offer.c */
/* Fails for lack of memory, and is then tried again later. */
int softib_offer_renew(struct softib_node *node);
void softib_offer_withdraw(struct softib_node *node);
/* True for an offered port that nobody has taken. */
bool softib_offer_is_open(struct softib_node *node, u8 number);

static inline u8 softib_spec_port_count(const struct softib_node_spec *spec)
{
	static const u8 defaults[] = {
		[SOFTIB_NODE_HCA] = 1, [SOFTIB_NODE_SWITCH] = 36, [SOFTIB_NODE_ROUTER] = 2,
	};

	return spec->port_count ?: defaults[spec->type];
}

static inline struct softib_cable_slot *softib_cable_slot(struct softib_node *node, u8 number)
{
	return &node->slots[number - 1];
}

static inline bool softib_slot_is_empty(const struct softib_cable_slot *slot)
{
	return !slot->peer && !slot->remote;
}

static inline struct softib_managed_port *
softib_node_managed_port(const struct softib_node *node, u8 number)
{
	return &node->managed->ports[number - 1];
}

static inline struct softib_port *softib_node_port(const struct softib_node *node, u8 number)
{
	return node->managed->ports[number - 1].port;
}

/* An HCA on a netdev runs beside the others, and so keeps its cable for life. */
static inline bool softib_node_has_own_engine(const struct softib_node *node)
{
	return node->runner != &node->snet->runner;
}

#define softib_for_each_port(number, node) \
	for (u8 number = 1; (number) <= (node)->managed->port_count; (number)++)

#endif
