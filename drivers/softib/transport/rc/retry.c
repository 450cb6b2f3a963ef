// SPDX-License-Identifier: GPL-2.0
/*
 * The requester's timers and retries: the Local ACK Timeout, RNR NAKs, and go-back-N.
 *
 * The ACK timer has a minimum, because a silent peer may only be descheduled. A keepalive ACK from
 * a busy responder extends the timer. A drop report for an outstanding request shortens it to the
 * QP's own timeout attribute. Without such a report, a path that is merely slow extends it too.
 */
#include <linux/random.h>
#include <linux/time64.h>

#include "transport/rc/rc.h"

/* 134 ms. Hardware HCAs also have a minimum, and a software peer is descheduled for longer. */
#define MIN_TIMEOUT_EXPONENT	15
/*
 * The mean length of a bucket in a full HCA. A program can make one longer, so a search stops here.
 */
#define MAX_SEARCH		(SOFTIB_MAX_QPS / SOFTIB_PEER_BUCKETS)

#define RNR_RETRY_FOREVER	7
/*
 * With infinite RNR retries, the delay is about 16 us at first, and doubles each time up to 2 ms.
 */
#define RNR_BACKOFF_US		16U
#define MAX_RNR_BACKOFF		7

/* The Local ACK Timeout is 4.096 us times 2^@exponent. */
static u64 timeout_ns(u8 exponent)
{
	return 4096ULL << exponent;
}

static u64 ack_timeout(const struct softib_qp *qp)
{
	return timeout_ns(max_t(u8, qp->attr.timeout, MIN_TIMEOUT_EXPONENT));
}

void softib_requester_start_resend_timer(struct softib_qp *qp)
{
	u64 delay = softib_cwnd_resend_delay(qp);

	if (!delay)
		return;
	qp->cwnd.resend_at = softib_qp_now(qp) + delay;
	softib_task_run_by(&qp->task, qp->cwnd.resend_at);
}

/* As in Karn's algorithm, the backoff of the resend timer lasts until a sample is taken. */
void softib_requester_take_rtt_sample(struct softib_qp *qp)
{
	struct softib_progress *progress = softib_qp_progress(qp);
	struct softib_requester *requester = &qp->requester;

	if (requester->rtt_is_bound)
		requester->rtt = (struct softib_rtt){};
	requester->rtt_is_bound = requester->timed_is_resent;
	requester->timed_is_resent = false;
	softib_rtt_add(&requester->rtt, softib_qp_now(qp) - requester->timed_since);
	progress->sent_at = max(progress->sent_at, requester->timed_since);
	requester->timed_since = 0;
	qp->cwnd.backoff = 0;
}

void softib_requester_restart_ack_timer(struct softib_qp *qp)
{
	struct softib_requester *requester = &qp->requester;

	requester->ack_deadline = 0;
	qp->cwnd.resend_at = 0;
	if (!qp->attr.timeout ||
	    !softib_before(requester->unacked_psn, requester->ack_requested_psn))
		return;
	requester->waiting_since = softib_qp_now(qp);
	requester->is_dropped = false;
	requester->ack_deadline = requester->waiting_since + ack_timeout(qp);
	softib_task_run_by(&qp->task, requester->ack_deadline);
	if (softib_qp_is_lossy(qp))
		softib_requester_start_resend_timer(qp);
}

/*
 * The responder doubles its keepalive interval each time, so the timer is extended by twice the
 * time waited. The retry count is not reset, so a path that passes ACKs and loses READ responses
 * still ends in IB_WC_RETRY_EXC_ERR.
 */
void softib_requester_rcv_keepalive(struct softib_qp *qp)
{
	const struct softib_swqe *oldest = softib_sq_swqe(&qp->sq, qp->sq.completed);
	struct softib_requester *requester = &qp->requester;
	u64 now = softib_qp_now(qp);

	if (requester->ack_deadline && !softib_qp_is_lossy(qp) &&
	    softib_wr_is(oldest->opcode, SOFTIB_WQE_RD_ATOMIC))
		requester->ack_deadline =
			now + ack_timeout(qp) + 2 * (now - requester->waiting_since);
}

static struct list_head *bucket_of(struct softib_hca *hca, u16 dlid, u32 dest_qpn)
{
	return &hca->qps_by_peer[(dest_qpn + 31 * dlid) % SOFTIB_PEER_BUCKETS];
}

