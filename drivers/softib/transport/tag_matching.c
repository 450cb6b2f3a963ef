// SPDX-License-Identifier: GPL-2.0
/*
 * Matches the SENDs that arrive at a tag matching SRQ against its list, and runs a rendezvous: a
 * READ into the tagged buffer, and then a FIN. The QPs of such an SRQ stay in the main engine.
 */
#include <linux/slab.h>

#include "transport/rc/rc.h"

/* The program is asked to report its count when that lags by more than this, as on ConnectX. */
#define MAX_UNREPORTED	0x3fff

struct softib_tag_list *softib_tag_list_alloc(u32 size)
{
	struct softib_tag_list *list =
		kvzalloc(sizeof(*list) + size * sizeof(*list->tags), GFP_KERNEL_ACCOUNT);

	if (!list)
		return NULL;
	INIT_LIST_HEAD(&list->active);
	INIT_LIST_HEAD(&list->waiting);
	INIT_LIST_HEAD(&list->free);
	list->size = size;
	for (u32 i = 0; i < size; i++) {
		list->tags[i].handle = i;
		list_add_tail(&list->tags[i].node, &list->free);
	}
	return list;
}

static void remove_tag(struct softib_tag_list *list, struct softib_tag *tag)
{
	tag->is_posted = false;
	tag->handle += SOFTIB_MAX_TAGS;
	list_move_tail(&tag->node, &list->free);
}

static bool synchronize(struct softib_tag_list *list)
{
	if (list->handled != list->unexpected)
		return false;
	list_splice_tail_init(&list->waiting, &list->active);
	return true;
}

static u32 add_tag(struct softib_tag_list *list, const struct softib_tag_op *op)
{
	struct softib_tag *tag = list_first_entry(&list->free, struct softib_tag, node);

	tag->tag = op->tag;
	tag->mask = op->mask;
	tag->wr_id = op->recv_wr_id;
	tag->is_posted = true;
	tag->num_sge = op->num_sge;
	memcpy(tag->sge, op->sge, sizeof(tag->sge));
	list_move_tail(&tag->node, &list->waiting);
	return tag->handle;
}

/* Returns false if a message has consumed the tag. */
static bool delete_tag(struct softib_tag_list *list, u32 handle)
{
	struct softib_tag *tag = &list->tags[handle % SOFTIB_MAX_TAGS];

	if (!tag->is_posted || tag->handle != handle)
		return false;
	remove_tag(list, tag);
	return true;
}

static int check_op(const struct softib_tag_list *list, const struct softib_tag_op *op)
{
	if (op->reserved || (op->flags & ~(SOFTIB_TAG_OP_SIGNALED | SOFTIB_TAG_OP_SYNC)))
		return -EINVAL;
	switch (op->opcode) {
	case SOFTIB_TAG_ADD:
		if (op->num_sge > SOFTIB_MAX_TAG_SGE)
			return -EINVAL;
		return list_empty(&list->free) ? -ENOMEM : 0;
	case SOFTIB_TAG_DEL:
		return op->handle % SOFTIB_MAX_TAGS < list->size ? 0 : -EINVAL;
	case SOFTIB_TAG_SYNC:
		return 0;
	default:
		return -EINVAL;
	}
}

int softib_tm_execute(struct softib_srq *srq, const struct softib_tag_op *op, u32 *handle)
{
	struct softib_cqe cqe = { .wr_id = op->wr_id, .opcode = SOFTIB_WC_TM_ADD + op->opcode };
	struct softib_tag_list *list = srq->tags;
	int err = check_op(list, op);

	if (err)
		return err;
	if (op->flags & SOFTIB_TAG_OP_SYNC)
		list->handled = op->unexpected_count;
	if (op->opcode == SOFTIB_TAG_ADD)
		*handle = add_tag(list, op);
	else if (op->opcode == SOFTIB_TAG_DEL && !delete_tag(list, op->handle))
		cqe.status = SOFTIB_WC_TM_ERR;
	if (!synchronize(list) && op->opcode != SOFTIB_TAG_SYNC)
		cqe.wc_flags = SOFTIB_WC_TM_SYNC_REQ;
	if (op->flags & SOFTIB_TAG_OP_SIGNALED)
		softib_cq_write_cqe(srq->cq, &cqe, false);
	return 0;
}

