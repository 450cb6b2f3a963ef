/* SPDX-License-Identifier: GPL-2.0 */
/* An HCA, as the RDMA core sees it. */
#ifndef SOFTIB_VERBS_DEVICE_H
#define SOFTIB_VERBS_DEVICE_H

#include <linux/ratelimit.h>
#include <rdma/ib_verbs.h>

#include "engine/runner.h"
#include "mgmt/agent.h"
#include "roce/roce.h"
#include "transport/hca.h"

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
	SOFTIB_RESOURCES
};

struct softib_device {
	struct ib_device ibdev;
	struct softib_runner *runner;
	struct softib_hca hca;
	struct softib_managed_node node;
	struct softib_roce *roce;	/* the link of its one port, or NULL on InfiniBand */
	struct softib_roce roce_link;
	atomic_t used[SOFTIB_RESOURCES];
	struct softib_port_events port_events;
	bool is_strict;		/* for users' queues, as they are made */
	bool was_strict;
	bool is_dying;

	/* The device has been removed: unplug its ports, and call _finish(). */
	void (*removed)(struct softib_device *device);
	void *creator;
};

/* Ports are plugged in once it is registered, so that the core misses no event. */
struct softib_device *softib_device_alloc(struct softib_runner *runner, u64 guid,
					  u8 port_count, bool self_start);
void softib_device_make_roce(struct softib_device *device, struct net *net,
			     struct net_device *netdev, bool speaks_v1);
/* On failure, and instead of this, call ib_dealloc_device(): it calls @removed. */
int softib_device_register(struct softib_device *device, const char *name,
			   struct net_device *netdev);
/* For devices that go one after another, lest the first wait for queries of the others. */
void softib_device_mark_dying(struct softib_device *device);
/* Call it before the core's MAD layer hears that the device goes, or changes namespace. */
void softib_device_prepare_removal(struct softib_device *device);
void softib_device_clear_dying(struct softib_device *device);
void softib_device_finish(struct softib_device *device);
/* Tells the core of a new GUID or description in @device->node. */
void softib_device_update_identity(struct softib_device *device);

/* The rest is for this room alone. */

/* -ENOMEM at the limit that the device reports. */
int softib_device_get_quota(struct softib_device *device, enum softib_resource resource);

void softib_port_events_init(struct softib_port_events *port_events, struct softib_engine *engine,
			     u8 port_count);
void softib_port_event(struct softib_hca *hca, u8 port_number, enum ib_event_type type);
/* Announces what has been postponed. */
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