void softib_qp_hash_by_peer(struct softib_qp *qp)
{
	const struct softib_path *path = &qp->path;
	u32 destination = path->dlid ?: be64_to_cpu(path->dgid.guid);

	qp->progress_index = (destination + 7 * path->sl + 31 * path->port_number) %
			     SOFTIB_PROGRESS_BUCKETS;
	list_del_init(&qp->by_peer);
	if (softib_qp_is_reliable(qp) && qp->attr.timeout && !softib_qp_is_lossy(qp))
		list_add_tail(&qp->by_peer, bucket_of(qp->hca, qp->path.dlid, qp->attr.dest_qpn));
}

void softib_requester_note_dropped(struct softib_qp *qp, u32 psn)
{
	struct softib_requester *requester = &qp->requester;

	psn = softib_unwrap24(psn, requester->unacked_psn);
	if (!requester->ack_deadline ||
	    psn - requester->unacked_psn >= requester->ack_requested_psn - requester->unacked_psn)
		return;
	requester->ack_deadline = requester->waiting_since + timeout_ns(qp->attr.timeout);
	requester->is_dropped = true;
	softib_task_run_by(&qp->task, requester->ack_deadline);
}

/* A QP in a shard has no packet in the fabric. */
static bool is_sender(const struct softib_qp *qp, const struct softib_port *port,
		      const struct softib_drop_report *report)
{
	return !qp->sharded && softib_qp_port(qp) == port && qp->path.dlid == report->dlid &&
	       qp->attr.dest_qpn == report->dest_qpn;
}

void softib_hca_rcv_drop_report(struct softib_port *port, const struct softib_drop_report *report)
{
	struct softib_hca *hca = softib_hca_port_of(port)->hca;
	struct softib_qp *qp;
	u32 searched = 0;

	list_for_each_entry(qp, bucket_of(hca, report->dlid, report->dest_qpn), by_peer) {
		if (searched++ == MAX_SEARCH)
			break;
		if (is_sender(qp, port, report))
			softib_requester_note_dropped(qp, report->psn);
	}
	softib_engine_spend(hca->engine, searched * sizeof(*report));
}

/* Go-back-N: rewinds the send queue to the oldest unacknowledged PSN. */
static void go_back(struct softib_qp *qp)
{
	struct softib_requester *requester = &qp->requester;

	qp->sq.next = qp->sq.completed;
	requester->next_psn = requester->unacked_psn;
	requester->ack_requested_psn = requester->unacked_psn;
	requester->ack_deadline = 0;
	requester->probing = false;
	requester->recovering = true;
	qp->cwnd.resend_at = 0;
	requester->timed_since = 0;
	requester->timed_is_resent = false;
}

void softib_requester_resend_all(struct softib_qp *qp)
{
	qp->requester.retries_left = qp->attr.retry_count;
	if (!softib_sq_is_idle(&qp->sq))
		go_back(qp);
}

/* When retry_count is exhausted, an Armed QP migrates, and any other fails its oldest WQE. */
static void retry(struct softib_qp *qp)
{
	if (softib_qp_is_lossy(qp))
		softib_cwnd_note_loss(qp);
	if (qp->requester.retries_left--)
		go_back(qp);
	else if (qp->alternate.state == IB_MIG_ARMED)
		softib_migrate(qp);
	else
		softib_qp_fail_oldest(qp, IB_WC_RETRY_EXC_ERR);
}

/* Every response after a lost packet reveals the same loss, which costs only one retry. */
void softib_requester_retry_once(struct softib_qp *qp)
{
	if (!qp->requester.recovering)
		retry(qp);
}

/*
 * Retransmits on a lossy path before the ACK timer expires. That uses no retry, and the ACK timer
 * keeps running.
 */
static void resend_early(struct softib_qp *qp)
{
	u64 ack_deadline = qp->requester.ack_deadline;

	softib_qp_count(qp, SOFTIB_RC_EARLY_RESENDS);
	softib_cwnd_note_timeout(qp);
	go_back(qp);
	qp->requester.ack_deadline = ack_deadline;
}

/*
 * Returns the time from which the QP's timers count. Packets to one destination stay in order, so
 * while ACKs arrive only for those that other QPs have sent earlier, this QP's are still queued.
 */
