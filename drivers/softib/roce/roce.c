// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_addr.h>

#include "engine/runner.h"
#include "roce/roce.h"

static void follow_netdev(struct softib_roce *roce)
{
	enum ib_mtu mtu = iboe_get_mtu(READ_ONCE(roce->netdev->mtu));
	struct softib_port *port = roce->port;
	bool is_up = mtu && netif_running(roce->netdev) && netif_carrier_ok(roce->netdev) &&
		     softib_port_may_train(port);

	port->mtu = mtu ?: IB_MTU_256;
	if (is_up == softib_port_is_up(port))
		return;
	if (is_up) {
		softib_port_link_up(port);
		softib_port_set_state(port, IB_PORT_ACTIVE);
	} else {
		__skb_queue_purge(&roce->burst);
		port->ops->report(port, port->phys.flapped ? SOFTIB_FLAP_MESSAGE :
					mtu ? "link is down: no carrier" :
					      "link is down: the netdev's MTU is too small");
		softib_port_link_down(port);
	}
}

static u64 roce_transmit(struct softib_link *link)
{
	struct softib_roce *roce = softib_roce_of(link);

	follow_netdev(roce);
	return softib_port_is_up(roce->port) ? softib_roce_send(roce) : SOFTIB_NEVER;
}

/* Only a subnet manager or a cable's owner asks for the other operations. */
static const struct softib_link_ops roce_ops = {
	.transmit = roce_transmit,
	.reserve = softib_roce_reserve,
	.write = softib_roce_write,
};

static int get_socket(struct softib_roce *roce, bool is_ipv4)
{
	const struct softib_udp_config config = {
		.rcv = softib_roce_rcv_v2,
		.port = SOFTIB_ROCE_UDP_PORT,
		.is_ipv4 = is_ipv4,
	};
	struct softib_udp_socket *socket = softib_udp_socket_get(roce->net, config);

	if (IS_ERR(socket))
		return !is_ipv4 && PTR_ERR(socket) == -EAFNOSUPPORT ? 0 : PTR_ERR(socket);
	roce->udp[!is_ipv4] = (struct softib_roce_socket){ .socket = socket, .roce = roce };
	return 0;
}

static void start(struct softib_roce *roce, struct softib_port *port)
{
	softib_rx_queue_init(&roce->rx_queue);
	__skb_queue_head_init(&roce->burst);
	roce->rx_queue.receiver = &roce->receiver;
	roce->link.ops = &roce_ops;
	softib_segment_watch(roce->segment, &port->tx.task);

	softib_runner_lock(softib_runner_of(port->engine));
	roce->port = port;
	port->link = &roce->link;
	softib_task_init(&roce->receiver, port->engine, softib_roce_receive);
	follow_netdev(roce);
	softib_runner_unlock(softib_runner_of(port->engine));

	for (size_t i = 0; i < ARRAY_SIZE(roce->udp) && roce->udp[i].socket; i++)
		list_add_tail_rcu(&roce->udp[i].node, &roce->udp[i].socket->receivers);
	if (!roce->speaks_v1)
		return;
	roce->v1.type = htons(ETH_P_IBOE);
	roce->v1.dev = roce->netdev;
	roce->v1.func = softib_roce_rcv_v1;
	dev_add_pack(&roce->v1);
}

static void stop(struct softib_roce *roce)
{
	struct softib_runner *runner = softib_runner_of(roce->port->engine);

	softib_segment_watch(roce->segment, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(roce->udp) && roce->udp[i].socket; i++)
		list_del_rcu(&roce->udp[i].node);
	if (roce->speaks_v1)
		__dev_remove_pack(&roce->v1);
	synchronize_rcu_expedited();

	softib_runner_lock(runner);
	softib_task_cancel(&roce->receiver);
	roce->port->link = NULL;
	softib_runner_unlock(runner);
	softib_rx_queue_purge(&roce->rx_queue);
	__skb_queue_purge(&roce->burst);
}

int softib_roce_plug(struct softib_roce *roce, struct softib_segment *segment,
		     struct softib_port *port, struct ib_device *ibdev)
{
	int err = get_socket(roce, true) ?: get_socket(roce, false) ?:
		  sock_create_kern(roce->net, AF_INET, SOCK_DGRAM, 0, &roce->tx_socket);

	roce->ibdev = ibdev;
	roce->segment = segment;
	if (!err)
		start(roce, port);
	return err;
}

void softib_roce_unplug(struct softib_roce *roce)
{
	if (roce->port) {
		stop(roce);
		sock_release(roce->tx_socket);
	}
	for (size_t i = 0; i < ARRAY_SIZE(roce->udp) && roce->udp[i].socket; i++)
		softib_udp_socket_put(roce->udp[i].socket);
}
