// SPDX-License-Identifier: GPL-2.0
/* The netlink dump of a device's QPs, and of the latest QPs that failed and are gone. */
#include <linux/pid_namespace.h>

#include "fabric/netlink/netlink.h"
#include "verbs/objects.h"

/*
 * The dump's items: QP0 and QP1 of each port, the other QPs by number, and then the saved summaries
 * of failed QPs.
 */
#define FIRST_QP_ITEM	(2 * SOFTIB_MAX_DEVICE_PORTS)
#define FIRST_GONE_ITEM	(FIRST_QP_ITEM + BIT(24))

/* Translates a global PID into the caller's PID namespace. Zero if it is not visible there. */
static pid_t pid_for_caller(pid_t global)
{
	pid_t seen;

	if (task_active_pid_ns(current) == &init_pid_ns)
		return global;
	rcu_read_lock();
	seen = pid_vnr(find_pid_ns(global, &init_pid_ns));
	rcu_read_unlock();
	return seen;
}

static bool put_cause(struct softib_dump *dump, const struct softib_qp_error *err)
{
	char text[SOFTIB_CAUSE_TEXT];

	if (nla_put_string(dump->skb, SOFTIB_QP_A_CAUSE, softib_cause_names[err->kind]))
		return true;
	if (!netlink_capable(dump->cb->skb, CAP_NET_ADMIN))
		return false;
	softib_qp_error_describe(err, text);
	return nla_put_string(dump->skb, SOFTIB_QP_A_CAUSE_TEXT, text);
}

/*
 * Puts the attributes that both a live QP and a saved summary have. Returns the open nest, or NULL
 * if the message is full.
 */
static struct nlattr *begin_qp(struct softib_dump *dump, const struct softib_qp_summary *qp)
{
	pid_t pid = pid_for_caller(qp->pid);
	struct sk_buff *skb = dump->skb;
	struct nlattr *nest;

	if (nla_put_u8(skb, SOFTIB_A_PORT, qp->port_number) ||
	    nla_put_u32(skb, SOFTIB_A_QPN, qp->qpn))
		return NULL;
	nest = nla_nest_start(skb, SOFTIB_A_QP);
	if (!nest || nla_put_u32(skb, SOFTIB_QP_A_TYPE, qp->type) ||
	    (pid && nla_put_u32(skb, SOFTIB_QP_A_PID, pid)) ||
	    (qp->dest_qpn && nla_put_u32(skb, SOFTIB_QP_A_DEST_QPN, qp->dest_qpn)) ||
	    (qp->dlid && nla_put_u32(skb, SOFTIB_QP_A_DLID, qp->dlid)) ||
	    (qp->err.kind && put_cause(dump, &qp->err)))
		return NULL;
	return nest;
}

static bool put_psn(struct sk_buff *skb, int type, u32 psn)
{
	return nla_put_u32(skb, type, psn & SOFTIB_24_BITS);
}

static bool put_connection(struct sk_buff *skb, const struct softib_qp *qp)
{
	u8 lane = softib_port_lane(softib_qp_port(qp), qp->path.sl);

	return nla_put_u32(skb, SOFTIB_QP_A_SL, qp->path.sl) ||
	       nla_put_u32(skb, SOFTIB_QP_A_VL, min_t(u8, lane, SOFTIB_VL15)) ||
	       put_psn(skb, SOFTIB_QP_A_EXPECTED_PSN, qp->responder.expected_psn);
}

static bool put_sends(struct sk_buff *skb, const struct softib_ib_qp *ibqp)
{
	const struct softib_qp *qp = &ibqp->qp;
	const struct softib_send_queue *sq = &qp->sq;

	return put_psn(skb, SOFTIB_QP_A_NEXT_PSN, qp->requester.unsent_psn) ||
	       nla_put_u32(skb, SOFTIB_QP_A_SEND_DEPTH, ibqp->send.capacity) ||
	       nla_put_u32(skb, SOFTIB_QP_A_SEND_POSTED,
			   softib_ring_posted(&sq->ring, sq->completed, sq->completed)) ||
	       nla_put_u32(skb, SOFTIB_QP_A_SEND_STARTED, sq->started - sq->completed) ||
	       (softib_qp_is_reliable(qp) &&
		(put_psn(skb, SOFTIB_QP_A_UNACKED_PSN, qp->requester.unacked_psn) ||
		 nla_put_u32(skb, SOFTIB_QP_A_READS, qp->requester.rd_atomic) ||
		 nla_put_u32(skb, SOFTIB_QP_A_MAX_READS, qp->attr.max_rd_atomic)));
}