static u64 overdue_since(const struct softib_qp *qp)
{
	const struct softib_progress *progress = softib_qp_progress(qp);
	u64 since = qp->requester.waiting_since;

	return progress->sent_at <= since ? max(since, progress->acked_at) : since;
}

/* Moves the expired ACK timer on, if the measured delays show that the ACK may still come. */
static void allow_for_slow_path(struct softib_qp *qp)
{
	struct softib_link *link = qp->sharded ? NULL : softib_qp_port(qp)->link;
	u64 delay = softib_rtt_bound(&qp->requester.rtt);

	if (link && link->ops->delay)
		delay = max(delay, link->ops->delay(link));
	qp->requester.ack_deadline = overdue_since(qp) + max(ack_timeout(qp), 2 * delay);
}

/*
 * A retry cancels the running sample, since either transmission may be the one acknowledged. The
 * first sample goes on, or a round trip longer than the timeout would never be measured.
 */
static void time_out(struct softib_qp *qp)
{
	struct softib_requester *requester = &qp->requester;
	u64 timed_since = requester->timed_since;
	bool was_dropped = requester->is_dropped;

	softib_qp_count(qp, SOFTIB_RC_TIMEOUTS);
	retry(qp);
	if (timed_since && !was_dropped && !softib_rtt_is_known(&requester->rtt)) {
		requester->timed_since = timed_since;
		requester->timed_is_resent = true;
	}
}

void softib_requester_check_timers(struct softib_qp *qp)
{
	struct softib_requester *requester = &qp->requester;
	u64 now = softib_qp_now(qp);

	/* The awaited responses may have arrived, and be held. The timers start anew afterwards. */
	if (softib_qp_is_parked(qp, SOFTIB_RX_RESPONSES))
		return;
	if (requester->rnr_ends && now >= requester->rnr_ends)
		requester->rnr_ends = 0;
	if (requester->ack_deadline && now >= requester->ack_deadline && !requester->is_dropped)
		allow_for_slow_path(qp);
	if (qp->cwnd.resend_at && now >= qp->cwnd.resend_at)
		qp->cwnd.resend_at = overdue_since(qp) + softib_cwnd_resend_delay(qp);
	if (requester->ack_deadline && now >= requester->ack_deadline)
		time_out(qp);
	else if (qp->cwnd.resend_at && now >= qp->cwnd.resend_at)
		resend_early(qp);
	if (qp->state == IB_QPS_ERR)
		return;
	softib_task_run_by(&qp->task,
			   requester->rnr_ends ?: requester->ack_deadline ?: SOFTIB_NEVER);
	softib_task_run_by(&qp->task, qp->cwnd.resend_at ?: SOFTIB_NEVER);
}

/*
 * Infinite RNR retries back off, because a retry every 10 us would take the CPU from the program
 * that has to post the receive WQE. The delay varies at random, or the QPs that share an SRQ would
 * keep their order, and the last would starve.
 */
static u64 rnr_delay(struct softib_qp *qp, u8 code)
{
	struct softib_requester *requester = &qp->requester;
	u32 microseconds = softib_rnr_delay_us(code);

	if (qp->attr.rnr_retry == RNR_RETRY_FOREVER) {
		u32 backoff = RNR_BACKOFF_US << requester->rnr_backoff;

		microseconds = max(microseconds, backoff - get_random_u32() % (backoff / 4));
		requester->rnr_backoff = min(requester->rnr_backoff + 1, MAX_RNR_BACKOFF);
	}
	return (u64)microseconds * NSEC_PER_USEC;
}

void softib_requester_rcv_rnr_nak(struct softib_qp *qp, u8 code)
{
	struct softib_requester *requester = &qp->requester;

	softib_qp_count(qp, SOFTIB_RC_RNR_NAKS_RX);
	if (requester->rnr_ends)
		return;
	/* RNR NAKs count against rnr_retry, of which 7 means no limit. */
	if (qp->attr.rnr_retry != RNR_RETRY_FOREVER && !requester->rnr_retries_left--) {
		softib_qp_fail_oldest(qp, IB_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	go_back(qp);
	/* An RNR NAK shows that the peer is reachable, so the retry count is reset. */
	requester->retries_left = qp->attr.retry_count;
	requester->after_rnr = true;
	requester->rnr_limit = 1;
	requester->rnr_ends = softib_qp_now(qp) + rnr_delay(qp, code);
	softib_task_run_by(&qp->task, requester->rnr_ends);
}
