// SPDX-License-Identifier: GPL-2.0
/*
 * The responder: checks request packets, executes each once and in PSN order, and builds the ACKs,
 * NAKs and responses. A request enters at softib_responder_receive(), and whatever is sent for it
 * is built by softib_responder_build().
 */
#include <linux/time64.h>

#include "transport/rc/rc.h"

#define MIN_PROMPT_REPLIES	4
#define MAX_ACK_BACKOFF	8
#define DELAY_IN_REPLY_TIMES	16ULL
#define MAX_REPLY_TIME	(1000 * NSEC_PER_USEC)
#define MAX_ACK_DELAY	(4000 * NSEC_PER_USEC)
#define ACK_DELAY_MARGIN	(20 * NSEC_PER_USEC)

/* About a quarter of the requester's minimum ACK timeout (rc/retry.c). */
#define KEEPALIVE_INTERVAL	(32 * NSEC_PER_MSEC)

/* A SEND does not say how long it is. A page fault assumes at least this much more. */
#define ASSUMED_SEND_BYTES	(64 * 1024U)

/* An ACK that lags by more PSNs than this could be taken for one that is ahead. */
#define MAX_RD_ATOMIC_PSNS	BIT(22)
/* Keeps answered_psn comparable with new PSNs. No request is outstanding for so long. */
#define MAX_ANSWERED_LAG	BIT(30)

/*
 * Delayed ACKs. On Ethernet or UDP an ACK costs a whole frame, and delays the reply that follows
 * it. While a program replies to each message promptly, the ACK is therefore delayed to share the
 * reply's frame. A timer expiry costs as much as a frame, so the delay is long, and each expiry
 * doubles the number of prompt replies needed before ACKs are delayed again.
 */

static bool leaves_host(const struct softib_qp *qp)
{
	const struct softib_port *port = softib_qp_port(qp);

	return !qp->sharded && !port->peer && !softib_path_is_loopback(&qp->path, port);
}

/* Called on the last packet of a message. Returns true if its ACK is delayed. */
static bool delay_ack(struct softib_qp *qp)
{
	struct softib_delayed_ack *delayed_ack = &qp->delayed_ack;
	u64 now = softib_qp_now(qp);

	if (delayed_ack->received_at || !softib_sq_is_idle(&qp->sq))
		delayed_ack->prompt_replies = 0;
	delayed_ack->received_at = now;
	if (delayed_ack->prompt_replies < MIN_PROMPT_REPLIES << delayed_ack->backoff ||
	    !leaves_host(qp))
		return false;
	delayed_ack->held_until =
		now + min_t(u64, DELAY_IN_REPLY_TIMES * delayed_ack->reply_time + ACK_DELAY_MARGIN,
			    MAX_ACK_DELAY);
	softib_task_run_by(&qp->task, delayed_ack->held_until);
	if (list_empty(&qp->delayed_ack_node))
		list_add_tail(&qp->delayed_ack_node, &qp->hca->delayed_acks);
	return true;
}

void softib_delayed_ack_note_reply(struct softib_qp *qp)
{
	struct softib_delayed_ack *delayed_ack = &qp->delayed_ack;
	u64 took = softib_qp_now(qp) - delayed_ack->received_at;

	delayed_ack->received_at = 0;
	if (took > MAX_REPLY_TIME) {
		delayed_ack->prompt_replies = 0;
		return;
	}
	delayed_ack->prompt_replies =
		min(delayed_ack->prompt_replies + 1, MIN_PROMPT_REPLIES << MAX_ACK_BACKOFF);
	delayed_ack->reply_time = max_t(u32, took, delayed_ack->reply_time / 16 * 15);
}

void softib_delayed_ack_check_timer(struct softib_qp *qp)
{
	struct softib_delayed_ack *delayed_ack = &qp->delayed_ack;

	if (!delayed_ack->held_until)
		return;
	if (softib_qp_now(qp) < delayed_ack->held_until) {
		softib_task_run_by(&qp->task, delayed_ack->held_until);
		return;
	}
	if (delayed_ack->prompt_replies == MIN_PROMPT_REPLIES << MAX_ACK_BACKOFF)
		delayed_ack->backoff = 0;
	else if (delayed_ack->backoff < MAX_ACK_BACKOFF)
		delayed_ack->backoff++;
	delayed_ack->prompt_replies = 0;
	softib_delayed_ack_release(qp);
}

/*
 * Called before QP1 sends, so that a MAD does not overtake a delayed ACK. A program may react to a
 * message by connecting to its sender, which may listen only once its SEND has completed.
 */
void softib_delayed_ack_release_all(struct softib_hca *hca)
{
	struct softib_qp *qp, *next;

	list_for_each_entry_safe(qp, next, &hca->delayed_acks, delayed_ack_node) {
		list_del_init(&qp->delayed_ack_node);
		softib_qp_release_ack(qp);
	}
}

