// SPDX-License-Identifier: GPL-2.0
/* What `softib qp show` reports: why a QP has failed, and what a QP is waiting for. */
#include "transport/rc/rc.h"

#define CAUSE_NAME(id, name)	#name,

const char *const softib_cause_names[SOFTIB_CAUSES] = { "none", SOFTIB_FOR_EACH_CAUSE(CAUSE_NAME) };

static const char *const descriptions[SOFTIB_CAUSES] = {
	[SOFTIB_CAUSE_KEY_UNKNOWN] = "no region or window has that key",
	[SOFTIB_CAUSE_KEY_VACANT] = "that key has been invalidated, or was never bound",
	[SOFTIB_CAUSE_KEY_DOMAIN] = "that key belongs to another protection domain",
	[SOFTIB_CAUSE_KEY_WINDOW] = "that key is a window's, which serves only its own peer",
	[SOFTIB_CAUSE_KEY_UNMAPPED] =
		"the process has nothing mapped there that allows the access",
	[SOFTIB_CAUSE_BAD_RENDEZVOUS] =
		"was a rendezvous request without its RVH, or longer than one packet",
	[SOFTIB_CAUSE_BAD_PACKET] =
		"had a packet of the wrong size or order, as happens when the path MTUs differ",
	[SOFTIB_CAUSE_MALFORMED] =
		"has an opcode, flag, list or address handle that this QP cannot take, or was changed after it was posted",
	[SOFTIB_CAUSE_LENGTH] =
		"has a wrong length: a message has 2 GiB at most, a datagram one MTU, and an atomic 8 bytes",
	[SOFTIB_CAUSE_BINDING] =
		"could not bind, register or invalidate: its key is unknown or in use, or the region lacks the range or the right",
	[SOFTIB_CAUSE_RETRIES] =
		"was never acknowledged: the peer QP is gone or not in RTR, the link is down, or the address, P_Key or PSN is wrong",
	[SOFTIB_CAUSE_RNR_RETRIES] =
		"found no receive posted at the peer, and ran out of RNR retries",
	[SOFTIB_CAUSE_REMOTE_INVALID] =
		"was invalid to the peer: its QP lacks the right, its receive is too short, or the address is misaligned",
	[SOFTIB_CAUSE_REMOTE_OPERATION] = "met a receive at the peer that has a wrong key or list",
	[SOFTIB_CAUSE_BAD_RESPONSE] = "got a response of the wrong kind or size",
	[SOFTIB_CAUSE_CQ_OVERRUN] = "lost a completion, because its CQ was full",
	[SOFTIB_CAUSE_FAULT] = "was failed on purpose, by a fault that `softib fault set` ordered",
	[SOFTIB_CAUSE_MODIFIED] = "was moved to Error by its owner",
};

static const char *right_name(u32 access)
{
	if (access & IB_ACCESS_LOCAL_WRITE)
		return "LOCAL_WRITE";
	if (access & IB_ACCESS_REMOTE_WRITE)
		return "REMOTE_WRITE";
	if (access & IB_ACCESS_REMOTE_READ)
		return "REMOTE_READ";
	if (access & IB_ACCESS_REMOTE_ATOMIC)
		return "REMOTE_ATOMIC";
	return access & SOFTIB_ACCESS_FLUSH_PERSISTENT ? "FLUSH_PERSISTENT" : "FLUSH_GLOBAL";
}

static int write_source(const struct softib_qp_error *err, char *text, size_t size)
{
	switch (err->source) {
	case SOFTIB_ERR_IN_SEND_WQE:
		return scnprintf(text, size, "The request with wr_id %llu ", err->wr_id);
	case SOFTIB_ERR_IN_RECV_WQE:
		return scnprintf(text, size, "The receive with wr_id %llu ", err->wr_id);
	case SOFTIB_ERR_IN_PEER_REQUEST:
		return scnprintf(text, size, "The peer's request ");
	default:
		return scnprintf(text, size, "The QP ");
	}
}

static int write_key_use(const struct softib_qp_error *err, char *text, size_t size)
{
	bool is_remote = err->source == SOFTIB_ERR_IN_PEER_REQUEST ||
			 err->kind == SOFTIB_CAUSE_REMOTE_ACCESS;

	return scnprintf(text, size, "named %u bytes at 0x%llx with %s 0x%x, but ", err->length,
			 err->iova, is_remote ? "rkey" : "lkey", err->key);
}

