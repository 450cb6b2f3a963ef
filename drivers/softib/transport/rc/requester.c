// SPDX-License-Identifier: GPL-2.0
/* The requester: decides when a send WQE may start, builds its request packets, and sets AckReq. */
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "transport/rc/rc.h"

#define BATCH_POSTS		4
#define BACKSTOP_FACTOR		16
#define MIN_POLL_TIME	(20 * NSEC_PER_USEC)
#define MAX_POLL_TIME	(2000 * NSEC_PER_USEC)

/*
 * At most half of the PSN space may be outstanding, or a duplicate would look like a new request.
 */
#define MAX_PSN_SPREAD	BIT(23)

/*
 * Doorbell batching. A single post rings the doorbell and is sent at once. Once a program has made
 * BATCH_POSTS posts without waiting for a completion, doorbells are suppressed, so that its posts
 * accumulate and share frames. The engine then polls the ring on the next ACK, or after the time
 * that one doorbell takes. A program that waits for a completion meanwhile rings a lazy doorbell.
 * While it does so the timer is only a backstop, and is slower, since an expiry has its cost too.
 */

static bool user_polled_all_cqes(const struct softib_send_queue *sq)
{
	const struct softib_swqe *last = softib_sq_swqe(sq, sq->started - 1);

	return softib_sq_is_idle(sq) && softib_sq_is_signalled(sq, last) &&
	       softib_cq_is_empty(sq->cq);
}

static void batch_note_wqe(struct softib_qp *qp)
{
	struct softib_doorbell_batch *batch = &qp->batch;

	batch->burst = user_polled_all_cqes(&qp->sq) ? 0 : min(batch->burst + 1, BATCH_POSTS);
	if (batch->lazy_due && softib_qp_now(qp) >= batch->lazy_due)
		WRITE_ONCE(qp->sq.ring.header->arm, 0);
	batch->lazy_due = 0;
	batch->ends = 0;
}

/*
 * A program never sees the chance of a lazy doorbell if its return from a doorbell takes longer
 * than the fast timer, as under User Mode Linux. So the slow timer is also tried, ever more rarely.
 */
static bool batch_expects_lazy_doorbell(struct softib_qp *qp)
{
	u32 *waits = &qp->batch.waits_unrung;

	*waits = READ_ONCE(qp->sq.ring.header->arm) & SOFTIB_SQ_RINGS_LAZILY ? 0 : *waits + 1;
	return !*waits || (*waits >= BATCH_POSTS && is_power_of_2(*waits));
}

static void batch_start_polling(struct softib_qp *qp)
{
	u64 time = max_t(u64, qp->task.engine->doorbell_time, MIN_POLL_TIME);
	bool is_backstop = batch_expects_lazy_doorbell(qp);
	struct softib_doorbell_batch *batch = &qp->batch;

	time = min_t(u64, is_backstop ? BACKSTOP_FACTOR * time : time, MAX_POLL_TIME);
	batch->ends = softib_qp_now(qp) + time;
	/* A timer that is left from an earlier wait may expire first. */
	batch->lazy_due = is_backstop ? batch->ends - time / 2 : 0;
}

/* Called when the send ring is empty. True if the engine will poll it again with no doorbell. */
static bool batch_keeps_polling(struct softib_qp *qp)
{
	struct softib_doorbell_batch *batch = &qp->batch;
	u32 outstanding = qp->sq.started - qp->sq.completed;
	u64 now = softib_qp_now(qp);

	if (batch->burst < BATCH_POSTS && outstanding < BATCH_POSTS)
		return false;
	if (!batch->ends)
		batch_start_polling(qp);
	if (now >= batch->ends) {
		batch->lazy_due = 0;
		/* With WQEs outstanding, the program may only be waiting for a completion. */
		if (!outstanding)
			batch->burst = 0;
		return false;
	}
	softib_ring_suppress_doorbell(&qp->sq.ring, SOFTIB_RING_LAZY_DOORBELL);
	softib_task_run_by(&qp->task, batch->ends);
	return true;
}

