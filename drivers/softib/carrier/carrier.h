/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A carrier is the transport below a cable: Ethernet or UDP. It moves frames, and may lose,
 * duplicate, delay or reorder them.
 */
#ifndef SOFTIB_CARRIER_CARRIER_H
#define SOFTIB_CARRIER_CARRIER_H

#include <linux/types.h>

/* Frames of this length are taken to cross any path: BASE_PLPMTU of RFC 8899. */
#define SOFTIB_BASE_MTU	1200

struct softib_carrier;

/*
 * An address on the carrier: a MAC address, or the remote and the local IP address and a UDP port.
 * The cable only copies and compares it.
 */
struct softib_carrier_addr {
	u8 bytes[36];
};

#define SOFTIB_EVERY_CHANNEL	0
/* A frame's channel is known from so many of its first bytes. */
#define SOFTIB_CHANNEL_BYTES	16

enum softib_loss {
	SOFTIB_LOSS_BACKLOG,
	SOFTIB_LOSS_UNKNOWN_PEER,
	SOFTIB_LOSSES
};

struct softib_frame {
	u8 *data;
	u32 len;
	union {
		struct softib_carrier_addr source;	/* of a received frame */
		struct softib_frame *next;		/* for whoever holds an empty frame */
	};
};

/* What waits in the queue of the local netdev, in units of the last data frame sent. */
struct softib_tx_queue {
	u32 own;		/* this carrier's frames, also those that are past the queue */
	u32 total;
};

/**
 * struct softib_carrier_ops - called by the engine's owner; none may sleep
 * @mtu: returns the current limit on a frame's length, or zero while the carrier is down.
 * @alloc: returns a frame with room for @size bytes, or NULL.
 * @free: frees a frame from @alloc or @receive.
 * @send: sends a frame and frees it. Broadcasts it if @to is NULL.
 * @send_kept: sends a frame that the caller keeps, and from then on may only read. It may wait
 *	for the next @flush or @send, and *@to must last until then.
 * @flush: sends the frames that wait. Optional.
 * @reclaim: returns true if the carrier has finished with a frame given to @send_kept. The
 *	frame is then empty, as from @alloc.
 * @receive: returns the next frame that has arrived, or NULL.
 * @take_losses: returns how many received frames were dropped for @cause since the last
 *	call.
 * @tx_queue: returns the backlog that a frame would meet if it were sent now.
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
	void (*flush)(struct softib_carrier *carrier);
	bool (*reclaim)(struct softib_carrier *carrier, struct softib_frame *frame);
	struct softib_frame *(*receive)(struct softib_carrier *carrier);
	u32 (*take_losses)(struct softib_carrier *carrier, enum softib_loss cause);
	struct softib_tx_queue (*tx_queue)(struct softib_carrier *carrier);
};

struct softib_carrier {
	const struct softib_carrier_ops *ops;
	/*
	 * Demultiplexes frames when several cables share an address: a carrier receives those whose
	 * channel is this one or SOFTIB_EVERY_CHANNEL. The cable sets it.
	 */
	u32 channel;
	u32 address_changes;	/* counts the changes of the local address */
};

#endif