static int write_description(const struct softib_qp_error *err, char *text, size_t size)
{
	switch (err->kind) {
	case SOFTIB_CAUSE_KEY_RIGHT:
		return scnprintf(text, size, "that key lacks the right IBV_ACCESS_%s",
				 right_name(err->access));
	case SOFTIB_CAUSE_KEY_RANGE:
		return scnprintf(text, size, "that key's range is %llu bytes at 0x%llx",
				 err->limit, err->base);
	case SOFTIB_CAUSE_REMOTE_ACCESS:
		return scnprintf(text, size, "the peer refused the key, the range or the right");
	case SOFTIB_CAUSE_QP_RIGHT:
		return scnprintf(text, size, "needs IBV_ACCESS_%s, which qp_access_flags lacks",
				 right_name(err->access));
	case SOFTIB_CAUSE_MISALIGNED:
		return scnprintf(text, size, "was an atomic at 0x%llx, which is not aligned to 8",
				 err->iova);
	case SOFTIB_CAUSE_TOO_MANY_READS:
		return scnprintf(text, size, "was a READ or atomic beyond max_dest_rd_atomic, %llu",
				 err->limit);
	case SOFTIB_CAUSE_NO_SRQ:
		return scnprintf(text, size, "named SRQ %u, which is not in this XRC domain",
				 err->key);
	case SOFTIB_CAUSE_INVALIDATE:
		return scnprintf(text, size, "was to invalidate rkey 0x%x, which it may not",
				 err->key);
	case SOFTIB_CAUSE_RECEIVE_SHORT:
		return scnprintf(text, size, "has room for %llu bytes, and %u or more arrived",
				 err->limit, err->length);
	case SOFTIB_CAUSE_DEREGISTERED:
		return scnprintf(text, size, "still named lkey 0x%x when that was deregistered",
				 err->key);
	default:
		return scnprintf(text, size, "%s", descriptions[err->kind]);
	}
}

void softib_qp_error_describe(const struct softib_qp_error *err, char text[SOFTIB_CAUSE_TEXT])
{
	int len = write_source(err, text, SOFTIB_CAUSE_TEXT);

	if (err->kind <= SOFTIB_CAUSE_KEY_RANGE || err->kind == SOFTIB_CAUSE_REMOTE_ACCESS)
		len += write_key_use(err, text + len, SOFTIB_CAUSE_TEXT - len);
	len += write_description(err, text + len, SOFTIB_CAUSE_TEXT - len);
	scnprintf(text + len, SOFTIB_CAUSE_TEXT - len, ".");
}

/* Recording the cause of a QP's failure, and keeping it after the QP is destroyed. */

void softib_qp_record_error(struct softib_qp *qp, const struct softib_qp_error *err)
{
	if (qp->state != IB_QPS_ERR)
		qp->error = *err;
}

void softib_qp_record_sge_error(struct softib_qp *qp, struct softib_qp_error err,
				enum softib_err_source source, u64 wr_id)
{
	err.source = source;
	err.status = IB_WC_LOC_PROT_ERR;
	err.wr_id = wr_id;
	softib_qp_record_error(qp, &err);
}

static enum softib_cause kind_of(enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_LOC_LEN_ERR:
		return SOFTIB_CAUSE_LENGTH;
	case IB_WC_MW_BIND_ERR:
		return SOFTIB_CAUSE_BINDING;
	case IB_WC_BAD_RESP_ERR:
		return SOFTIB_CAUSE_BAD_RESPONSE;
	case IB_WC_REM_INV_REQ_ERR:
		return SOFTIB_CAUSE_REMOTE_INVALID;
	case IB_WC_REM_ACCESS_ERR:
		return SOFTIB_CAUSE_REMOTE_ACCESS;
	case IB_WC_REM_OP_ERR:
		return SOFTIB_CAUSE_REMOTE_OPERATION;
	case IB_WC_RETRY_EXC_ERR:
		return SOFTIB_CAUSE_RETRIES;
	case IB_WC_RNR_RETRY_EXC_ERR:
		return SOFTIB_CAUSE_RNR_RETRIES;
	default:
		return SOFTIB_CAUSE_MALFORMED;
	}
}