/*
 * Keepalives. Pending READ responses may wait behind other QPs for longer than the peer's ACK
 * timeout. On InfiniBand the responder then repeats its last ACK, ahead of all QPs. Each keepalive
 * doubles the time to the next, so that keepalives cannot fill a link.
 *
 * rxe fails a QP that gets an ACK in the middle of a READ response, so on RoCE no keepalive is
 * sent. Instead the port cuts each QP's quantum to one packet, so that every responder soon sends.
 * One that waits for a page fault sends an RNR NAK, as ConnectX does.
 */

/* Called when the first response becomes pending, and for each response packet sent. */
static void keepalive_restart(struct softib_qp *qp)
{
	qp->keepalive.silent_since = softib_qp_now(qp);
	qp->keepalive.due = softib_qp_now(qp) + KEEPALIVE_INTERVAL;
	softib_task_run_by(&qp->task, qp->keepalive.due);
}

void softib_keepalive_check_timer(struct softib_qp *qp)
{
	struct softib_keepalive *keepalive = &qp->keepalive;
	u64 now = softib_qp_now(qp);

	if (!qp->responder.res_count)
		return;
	if (now >= keepalive->due && softib_qp_port(qp)->is_roce) {
		keepalive->due = now + KEEPALIVE_INTERVAL;
		/* A QP that waits for its own rate limit gains nothing from a smaller quantum. */
		if (softib_qp_is_parked(qp, SOFTIB_TX_RESPONSES))
			softib_qp_schedule_keepalive(qp);
		else if (!list_empty(&qp->send_node))
			qp->port->min_quantum_until = now + 2 * KEEPALIVE_INTERVAL;
	} else if (now >= keepalive->due) {
		keepalive->due = now + (now - keepalive->silent_since);
		softib_qp_schedule_keepalive(qp);
	}
	softib_task_run_by(&qp->task, keepalive->due);
}

/*
 * The opcode sequence and payload length rules. First and Only begin a message, and Middle and Last
 * continue one of the same operation. First and Middle carry exactly one path MTU, Last from 1 byte
 * to one MTU, and Only up to one MTU.
 */
static __always_inline bool is_valid_sequence(const struct softib_qp *qp,
					      const struct softib_packet *packet)
{
	u32 continues = packet->traits & SOFTIB_OP_FIRST ? 0 : packet->traits & SOFTIB_OP_MESSAGE;

	if (qp->responder.current_op != continues)
		return false;
	if (!(packet->traits & SOFTIB_OP_LAST))
		return packet->payload_len == softib_path_mtu(qp);
	return packet->payload_len <= softib_path_mtu(qp) && (packet->payload_len || !continues);
}

/* Every packet of an XRC message must name the same SRQ, which must be in the QP's XRC domain. */
static bool select_srq(struct softib_qp *qp, u32 number)
{
	if (qp->responder.current_op && number != qp->rq.srq_number)
		return false;
	qp->rq.srq_number = number;
	return softib_srq_find(qp->hca, qp->rq.xrcd, number);
}

static __always_inline struct softib_qp_error
check_opcode_sequence(struct softib_qp *qp, const struct softib_packet *packet)
{
	if (!is_valid_sequence(qp, packet))
		return softib_invalid_request(SOFTIB_CAUSE_BAD_PACKET, 0);
	if (qp->rq.xrcd && !select_srq(qp, softib_srq_number(packet)))
		return softib_invalid_request(SOFTIB_CAUSE_NO_SRQ, softib_srq_number(packet));
	return SOFTIB_RESP_OK;
}

struct softib_qp_error softib_check_reth(struct softib_qp *qp, const struct softib_packet *packet,
					 u32 access)
{
	const struct softib_mr_access req = softib_rkey_access(qp, softib_srq_number(packet),
							       be32_to_cpu(packet->reth.rkey),
							       access);
	u32 length = be32_to_cpu(packet->reth.length);
	u64 iova = be64_to_cpu(packet->reth.va);

	if (access & ~qp->attr.access)
		return softib_invalid_request(SOFTIB_CAUSE_QP_RIGHT, access);
	if (length > SOFTIB_MAX_MESSAGE)
		return softib_invalid_request(SOFTIB_CAUSE_LENGTH, 0);
	/* The R_Key and address of a zero-length request are not checked (IBA C9-88). */
	if (length && !softib_check_key(qp->keys, &req, iova, length))
		return softib_rkey_error(qp, req, iova, length);
	return SOFTIB_RESP_OK;
}

