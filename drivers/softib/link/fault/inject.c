// SPDX-License-Identifier: GPL-2.0
/*
 * Drops, corrupts, duplicates, delays and reorders the packets and frames that a port sends, and
 * picks the accesses that paging faults apply to.
 */
#include <linux/slab.h>
#include <linux/time64.h>

#include "link/cable/frame.h"
#include "link/fault/fault.h"

/*
 * With this much in the delay queues, no more packets are pulled from the node. Frames and SMPs
 * cannot wait, and are dropped at twice this limit.
 */
#define MAX_DELAYED_BYTES	(4 << 20)

/* An entry of a delay queue: a copy of a packet or of a frame. */
struct softib_delayed {
	struct list_head node;
	u64 due;
	u8 queue;
	bool is_delayed;
	bool is_broadcast;
	struct softib_carrier_addr to;
	struct softib_packet packet;
	struct kvec span;
	u8 bytes[];
};

/* What all faults together do to one packet or frame. */
struct verdict {
	bool is_lost;
	bool is_corrupt;
	bool is_duplicated;
	u32 status;
	u64 delay;
	u64 reorder_delay;		/* like @delay, but later packets may overtake this one */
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

/* Returns the first paging fault of @kind that hits the QP @qpn now, or NULL. */
static const struct softib_fault *hit_paging(struct softib_port *port, enum softib_fault_kind kind,
					     u32 qpn)
{
	for (u32 i = 0; port->is_faulty && i < port->faults->count; i++) {
		struct softib_fault *fault = &port->faults->list[i];

		if (fault->spec.kind == kind &&
		    (fault->spec.qpn == SOFTIB_ANY || fault->spec.qpn == qpn) && is_hit(fault)) {
			fault->hits++;
			return fault;
		}
	}
	return NULL;
}

bool softib_inject_page_fault(struct softib_port *port, u32 qpn)
{
	return hit_paging(port, SOFTIB_FAULT_PAGE_FAULT, qpn);
}

u64 softib_inject_page_delay(struct softib_port *port, u32 qpn)
{
	const struct softib_fault *fault = hit_paging(port, SOFTIB_FAULT_PAGE_DELAY, qpn);

	return fault ? (u64)fault->spec.time * NSEC_PER_USEC : 0;
}

static void add_to_verdict(struct verdict *verdict, struct softib_fault *fault)
{
	const struct softib_fault_spec *spec = &fault->spec;

	fault->hits++;
	if (spec->kind == SOFTIB_FAULT_LOSS)
		verdict->is_lost = true;
	else if (spec->kind == SOFTIB_FAULT_CORRUPT)
		verdict->is_corrupt = true;
	else if (spec->kind == SOFTIB_FAULT_DUPLICATE)
		verdict->is_duplicated = true;
	else if (spec->kind == SOFTIB_FAULT_DELAY)
		verdict->delay += (u64)spec->time * NSEC_PER_USEC;
	else if (spec->kind == SOFTIB_FAULT_REORDER)
		verdict->reorder_delay += (u64)spec->time * NSEC_PER_USEC;
	else
		verdict->status = spec->value;
}

static bool is_request(const struct softib_packet *packet)
{
	return !(packet->traits & SOFTIB_OP_RESPONSE) &&
	       softib_opcode_service(packet->opcode) != SOFTIB_CNP;
}

static bool matches(const struct softib_fault_spec *spec, const struct softib_packet *packet,
		    u32 qpn, u8 vl)
{
	if (spec->below || !softib_fault_is_per_packet(spec))
		return false;
	if (spec->vl == SOFTIB_ANY ? vl == SOFTIB_VL15 : vl != spec->vl)
		return false;
	if (spec->kind == SOFTIB_FAULT_COMPLETION && (qpn <= SOFTIB_QPN_GSI || !is_request(packet)))
		return false;
	return (spec->qpn == SOFTIB_ANY || spec->qpn == qpn) &&
	       (!softib_fault_names_opcodes(spec) ||
		(spec->opcodes[packet->opcode / 8] & BIT(packet->opcode % 8)));
}

static struct verdict packet_verdict(struct softib_faults *faults,
				     const struct softib_packet *packet, u8 lane)
{
	struct softib_port *port = faults->port;
	u32 qpn = port->ops->sender ? port->ops->sender(port) : packet->dest_qpn;
	struct verdict verdict = {};
	u8 vl = lane;

	if (lane == SOFTIB_LANE_LOOPBACK)
		vl = packet->vl == SOFTIB_VL15 ? SOFTIB_VL15 : port->qos.sl_to_vl[packet->sl];
	else if (!(softib_port_open_vls(port) & BIT(lane)))
		return verdict;
	for (u32 i = 0; i < faults->count; i++) {
		struct softib_fault *fault = &faults->list[i];

		if (!matches(&fault->spec, packet, qpn, vl) || !is_hit(fault))
			continue;
		if (fault->spec.kind <= SOFTIB_FAULT_COMPLETION) {
			add_to_verdict(&verdict, fault);
			continue;
		}
		/* The node is in the middle of sending, so the task triggers the other kinds. */
		fault->due = 0;
		fault->qpn = qpn;
		faults->trigger_due = true;
		softib_task_schedule(&faults->task);
	}
	return verdict;
}

static bool passes_unchanged(const struct softib_delay_queue *queue, const struct verdict *verdict)
{
	return !verdict->is_corrupt && !verdict->delay && !verdict->reorder_delay &&
	       !queue->delayed;
}

static struct softib_delayed *delayed_of(struct list_head *node)
{
	return list_entry(node, struct softib_delayed, node);
}

/*
 * Adds an entry to delay queue @number; the caller fills in its @len bytes. Returns NULL, and
 * counts a drop, if the queues are full or memory is short.
 */
static struct softib_delayed *hold(struct softib_faults *faults, u8 number,
				   const struct verdict *verdict, u32 len)
{
	struct softib_delay_queue *queue = &faults->queues[number];
	struct list_head *before = queue->entries.prev;
	struct softib_delayed *copy = NULL;

	if (faults->delayed_bytes < 2 * MAX_DELAYED_BYTES)
		copy = kzalloc(sizeof(*copy) + len, GFP_ATOMIC | __GFP_NOWARN);
	if (!copy) {
		softib_port_drop(faults->port, SOFTIB_DROP_FAULT);
		return NULL;
	}
	copy->due = max(faults->port->engine->now + verdict->delay, queue->barrier);
	copy->queue = number;
	copy->span = (struct kvec){ copy->bytes, len };
	copy->is_delayed = !verdict->reorder_delay && (verdict->delay || queue->delayed);
	if (copy->is_delayed) {
		queue->barrier = copy->due;
		queue->delayed++;
	}
	copy->due += verdict->reorder_delay;
	while (before != &queue->entries && delayed_of(before)->due > copy->due)
		before = before->prev;
	list_add(&copy->node, before);
	faults->delayed_bytes += sizeof(*copy) + len;
	softib_task_schedule(&faults->task);
	return copy;
}

static void release(struct softib_faults *faults, struct softib_delayed *copy)
{
	faults->queues[copy->queue].delayed -= copy->is_delayed;
	faults->delayed_bytes -= sizeof(*copy) + copy->span.iov_len;
	list_del(&copy->node);
	kfree(copy);
}

static struct softib_delayed *first_of(struct softib_faults *faults, u8 queue)
{
	return list_first_entry_or_null(&faults->queues[queue].entries, struct softib_delayed,
					node);
}

static struct softib_delayed *due_in(struct softib_faults *faults, u8 queue)
{
	struct softib_delayed *first = first_of(faults, queue);

