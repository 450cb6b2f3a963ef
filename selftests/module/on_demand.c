// SPDX-License-Identifier: GPL-2.0
/* On-demand MRs that a kernel user registers over a process's memory, as RDS does. */
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include "link.h"

#define SIZE	SZ_4M

/* Untouched memory of the process that loads the module, and an MR over it. */
struct user_memory {
	unsigned long start;
	struct ib_mr *mr;
};

static void unmap(void *argument)
{
	struct user_memory *memory = argument;

	if (!IS_ERR_OR_NULL(memory->mr))
		ib_dereg_mr(memory->mr);
	if (!IS_ERR_VALUE(memory->start))
		vm_munmap(memory->start, SIZE);
}

static struct user_memory *register_user_memory(struct end *end)
{
	struct user_memory *memory = test_alloc(sizeof(*memory));

	/* A check may end the thread, so there is none while it has borrowed the address space. */
	kthread_use_mm(test_loader->mm);
	memory->start = vm_mmap(NULL, 0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				0);
	if (!IS_ERR_VALUE(memory->start))
		memory->mr = ib_reg_user_mr(end->pd, memory->start, SIZE, memory->start,
					    LINK_ACCESS | IB_ACCESS_ON_DEMAND);
	kthread_unuse_mm(test_loader->mm);
	test_defer(unmap, memory);
	return memory;
}

static int advise(struct ib_mr *mr, u32 length)
{
	struct ib_sge sge = { mr->iova, length, mr->lkey };

	return ib_advise_mr(mr->pd, IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE,
			    IB_UVERBS_ADVISE_MR_FLAG_FLUSH, &sge, 1);
}

static void user_memory_carries_data(long is_advised)
{
	struct link *link = link_open_rc();
	struct end *near = &link->near, *far = &link->far;
	unsigned long resident = get_mm_rss(test_loader->mm);
	struct user_memory *memory = register_user_memory(far);
	unsigned long address = memory->start + SZ_1M + 1001;
	struct request send;

	if (!IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING)) {
		require_equal(PTR_ERR_OR_ZERO(memory->mr), -EINVAL);
		return;
	}
	require_pointer(memory->mr);
	if (is_advised) {
		require_equal(advise(memory->mr, SIZE + 1), -EFAULT);
		require_ok(advise(memory->mr, SIZE));
	}
	/* The count of resident pages is approximate. */
	require_equal(get_mm_rss(test_loader->mm) > resident + SIZE / PAGE_SIZE / 2, is_advised);

	require_ok(end_rdma(near, IB_WR_RDMA_WRITE, near->buffer, LINK_BUFFER, address,
			    memory->mr->rkey));
	require_equal(access_process_vm(test_loader, address, far->buffer, LINK_BUFFER, 0),
		      LINK_BUFFER);
	require_same(far->buffer, near->buffer, LINK_BUFFER);

	address += SZ_2M;
	test_fill(far->buffer, LINK_BUFFER);
	require_equal(access_process_vm(test_loader, address, far->buffer, LINK_BUFFER, FOLL_WRITE),
		      LINK_BUFFER);
	require_ok(end_post_recv(near, near->qp, near->buffer, LINK_BUFFER));
	request_send(&send, (struct ib_sge){ address, LINK_BUFFER, memory->mr->lkey });
	require_success(end_run(far, &send), IB_WC_SEND);
	require_success(end_next_completion(near), IB_WC_RECV);
	require_same(near->buffer, far->buffer, LINK_BUFFER);
}

const struct test_case on_demand_cases[] = {
	{ "an on-demand MR faults its pages in", user_memory_carries_data, false },
	{ "ib_advise_mr() prefetches an on-demand MR", user_memory_carries_data, true },
	{}
};
