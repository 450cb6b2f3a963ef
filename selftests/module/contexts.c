// SPDX-License-Identifier: GPL-2.0
/* The verbs that may not sleep, from each context that may call them. */
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include "link.h"

#define MESSAGE		3001
#define GRH		sizeof(struct ib_grh)

enum context { PROCESS, SOFTIRQ, HARDIRQ, LOCKED };

struct test_state {
	enum context context;
	struct link *link;
	struct ib_mr *mr;
	struct ib_ah *ah;
	struct end *polled;
	struct ib_wc wc;
};

struct call {
	int (*step)(struct test_state *state);
	struct test_state *state;
	int result;
	struct tasklet_struct tasklet;
	struct irq_work irq_work;
	struct completion done;
};

static void call_from_tasklet(struct tasklet_struct *tasklet)
{
	struct call *call = container_of(tasklet, struct call, tasklet);

	call->result = in_serving_softirq() ? call->step(call->state) : -EDOM;
	complete(&call->done);
}

/* With PREEMPT_RT a thread runs this, as it does every handler that may take a spinlock_t. */
static void call_from_irq(struct irq_work *work)
{
	struct call *call = container_of(work, struct call, irq_work);

	call->result = in_hardirq() || IS_ENABLED(CONFIG_PREEMPT_RT) ? call->step(call->state) :
								       -EDOM;
	complete(&call->done);
}

static int in_context(struct test_state *state, int (*step)(struct test_state *state))
{
	struct call call = { step, state, .irq_work = IRQ_WORK_INIT(call_from_irq) };
	static DEFINE_SPINLOCK(lock);

	init_completion(&call.done);
	switch (state->context) {
	case PROCESS:
		return step(state);
	case SOFTIRQ:
		tasklet_setup(&call.tasklet, call_from_tasklet);
		tasklet_schedule(&call.tasklet);
		wait_for_completion(&call.done);
		tasklet_kill(&call.tasklet);
		break;
	case HARDIRQ:
		irq_work_queue(&call.irq_work);
		wait_for_completion(&call.done);
		irq_work_sync(&call.irq_work);
		break;
	case LOCKED:
		spin_lock_irq(&lock);
		call.result = step(state);
		spin_unlock_irq(&lock);
		break;
	}
	return call.result;
}

static int poll_one(struct test_state *state)
{
	return ib_poll_cq(state->polled->cq, 1, &state->wc);
}

static struct ib_wc poll_in_context(struct test_state *state, struct end *end)
{
	state->polled = end;
	require_soon(in_context(state, poll_one) == 1);
	return state->wc;
}

static int arm_and_receive(struct test_state *state)
{
	struct end *near = &state->link->near, *far = &state->link->far;

	return ib_req_notify_cq(near->cq, IB_CQ_NEXT_COMP) ?:
	       ib_req_notify_cq(far->cq, IB_CQ_NEXT_COMP) ?:
	       end_post_recv(far, far->qp, far->buffer, LINK_BUFFER);
}

static int create_ah(struct test_state *state)
{
	struct ib_ah *ah = rdma_create_ah(state->link->near.pd, &state->link->near.path, 0);

	if (IS_ERR(ah))
		return PTR_ERR(ah);
	state->ah = ah;
	return 0;
}

static int destroy_ah(struct test_state *state)
{
	if (state->ah)
		rdma_destroy_ah(state->ah, 0);
	state->ah = NULL;
	return 0;
}

static void destroy_leftover_ah(void *state)
{
	destroy_ah(state);
}

static int send_message(struct test_state *state)
{
	struct end *near = &state->link->near;
	struct request send;

	request_send(&send, end_sge(near, near->buffer, MESSAGE));
	if (state->ah) {
		send.ud.ah = state->ah;
		send.ud.remote_qpn = state->link->far.qp->qp_num;
		send.ud.remote_qkey = LINK_QKEY;
	}
	return ib_post_send(near->qp, &send.wr, NULL);
}

static int register_send_invalidate(struct test_state *state)
{
	struct end *near = &state->link->near;
	struct request reg, send, invalidate;
	int err = end_map_buffer(near, state->mr);

	if (err)
		return err;
	request_register(&reg, state->mr, 0);
	request_send(&send, (struct ib_sge){ state->mr->iova, MESSAGE, state->mr->lkey });
	request_invalidate(&invalidate, state->mr->rkey);
	reg.wr.send_flags = 0;
	reg.wr.next = &send.wr;
	send.wr.next = &invalidate.wr;
	invalidate.wr.send_flags |= IB_SEND_FENCE;
	return ib_post_send(near->qp, &reg.wr, NULL);
}

