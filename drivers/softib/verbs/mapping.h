/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of rings, and how a user maps it. */
#ifndef SOFTIB_VERBS_MAPPING_H
#define SOFTIB_VERBS_MAPPING_H

#include <rdma/ib_verbs.h>

#include "transport/ring.h"

struct softib_mapping;

/* Makes @ring hold at least @entries. Only with @udata is @mapping set. */
int softib_ring_alloc(struct softib_ring *ring, u32 entries, u32 stride,
		      struct ib_udata *udata, struct softib_mapping **mapping);
/* What a user has mapped stays valid for it, but no longer for the module. */
void softib_ring_free(struct softib_ring *ring, struct softib_mapping *mapping);
struct softib_ring_info softib_ring_describe(const struct softib_ring *ring,
					     const struct softib_mapping *mapping);

int softib_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);
void softib_mmap_free(struct rdma_user_mmap_entry *entry);

/* Hands a user the module's part of a response. */
int softib_respond(struct ib_udata *udata, const void *response, size_t size);

#endif