static void write_atomic(struct softib_packet *packet, const struct softib_wqe_copy *copy)
{
	const struct softib_wqe_atomic *operands = &copy->wqe.atomic;
	const struct softib_wqe_atomic *masks = &copy->masked.masks;
	bool adds = (packet->opcode & SOFTIB_OPCODE_OPERATION) == SOFTIB_FETCH_ADD;

	packet->atomic_eth = (struct softib_atomic_eth){
		.va = packet->reth.va,
		.rkey = packet->reth.rkey,
		.swap_add = cpu_to_be64(adds ? operands->compare_add : operands->swap),
		.compare = cpu_to_be64(adds ? 0 : operands->compare_add),
	};
	if (!softib_wr_is(copy->wqe.opcode, SOFTIB_WQE_MASKED))
		return;
	packet->atomic_masks.swap_add = cpu_to_be64(adds ? masks->compare_add : masks->swap);
	packet->atomic_masks.compare = cpu_to_be64(adds ? 0 : masks->compare_add);
}

static void write_flush(struct softib_packet *packet, const struct softib_wqe_flush *flush)
{
	packet->reth.length = cpu_to_be32(flush->length);
	packet->feth.selectivity_placement =
		cpu_to_be32(FIELD_PREP(SOFTIB_FETH_SELECTIVITY, flush->selectivity) |
			    FIELD_PREP(SOFTIB_FETH_PLACEMENT, flush->placement));
}

static void write_atomic_write(struct softib_packet *packet, struct softib_send_wqe *wqe,
			       struct softib_spans *spans)
{
	packet->reth.length = cpu_to_be32(sizeof(wqe->atomic_write));
	packet->payload_len = sizeof(wqe->atomic_write);
	spans->span[0] = (struct kvec){ wqe->atomic_write, sizeof(wqe->atomic_write) };
	spans->count = 1;
}

static void write_verify(struct softib_qp *qp, const struct softib_swqe *swqe,
			 struct softib_packet *packet)
{
	u32 so_far = packet->psn == swqe->first_psn ? 0 : (u32)qp->requester.verified;

	packet->verify_eth.so_far = cpu_to_be32(so_far);
	packet->verify_eth.expected = cpu_to_be32(qp->sq.tx_wqe.wqe.verify.digest);
}

/* A READ, atomic, FLUSH or VERIFY is one request packet, which covers all its remaining PSNs. */
static void build_rd_atomic(struct softib_qp *qp, const struct softib_swqe *swqe,
			    struct softib_packet *packet)
{
	struct softib_wqe_copy *copy = &qp->sq.tx_wqe;

	packet->opcode = qp->service |
			 softib_wr_opcodes[swqe->opcode].operations[SOFTIB_ONLY_PACKET];
	if (softib_wr_is(swqe->opcode, SOFTIB_WQE_ATOMIC))
		write_atomic(packet, copy);
	else if (swqe->opcode == SOFTIB_WR_FLUSH)
		write_flush(packet, &copy->wqe.flush);
	else if (swqe->opcode == SOFTIB_WR_ATOMIC_WRITE)
		write_atomic_write(packet, &copy->wqe, &qp->scratch->gather);
	else if (swqe->opcode == SOFTIB_WR_VERIFY)
		write_verify(qp, swqe, packet);
	qp->requester.next_psn = swqe->end_psn;
}

/* Builds one packet of a SEND or WRITE. Returns false if its SGEs cannot be mapped. */
static __always_inline bool build_data(struct softib_qp *qp, const struct softib_swqe *swqe,
				       u32 offset, struct softib_packet *packet)
{
	u32 len = min(swqe->length - offset, softib_path_mtu(qp));
	bool last = packet->psn + 1 == swqe->end_psn;
	struct softib_wqe_copy *copy = &qp->sq.tx_wqe;

	if (!softib_sq_map(qp, SOFTIB_TX_REQUESTS, copy, offset, len, &qp->scratch->gather))
		return false;
	packet->opcode = qp->service |
			 softib_wr_opcodes[swqe->opcode].operations[!offset + 2 * last];
	packet->payload_len = len;
	packet->immdt.data = copy->wqe.imm_data;
	packet->ieth.rkey = cpu_to_be32(copy->wqe.key);
	packet->solicited = last && (swqe->flags & SOFTIB_SEND_SOLICITED) &&
			    softib_consumes_receive(swqe->opcode);
	qp->requester.next_psn++;
	return true;
}

