// SPDX-License-Identifier: GPL-2.0
/*
 * VERIFY is a READ whose data stays where it is. Each slice of the range has a
 * PSN, and is answered with the CRC up to its end. So no turn takes long, the
 * requester sees progress, and a repeated request can begin in the middle.
 */
#include "transport/rc/rc.h"

static struct softib_cause add_slice(struct softib_qp *qp, struct softib_read *read)
{
	const struct softib_claim claim = softib_peer_claim(qp, 0, read->rkey,
							    IB_ACCESS_REMOTE_READ);
	u32 left = min_t(u32, read->left, BIT(SOFTIB_VERIFY_SHIFT));
	struct softib_spans *spans = &qp->hca->scatter.to;
	u32 crc = ~read->verify.so_far;

	softib_engine_spend(qp->hca->engine, left);
	while (left) {
		u32 len = min_t(u32, left, SOFTIB_MTU);

		if (!softib_map_remote(&qp->hca->keys, &claim, read->iova, len, spans))
			return softib_rkey_error(qp, claim, read->iova, len);
		for (u32 i = 0; i < spans->count; i++)
			crc = softib_crc32(crc, spans->span[i].iov_base, spans->span[i].iov_len);
		read->iova += len;
		read->left -= len;
		left -= len;
	}
	read->verify.so_far = ~crc;
	return softib_result(SOFTIB_ACK);
}

struct softib_cause softib_verify_answer(struct softib_qp *qp, struct softib_read *read,
					 struct softib_packet *packet)
{
	struct softib_cause err = add_slice(qp, read);
	u64 result;

	if (err.syndrome)
		return err;
	result = read->verify.so_far;
	if (!read->left && read->verify.so_far != read->verify.expected)
		result |= SOFTIB_VERIFY_DIFFERS;
	packet->opcode = qp->service | SOFTIB_ATOMIC_ACKNOWLEDGE;
	packet->psn = read->psn++;
	packet->atomic_ack_eth.original = cpu_to_be64(result);
	return err;
}
