// SPDX-License-Identifier: GPL-2.0
/* Loses, spoils, repeats and holds back what a port sends. */
#include <linux/slab.h>
#include <linux/time64.h>

#include "link/cable/frame.h"
#include "link/fault/fault.h"

/* With so much held back, senders wait. Frames and SMPs cannot, and are lost at twice as much. */
#define LIMBO_BYTES	(4 << 20)

/* A copy of a packet or of a frame. */
struct softib_limbo {
	struct list_head node;
	u64 due;
	u8 line;
	bool is_delayed;
	bool is_broadcast;
	struct softib_station to;
	struct softib_packet packet;
	struct kvec span;
	u8 bytes[];
};

/* What all faults together do to one packet or frame. */
struct fate {
	bool is_lost;
	bool is_corrupt;
	bool is_doubled;
	u32 status;
	u64 delay;
	u64 detour;		/* as @delay, but others pass it */
};

static bool is_hit(struct softib_fault *fault)
{
	const struct softib_fault_spec *spec = &fault->spec;

	fault->seen++;
	if (spec->nth)
		return fault->seen == spec->nth;
	return !spec->chance ||
	       (u64)prandom_u32_state(&fault->random) * SOFTIB_FAULT_ALWAYS >> 32 < spec->chance;
}

static void add_to_fate(struct fate *fate, struct softib_fault *fault)
{
	const struct softib_fault_spec *spec = &fault->spec;

	fault->hits++;
	if (spec->kind == SOFTIB_FAULT_LOSS)
		fate->is_lost = true;
	else if (spec->kind == SOFTIB_FAULT_CORRUPT)
		fate->is_corrupt = true;
	else if (spec->kind == SOFTIB_FAULT_DUPLICATE)
		fate->is_doubled = true;
	else if (spec->kind == SOFTIB_FAULT_DELAY)
		fate->delay += (u64)spec->time * NSEC_PER_USEC;
	else if (spec->kind == SOFTIB_FAULT_REORDER)
		fate->detour += (u64)spec->time * NSEC_PER_USEC;
	else
		fate->status = spec->value;
}

static bool is_request(const struct softib_packet *packet)
{
	return !(packet->traits & SOFTIB_OP_RESPONSE) &&
	       softib_opcode_service(packet->opcode) != SOFTIB_CNP;
}

static bool matches(const struct softib_fault_spec *spec, const struct softib_packet *packet,
		    u32 qpn, u8 vl)
{
	if (spec->below || !softib_fault_awaits_packets(spec))
		return false;
	if (spec->vl == SOFTIB_ANY ? vl == SOFTIB_VL15 : vl != spec->vl)
		return false;
	if (spec->kind == SOFTIB_FAULT_COMPLETION && (qpn <= SOFTIB_QPN_GSI || !is_request(packet)))
		return false;
	return (spec->qpn == SOFTIB_ANY || spec->qpn == qpn) &&
	       (!softib_fault_names_opcodes(spec) ||
		(spec->opcodes[packet->opcode / 8] & BIT(packet->opcode % 8)));
}

static struct fate judge_packet(struct softib_faults *faults, const struct softib_packet *packet,
				u8 lane)
{
	struct softib_port *port = faults->port;
	u32 qpn = port->ops->sender ? port->ops->sender(port) : packet->dest_qpn;
	struct fate fate = {};
	u8 vl = lane;

	if (lane == SOFTIB_LANE_LOOPBACK)
		vl = packet->vl == SOFTIB_VL15 ? SOFTIB_VL15 : port->sl_to_vl[packet->sl];
	else if (!(softib_port_open_vls(port) & BIT(lane)))
		return fate;
	for (u32 i = 0; i < faults->count; i++) {
		struct softib_fault *fault = &faults->list[i];

		if (!matches(&fault->spec, packet, qpn, vl) || !is_hit(fault))
			continue;
		if (fault->spec.kind <= SOFTIB_FAULT_COMPLETION) {
			add_to_fate(&fate, fault);
			continue;
		}
		/* The node is in the middle of sending, so these are left to the task. */
		fault->due = 0;
		fault->victim = qpn;
		faults->strike_due = true;
		softib_task_schedule(&faults->task);
	}
	return fate;
}

