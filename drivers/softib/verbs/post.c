// SPDX-License-Identifier: GPL-2.0
/*
 * post_send, post_recv and post_srq_recv. For a user-space QP the provider has written the WQEs,
 * and the call is only a doorbell. For a kernel user, which may hold locks with interrupts off,
 * this file writes the WQEs into the ring as the provider would.
 */
#include "verbs/objects.h"

#define SEND_FLAGS	(IB_SEND_FENCE | IB_SEND_SIGNALED | IB_SEND_SOLICITED | IB_SEND_INLINE)

static_assert(SOFTIB_WR_MASKED_COMPARE_SWAP == IB_WR_MASKED_ATOMIC_CMP_AND_SWP);
static_assert(SOFTIB_WR_MASKED_FETCH_ADD == IB_WR_MASKED_ATOMIC_FETCH_AND_ADD);
static_assert(SOFTIB_WR_REG_MR == IB_WR_REG_MR);

/* A doorbell carries no work requests: user space posts only through its rings. */
static int ring_doorbell(struct softib_qp *qp, const void *requests)
{
	if (requests)
		return -EOPNOTSUPP;
	softib_task_run_now(&qp->task);
	return 0;
}

/* The entry to fill next, or NULL if the queue is full. */
static void *next_free_entry(const struct softib_post_queue *queue, const struct softib_ring *ring)
{
	u32 producer = ring->header->producer;

	lockdep_assert_held(&queue->lock);
	/* Pairs with softib_ring_consume(). */
	if (producer - smp_load_acquire(&ring->header->consumer) >= queue->capacity)
		return NULL;
	return softib_ring_entry(ring, producer);
}

static void publish_entry(struct softib_ring *ring)
{
	/* Pairs with softib_ring_posted(). */
	smp_store_release(&ring->header->producer, ring->header->producer + 1);
}

/* The doorbell of a kernel QP: kicks the QP's task if the engine has asked for that. */
static void wake_engine(struct softib_qp *qp, const struct softib_ring *ring)
{
	/* Pairs with softib_ring_request_doorbell(). */
	smp_mb();
	if (READ_ONCE(ring->header->flags) & SOFTIB_RING_NEED_DOORBELL)
		softib_task_run_soon(&qp->task);
}

static void write_sges(struct softib_sge *to, const struct ib_sge *from, int count)
{
	for (int i = 0; i < count; i++)
		to[i] = (struct softib_sge){ from[i].addr, from[i].length, from[i].lkey };
}

static int write_inline(const struct softib_qp *qp, struct softib_send_wqe *wqe,
			const struct ib_send_wr *wr)
{
	for (int i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > qp->sq.max_inline - wqe->count)
			return -EINVAL;
		memcpy((void *)(wqe + 1) + wqe->count, (void *)(uintptr_t)sge->addr, sge->length);
		wqe->count += sge->length;
	}
	return 0;
}

/* Writes the SGEs or the inline data. More than the QP was created for is -EINVAL. */
static int write_list(const struct softib_qp *qp, struct softib_send_wqe *wqe,
		      const struct ib_send_wr *wr)
{
	if (softib_wr_is(wqe->opcode, SOFTIB_WQE_LOCAL))
		return 0;
	if (wr->send_flags & IB_SEND_INLINE)
		return write_inline(qp, wqe, wr);
	if ((u32)wr->num_sge > qp->sq.max_sge)
		return -EINVAL;
	wqe->count = wr->num_sge;
	write_sges((struct softib_sge *)(wqe + 1), wr->sg_list, wr->num_sge);
	return 0;
}

static void write_datagram(struct softib_send_wqe *wqe, const struct ib_ud_wr *wr)
{
	wqe->ud.ah_number = softib_ah_of(wr->ah)->number;
	wqe->ud.remote_qpn = wr->remote_qpn;
	wqe->ud.remote_qkey = wr->remote_qkey;
	wqe->ud.pkey_index = wr->pkey_index;
}

static void write_atomic(struct softib_send_wqe *wqe, const struct ib_atomic_wr *wr)
{
	struct softib_masked_list *list = (struct softib_masked_list *)(wqe + 1);

	wqe->rdma.remote_addr = wr->remote_addr;
	wqe->rdma.rkey = wr->rkey;
	wqe->atomic = (struct softib_wqe_atomic){ wr->compare_add, wr->swap };
	if (softib_wr_is(wqe->opcode, SOFTIB_WQE_MASKED))
		list->masks = (struct softib_wqe_atomic){ wr->compare_add_mask, wr->swap_mask };
}

static void write_registration(struct softib_send_wqe *wqe, const struct ib_reg_wr *wr)
{
	wqe->key = (wr->mr->rkey & ~U8_MAX) | (wr->key & U8_MAX);
	wqe->rdma.remote_addr = wr->mr->iova;
	wqe->bind.length = wr->mr->length;
	wqe->bind.access = wr->access;
}

