// SPDX-License-Identifier: GPL-2.0
/* Checks that a packet is meant for this HCA, and finds its QP. */
#include "transport/datagram.h"
#include "transport/rc.h"

static bool owns_gid(const struct softib_port *port, const struct softib_gid *gid)
{
	u64 prefix = be64_to_cpu(gid->prefix);

	return be64_to_cpu(gid->guid) == port->guid &&
	       (prefix == port->gid_prefix || prefix == SOFTIB_DEFAULT_PREFIX);
}

static bool is_addressed_to(const struct softib_port *port,
			    const struct softib_packet *packet)
{
	if (packet->dlid == SOFTIB_LID_PERMISSIVE)
		return packet->dest_qpn == SOFTIB_QPN_SMI;
	return softib_port_owns_lid(port, packet->dlid) &&
	       (!packet->global || owns_gid(port, &packet->grh.dgid));
}

static struct softib_qp *find_qp(struct softib_hca_port *port, u32 qpn)
{
	if (qpn <= SOFTIB_QPN_GSI)
		return port->special[qpn];
	return xa_load(&port->hca->qps, qpn);
}

static bool admits_pkey(const struct softib_qp *qp, u16 pkey)
{
	const struct softib_port *port = softib_qp_port(qp);

	if (qp->type == IB_QPT_SMI)
		return true;
	if (qp->type == IB_QPT_GSI)
		return softib_port_match_pkey(port, pkey) >= 0;
	return softib_pkeys_match(port->pkeys[qp->attr.pkey_index], pkey);
}

static void deliver(struct softib_qp *qp, const struct softib_packet *packet)
{
	if (qp->state < IB_QPS_RTR || qp->state == IB_QPS_ERR)
		softib_qp_drop(qp, SOFTIB_DROP_QP_STATE);
	else if ((packet->opcode & SOFTIB_OPCODE_SERVICE) != softib_qp_service(qp))
		softib_qp_drop(qp, SOFTIB_DROP_OPCODE);
	else if (!admits_pkey(qp, packet->pkey))
		softib_qp_drop(qp, SOFTIB_DROP_PKEY);
	else if (softib_qp_service(qp) == SOFTIB_UD)
		softib_datagram_receive(qp, packet);
	else
		softib_rc_receive(qp, packet);
}

static struct softib_port *receive(struct softib_port *port, struct softib_packet *packet)
{
	struct softib_hca_port *hca_port = softib_hca_port_of(port);
	struct softib_qp *qp = find_qp(hca_port, packet->dest_qpn);

	softib_engine_spend(port->engine, 0);
	if (!is_addressed_to(port, packet))
		softib_port_drop(port, SOFTIB_DROP_ADDRESS);
	else if ((packet->vl == SOFTIB_VL15) != (packet->dest_qpn == SOFTIB_QPN_SMI))
		softib_port_drop(port, SOFTIB_DROP_VL);
	else if (!qp || qp->port != hca_port)
		softib_port_drop(port, SOFTIB_DROP_NO_QP);
	else
		deliver(qp, packet);
	return NULL;
}

/* The payload goes from region to region, and needs no CRC. */
static void loop_back(struct softib_task *task)
{
	struct softib_port *port = &container_of(task, struct softib_hca_port, loopback)->port;
	struct softib_packet *packet;

	while (port->engine->budget > 0 &&
	       (packet = softib_sender_pull(port, SOFTIB_LANE_LOOPBACK))) {
		packet->vl = softib_hca_port_of(port)->hca->sender->type == IB_QPT_SMI ?
			     SOFTIB_VL15 : 0;
		softib_count(port, SOFTIB_LOOPBACK_PACKETS);
		softib_engine_spend(port->engine, packet->length);
		receive(port, packet);
		softib_sender_sent(port);
	}
}

static void event(struct softib_port *port, enum ib_event_type type)
{
	struct softib_hca *hca = softib_hca_port_of(port)->hca;

	if (type == IB_EVENT_PORT_ACTIVE)
		hca->ops->report(hca, port->number, "port is Active");
	hca->ops->port_event(hca, port->number, type);
}

static void report(struct softib_port *port, const char *text)
{
	struct softib_hca *hca = softib_hca_port_of(port)->hca;

	hca->ops->report(hca, port->number, text);
}

static const struct softib_port_ops port_ops = {
	.pull = softib_sender_pull,
	.sent = softib_sender_sent,
	.receive = receive,
	.event = event,
	.report = report,
};

void softib_hca_port_init(struct softib_hca *hca, u8 number, u64 guid)
{
	const struct softib_identity identity = { guid, SOFTIB_NODE_HCA, number };
	struct softib_hca_port *port = &hca->ports[number - 1];

	port->hca = hca;
	softib_port_init(&port->port, &port_ops, hca->engine, &identity);
	softib_task_init(&port->loopback, hca->engine, loop_back);
	for (int lane = 0; lane < SOFTIB_HCA_LANES; lane++)
		INIT_LIST_HEAD(&port->senders[lane]);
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
	softib_keys_init(&hca->keys);
	softib_ahs_init(&hca->ahs);
}

void softib_hca_destroy(struct softib_hca *hca)
{
	for (int i = 0; i < hca->port_count; i++) {
		softib_task_cancel(&hca->ports[i].loopback);
		softib_task_cancel(&hca->ports[i].port.transmitter);
	}
	xa_destroy(&hca->qps);
	xa_destroy(&hca->keys.regions);
	xa_destroy(&hca->ahs.table);
}