	return first && first->due <= faults->port->engine->now ? first : NULL;
}

static void hold_packet(struct softib_faults *faults, u8 lane, const struct verdict *verdict,
			const struct softib_packet *packet)
{
	struct softib_delayed *copy = hold(faults, lane, verdict, packet->payload_len);

	if (!copy)
		return;
	softib_spans_read(packet->payload, copy->bytes, packet->payload_len);
	copy->packet = *packet;
	copy->packet.payload = &copy->span;
	copy->packet.spans = 1;
	if (packet->is_unparsed)
		copy->bytes[packet->length - SOFTIB_ICRC_LEN] ^= verdict->is_corrupt;
	else
		copy->packet.icrc_xor = verdict->is_corrupt;
}

/*
 * Applies faults to @packet. Returns true if it is to be sent now. Otherwise the node's @sent or
 * @fail_request has been called.
 */
static bool inject(struct softib_faults *faults, u8 lane, const struct softib_packet *packet)
{
	const struct verdict verdict = packet_verdict(faults, packet, lane);
	struct softib_port *port = faults->port;
	struct softib_port *in_memory = lane == SOFTIB_LANE_LOOPBACK ? port : port->peer;

	if (verdict.status) {
		softib_port_drop(port, SOFTIB_DROP_FAULT);
		faults->node->fail_request(port, verdict.status);
		return false;
	}
	if (verdict.is_lost || verdict.is_corrupt)
		softib_fault_mark_errored(port);
	if (verdict.is_lost) {
		softib_port_drop(port, SOFTIB_DROP_FAULT);
		softib_port_report_tx_drop(port, packet);
	} else if (verdict.is_corrupt && in_memory) {
		/* A memory cable or loopback checks no ICRC, so count the receiver's drop here. */
		softib_port_drop(in_memory, SOFTIB_DROP_ICRC);
		softib_port_report_tx_drop(port, packet);
	} else {
		if (verdict.is_duplicated)
			hold_packet(faults, lane, &verdict, packet);
		if (passes_unchanged(&faults->queues[lane], &verdict))
			return true;
		hold_packet(faults, lane, &verdict, packet);
	}
	faults->node->sent(port);
	return false;
}

struct softib_packet *softib_inject_pull(struct softib_port *port, u8 lane)
{
	struct softib_faults *faults = port->faults;

