/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of rings, and how a user maps it. */
#ifndef SOFTIB_VERBS_MMAP_H
#define SOFTIB_VERBS_MMAP_H

#include <linux/types.h>
#include <rdma/ib_verbs.h>

#include "engine/runner.h"
#include "transport/queue/ring.h"

struct softib_mapping;

/* The ring into which a CQ or an SRQ is about to move. Its engine's owner has it. */
struct softib_pending_ring {
	struct softib_ring ring;
	struct softib_mapping *mapping;		/* NULL unless there is one */
};

/* Makes @ring hold at least @entries. Only with @udata is @mapping set. */
int softib_ring_alloc(struct softib_ring *ring, u32 entries, u32 stride,
		      struct ib_udata *udata, struct softib_mapping **mapping);
/* Also takes a ring that was not made. What a user has mapped stays valid for that user. */
void softib_ring_free(struct softib_ring *ring, struct softib_mapping *mapping);
struct softib_ring_info softib_ring_describe(const struct softib_ring *ring,
					     const struct softib_mapping *mapping);

/* Returns an enum softib_resize_step, or an error. */
int softib_read_resize_step(struct ib_udata *udata);
int softib_pending_ring_alloc(struct softib_pending_ring *pending_ring,
			      struct softib_runner *runner, u32 entries, u32 stride,
			      struct ib_udata *udata);
void softib_pending_ring_free(struct softib_pending_ring *pending_ring);

int softib_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);
void softib_mmap_free(struct rdma_user_mmap_entry *entry);

/* The module's own parts of a command and of its response. */
int softib_copy_from_udata(struct ib_udata *udata, void *request, size_t size);
/* Refuses a command whose own part is not all zeros. */
int softib_copy_to_udata(struct ib_udata *udata, const void *response, size_t size);

struct softib_memlock;

/* Charges the calling process. NULL if that passes its limit, too. */
struct softib_memlock *softib_memlock_charge(u32 pages);
/* @memory, if any, is about to be freed. What is still mapped of it stays charged. */
void softib_memlock_uncharge(struct softib_memlock *charge, const void *memory);
/* Refunds to the calling process the pages that it has let go of since. */
void softib_memlock_reclaim(void);
void softib_memlock_exit(void);

#endif
