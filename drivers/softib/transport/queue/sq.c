// SPDX-License-Identifier: GPL-2.0
/* The send queue: validation, completion and flushing of send WQEs. */
#include <linux/minmax.h>
#include <linux/slab.h>

#include "transport/queue/wqe.h"

#define MAX_STARTED	256
#define KNOWN_FLAGS	(SOFTIB_SEND_FENCE | SOFTIB_SEND_SIGNALED | \
			 SOFTIB_SEND_SOLICITED | SOFTIB_SEND_INLINE)

int softib_sq_init(struct softib_send_queue *sq)
{
	sq->max_started = clamp_t(u32, sq->ring.entries, 1, MAX_STARTED);
	sq->swqes = kcalloc(sq->max_started, sizeof(*sq->swqes), GFP_KERNEL_ACCOUNT);
	return sq->swqes ? 0 : -ENOMEM;
}

void softib_sq_destroy(struct softib_send_queue *sq)
{
	kfree(sq->swqes);
}

void softib_sq_reset(struct softib_send_queue *sq)
{
	sq->completed = softib_ring_skip_all(&sq->ring);
	sq->next = sq->completed;
	sq->started = sq->completed;
	sq->delayed_index = (struct softib_delayed_index){ .reached = sq->completed };
	sq->tx_wqe.is_cached = false;
	sq->resp_wqe.is_cached = false;
}

static bool has_reserved_bits(const struct softib_qp *qp, const struct softib_send_wqe *wqe)
{
	if (wqe->flags & ~KNOWN_FLAGS)
		return true;
	if (qp->service == SOFTIB_UD)
		return wqe->ud.reserved;
	return wqe->rdma.srq_number > (qp->service == SOFTIB_XRC ? SOFTIB_24_BITS : 0) ||
	       (wqe->opcode == SOFTIB_WR_BIND_MW && wqe->bind.reserved) ||
	       (wqe->opcode == SOFTIB_WR_FLUSH &&
		(wqe->flush.reserved || wqe->flush.selectivity > SOFTIB_FLUSH_REGION ||
		 wqe->flush.placement > (SOFTIB_FLUSH_GLOBAL | SOFTIB_FLUSH_PERSISTENT)));
}

static bool is_well_formed(const struct softib_qp *qp, const struct softib_send_wqe *wqe)
{
	const struct softib_wr_opcode_info *info = &softib_wr_opcodes[wqe->opcode];

	if (!(info->services & softib_service_bit(qp->service)) || has_reserved_bits(qp, wqe) ||
	    ((info->traits & SOFTIB_WQE_PRIVILEGED) && !qp->pd->privileged))
		return false;
	/* Other vendors' RoCE devices give the manufacturer-specific opcodes other meanings. */
	if (info->operations[SOFTIB_ONLY_PACKET] >= SOFTIB_VENDOR && softib_qp_port(qp)->is_roce)
		return false;
	if (wqe->flags & SOFTIB_SEND_INLINE)
		return wqe->count <= qp->sq.max_inline && (info->traits & SOFTIB_WQE_GATHERS);
	if (info->traits & SOFTIB_WQE_MASKED)
		return wqe->count == 1 && qp->sq.max_sge > 1;
	if (info->traits & (SOFTIB_WQE_GATHERS | SOFTIB_WQE_SCATTERS))
		return wqe->count <= qp->sq.max_sge;
	return !wqe->count;
}

/*
 * Copies a WQE out of the ring and validates it. An opcode, flag or SGE count that the QP does not
 * support gives IB_WC_LOC_QP_OP_ERR. A message over 2 GiB, or an atomic with the wrong length,
 * gives IB_WC_LOC_LEN_ERR.
 */
static enum ib_wc_status copy_wqe(const struct softib_qp *qp, const struct softib_send_wqe *entry,
				  struct softib_wqe_copy *copy)
{
	u64 length;

	copy->wqe = *entry;
	copy->length = 0;
	/* The user may rewrite the ring at any time, so the compiler must read only the copy. */
	barrier();
	if (!is_well_formed(qp, &copy->wqe))
		return IB_WC_LOC_QP_OP_ERR;

	if (copy->wqe.flags & SOFTIB_SEND_INLINE) {
		memcpy(copy->data, entry + 1, copy->wqe.count);
		length = copy->wqe.count;
	} else if (copy->wqe.opcode == SOFTIB_WR_VERIFY) {
		length = copy->wqe.verify.length;
	} else {
		u32 slots = copy->wqe.count + softib_wr_is(copy->wqe.opcode, SOFTIB_WQE_MASKED);

		softib_sge_copy(copy->sge, (const struct softib_sge *)(entry + 1), slots);
		length = softib_sge_total(copy->sge, copy->wqe.count);
	}
	if (softib_wr_is(copy->wqe.opcode, SOFTIB_WQE_ATOMIC)) {
		/*
		 * An atomic returns 8 bytes. rxe and ConnectX accept longer SGEs and use the first
		 * 8 bytes, so only strict mode rejects those.
		 */
		if (length < sizeof(u64) || (length > sizeof(u64) && qp->sq.is_strict))
			return IB_WC_LOC_LEN_ERR;
		length = sizeof(u64);
	}
	if (length > SOFTIB_MAX_MESSAGE)
		return IB_WC_LOC_LEN_ERR;
	copy->length = length;
	return IB_WC_SUCCESS;
}