__always_inline enum ib_wc_status softib_fill_request(struct softib_qp *qp,
						      struct softib_packet *packet)
{
	const struct softib_swqe *swqe = softib_sq_swqe(&qp->sq, qp->sq.next);
	const struct softib_wqe_rdma *rdma = &qp->sq.tx_wqe.wqe.rdma;
	u32 offset = softib_offset_of(qp, swqe, qp->requester.next_psn);

	if (swqe->status)
		return swqe->status;
	if (!softib_sq_refetch_wqe(qp, qp->sq.next, &qp->sq.tx_wqe))
		return IB_WC_LOC_QP_OP_ERR;
	packet->psn = qp->requester.next_psn;
	packet->xrceth.srqn = cpu_to_be32(rdma->srq_number);
	packet->reth.va = cpu_to_be64(rdma->remote_addr + offset);
	packet->reth.rkey = cpu_to_be32(rdma->rkey);
	packet->reth.length = cpu_to_be32(swqe->length - offset);
	if (softib_wr_is(swqe->opcode, SOFTIB_WQE_RD_ATOMIC))
		build_rd_atomic(qp, swqe, packet);
	else if (!build_data(qp, swqe, offset, packet))
		return IB_WC_LOC_PROT_ERR;
	return IB_WC_SUCCESS;
}

/*
 * A local WQE (BIND_MW, REG_MR or LOCAL_INV) sends no packet and uses no PSN. It is executed once,
 * when all earlier WQEs have been sent, and it completes in order.
 */

static bool execute_local(struct softib_qp *qp, const struct softib_send_wqe *wqe)
{
	const struct softib_mr_access req = { qp->pd, qp->number, wqe->key, wqe->bind.access };
	struct softib_mr_table *table = &qp->hca->mrs;

	softib_hca_recall(qp->hca);
	switch (wqe->opcode) {
	case SOFTIB_WR_BIND_MW:
		if (softib_bind_mw(table, &req, wqe->rdma.rkey, wqe->rdma.remote_addr,
				   wqe->bind.length))
			return true;
		if (softib_qp_is_reliable(qp))
			qp->responder.failed_mw_index = softib_key_index(wqe->key);
		return false;
	case SOFTIB_WR_REG_MR:
		return softib_fast_reg_mr(table, &req, wqe->rdma.remote_addr, wqe->bind.length);
	default:
		return softib_invalidate_key(table, &req, false);
	}
}

/* A fenced local WQE waits until all earlier WQEs complete, because they may be retransmitted. */
static bool may_run_local(const struct softib_qp *qp, const struct softib_wqe_copy *copy)
{
	return softib_wr_is(copy->wqe.opcode, SOFTIB_WQE_LOCAL) &&
	       (!(copy->wqe.flags & SOFTIB_SEND_FENCE) || softib_sq_is_idle(&qp->sq));
}

void softib_schedule_local_wqe(struct softib_qp *qp, const struct softib_wqe_copy *copy)
{
	if (may_run_local(qp, copy))
		softib_task_schedule(&qp->task);
}

static const struct softib_wqe_copy *peek_next(struct softib_qp *qp)
{
	const struct softib_send_queue *sq = &qp->sq;

	if (qp->state != IB_QPS_RTS || !softib_ring_exists(&sq->ring) ||
	    sq->next != sq->started || softib_sq_is_full(sq))
		return NULL;
	return softib_sq_peek(qp);
}

void softib_execute_local_wqes(struct softib_qp *qp)
{
	struct softib_engine *engine = qp->task.engine;
	const struct softib_wqe_copy *copy;

	while (engine->budget > 0 && (copy = peek_next(qp)) && may_run_local(qp, copy)) {
		struct softib_swqe *swqe = softib_start_swqe(qp);

		if (!swqe->status && !execute_local(qp, &copy->wqe))
			swqe->status = IB_WC_MW_BIND_ERR;
		if (!swqe->status)
			qp->sq.next++;
		softib_engine_spend(engine, 0);
		softib_complete_without_ack(qp);
	}
}