static struct softib_tag *find_tag(struct softib_qp *qp, u64 wanted)
{
	struct softib_tag *tag;

	list_for_each_entry(tag, &qp->rq.srq->tags->active, node) {
		qp->task.engine->budget -= sizeof(*tag);
		if ((wanted & tag->mask) == tag->tag)
			return tag;
	}
	return NULL;
}

/* Makes the tag's buffer the QP's receive WQE. */
static void take_tag(struct softib_recv_queue *rq, struct softib_tag *tag)
{
	rq->wqe = (struct softib_recv_wqe){ .wr_id = tag->wr_id, .num_sge = tag->num_sge };
	memcpy(rq->sge, tag->sge, sizeof(tag->sge));
	rq->capacity = softib_sge_total(rq->sge, tag->num_sge);
	rq->malformed = false;
	rq->taken = true;
	remove_tag(rq->srq->tags, tag);
}

static struct softib_send_wqe *append_wqe(struct softib_qp *qp, u8 opcode, u8 flags)
{
	struct softib_ring *ring = &qp->sq.ring;
	struct softib_send_wqe *wqe = softib_ring_entry(ring, ring->header->producer++);

	*wqe = (struct softib_send_wqe){
		.wr_id = qp->rq.wqe.wr_id,
		.opcode = opcode,
		.flags = flags,
	};
	return wqe;
}

static void post_rendezvous(struct softib_qp *qp, struct softib_tm_headers headers)
{
	struct softib_send_wqe *wqe = append_wqe(qp, SOFTIB_WR_RDMA_READ, SOFTIB_SEND_SIGNALED);
	struct softib_sge *sge = (struct softib_sge *)(wqe + 1);

	wqe->rdma.remote_addr = be64_to_cpu(headers.va);
	wqe->rdma.rkey = be32_to_cpu(headers.rkey);
	for (u32 left = be32_to_cpu(headers.len); left; left -= sge++->length) {
		*sge = qp->rq.sge[wqe->count++];
		sge->length = min(sge->length, left);
	}

	headers.opcode = SOFTIB_TMH_FIN;
	wqe = append_wqe(qp, SOFTIB_WR_SEND, SOFTIB_SEND_FENCE | SOFTIB_SEND_INLINE);
	wqe->count = sizeof(headers);
	memcpy(wqe + 1, &headers, sizeof(headers));
}

static u8 start_rendezvous(struct softib_qp *qp, struct softib_tag *tag,
			   const struct softib_tm_headers *headers)
{
	struct softib_recv_queue *rq = &qp->rq;

	if (qp->sq.ring.header->producer - qp->sq.completed + 2 > qp->sq.ring.entries)
		return SOFTIB_RNR_NAK;
	take_tag(rq, tag);
	if (be32_to_cpu(headers->len) > min_t(u64, rq->capacity, SOFTIB_MAX_MESSAGE)) {
		rq->tm.kind = SOFTIB_TM_RNDV_INCOMPLETE;
	} else {
		rq->tm.kind = SOFTIB_TM_RNDV;
		post_rendezvous(qp, *headers);
	}
	return SOFTIB_ACK;
}

static void report_match(struct softib_tm_message *message, struct softib_cqe *cqe)
{
	cqe->wc_flags |= SOFTIB_WC_TM_MATCH;
	cqe->tag = message->tag;
	cqe->app_ctx = message->app_ctx;
	message->is_match_reported = true;
}

/* The match of a long message is reported at once, so that matches complete in their order. */
static void start_eager(struct softib_qp *qp, struct softib_tag *tag, bool is_last)
{
	struct softib_cqe cqe = { .wr_id = tag->wr_id, .opcode = SOFTIB_WC_TM_RECV };

	take_tag(&qp->rq, tag);
	qp->rq.tm.kind = SOFTIB_TM_EAGER;
	if (is_last)
		return;
	report_match(&qp->rq.tm, &cqe);
	softib_qp_write_cqe(qp, qp->rq.srq->cq, &cqe, false);
}