static void complete_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_cqe cqe = {
		.opcode = packet->traits & SOFTIB_OP_SEND ? IB_WC_RECV : IB_WC_RECV_RDMA_WITH_IMM,
		.byte_len = qp->responder.received,
		.src_qp = qp->attr.dest_qpn,
		.slid = packet->slid,
		.sl = packet->sl,
	};

	if (packet->traits & BIT(SOFTIB_IMMDT)) {
		cqe.wc_flags = IB_WC_WITH_IMM;
		cqe.imm_data = packet->immdt.data;
	} else if (packet->traits & BIT(SOFTIB_IETH)) {
		cqe.wc_flags = SOFTIB_WC_WITH_INV;
		cqe.invalidated_rkey = be32_to_cpu(packet->ieth.rkey);
	}
	softib_rq_complete(qp, &cqe, packet->solicited);
}

/*
 * Completes the receive WQE with @status, and moves the QP to Error. The CQE reports the error, so
 * no asynchronous event is raised. Returns the NAK's syndrome.
 */
static u8 fail_receive(struct softib_qp *qp, enum ib_wc_status status)
{
	softib_rq_fail(qp, status);
	softib_qp_fail(qp);
	if (status == IB_WC_REM_INV_REQ_ERR || status == IB_WC_LOC_ACCESS_ERR)
		return SOFTIB_NAK_ACCESS;
	return status == IB_WC_LOC_LEN_ERR ? SOFTIB_NAK_INVALID_REQUEST : SOFTIB_NAK_OPERATIONAL;
}

/*
 * A SEND needs a receive WQE, or gets an RNR NAK. UC drops a message that is too long for the WQE,
 * and keeps the WQE for the next message.
 */
static u8 take_receive(struct softib_qp *qp, u64 length)
{
	int err;

	if (qp->service != SOFTIB_UC)
		return softib_rq_take(qp) ? SOFTIB_ACK : SOFTIB_RNR_NAK;
	err = softib_rq_take_if_fits(qp, length);
	if (err == -EMSGSIZE)
		return SOFTIB_NAK_INVALID_REQUEST;
	return err ? SOFTIB_RNR_NAK : SOFTIB_ACK;
}

/* SEND with Invalidate: the R_Key in the IETH must be one that this QP's peer may invalidate. */
static bool invalidate(struct softib_qp *qp, const struct softib_packet *packet)
{
	const struct softib_mr_access req = softib_rkey_access(qp, softib_srq_number(packet),
							       be32_to_cpu(packet->ieth.rkey), 0);

	softib_hca_recall(qp->hca);
	if (softib_invalidate_key(&qp->hca->mrs, &req, true))
		return true;
	softib_qp_record_error(qp, &(struct softib_qp_error){
		.kind = SOFTIB_CAUSE_INVALIDATE,
		.source = SOFTIB_ERR_IN_PEER_REQUEST,
		.key = req.key,
	});
	return false;
}

/* Copies @len bytes of a SEND packet into the receive WQE that has been taken. */
static __always_inline struct softib_qp_error
fill_receive(struct softib_qp *qp, const struct softib_packet *packet, const struct kvec *from,
	     u32 len)
{
	struct softib_responder *responder = &qp->responder;
	u32 wanted = packet->traits & SOFTIB_OP_LAST ? len :
						       max(responder->received, ASSUMED_SEND_BYTES);
	enum ib_wc_status status = softib_rq_scatter(qp, responder->received, from, len, wanted);

	if (status && softib_qp_is_parked(qp, SOFTIB_RX_REQUESTS))
		return softib_result(SOFTIB_RNR_NAK);
	if (status)
		return softib_result(fail_receive(qp, status));
	if ((packet->traits & BIT(SOFTIB_IETH)) && !invalidate(qp, packet))
		return softib_result(fail_receive(qp, IB_WC_REM_INV_REQ_ERR));
	responder->received += len;
	if (packet->traits & SOFTIB_OP_LAST)
		complete_receive(qp, packet);
	return SOFTIB_RESP_OK;
}

static noinline struct softib_qp_error start_tagged_send(struct softib_qp *qp,
							 const struct softib_packet *packet)
{
	struct kvec data;
	u8 syndrome = softib_tm_take(qp, packet, &data);

	if (syndrome == SOFTIB_NAK_INVALID_REQUEST)
		return softib_invalid_request(SOFTIB_CAUSE_BAD_RENDEZVOUS, 0);
	return syndrome ? softib_result(syndrome) : fill_receive(qp, packet, &data, data.iov_len);
}

static __always_inline struct softib_qp_error place_send(struct softib_qp *qp,
							 const struct softib_packet *packet)
{
	u8 syndrome;

	if (unlikely(qp->rq.matches_tags) && (packet->traits & SOFTIB_OP_FIRST))
		return start_tagged_send(qp, packet);
	syndrome = take_receive(qp, (u64)qp->responder.received + packet->payload_len);
	if (syndrome)
		return softib_result(syndrome);
	return fill_receive(qp, packet, packet->payload, packet->payload_len);
}