	while (port->engine->budget > 0 && !faults->trigger_due) {
		struct softib_packet *packet;

		faults->leaving = due_in(faults, lane);
		if (faults->leaving)
			return &faults->leaving->packet;
		if (faults->delayed_bytes >= MAX_DELAYED_BYTES && lane != SOFTIB_VL15)
			break;
		packet = faults->node->pull(port, lane);
		if (!packet || inject(faults, lane, packet))
			return packet;
		softib_engine_spend(port->engine, packet->length);
	}
	faults->lanes_to_wake |= BIT(lane);
	softib_task_schedule(&faults->task);
	return NULL;
}

void softib_inject_sent(struct softib_port *port)
{
	struct softib_faults *faults = port->faults;

	if (!faults->leaving) {
		faults->node->sent(port);
		return;
	}
	release(faults, faults->leaving);
	softib_task_schedule(&faults->task);
}

static void hold_frame(struct softib_faults *faults, const struct verdict *verdict,
		       const struct softib_frame *frame, const struct softib_carrier_addr *to)
{
	struct softib_delayed *copy = hold(faults, SOFTIB_FRAME_QUEUE, verdict, frame->len);

	if (!copy)
		return;
	memcpy(copy->bytes, frame->data, frame->len);
	/* Corrupt the header's CRC: damage elsewhere is left to Ethernet's FCS to detect. */
	copy->bytes[offsetof(struct softib_frame_header, check)] ^= verdict->is_corrupt;
	copy->is_broadcast = !to;
	if (to)
		copy->to = *to;
}

bool softib_inject_frame(struct softib_port *port, const struct softib_frame *frame,
			 const struct softib_carrier_addr *to)
{
	struct softib_faults *faults = port->faults;
	struct verdict verdict = {};

	for (u32 i = 0; i < faults->count; i++) {
		if (faults->list[i].spec.below && is_hit(&faults->list[i]))
			add_to_verdict(&verdict, &faults->list[i]);
	}
	if (verdict.is_lost) {
		softib_port_drop(port, SOFTIB_DROP_FAULT);
		return true;
	}
	if (verdict.is_duplicated)
		hold_frame(faults, &verdict, frame, to);
	if (passes_unchanged(&faults->queues[SOFTIB_FRAME_QUEUE], &verdict))
		return false;
	hold_frame(faults, &verdict, frame, to);
	return true;
}

static void release_frames(struct softib_faults *faults)
{
	struct softib_port *port = faults->port;
	struct softib_delayed *copy;

	while (port->engine->budget > 0 && (copy = due_in(faults, SOFTIB_FRAME_QUEUE))) {
		/* The port's cable may have been removed or replaced since the frame was queued. */
		if (port->link && port->link->ops->write_frame)
			port->link->ops->write_frame(port->link, &copy->span,
						     copy->is_broadcast ? NULL : &copy->to);
		softib_engine_spend(port->engine, copy->span.iov_len);
		release(faults, copy);
	}
}

u64 softib_inject_release(struct softib_faults *faults)
{
	struct softib_port *port = faults->port;
	u64 next = SOFTIB_NEVER;

	release_frames(faults);
	for (u8 queue = 0; queue <= SOFTIB_FRAME_QUEUE; queue++) {
		bool may_pull = faults->delayed_bytes < MAX_DELAYED_BYTES || queue == SOFTIB_VL15;
		bool is_due = due_in(faults, queue);

		if (first_of(faults, queue) && !is_due)
			next = min(next, first_of(faults, queue)->due);
		if (queue == SOFTIB_FRAME_QUEUE ||
		    !(is_due || (may_pull && (faults->lanes_to_wake & BIT(queue)))))
			continue;
		faults->lanes_to_wake &= ~BIT(queue);
		if (queue == SOFTIB_LANE_LOOPBACK)
			softib_task_schedule(port->tx.loopback);
		else
			softib_port_wake(port, queue);
	}
	return next;
}

void softib_inject_expire_all(struct softib_faults *faults)
{
	struct softib_delayed *copy;

	for (u8 queue = 0; queue <= SOFTIB_FRAME_QUEUE; queue++) {
		faults->queues[queue].barrier = 0;
		list_for_each_entry(copy, &faults->queues[queue].entries, node)
			copy->due = 0;
	}
}

bool softib_faults_delay_flow(struct softib_port *port, u64 flow)
{
	struct softib_delayed *copy;

	for (u8 vl = 0; port->faults && vl < SOFTIB_DATA_VLS; vl++) {
		list_for_each_entry(copy, &port->faults->queues[vl].entries, node) {
			softib_engine_spend(port->engine, 0);
			if (softib_flow_of(&copy->packet) == flow)
				return true;
		}
	}
	return false;
}

void softib_inject_purge(struct softib_faults *faults)
{
	for (u8 queue = 0; queue <= SOFTIB_FRAME_QUEUE; queue++) {
		while (first_of(faults, queue))
			release(faults, first_of(faults, queue));
	}
}
