/* SPDX-License-Identifier: GPL-2.0 */
/* What each opcode of a send ring does. */
#ifndef SOFTIB_QUEUE_WR_OPCODE_H
#define SOFTIB_QUEUE_WR_OPCODE_H

#include <rdma/softib-abi.h>

#include "wire/opcode.h"

/* For kernel users only. The values are those of enum ib_wr_opcode. */
#define SOFTIB_WR_MASKED_COMPARE_SWAP	12
#define SOFTIB_WR_MASKED_FETCH_ADD	13
#define SOFTIB_WR_REG_MR		32	/* laid out as BIND_MW is */

enum softib_wr_traits {
	SOFTIB_WQE_GATHERS	= BIT(0),	/* its list or inline data is the payload */
	SOFTIB_WQE_SCATTERS	= BIT(1),	/* its list takes the answer */
	SOFTIB_WQE_CONSUMES_RECV	= BIT(2),	/* a receive at the other end */
	SOFTIB_WQE_RD_ATOMIC	= BIT(3),	/* counts as a READ does */
	SOFTIB_WQE_ATOMIC	= BIT(4),
	SOFTIB_WQE_MASKED	= BIT(5),	/* masks follow its one scatter entry */
	SOFTIB_WQE_LOCAL	= BIT(6),	/* sends nothing */
	SOFTIB_WQE_PRIVILEGED	= BIT(7),
};

struct softib_wr_opcode_info {
	u8 services;		/* softib_service_bit() of each; none if it does not exist */
	u8 traits;
	u8 completion;
	/* By the packet's place: 1 if it is the first, plus 2 if it is the last. */
	u8 operations[4];
};

extern const struct softib_wr_opcode_info softib_wr_opcodes[256];

#define softib_service_bit(service)	BIT((service) >> 5)

static inline bool softib_wr_is(u8 opcode, enum softib_wr_traits trait)
{
	return softib_wr_opcodes[opcode].traits & trait;
}

#endif