static __always_inline struct softib_qp_error start_write(struct softib_qp *qp,
							  const struct softib_packet *packet)
{
	qp->responder.iova = be64_to_cpu(packet->reth.va);
	qp->responder.rkey = be32_to_cpu(packet->reth.rkey);
	qp->responder.length = be32_to_cpu(packet->reth.length);
	qp->responder.partial.len = 0;
	return softib_check_reth(qp, packet, IB_ACCESS_REMOTE_WRITE);
}

static __always_inline struct softib_qp_error place_write(struct softib_qp *qp,
							  const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	const struct softib_mr_access req =
		softib_rkey_access(qp, qp->rq.srq_number, responder->rkey, IB_ACCESS_REMOTE_WRITE);
	bool has_immediate = packet->traits & BIT(SOFTIB_IMMDT);
	u32 left = responder->length - responder->received;
	u64 iova = responder->iova + responder->received - responder->partial.len;
	u32 len = responder->partial.len + packet->payload_len;
	struct softib_scatter *scatter = &qp->scratch->scatter;

	/* The payloads must add up to exactly the DMA length in the RETH. */
	if (packet->traits & SOFTIB_OP_LAST ? packet->payload_len != left :
					      packet->payload_len >= left)
		return softib_invalid_request(SOFTIB_CAUSE_BAD_PACKET, 0);
	/* The R_Key is checked for each packet, because the MR may go in mid-message. */
	if (!softib_qp_map_rkey(qp, SOFTIB_RX_REQUESTS, &req, iova, len, left, &scatter->to))
		return softib_map_error(qp, SOFTIB_RX_REQUESTS, req, iova, len);
	if (has_immediate && !softib_rq_take(qp))
		return softib_result(SOFTIB_RNR_NAK);

	softib_scatter_write(scatter, packet->payload, packet->payload_len,
			     &responder->partial, packet->traits & SOFTIB_OP_LAST);
	responder->received += packet->payload_len;
	if (has_immediate)
		complete_receive(qp, packet);
	return SOFTIB_RESP_OK;
}

/* Copies the payload of a SEND or WRITE packet to its destination. */
static __always_inline struct softib_qp_error place(struct softib_qp *qp,
						    const struct softib_packet *packet)
{
	if (packet->traits & SOFTIB_OP_SEND)
		return place_send(qp, packet);
	if (packet->traits & SOFTIB_OP_FIRST) {
		struct softib_qp_error err = start_write(qp, packet);

		if (unlikely(err.syndrome))
			return err;
	}
	return place_write(qp, packet);
}

u8 softib_responder_execute_uc(struct softib_qp *qp, const struct softib_packet *packet)
{
	return check_opcode_sequence(qp, packet).syndrome ?: place(qp, packet).syndrome;
}

/* Queues a NAK for @psn, which build_ack() sends after any pending responses. */
static void send_nak(struct softib_responder *responder, u32 psn, u8 syndrome)
{
	responder->ack_due = true;
	responder->syndrome = syndrome;
	responder->nak_psn = psn;
	responder->awaits_resend = true;
}

void softib_responder_send_rnr_nak(struct softib_qp *qp)
{
	send_nak(&qp->responder, qp->responder.expected_psn,
		 SOFTIB_RNR_NAK | qp->attr.min_rnr_timer);
}

/* Sends a fatal NAK for @psn, and moves the QP to Error unless a CQE has done so. */
static void fail_request(struct softib_qp *qp, u32 psn, struct softib_qp_error err)
{
	send_nak(&qp->responder, psn, err.syndrome);
	if (qp->state == IB_QPS_ERR)
		return;
	err.source = SOFTIB_ERR_IN_PEER_REQUEST;
	softib_qp_record_error(qp, &err);
	softib_qp_event(qp, err.syndrome == SOFTIB_NAK_ACCESS ? IB_EVENT_QP_ACCESS_ERR :
								IB_EVENT_QP_REQ_ERR);
	softib_qp_fail(qp);
}

static u32 psns_of(const struct softib_qp *qp, const struct softib_packet *packet)
{
	return packet->traits & SOFTIB_OP_READ ?
	       softib_psns_for(qp, packet->traits & BIT(SOFTIB_VERIFY_ETH),
			       be32_to_cpu(packet->reth.length)) : 1;
}

static bool is_read_request(const struct softib_packet *packet)
{
	return (packet->traits & SOFTIB_OP_READ) && !(packet->traits & BIT(SOFTIB_VERIFY_ETH));
}