static u8 take_buffer(struct softib_qp *qp, const struct softib_packet *packet, const u8 *bytes)
{
	bool is_last = packet->traits & SOFTIB_OP_LAST;
	struct softib_tm_headers headers = {};
	struct softib_tag *tag = NULL;
	bool is_tagged;

	if (packet->payload_len >= SOFTIB_TMH_LEN)
		memcpy(&headers, bytes, min_t(u32, packet->payload_len, sizeof(headers)));
	if (headers.opcode == SOFTIB_TMH_RNDV &&
	    (!is_last || packet->payload_len < sizeof(headers)))
		return SOFTIB_NAK_INVALID_REQUEST;
	qp->rq.tm = (struct softib_tm_message){
		.app_ctx = be32_to_cpu(headers.app_ctx),
		.tag = be64_to_cpu(headers.tag),
	};
	is_tagged = headers.opcode == SOFTIB_TMH_EAGER || headers.opcode == SOFTIB_TMH_RNDV;
	if (is_tagged)
		tag = find_tag(qp, qp->rq.tm.tag);
	if (tag && headers.opcode == SOFTIB_TMH_RNDV)
		return start_rendezvous(qp, tag, &headers);
	if (tag) {
		start_eager(qp, tag, is_last);
		return SOFTIB_ACK;
	}
	if (!softib_rq_take(qp))
		return SOFTIB_RNR_NAK;
	qp->rq.tm.kind = is_tagged ? SOFTIB_TM_UNEXPECTED : SOFTIB_TM_NO_TAG;
	qp->rq.srq->tags->unexpected += is_tagged;
	return SOFTIB_ACK;
}

u8 softib_tm_take(struct softib_qp *qp, const struct softib_packet *packet, struct kvec *data)
{
	u8 *bytes = qp->scratch->scatter.bounce;
	u32 len = packet->payload_len;
	u32 skipped = 0;
	u8 syndrome;

	softib_spans_read(packet->payload, bytes, len);
	/* After a page fault the packet comes again, and its buffer has been taken. */
	syndrome = qp->rq.taken ? SOFTIB_ACK : take_buffer(qp, packet, bytes);
	if (qp->rq.tm.kind == SOFTIB_TM_EAGER)
		skipped = min_t(u32, len, SOFTIB_TMH_LEN);
	else if (qp->rq.tm.kind == SOFTIB_TM_RNDV)
		len = 0;
	else if (qp->rq.tm.kind == SOFTIB_TM_RNDV_INCOMPLETE)
		len = min_t(u64, len, qp->rq.capacity);
	*data = (struct kvec){ bytes + skipped, len - skipped };
	return syndrome;
}

void softib_tm_complete_receive(struct softib_qp *qp, struct softib_cqe *cqe)
{
	struct softib_tag_list *list = qp->rq.srq->tags;
	struct softib_tm_message *message = &qp->rq.tm;
	enum softib_tm_kind kind = message->kind;

	message->kind = SOFTIB_TM_NONE;
	cqe->opcode = kind == SOFTIB_TM_NO_TAG ? SOFTIB_WC_TM_NO_TAG : SOFTIB_WC_TM_RECV;
	if (kind == SOFTIB_TM_UNEXPECTED && cqe->status) {
		/* The program cannot tell that a failed receive was one to count. */
		list->unexpected--;
		synchronize(list);
	} else if (kind == SOFTIB_TM_UNEXPECTED) {
		if (list->unexpected - list->handled > MAX_UNREPORTED)
			cqe->wc_flags |= SOFTIB_WC_TM_SYNC_REQ;
	} else if (kind != SOFTIB_TM_NO_TAG && !cqe->status) {
		if (!message->is_match_reported)
			report_match(message, cqe);
		if (kind == SOFTIB_TM_EAGER)
			cqe->wc_flags |= SOFTIB_WC_TM_DATA_VALID;
		else if (kind == SOFTIB_TM_RNDV_INCOMPLETE)
			cqe->status = SOFTIB_WC_TM_RNDV_INCOMPLETE;
	}
}

bool softib_tm_complete_send(struct softib_qp *qp, struct softib_cqe *cqe)
{
	/* A FIN has a CQE only if it fails. The program has no work request for it. */
	if (cqe->opcode != IB_WC_RDMA_READ) {
		if (cqe->status != IB_WC_WR_FLUSH_ERR)
			softib_qp_event(qp, IB_EVENT_QP_FATAL);
		return false;
	}
	cqe->opcode = SOFTIB_WC_TM_RECV;
	cqe->wc_flags = cqe->status ? 0 : SOFTIB_WC_TM_DATA_VALID;
	return true;
}
