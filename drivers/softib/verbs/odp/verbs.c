// SPDX-License-Identifier: GPL-2.0
/* The verbs of on-demand MRs: advice, and what `rdma resource` and `rdma statistic` show. */
#include <linux/sched/signal.h>
#include <rdma/restrack.h>

#include "verbs/objects.h"
#include "verbs/odp/odp.h"

/* Returns a reference to the mirror behind @sge, and sets the SGE's address in the process. */
static struct softib_odp *find_odp(struct ib_pd *ibpd, const struct ib_sge *sge, bool is_write,
				   u64 *address)
{
	struct softib_device *device = softib_device_of(ibpd->device);
	const struct softib_mr *mr;
	struct softib_odp *odp;

	softib_runner_lock(device->runner);
	mr = xa_load(&device->hca.mrs.by_index, softib_key_index(sge->lkey));
	if (!mr || mr->key != sge->lkey) {
		odp = ERR_PTR(-ENOENT);
	} else if (mr->pd != softib_pd_of(ibpd)) {
		odp = ERR_PTR(-EPERM);
	} else if (mr->kind != SOFTIB_MR_USER || mr->layout != SOFTIB_LAYOUT_ON_DEMAND) {
		odp = ERR_PTR(-EINVAL);
	} else if (is_write && !(mr->access & IB_ACCESS_LOCAL_WRITE)) {
		odp = ERR_PTR(-EPERM);
	} else if (!softib_mr_contains(mr, sge->addr, sge->length)) {
		odp = ERR_PTR(-EFAULT);
	} else {
		odp = container_of(mr->page_table, struct softib_odp, table);
		kref_get(&odp->refcount);
		*address = sge->addr - mr->iova + mr->first_offset;
	}
	softib_runner_unlock(device->runner);
	return odp;
}

static int prefetch_sge(struct ib_pd *ibpd, const struct ib_sge *sge, unsigned int flags,
			bool waits)
{
	u64 address;
	struct softib_odp *odp = find_odp(ibpd, sge, flags & SOFTIB_ODP_WRITE, &address);
	int err;

	if (IS_ERR(odp))
		return PTR_ERR(odp);
	err = sge->length ? softib_odp_prefetch(odp, address, sge->length, flags, waits) : 0;
	softib_odp_put(odp);
	return err;
}

static int advise_mr(struct ib_pd *ibpd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		     struct ib_sge *sg_list, u32 num_sge, struct uverbs_attr_bundle *attrs)
{
	static const u8 flags_of[] = {
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH] = 0,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE] = SOFTIB_ODP_WRITE,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT] = SOFTIB_ODP_NO_FAULT,
	};
	int err = 0;

	if (advice >= ARRAY_SIZE(flags_of))
		return -EOPNOTSUPP;
	for (u32 i = 0; !err && i < num_sge; i++) {
		err = prefetch_sge(ibpd, &sg_list[i], flags_of[advice],
				   flags & IB_UVERBS_ADVISE_MR_FLAG_FLUSH);
		cond_resched();
	}
	/* A device's removal waits for running commands, so a stalled one begins anew. */
	return err == -ETIMEDOUT && attrs ? restart_syscall() : err;
}

struct page_counts {
	u64 faulted;
	u64 invalidated;
	u64 prefetched;
};

/* Returns false unless @ibmr is an on-demand MR. A reregistration may change that at any time. */
static bool read_counts(struct ib_mr *ibmr, struct page_counts *counts)
{
	struct softib_runner *runner = softib_device_of(ibmr->device)->runner;
	const struct softib_odp *odp;

	softib_runner_lock(runner);
	odp = softib_ib_mr_of(ibmr)->memory.odp;
	if (odp)
		*counts = (struct page_counts){
			.faulted = atomic64_read(&odp->faulted),
			.invalidated = atomic64_read(&odp->invalidated),
			.prefetched = atomic64_read(&odp->prefetched),
		};
	softib_runner_unlock(runner);
	return odp;
}

/* The names here and in the next function are those of mlx5. */
static int fill_stat_mr_entry(struct sk_buff *msg, struct ib_mr *ibmr)
{
	struct page_counts counts;
	struct nlattr *table;

	if (!read_counts(ibmr, &counts))
		return 0;
	table = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	if (!table || rdma_nl_stat_hwcounter_entry(msg, "page_faults", counts.faulted) ||
	    rdma_nl_stat_hwcounter_entry(msg, "page_invalidations", counts.invalidated) ||
	    rdma_nl_stat_hwcounter_entry(msg, "page_prefetch", counts.prefetched))
		return -EMSGSIZE;
	nla_nest_end(msg, table);
	return 0;
}

static int fill_res_mr_entry(struct sk_buff *msg, struct ib_mr *ibmr)
{
	const char *kind = ibmr->length == U64_MAX ? "implicit" : "explicit";
	struct nlattr *table;

	if (!READ_ONCE(softib_ib_mr_of(ibmr)->memory.odp))
		return 0;
	table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);
	if (!table || rdma_nl_put_driver_string(msg, "odp", kind))
		return -EMSGSIZE;
	nla_nest_end(msg, table);
	return 0;
}

const struct ib_device_ops softib_odp_ops = {
	.advise_mr = advise_mr,
	.fill_stat_mr_entry = fill_stat_mr_entry,
	.fill_res_mr_entry = fill_res_mr_entry,
};