void softib_requester_init(struct softib_qp *qp, u32 psn)
{
	struct softib_requester *requester = &qp->requester;

	requester->unacked_psn = psn;
	requester->next_psn = psn;
	requester->unsent_psn = psn;
	requester->ack_requested_psn = psn;
	requester->next_wqe_psn = psn;
	softib_cwnd_init(qp);
}

/* End-to-end flow control: true if the WQE consumes a receive WQE that the peer may not have. */
static bool lacks_credit(const struct softib_requester *requester, u8 opcode, u32 ssn)
{
	if (!softib_consumes_receive(opcode))
		return false;
	if (requester->after_rnr)
		return true;
	if (!requester->credits_unlimited)
		return !softib_before(ssn, requester->limit_ssn);
	return requester->rnr_limit && ssn - requester->unacked_ssn >= requester->rnr_limit;
}

/*
 * A WQE without credit waits while earlier packets are unacknowledged, because their ACKs may bring
 * credit. After that it is sent as a probe.
 */
static bool awaits_credit(const struct softib_requester *requester, u8 opcode, u32 ssn)
{
	return requester->next_psn != requester->unacked_psn &&
	       lacks_credit(requester, opcode, ssn);
}

/*
 * Returns what keeps the WQE in @copy from starting: the fence, end-to-end credits, max_rd_atomic,
 * or the limit on outstanding PSNs.
 */
static __always_inline enum softib_wait start_blocker(const struct softib_qp *qp,
						      const struct softib_wqe_copy *copy)
{
	const struct softib_requester *requester = &qp->requester;
	u8 opcode = copy->wqe.opcode;

	/* A fenced WQE waits until all earlier READs and atomics complete (IBA 10.8.3.3). */
	if ((copy->wqe.flags & SOFTIB_SEND_FENCE) && requester->rd_atomic)
		return SOFTIB_WAIT_FENCE;
	if (!softib_wr_is(opcode, SOFTIB_WQE_RD_ATOMIC))
		return awaits_credit(requester, opcode, requester->next_ssn) ?
		       SOFTIB_WAIT_END_TO_END_CREDIT : SOFTIB_WAIT_NOTHING;
	if (requester->rd_atomic >= max_t(u8, qp->attr.max_rd_atomic, 1))
		return SOFTIB_WAIT_READ_SLOT;
	return requester->next_wqe_psn - requester->unacked_psn +
	       softib_psns_for(qp, opcode == SOFTIB_WR_VERIFY, copy->length) > MAX_PSN_SPREAD ?
	       SOFTIB_WAIT_ACK : SOFTIB_WAIT_NOTHING;
}

enum softib_wait softib_requester_wait_reason(const struct softib_qp *qp)
{
	const struct softib_send_queue *sq = &qp->sq;

	if (qp->requester.rnr_ends)
		return SOFTIB_WAIT_RNR_TIMER;
	if (qp->requester.probing)
		return SOFTIB_WAIT_END_TO_END_CREDIT;
	if (softib_sq_is_idle(sq))
		return SOFTIB_WAIT_TURN;
	if (sq->next != sq->started || !softib_wqe_copy_has(&sq->tx_wqe, sq->started))
		return SOFTIB_WAIT_ACK;
	return start_blocker(qp, &sq->tx_wqe) ?: SOFTIB_WAIT_ACK;
}

static bool may_start(struct softib_qp *qp)
{
	struct softib_send_queue *sq = &qp->sq;
	const struct softib_wqe_copy *copy;

	if (qp->state != IB_QPS_RTS || !softib_ring_exists(&sq->ring) || softib_sq_is_full(sq))
		return false;
	copy = softib_sq_peek(qp);
	if (!copy && !batch_keeps_polling(qp))
		copy = softib_sq_peek_or_request_doorbell(qp);
	return copy && !softib_defer_if_local(qp, copy) && !start_blocker(qp, copy);
}

bool softib_requester_is_ready(struct softib_qp *qp)
{
	const struct softib_requester *requester = &qp->requester;
	const struct softib_swqe *swqe;

	if ((qp->state != IB_QPS_RTS && qp->state != IB_QPS_SQD) ||
	    requester->rnr_ends || requester->probing ||
	    softib_qp_is_parked(qp, SOFTIB_TX_REQUESTS) ||
	    requester->next_psn - requester->unacked_psn >= qp->cwnd.size)
		return false;
	if (qp->sq.next == qp->sq.started)
		return may_start(qp);

	swqe = softib_sq_swqe(&qp->sq, qp->sq.next);
	return !swqe->status &&
	       (requester->next_psn != swqe->first_psn ||
		!awaits_credit(requester, swqe->opcode, swqe->ssn));
}

