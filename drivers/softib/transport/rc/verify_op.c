// SPDX-License-Identifier: GPL-2.0
/*
 * The responder's execution of VERIFY, softib's own operation, which returns the CRC-32 of a remote
 * range in place of its data. Each 64 KiB of the range has a PSN, and its response carries the CRC
 * up to that point. This bounds the work for one packet, shows the requester progress, and lets a
 * retry start in the middle.
 */
#include "transport/rc/rc.h"

/* Changes @res only if the whole slice could be read, so that a page fault restarts the slice. */
static struct softib_qp_error add_slice(struct softib_qp *qp, struct softib_resp_res *res)
{
	const struct softib_mr_access req =
		softib_rkey_access(qp, 0, res->rkey, IB_ACCESS_REMOTE_READ);
	u32 size = min_t(u32, res->left, BIT(SOFTIB_VERIFY_SHIFT));
	struct softib_spans *spans = &qp->scratch->scatter.to;
	u32 crc = ~res->verify.so_far;

	softib_engine_spend(qp->task.engine, size);
	for (u32 done = 0; done < size; done += SOFTIB_MTU) {
		u32 len = min_t(u32, size - done, SOFTIB_MTU);

		if (!softib_qp_map_rkey(qp, SOFTIB_TX_RESPONSES, &req, res->iova + done, len,
					done ? 0 : res->left, spans))
			return softib_map_error(qp, SOFTIB_TX_RESPONSES, req, res->iova + done,
						len);
		for (u32 i = 0; i < spans->count; i++)
			crc = softib_crc32(crc, spans->span[i].iov_base, spans->span[i].iov_len);
	}
	res->iova += size;
	res->left -= size;
	res->verify.so_far = ~crc;
	return SOFTIB_RESP_OK;
}

struct softib_qp_error softib_verify_build_response(struct softib_qp *qp,
						    struct softib_resp_res *res,
						    struct softib_packet *packet)
{
	struct softib_qp_error err = add_slice(qp, res);
	u64 result;

	if (err.syndrome)
		return err;
	result = res->verify.so_far;
	if (!res->left && res->verify.so_far != res->verify.expected)
		result |= SOFTIB_VERIFY_DIFFERS;
	packet->opcode = qp->service | SOFTIB_ATOMIC_ACKNOWLEDGE;
	packet->psn = res->psn++;
	packet->atomic_ack_eth.original = cpu_to_be64(result);
	return err;
}
