// SPDX-License-Identifier: GPL-2.0
/* Decides whether a connection may run in a shard, moves it there and back, and runs it there. */
#include <linux/build_bug.h>
#include <linux/slab.h>

#include "transport/cc/cc.h"
#include "transport/rc/rc.h"

static_assert(sizeof(struct softib_scratch) <= SOFTIB_SHARD_SCRATCH);

struct connection {
	struct softib_shard_client client;
	struct softib_sharded_qp ends[2];
};

/* Flushes, and drops with their reports, are left to the main engine. */
static __always_inline bool has_failed(const struct softib_qp *qp)
{
	return qp->state > IB_QPS_RTS || qp->lost_completion;
}

static __always_inline bool must_leave(const struct softib_sharded_qp *end)
{
	return has_failed(end->qp) || has_failed(end->peer) || trace_softib_packet_enabled();
}

static __always_inline void transfer(struct softib_sharded_qp *end)
{
	struct softib_packet *packet = &end->packet;

	if (!softib_qp_build_addressed(end->qp, packet))
		return;
	end->packets++;
	end->bytes += packet->length;
	softib_engine_spend(end->qp->task.engine, packet->length);
	softib_qp_deliver(end->peer, packet);
	if (end->qp->service == SOFTIB_UC)
		softib_uc_sent(end->qp);
}

/* No keepalives are sent in a shard, where the requester sees that a response is on its way. */
static void extend_ack_timer(const struct softib_sharded_qp *end)
{
	if (end->peer->responder.res_count && end->qp->requester.ack_deadline)
		softib_requester_restart_ack_timer(end->qp);
}

/* Sending to a peer that holds packets would only make it copy more. It holds them not for long. */
static __always_inline bool holds_packets(const struct softib_qp *qp)
{
	return unlikely(qp->parked) && (qp->page_waits[SOFTIB_RX_REQUESTS].held_bytes ||
					qp->page_waits[SOFTIB_RX_RESPONSES].held_bytes);
}

/* The QP's task while it is in a shard. */
static void run_in_shard(struct softib_task *task)
{
	struct softib_qp *qp = container_of(task, struct softib_qp, task);
	struct softib_sharded_qp *end = qp->sharded;
	bool held_packets = holds_packets(qp);

	softib_qp_begin_turn(qp);
	if (held_packets && !holds_packets(qp))
		softib_task_schedule(&end->peer->task);
	if (qp->service == SOFTIB_RC && !must_leave(end)) {
		extend_ack_timer(end);
		softib_requester_check_timers(qp);
		softib_responder_check_credit(qp);
	}
	qp->quantum_left = SOFTIB_SEND_QUANTUM;
	while (task->engine->budget > 0 && !must_leave(end) && !holds_packets(end->peer) &&
	       softib_qp_is_ready(qp))
		transfer(end);
	/* The ACK returns in the same turn, ahead of the peer's reply, as in the main engine. */
	if (softib_responder_has_only_ack(end->peer) && !must_leave(end))
		transfer(end->peer->sharded);
	if (must_leave(end))
		softib_qp_leave_shard(qp);
}

void softib_qp_leave_shard(struct softib_qp *qp)
{
	softib_shards_request_recall(qp->task.engine->shards);
}

void softib_hca_recall(struct softib_hca *hca)
{
	for (int i = 0; i < hca->port_count; i++)
		softib_port_recall(&hca->ports[i].port);
}

static void count_paths(const struct softib_sharded_qp *end, int change)
{
	softib_qp_port(end->qp)->sharded_paths += change;
	for (int i = 1; i < end->links; i++)
		end->egress[i]->sharded_paths += change;
}

static void place_end(struct softib_sharded_qp *end, struct softib_shard *shard)
{
	struct softib_qp *qp = end->qp;

	count_paths(end, 1);
	softib_delayed_ack_release(qp);
	list_del_init(&qp->delayed_ack_node);
	softib_qp_unschedule_send(qp);
	qp->packets_sent = 0;
	end->keys.table = &qp->hca->mrs;
	qp->keys = &end->keys;
	qp->scratch = (struct softib_scratch *)shard->scratch;
	qp->sharded = end;
	qp->task.run = run_in_shard;
	softib_task_move(&qp->task, shard->engine);
}

static void place(struct softib_shard_client *client, struct softib_shard *shard)
{
	struct connection *connection = container_of(client, struct connection, client);

	place_end(&connection->ends[0], shard);
	place_end(&connection->ends[1], shard);
}

static void charge_ports(const struct softib_sharded_qp *end)
{
	struct softib_port *port = softib_qp_port(end->qp);

	for (int counter = 0; counter < SOFTIB_COUNTERS; counter++)
		port->counters[counter] += end->counters[counter];
	port->counters[SOFTIB_SHARD_PACKETS] += end->packets;
	if (!end->links)
		port->counters[SOFTIB_LOOPBACK_PACKETS] += end->packets;
	for (int i = 0; i < end->links; i++)
		softib_port_count_passed(end->egress[i], end->packet.sl, end->packets, end->bytes);
}

