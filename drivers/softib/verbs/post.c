// SPDX-License-Identifier: GPL-2.0
/*
 * Posting. A user has filled the ring itself, and only rings the doorbell. For a
 * kernel user, who may hold locks with interrupts off, this does as the provider.
 */
#include "verbs/objects.h"

#define SEND_FLAGS	(IB_SEND_FENCE | IB_SEND_SIGNALED | IB_SEND_SOLICITED | IB_SEND_INLINE)

static int ring_doorbell(struct softib_qp *qp, const void *requests)
{
	if (requests)
		return -EOPNOTSUPP;
	softib_task_run_now(&qp->task);
	return 0;
}

/* The entry to fill next, or NULL if the queue is full. */
static void *free_entry(const struct softib_post_queue *queue, const struct softib_ring *ring)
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
	/* Pairs with softib_ring_waiting(). */
	smp_store_release(&ring->header->producer, ring->header->producer + 1);
}

static void wake_engine(struct softib_qp *qp, const struct softib_ring *ring)
{
	/* Pairs with softib_ring_await(). */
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

static int write_target(const struct softib_qp *qp, struct softib_send_wqe *wqe,
			const struct ib_send_wr *wr)
{
	bool is_datagram = softib_qp_service(qp) == SOFTIB_UD;

	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
		if (!is_datagram)
			return 0;
		wqe->ud.ah_number = softib_ah_of(ud_wr(wr)->ah)->number;
		wqe->ud.remote_qpn = ud_wr(wr)->remote_qpn;
		wqe->ud.remote_qkey = ud_wr(wr)->remote_qkey;
		wqe->ud.pkey_index = ud_wr(wr)->pkey_index;
		return 0;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		if (is_datagram)
			return -EINVAL;
		wqe->rdma.remote_addr = rdma_wr(wr)->remote_addr;
		wqe->rdma.rkey = rdma_wr(wr)->rkey;
		return 0;
	default:
		return -EINVAL;
	}
}

static int post_one_send(struct softib_ib_qp *qp, const struct ib_send_wr *wr)
{
	struct softib_send_queue *sq = &qp->qp.sq;
	struct softib_send_wqe *wqe = free_entry(&qp->send, &sq->ring);
	int err;

	if (READ_ONCE(qp->qp.state) < IB_QPS_RTS || (u32)wr->num_sge > sq->max_sge)
		return -EINVAL;
	if (!wqe)
		return -ENOMEM;
	/* The ring has the core's values for opcodes and flags. */
	*wqe = (struct softib_send_wqe){
		.wr_id = wr->wr_id,
		.opcode = wr->opcode,
		.flags = wr->send_flags & SEND_FLAGS,
		.imm_data = wr->ex.imm_data,
	};
	err = write_target(&qp->qp, wqe, wr);
	if (!err && (wr->send_flags & IB_SEND_INLINE)) {
		err = write_inline(&qp->qp, wqe, wr);
	} else {
		wqe->count = wr->num_sge;
		write_sges((struct softib_sge *)(wqe + 1), wr->sg_list, wr->num_sge);
	}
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

	if (qp->send.mapping) {
		*bad_wr = wr;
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

static int post_one_recv(struct softib_ib_qp *qp, const struct ib_recv_wr *wr)
{
	struct softib_recv_queue *rq = &qp->qp.rq;
	struct softib_recv_wqe *wqe = free_entry(&qp->recv, &rq->ring);

	if (READ_ONCE(qp->qp.state) == IB_QPS_RESET || (u32)wr->num_sge > rq->max_sge)
		return -EINVAL;
	if (!wqe)
		return -ENOMEM;
	*wqe = (struct softib_recv_wqe){ .wr_id = wr->wr_id, .num_sge = wr->num_sge };
	write_sges((struct softib_sge *)(wqe + 1), wr->sg_list, wr->num_sge);
	publish_entry(&rq->ring);
	return 0;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct softib_ib_qp *qp = softib_ib_qp_of(ibqp);
	unsigned long flags;
	int err = 0;

	if (qp->recv.mapping) {
		*bad_wr = wr;
		return ring_doorbell(&qp->qp, wr);
	}

	spin_lock_irqsave(&qp->recv.lock, flags);
	while (wr && !(err = post_one_recv(qp, wr)))
		wr = wr->next;
	spin_unlock_irqrestore(&qp->recv.lock, flags);
	if (err)
		*bad_wr = wr;
	wake_engine(&qp->qp, &qp->qp.rq.ring);
	return err;
}

const struct ib_device_ops softib_post_ops = {
	.post_send = post_send,
	.post_recv = post_recv,
};