static void exchange(struct test_state *state, int (*send)(struct test_state *state), size_t header)
{
	struct end *near = &state->link->near, *far = &state->link->far;

	require_ok(in_context(state, arm_and_receive));
	require_ok(in_context(state, send));
	require_soon(atomic_read(&near->notifications) && atomic_read(&far->notifications));
	require_success(poll_in_context(state, near), IB_WC_SEND);
	require_success(poll_in_context(state, far), IB_WC_RECV);
	require(state->wc.qp == far->qp);
	require_equal(state->wc.byte_len, header + MESSAGE);
	require_same(far->buffer + header, near->buffer, MESSAGE);
}

static void verbs_work(long context)
{
	struct test_state *state = test_alloc(sizeof(*state));

	state->context = context;
	state->link = link_open(&(struct link_options){ .type = IB_QPT_UC });
	exchange(state, send_message, 0);

	state->link = link_open(&(struct link_options){ .type = IB_QPT_RC, .srq = true });
	state->mr = end_alloc_mr(&state->link->near, LINK_BUFFER / SZ_4K);
	exchange(state, register_send_invalidate, 0);
	require_success(poll_in_context(state, &state->link->near), IB_WC_LOCAL_INV);

	state->link = link_open(&(struct link_options){ .type = IB_QPT_UD });
	test_defer(destroy_leftover_ah, state);
	require_ok(in_context(state, create_ah));
	exchange(state, send_message, GRH);
	in_context(state, destroy_ah);
}

#define ADDS_BY_TIMER	100
#define ADD_PERIOD	(500 * NSEC_PER_USEC)

/* A timer's interrupt and a thread share one QP and one CQ, and count in the peer's memory. */
struct shared_qp {
	struct link *link;
	struct ib_mr *mr;
	struct hrtimer timer;
	atomic_t timer_adds;
	atomic_t successes;
};

static bool post_add(struct shared_qp *shared, u64 amount)
{
	struct end *near = &shared->link->near;
	struct request add;
	struct ib_wc wc;

	while (ib_poll_cq(near->cq, 1, &wc) == 1)
		atomic_add(wc.status == IB_WC_SUCCESS, &shared->successes);
	if (!amount)
		return false;
	request_atomic(&add, IB_WR_ATOMIC_FETCH_AND_ADD, end_sge(near, near->buffer, sizeof(u64)),
		       shared->mr->iova, shared->mr->rkey);
	add.atomic.compare_add = amount;
	return !ib_post_send(near->qp, &add.wr, NULL);
}

static enum hrtimer_restart add_from_timer(struct hrtimer *timer)
{
	struct shared_qp *shared = container_of(timer, struct shared_qp, timer);

	if (post_add(shared, BIT_ULL(32)) &&
	    atomic_inc_return(&shared->timer_adds) == ADDS_BY_TIMER)
		return HRTIMER_NORESTART;
	hrtimer_forward_now(timer, ADD_PERIOD);
	return HRTIMER_RESTART;
}

static void stop_timer(void *shared)
{
	hrtimer_cancel(&((struct shared_qp *)shared)->timer);
}

static bool all_adds_completed(struct shared_qp *shared, int adds)
{
	post_add(shared, 0);
	return atomic_read(&shared->successes) == adds;
}

static void interrupts_share_a_qp(long variant)
{
	struct shared_qp *shared = test_alloc(sizeof(*shared));
	unsigned long deadline = jiffies + TEST_PATIENCE;
	int thread_adds = 0;
	u64 *sum;

	shared->link = link_open_rc();
	shared->mr = end_expose_buffer(&shared->link->far, LINK_ACCESS);
	sum = (u64 *)shared->link->far.buffer;
	*sum = 0;
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(&shared->timer, add_from_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
#else
	hrtimer_init(&shared->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	shared->timer.function = add_from_timer;
#endif
	test_defer(stop_timer, shared);
	hrtimer_start(&shared->timer, ADD_PERIOD, HRTIMER_MODE_REL);

	while (atomic_read(&shared->timer_adds) < ADDS_BY_TIMER || !thread_adds) {
		int pending = thread_adds + atomic_read(&shared->timer_adds) -
			      atomic_read(&shared->successes);

		require(time_before(jiffies, deadline));
		/* Half of the queue is left to the timer. */
		thread_adds += post_add(shared, pending < LINK_DEPTH / 2);
		cond_resched();
	}
	require_soon(all_adds_completed(shared, thread_adds + ADDS_BY_TIMER));
	require_equal(*sum, ADDS_BY_TIMER * BIT_ULL(32) + thread_adds);
}

const struct test_case context_cases[] = {
	{ "post, poll, arm and AHs in a process", verbs_work, PROCESS },
	{ "post, poll, arm and AHs in a softirq", verbs_work, SOFTIRQ },
	{ "post, poll, arm and AHs in a hard interrupt", verbs_work, HARDIRQ },
	{ "post, poll, arm and AHs under a spinlock, interrupts off", verbs_work, LOCKED },
	{ "a timer's interrupts and a thread share a QP and a CQ", interrupts_share_a_qp },
	{}
};
