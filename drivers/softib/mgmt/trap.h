/* SPDX-License-Identifier: GPL-2.0 */
/* Traps, which tell the SM of a change, a failing link or a key violation. */
#ifndef SOFTIB_MGMT_TRAP_H
#define SOFTIB_MGMT_TRAP_H

#include "link/port/port.h"
#include "mgmt/mad.h"

enum softib_trap_reason {
	SOFTIB_TRAP_LINK		= BIT(0),	/* of a switch: trap 128 */
	SOFTIB_TRAP_CAPABILITIES	= BIT(1),	/* of an HCA: trap 144 */
	SOFTIB_TRAP_DESCRIPTION		= BIT(2),	/* of an HCA: trap 144 */
	SOFTIB_TRAP_VIOLATION		= BIT(3),	/* traps 257 to 259 */
	SOFTIB_TRAP_INTEGRITY		= BIT(4),	/* trap 129 */
};

/* The details of a packet that had a bad P_Key or Q_Key, for its trap. */
struct softib_violation {
	u16 trap;
	u16 slid;
	u16 dlid;
	u8 sl;
	u8 port_number;
	u32 key;
	u32 source_qpn;		/* zero if the packet names none */
	u32 dest_qpn;
	bool global;
	struct softib_gid sgid;
	struct softib_gid dgid;
};

struct softib_trap {
	struct softib_task task;
	u64 transaction;
	u64 send_at;
	u8 tries_left;
	u8 reasons;
	u8 failing_port;	/* for trap 129 */
	u64 next_violation_at;
	struct softib_violation violation;
};

void softib_trap_init(struct softib_managed_port *managed);
/*
 * Schedules a trap to the SM, if the port has one. It is repeated until it is repressed or has been
 * sent ten times. @managed is an end port: an HCA's, a router's, or a switch's port 0.
 */
void softib_trap_raise(struct softib_managed_port *managed, enum softib_trap_reason reason);
/*
 * Counts a packet that @port drops for its P_Key or Q_Key, as @reason says, and raises a trap from
 * @end_port. @end_port is NULL if the port has no agent.
 */
void softib_trap_violation(struct softib_managed_port *end_port, struct softib_port *port,
			   enum softib_counter reason, const struct softib_packet *packet);
/*
 * Tells the SM that @port has exceeded its LocalPhyErrors, unless @end_port has a trap pending.
 * @end_port is NULL if the port has no agent.
 */
void softib_trap_integrity(struct softib_managed_port *end_port, const struct softib_port *port);
/* Stops repeating the trap if @mad is a TrapRepress with its transaction ID. */
void softib_trap_rcv_repress(struct softib_managed_port *managed, const struct softib_mad *mad);

#endif
