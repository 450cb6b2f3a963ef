// SPDX-License-Identifier: GPL-2.0
/* A device that is being removed keeps the core's MAD layer from work that would harm that. */
#include "verbs/objects.h"

/* The core frees the agents that send its answers without waiting for one under way. */
bool softib_leaving_ignores(const struct softib_device *device, const struct softib_mad *received)
{
	return READ_ONCE(device->is_leaving) && softib_mad_is_request(received);
}

/*
 * The removal of any device waits until the core's queries of the SA are over,
 * which is seconds if they draw no answer. Farewells, as a DREQ, still go out.
 */
bool softib_leaving_withholds(const struct softib_device *device, const struct ib_send_wr *wr)
{
	const struct softib_mad *mad;

	if (!READ_ONCE(device->is_leaving) || !wr->num_sge ||
	    wr->sg_list->length < offsetofend(struct softib_mad, method))
		return false;
	mad = (const struct softib_mad *)(uintptr_t)wr->sg_list->addr;
	return mad->mgmt_class == SOFTIB_CLASS_ADMINISTRATION && mad->method == SOFTIB_METHOD_GET;
}

static void await_mad_handler(struct softib_device *device, struct softib_hca_port *port)
{
	struct softib_qp *gsi;

	softib_runner_lock(device->runner);
	gsi = port->special[SOFTIB_QPN_GSI];
	softib_runner_unlock(device->runner);
	if (gsi)
		flush_workqueue(container_of(gsi, struct softib_ib_qp, qp)->ibqp.recv_cq->comp_wq);
}

void softib_device_condemn(struct softib_device *device)
{
	WRITE_ONCE(device->is_leaving, true);
}

void softib_device_leave(struct softib_device *device)
{
	softib_device_condemn(device);
	for (u8 i = 0; i < device->hca.port_count; i++)
		await_mad_handler(device, &device->hca.ports[i]);
}

void softib_device_arrive(struct softib_device *device)
{
	WRITE_ONCE(device->is_leaving, false);
}
