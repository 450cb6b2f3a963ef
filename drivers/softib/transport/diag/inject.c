// SPDX-License-Identifier: GPL-2.0
/* Fault injection in the transport: fails send WQEs and raises asynchronous events on demand. */
#include "transport/rc/rc.h"

static const struct softib_qp_error injected = { .kind = SOFTIB_CAUSE_FAULT };

u32 softib_inject_sender_qpn(struct softib_port *port)
{
	const struct softib_qp *qp = softib_hca_port_of(port)->hca->sender;

	return qp ? qp->number : SOFTIB_QPN_SMI;
}

/*
 * Returns the SQ index of the WQE whose packet was just built. UC and UD have only one outstanding
 * WQE.
 */
static u32 index_of_sent(const struct softib_qp *qp)
{
	u32 index = qp->sq.completed;

	while (softib_qp_is_reliable(qp) &&
	       softib_before(softib_sq_swqe(&qp->sq, index)->end_psn, qp->requester.next_psn))
		index++;
	return index;
}

void softib_inject_wqe_error(struct softib_port *port, enum ib_wc_status status)
{
	struct softib_qp *qp = softib_hca_port_of(port)->hca->sender;
	u32 index = index_of_sent(qp);
	struct softib_swqe *swqe = softib_sq_swqe(&qp->sq, index);

	softib_qp_record_error(qp, &(struct softib_qp_error){
		.kind = SOFTIB_CAUSE_FAULT,
		.source = SOFTIB_ERR_IN_SEND_WQE,
		.status = status,
		.wr_id = swqe->wr_id,
	});
	/* As with any local error, no later WQE is sent, and the earlier WQEs complete first. */
	swqe->status = status;
	qp->sq.next = index;
	softib_complete_without_ack(qp);
}

static bool force_on_qp(struct softib_qp *qp, enum ib_event_type type)
{
	if (type == IB_EVENT_CQ_ERR) {
		if (qp->sq.cq)
			softib_cq_overrun(qp->sq.cq);
		return qp->sq.cq;
	}
	softib_qp_event(qp, type);
	if (type != IB_EVENT_COMM_EST && type != IB_EVENT_PATH_MIG_ERR)
		softib_qp_abort(qp, &injected);
	return true;
}

/*
 * Moves every ordinary QP that is not in Reset to Error, and only then raises
 * IB_EVENT_DEVICE_FATAL, so that a QP created in response to the event is not failed too.
 */
void softib_inject_fatal(struct softib_task *task)
{
	struct softib_hca *hca = container_of(task, struct softib_hca, fatal.task);
	struct softib_fatal *fatal = &hca->fatal;
	struct softib_qp *qp;

	if (!fatal->port_number)
		return;
	softib_engine_recall(hca->engine);
	for (; (qp = xa_find(&hca->qps, &fatal->next_qpn, ULONG_MAX, XA_PRESENT));
	     fatal->next_qpn++) {
		if (task->engine->budget <= 0)
			return;
		softib_engine_spend(task->engine, 0);
		if (qp->state != IB_QPS_RESET)
			softib_qp_abort(qp, &injected);
	}
	hca->ops->port_event(hca, fatal->port_number, IB_EVENT_DEVICE_FATAL);
	fatal->port_number = 0;
}

bool softib_inject_event(struct softib_port *port, u32 qpn, enum ib_event_type type)
{
	struct softib_hca *hca = softib_hca_port_of(port)->hca;
	struct softib_qp *qp;

	softib_engine_recall(hca->engine);
	/* In enum ib_event_type, the QP and CQ events precede IB_EVENT_DEVICE_FATAL. */
	if (type < IB_EVENT_DEVICE_FATAL) {
		qp = xa_load(&hca->qps, qpn);
		return qp && softib_qp_port(qp) == port && force_on_qp(qp, type);
	}
	if (type != IB_EVENT_DEVICE_FATAL) {
		hca->ops->port_event(hca, port->number, type);
	} else if (!hca->fatal.port_number) {
		hca->fatal.port_number = port->number;
		hca->fatal.next_qpn = 0;
		softib_task_schedule(&hca->fatal.task);
	}
	return true;
}
