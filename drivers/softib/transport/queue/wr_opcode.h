/* SPDX-License-Identifier: GPL-2.0 */
/* The properties of each send WQE opcode. */
#ifndef SOFTIB_QUEUE_WR_OPCODE_H
#define SOFTIB_QUEUE_WR_OPCODE_H

#include <rdma/softib-abi.h>

#include "wire/opcode.h"

/* For kernel users only. The values are those of enum ib_wr_opcode. */
#define SOFTIB_WR_MASKED_COMPARE_SWAP	12
#define SOFTIB_WR_MASKED_FETCH_ADD	13
#define SOFTIB_WR_REG_MR		32	/* has the WQE layout of SOFTIB_WR_BIND_MW */

enum softib_wr_traits {
	SOFTIB_WQE_GATHERS	= BIT(0),	/* its SGEs or inline data are the payload */
	SOFTIB_WQE_SCATTERS	= BIT(1),	/* its SGEs receive the response */
	SOFTIB_WQE_CONSUMES_RECV	= BIT(2),	/* consumes a receive WQE at the peer */
	SOFTIB_WQE_RD_ATOMIC	= BIT(3),	/* counts against max_rd_atomic */
	SOFTIB_WQE_ATOMIC	= BIT(4),
	SOFTIB_WQE_MASKED	= BIT(5),	/* masks follow its single SGE */
	SOFTIB_WQE_LOCAL	= BIT(6),	/* sends no packet */
	SOFTIB_WQE_PRIVILEGED	= BIT(7),
};

/* The index in @operations for a message of one packet. */
#define SOFTIB_ONLY_PACKET	3

struct softib_wr_opcode_info {
	u8 services;		/* mask of softib_service_bit(); zero for an unknown opcode */
	u8 traits;
	u8 completion;
	/* BTH opcodes without the service bits, indexed by is_first + 2 * is_last. */
	u8 operations[4];
};

extern const struct softib_wr_opcode_info softib_wr_opcodes[256];

#define softib_service_bit(service)	BIT((service) >> 5)

static inline bool softib_wr_is(u8 opcode, enum softib_wr_traits trait)
{
	return softib_wr_opcodes[opcode].traits & trait;
}

#endif