static void start_swqe(struct softib_qp *qp)
{
	struct softib_requester *requester = &qp->requester;
	struct softib_swqe *swqe;

	batch_note_wqe(qp);
	if (qp->delayed_ack.received_at)
		softib_delayed_ack_note_reply(qp);
	swqe = softib_start_swqe(qp);
	swqe->ssn = requester->next_ssn;
	requester->next_ssn += softib_consumes_receive(swqe->opcode);
	requester->rd_atomic += softib_wr_is(swqe->opcode, SOFTIB_WQE_RD_ATOMIC);
}

/* True for the packet that consumes a receive WQE: a SEND's first, or a WRITE's with ImmDt. */
static bool needs_receive(u8 opcode)
{
	u32 traits = softib_opcode_traits[opcode];

	return traits & (traits & SOFTIB_OP_SEND ? SOFTIB_OP_FIRST : BIT(SOFTIB_IMMDT));
}

/*
 * AckReq is set on each packet after which the QP may stop sending, and on one packet in each
 * quarter of the congestion window, so that the window reopens before it is full. On RoCE it is
 * also set on the first packet, whose round trip the timer of early resends waits for.
 */
static bool wants_ack(const struct softib_qp *qp, const struct softib_swqe *swqe,
		      const struct softib_packet *packet)
{
	const struct softib_requester *requester = &qp->requester;

	return requester->next_psn == swqe->end_psn || requester->probing ||
	       softib_qp_quantum_ends(qp, packet->payload_len) ||
	       requester->next_psn - requester->ack_requested_psn >= qp->cwnd.size / 4 ||
	       requester->next_psn - requester->unacked_psn >= qp->cwnd.size ||
	       (unlikely(!softib_rtt_is_known(&requester->rtt)) && !requester->timed_since &&
		softib_qp_is_lossy(qp));
}

/* Steps to the next WQE. After a retry, this skips local WQEs that have already been executed. */
static void advance_sq_next(struct softib_send_queue *sq)
{
	const struct softib_swqe *swqe;

	do {
		swqe = softib_sq_swqe(sq, ++sq->next);
	} while (sq->next != sq->started && !swqe->status &&
		 softib_wr_is(swqe->opcode, SOFTIB_WQE_LOCAL));
}

bool softib_requester_build(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_requester *requester = &qp->requester;
	struct softib_swqe *swqe = softib_sq_swqe(&qp->sq, qp->sq.next);

	if (qp->sq.next == qp->sq.started)
		start_swqe(qp);
	swqe->status = softib_fill_request(qp, packet);
	if (swqe->status) {
		if (softib_qp_is_parked(qp, SOFTIB_TX_REQUESTS))
			swqe->status = IB_WC_SUCCESS;
		else
			softib_complete_without_ack(qp);
		return false;
	}

	if (needs_receive(packet->opcode) && lacks_credit(requester, swqe->opcode, swqe->ssn)) {
		requester->probing = true;
		softib_qp_count(qp, SOFTIB_RC_CREDIT_PROBES);
	}
	packet->ack_request = wants_ack(qp, swqe, packet);
	if (softib_before(packet->psn, requester->unsent_psn)) {
		softib_qp_count(qp, SOFTIB_RC_RETRANSMITS);
	} else {
		requester->unsent_psn = requester->next_psn;
		if (packet->ack_request && !requester->timed_since) {
			requester->timed_psn = packet->psn + 1;
			requester->timed_since = softib_qp_now(qp);
		}
	}
	if (requester->next_psn == swqe->end_psn)
		advance_sq_next(&qp->sq);
	if (packet->ack_request) {
		requester->ack_requested_psn = requester->next_psn;
		if (!requester->ack_deadline)
			softib_requester_restart_ack_timer(qp);
		else if (!qp->cwnd.resend_at && softib_qp_is_lossy(qp))
			softib_requester_start_resend_timer(qp);
	}
	return true;
}
