// SPDX-License-Identifier: GPL-2.0
/* Completion queues: writing CQEs, completion events and their moderation, overrun and resize. */
#include <linux/minmax.h>
#include <linux/time64.h>
#include <rdma/ib_verbs.h>

#include "transport/qp.h"

/* Reads the consumer index, a cache line that the poller writes, only if the ring looks full. */
static bool has_room(struct softib_cq *cq)
{
	if (cq->producer - cq->known_consumer < cq->ring.entries - cq->slack)
		return true;
	/* Pairs with the poller's release of the consumer index, after it has read the CQEs. */
	cq->known_consumer = smp_load_acquire(&cq->ring.header->consumer);
	return cq->producer - cq->known_consumer < cq->ring.entries - cq->slack;
}

/* Disarms the CQ and returns true if it was armed for this kind of completion. */
static bool disarm(struct softib_cq *cq, bool solicited)
{
	u32 wanted = SOFTIB_CQ_ARM_NEXT | (solicited ? SOFTIB_CQ_ARM_SOLICITED : 0);

	/*
	 * Pairs with the poller's barrier between arming and polling: either it sees the new CQE,
	 * or this sees the CQ armed.
	 */
	smp_mb();
	return (READ_ONCE(cq->ring.header->arm) & wanted) && xchg(&cq->ring.header->arm, 0);
}

void softib_cq_release_event(struct softib_cq *cq)
{
	if (!cq->moderation.waiting)
		return;
	cq->moderation.waiting = 0;
	cq->ops->notify(cq);
}

static void notify_moderated(struct softib_cq *cq)
{
	struct softib_moderation *moderation = &cq->moderation;

	if (!moderation->period) {
		cq->ops->notify(cq);
	} else if (++moderation->waiting == moderation->count) {
		softib_cq_release_event(cq);
	} else if (moderation->waiting == 1) {
		moderation->due = cq->task.engine->now + moderation->period;
		softib_task_run_by(&cq->task, moderation->due);
	}
}

static __always_inline void publish(struct softib_cq *cq, u32 producer, bool solicited)
{
	/* Order the CQEs, and the data that they report, before the producer index. */
	smp_store_release(&cq->ring.header->producer, producer);
	if (disarm(cq, solicited) || cq->moderation.waiting)
		notify_moderated(cq);
}

/*
 * Strict mode: publishes the CQEs whose delay has passed. Only the position of the last solicited
 * CQE is kept, so every batch counts as solicited until that CQE has been published.
 */
static void publish_delayed(struct softib_cq *cq, u32 published)
{
	bool solicited = cq->solicited_end - published - 1 < cq->producer - published;

	publish(cq, cq->delayed_index.reached, solicited);
}

void softib_cq_publish_all(struct softib_cq *cq)
{
	u32 published;

	if (!cq || !cq->delayed_index.due)
		return;
	published = cq->delayed_index.reached;
	cq->delayed_index = (struct softib_delayed_index){ .reached = cq->producer };
	publish_delayed(cq, published);
}

static void run(struct softib_task *task)
{
	struct softib_cq *cq = container_of(task, struct softib_cq, task);
	u32 published = cq->delayed_index.reached;

	if (softib_delayed_index_update(&cq->delayed_index, task->engine->now))
		publish_delayed(cq, published);
	if (cq->is_strict && cq->delayed_index.reached != cq->producer)
		softib_delayed_index_set(&cq->delayed_index, task, cq->producer);

	if (task->engine->now >= cq->moderation.due)
		softib_cq_release_event(cq);
	else if (cq->moderation.waiting)
		softib_task_run_by(task, cq->moderation.due);
}

void softib_cq_overrun(struct softib_cq *cq)
{
	if (cq->ring.flags & SOFTIB_RING_OVERRUN)
		return;
	softib_cq_publish_all(cq);
	softib_ring_set_flag(&cq->ring, SOFTIB_RING_OVERRUN);
	cq->ops->overrun(cq);
}

static __always_inline bool write_cqe(struct softib_cq *cq, struct softib_cqe *cqe, bool solicited)
{
	if ((cq->ring.flags & SOFTIB_RING_OVERRUN) || !has_room(cq)) {
		softib_cq_overrun(cq);
		return false;
	}

	if (cq->has_timestamps)
		cqe->timestamp = cq->ops->clock();
	*(struct softib_cqe *)softib_ring_entry(&cq->ring, cq->producer) = *cqe;
	WRITE_ONCE(cq->producer, cq->producer + 1);
	/* A completion with an error also triggers a CQ that is armed for solicited events. */
	solicited |= cqe->status != IB_WC_SUCCESS;
	if (likely(!cq->is_strict)) {
		publish(cq, cq->producer, solicited);
		return true;
	}
	if (solicited)
		cq->solicited_end = cq->producer;
	softib_delayed_index_set(&cq->delayed_index, &cq->task, cq->producer);
	return true;
}

bool softib_cq_write_cqe(struct softib_cq *cq, struct softib_cqe *cqe, bool solicited)
{
	bool is_written;

	spin_lock(&cq->lock);
	is_written = write_cqe(cq, cqe, solicited);
	spin_unlock(&cq->lock);
	return is_written;
}

void softib_cq_moderate(struct softib_cq *cq, u16 count, u16 microseconds)
{
	softib_cq_release_event(cq);
	cq->moderation.count = count;
	cq->moderation.period = (u64)microseconds * NSEC_PER_USEC;
}

struct softib_resize softib_cq_begin_resize(const struct softib_cq *cq, struct softib_ring *to)
{
	u32 consumer = READ_ONCE(cq->ring.header->consumer);

	return (struct softib_resize){ .to = to, .user_index = consumer, .next = consumer };
}

int softib_cq_resize(struct softib_cq *cq, struct softib_resize *resize)
{
	u32 consumer = resize->user_index;
	int err;

	softib_cq_publish_all(cq);
	if (consumer - cq->known_consumer > cq->producer - cq->known_consumer)
		return -EINVAL;
	err = softib_ring_move(cq->task.engine, resize, &cq->ring, consumer, cq->producer);
	if (err)
		return err;
	cq->known_consumer = consumer;
	cq->slack = 0;
	swap(cq->ring, *resize->to);
	/* Mark the old ring dead, so that a lockless poller does not take it for an empty CQ. */
	softib_ring_close(resize->to);
	return 0;
}

void softib_cq_init(struct softib_cq *cq, struct softib_engine *engine)
{
	spin_lock_init(&cq->lock);
	softib_task_init(&cq->task, engine, run);
}

void softib_cq_destroy(struct softib_cq *cq)
{
	softib_task_cancel(&cq->task);
	softib_ring_close(&cq->ring);
}

void softib_qp_write_cqe(struct softib_qp *qp, struct softib_cq *cq,
			 struct softib_cqe *cqe, bool solicited)
{
	if (qp->owner)
		cqe->owner = qp->owner;
	cqe->qp_num = qp->number;
	trace_softib_completion(softib_qp_port(qp)->addr.guid, cqe);
	if (softib_cq_write_cqe(cq, cqe, solicited) || qp->lost_completion)
		return;
	/*
	 * A QP whose CQ has overrun must enter Error. The caller is still using the QP's state, so
	 * softib_qp_run() makes the transition.
	 */
	qp->lost_completion = true;
	softib_task_schedule(&qp->task);
}