/* Fills in @response. Returns false for a duplicate atomic whose result is no longer saved. */
static bool prepare_response(const struct softib_qp *qp, u32 psn,
			     const struct softib_packet *packet, struct softib_resp_res *response)
{
	const struct softib_responder *responder = &qp->responder;
	bool replay = psn != responder->expected_psn;

	*response = (struct softib_resp_res){
		.psn = psn,
		.msn = responder->msn + !replay,
		.is_atomic = packet->traits & BIT(SOFTIB_ATOMIC_ETH),
		.is_verify = packet->traits & BIT(SOFTIB_VERIFY_ETH),
		.is_read = is_read_request(packet),
		.replay = replay,
	};
	if (packet->traits & SOFTIB_OP_READ) {
		response->iova = be64_to_cpu(packet->reth.va);
		response->rkey = be32_to_cpu(packet->reth.rkey);
		response->left = be32_to_cpu(packet->reth.length);
		response->srq_number = softib_srq_number(packet);
	}
	if (response->is_verify) {
		response->verify.so_far = be32_to_cpu(packet->verify_eth.so_far);
		response->verify.expected = be32_to_cpu(packet->verify_eth.expected);
	}
	return !response->is_atomic || softib_atomic_find_result(qp, psn, &response->original);
}

static void retire_resp_res(struct softib_responder *responder)
{
	responder->res_head++;
	responder->res_count--;
}

/*
 * Returns false if the peer has more READs and atomics outstanding than max_dest_rd_atomic. Replays
 * are dropped to make space, because a requester within its limit has completed those requests.
 */
static bool reserve_resp_res(struct softib_qp *qp)
{
	struct softib_responder *responder = &qp->responder;

	while (responder->res_count >= softib_granted_rd_atomic(qp->attr.max_dest_rd_atomic)) {
		if (!softib_resp_res_at(qp, 0)->replay)
			return false;
		retire_resp_res(responder);
	}
	return true;
}

/* Appends a pending response. reserve_resp_res() must have succeeded. */
static struct softib_resp_res *add_resp_res(struct softib_qp *qp)
{
	if (!qp->responder.res_count)
		keepalive_restart(qp);
	return softib_resp_res_at(qp, qp->responder.res_count++);
}

static struct softib_qp_error execute_rd_atomic(struct softib_qp *qp,
						const struct softib_packet *packet)
{
	if (packet->traits & SOFTIB_OP_READ)
		return softib_check_reth(qp, packet, IB_ACCESS_REMOTE_READ);
	if (packet->traits & BIT(SOFTIB_ATOMIC_ETH))
		return softib_atomic_execute(qp, packet);
	if (packet->traits & BIT(SOFTIB_FETH))
		return softib_flush_execute(qp, packet);
	return softib_atomic_write(qp, packet);
}

static struct softib_qp_error start_response(struct softib_qp *qp,
					     const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	struct softib_qp_error err;

	if (!reserve_resp_res(qp))
		return softib_invalid_request(SOFTIB_CAUSE_TOO_MANY_READS,
					      qp->attr.max_dest_rd_atomic);
	err = execute_rd_atomic(qp, packet);
	if (err.syndrome)
		return err;
	prepare_response(qp, responder->expected_psn, packet, add_resp_res(qp));
	if (responder->expected_psn - responder->answered_psn > MAX_ANSWERED_LAG)
		responder->answered_psn = responder->expected_psn;
	if (unlikely(qp->has_cntrs))
		qp->cntrs.reads_unanswered += is_read_request(packet);
	return err;
}

/* Advances the expected PSN past an executed request, and decides whether an ACK is due. */
static void finish_request(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u32 psns = psns_of(qp, packet);

	/* A NAK that has not been sent yet is out of date, and becomes an ACK. */
	responder->syndrome = SOFTIB_ACK;
	responder->awaits_resend = false;
	responder->expected_psn += psns;
	if (packet->traits & SOFTIB_OP_RD_ATOMIC) {
		responder->rd_atomic_psns =
			min_t(u32, responder->rd_atomic_psns + psns, MAX_RD_ATOMIC_PSNS);
		/* The response also acknowledges all earlier requests. */
		responder->ack_due = false;
	} else {
		responder->rd_atomic_psns = 0;
		if (packet->ack_request && !softib_delayed_ack_release(qp))
			responder->ack_due = !(packet->traits & SOFTIB_OP_LAST) || !delay_ack(qp);
	}
	softib_responder_note_executed(qp, packet);
}

static noinline void nak_request(struct softib_qp *qp, const struct softib_packet *packet,
				 struct softib_qp_error err)
{
	struct softib_responder *responder = &qp->responder;

