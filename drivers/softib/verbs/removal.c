// SPDX-License-Identifier: GPL-2.0
/* A device that is being removed keeps the core's MAD layer from work that would harm that. */
#include "verbs/objects.h"

/* The core frees the agents that send its answers without waiting for one under way. */
bool softib_dying_drops_mad(const struct softib_device *device, const struct softib_mad *received)
{
	return READ_ONCE(device->is_dying) && softib_mad_is_request(received);
}

/*
 * The removal of any device waits until the core's queries of the SA are over,
 * which is seconds if they draw no answer. Farewells, as a DREQ, still go out.
 */
bool softib_dying_blocks_send(const struct softib_device *device, const struct ib_send_wr *wr)
{
	const struct softib_mad *mad;

	if (!READ_ONCE(device->is_dying) || !wr->num_sge ||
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

void softib_device_mark_dying(struct softib_device *device)
{
	WRITE_ONCE(device->is_dying, true);
}

void softib_device_prepare_removal(struct softib_device *device)
{
	softib_device_mark_dying(device);
	for (u8 i = 0; i < device->hca.port_count; i++)
		await_mad_handler(device, &device->hca.ports[i]);
}

void softib_device_clear_dying(struct softib_device *device)
{
	WRITE_ONCE(device->is_dying, false);
}
