/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An endpoint is one cable's attachment to a medium, which is an Ethernet segment or a UDP socket.
 * It implements struct softib_carrier. Consecutive frames cross the network stack as one GSO
 * sk_buff, and may also arrive as one.
 */
#ifndef SOFTIB_CARRIER_ENDPOINT_H
#define SOFTIB_CARRIER_ENDPOINT_H

#include "carrier/frame_pool.h"
#include "carrier/rx_queue.h"

struct softib_endpoint;

/*
 * Returns the channel that selects a frame's endpoints: see struct softib_carrier. Only the first
 * SOFTIB_CHANNEL_BYTES of the frame may be read.
 */
typedef u32 softib_channel_fn(const struct softib_frame *frame);

/**
 * struct softib_medium_ops - what differs between Ethernet and UDP
 * @mtu: as in struct softib_carrier_ops.
 * @transmit: sends and consumes @skb, which has room for the medium's headers. If it has a
 *	gso_size, this sets its gso_type.
 * @netdev: returns the netdev that frames leave by, or NULL. Called under RCU.
 * @start_rx: starts to deliver frames, and to kick the receiver.
 * @stop_rx: stops that, and waits for deliveries in progress. Frames can still be sent.
 * @close: frees the endpoint.
 *
 * The last three may sleep, and their callers serialize them.
 */
struct softib_medium_ops {
	u32 (*mtu)(struct softib_endpoint *endpoint);
	void (*transmit)(struct softib_endpoint *endpoint, struct sk_buff *skb,
			 const struct softib_carrier_addr *to);
	struct net_device *(*netdev)(struct softib_endpoint *endpoint);
	void (*start_rx)(struct softib_endpoint *endpoint);
	void (*stop_rx)(struct softib_endpoint *endpoint);
	void (*close)(struct softib_endpoint *endpoint);
};

struct softib_endpoint {
	struct softib_carrier carrier;
	const struct softib_medium_ops *ops;
	u32 headroom;
	u32 tailroom;
	u32 flow;
	struct socket *owner;		/* owns the frames that are sent, and so counts them */
	u32 last_len;			/* the length and the truesize of the last data frame */
	u32 last_truesize;
	struct softib_frame_pool pool;
	struct sk_buff *batch;		/* frames that wait for the carrier's flush, or NULL */
	const struct softib_carrier_addr *batch_to;
	struct sk_buff *reading;	/* received, and read up to @read_offset; or NULL */
	u32 read_offset;
	struct softib_rx_queue rx_queue;
};

/* The functions below are for the code that implements a medium. */

int softib_endpoint_init(struct softib_endpoint *endpoint, const struct softib_medium_ops *ops);
void softib_endpoint_destroy(struct softib_endpoint *endpoint);
/*
 * Prepares the received @skb, whose data are frames from @source, for an endpoint's receive queue.
 * Returns the channel of its first frame.
 */
u32 softib_endpoint_prepare(struct sk_buff *skb, const struct softib_carrier_addr *source,
			    softib_channel_fn *channel_of);

#endif