	if (softib_qp_is_parked(qp, SOFTIB_RX_REQUESTS)) {
		softib_paging_hold(qp, SOFTIB_RX_REQUESTS, packet);
		return;
	}
	if (err.syndrome == SOFTIB_RNR_NAK) {
		softib_responder_send_rnr_nak(qp);
		return;
	}
	if (packet->traits & SOFTIB_OP_WRITE)
		softib_qp_count_operation(qp, SOFTIB_CNTR_REMOTE_RDMA_WRITE, true);
	else if (is_read_request(packet))
		softib_qp_count_operation(qp, SOFTIB_CNTR_REMOTE_RDMA_READ, true);
	/* A WRITE with immediate data reports a bad R_Key in a CQE, and no event (IBA C9-222.1). */
	if (err.syndrome == SOFTIB_NAK_ACCESS && !(packet->traits & SOFTIB_OP_SEND) &&
	    (packet->traits & BIT(SOFTIB_IMMDT)) && softib_rq_take(qp)) {
		err.source = SOFTIB_ERR_IN_PEER_REQUEST;
		softib_qp_record_error(qp, &err);
		fail_receive(qp, IB_WC_LOC_ACCESS_ERR);
	}
	fail_request(qp, responder->expected_psn, err);
}

static __always_inline bool nak_if_failed(struct softib_qp *qp, const struct softib_packet *packet,
					  struct softib_qp_error err)
{
	if (unlikely(err.syndrome))
		nak_request(qp, packet, err);
	return err.syndrome;
}

/* No variable holds the results of two steps, since the compiler would then copy each result. */
static void rcv_expected(struct softib_qp *qp, const struct softib_packet *packet)
{
	if (nak_if_failed(qp, packet, check_opcode_sequence(qp, packet)))
		return;
	if (packet->traits & SOFTIB_OP_RD_ATOMIC ?
	    nak_if_failed(qp, packet, start_response(qp, packet)) :
	    nak_if_failed(qp, packet, place(qp, packet)))
		return;
	finish_request(qp, packet);
}

/*
 * Responds to a duplicate READ or atomic. The requester has gone back to @psn and will repeat its
 * later requests too, so the pending responses from @psn on are dropped.
 */
static void replay_response(struct softib_qp *qp, u32 psn, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	struct softib_resp_res response;

	/* A duplicate READ may be stale and its MR deregistered, so a bad R_Key is not NAKed. */
	if ((packet->traits & SOFTIB_OP_READ) &&
	    softib_check_reth(qp, packet, IB_ACCESS_REMOTE_READ).syndrome)
		return;
	if (psns_of(qp, packet) > responder->expected_psn - psn ||
	    !prepare_response(qp, psn, packet, &response))
		return;
	while (responder->res_count) {
		const struct softib_resp_res *newest =
			softib_resp_res_at(qp, responder->res_count - 1);

		if (!softib_before(psn, newest->psn +
				   softib_psns_for(qp, newest->is_verify, newest->left)))
			break;
		/* A request that is still unanswered is not stale, and may yet get a NAK. */
		if (newest->psn == psn && !newest->replay) {
			response.replay = false;
			response.msn = newest->msn;
		}
		responder->res_count--;
	}
	if (reserve_resp_res(qp))
		*add_resp_res(qp) = response;
}

/* A duplicate SEND or WRITE is acknowledged again, and is not executed again (IBA C9-105). */
static void rcv_duplicate(struct softib_qp *qp, u32 psn, const struct softib_packet *packet)
{
	softib_qp_count(qp, SOFTIB_RC_DUPLICATES);
	if (packet->traits & SOFTIB_OP_RD_ATOMIC)
		replay_response(qp, psn, packet);
	else
		qp->responder.ack_due |= packet->ack_request;
}

bool softib_responder_naks_in_error(const struct softib_qp *qp, const struct softib_packet *packet)
{
	const struct softib_responder *responder = &qp->responder;
	__be32 rkey;

	if (packet->traits & BIT(SOFTIB_RETH))
		rkey = packet->reth.rkey;
	else if (packet->traits & BIT(SOFTIB_ATOMIC_ETH))
		rkey = packet->atomic_eth.rkey;
	else
		return false;
	return responder->failed_mw_index &&
	       responder->failed_mw_index == softib_key_index(be32_to_cpu(rkey)) &&
	       packet->psn == (responder->expected_psn & SOFTIB_24_BITS);
}

/*
 * The PSN check. A request with the expected PSN is executed, and one with an earlier PSN is a
 * duplicate. One with a later PSN is dropped, and only the first of those gets a PSN Sequence Error
 * NAK.
 */
void softib_responder_receive(struct softib_qp *qp, const struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u32 psn = softib_unwrap24(packet->psn, responder->expected_psn);

	softib_note_established(qp);
	if (unlikely(qp->state == IB_QPS_ERR)) {
		responder->failed_mw_index = 0;
		send_nak(responder, psn, SOFTIB_NAK_ACCESS);
	} else if (psn == responder->expected_psn &&
		   !softib_qp_is_parked(qp, SOFTIB_RX_REQUESTS)) {
		rcv_expected(qp, packet);
	} else if (softib_before(psn, responder->expected_psn)) {
		rcv_duplicate(qp, psn, packet);
	} else if (softib_qp_is_parked(qp, SOFTIB_RX_REQUESTS)) {
		softib_paging_hold(qp, SOFTIB_RX_REQUESTS, packet);
	} else {
		softib_qp_drop(qp, SOFTIB_DROP_SEQUENCE);
		if (!responder->awaits_resend)
			send_nak(responder, responder->expected_psn, SOFTIB_NAK_SEQUENCE);
	}
}

