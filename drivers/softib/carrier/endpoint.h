/* SPDX-License-Identifier: GPL-2.0 */
/* A carrier whose frames are socket buffers: one cable's share of a medium. */
#ifndef SOFTIB_CARRIER_ENDPOINT_H
#define SOFTIB_CARRIER_ENDPOINT_H

#include "carrier/inbox.h"

struct softib_tap;

/**
 * struct softib_medium_ops - what differs between Ethernet and UDP
 * @mtu: as in struct softib_carrier_ops.
 * @transmit: takes over @skb, which has room for the medium's headers.
 * @listen: starts to deliver frames, and to ring the receiver.
 * @deafen: stops that, and waits. Frames can still be sent.
 * @close: frees the tap.
 *
 * The last three may sleep, and their callers take turns.
 */
struct softib_medium_ops {
	u32 (*mtu)(struct softib_tap *tap);
	void (*transmit)(struct softib_tap *tap, struct sk_buff *skb,
			 const struct softib_station *to);
	void (*listen)(struct softib_tap *tap);
	void (*deafen)(struct softib_tap *tap);
	void (*close)(struct softib_tap *tap);
};

struct softib_tap {
	struct softib_carrier carrier;
	const struct softib_medium_ops *ops;
	u32 headroom;
	u32 tailroom;
	u32 flow;

	struct list_head node;		/* on the medium, under RCU */
	struct softib_inbox inbox;
};

/* The rest is for media. */

void softib_tap_init(struct softib_tap *tap, const struct softib_medium_ops *ops);
/* Makes @skb a frame from @source. NULL, with @skb freed, if that fails. */
struct softib_frame *softib_tap_prepare(struct sk_buff *skb, const void *source);

#endif
