// SPDX-License-Identifier: GPL-2.0
/* How kernel users take a QP down without losing a request. */
#include "link.h"

#define PENDING	5

struct flush_count {
	struct ib_cqe cqe;
	atomic_t flushed;
};

static void count_flush(struct ib_cq *cq, struct ib_wc *wc)
{
	if (wc->status == IB_WC_WR_FLUSH_ERR)
		atomic_inc(&container_of(wc->wr_cqe, struct flush_count, cqe)->flushed);
}

static void drain_with(enum ib_qp_type type, enum ib_poll_context poll_context)
{
	struct link_options options = { type, .core_polls = true, .poll_context = poll_context };
	struct flush_count *count = test_alloc(sizeof(*count));
	struct end *near = &link_open(&options)->near;
	struct ib_recv_wr recv = { .wr_cqe = &count->cqe };
	/* Unsignalled, and the peer has no receive for it. Only RC waits for one. */
	struct ib_send_wr send = { .wr_cqe = &count->cqe, .opcode = IB_WR_SEND };
	int sends = type == IB_QPT_RC ? PENDING : 0;

	count->cqe.done = count_flush;
	for (int i = 0; i < PENDING; i++)
		require_ok(ib_post_recv(near->qp, &recv, NULL));
	for (int i = 0; i < sends; i++)
		require_ok(ib_post_send(near->qp, &send, NULL));
	ib_drain_qp(near->qp);
	require_equal(atomic_read(&count->flushed), PENDING + sends);

	require_ok(ib_post_recv(near->qp, &recv, NULL));
	ib_drain_qp(near->qp);
	require_equal(atomic_read(&count->flushed), PENDING + sends + 1);
}

static void drain_flushes_all(long type)
{
	drain_with(type, IB_POLL_SOFTIRQ);
	drain_with(type, IB_POLL_WORKQUEUE);
	drain_with(type, IB_POLL_DIRECT);
}

/* Drains a QP that was never connected, as a ULP does after a failed connection. */
static void drain_before_connecting(long variant)
{
	struct link_options options = {
		.type = IB_QPT_RC,
		.core_polls = true,
		.poll_context = IB_POLL_SOFTIRQ,
		.unconnected = true,
	};
	struct ib_qp *qp = link_open(&options)->near.qp;
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT, .port_num = 1 };
	struct ib_qp_init_attr init;

	require_ok(ib_modify_qp(qp, &attr,
				IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS));
	ib_drain_qp(qp);
	require_ok(ib_query_qp(qp, &attr, IB_QP_STATE, &init));
	require_equal(attr.qp_state, IB_QPS_ERR);
}

static void drain_on_srq(long variant)
{
	struct link_options options = {
		.type = IB_QPT_RC,
		.srq = true,
		.core_polls = true,
		.poll_context = IB_POLL_WORKQUEUE,
	};
	struct end *far = &link_open(&options)->far;

	ib_drain_qp(far->qp);
	require_soon(atomic_read(&far->last_wqe_events) == 1);
}

static void last_wqe_leaves_the_srq_whole(long variant)
{
	struct link *link = link_open(&(struct link_options){ .type = IB_QPT_RC, .srq = true });
	struct ib_qp_attr error = { .qp_state = IB_QPS_ERR };
	struct end *near = &link->near, *far = &link->far;
	struct ib_qp *sender, *receiver;
	struct request send;
	struct ib_wc wc;

	link_add_qps(link, &sender, &receiver);
	require_ok(end_post_recv(far, NULL, far->buffer, LINK_BUFFER));
	require_ok(ib_modify_qp(far->qp, &error, IB_QP_STATE));
	require_soon(atomic_read(&far->last_wqe_events));
	require_ok(ib_modify_qp(far->qp, &error, IB_QP_STATE));

	request_send(&send, end_sge(near, near->buffer, LINK_BUFFER));
	require_ok(ib_post_send(sender, &send.wr, NULL));
	require_success(end_next_completion(near), IB_WC_SEND);
	wc = end_next_completion(far);
	require_success(wc, IB_WC_RECV);
	require(wc.qp == receiver);
	require_same(far->buffer, near->buffer, LINK_BUFFER);
	require_equal(atomic_read(&far->last_wqe_events), 1);
}

const struct test_case teardown_cases[] = {
	{ "ib_drain_qp on RC", drain_flushes_all, IB_QPT_RC },
	{ "ib_drain_qp on UC", drain_flushes_all, IB_QPT_UC },
	{ "ib_drain_qp on UD", drain_flushes_all, IB_QPT_UD },
	{ "ib_drain_qp on a QP in Init", drain_before_connecting },
	{ "ib_drain_qp on a QP with an SRQ", drain_on_srq },
	{ "one last-WQE event, and the SRQ serves on", last_wqe_leaves_the_srq_whole },
	{}
};