static void recall_end(struct softib_sharded_qp *end)
{
	struct softib_qp *qp = end->qp;

	count_paths(end, -1);
	charge_ports(end);
	qp->keys = &qp->hca->mrs.cache;
	qp->scratch = &qp->hca->scratch;
	qp->sharded = NULL;
	qp->task.run = softib_qp_run;
	softib_task_move(&qp->task, qp->hca->engine);
	if (!has_failed(qp))
		extend_ack_timer(end);
}

static void recall(struct softib_shard_client *client)
{
	struct connection *connection = container_of(client, struct connection, client);

	recall_end(&connection->ends[0]);
	recall_end(&connection->ends[1]);
	kfree(connection);
}

/* Moderation and strict mode use the CQ's task, which is in the main engine. */
static bool allows_shard(const struct softib_cq *cq)
{
	return !cq->is_strict && !cq->moderation.period;
}

static bool may_resend_invalidate(const struct softib_send_queue *sq)
{
	for (u32 index = sq->completed; index != sq->started; index++) {
		if (softib_sq_swqe(sq, index)->opcode == SOFTIB_WR_SEND_WITH_INV)
			return true;
	}
	return false;
}

static bool is_eligible(const struct softib_qp *qp)
{
	const struct softib_port *port = softib_qp_port(qp);

	if (qp->service != SOFTIB_RC && qp->service != SOFTIB_UC)
		return false;
	if (qp->state < IB_QPS_RTR || has_failed(qp) || qp->sq.is_strict || qp->alternate.is_loaded)
		return false;
	if (qp->becn_due || softib_may_be_throttled(qp) ||
	    qp->throttle.held_until > softib_qp_now(qp))
		return false;
	if (!allows_shard(qp->sq.cq) || !allows_shard(qp->rq.cq) || (qp->rq.srq && qp->rq.srq->cq))
		return false;
	return softib_port_allows_shard(port) && !may_resend_invalidate(&qp->sq);
}

/*
 * Follows the longest packet of @end through the fabric, and records its egress ports. Returns the
 * HCA's port at which it arrives, or NULL if it would be dropped or held up, or leave this engine.
 */
static struct softib_port *follow_path(struct softib_sharded_qp *end)
{
	struct softib_port *port = softib_qp_port(end->qp);
	struct softib_packet *packet = &end->packet;

	softib_qp_address_packet(end->qp, packet);
	packet->length = softib_path_mtu(end->qp) + SOFTIB_MAX_OVERHEAD;
	if (softib_packet_is_multicast(packet))
		return NULL;
	if (softib_path_is_loopback(&end->qp->path, port))
		return port;
	packet->vl = softib_port_lane(port, packet->sl);
	while (port && end->links < SOFTIB_SHARD_MAX_LINKS &&
	       softib_port_passes_freely(port, packet->vl)) {
		struct softib_port *ingress = port->peer;

		end->egress[end->links++] = port;
		if (ingress->ops->receive == softib_hca_receive)
			return ingress;
		port = ingress->ops->route ? ingress->ops->route(ingress, packet) : NULL;
	}
	return NULL;
}

/* Finds the QP that accepts the packets of @qp. Returns false unless both may enter a shard. */
static bool prepare_end(struct softib_sharded_qp *end, struct softib_qp *qp)
{
	struct softib_port *port;

	end->qp = qp;
	port = is_eligible(qp) ? follow_path(end) : NULL;
	if (!port)
		return false;
	end->peer = xa_load(&softib_hca_port_of(port)->hca->qps, qp->attr.dest_qpn);
	return end->peer && end->peer != qp && !end->peer->sharded &&
	       end->peer->service == qp->service &&
	       softib_qp_accepts(end->peer, port, &end->packet);
}

bool softib_qp_enter_shard(struct softib_qp *qp)
{
	struct softib_shards *shards = qp->hca->engine->shards;
	struct connection *connection;
	struct softib_sharded_qp *ends;

	if (!softib_shards_have_room(shards) || trace_softib_packet_enabled() || !is_eligible(qp))
		return false;
	connection = kzalloc(sizeof(*connection), GFP_ATOMIC | __GFP_NOWARN);
	if (!connection)
		return false;
	ends = connection->ends;
	if (!prepare_end(&ends[0], qp) || !prepare_end(&ends[1], ends[0].peer) ||
	    ends[1].peer != qp) {
		kfree(connection);
		return false;
	}
	connection->client.place = place;
	connection->client.recall = recall;
	softib_shards_place(shards, &connection->client);
	return true;
}
