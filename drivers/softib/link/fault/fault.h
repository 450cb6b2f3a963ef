/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fault injection. While a port has faults, wrappers replace its node's @pull, @sent and @receive
 * callbacks, so a port without faults pays nothing. check.c validates faults, fault.c keeps the
 * list and runs the timed ones, inject.c applies faults to the packets and frames that the port
 * sends, and ber.c applies bit errors to what it receives.
 */
#ifndef SOFTIB_FAULT_FAULT_H
#define SOFTIB_FAULT_FAULT_H

#include <linux/prandom.h>

#include "carrier/carrier.h"
#include "link/port/port.h"

#define SOFTIB_ANY		U32_MAX
/* The index of the delay queue for frames. It follows the queues of the lanes. */
#define SOFTIB_FRAME_QUEUE	(SOFTIB_LANE_LOOPBACK + 1)

/*
 * A fault as the user gave it. Unset fields are zero, except @qpn and @vl, which are SOFTIB_ANY.
 * With @below, the fault acts on a cable's frames instead of on packets.
 */
struct softib_fault_spec {
	enum softib_fault_kind kind;
	bool below;
	u32 chance;
	u32 nth;
	u32 seed;
	u32 qpn;
	u32 vl;
	u8 opcodes[32];
	u32 time;		/* in microseconds, as is @period */
	u32 period;
	u32 value;
	u64 ber;		/* errors in SOFTIB_BER_BITS bits, as is @final_ber */
	u64 final_ber;
};

/* The state of a bit error fault. An exposure is a number of bits times @ratio. */
struct softib_ber {
	u64 ratio;
	u64 set_at;
	u64 ticked_at;
	u64 recovery_at;	/* the link does not recover again before then */
	u64 gap;		/* the exposure of packets that is left before the next error */
	u64 packet_bits;	/* received since the last tick */
	u64 tick_errors;
	/* The fractions of an error and of a correction that the last tick has left over. */
	u32 error_rest;
	u32 corrected_rest;
};

struct softib_fault {
	struct softib_fault_spec spec;
	struct rnd_state random;
	u64 seen;
	u64 hits;
	u64 due;		/* when the task next triggers it, or SOFTIB_NEVER */
	u64 ends;		/* when the stall or flap in progress ends; otherwise zero */
	u32 qpn;		/* the QP of the event that is due */
	struct softib_ber ber;
};

/* Delayed packets or frames, sorted by the time at which they are due. */
struct softib_delay_queue {
	struct list_head entries;
	u64 barrier;		/* due time of the last entry that may not be overtaken */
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
	bool trigger_due;	/* no packet is pulled until the task has run */
	struct softib_delayed *leaving;
};

/* Returns a message that says why @spec cannot be set on @port, or NULL if it can. */
const char *softib_fault_check(const struct softib_port *port,
			       const struct softib_fault_spec *spec);
/* Attaches the zeroed @faults to @port, which has none. It is freed with the port. */
void softib_faults_attach(struct softib_port *port, struct softib_faults *faults);
/*
 * Adds a fault, or replaces one of the same kind and filter. softib_fault_check() must have
 * accepted @spec, and @port->faults must be attached.
 */
void softib_fault_set(struct softib_port *port, const struct softib_fault_spec *spec);
/* Removes the port's faults of @kind, or all of them if @kind is zero. */
void softib_faults_clear(struct softib_port *port, enum softib_fault_kind kind);
/* Returns true if a fault of @port is delaying a packet of @flow. */
bool softib_faults_delay_flow(struct softib_port *port, u64 flow);

/* Returns true if an access of the QP @qpn to on-demand memory that is present is to fault. */
bool softib_inject_page_fault(struct softib_port *port, u32 qpn);
/* Returns how long a page fault of the QP @qpn is to take at least, in nanoseconds. */
u64 softib_inject_page_delay(struct softib_port *port, u32 qpn);

/* The declarations below are internal to link/. */

void softib_faults_destroy(struct softib_port *port);
/* Returns the index of the fault that @spec would replace, or @faults->count if there is none. */
u32 softib_fault_slot(const struct softib_faults *faults, const struct softib_fault_spec *spec);

/* Returns the port's one bit error fault, or NULL. */
struct softib_fault *softib_faults_find_ber(struct softib_faults *faults);

void softib_ber_start(struct softib_port *port, struct softib_fault *fault);
/* Counts the errors since the last tick, applies the ratio to the link, and sets @fault->due. */
void softib_ber_tick(struct softib_port *port, struct softib_fault *fault);
struct softib_port *softib_ber_receive(struct softib_port *port, struct softib_packet *packet);

struct softib_packet *softib_inject_pull(struct softib_port *port, u8 lane);
void softib_inject_sent(struct softib_port *port);
/*
 * Applies faults to a frame. Returns true if the caller must not send it: it has been dropped, or a
 * copy has been queued.
 */
bool softib_inject_frame(struct softib_port *port, const struct softib_frame *frame,
			 const struct softib_carrier_addr *to);
/*
 * Sends the delayed frames that are due, and wakes the lanes that have packets due. Returns when
 * the next entry is due.
 */
u64 softib_inject_release(struct softib_faults *faults);
/* Makes all delayed packets and frames due at once. */
void softib_inject_expire_all(struct softib_faults *faults);
void softib_inject_purge(struct softib_faults *faults);

/* Adaptive routing avoids a link for 10 s after its last error. */
static inline void softib_fault_mark_errored(struct softib_port *port)
{
	port->phys.errored_until = port->engine->now + 10ULL * NSEC_PER_SEC;
}

static inline bool softib_fault_names_opcodes(const struct softib_fault_spec *spec)
{
	return memchr_inv(spec->opcodes, 0, sizeof(spec->opcodes));
}

static inline bool softib_fault_delays(const struct softib_fault_spec *spec)
{
	return spec->kind == SOFTIB_FAULT_DELAY || spec->kind == SOFTIB_FAULT_REORDER;
}

static inline bool softib_fault_is_paging(const struct softib_fault_spec *spec)
{
	return spec->kind == SOFTIB_FAULT_PAGE_FAULT || spec->kind == SOFTIB_FAULT_PAGE_DELAY;
}

static inline bool softib_fault_is_per_packet(const struct softib_fault_spec *spec)
{
	if (softib_fault_is_paging(spec))
		return false;
	return spec->kind <= SOFTIB_FAULT_COMPLETION || spec->chance || spec->nth ||
	       softib_fault_names_opcodes(spec);
}

#endif
