// SPDX-License-Identifier: GPL-2.0
/* Builds the Notice of a trap, and repeats it until the SM represses it. */
#include <linux/time64.h>

#include "mgmt/agent.h"

#define ATTRIBUTE_NOTICE	0x0002
#define TRAP_LINK_CHANGED	128
#define TRAP_LINK_INTEGRITY	129
#define TRAP_LOCAL_CHANGE	144
#define TRAP_BAD_PKEY		257
#define TRAP_BAD_QKEY		258
#define TRAP_BAD_PKEY_AT_SWITCH	259
#define NOTICE_URGENT		1
#define NOTICE_SECURITY		2
#define NOTICE_INFORMATIONAL	4
/* A trap is delayed, so that changes that come together share one. */
#define TRAP_DELAY		(1ULL * NSEC_PER_MSEC)
#define TRAP_INTERVAL		(500ULL * NSEC_PER_MSEC)
#define TRAP_TRIES		10
#define VIOLATION_INTERVAL	(1ULL * NSEC_PER_SEC)

enum notice_field {
	IS_GENERIC		= SOFTIB_FIELD(0, 1),
	NOTICE_TYPE		= SOFTIB_FIELD(1, 7),
	PRODUCER_TYPE		= SOFTIB_FIELD(8, 24),
	TRAP_NUMBER		= SOFTIB_FIELD(32, 16),
	ISSUER_LID		= SOFTIB_FIELD(48, 16),
	SWITCH_LID		= SOFTIB_FIELD(80, 16),
	CHANGED_LID		= SOFTIB_FIELD(96, 16),
	FAILING_PORT		= SOFTIB_FIELD(112, 8),
	HAS_OTHER_CHANGES	= SOFTIB_FIELD(127, 1),
	CAPABILITY_MASK		= SOFTIB_FIELD(128, 32),
	HAS_NEW_DESCRIPTION	= SOFTIB_FIELD(175, 1),
	CAPABILITY_MASK2	= SOFTIB_FIELD(176, 16),

	SOURCE_LID		= SOFTIB_FIELD(96, 16),
	DESTINATION_LID		= SOFTIB_FIELD(112, 16),
	BAD_KEY			= SOFTIB_FIELD(128, 32),
	VALID_PARTS		= SOFTIB_FIELD(80, 16),
	BAD_PKEY_AT_SWITCH	= SOFTIB_FIELD(128, 16),
	ENFORCER_LID		= SOFTIB_FIELD(464, 16),
	ENFORCER_PORT		= SOFTIB_FIELD(480, 8),
};

/* The SL, the QPs and the GIDs follow the key, which is shorter in a switch's trap. */
enum flow_field {
	FLOW_SL			= SOFTIB_FIELD(0, 4),
	FLOW_SOURCE_QPN		= SOFTIB_FIELD(8, 24),
	FLOW_DEST_QPN		= SOFTIB_FIELD(40, 24),
};

#define FLOW_GIDS_OFFSET	8
/* Trap 259's DataValid bits, from the top: LID1, LID2, P_Key, SL, QP1, QP2, GID1 and GID2. */
#define VALID_ALWAYS		0xf400
#define VALID_SOURCE_QPN	0x0800
#define VALID_GIDS		0x0300

static void write_violation(u8 *notice, const struct softib_managed_port *managed)
{
	const struct softib_violation *violation = &managed->trap.violation;
	bool at_switch = violation->trap == TRAP_BAD_PKEY_AT_SWITCH;
	u8 *flow = notice + (at_switch ? 18 : 20);

	softib_field_put(notice, NOTICE_TYPE, NOTICE_SECURITY);
	softib_field_put(notice, TRAP_NUMBER, violation->trap);
	softib_field_put(notice, SOURCE_LID, violation->slid);
	softib_field_put(notice, DESTINATION_LID, violation->dlid);
	softib_field_put(notice, at_switch ? BAD_PKEY_AT_SWITCH : BAD_KEY, violation->key);
	softib_field_put(flow, FLOW_SL, violation->sl);
	softib_field_put(flow, FLOW_SOURCE_QPN, violation->source_qpn);
	softib_field_put(flow, FLOW_DEST_QPN, violation->dest_qpn);
	memcpy(flow + FLOW_GIDS_OFFSET, &violation->sgid, sizeof(violation->sgid));
	memcpy(flow + FLOW_GIDS_OFFSET + sizeof(violation->sgid), &violation->dgid,
	       sizeof(violation->dgid));
	if (!at_switch)
		return;
	softib_field_put(notice, VALID_PARTS,
			 VALID_ALWAYS | (violation->source_qpn ? VALID_SOURCE_QPN : 0) |
			 (violation->global ? VALID_GIDS : 0));
	softib_field_put(notice, ENFORCER_LID, managed->port->addr.lid);
	softib_field_put(notice, ENFORCER_PORT, violation->port_number);
}