/*
 * The rest builds the responder's packets: first the pending responses in order, then one ACK or
 * NAK for all requests since.
 */

/* The index is 1 for the first packet of a response, plus 2 for the last. */
static const u8 response_opcodes[] = {
	SOFTIB_READ_RESPONSE_MIDDLE, SOFTIB_READ_RESPONSE_FIRST,
	SOFTIB_READ_RESPONSE_LAST, SOFTIB_READ_RESPONSE_ONLY,
};

/* Returns the syndrome of an ACK, whose credit count is the number of posted receive WQEs. */
static u8 advertise_credit(struct softib_qp *qp)
{
	u32 credits;

	/* An SRQ is shared, so a QP that uses one advertises the invalid credit count. */
	if (!softib_ring_exists(&qp->rq.ring))
		return SOFTIB_ACK | SOFTIB_CREDITS_UNLIMITED;
	credits = softib_rq_posted(&qp->rq);
	if (!credits && !qp->responder.advertised_none && softib_rq_request_doorbell(&qp->rq))
		credits = softib_rq_posted(&qp->rq);
	qp->responder.advertised_none = !credits;
	if (credits && qp->state != IB_QPS_ERR)
		softib_ring_suppress_doorbell(&qp->rq.ring, 0);
	return SOFTIB_ACK | softib_credit_code(credits);
}

void softib_responder_check_credit(struct softib_qp *qp)
{
	if (qp->responder.advertised_none && qp->state != IB_QPS_ERR && softib_rq_posted(&qp->rq))
		qp->responder.ack_due = true;
}

static enum softib_counter nak_counter(u8 syndrome)
{
	if ((syndrome & SOFTIB_SYNDROME_KIND) == SOFTIB_RNR_NAK)
		return SOFTIB_RC_RNR_NAKS_TX;
	return syndrome == SOFTIB_NAK_SEQUENCE ? SOFTIB_RC_SEQUENCE_NAKS_TX :
						 SOFTIB_RC_ERROR_NAKS_TX;
}

/*
 * rxe completes a READ or atomic when an ACK carries its last PSN, even if the response was lost.
 * On RoCE an ACK therefore carries the PSN of the last SEND or WRITE, as rxe's own ACKs do.
 */
static u32 last_acknowledged_psn(const struct softib_qp *qp)
{
	u32 psn = qp->responder.expected_psn - 1;

	return softib_qp_is_lossy(qp) ? psn - qp->responder.rd_atomic_psns : psn;
}

static void build_ack(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_responder *responder = &qp->responder;
	u8 syndrome = responder->syndrome;

	if (syndrome == SOFTIB_ACK) {
		syndrome = advertise_credit(qp);
		packet->psn = last_acknowledged_psn(qp);
	} else {
		softib_qp_count(qp, nak_counter(syndrome));
		packet->psn = responder->nak_psn;
	}
	packet->opcode = qp->service | SOFTIB_ACKNOWLEDGE;
	packet->aeth = softib_aeth(syndrome, responder->msn);
	responder->ack_due = false;
	responder->syndrome = SOFTIB_ACK;
}

/* Called when the memory of a READ or VERIFY response cannot be mapped. */
static void abandon_response(struct softib_qp *qp, const struct softib_resp_res *res,
			     struct softib_qp_error err)
{
	if (softib_qp_is_parked(qp, SOFTIB_TX_RESPONSES))
		return;
	/* A duplicate is stale only if the request has been answered before. */
	if (res->replay && softib_before(res->psn, qp->responder.answered_psn)) {
		retire_resp_res(&qp->responder);
		return;
	}
	if (res->is_read)
		softib_qp_count_operation(qp, SOFTIB_CNTR_REMOTE_RDMA_READ, true);
	qp->responder.res_count = 0;
	fail_request(qp, res->psn, err);
}

/* Retires the oldest pending response, a READ's or VERIFY's whose last packet has been built. */
static void retire_answered(struct softib_qp *qp)
{
	u32 end_psn = softib_resp_res_at(qp, 0)->psn;

	if (softib_before(qp->responder.answered_psn, end_psn))
		qp->responder.answered_psn = end_psn;
	retire_resp_res(&qp->responder);
}

/* The packet still refers to the memory, so the QP's task counts the READ later. */
static void note_read_answered(struct softib_qp *qp)
{
	if (!qp->cntrs.reads_unanswered)
		return;
	qp->cntrs.reads_unanswered--;
	qp->cntrs.reads_answered++;
	softib_task_schedule(&qp->task);
}

