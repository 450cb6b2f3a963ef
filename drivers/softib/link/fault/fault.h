/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Faults that a user has ordered for a port. While there are any, they stand
 * between the port and its node's @pull and @sent, so other ports pay nothing.
 *
 *   fault.c        which there are, and those that last for a time
 *   fault_check.c  which make sense
 *   tamper.c       those that befall packets and frames
 */
#ifndef SOFTIB_FAULT_FAULT_H
#define SOFTIB_FAULT_FAULT_H

#include <linux/prandom.h>

#include "carrier/carrier.h"
#include "link/port/port.h"

#define SOFTIB_ANY		U32_MAX
/* Frames are held back in a line of their own, after those of the lanes. */
#define SOFTIB_FRAME_QUEUE	(SOFTIB_LANE_LOOPBACK + 1)

/* What is not given is zero, but for @qpn and @vl, which are then SOFTIB_ANY. */
struct softib_fault_spec {
	enum softib_fault_kind kind;
	bool below;
	u32 chance;
	u32 nth;
	u32 seed;
	u32 qpn;
	u32 vl;
	u8 opcodes[32];
	u32 time;		/* microseconds */
	u32 period;
	u32 value;
};

struct softib_fault {
	struct softib_fault_spec spec;
	struct rnd_state random;
	u64 seen;
	u64 hits;
	u64 due;		/* when it next strikes from the task, or NEVER */
	u64 ends;		/* zero unless a stall or a flap is under way */
	u32 qpn;		/* the QP of the event that is due */
};

/* What is held back, in the order in which it is due. */
struct softib_delay_queue {
	struct list_head entries;
	u64 barrier;		/* nothing passes a delayed packet, which is due then */
	u32 delayed;
};

struct softib_faults {
	struct softib_port *port;
	struct softib_port_ops ops;
	const struct softib_port_ops *node;
	struct softib_task task;
	u32 count;
	struct softib_fault list[SOFTIB_MAX_FAULTS];

	struct softib_delay_queue queues[SOFTIB_FRAME_QUEUE + 1];
	u32 delayed_bytes;
	u32 lanes_to_wake;		/* lanes for the task to wake */
	bool trigger_due;	/* no packet leaves before the task has run */
	struct softib_delayed *leaving;
};

/* Why @spec cannot be set on @port, in a sentence. NULL if it can. */
const char *softib_fault_check(const struct softib_port *port,
			       const struct softib_fault_spec *spec);
/* Gives @port, which has had none, @faults: zeroed, and freed with the port. */
void softib_faults_attach(struct softib_port *port, struct softib_faults *faults);
/* There is no objection to @spec. */
void softib_fault_set(struct softib_port *port, const struct softib_fault_spec *spec);
/* Kind zero stands for all. */
void softib_faults_clear(struct softib_port *port, enum softib_fault_kind kind);

/* The rest is for this room alone. */

void softib_faults_destroy(struct softib_port *port);
/* The index of the fault that @spec would replace, or else the count. */
u32 softib_fault_slot(const struct softib_faults *faults, const struct softib_fault_spec *spec);

struct softib_packet *softib_inject_pull(struct softib_port *port, u8 lane);
void softib_inject_sent(struct softib_port *port);
/* True if @frame is not to be sent now. */
bool softib_inject_frame(struct softib_port *port, const struct softib_frame *frame,
			 const struct softib_carrier_addr *to);
/* Lets go of what is due. Returns when more will be. */
u64 softib_inject_release(struct softib_faults *faults);
/* Makes all that is held back due at once. */
void softib_inject_expire_all(struct softib_faults *faults);
void softib_inject_purge(struct softib_faults *faults);

static inline bool softib_fault_names_opcodes(const struct softib_fault_spec *spec)
{
	return memchr_inv(spec->opcodes, 0, sizeof(spec->opcodes));
}

static inline bool softib_fault_delays(const struct softib_fault_spec *spec)
{
	return spec->kind == SOFTIB_FAULT_DELAY || spec->kind == SOFTIB_FAULT_REORDER;
}

static inline bool softib_fault_is_per_packet(const struct softib_fault_spec *spec)
{
	return spec->kind <= SOFTIB_FAULT_COMPLETION || spec->chance || spec->nth ||
	       softib_fault_names_opcodes(spec);
}

#endif
