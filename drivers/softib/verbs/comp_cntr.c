// SPDX-License-Identifier: GPL-2.0
/* Creates, attaches, reads and changes completion counters. Kbuild omits this on older kernels. */
#include "verbs/objects.h"

static_assert(BIT(SOFTIB_CNTR_REMOTE_RDMA_WRITE) == IB_QP_ATTACH_COMP_CNTR_OP_REMOTE_RDMA_WRITE);

struct softib_ib_comp_cntr {
	struct ib_comp_cntr ibcntr;
	struct softib_comp_cntr cntr;
};

static struct softib_comp_cntr *cntr_of(struct ib_comp_cntr *ibcntr)
{
	return &container_of(ibcntr, struct softib_ib_comp_cntr, ibcntr)->cntr;
}

static int query_comp_cntr_caps(struct ib_device *ibdev, struct ib_comp_cntr_caps *caps,
				struct uverbs_attr_bundle *attrs)
{
	caps->max_value = U64_MAX;
	caps->max_counters = SOFTIB_MAX_COMP_CNTRS;
	caps->supported_qp_attach_ops = BIT(SOFTIB_CNTR_OPS) - 1;
	return 0;
}

static int create_comp_cntr(struct ib_comp_cntr *ibcntr, struct uverbs_attr_bundle *attrs)
{
	return softib_device_get_quota(softib_device_of(ibcntr->device), SOFTIB_COMP_CNTRS);
}

/* The RDMA core has checked that the QPs that it was attached to are gone. */
static int destroy_comp_cntr(struct ib_comp_cntr *ibcntr)
{
	softib_device_put_quota(softib_device_of(ibcntr->device), SOFTIB_COMP_CNTRS);
	return 0;
}

static int qp_attach_comp_cntr(struct ib_qp *ibqp, struct ib_comp_cntr *ibcntr,
			       struct ib_qp_attach_comp_cntr_attr *attr)
{
	struct softib_runner *runner = softib_device_of(ibqp->device)->runner;
	int err;

	softib_runner_lock(runner);
	err = softib_qp_attach_cntr(&softib_ib_qp_of(ibqp)->qp, cntr_of(ibcntr), attr->op_mask);
	softib_runner_unlock(runner);
	return err;
}

static atomic_long_t *find_value(struct ib_comp_cntr *ibcntr, enum ib_comp_cntr_entry entry)
{
	if (entry == IB_COMP_CNTR_ENTRY_COMP)
		return &cntr_of(ibcntr)->completions;
	return entry == IB_COMP_CNTR_ENTRY_ERR ? &cntr_of(ibcntr)->errors : NULL;
}

static int modify_comp_cntr(struct ib_comp_cntr *ibcntr, enum ib_comp_cntr_entry entry,
			    enum ib_comp_cntr_modify_op op, u64 operand)
{
	atomic_long_t *value = find_value(ibcntr, entry);

	if (value && op == IB_COMP_CNTR_MODIFY_OP_SET)
		atomic_long_set(value, operand);
	else if (value && op == IB_COMP_CNTR_MODIFY_OP_INC)
		atomic_long_add(operand, value);
	else
		return -EINVAL;
	return 0;
}

static int read_comp_cntr(struct ib_comp_cntr *ibcntr, enum ib_comp_cntr_entry entry, u64 *result)
{
	const atomic_long_t *value = find_value(ibcntr, entry);

	if (!value)
		return -EINVAL;
	*result = atomic_long_read_acquire(value);
	return 0;
}

const struct ib_device_ops softib_comp_cntr_ops = {
	.query_comp_cntr_caps = query_comp_cntr_caps,
	.create_comp_cntr = create_comp_cntr,
	.destroy_comp_cntr = destroy_comp_cntr,
	.qp_attach_comp_cntr = qp_attach_comp_cntr,
	.modify_comp_cntr = modify_comp_cntr,
	.read_comp_cntr = read_comp_cntr,

	INIT_RDMA_OBJ_SIZE(ib_comp_cntr, softib_ib_comp_cntr, ibcntr),
};