static bool leaves_as_it_is(const struct softib_limbo_line *line, const struct fate *fate)
{
	return !fate->is_corrupt && !fate->delay && !fate->detour && !line->delayed;
}

static struct softib_limbo *limbo_of(struct list_head *node)
{
	return list_entry(node, struct softib_limbo, node);
}

/* The caller fills in the @len bytes. NULL: dropped. */
static struct softib_limbo *hold(struct softib_faults *faults, u8 number, const struct fate *fate,
				 u32 len)
{
	struct softib_limbo_line *line = &faults->lines[number];
	struct list_head *before = line->queue.prev;
	struct softib_limbo *copy = NULL;

	if (faults->limbo_bytes < 2 * LIMBO_BYTES)
		copy = kzalloc(sizeof(*copy) + len, GFP_ATOMIC | __GFP_NOWARN);
	if (!copy) {
		softib_port_drop(faults->port, SOFTIB_DROP_FAULT);
		return NULL;
	}
	copy->due = max(faults->port->engine->now + fate->delay, line->barrier);
	copy->line = number;
	copy->span = (struct kvec){ copy->bytes, len };
	copy->is_delayed = !fate->detour && (fate->delay || line->delayed);
	if (copy->is_delayed) {
		line->barrier = copy->due;
		line->delayed++;
	}
	copy->due += fate->detour;
	while (before != &line->queue && limbo_of(before)->due > copy->due)
		before = before->prev;
	list_add(&copy->node, before);
	faults->limbo_bytes += sizeof(*copy) + len;
	softib_task_schedule(&faults->task);
	return copy;
}

static void release(struct softib_faults *faults, struct softib_limbo *copy)
{
	faults->lines[copy->line].delayed -= copy->is_delayed;
	faults->limbo_bytes -= sizeof(*copy) + copy->span.iov_len;
	list_del(&copy->node);
	kfree(copy);
}

static struct softib_limbo *first_of(struct softib_faults *faults, u8 line)
{
	return list_first_entry_or_null(&faults->lines[line].queue, struct softib_limbo, node);
}

static struct softib_limbo *due_in(struct softib_faults *faults, u8 line)
{
	struct softib_limbo *first = first_of(faults, line);

	return first && first->due <= faults->port->engine->now ? first : NULL;
}

static void hold_packet(struct softib_faults *faults, u8 lane, const struct fate *fate,
			const struct softib_packet *packet)
{
	struct softib_limbo *copy = hold(faults, lane, fate, packet->payload_len);

	if (!copy)
		return;
	softib_spans_read(packet->payload, copy->bytes, packet->payload_len);
	copy->packet = *packet;
	copy->packet.payload = &copy->span;
	copy->packet.spans = 1;
	if (packet->is_opaque)
		copy->bytes[packet->length - SOFTIB_ICRC_LEN] ^= fate->is_corrupt;
	else
		copy->packet.damage = fate->is_corrupt;
}

/* True if @packet goes on. If not, the node has been told that it is done with. */
static bool tamper(struct softib_faults *faults, u8 lane, const struct softib_packet *packet)
{
	const struct fate fate = judge_packet(faults, packet, lane);
	struct softib_port *port = faults->port;
	struct softib_port *in_memory = lane == SOFTIB_LANE_LOOPBACK ? port : port->peer;

	if (fate.status) {
		softib_port_drop(port, SOFTIB_DROP_FAULT);
		faults->node->fail_request(port, fate.status);
		return false;
	}
	if (fate.is_lost) {
		softib_port_drop(port, SOFTIB_DROP_FAULT);
		softib_port_report_outgoing(port, packet);
	} else if (fate.is_corrupt && in_memory) {
		/* No CRC is computed there, so this says what it would have found. */
		softib_port_drop(in_memory, SOFTIB_DROP_ICRC);
		softib_port_report_outgoing(port, packet);
	} else {
		if (fate.is_doubled)
			hold_packet(faults, lane, &fate, packet);
		if (leaves_as_it_is(&faults->lines[lane], &fate))
			return true;
		hold_packet(faults, lane, &fate, packet);
	}
	faults->node->sent(port);
	return false;
}

struct softib_packet *softib_tamper_pull(struct softib_port *port, u8 lane)
{
	struct softib_faults *faults = port->faults;

