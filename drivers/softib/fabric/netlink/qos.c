// SPDX-License-Identifier: GPL-2.0
/* The netlink commands that set the ceilings of ports and SLs, and the floors of VLs. */
#include "fabric/netlink/netlink.h"

static int set_ceiling(const struct softib_nl_request *req, struct softib_port *port)
{
	u64 ceiling = softib_nl_get_uint(req, SOFTIB_A_CEILING, 0);

	if (!softib_is_rate(ceiling))
		return softib_refuse(req->extack, -ERANGE, "the lowest rate is 8 kbit/s");
	if (!req->attrs[SOFTIB_A_SL])
		softib_port_set_ceiling(port, ceiling);
	else if (port->qos.sl_paces)
		softib_port_set_sl_ceiling(port, softib_nl_get_uint(req, SOFTIB_A_SL, 0), ceiling);
	else
		return softib_refuse(req->extack, -EOPNOTSUPP,
				     "only an HCA that is a device has ceilings for SLs");
	return 0;
}

static int set_floor(const struct softib_nl_request *req, struct softib_port *port)
{
	u8 percent[SOFTIB_DATA_VLS];

	memcpy(percent, port->qos.floors.percent, sizeof(percent));
	percent[softib_nl_get_uint(req, SOFTIB_A_VL, 0)] =
		softib_nl_get_uint(req, SOFTIB_A_FLOOR, 0);
	if (!softib_floors_set(&port->qos.floors, percent))
		return softib_refuse(req->extack, -ERANGE,
				     "the port's floors would add up to more than 100% of its link");
	softib_task_schedule(&port->tx.task);
	return 0;
}

static int limit_set(const struct softib_nl_request *req)
{
	struct softib_node *node;
	struct softib_port *port;
	u8 number;
	int err;

	node = softib_nl_find_port(req, &number);
	if (!node)
		return -ENODEV;
	port = softib_node_port(node, number);
	softib_runner_lock(node->runner);
	err = req->attrs[SOFTIB_A_FLOOR] ? set_floor(req, port) : set_ceiling(req, port);
	softib_runner_unlock(node->runner);
	softib_task_run_now(&port->tx.task);
	return err;
}

SOFTIB_NL_DOIT(softib_nl_floor_set, softib_nl_change_topology, limit_set, SOFTIB_A_NODE,
	       SOFTIB_A_PORT, SOFTIB_A_VL, SOFTIB_A_FLOOR)

SOFTIB_NL_DOIT(softib_nl_ceiling_set, softib_nl_change_topology, limit_set, SOFTIB_A_NODE,
	       SOFTIB_A_PORT, SOFTIB_A_CEILING)
