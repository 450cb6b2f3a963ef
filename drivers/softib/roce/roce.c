// SPDX-License-Identifier: GPL-2.0
/* Plugs and unplugs a RoCE link, and makes its port follow the netdev's state and MTU. */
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

/* The other operations are needed only by an SM or for cables, and a RoCE port has neither. */
static const struct softib_link_ops roce_ops = {
	.transmit = roce_transmit,
	.reserve = softib_roce_reserve,
	.write = softib_roce_write,
};

int softib_roce_sockets_get(struct softib_roce_socket udp[2], struct net *net)
{
	struct softib_udp_config config = { softib_roce_rcv_v2, SOFTIB_ROCE_UDP_PORT, true };

	udp[0].socket = softib_udp_socket_get(net, config);
	if (IS_ERR(udp[0].socket))
		return PTR_ERR(udp[0].socket);
	config.is_ipv4 = false;
	udp[1].socket = softib_udp_socket_get(net, config);
	if (udp[1].socket == ERR_PTR(-EAFNOSUPPORT))
		udp[1].socket = NULL;
	if (IS_ERR(udp[1].socket))
		softib_udp_socket_put(udp[0].socket);
	return PTR_ERR_OR_ZERO(udp[1].socket);
}

void softib_roce_sockets_put(struct softib_roce_socket udp[2])
{
	for (int i = 0; i < 2 && udp[i].socket; i++)
		softib_udp_socket_put(udp[i].socket);
}

int softib_roce_plug(struct softib_roce *roce, struct softib_segment *segment,
		     struct softib_port *port, const struct softib_roce_socket udp[2])
{
	struct softib_runner *runner = softib_runner_of(port->engine);
	int err = sock_create_kern(roce->net, AF_INET, SOCK_DGRAM, 0, &roce->tx_socket);

	if (err)
		return err;
	softib_rx_queue_init(&roce->rx_queue);
	__skb_queue_head_init(&roce->burst);
	roce->rx_queue.receiver = &roce->receiver;
	roce->link.ops = &roce_ops;
	roce->segment = segment;
	softib_segment_watch(segment, &port->tx.task);

	softib_runner_lock(runner);
	roce->port = port;
	port->link = &roce->link;
	softib_task_init(&roce->receiver, port->engine, softib_roce_receive);
	follow_netdev(roce);
	softib_runner_unlock(runner);

	for (int i = 0; i < 2 && udp[i].socket; i++) {
		roce->udp[i] = (struct softib_roce_socket){ .socket = udp[i].socket, .roce = roce };
		list_add_tail_rcu(&roce->udp[i].node, &udp[i].socket->receivers);
	}
	roce->v1.type = htons(ETH_P_IBOE);
	roce->v1.dev = roce->netdev;
	roce->v1.func = softib_roce_rcv_v1;
	if (roce->speaks_v1)
		dev_add_pack(&roce->v1);
	return 0;
}

void softib_roce_unplug(struct softib_roce *roce)
{
	struct softib_runner *runner = softib_runner_of(roce->port->engine);

	softib_segment_watch(roce->segment, NULL);
	for (int i = 0; i < 2 && roce->udp[i].socket; i++)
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
	sock_release(roce->tx_socket);
	softib_roce_sockets_put(roce->udp);
}
