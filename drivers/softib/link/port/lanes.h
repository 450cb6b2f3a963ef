/* SPDX-License-Identifier: GPL-2.0 */
/* Credits for the data VLs of one link, and the buffers that they stand for. */
#ifndef SOFTIB_PORT_LANES_H
#define SOFTIB_PORT_LANES_H

#include <linux/types.h>

#include "link/port/arbiter.h"
#include "wire/packet.h"
#include "wire/serial.h"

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
	u16 without_credits;	/* VLs that have no flow control, and may always send */
	u16 withheld;		/* those that a fault keeps out of that set */
	u16 changed;		/* VLs whose limit the peer has yet to hear */
	u16 urgent;		/* those that it should hear without delay */
	struct softib_lane lane[SOFTIB_VL15 + 1];	/* VL15 has only a buffer */
};

/* A packet that waits in a node, in the buffer of the lane that it came on. */
struct softib_rx_buf {
	struct softib_lanes *lanes;
	u8 vl;
	u16 users;		/* the holder may add to the first */
	struct softib_packet packet;
	struct kvec span;
	u8 payload[];
};

void softib_lanes_withhold(struct softib_lanes *lanes, u16 vls);

/* Counts a packet and hands it to the node, whose answer it returns. */
struct softib_port *softib_lanes_receive(struct softib_lanes *lanes,
					 struct softib_packet *packet);
/* Copies the packet being received, and withholds its credit. NULL: dropped. */
struct softib_rx_buf *softib_lanes_hold(struct softib_lanes *lanes,
					const struct softib_packet *packet);
/* The last user frees @buf, and returns its credit. */
void softib_lanes_release(struct softib_rx_buf *buf);
/* Regains the credit of packets that were lost; only valid in frame order. */
void softib_lanes_resync(struct softib_lanes *lanes, u8 vl, u32 fctbs);
/* The FCCL to send now. */
u32 softib_lanes_advertise(struct softib_lanes *lanes, u8 vl);

/* Never sleeps. NULL if the store is full, too. */
void *softib_buffer_alloc(size_t size);
void softib_buffer_free(const void *memory, size_t size);

/* A packet's size is unknown until it is pulled, so the largest must fit. */
static inline bool softib_credit_suffices(u32 limit, u32 used)
{
	return !softib_before(limit, used + softib_blocks(SOFTIB_MAX_PACKET));
}

static inline void softib_lanes_update(struct softib_lanes *lanes, u8 vl)
{
	if (softib_credit_suffices(lanes->lane[vl].fccl, lanes->lane[vl].fctbs) ||
	    (lanes->without_credits & BIT(vl)))
		lanes->credited |= BIT(vl) & ~lanes->withheld;
	else
		lanes->credited &= ~BIT(vl);
}

static inline void softib_lanes_charge(struct softib_lanes *lanes, u8 vl, u32 length)
{
	lanes->lane[vl].fctbs += softib_blocks(length);
	softib_lanes_update(lanes, vl);
}

/* True if @fccl is news. */
static inline bool softib_lanes_grant(struct softib_lanes *lanes, u8 vl, u32 fccl)
{
	if (!softib_before(lanes->lane[vl].fccl, fccl))
		return false;
	lanes->lane[vl].fccl = fccl;
	softib_lanes_update(lanes, vl);
	return true;
}

#endif
