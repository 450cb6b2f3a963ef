/* SPDX-License-Identifier: GPL-2.0 */
/* Credits for the data VLs of one link, and the buffers that they stand for. */
#ifndef SOFTIB_LINK_LANES_H
#define SOFTIB_LINK_LANES_H

#include "wire/packet.h"

struct softib_port;

/* All in blocks, and 32 bits wide. */
struct softib_lane {
	u32 fctbs;		/* sent */
	u32 fccl;		/* the peer's limit for @fctbs */
	u32 abr;		/* received */
	u32 advertised;		/* the limit that the peer was last told */
	u32 held_blocks;
};

struct softib_lanes {
	u32 buffer_blocks;	/* of each lane */
	u16 credited;		/* VLs that may send a packet of any size */
	u16 changed;		/* VLs whose limit the peer has yet to hear */
	u16 urgent;		/* those that it should hear without delay */
	struct softib_lane lane[SOFTIB_VL15 + 1];	/* VL15 has only a buffer */
};

/* A packet that waits in a node, in the buffer of the lane that it came on. */
struct softib_held {
	struct softib_lanes *lanes;
	u8 vl;
	u16 users;		/* the holder may add to the first */
	struct softib_packet packet;
	struct kvec span;
	u8 payload[];
};

/* Forgets all credit. What is held still takes up its buffer. */
void softib_lanes_reset(struct softib_lanes *lanes);

void softib_lanes_charge(struct softib_lanes *lanes, u8 vl, u32 length);
/* True if @fccl is news. */
bool softib_lanes_grant(struct softib_lanes *lanes, u8 vl, u32 fccl);

/* Counts a packet and hands it to the node, whose answer it returns. */
struct softib_port *softib_lanes_receive(struct softib_lanes *lanes,
					 struct softib_packet *packet);
/* Copies the packet being received, and withholds its credit. NULL: dropped. */
struct softib_held *softib_lanes_hold(struct softib_lanes *lanes,
				      const struct softib_packet *packet);
/* The last user frees @held, and returns its credit. */
void softib_lanes_release(struct softib_held *held);
/* Regains the credit of packets that were lost; only valid in frame order. */
void softib_lanes_resync(struct softib_lanes *lanes, u8 vl, u32 fctbs);
/* The FCCL to send now. */
u32 softib_lanes_advertise(struct softib_lanes *lanes, u8 vl);

#endif
