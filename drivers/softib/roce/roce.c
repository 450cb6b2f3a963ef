// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_addr.h>

#include "engine/runner.h"
#include "roce/roce.h"

static struct softib_runner *runner_of(const struct softib_port *port)
{
	return container_of(port->engine, struct softib_runner, engine);
}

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
		port->ops->report(port, port->flapped ? SOFTIB_FLAP_NEWS :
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

int softib_roce_open(struct softib_roce *roce, struct net *net, struct net_device *netdev,
		     bool speaks_v1)
{
	int err;

	roce->net = net;
	roce->listener = softib_listener_get(net);
	if (IS_ERR(roce->listener))
		return PTR_ERR(roce->listener);
	err = sock_create_kern(net, AF_INET, SOCK_DGRAM, 0, &roce->account);
	if (err) {
		softib_listener_put(roce->listener);
		return err;
	}
	netdev_hold(netdev, &roce->tracker, GFP_KERNEL);
	roce->netdev = netdev;
	roce->speaks_v1 = speaks_v1;
	roce->link.ops = &roce_ops;
	softib_inbox_init(&roce->inbox);
	__skb_queue_head_init(&roce->burst);
	return 0;
}

void softib_roce_start(struct softib_roce *roce, struct softib_port *port, struct ib_device *ibdev)
{
	struct softib_runner *runner = runner_of(port);

	roce->ibdev = ibdev;
	roce->inbox.receiver = &roce->receiver;
	softib_runner_lock(runner);
	roce->port = port;
	port->link = &roce->link;
	softib_task_init(&roce->receiver, port->engine, softib_roce_receive);
	follow_netdev(roce);
	softib_runner_unlock(runner);

	softib_listener_add(roce->listener, roce);
	if (!roce->speaks_v1)
		return;
	roce->v1.type = htons(ETH_P_IBOE);
	roce->v1.dev = roce->netdev;
	roce->v1.func = softib_roce_hear_v1;
	dev_add_pack(&roce->v1);
}

void softib_roce_stop(struct softib_roce *roce)
{
	struct softib_runner *runner;

	if (!roce->port)
		return;
	runner = runner_of(roce->port);
	list_del_rcu(&roce->node);
	if (roce->speaks_v1)
		__dev_remove_pack(&roce->v1);
	synchronize_rcu_expedited();

	softib_runner_lock(runner);
	softib_task_cancel(&roce->receiver);
	roce->port->link = NULL;
	softib_runner_unlock(runner);
}

void softib_roce_close(struct softib_roce *roce)
{
	softib_inbox_purge(&roce->inbox);
	__skb_queue_purge(&roce->burst);
	sock_release(roce->account);
	softib_listener_put(roce->listener);
	netdev_put(roce->netdev, &roce->tracker);
}