static void write_notice(u8 *notice, const struct softib_managed_port *managed)
{
	const struct softib_port *port = managed->port;
	bool is_renamed = managed->trap.reasons & SOFTIB_TRAP_DESCRIPTION;

	softib_field_put(notice, IS_GENERIC, 1);
	softib_field_put(notice, PRODUCER_TYPE, port->node_type);
	softib_field_put(notice, ISSUER_LID, port->addr.lid);
	if (managed->trap.reasons == SOFTIB_TRAP_VIOLATION) {
		write_violation(notice, managed);
		return;
	}
	if (managed->trap.reasons == SOFTIB_TRAP_INTEGRITY) {
		softib_field_put(notice, NOTICE_TYPE, NOTICE_URGENT);
		softib_field_put(notice, TRAP_NUMBER, TRAP_LINK_INTEGRITY);
		softib_field_put(notice, CHANGED_LID, port->addr.lid);
		softib_field_put(notice, FAILING_PORT, managed->trap.failing_port);
		return;
	}
	if (managed->trap.reasons & SOFTIB_TRAP_LINK) {
		softib_field_put(notice, NOTICE_TYPE, NOTICE_URGENT);
		softib_field_put(notice, TRAP_NUMBER, TRAP_LINK_CHANGED);
		softib_field_put(notice, SWITCH_LID, port->addr.lid);
		return;
	}
	softib_field_put(notice, NOTICE_TYPE, NOTICE_INFORMATIONAL);
	softib_field_put(notice, TRAP_NUMBER, TRAP_LOCAL_CHANGE);
	softib_field_put(notice, CHANGED_LID, port->addr.lid);
	softib_field_put(notice, CAPABILITY_MASK, managed->capabilities);
	softib_field_put(notice, CAPABILITY_MASK2, SOFTIB_CAPABILITIES2);
	softib_field_put(notice, HAS_OTHER_CHANGES, is_renamed);
	softib_field_put(notice, HAS_NEW_DESCRIPTION, is_renamed);
}

static void send_trap(const struct softib_managed_port *managed)
{
	struct softib_mad mad = {
		.base_version = SOFTIB_MAD_VERSION,
		.mgmt_class = SOFTIB_CLASS_SUBNET,
		.class_version = SOFTIB_MAD_VERSION,
		.method = SOFTIB_METHOD_TRAP,
		.transaction = cpu_to_be64(managed->trap.transaction),
		.attribute = cpu_to_be16(ATTRIBUTE_NOTICE),
	};

	write_notice(mad.data, managed);
	managed->port->ops->send_smp(managed->port, managed->sm_lid, managed->sm_sl, &mad);
}

static void repeat_trap(struct softib_task *task)
{
	struct softib_managed_port *managed =
		container_of(task, struct softib_managed_port, trap.task);
	struct softib_trap *trap = &managed->trap;

	if (trap->tries_left && task->engine->now >= trap->send_at) {
		send_trap(managed);
		trap->tries_left--;
		trap->send_at = task->engine->now + TRAP_INTERVAL;
	}
	if (trap->tries_left)
		softib_task_run_by(task, trap->send_at);
}

void softib_trap_init(struct softib_managed_port *managed)
{
	softib_task_init(&managed->trap.task, managed->port->engine, repeat_trap);
}

void softib_trap_raise(struct softib_managed_port *managed, enum softib_trap_reason reason)
{
	struct softib_trap *trap = &managed->trap;

	if (!managed->sm_lid)
		return;
	trap->reasons = reason | (trap->tries_left ? trap->reasons : 0);
	trap->transaction++;
	trap->tries_left = TRAP_TRIES;
	trap->send_at = trap->task.engine->now + TRAP_DELAY;
	softib_task_run_by(&trap->task, trap->send_at);
}

/* Violation traps are limited to one a second, and never replace a trap that is pending. */
void softib_trap_violation(struct softib_managed_port *end_port, struct softib_port *port,
			   enum softib_counter reason, const struct softib_packet *packet)
{
	bool is_qkey = reason == SOFTIB_DROP_QKEY;
	struct softib_violation *violation;

	softib_port_drop(port, reason);
	if (!is_qkey)
		softib_count(port, SOFTIB_PKEY_VIOLATIONS);
	if (!end_port || end_port->trap.tries_left ||
	    port->engine->now < end_port->trap.next_violation_at)
		return;
	end_port->trap.next_violation_at = port->engine->now + VIOLATION_INTERVAL;
	violation = &end_port->trap.violation;
	*violation = (struct softib_violation){
		.trap = is_qkey ? TRAP_BAD_QKEY :
			port == end_port->port ? TRAP_BAD_PKEY : TRAP_BAD_PKEY_AT_SWITCH,
		.slid = packet->slid,
		.dlid = packet->dlid,
		.sl = packet->sl,
		.port_number = port->number,
		.key = is_qkey ? be32_to_cpu(packet->deth.qkey) : packet->pkey,
		.dest_qpn = packet->dest_qpn,
		.global = packet->global,
	};
	if (packet->traits & BIT(SOFTIB_DETH))
		violation->source_qpn = be32_to_cpu(packet->deth.source_qpn) & SOFTIB_24_BITS;
	if (packet->global) {
		violation->sgid = packet->grh.sgid;
		violation->dgid = packet->grh.dgid;
	}
	softib_trap_raise(end_port, SOFTIB_TRAP_VIOLATION);
}

void softib_trap_integrity(struct softib_managed_port *end_port, const struct softib_port *port)
{
	if (!end_port || end_port->trap.tries_left)
		return;
	end_port->trap.failing_port = port->number;
	softib_trap_raise(end_port, SOFTIB_TRAP_INTEGRITY);
}

void softib_trap_rcv_repress(struct softib_managed_port *managed, const struct softib_mad *mad)
{
	if (mad->method == SOFTIB_METHOD_TRAP_REPRESS &&
	    be64_to_cpu(mad->transaction) == managed->trap.transaction)
		managed->trap.tries_left = 0;
}
