// SPDX-License-Identifier: GPL-2.0
/*
 * Parks the parts of a QP for page faults, and resumes them.
 *
 * A part that receives keeps its packets while it is parked, so that a short fault loses no UC or
 * UD message and uses up none of RC's retries. If the fault lasts, or too much arrives, an RC
 * responder answers with RNR NAKs instead, and a requester asks for the responses again afterwards.
 */
#include <linux/slab.h>
#include <linux/time64.h>

#include "link/fault/fault.h"
#include "transport/rc/rc.h"

/* The most of a message that one page fault brings in. */
#define MAX_FAULT_BYTES		(2048 * 1024)
#define NO_MEMORY_DELAY		NSEC_PER_MSEC

#define MAX_HELD_BY_PART	(1024 * 1024)
#define MAX_HELD_BY_HCA		(32 * MAX_HELD_BY_PART)
/* Half of the ACK timeout that most programs choose. */
#define RELIABLE_HOLD_TIME	(32 * NSEC_PER_MSEC)
#define UNRELIABLE_HOLD_TIME	NSEC_PER_SEC

struct held_packet {
	struct list_head node;
	struct softib_packet packet;
	struct kvec span;
	u8 payload[];
};

static struct held_packet *oldest_held(struct softib_page_wait *wait)
{
	return list_first_entry_or_null(&wait->held, struct held_packet, node);
}

static void free_oldest(struct softib_qp *qp, struct softib_page_wait *wait)
{
	struct held_packet *held = oldest_held(wait);
	u32 size = sizeof(*held) + held->span.iov_len;

	wait->held_bytes -= size;
	atomic_long_sub(size, &qp->hca->held_bytes);
	list_del(&held->node);
	kfree(held);
}

static void reset_part(struct softib_qp *qp, enum softib_qp_part part)
{
	struct softib_page_wait *wait = &qp->page_waits[part];

	if (wait->fault)
		qp->hca->ops->put_page_fault(wait->fault);
	while (oldest_held(wait))
		free_oldest(qp, wait);
	*wait = (struct softib_page_wait){};
	INIT_LIST_HEAD(&wait->held);
	qp->parked &= ~BIT(part);
}

void softib_paging_init(struct softib_qp *qp)
{
	for (int part = 0; part < SOFTIB_QP_PARTS; part++)
		INIT_LIST_HEAD(&qp->page_waits[part].held);
}

void softib_paging_reset(struct softib_qp *qp)
{
	for (int part = 0; part < SOFTIB_QP_PARTS; part++)
		reset_part(qp, part);
}

static void park(struct softib_qp *qp, enum softib_qp_part part, u64 delay)
{
	qp->parked |= BIT(part);
	qp->page_waits[part].resume_at = softib_qp_now(qp) + delay;
	if (delay)
		softib_task_run_by(&qp->task, qp->page_waits[part].resume_at);
}

void softib_paging_yield(struct softib_qp *qp, enum softib_qp_part part)
{
	park(qp, part, 0);
	softib_task_schedule(&qp->task);
}

static void start_fault(struct softib_qp *qp, enum softib_qp_part part,
			const struct softib_odp_access *access, u32 wanted)
{
	u32 length = max(access->length, min_t(u32, min(wanted, access->room), MAX_FAULT_BYTES));
	struct softib_page_wait *wait = &qp->page_waits[part];
	u64 delay = NO_MEMORY_DELAY;

	wait->address = access->address;
	wait->has_failed = false;
	wait->has_faulted = true;
	wait->fault = qp->hca->ops->start_page_fault(access, length, &qp->task);
	if (wait->fault) {
		softib_qp_count(qp, SOFTIB_PAGE_FAULTS);
		delay = softib_inject_page_delay(softib_qp_port(qp), qp->number);
	}
	park(qp, part, delay);
}

bool softib_paging_check(struct softib_qp *qp, enum softib_qp_part part, bool is_mapped,
			 const struct softib_odp_access *access, u32 wanted)
{
	struct softib_page_wait *wait = &qp->page_waits[part];
	bool has_failed = wait->has_failed && wait->address == access->address;

	if (has_failed)
		wait->has_failed = false;
	if (!is_mapped) {
		if (access->is_absent && !has_failed)
			start_fault(qp, part, access, wanted);
		return false;
	}
	if (!wanted)
		return true;
	if (unlikely(softib_qp_port(qp)->is_faulty) && !wait->has_faulted &&
	    softib_inject_page_fault(softib_qp_port(qp), qp->number)) {
		start_fault(qp, part, access, wanted);
		return false;
	}
	wait->has_faulted = false;
	return true;
}

static void restart_hold_timer(struct softib_qp *qp, struct softib_page_wait *wait)
{
	wait->hold_until = softib_qp_now(qp) +
			   (softib_qp_is_reliable(qp) ? RELIABLE_HOLD_TIME : UNRELIABLE_HOLD_TIME);
	softib_task_run_by(&qp->task, wait->hold_until);
}

static bool add_held(struct softib_qp *qp, struct softib_page_wait *wait,
		     const struct softib_packet *packet)
{
	struct held_packet *held = NULL;
	u32 size = sizeof(*held) + packet->payload_len;

	if (wait->is_dropping || wait->held_bytes + size > MAX_HELD_BY_PART)
		return false;
	if (atomic_long_add_return(size, &qp->hca->held_bytes) <= MAX_HELD_BY_HCA)
		held = kmalloc(size, GFP_ATOMIC | __GFP_NOWARN);
	if (!held) {
		atomic_long_sub(size, &qp->hca->held_bytes);
		return false;
	}
	softib_spans_read(packet->payload, held->payload, packet->payload_len);
	held->span = (struct kvec){ held->payload, packet->payload_len };
	held->packet = *packet;
	held->packet.payload = &held->span;
	held->packet.spans = 1;
	if (!wait->held_bytes)
		restart_hold_timer(qp, wait);
	wait->held_bytes += size;
	list_add_tail(&held->node, &wait->held);
	return true;
}

