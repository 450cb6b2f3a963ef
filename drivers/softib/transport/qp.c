// SPDX-License-Identifier: GPL-2.0
/* Creation and destruction of QPs, and allocation of QPNs. */
#include "transport/rc/rc.h"

/*
 * QPNs are allocated cyclically, so that a stale packet is unlikely to reach a new QP. 0xffffff is
 * the multicast QPN.
 */
#define ORDINARY_QPNS	XA_LIMIT(0x10, SOFTIB_24_BITS - 1)

static int reserve_number(struct softib_qp *qp)
{
	struct softib_hca *hca = qp->hca;

	if (softib_is_special_qp(qp->type)) {
		qp->number = qp->type == IB_QPT_SMI ? SOFTIB_QPN_SMI : SOFTIB_QPN_GSI;
		return 0;
	}
	return min(xa_alloc_cyclic_bh(&hca->qps, &qp->number, NULL, ORDINARY_QPNS,
				      &hca->next_qpn, GFP_KERNEL), 0);
}

static enum softib_service service_of(enum ib_qp_type type)
{
	switch (type) {
	case IB_QPT_RC:
		return SOFTIB_RC;
	case IB_QPT_UC:
		return SOFTIB_UC;
	case IB_QPT_XRC_INI:
	case IB_QPT_XRC_TGT:
		return SOFTIB_XRC;
	default:
		return SOFTIB_UD;
	}
}

int softib_qp_init(struct softib_qp *qp)
{
	int err;

	qp->service = service_of(qp->type);
	qp->state = IB_QPS_RESET;
	qp->scratch = &qp->hca->scratch;
	qp->keys = &qp->hca->mrs.cache;
	INIT_LIST_HEAD(&qp->send_node);
	INIT_LIST_HEAD(&qp->keepalive.node);
	INIT_LIST_HEAD(&qp->by_peer);
	INIT_LIST_HEAD(&qp->delayed_ack_node);
	softib_paging_init(qp);
	softib_task_init(&qp->task, qp->hca->engine, softib_qp_run);
	err = softib_sq_init(&qp->sq);
	if (err)
		return err;
	if (softib_qp_is_reliable(qp))
		err = softib_resp_resources_alloc(&qp->resp_resources, SOFTIB_DEFAULT_RD_ATOMIC);
	err = err ?: reserve_number(qp);
	if (err) {
		softib_resp_resources_free(&qp->resp_resources);
		softib_sq_destroy(&qp->sq);
	}
	return err;
}

static void count_qps(struct softib_hca *hca, int change)
{
	hca->qp_count += change;
	for (int i = 0; i < hca->port_count; i++)
		hca->ports[i].port.in_use = hca->qp_count;
}

int softib_qp_publish(struct softib_qp *qp)
{
	if (!softib_is_special_qp(qp->type)) {
		count_qps(qp->hca, 1);
		/* reserve_number() has reserved the slot, so this allocates nothing. */
		return xa_err(xa_store(&qp->hca->qps, qp->number, qp, GFP_ATOMIC));
	}
	if (qp->port->special[qp->number])
		return -EBUSY;
	qp->port->special[qp->number] = qp;
	return 0;
}

int softib_qp_attach_cntr(struct softib_qp *qp, struct softib_comp_cntr *cntr, u32 ops)
{
	if (qp->state > IB_QPS_INIT)
		return -EINVAL;
	for (int op = 0; op < SOFTIB_CNTR_OPS; op++) {
		if (ops & BIT(op))
			qp->cntrs.of[op] = cntr;
	}
	qp->has_cntrs = true;
	return 0;
}

void softib_qp_destroy(struct softib_qp *qp)
{
	if (!softib_is_special_qp(qp->type)) {
		count_qps(qp->hca, -1);
		xa_erase(&qp->hca->qps, qp->number);
		qp->hca->recent_qp = NULL;
	} else if (qp->port->special[qp->number] == qp) {
		qp->port->special[qp->number] = NULL;
	}
	softib_qp_save_failure(qp);
	softib_cq_publish_all(qp->sq.cq);
	softib_cq_publish_all(qp->rq.cq);
	softib_responder_drop_responses(qp);
	list_del(&qp->by_peer);
	list_del(&qp->delayed_ack_node);
	softib_qp_unschedule_send(qp);
	softib_paging_reset(qp);
	softib_rq_abandon(qp);
	softib_task_cancel(&qp->task);
	softib_ring_close(&qp->sq.ring);
	softib_ring_close(&qp->rq.ring);
	softib_resp_resources_free(&qp->resp_resources);
	softib_sq_destroy(&qp->sq);
}