	while (port->engine->budget > 0 && !faults->strike_due) {
		struct softib_packet *packet;

		faults->leaving = due_in(faults, lane);
		if (faults->leaving)
			return &faults->leaving->packet;
		if (faults->limbo_bytes >= LIMBO_BYTES && lane != SOFTIB_VL15)
			break;
		packet = faults->node->pull(port, lane);
		if (!packet || tamper(faults, lane, packet))
			return packet;
		softib_engine_spend(port->engine, packet->length);
	}
	faults->parked |= BIT(lane);
	softib_task_schedule(&faults->task);
	return NULL;
}

void softib_tamper_sent(struct softib_port *port)
{
	struct softib_faults *faults = port->faults;

	if (!faults->leaving) {
		faults->node->sent(port);
		return;
	}
	release(faults, faults->leaving);
	softib_task_schedule(&faults->task);
}

static void hold_frame(struct softib_faults *faults, const struct fate *fate,
		       const struct softib_frame *frame, const struct softib_station *to)
{
	struct softib_limbo *copy = hold(faults, SOFTIB_FRAME_LINE, fate, frame->len);

	if (!copy)
		return;
	memcpy(copy->bytes, frame->data, frame->len);
	/* Ethernet's own check would catch any other bit. */
	copy->bytes[offsetof(struct softib_frame_header, check)] ^= fate->is_corrupt;
	copy->is_broadcast = !to;
	if (to)
		copy->to = *to;
}

bool softib_tamper_frame(struct softib_port *port, const struct softib_frame *frame,
			 const struct softib_station *to)
{
	struct softib_faults *faults = port->faults;
	struct fate fate = {};

	for (u32 i = 0; i < faults->count; i++) {
		if (faults->list[i].spec.below && is_hit(&faults->list[i]))
			add_to_fate(&fate, &faults->list[i]);
	}
	if (fate.is_lost) {
		softib_port_drop(port, SOFTIB_DROP_FAULT);
		return true;
	}
	if (fate.is_doubled)
		hold_frame(faults, &fate, frame, to);
	if (leaves_as_it_is(&faults->lines[SOFTIB_FRAME_LINE], &fate))
		return false;
	hold_frame(faults, &fate, frame, to);
	return true;
}

static void release_frames(struct softib_faults *faults)
{
	struct softib_port *port = faults->port;
	struct softib_limbo *copy;

	while (port->engine->budget > 0 && (copy = due_in(faults, SOFTIB_FRAME_LINE))) {
		/* The cable may have been changed meanwhile. */
		if (port->link && port->link->ops->write_frame)
			port->link->ops->write_frame(port->link, &copy->span,
						     copy->is_broadcast ? NULL : &copy->to);
		softib_engine_spend(port->engine, copy->span.iov_len);
		release(faults, copy);
	}
}

u64 softib_tamper_release(struct softib_faults *faults)
{
	struct softib_port *port = faults->port;
	u64 next = SOFTIB_NEVER;

	release_frames(faults);
	for (u8 line = 0; line <= SOFTIB_FRAME_LINE; line++) {
		bool may_pull = faults->limbo_bytes < LIMBO_BYTES || line == SOFTIB_VL15;
		bool is_due = due_in(faults, line);

		if (first_of(faults, line) && !is_due)
			next = min(next, first_of(faults, line)->due);
		if (line == SOFTIB_FRAME_LINE ||
		    !(is_due || (may_pull && (faults->parked & BIT(line)))))
			continue;
		faults->parked &= ~BIT(line);
		if (line == SOFTIB_LANE_LOOPBACK)
			softib_task_schedule(port->loopback);
		else
			softib_port_wake(port, line);
	}
	return next;
}

void softib_tamper_hurry(struct softib_faults *faults)
{
	struct softib_limbo *copy;

	for (u8 line = 0; line <= SOFTIB_FRAME_LINE; line++) {
		faults->lines[line].barrier = 0;
		list_for_each_entry(copy, &faults->lines[line].queue, node)
			copy->due = 0;
	}
}

void softib_tamper_forget(struct softib_faults *faults)
{
	for (u8 line = 0; line <= SOFTIB_FRAME_LINE; line++) {
		while (first_of(faults, line))
			release(faults, first_of(faults, line));
	}
}
