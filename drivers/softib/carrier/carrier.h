/* SPDX-License-Identifier: GPL-2.0 */
/* A carrier moves frames, and may lose, repeat, delay or reorder them. */
#ifndef SOFTIB_CARRIER_CARRIER_H
#define SOFTIB_CARRIER_CARRIER_H

#include <linux/types.h>

struct softib_carrier;

/* A station on the carrier. Others only copy and compare it. */
struct softib_carrier_addr {
	u8 bytes[6];
};

#define SOFTIB_EVERY_CHANNEL	0

enum softib_loss {
	SOFTIB_LOSS_BACKLOG,
	SOFTIB_LOSS_UNKNOWN_PEER,
	SOFTIB_LOSSES
};

struct softib_frame {
	u8 *data;
	u32 len;
	struct softib_carrier_addr source;	/* of a received frame */
	struct softib_frame *next;	/* for its holder's list */
};

/**
 * struct softib_carrier_ops - called by one owner at a time; none may sleep
 * @mtu: the longest frame now, or zero while the carrier is down.
 * @alloc: a frame with room for @size bytes, or NULL.
 * @free: releases a frame from @alloc or @receive.
 * @send: sends a frame and releases it; to every station if @to is NULL.
 * @send_kept: sends a frame that the caller keeps, and may now only read.
 * @reclaim: true if such a frame has left for good, and is as new from @alloc.
 * @receive: the next frame that has arrived, or NULL.
 * @take_losses: how many arrivals were dropped for that cause since the last call.
 */
struct softib_carrier_ops {
	u32 (*mtu)(struct softib_carrier *carrier);
	struct softib_frame *(*alloc)(struct softib_carrier *carrier, u32 size);
	void (*free)(struct softib_carrier *carrier, struct softib_frame *frame);
	void (*send)(struct softib_carrier *carrier, struct softib_frame *frame,
		     const struct softib_carrier_addr *to);
	void (*send_kept)(struct softib_carrier *carrier,
			  struct softib_frame *frame,
			  const struct softib_carrier_addr *to);
	bool (*reclaim)(struct softib_carrier *carrier, struct softib_frame *frame);
	struct softib_frame *(*receive)(struct softib_carrier *carrier);
	u32 (*take_losses)(struct softib_carrier *carrier, enum softib_loss cause);
};

struct softib_carrier {
	const struct softib_carrier_ops *ops;
	/* Where several users share a station, this says which frames are whose. */
	u32 channel;
};

#endif