static bool build_read_response(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_resp_res *res = softib_resp_res_at(qp, 0);
	const struct softib_mr_access req =
		softib_rkey_access(qp, res->srq_number, res->rkey, IB_ACCESS_REMOTE_READ);
	u32 len = min(res->left, softib_path_mtu(qp));
	bool last = len == res->left;

	if (!softib_qp_map_rkey(qp, SOFTIB_TX_RESPONSES, &req, res->iova, len, res->left,
				&qp->scratch->gather)) {
		abandon_response(qp, res, softib_rkey_error(qp, req, res->iova, len));
		return false;
	}
	/* A READ of a flag and a READ of the data that it guards must load them in that order. */
	smp_rmb();
	packet->opcode = qp->service | response_opcodes[!res->begun + 2 * last];
	packet->payload_len = len;
	packet->psn = res->psn++;
	if (last || !res->begun)
		packet->aeth = softib_aeth(advertise_credit(qp), res->msn);

	res->begun = true;
	res->iova += len;
	res->left -= len;
	if (!last)
		return true;
	if (unlikely(qp->has_cntrs) && res->is_read)
		note_read_answered(qp);
	retire_answered(qp);
	return true;
}

static void build_atomic_ack(struct softib_qp *qp, struct softib_packet *packet)
{
	const struct softib_resp_res *response = softib_resp_res_at(qp, 0);

	packet->opcode = qp->service | SOFTIB_ATOMIC_ACKNOWLEDGE;
	packet->psn = response->psn;
	packet->aeth = softib_aeth(advertise_credit(qp), response->msn);
	packet->atomic_ack_eth.original = cpu_to_be64(response->original);
	retire_resp_res(&qp->responder);
}

static bool build_verify_response(struct softib_qp *qp, struct softib_packet *packet)
{
	struct softib_resp_res *res = softib_resp_res_at(qp, 0);
	struct softib_qp_error err = softib_verify_build_response(qp, res, packet);

	if (err.syndrome) {
		abandon_response(qp, res, err);
		return false;
	}
	packet->aeth = softib_aeth(advertise_credit(qp), res->msn);
	/* The packet is small, but its CRC covered as many bytes as a whole quantum. */
	qp->quantum_left = 0;
	if (!res->left)
		retire_answered(qp);
	return true;
}

static bool build_response(struct softib_qp *qp, struct softib_packet *packet)
{
	const struct softib_resp_res *res = softib_resp_res_at(qp, 0);

	if (res->is_verify)
		return build_verify_response(qp, packet);
	if (!res->is_atomic)
		return build_read_response(qp, packet);
	build_atomic_ack(qp, packet);
	return true;
}

bool softib_responder_build(struct softib_qp *qp, struct softib_packet *packet)
{
	if (!qp->responder.res_count) {
		build_ack(qp, packet);
		return true;
	}
	keepalive_restart(qp);
	return build_response(qp, packet);
}

void softib_responder_build_keepalive(struct softib_qp *qp, struct softib_packet *packet)
{
	const struct softib_resp_res *res = softib_resp_res_at(qp, 0);
	u32 msn = res->msn - !res->replay;

	packet->opcode = qp->service | SOFTIB_ACKNOWLEDGE;
	if (softib_qp_port(qp)->is_roce) {
		softib_qp_count(qp, SOFTIB_RC_RNR_NAKS_TX);
		packet->psn = res->psn;
		packet->aeth = softib_aeth(SOFTIB_RNR_NAK | qp->attr.min_rnr_timer, msn);
	} else {
		packet->psn = res->psn - 1;
		packet->aeth = softib_aeth(advertise_credit(qp), msn);
	}
}

/* Sends a drop report, so that the peer's ACK timer, which keepalives extended, expires on time. */
static void report_dropped_read(struct softib_qp *qp)
{
	struct softib_port *port = softib_qp_port(qp);
	const struct softib_drop_report report = {
		.slid = qp->path.dlid,
		.dlid = softib_path_slid(&qp->path, port),
		.dest_qpn = qp->number,
		.psn = softib_resp_res_at(qp, 0)->psn & SOFTIB_24_BITS,
	};

	if (qp->sharded)
		softib_requester_note_dropped(qp->sharded->peer, report.psn);
	else if (softib_path_is_loopback(&qp->path, port))
		softib_port_receive_drop_report(port, &report);
	else
		softib_port_send_drop_report(port, &report);
}

void softib_responder_drop_responses(struct softib_qp *qp)
{
	if (qp->responder.res_count)
		report_dropped_read(qp);
	qp->delayed_ack.held_until = 0;
	qp->responder.ack_due = false;
	qp->responder.res_count = 0;
}
