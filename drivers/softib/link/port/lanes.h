/* SPDX-License-Identifier: GPL-2.0 */
/* Link-level flow control: the credits of a link's data VLs, and their receive buffers. */
#ifndef SOFTIB_PORT_LANES_H
#define SOFTIB_PORT_LANES_H

#include <linux/types.h>

#include "link/port/arbiter.h"
#include "wire/packet.h"
#include "wire/serial.h"

struct softib_port;

/* One VL's flow-control counters. All count blocks, and are 32 bits wide instead of 12. */
struct softib_lane {
	u32 fctbs;		/* FCTBS: total blocks sent */
	u32 fccl;		/* FCCL: the peer's limit for @fctbs */
	u32 abr;		/* ABR: adjusted blocks received */
	u32 advertised;		/* the FCCL that was last sent to the peer */
	u32 held_blocks;
};

struct softib_lanes {
	u32 buffer_blocks;	/* the size of each data VL's receive buffer */
	u16 credited;		/* VLs that may send a packet of any size */
	u16 without_credits;	/* VLs that have no flow control, and may always send */
	u16 withheld;		/* VLs that a stall fault keeps out of @credited */
	u16 changed;		/* VLs whose new FCCL has not been sent to the peer */
	u16 urgent;		/* those of @changed whose FCCL should be sent at once */
	struct softib_lane lane[SOFTIB_VL15 + 1];	/* VL15 uses only @held_blocks */
};

/* A copy of a received packet that is queued in a node. It occupies its ingress VL's buffer. */
struct softib_rx_buf {
	struct softib_lanes *lanes;
	u8 vl;
	u16 users;		/* reference count, initially 1 */
	struct softib_packet packet;
	struct kvec span;
	u8 payload[];
};

/* Makes @vls the set of VLs that may not send, whatever their credit. For stall faults. */
void softib_lanes_withhold(struct softib_lanes *lanes, u16 vls);

/*
 * Adds a received packet to its VL's ABR and passes it to the node. Returns the egress port that is
 * to send it at once, or NULL if the node has consumed, queued or dropped it.
 */
struct softib_port *softib_lanes_receive(struct softib_lanes *lanes,
					 struct softib_packet *packet);
/*
 * Copies the packet being received into its VL's buffer. Its credit is not returned until
 * softib_lanes_release(). Returns NULL, and counts a drop, if the buffer is full or memory is
 * short.
 */
struct softib_rx_buf *softib_lanes_hold(struct softib_lanes *lanes,
					const struct softib_packet *packet);
/* Drops a reference to @buf. The last one frees it and returns its credit to the sender. */
void softib_lanes_release(struct softib_rx_buf *buf);
/*
 * Sets @vl's ABR to the peer's @fctbs, which recovers the credit of lost packets. Every frame that
 * the peer sent before it reported @fctbs, and no later one, must have been delivered.
 */
void softib_lanes_resync(struct softib_lanes *lanes, u8 vl, u32 fctbs);
/* Returns @vl's current FCCL, and records it as sent to the peer. */
u32 softib_lanes_advertise(struct softib_lanes *lanes, u8 vl);

/*
 * Allocates memory for queued packets, without sleeping. Returns NULL if that fails, or if the
 * module's limit on such memory has been reached.
 */
void *softib_buffer_alloc(size_t size);
void softib_buffer_free(const void *memory, size_t size);

/*
 * Returns true if the FCCL @limit allows another packet after @used blocks. A packet's size is
 * unknown until it is pulled from the node, so the largest must fit.
 */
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

/* Takes an FCCL from the peer. Returns true if it raises the limit; an older one is ignored. */
static inline bool softib_lanes_grant(struct softib_lanes *lanes, u8 vl, u32 fccl)
{
	if (!softib_before(lanes->lane[vl].fccl, fccl))
		return false;
	lanes->lane[vl].fccl = fccl;
	softib_lanes_update(lanes, vl);
	return true;
}

#endif
