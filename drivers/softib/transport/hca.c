// SPDX-License-Identifier: GPL-2.0
/* Setup and teardown of an HCA, and the operations that its ports call. */
#include "transport/rc/rc.h"

static void event(struct softib_port *port, enum ib_event_type type)
{
	struct softib_hca *hca = softib_hca_port_of(port)->hca;

	if (type == IB_EVENT_PORT_ACTIVE)
		hca->ops->report(hca, port->number, "port is Active");
	hca->ops->port_event(hca, port->number, type);
}

static void integrity_error(struct softib_port *port)
{
	softib_trap_integrity(port->managed, port);
}

static void report(struct softib_port *port, const char *text)
{
	struct softib_hca *hca = softib_hca_port_of(port)->hca;

	hca->ops->report(hca, port->number, text);
}

static const struct softib_port_ops port_ops = {
	.pull = softib_hca_pull,
	.sent = softib_hca_sent,
	.receive = softib_hca_receive,
	.take_drop_report = softib_hca_rcv_drop_report,
	.event = event,
	.integrity_error = integrity_error,
	.report = report,
	.send_smp = softib_hca_send_smp,
	.sender = softib_inject_sender_qpn,
	.fail_request = softib_inject_wqe_error,
	.force_event = softib_inject_event,
};

void softib_hca_port_init(struct softib_hca *hca, u8 number, u64 guid)
{
	const struct softib_identity identity = { guid, SOFTIB_NODE_HCA, number };
	struct softib_hca_port *port = &hca->ports[number - 1];

	port->hca = hca;
	softib_port_init(&port->port, &port_ops, hca->engine, &identity);
	softib_task_init(&port->loopback, hca->engine, softib_hca_loop_back);
	softib_task_init(&port->sl_task, hca->engine, softib_hca_release_sls);
	port->port.qos.sl_paces = port->sl_paces;
	port->port.tx.loopback = &port->loopback;
	for (int lane = 0; lane < SOFTIB_SEND_LISTS; lane++)
		INIT_LIST_HEAD(&port->send_lists[lane]);
	for (int lane = 0; lane <= SOFTIB_LANE_LOOPBACK; lane++)
		INIT_LIST_HEAD(&port->keepalives[lane]);
}

void softib_hca_init(struct softib_hca *hca, const struct softib_hca_ops *ops,
		     struct softib_engine *engine, struct softib_hca_port *ports,
		     u8 port_count)
{
	hca->ops = ops;
	hca->engine = engine;
	hca->ports = ports;
	hca->port_count = port_count;
	xa_init_flags(&hca->qps, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_BH);
	xa_init_flags(&hca->srqs, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_BH);
	softib_mcg_table_init(&hca->mcgs);
	softib_mr_table_init(&hca->mrs);
	softib_ah_table_init(&hca->ahs);
	for (int i = 0; i < SOFTIB_PEER_BUCKETS; i++)
		INIT_LIST_HEAD(&hca->qps_by_peer[i]);
	INIT_LIST_HEAD(&hca->delayed_acks);
	softib_task_init(&hca->fatal.task, engine, softib_inject_fatal);
}

void softib_hca_destroy(struct softib_hca *hca)
{
	for (int i = 0; i < hca->port_count; i++) {
		softib_task_cancel(&hca->ports[i].loopback);
		softib_task_cancel(&hca->ports[i].sl_task);
		softib_port_stop(&hca->ports[i].port);
	}
	softib_task_cancel(&hca->fatal.task);
	xa_destroy(&hca->qps);
	xa_destroy(&hca->srqs);
	xa_destroy(&hca->mrs.by_index);
	xa_destroy(&hca->ahs.table);
}
