// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>
#include <linux/slab.h>

#include "transport/rc/rc.h"

int softib_resources_alloc(struct softib_resources *resources, u8 max_dest_rd_atomic)
{
	u32 size = softib_granted_reads(max_dest_rd_atomic);
	struct softib_read *reads =
		kcalloc(size, sizeof(*reads) + sizeof(*resources->atomics), GFP_KERNEL_ACCOUNT);

	if (!reads)
		return -ENOMEM;
	*resources = (struct softib_resources){ reads, (void *)(reads + size), size };
	return 0;
}

void softib_resources_free(struct softib_resources *resources)
{
	kfree(resources->reads);
}

/* In SQD, answers may be under way. Each keeps its index. */
void softib_qp_grow_resources(struct softib_qp *qp, struct softib_resources *resources)
{
	const struct softib_responder *responder = &qp->responder;

	if (resources->size <= qp->resources.size)
		return;
	for (u32 n = 0; n < responder->read_count; n++)
		resources->reads[(responder->first_read + n) & (resources->size - 1)] =
			*softib_responder_read(qp, n);
	for (u32 age = 1; age <= responder->atomic_count; age++)
		resources->atomics[(responder->next_atomic - age) & (resources->size - 1)] =
			*softib_responder_atomic(qp, age);
	swap(qp->resources, *resources);
}
