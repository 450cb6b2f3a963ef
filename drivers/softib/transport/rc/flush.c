// SPDX-License-Identifier: GPL-2.0
/* The responder's execution of FLUSH, to global visibility and to persistence. */
#include <linux/libnvdimm.h>

#include "transport/rc/rc.h"

/*
 * Writes the CPU's caches back over the range. That may take several turns, during which later
 * requests wait: an ATOMIC WRITE that follows must not be seen before the data is persistent.
 */
static struct softib_qp_error persist(struct softib_qp *qp, const struct softib_mr_access *req,
				      u64 iova, u64 length)
{
	struct softib_spans *spans = &qp->scratch->scatter.to;
	u64 *done = &qp->responder.flushed;

	while (*done < length) {
		u32 left = min_t(u64, length - *done, SOFTIB_MAX_MESSAGE);
		u32 len = min_t(u32, left, SOFTIB_MTU);

		if (!softib_qp_map_rkey(qp, SOFTIB_RX_REQUESTS, req, iova + *done, len, left,
					spans))
			return softib_map_error(qp, SOFTIB_RX_REQUESTS, *req, iova + *done, len);
		for (u32 i = 0; i < spans->count; i++)
			arch_wb_cache_pmem(spans->span[i].iov_base, spans->span[i].iov_len);
		/* The next turn may run on another CPU, whose barrier would not cover these. */
		pmem_wmb();
		*done += len;
		softib_engine_spend(qp->task.engine, len);
		if (*done < length && qp->task.engine->budget <= 0) {
			softib_paging_yield(qp, SOFTIB_RX_REQUESTS);
			return softib_result(SOFTIB_RNR_NAK);
		}
	}
	*done = 0;
	return SOFTIB_RESP_OK;
}

struct softib_qp_error softib_flush_execute(struct softib_qp *qp,
					    const struct softib_packet *packet)
{
	u32 feth = be32_to_cpu(packet->feth.selectivity_placement);
	u32 selectivity = FIELD_GET(SOFTIB_FETH_SELECTIVITY, feth);
	u32 placement = FIELD_GET(SOFTIB_FETH_PLACEMENT, feth);
	u32 access = (placement & SOFTIB_FLUSH_GLOBAL ? SOFTIB_ACCESS_FLUSH_GLOBAL : 0) |
		     (placement & SOFTIB_FLUSH_PERSISTENT ? SOFTIB_ACCESS_FLUSH_PERSISTENT : 0);
	const struct softib_mr_access req =
		softib_rkey_access(qp, qp->rq.srq_number, be32_to_cpu(packet->reth.rkey), access);
	u64 length = be32_to_cpu(packet->reth.length);
	u64 iova = be64_to_cpu(packet->reth.va);

	if (!access || placement > (SOFTIB_FLUSH_GLOBAL | SOFTIB_FLUSH_PERSISTENT) ||
	    selectivity > SOFTIB_FLUSH_REGION)
		return softib_invalid_request(SOFTIB_CAUSE_BAD_PACKET, 0);
	if (access & ~qp->attr.access)
		return softib_invalid_request(SOFTIB_CAUSE_QP_RIGHT, access & ~qp->attr.access);
	if (selectivity == SOFTIB_FLUSH_RANGE) {
		struct softib_qp_error err = softib_check_reth(qp, packet, access);

		if (err.syndrome)
			return err;
	} else {
		const struct softib_mr *mr = softib_mr_table_find(&qp->hca->mrs, req.pd, req.key);

		iova = mr ? mr->iova : 0;
		length = mr ? mr->length : 0;
		if (!softib_check_key(qp->keys, &req, iova, 0))
			return softib_rkey_error(qp, req, iova, 0);
	}
	/* The CPU did the earlier WRITEs, so a barrier makes them visible before the response. */
	smp_mb();
	return placement & SOFTIB_FLUSH_PERSISTENT ? persist(qp, &req, iova, length) :
						     SOFTIB_RESP_OK;
}