static bool put_receives(struct sk_buff *skb, const struct softib_ib_qp *ibqp)
{
	const struct softib_recv_queue *rq = &ibqp->qp.rq;

	if (nla_put_u32(skb, SOFTIB_QP_A_RECV_MISSES, rq->misses))
		return true;
	if (rq->srq)
		return nla_put_flag(skb, SOFTIB_QP_A_SRQ) ||
		       nla_put_u32(skb, SOFTIB_QP_A_RECV_DEPTH,
				   softib_ib_srq_of(ibqp->ibqp.srq)->queue.capacity) ||
		       nla_put_u32(skb, SOFTIB_QP_A_RECV_POSTED, softib_srq_posted(rq->srq));
	return softib_ring_exists(&rq->ring) &&
	       (nla_put_u32(skb, SOFTIB_QP_A_RECV_DEPTH, ibqp->recv.capacity) ||
		nla_put_u32(skb, SOFTIB_QP_A_RECV_POSTED, softib_rq_posted(rq)));
}

static bool put_qp(struct softib_dump *dump, const void *item)
{
	const struct softib_qp *qp = item;
	const struct softib_ib_qp *ibqp = container_of(qp, struct softib_ib_qp, qp);
	const struct softib_qp_summary summary = softib_qp_summarize(qp);
	struct nlattr *nest = begin_qp(dump, &summary);
	struct sk_buff *skb = dump->skb;

	if (!nest || nla_put_u32(skb, SOFTIB_QP_A_STATE, qp->state) ||
	    nla_put_u32(skb, SOFTIB_QP_A_WAIT, softib_qp_wait_reason(qp)) ||
	    softib_put_flag(skb, SOFTIB_QP_A_KERNEL, !ibqp->is_user) ||
	    softib_put_flag(skb, SOFTIB_QP_A_STRICT, qp->sq.is_strict) ||
	    nla_put_u32(skb, SOFTIB_QP_A_PKEY,
			softib_qp_port(qp)->addr.pkeys[qp->attr.pkey_index]) ||
	    (qp->service != SOFTIB_UD && qp->attr.path_mtu && put_connection(skb, qp)) ||
	    (softib_ring_exists(&qp->sq.ring) && put_sends(skb, ibqp)) || put_receives(skb, ibqp))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

static bool put_gone(struct softib_dump *dump, const void *item)
{
	struct nlattr *nest = begin_qp(dump, item);

	if (!nest || nla_put_flag(dump->skb, SOFTIB_QP_A_GONE))
		return true;
	nla_nest_end(dump->skb, nest);
	return false;
}

static int show_if_wanted(struct softib_dump *dump, u32 qpn, softib_fill_fn *fill, const void *item)
{
	const struct nlattr *wanted = dump->attrs[SOFTIB_A_QPN];

	return wanted && nla_get_u32(wanted) != qpn ? 0 : softib_dump_message(dump, fill, item);
}

/* Dumps the item at the dump's position, after advancing that past unused QP numbers. */
static int show_item(struct softib_dump *dump, struct softib_hca *hca)
{
	unsigned long *item = &dump->position->item;
	const struct softib_qp_summary *summary;
	const struct softib_qp *qp;

	if (*item < FIRST_QP_ITEM) {
		qp = *item / 2 < hca->port_count ? hca->ports[*item / 2].special[*item % 2] : NULL;
		return qp ? show_if_wanted(dump, qp->number, put_qp, qp) : 0;
	}
	if (*item < FIRST_GONE_ITEM) {
		unsigned long qpn = *item - FIRST_QP_ITEM;

		qp = xa_find(&hca->qps, &qpn, ULONG_MAX, XA_PRESENT);
		*item = qp ? FIRST_QP_ITEM + qpn : FIRST_GONE_ITEM;
		if (qp)
			return show_if_wanted(dump, qp->number, put_qp, qp);
	}
	/* The saved summaries are dumped oldest first. */
	summary = &hca->failed_qps[(hca->failed_qp_count + *item - FIRST_GONE_ITEM) %
				   SOFTIB_FAILED_QPS];
	return summary->err.kind ? show_if_wanted(dump, summary->qpn, put_gone, summary) : 0;
}

static int show_qps(struct softib_dump *dump)
{
	struct softib_device *device = dump->target.node->device;

	if (!device)
		return dump->attrs[SOFTIB_A_NODE] ?
		       softib_refuse(dump->cb->extack, -ENODEV, "only an RDMA device has QPs") : 0;
	for (; dump->position->item < FIRST_GONE_ITEM + SOFTIB_FAILED_QPS; dump->position->item++) {
		int err;

		softib_runner_lock(device->runner);
		err = show_item(dump, &device->hca);
		softib_runner_unlock(device->runner);
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

int softib_nl_qp_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return softib_dump_nodes(skb, cb, show_qps);
}
