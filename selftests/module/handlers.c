// SPDX-License-Identifier: GPL-2.0
/* What Documentation/infiniband/core_locking.rst, in Linux, promises about handlers. */
#include <linux/sched.h>
#include "link.h"

#define QPS		4
#define WRITES		200

struct handler_stats {
	/* The case's thread, while it is inside a verb. */
	struct task_struct *caller;
	atomic_t calls_inside_verbs;
	atomic_t running;
	atomic_t overlaps;
	struct ib_mr *mr;
	struct ib_qp *qps[QPS];
	atomic_t posted;
	atomic_t successes;
	bool stopped;
};

/* A handler that runs in an interrupt during a verb does not count as called by that verb. */
static void note_caller(struct handler_stats *stats)
{
	if (in_task() && READ_ONCE(stats->caller) == current)
		atomic_inc(&stats->calls_inside_verbs);
}

static void record_completion(struct ib_cq *cq, void *end)
{
	note_caller(((struct end *)end)->options.context);
}

static void record_event(struct ib_event *event, void *end)
{
	note_caller(((struct end *)end)->options.context);
}

static void await_notified_completion(struct end *end, int notifications, enum ib_wc_status status)
{
	require_soon(atomic_read(&end->notifications) == notifications);
	require_equal(end_next_completion(end).status, status);
	require_ok(ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP));
}

static void never_inside_a_verb(long variant)
{
	struct ib_srq_attr limit = { .srq_limit = 1 };
	struct ib_qp_attr error = { .qp_state = IB_QPS_ERR };
	struct handler_stats *stats = test_alloc(sizeof(*stats));
	struct link_options options = {
		.type = IB_QPT_RC,
		.srq = true,
		.on_completion = record_completion,
		.on_event = record_event,
		.context = stats,
	};
	struct link *link = link_open(&options);
	struct end *near = &link->near, *far = &link->far;
	struct request send;

	WRITE_ONCE(stats->caller, current);
	require_ok(ib_req_notify_cq(near->cq, IB_CQ_NEXT_COMP));
	require_ok(ib_req_notify_cq(far->cq, IB_CQ_NEXT_COMP));
	require_ok(end_post_recv(far, far->qp, far->buffer, LINK_BUFFER));
	require_ok(ib_modify_srq(far->srq, &limit, IB_SRQ_LIMIT));
	request_send(&send, end_sge(near, near->buffer, 100));
	require_ok(ib_post_send(near->qp, &send.wr, NULL));
	await_notified_completion(near, 1, IB_WC_SUCCESS);
	await_notified_completion(far, 1, IB_WC_SUCCESS);
	require_soon(atomic_read(&far->limit_events));

	/* A flush needs no packet, and so is the likeliest to be done on the spot. */
	require_ok(end_post_recv(near, near->qp, near->buffer, LINK_BUFFER));
	require_ok(ib_modify_qp(near->qp, &error, IB_QP_STATE));
	await_notified_completion(near, 2, IB_WC_WR_FLUSH_ERR);
	require_ok(ib_post_send(near->qp, &send.wr, NULL));
	await_notified_completion(near, 3, IB_WC_WR_FLUSH_ERR);
	require_ok(end_post_recv(near, near->qp, near->buffer, LINK_BUFFER));
	await_notified_completion(near, 4, IB_WC_WR_FLUSH_ERR);
	require_ok(ib_modify_qp(far->qp, &error, IB_QP_STATE));
	require_soon(atomic_read(&far->last_wqe_events));

	require_equal(atomic_read(&stats->calls_inside_verbs), 0);
}

/* Write n carries word n of the buffer. */
static void post_next_write(struct end *end, struct handler_stats *stats)
{
	int index = atomic_inc_return(&stats->posted) - 1;
	size_t offset = index * sizeof(u64);
	struct request write;

	if (index >= WRITES)
		return;
	request_rdma(&write, IB_WR_RDMA_WRITE, end_sge(end, end->buffer + offset, sizeof(u64)),
		     stats->mr->iova + offset, stats->mr->rkey);
	ib_post_send(stats->qps[index % QPS], &write.wr, NULL);
}

/* Arms the CQ first, posts, and then delays, to give a second call every chance to overlap. */
static void keep_writing(struct ib_cq *cq, void *context)
{
	struct end *end = context;
	struct handler_stats *stats = end->options.context;
	struct ib_wc wc;

	if (atomic_inc_return(&stats->running) > 1)
		atomic_inc(&stats->overlaps);
	/* Pairs with stop_writing(). */
	smp_mb__after_atomic();
	ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
	while (!READ_ONCE(stats->stopped) && ib_poll_cq(cq, 1, &wc) == 1) {
		post_next_write(end, stats);
		atomic_add(wc.status == IB_WC_SUCCESS, &stats->successes);
	}
	mdelay(1);
	atomic_dec(&stats->running);
}

static void stop_writing(void *context)
{
	struct handler_stats *stats = context;

	WRITE_ONCE(stats->stopped, true);
	/* Pairs with keep_writing(). */
	smp_mb();
	while (atomic_read(&stats->running))
		usleep_range(100, 200);
}

static void one_at_a_time(long variant)
{
	struct handler_stats *stats = test_alloc(sizeof(*stats));
	struct link_options options = {
		.type = IB_QPT_RC,
		.on_completion = keep_writing,
		.context = stats,
	};
	struct link *link = link_open(&options);
	struct ib_qp *far_qp;

	stats->mr = end_expose_buffer(&link->far, LINK_ACCESS);
	for (int i = 0; i < QPS; i++)
		link_add_qps(link, &stats->qps[i], &far_qp);
	test_defer(stop_writing, stats);
	require_ok(ib_req_notify_cq(link->near.cq, IB_CQ_NEXT_COMP));
	for (int i = 0; i < 2 * QPS; i++)
		post_next_write(&link->near, stats);

	require_soon(atomic_read(&stats->successes) == WRITES);
	require_equal(atomic_read(&stats->overlaps), 0);
	require_same(link->far.buffer, link->near.buffer, WRITES * sizeof(u64));
}

static void arming_reports_missed_completions(long variant)
{
	enum ib_cq_notify_flags flags = IB_CQ_SOLICITED | IB_CQ_REPORT_MISSED_EVENTS;
	struct link *link = link_open_rc();
	struct end *near = &link->near, *far = &link->far;
	struct request send;

	require_equal(ib_req_notify_cq(far->cq, flags), 0);
	request_send(&send, end_sge(near, near->buffer, 100));
	require_ok(end_post_recv(far, far->qp, far->buffer, LINK_BUFFER));
	require_success(end_run(near, &send), IB_WC_SEND);
	require_soon(ib_req_notify_cq(far->cq, flags) > 0);
	require_success(end_next_completion(far), IB_WC_RECV);
	require_equal(ib_req_notify_cq(far->cq, flags), 0);
	require_equal(atomic_read(&far->notifications), 0);

	send.wr.send_flags |= IB_SEND_SOLICITED;
	require_ok(end_post_recv(far, far->qp, far->buffer, LINK_BUFFER));
	require_success(end_run(near, &send), IB_WC_SEND);
	require_soon(atomic_read(&far->notifications) == 1);
}

const struct test_case handler_cases[] = {
	{ "no handler runs inside a verb", never_inside_a_verb },
	{ "a CQ's handler runs one call at a time, and may post", one_at_a_time },
	{ "solicited events, and missed completions", arming_reports_missed_completions },
	{}
};
