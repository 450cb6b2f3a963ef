// SPDX-License-Identifier: GPL-2.0
/* Allocates and enlarges the responder resources of an RC or XRC QP. */
#include <linux/minmax.h>
#include <linux/slab.h>

#include "transport/rc/rc.h"

int softib_resp_resources_alloc(struct softib_resp_resources *resources, u8 max_dest_rd_atomic)
{
	u32 size = softib_granted_rd_atomic(max_dest_rd_atomic);
	struct softib_resp_res *pending =
		kcalloc(size, sizeof(*pending) + sizeof(*resources->atomics), GFP_KERNEL_ACCOUNT);

	if (!pending)
		return -ENOMEM;
	*resources = (struct softib_resp_resources){ pending, (void *)(pending + size), size };
	return 0;
}

void softib_resp_resources_free(struct softib_resp_resources *resources)
{
	kfree(resources->pending);
}

/* In SQD, responses may be pending. They are copied so that the responder's indices stay valid. */
void softib_qp_grow_resources(struct softib_qp *qp, struct softib_resp_resources *resources)
{
	const struct softib_responder *responder = &qp->responder;

	if (resources->size <= qp->resp_resources.size)
		return;
	for (u32 n = 0; n < responder->res_count; n++)
		resources->pending[(responder->res_head + n) & (resources->size - 1)] =
			*softib_resp_res_at(qp, n);
	for (u32 age = 1; age <= responder->atomic_count; age++)
		resources->atomics[(responder->next_atomic - age) & (resources->size - 1)] =
			*softib_atomic_result_at(qp, age);
	swap(qp->resp_resources, *resources);
}
