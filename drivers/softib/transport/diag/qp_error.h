/* SPDX-License-Identifier: GPL-2.0 */
/* Why a QP has failed, in more detail than a completion's status can give. */
#ifndef SOFTIB_DIAG_QP_ERROR_H
#define SOFTIB_DIAG_QP_ERROR_H

#include <linux/kernel.h>

#define SOFTIB_CAUSE_TEXT	256

#define SOFTIB_FOR_EACH_CAUSE(X)			\
	X(KEY_UNKNOWN,		key_unknown)		\
	X(KEY_VACANT,		key_vacant)		\
	X(KEY_DOMAIN,		key_domain)		\
	X(KEY_RIGHT,		key_right)		\
	X(KEY_WINDOW,		key_window)		\
	X(KEY_UNMAPPED,		key_unmapped)		\
	X(KEY_RANGE,		key_range)		\
	X(QP_RIGHT,		qp_right)		\
	X(MISALIGNED,		misaligned)		\
	X(TOO_MANY_READS,	too_many_reads)		\
	X(BAD_PACKET,		bad_packet)		\
	X(BAD_RENDEZVOUS,	bad_rendezvous)		\
	X(NO_SRQ,		no_srq)			\
	X(INVALIDATE,		invalidate)		\
	X(RECEIVE_SHORT,	receive_short)		\
	X(MALFORMED,		malformed)		\
	X(LENGTH,		length)			\
	X(BINDING,		binding)		\
	X(RETRIES,		retries)		\
	X(RNR_RETRIES,		rnr_retries)		\
	X(REMOTE_ACCESS,	remote_access)		\
	X(REMOTE_INVALID,	remote_invalid)		\
	X(REMOTE_OPERATION,	remote_operation)	\
	X(BAD_RESPONSE,		bad_response)		\
	X(CQ_OVERRUN,		cq_overrun)		\
	X(DEREGISTERED,		deregistered)		\
	X(FAULT,		fault)			\
	X(MODIFIED,		modified)

#define SOFTIB_CAUSE_ID(id, name)	SOFTIB_CAUSE_##id,

enum softib_cause {
	SOFTIB_CAUSE_NONE,
	SOFTIB_FOR_EACH_CAUSE(SOFTIB_CAUSE_ID)
	SOFTIB_CAUSES
};

enum softib_err_source {
	SOFTIB_ERR_IN_QP,
	SOFTIB_ERR_IN_SEND_WQE,
	SOFTIB_ERR_IN_RECV_WQE,
	SOFTIB_ERR_IN_PEER_REQUEST,
};

/* Each @kind uses only the fields that softib_qp_error_describe() prints for it. */
struct softib_qp_error {
	u8 kind;		/* enum softib_cause */
	u8 source;		/* enum softib_err_source */
	u8 status;		/* status that the WQE is to complete with */
	u8 syndrome;		/* AETH syndrome to send; zero (SOFTIB_ACK) on success */
	u16 access;
	u32 key;
	u32 length;
	u64 wr_id;
	u64 iova;
	u64 base;		/* start address of the MR or MW */
	u64 limit;		/* length of the MR or MW, or another limit that was exceeded */
};

extern const char *const softib_cause_names[SOFTIB_CAUSES];

void softib_qp_error_describe(const struct softib_qp_error *err, char text[SOFTIB_CAUSE_TEXT]);

#endif
