// SPDX-License-Identifier: GPL-2.0
/*
 * Works around a race in the teardown of IPoIB's connected mode.
 *
 * When an interface stops, IPoIB moves its UD QP to Error, and polls its CQs for the last time. It
 * neither stops its connections nor waits for the work that destroys them, which in turn waits
 * until their sends have been polled. Hardware finishes those sends in microseconds. Here they may
 * take milliseconds, and IPoIB would then destroy CQs and an SRQ that are still in use.
 */
#include <linux/delay.h>

#include "verbs/objects.h"

#define DESTROY_TIMEOUT	HZ

static bool has_sends(const struct softib_qp *qp)
{
	return softib_ring_posted(&qp->sq.ring, qp->sq.completed, qp->sq.completed);
}

void softib_ipoib_flush_connections(struct ib_qp *datagram_qp)
{
	static const struct softib_qp_error err = { .kind = SOFTIB_CAUSE_MODIFIED };
	const struct softib_cq *send_cq = &softib_ib_cq_of(datagram_qp->send_cq)->cq;
	struct softib_device *device = softib_device_of(datagram_qp->device);
	struct softib_qp *qp;
	unsigned long qpn;

	softib_runner_lock(device->runner);
	xa_for_each(&device->hca.qps, qpn, qp) {
		while (qp && qp->sq.cq == send_cq && has_sends(qp)) {
			softib_qp_abort(qp, &err);
			softib_qp_flush(qp);
			softib_runner_yield(device->runner);
			qp = xa_load(&device->hca.qps, qpn);
		}
		softib_runner_yield(device->runner);
	}
	softib_runner_unlock(device->runner);
}

static bool is_shared(const struct ib_cq *cq)
{
	return atomic_read(&cq->usecnt) > 1;
}

void softib_ipoib_await_connections(struct ib_qp *datagram_qp)
{
	unsigned long deadline = jiffies + DESTROY_TIMEOUT;

	while ((is_shared(datagram_qp->send_cq) || is_shared(datagram_qp->recv_cq)) &&
	       time_before(jiffies, deadline))
		usleep_range(1000, 2000);
}
