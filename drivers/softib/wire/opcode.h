/* SPDX-License-Identifier: GPL-2.0 */
/* BTH opcodes, and the traits that describe the packets of each. */
#ifndef SOFTIB_WIRE_OPCODE_H
#define SOFTIB_WIRE_OPCODE_H

#include <linux/bits.h>
#include <linux/types.h>

/* An opcode is a transport service in its top three bits, plus an operation. */
enum softib_service {
	SOFTIB_RC	= 0x00,
	SOFTIB_UC	= 0x20,
	SOFTIB_UD	= 0x60,
	SOFTIB_CNP	= 0x80,
	SOFTIB_XRC	= 0xa0,
	/* The manufacturer-specific opcodes, which softib uses to extend RC. */
	SOFTIB_VENDOR	= 0xe0,
};

#define SOFTIB_OPCODE_SERVICE	GENMASK(7, 5)
#define SOFTIB_OPCODE_OPERATION	GENMASK(4, 0)

enum softib_operation {
	SOFTIB_SEND_FIRST		= 0x00,
	SOFTIB_SEND_MIDDLE		= 0x01,
	SOFTIB_SEND_LAST		= 0x02,
	SOFTIB_SEND_LAST_IMM		= 0x03,
	SOFTIB_SEND_ONLY		= 0x04,
	SOFTIB_SEND_ONLY_IMM		= 0x05,
	SOFTIB_WRITE_FIRST		= 0x06,
	SOFTIB_WRITE_MIDDLE		= 0x07,
	SOFTIB_WRITE_LAST		= 0x08,
	SOFTIB_WRITE_LAST_IMM		= 0x09,
	SOFTIB_WRITE_ONLY		= 0x0a,
	SOFTIB_WRITE_ONLY_IMM		= 0x0b,
	SOFTIB_READ_REQUEST		= 0x0c,
	SOFTIB_READ_RESPONSE_FIRST	= 0x0d,
	SOFTIB_READ_RESPONSE_MIDDLE	= 0x0e,
	SOFTIB_READ_RESPONSE_LAST	= 0x0f,
	SOFTIB_READ_RESPONSE_ONLY	= 0x10,
	SOFTIB_ACKNOWLEDGE		= 0x11,
	SOFTIB_ATOMIC_ACKNOWLEDGE	= 0x12,
	SOFTIB_COMPARE_SWAP		= 0x13,
	SOFTIB_FETCH_ADD		= 0x14,
	SOFTIB_SEND_LAST_INVALIDATE	= 0x16,
	SOFTIB_SEND_ONLY_INVALIDATE	= 0x17,
	SOFTIB_FLUSH			= 0x1c,
	SOFTIB_ATOMIC_WRITE		= 0x1d,
	SOFTIB_VERIFY			= 0x1e,	/* only in SOFTIB_VENDOR */
};

#define SOFTIB_OPCODE_CNP	0x80
#define SOFTIB_OPCODE_ROCE_CNP	0x81

/* The extension headers, in the order in which they follow the BTH. */
enum softib_extension {
	SOFTIB_XRCETH,
	SOFTIB_DETH,
	SOFTIB_FETH,
	SOFTIB_RETH,
	SOFTIB_ATOMIC_ETH,
	SOFTIB_ATOMIC_MASKS,
	SOFTIB_VERIFY_ETH,
	SOFTIB_AETH,
	SOFTIB_ATOMIC_ACK_ETH,
	SOFTIB_IMMDT,
	SOFTIB_IETH,
	SOFTIB_CNP_FILLER,
	SOFTIB_EXTENSIONS
};

/* The low bits of an opcode's traits name its extension headers. */
#define SOFTIB_OP_EXTENSIONS	GENMASK(SOFTIB_EXTENSIONS - 1, 0)
#define SOFTIB_OP_PAYLOAD	BIT(16)
#define SOFTIB_OP_FIRST		BIT(17)
#define SOFTIB_OP_LAST		BIT(18)
#define SOFTIB_OP_RESPONSE	BIT(19)
#define SOFTIB_OP_SEND		BIT(20)
#define SOFTIB_OP_WRITE		BIT(21)
#define SOFTIB_OP_READ		BIT(22)
#define SOFTIB_OP_RD_ATOMIC	BIT(23)	/* a request that needs a response, not just an ACK */
#define SOFTIB_OP_MESSAGE	(SOFTIB_OP_SEND | SOFTIB_OP_WRITE)
#define SOFTIB_OP_ONLY		(SOFTIB_OP_FIRST | SOFTIB_OP_LAST)

/* The SOFTIB_OP_* traits of each opcode; zero for an opcode that is not supported. */
extern const u32 softib_opcode_traits[256];

static inline u8 softib_opcode_service(u8 opcode)
{
	return opcode >= SOFTIB_VENDOR ? (u8)SOFTIB_RC : opcode & SOFTIB_OPCODE_SERVICE;
}

#endif
