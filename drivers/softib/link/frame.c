// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>

#include "link/cable/frame.h"
#include "wire/crc32.h"

static const u16 header_len[SOFTIB_FRAME_TYPES] = {
	[SOFTIB_FRAME_HELLO]	= sizeof(struct softib_hello),
	[SOFTIB_FRAME_GOODBYE]	= sizeof(struct softib_frame_header),
	[SOFTIB_FRAME_STATUS]	= sizeof(struct softib_status),
	[SOFTIB_FRAME_DATA]	= sizeof(struct softib_data),
	[SOFTIB_FRAME_DROPS]	= sizeof(struct softib_drops),
};

static __be32 header_check(const struct softib_frame *frame, u8 type)
{
	const u32 start = offsetof(struct softib_frame_header, magic);

	return cpu_to_be32(~softib_crc32(~0U, frame->data + start,
					 header_len[type] - start));
}

void softib_frame_seal(struct softib_frame *frame, enum softib_frame_type type,
		       u16 flags, u32 session)
{
	struct softib_frame_header *header = softib_frame_header(frame);

	header->magic = cpu_to_be16(SOFTIB_CABLE_MAGIC);
	header->version = SOFTIB_CABLE_VERSION;
	header->type = type;
	header->length = cpu_to_be16(frame->len);
	header->flags = cpu_to_be16(flags);
	header->session = cpu_to_be32(session);
	header->check = header_check(frame, type);
}

u32 softib_frame_channel(const struct softib_frame *frame)
{
	const struct softib_frame_header *header = softib_frame_header(frame);

	if (frame->len >= sizeof(*header) && header->type == SOFTIB_FRAME_HELLO)
		return SOFTIB_EVERY_CHANNEL;
	return frame->len < sizeof(*header) ? U32_MAX : be32_to_cpu(header->session);
}

static bool refuse(enum softib_counter *reason, enum softib_counter why)
{
	*reason = why;
	return false;
}

static bool data_is_sound(const struct softib_frame *frame)
{
	const struct softib_data *data = softib_frame_data(frame);

	return data->credit_vl < SOFTIB_DATA_VLS &&
	       be16_to_cpu(data->continued) <= frame->len - sizeof(*data);
}

bool softib_frame_check(struct softib_frame *frame, enum softib_counter *reason)
{
	const struct softib_frame_header *header = softib_frame_header(frame);
	u32 length;

	if (frame->len < sizeof(*header))
		return refuse(reason, SOFTIB_DROP_FRAME_TRUNCATED);
	if (be16_to_cpu(header->magic) != SOFTIB_CABLE_MAGIC)
		return refuse(reason, SOFTIB_DROP_FRAME_FOREIGN);
	if (header->version != SOFTIB_CABLE_VERSION)
		return refuse(reason, SOFTIB_DROP_FRAME_VERSION);
	if (header->type >= SOFTIB_FRAME_TYPES)
		return refuse(reason, SOFTIB_DROP_FRAME_CORRUPT);

	length = be16_to_cpu(header->length);
	if (length > frame->len || length < header_len[header->type])
		return refuse(reason, SOFTIB_DROP_FRAME_TRUNCATED);
	frame->len = length;
	if (header->check != header_check(frame, header->type) ||
	    (header->type == SOFTIB_FRAME_DATA && !data_is_sound(frame)))
		return refuse(reason, SOFTIB_DROP_FRAME_CORRUPT);
	return true;
}