void softib_qp_record_send_error(struct softib_qp *qp, enum ib_wc_status status)
{
	struct softib_send_queue *sq = &qp->sq;
	const struct softib_swqe *swqe = softib_sq_swqe(sq, sq->completed);
	struct softib_qp_error err = {
		.kind = kind_of(status),
		.source = SOFTIB_ERR_IN_SEND_WQE,
		.length = swqe->length,
		.wr_id = swqe->wr_id,
	};

	/* Keep a more detailed cause if one was recorded when this WQE's error was detected. */
	if (qp->error.status == status && qp->error.wr_id == swqe->wr_id)
		return;
	if (status == IB_WC_REM_ACCESS_ERR &&
	    softib_sq_refetch_wqe(qp, sq->completed, &sq->resp_wqe)) {
		const struct softib_send_wqe *wqe = &sq->resp_wqe.wqe;

		err.key = wqe->opcode == SOFTIB_WR_SEND_WITH_INV ? wqe->key : wqe->rdma.rkey;
		err.iova = wqe->rdma.remote_addr;
	}
	softib_qp_record_error(qp, &err);
}

struct softib_qp_summary softib_qp_summarize(const struct softib_qp *qp)
{
	struct softib_qp_summary summary = {
		.qpn = qp->number,
		.pid = qp->pid,
		.type = qp->type,
		.port_number = softib_qp_port(qp)->number,
		.dest_qpn = qp->attr.dest_qpn,
	};

	if (summary.dest_qpn)
		summary.dlid = qp->path.dlid;
	if (qp->state == IB_QPS_ERR || qp->state == IB_QPS_SQE)
		summary.err = qp->error;
	return summary;
}

void softib_qp_save_failure(const struct softib_qp *qp)
{
	const struct softib_qp_summary summary = softib_qp_summarize(qp);
	struct softib_hca *hca = qp->hca;

	if (summary.err.kind && summary.err.kind != SOFTIB_CAUSE_MODIFIED)
		hca->failed_qps[hca->failed_qp_count++ % SOFTIB_FAILED_QPS] = summary;
}

/* Working out what a QP is waiting for. These functions change no state. */

static enum softib_wait wait_on_send_list(const struct softib_qp *qp)
{
	const struct softib_port *port = softib_qp_port(qp);
	u8 vl = qp->send_list < SOFTIB_LIST_OF_SL0 ? qp->send_list :
						     softib_port_lane(port, qp->path.sl);
	u64 now = softib_qp_now(qp);

	if (vl >= SOFTIB_VL15 || !(softib_port_open_vls(port) & BIT(vl)))
		return SOFTIB_WAIT_TURN;
	if (!(port->lanes.credited & BIT(vl)))
		return SOFTIB_WAIT_LINK_CREDIT;
	if (!(softib_port_weighted_vls(port) & BIT(vl)))
		return SOFTIB_WAIT_LANE_WEIGHT;
	if (port->qos.pace.free_at > now || port->qos.sl_paces[qp->path.sl].free_at > now)
		return SOFTIB_WAIT_RATE;
	return SOFTIB_WAIT_TURN;
}

enum softib_wait softib_qp_wait_reason(const struct softib_qp *qp)
{
	const struct softib_send_queue *sq = &qp->sq;
	bool has_unstarted = softib_ring_exists(&sq->ring) &&
			     softib_ring_posted(&sq->ring, sq->completed, sq->started);

	if (qp->parked)
		return SOFTIB_WAIT_PAGE_FAULT;
	if (!list_empty(&qp->send_node))
		return wait_on_send_list(qp);
	if (softib_sq_is_idle(sq) && !has_unstarted && !qp->responder.res_count)
		return SOFTIB_WAIT_NOTHING;
	if (softib_sq_is_idle(sq) && has_unstarted && qp->state != IB_QPS_RTS)
		return SOFTIB_WAIT_STATE;
	if (qp->throttle.held_until > softib_qp_now(qp))
		return SOFTIB_WAIT_RATE;
	return softib_qp_is_reliable(qp) ? softib_requester_wait_reason(qp) : SOFTIB_WAIT_TURN;
}
