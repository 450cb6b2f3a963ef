/* SPDX-License-Identifier: GPL-2.0 */
/* An HCA as the RDMA core sees it: struct softib_device and its life cycle. */
#ifndef SOFTIB_VERBS_DEVICE_H
#define SOFTIB_VERBS_DEVICE_H

#include <linux/ratelimit.h>
#include <rdma/ib_verbs.h>

#include "engine/runner.h"
#include "mgmt/agent.h"
#include "roce/roce.h"
#include "transport/hca.h"

/* The rate limit on a device's port events, and the events that it has postponed. */
struct softib_port_events {
	struct softib_task task;
	struct ratelimit_state limit;
	u32 postponed[SOFTIB_MAX_PORTS];	/* a bit for each enum ib_event_type */
};

enum softib_resource {
	SOFTIB_PDS,
	SOFTIB_CQS,
	SOFTIB_QPS,
	SOFTIB_MRS,
	SOFTIB_AHS,
	SOFTIB_SRQS,
	SOFTIB_XRCDS,
	SOFTIB_MWS,
	SOFTIB_COMP_CNTRS,
	SOFTIB_RESOURCES
};

struct softib_device {
	struct ib_device ibdev;
	struct softib_runner *runner;
	struct softib_hca hca;
	struct softib_managed_node node;
	struct softib_roce *roce;	/* &roce_link on RoCE; NULL on InfiniBand */
	struct softib_roce roce_link;
	atomic_t used[SOFTIB_RESOURCES];
	atomic_t dm_pages;	/* of device memory that are allocated */
	struct softib_port_events port_events;
	bool is_strict;		/* new user-space queues are in strict mode */
	bool was_strict;	/* strict mode has been on, so strict QPs may exist */
	bool keeps_description;	/* node_desc is read-only, so that rdma-ndd cannot replace it */
	bool is_dying;	/* removal has begun: see removal.c */
	bool loses_sa;	/* the other devices of its fabric are dying too */

	/*
	 * Called when the RDMA core releases the device. It must unplug the ports and call
	 * softib_device_finish().
	 */
	void (*removed)(struct softib_device *device);
	void *creator;	/* the topology's struct softib_node */
};

/*
 * Allocates an unregistered device, or returns NULL. Plug in its ports only once it is registered,
 * so that the RDMA core misses no port event.
 */
struct softib_device *softib_device_alloc(struct softib_runner *runner, u64 guid,
					  u8 port_count, bool self_start);
/* Turns an unregistered device with one port into a RoCE device on @netdev. */
void softib_device_make_roce(struct softib_device *device, struct net *net,
			     struct net_device *netdev, bool speaks_v1);
/*
 * Registers the device with the RDMA core. If this fails or is never called, release the device
 * with ib_dealloc_device(), which calls @device->removed.
 */
int softib_device_register(struct softib_device *device, const char *name,
			   struct net_device *netdev);
/*
 * Stops the device from answering MADs and sending to the SA. Mark all devices before removing
 * several, so that the first removal does not wait for the SA queries of the others.
 */
void softib_device_mark_dying(struct softib_device *device);
/*
 * Stops the device from answering MADs and sending SA Gets, and waits for running MAD handlers.
 * Call it before the core's MAD layer is told that the device is removed or changes
 * namespace.
 */
void softib_device_prepare_removal(struct softib_device *device);
/* Undoes softib_device_prepare_removal(), for a device that has arrived in another namespace. */
void softib_device_clear_dying(struct softib_device *device);
/* Stops the tasks and frees the ports of a device that the RDMA core has released. */
void softib_device_finish(struct softib_device *device);
/* Tells the core of a new GUID or description in @device->node. */
void softib_device_update_identity(struct softib_device *device);

/* The rest is private to verbs/. */

/* Counts one more object of a kind. Returns -ENOMEM at the limit that the device reports. */
int softib_device_get_quota(struct softib_device *device, enum softib_resource resource);

/* Gives the unregistered @ibdev a parent device of its own. */
int softib_parent_add(struct ib_device *ibdev);
/* Removes that parent, if there is one. */
void softib_parent_remove(struct ib_device *ibdev);

void softib_port_events_init(struct softib_port_events *port_events, struct softib_engine *engine,
			     u8 port_count);
/*
 * Dispatches a port event to the RDMA core, or postpones it if events come too fast or the device
 * is not registered.
 */
void softib_port_event(struct softib_hca *hca, u8 port_number, enum ib_event_type type);
/* Dispatches the postponed port events, if the device is registered. */
void softib_port_events_flush(struct softib_task *task);

static inline void softib_device_put_quota(struct softib_device *device,
					   enum softib_resource resource)
{
	atomic_dec(&device->used[resource]);
}

static inline struct softib_device *softib_device_of(const struct ib_device *ibdev)
{
	return container_of(ibdev, struct softib_device, ibdev);
}

#endif
