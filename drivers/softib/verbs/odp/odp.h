/* SPDX-License-Identifier: GPL-2.0 */
/*
 * On-demand paging. An on-demand MR mirrors a part of its process's page tables, and pins nothing.
 *
 *   mirror.c  adds pages to the MR's page table, and removes them when the kernel changes a mapping
 *   fault.c   resolves page faults and prefetches, outside the engine
 *   verbs.c   ibv_advise_mr(), and the counts that `rdma statistic show mr` prints
 */
#ifndef SOFTIB_ODP_ODP_H
#define SOFTIB_ODP_ODP_H

#include <linux/kref.h>
#include <linux/mmu_notifier.h>

#include "verbs/device.h"

struct softib_odp {
	struct softib_page_table table;
	struct mmu_interval_notifier notifier;
	struct kref refcount;		/* the MR has one, and each fault in progress */
	struct mutex lock;		/* guards changes to @table, and @runner */
	struct softib_runner *runner;	/* NULL once the MR is gone */
	unsigned long last;		/* the address of the MR's last byte */
	bool needs_pmem;		/* the MR allows persistent FLUSH */
	struct pid *owner;
	kuid_t user;
	atomic_t prefetches;		/* that are in progress */

	/* These count pages. */
	atomic64_t faulted;
	atomic64_t invalidated;
	atomic64_t prefetched;
};

enum softib_odp_flags {
	SOFTIB_ODP_WRITE	= BIT(0),
	SOFTIB_ODP_NO_FAULT	= BIT(1),	/* only pages that the CPU has mapped */
	SOFTIB_ODP_MAY_BLOCK	= BIT(2),	/* until the calling thread is killed */
};

extern const struct ib_device_ops softib_odp_ops;

#ifdef CONFIG_INFINIBAND_ON_DEMAND_PAGING

int softib_odp_init(void);
/* Waits for the faults that remain of MRs that are gone. */
void softib_odp_exit(void);

/* Mirrors @length bytes at @start of the calling process. @length is not zero. */
struct softib_odp *softib_odp_create(struct softib_runner *runner, u64 start, u64 length,
				     bool needs_pmem);
/* Empties the page table for good. Faults in progress are cancelled, but not waited for. */
void softib_odp_destroy(struct softib_odp *odp);

/* The operations of the same names in struct softib_hca_ops. */
struct softib_page_fault *softib_start_page_fault(const struct softib_odp_access *access,
						  u32 length, struct softib_task *task);
void softib_put_page_fault(struct softib_page_fault *fault);

#else

#define softib_odp_init()		0
#define softib_odp_exit()		do {} while (0)
#define softib_odp_create(...)		((struct softib_odp *)ERR_PTR(-EOPNOTSUPP))
#define softib_odp_destroy(odp)		do {} while (0)
#define softib_start_page_fault		NULL
#define softib_put_page_fault		NULL

#endif

/* The rest is private to verbs/odp/. */

void softib_odp_put(struct softib_odp *odp);
/*
 * Adds up to @count pages from the page-aligned @address to the page table, and stops at the end of
 * a leaf. Returns how many, or:
 *
 *   0           with SOFTIB_ODP_NO_FAULT, the first page is not mapped
 *   -EAGAIN     only SOFTIB_ODP_MAY_BLOCK can tell
 *   -ENOMEM     try again later
 *   -ECANCELED  the MR is gone
 *   another     the process has no such memory, lacks the right, or has exited
 *
 * @pages has room for SOFTIB_LEAF_PAGES.
 */
long softib_odp_map(struct softib_odp *odp, unsigned long address, unsigned long count,
		    unsigned int flags, struct page **pages);
/*
 * Maps @length bytes at the process's @address, in the background or, with @waits, before it
 * returns. Gives up with -ETIMEDOUT if a second passes without progress.
 */
int softib_odp_prefetch(struct softib_odp *odp, u64 address, u32 length, unsigned int flags,
			bool waits);

#endif
