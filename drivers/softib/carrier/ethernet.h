/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_CARRIER_ETHERNET_H
#define SOFTIB_CARRIER_ETHERNET_H

#include <linux/netdevice.h>

#include "carrier/carrier.h"
#include "engine/engine.h"

/* Ready to open once it is zeroed and has @receiver and @gone. */
struct softib_ethernet {
	struct softib_carrier carrier;
	struct softib_task *receiver;	/* rung for frames and for link changes */
	/* The netdev is being removed. Called under RTNL, and until it is closed. */
	void (*gone)(struct softib_ethernet *ethernet);

	struct net_device *netdev;
	netdevice_tracker tracker;
	struct list_head node;
	struct packet_type packet_type;
	struct sk_buff_head arrived;
	struct sk_buff_head taken;	/* the engine's share of @arrived */
	atomic_t overruns;
};

int softib_ethernet_init(void);
void softib_ethernet_exit(void);

/* -EBUSY if @netdev already carries a port. Frames can be sent from here on. */
int softib_ethernet_open(struct softib_ethernet *ethernet, struct net_device *netdev);
void softib_ethernet_listen(struct softib_ethernet *ethernet);
/* Rings no more. Frames can still be sent, until it is closed. */
void softib_ethernet_deafen(struct softib_ethernet *ethernet);
void softib_ethernet_close(struct softib_ethernet *ethernet);

#endif
