/* SPDX-License-Identifier: GPL-2.0 */
/* A segment is a netdev, shared by this host's cables on it. Callers take turns. */
#ifndef SOFTIB_CARRIER_ETHERNET_H
#define SOFTIB_CARRIER_ETHERNET_H

#include <linux/netdevice.h>

#include "carrier/endpoint.h"

struct softib_segment;

/**
 * struct softib_ethernet_user - the rooms above
 * @channel_of: which taps a frame is for: see struct softib_carrier.
 * @segment_gone: a segment's netdev is being removed, and waits for its users.
 */
struct softib_ethernet_user {
	u32 (*channel_of)(const struct softib_frame *frame);
	void (*segment_gone)(void);
};

int softib_ethernet_init(const struct softib_ethernet_user *user);
void softib_ethernet_exit(void);

/* NULL without memory. */
struct softib_segment *softib_segment_get(struct net_device *netdev);
void softib_segment_put(struct softib_segment *segment);
struct net_device *softib_segment_netdev(const struct softib_segment *segment);
bool softib_segment_is_gone(const struct softib_segment *segment);
/* Has @task run after each event of the netdev. A segment has one such task, or NULL. */
void softib_segment_watch(struct softib_segment *segment, struct softib_task *task);
/* The tap keeps the segment until it is closed. NULL without memory. */
struct softib_endpoint *softib_segment_endpoint(struct softib_segment *segment);

#endif
