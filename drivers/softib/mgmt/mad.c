// SPDX-License-Identifier: GPL-2.0
/* Reads and writes the bit fields of MAD attributes, and prepares the packet of an SMP. */
#include "mgmt/mad.h"

static u32 field_offset(u32 field)
{
	return field >> 8;
}

static u32 field_width(u32 field)
{
	return field & 0xff;
}

u64 softib_field_get(const u8 *data, u32 field)
{
	u32 end = field_offset(field) + field_width(field);
	u64 value = 0;

	for (u32 bit = field_offset(field); bit < end; bit++)
		value = value << 1 | (data[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

void softib_field_put(u8 *data, u32 field, u64 value)
{
	u32 bit = field_offset(field) + field_width(field);

	for (; bit-- > field_offset(field); value >>= 1) {
		data[bit / 8] &= ~(0x80 >> bit % 8);
		data[bit / 8] |= (value & 1) << (7 - bit % 8);
	}
}

void softib_field_put_saturated(u8 *data, u32 field, u64 value)
{
	softib_field_put(data, field,
			 min(value, U64_MAX >> (64 - field_width(field))));
}

void softib_smp_prepare(struct softib_packet *packet, const struct kvec *span)
{
	*packet = (struct softib_packet){
		.payload = span,
		.spans = 1,
		.payload_len = SOFTIB_MAD_LEN,
		.dlid = SOFTIB_LID_PERMISSIVE,
		.slid = SOFTIB_LID_PERMISSIVE,
		.vl = SOFTIB_VL15,
		.opcode = SOFTIB_UD | SOFTIB_SEND_ONLY,
		.pkey = SOFTIB_PKEY_DEFAULT,
	};
}