void softib_sq_fetch_wqe(const struct softib_qp *qp, u32 index, struct softib_wqe_copy *copy)
{
	copy->status = copy_wqe(qp, softib_ring_entry(&qp->sq.ring, index), copy);
	copy->index = index;
	copy->is_cached = true;
}

const struct softib_wqe_copy *softib_sq_peek_or_request_doorbell(struct softib_qp *qp)
{
	return softib_sq_peek(qp) ?:
	       softib_sq_request_doorbell(&qp->sq) ? softib_sq_peek(qp) : NULL;
}

static bool has_mismatch(const struct softib_qp *qp, const struct softib_swqe *swqe)
{
	return swqe->opcode == SOFTIB_WR_VERIFY && (qp->requester.verified & SOFTIB_VERIFY_DIFFERS);
}

static void count_operation(struct softib_qp *qp, u8 opcode, enum ib_wc_status status)
{
	const struct softib_wr_opcode_info *info = &softib_wr_opcodes[opcode];

	if (info->completion == IB_WC_RDMA_READ)
		softib_qp_count_operation(qp, SOFTIB_CNTR_RDMA_READ, status);
	else if (info->completion == IB_WC_RDMA_WRITE)
		softib_qp_count_operation(qp, SOFTIB_CNTR_RDMA_WRITE, status);
	else if (info->traits & SOFTIB_WQE_GATHERS)
		softib_qp_count_operation(qp, SOFTIB_CNTR_SEND, status);
}

void softib_sq_complete(struct softib_qp *qp, enum ib_wc_status status)
{
	struct softib_send_queue *sq = &qp->sq;
	const struct softib_swqe *swqe = softib_sq_swqe(sq, sq->completed);
	/* A WQE that fails always generates a CQE, even if it is unsignalled (IBA 10.7.3.1). */
	bool has_cqe = status || softib_sq_is_signalled(sq, swqe) || has_mismatch(qp, swqe);

	if (unlikely(status) && status != IB_WC_WR_FLUSH_ERR)
		softib_qp_record_send_error(qp, status);
	if (sq->next == sq->completed)
		sq->next++;
	/* Ring indices wrap, so a stale copy could be mistaken for a later WQE. */
	if (sq->resp_wqe.index == sq->completed)
		sq->resp_wqe.is_cached = false;
	sq->completed++;
	/* On hardware only a CQE frees the slots of unsignalled WQEs. Strict mode does the same. */
	if (has_cqe || likely(!sq->is_strict))
		softib_ring_consume(&sq->ring, sq->completed);
	if (unlikely(qp->has_cntrs))
		count_operation(qp, swqe->opcode, status);

	if (has_cqe) {
		struct softib_cqe cqe = {
			.wr_id = swqe->wr_id,
			.status = status,
			.opcode = softib_wr_opcodes[swqe->opcode].completion,
			.byte_len = status ? 0 : swqe->length,
		};

		if (swqe->opcode == SOFTIB_WR_VERIFY && !status) {
			cqe.digest = qp->requester.verified;
			cqe.vendor_err = has_mismatch(qp, swqe) ? SOFTIB_VERIFY_MISMATCH : 0;
		}
		if (likely(!qp->rq.matches_tags) || softib_tm_complete_send(qp, &cqe))
			softib_qp_write_cqe(qp, sq->cq, &cqe, false);
	}
	if (!status && qp->draining)
		softib_qp_check_drained(qp);
}

void softib_sq_fail(struct softib_qp *qp, enum ib_wc_status status)
{
	softib_sq_complete(qp, status);
	softib_qp_set_state(qp, IB_QPS_SQE);
	qp->draining = false;
	/* Flushing is left to the task, whose work is budgeted. */
	softib_task_schedule(&qp->task);
}

bool softib_sq_flush(struct softib_qp *qp)
{
	struct softib_engine *engine = qp->task.engine;
	struct softib_send_queue *sq = &qp->sq;
	u32 left;

	if (!softib_ring_exists(&sq->ring))
		return true;
	/*
	 * Outstanding WQEs are flushed regardless of the budget: a failed QP must have none, and
	 * there are at most MAX_STARTED.
	 */
	while (!softib_sq_is_idle(sq)) {
		softib_sq_complete(qp, IB_WC_WR_FLUSH_ERR);
		softib_engine_spend(engine, 0);
	}

	/* WQEs that are posted later must be flushed too, so ask for a doorbell. */
	softib_sq_request_doorbell(sq);
	for (left = softib_ring_posted(&sq->ring, sq->completed, sq->started);
	     left && engine->budget > 0; left--) {
		softib_sq_fetch_wqe(qp, sq->started, &sq->tx_wqe);
		softib_sq_start(sq);
		softib_sq_complete(qp, IB_WC_WR_FLUSH_ERR);
		softib_engine_spend(engine, 0);
	}
	sq->tx_wqe.is_cached = false;
	return !left;
}
