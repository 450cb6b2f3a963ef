// SPDX-License-Identifier: GPL-2.0
/*
 * The responder's execution of Compare & Swap, Fetch & Add, their masked forms, and ATOMIC WRITE.
 */
#include "transport/rc/rc.h"

/*
 * The QP must allow the operation and the address must be 8-byte aligned, or the request is
 * invalid. The R_Key must allow access to those 8 bytes.
 */
static struct softib_qp_error find_word(struct softib_qp *qp, const struct softib_mr_access *req,
					u64 iova, u64 **word)
{
	struct softib_spans *spans = &qp->scratch->scatter.to;

	if (!(qp->attr.access & req->access))
		return softib_invalid_request(SOFTIB_CAUSE_QP_RIGHT, req->access);
	if (iova % sizeof(u64))
		return softib_invalid_request(SOFTIB_CAUSE_MISALIGNED, iova);
	if (!softib_qp_map_rkey(qp, SOFTIB_RX_REQUESTS, req, iova, sizeof(u64), sizeof(u64), spans))
		return softib_map_error(qp, SOFTIB_RX_REQUESTS, *req, iova, sizeof(u64));
	*word = spans->span[0].iov_base;
	/* An aligned IOVA may map to a misaligned address, or cross a gap. */
	if ((uintptr_t)*word % sizeof(u64) || spans->count > 1)
		return softib_invalid_request(SOFTIB_CAUSE_MISALIGNED, iova);
	return SOFTIB_RESP_OK;
}

static u64 new_value(const struct softib_packet *packet, u64 old)
{
	bool is_masked = packet->traits & BIT(SOFTIB_ATOMIC_MASKS);
	u64 compare_mask = is_masked ? be64_to_cpu(packet->atomic_masks.compare) : U64_MAX;
	u64 mask = is_masked ? be64_to_cpu(packet->atomic_masks.swap_add) : 0;
	u64 operand = be64_to_cpu(packet->atomic_eth.swap_add);

	/* In a masked Fetch & Add, each mask bit ends a field, and its carry is discarded. */
	if ((packet->opcode & SOFTIB_OPCODE_OPERATION) == SOFTIB_FETCH_ADD)
		return ((old & ~mask) + (operand & ~mask)) ^ ((old ^ operand) & mask);
	if ((old ^ be64_to_cpu(packet->atomic_eth.compare)) & compare_mask)
		return old;
	return is_masked ? (old & ~mask) | (operand & mask) : operand;
}

/* A duplicate atomic must not be executed again, so its original value is saved for a replay. */
static void save_result(struct softib_qp *qp, u64 original)
{
	struct softib_responder *responder = &qp->responder;

	responder->next_atomic++;
	responder->atomic_count = min_t(u32, responder->atomic_count + 1, qp->resp_resources.size);
	*softib_atomic_result_at(qp, 1) =
		(struct softib_atomic_result){ original, responder->expected_psn };
}

bool softib_atomic_find_result(const struct softib_qp *qp, u32 psn, u64 *original)
{
	/* Search from the newest, because PSNs wrap around. */
	for (u32 age = 1; age <= qp->responder.atomic_count; age++) {
		const struct softib_atomic_result *result = softib_atomic_result_at(qp, age);

		if (result->psn == psn) {
			*original = result->original;
			return true;
		}
	}
	return false;
}

struct softib_qp_error softib_atomic_execute(struct softib_qp *qp,
					     const struct softib_packet *packet)
{
	const struct softib_mr_access req = softib_rkey_access(qp, qp->rq.srq_number,
							       be32_to_cpu(packet->atomic_eth.rkey),
							       IB_ACCESS_REMOTE_ATOMIC);
	u64 *word, old;
	struct softib_qp_error err;

	err = find_word(qp, &req, be64_to_cpu(packet->atomic_eth.va), &word);
	if (err.syndrome)
		return err;
	do {
		old = READ_ONCE(*word);
	} while (cmpxchg64(word, old, new_value(packet, old)) != old);
	save_result(qp, old);
	return SOFTIB_RESP_OK;
}

struct softib_qp_error softib_atomic_write(struct softib_qp *qp, const struct softib_packet *packet)
{
	const struct softib_mr_access req = softib_rkey_access(qp, qp->rq.srq_number,
							       be32_to_cpu(packet->reth.rkey),
							       IB_ACCESS_REMOTE_WRITE);
	u64 *word, value;
	struct softib_qp_error err;

	/* An ATOMIC WRITE carries exactly 8 bytes (IBA oA19-28). */
	if (packet->payload_len != sizeof(value) ||
	    be32_to_cpu(packet->reth.length) != sizeof(value))
		return softib_invalid_request(SOFTIB_CAUSE_BAD_PACKET, 0);
	err = find_word(qp, &req, be64_to_cpu(packet->reth.va), &word);
	if (err.syndrome)
		return err;
	softib_spans_read(packet->payload, &value, sizeof(value));
	/* A reader that sees this word also sees all earlier WRITEs. */
	smp_store_release(word, value);
	return SOFTIB_RESP_OK;
}
