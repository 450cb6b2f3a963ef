// SPDX-License-Identifier: GPL-2.0
/*
 * Device removal. While a device is dying, MAD traffic that would race with its removal in the RDMA
 * core, or delay it, is stopped.
 */
#include "verbs/objects.h"

/*
 * The core frees the MAD agents that send its responses without waiting for a response that is
 * under way, so no request may reach them.
 */
bool softib_dying_drops_mad(const struct softib_device *device, const struct softib_mad *received)
{
	return READ_ONCE(device->is_dying) && softib_mad_is_request(received);
}

/*
 * The removal of any device waits until the core's SA queries are over, which takes seconds if they
 * get no response. CM messages such as DREQ are still sent during removal. Multicast groups are
 * still left, unless the device goes with its whole fabric, which takes the SA along.
 */
bool softib_dying_blocks_send(const struct softib_device *device, const struct ib_send_wr *wr)
{
	const struct softib_mad *mad;

	if (!READ_ONCE(device->is_dying) || !wr->num_sge ||
	    wr->sg_list->length < offsetofend(struct softib_mad, method))
		return false;
	mad = (const struct softib_mad *)(uintptr_t)wr->sg_list->addr;
	return mad->mgmt_class == SOFTIB_CLASS_ADMINISTRATION &&
	       (mad->method == SOFTIB_METHOD_GET || READ_ONCE(device->loses_sa));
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
	WRITE_ONCE(device->loses_sa, true);
	WRITE_ONCE(device->is_dying, true);
}

void softib_device_prepare_removal(struct softib_device *device)
{
	WRITE_ONCE(device->is_dying, true);
	for (u8 i = 0; i < device->hca.port_count; i++)
		await_mad_handler(device, &device->hca.ports[i]);
}

void softib_device_clear_dying(struct softib_device *device)
{
	WRITE_ONCE(device->is_dying, false);
}