static int write_operands(const struct softib_qp *qp, struct softib_send_wqe *wqe,
			  const struct ib_send_wr *wr)
{
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
	case IB_WR_LOCAL_INV:
		if (qp->service == SOFTIB_UD)
			write_datagram(wqe, ud_wr(wr));
		return 0;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		wqe->rdma.remote_addr = rdma_wr(wr)->remote_addr;
		wqe->rdma.rkey = rdma_wr(wr)->rkey;
		return 0;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		write_atomic(wqe, atomic_wr(wr));
		return 0;
	case IB_WR_REG_MR:
		write_registration(wqe, reg_wr(wr));
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

static int write_request(const struct softib_qp *qp, struct softib_send_wqe *wqe,
			 const struct ib_send_wr *wr)
{
	if (wr->opcode > IB_WR_REG_MR || !softib_wr_opcodes[wr->opcode].services)
		return -EOPNOTSUPP;
	/* The opcode must be valid for the QP's transport service. */
	if (!(softib_wr_opcodes[wr->opcode].services & softib_service_bit(qp->service)))
		return -EINVAL;
	return write_list(qp, wqe, wr) ?: write_operands(qp, wqe, wr);
}

static int post_one_send(struct softib_ib_qp *qp, const struct ib_send_wr *wr)
{
	struct softib_send_queue *sq = &qp->qp.sq;
	struct softib_send_wqe *wqe = next_free_entry(&qp->send, &sq->ring);
	enum ib_qp_state state = READ_ONCE(qp->qp.state);
	int err;

	/* Posting a send in Reset, Init or RTR is an immediate error. */
	if (state < IB_QPS_RTS)
		return -EINVAL;
	if (!wqe)
		return -ENOMEM;
	if (unlikely(qp->qp.type == IB_QPT_GSI) &&
	    softib_dying_blocks_send(softib_device_of(qp->ibqp.device), wr))
		return -ENODEV;
	/* A WQE uses the RDMA core's values for opcodes and flags. */
	*wqe = (struct softib_send_wqe){
		.wr_id = wr->wr_id,
		.opcode = wr->opcode,
		.flags = wr->send_flags & SEND_FLAGS,
		.imm_data = wr->ex.imm_data,
	};
	/* ib_drain_sq() posts a WRITE to a QP of any type. In Error it is only flushed. */
	err = state == IB_QPS_ERR ? 0 : write_request(&qp->qp, wqe, wr);
	if (!err)
		publish_entry(&sq->ring);
	return err;
}

static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	struct softib_ib_qp *qp = softib_ib_qp_of(ibqp);
	unsigned long flags;
	int err = 0;

	if (qp->is_user) {
		*bad_wr = wr;
		WRITE_ONCE(qp->doorbell_at, jiffies);
		return ring_doorbell(&qp->qp, wr);
	}

	spin_lock_irqsave(&qp->send.lock, flags);
	while (wr && !(err = post_one_send(qp, wr)))
		wr = wr->next;
	spin_unlock_irqrestore(&qp->send.lock, flags);
	if (err)
		*bad_wr = wr;
	wake_engine(&qp->qp, &qp->qp.sq.ring);
	return err;
}

static int post_one_recv(struct softib_post_queue *queue, struct softib_ring *ring, u32 max_sge,
			 const struct ib_recv_wr *wr)
{
	struct softib_recv_wqe *wqe = next_free_entry(queue, ring);

	if ((u32)wr->num_sge > max_sge)
		return -EINVAL;
	if (!wqe)
		return -ENOMEM;
	*wqe = (struct softib_recv_wqe){ .wr_id = wr->wr_id, .num_sge = wr->num_sge };
	write_sges((struct softib_sge *)(wqe + 1), wr->sg_list, wr->num_sge);
	publish_entry(ring);
	return 0;
}

static int post_receives(struct softib_post_queue *queue, struct softib_ring *ring, u32 max_sge,
			 const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&queue->lock, flags);
	while (wr && !(err = post_one_recv(queue, ring, max_sge, wr)))
		wr = wr->next;
	spin_unlock_irqrestore(&queue->lock, flags);
	*bad_wr = wr;
	return err;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct softib_ib_qp *qp = softib_ib_qp_of(ibqp);
	struct softib_recv_queue *rq = &qp->qp.rq;
	int err;

	*bad_wr = wr;
	if (qp->is_user)
		return ring_doorbell(&qp->qp, wr);
	/* Posting a receive to a QP that uses an SRQ, or is in Reset, is an immediate error. */
	if (rq->srq || READ_ONCE(qp->qp.state) == IB_QPS_RESET)
		return -EINVAL;
	err = post_receives(&qp->recv, &rq->ring, rq->max_sge, wr, bad_wr);
	wake_engine(&qp->qp, &rq->ring);
	return err;
}

/* Only kernel users get here: an SRQ has no doorbell, so uverbs does not offer the command. */
static int post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	struct softib_ib_srq *srq = softib_ib_srq_of(ibsrq);

	return post_receives(&srq->queue, &srq->srq.ring, srq->srq.max_sge, wr, bad_wr);
}

const struct ib_device_ops softib_post_ops = {
	.post_send = post_send,
	.post_recv = post_recv,
	.post_srq_recv = post_srq_recv,
};
