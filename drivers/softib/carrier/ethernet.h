/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The Ethernet carrier. A segment represents a netdev, and is shared by this host's cables on it.
 * Callers serialize the functions that create and release segments and endpoints.
 */
#ifndef SOFTIB_CARRIER_ETHERNET_H
#define SOFTIB_CARRIER_ETHERNET_H

#include <linux/netdevice.h>

#include "carrier/endpoint.h"

struct softib_segment;

/**
 * struct softib_ethernet_user - callbacks into the layers above
 * @channel_of: demultiplexes a received frame.
 * @segment_gone: a segment's netdev is being unregistered, which waits until the segment's
 *	users have released it.
 */
struct softib_ethernet_user {
	softib_channel_fn *channel_of;
	void (*segment_gone)(void);
};

int softib_ethernet_init(const struct softib_ethernet_user *user);
void softib_ethernet_exit(void);

/*
 * Returns the bridge, bond or the like that takes the frames which @netdev receives, or NULL. The
 * caller holds the RCU read lock.
 */
struct net_device *softib_netdev_master(struct net_device *netdev);

/* Returns a reference to the segment of @netdev, which is created if needed; NULL if no memory. */
struct softib_segment *softib_segment_get(struct net_device *netdev);
/* Takes another reference to @segment, and returns it. */
struct softib_segment *softib_segment_hold(struct softib_segment *segment);
void softib_segment_put(struct softib_segment *segment);
struct net_device *softib_segment_netdev(const struct softib_segment *segment);
bool softib_segment_is_gone(const struct softib_segment *segment);
/* Has @task kicked after each event of the netdev. A segment has one such task; NULL removes it. */
void softib_segment_watch(struct softib_segment *segment, struct softib_task *task);
/*
 * Creates an endpoint, which holds a reference to @segment until it is closed. Returns NULL if out
 * of memory.
 */
struct softib_endpoint *softib_segment_endpoint(struct softib_segment *segment);

#endif