static void start_dropping(struct softib_qp *qp, enum softib_qp_part part)
{
	struct softib_page_wait *wait = &qp->page_waits[part];

	for (; oldest_held(wait); free_oldest(qp, wait))
		softib_qp_drop(qp, SOFTIB_DROP_PAGE_FAULT);
	wait->is_dropping = true;
	if (part == SOFTIB_RX_REQUESTS && softib_qp_is_reliable(qp))
		softib_responder_send_rnr_nak(qp);
}

void softib_paging_hold(struct softib_qp *qp, enum softib_qp_part part,
			const struct softib_packet *packet)
{
	struct softib_page_wait *wait = &qp->page_waits[part];

	/* A held packet that has faulted again keeps its place. */
	if ((oldest_held(wait) && packet == &oldest_held(wait)->packet) ||
	    add_held(qp, wait, packet))
		return;
	softib_qp_drop(qp, SOFTIB_DROP_PAGE_FAULT);
	if (!softib_qp_is_reliable(qp))
		return;
	/* Each retry of the peer's begins with the expected PSN, and gets one RNR NAK. */
	if (!wait->is_dropping || packet->psn == (qp->responder.expected_psn & SOFTIB_24_BITS))
		start_dropping(qp, part);
}

static bool has_wait_ended(struct softib_qp *qp, struct softib_page_wait *wait)
{
	enum softib_page_fault_state state;

	if (softib_qp_now(qp) < wait->resume_at) {
		softib_task_run_by(&qp->task, wait->resume_at);
		return false;
	}
	if (!wait->fault)
		return true;
	/* Pairs with the release that ends the fault, so the page table's new entries are seen. */
	state = smp_load_acquire(&wait->fault->state);
	if (state == SOFTIB_PAGE_FAULT_PENDING)
		return false;
	qp->hca->ops->put_page_fault(wait->fault);
	wait->fault = NULL;
	if (state == SOFTIB_PAGE_FAULT_FAILED) {
		softib_qp_count(qp, SOFTIB_PAGE_FAULTS_FAILED);
		/* A UC or UD packet that was dropped does not come again. */
		wait->has_failed = softib_qp_is_reliable(qp) || !wait->is_dropping;
	}
	return true;
}

static bool may_deliver(struct softib_qp *qp, const struct softib_packet *packet)
{
	/* Only the main engine may invalidate a key. */
	if (qp->sharded && (packet->traits & BIT(SOFTIB_IETH))) {
		softib_qp_leave_shard(qp);
		return false;
	}
	return qp->task.engine->budget > 0 && qp->state != IB_QPS_ERR;
}

static void deliver_held(struct softib_qp *qp, enum softib_qp_part part)
{
	struct softib_page_wait *wait = &qp->page_waits[part];
	u32 held_before = wait->held_bytes;
	struct held_packet *held;

	while ((held = oldest_held(wait)) && may_deliver(qp, &held->packet)) {
		softib_engine_spend(qp->task.engine, held->packet.payload_len);
		softib_qp_deliver(qp, &held->packet);
		if (softib_qp_is_parked(qp, part))
			break;
		free_oldest(qp, wait);
	}
	if (!held)
		return;
	if (!softib_qp_is_parked(qp, part))
		softib_paging_yield(qp, part);
	if (wait->held_bytes == held_before)
		return;
	restart_hold_timer(qp, wait);
	/* The packet that asks for an ACK may be many faults away, so the peer is told now. */
	if (part == SOFTIB_RX_REQUESTS && softib_qp_is_reliable(qp))
		qp->responder.ack_due = true;
}

static void resume_part(struct softib_qp *qp, enum softib_qp_part part)
{
	struct softib_page_wait *wait = &qp->page_waits[part];

	qp->parked &= ~BIT(part);
	if (part == SOFTIB_RX_RESPONSES && wait->is_dropping)
		softib_requester_resend_all(qp);
	else if (part == SOFTIB_RX_RESPONSES)
		softib_requester_restart_ack_timer(qp);
	wait->is_dropping = false;
	deliver_held(qp, part);
}

static void check_hold_timer(struct softib_qp *qp, enum softib_qp_part part)
{
	const struct softib_page_wait *wait = &qp->page_waits[part];

	if (!wait->held_bytes || qp->state == IB_QPS_ERR)
		return;
	if (softib_qp_now(qp) >= wait->hold_until)
		start_dropping(qp, part);
	else
		softib_task_run_by(&qp->task, wait->hold_until);
}

void softib_paging_resume(struct softib_qp *qp)
{
	for (int part = 0; part < SOFTIB_QP_PARTS; part++) {
		if (!softib_qp_is_parked(qp, part))
			continue;
		/* A QP that a request has moved to Error still sends its pending responses. */
		if (qp->state == IB_QPS_ERR &&
		    (part != SOFTIB_TX_RESPONSES || !qp->responder.res_count))
			reset_part(qp, part);
		else if (has_wait_ended(qp, &qp->page_waits[part]))
			resume_part(qp, part);
		check_hold_timer(qp, part);
	}
}
