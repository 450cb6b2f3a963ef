// SPDX-License-Identifier: GPL-2.0
/*
 * poll_cq and req_notify_cq for kernel users. Only the kernel can write these rings, so their
 * contents are trusted.
 */
#include "verbs/objects.h"

static u32 produced(const struct softib_ring *ring)
{
	/* Pairs with the release in softib_cq_write_cqe(). */
	return smp_load_acquire(&ring->header->producer);
}

static void read_completion(struct ib_wc *wc, const struct softib_cqe *cqe)
{
	struct ib_qp *ibqp = (struct ib_qp *)(uintptr_t)cqe->owner;

	*wc = (struct ib_wc){
		.wr_id = cqe->wr_id,
		.status = cqe->status,
		.opcode = cqe->opcode,
		.vendor_err = cqe->vendor_err,
		.byte_len = cqe->byte_len,
		.qp = ibqp,
		.ex.imm_data = cqe->imm_data,
		.src_qp = cqe->src_qp,
		.slid = cqe->slid,
		.wc_flags = (cqe->wc_flags & ~SOFTIB_WC_WITH_INV) |
			    (cqe->wc_flags & SOFTIB_WC_WITH_INV ? IB_WC_WITH_INVALIDATE : 0),
		.pkey_index = cqe->pkey_index,
		.sl = cqe->sl,
		.dlid_path_bits = cqe->dlid_path_bits,
		.port_num = ibqp->port,
		.vlan_id = cqe->vlan & ~SOFTIB_CQE_VLAN,
	};
	if (cqe->vlan)
		wc->wc_flags |= IB_WC_WITH_VLAN;
}

static int poll_cq(struct ib_cq *ibcq, int wanted, struct ib_wc *wc)
{
	struct softib_ib_cq *cq = softib_ib_cq_of(ibcq);
	struct softib_ring *ring = &cq->cq.ring;
	unsigned long flags;
	u32 consumer;
	int count;

	spin_lock_irqsave(&cq->poll_lock, flags);
	consumer = ring->header->consumer;
	count = clamp_t(int, wanted, 0, produced(ring) - consumer);
	for (int i = 0; i < count; i++)
		read_completion(&wc[i], softib_ring_entry(ring, consumer++));
	softib_ring_consume(ring, consumer);
	spin_unlock_irqrestore(&cq->poll_lock, flags);
	return count;
}

static int req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct softib_ring *ring = &softib_ib_cq_of(ibcq)->cq.ring;

	/* xchg() and cmpxchg() are fully ordered, as the barrier in softib_cq_write_cqe() needs. */
	if ((flags & IB_CQ_SOLICITED_MASK) != IB_CQ_SOLICITED)
		xchg(&ring->header->arm, SOFTIB_CQ_ARM_NEXT);
	else
		cmpxchg(&ring->header->arm, 0, SOFTIB_CQ_ARM_SOLICITED);
	return (flags & IB_CQ_REPORT_MISSED_EVENTS) &&
	       produced(ring) != READ_ONCE(ring->header->consumer);
}

/*
 * Removes the CQEs of @ibqp. Only the engine may move the producer index, so the other CQEs are
 * moved towards it and the consumer index is advanced.
 */
static void purge(struct softib_ib_cq *cq, const struct ib_qp *ibqp)
{
	struct softib_ring *ring = &cq->cq.ring;
	unsigned long flags;
	u32 oldest_kept;

	spin_lock_irqsave(&cq->poll_lock, flags);
	oldest_kept = produced(ring);
	for (u32 index = oldest_kept; index != ring->header->consumer;) {
		const struct softib_cqe *cqe = softib_ring_entry(ring, --index);

		if (cqe->owner != (uintptr_t)ibqp)
			memmove(softib_ring_entry(ring, --oldest_kept), cqe, sizeof(*cqe));
	}
	softib_ring_consume(ring, oldest_kept);
	spin_unlock_irqrestore(&cq->poll_lock, flags);
}

void softib_purge_completions(const struct ib_qp *ibqp)
{
	purge(softib_ib_cq_of(ibqp->send_cq), ibqp);
	purge(softib_ib_cq_of(ibqp->recv_cq), ibqp);
}

const struct ib_device_ops softib_poll_ops = {
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
};
