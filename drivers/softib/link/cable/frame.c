// SPDX-License-Identifier: GPL-2.0
/* The header that all of a cable's frames share, and the checks of a received frame. */
#include <linux/bitfield.h>
#include <linux/build_bug.h>
#include <linux/string.h>

#include "link/cable/frame.h"

/* With its tag and padding, and also in other versions of the protocol. */
#define MAX_HELLO_LEN	128

static_assert(sizeof(struct softib_frame_header) <= SOFTIB_CHANNEL_BYTES);
static_assert(sizeof(struct softib_data) + SOFTIB_MAX_FRAGMENTS * SOFTIB_FRAGMENT_LEN >=
	      SOFTIB_MAX_FRAME, "the longest frame must fit into its fragments");
static_assert(sizeof(struct softib_status) + SOFTIB_MAX_UNACKED / 8 + SOFTIB_TAG_LEN <=
	      SOFTIB_BASE_MTU, "a status must cross any path");

static const u16 header_lengths[SOFTIB_FRAME_TYPES] = {
	[SOFTIB_FRAME_HELLO] = sizeof(struct softib_hello),
	[SOFTIB_FRAME_GOODBYE] = sizeof(struct softib_frame_header),
	[SOFTIB_FRAME_STATUS] = sizeof(struct softib_status),
	[SOFTIB_FRAME_DATA] = sizeof(struct softib_data),
	[SOFTIB_FRAME_DROPS] = sizeof(struct softib_drops),
	[SOFTIB_FRAME_MTU_PROBE] = sizeof(struct softib_mtu_probe),
};

/* The CRC of a status also covers its bitmap. */
static __be32 header_crc(const struct softib_frame *frame, u8 type)
{
	const u32 start = offsetof(struct softib_frame_header, magic);
	u32 end = type == SOFTIB_FRAME_STATUS ? frame->len : header_lengths[type];

	return cpu_to_be32(~softib_crc32(~0U, frame->data + start, end - start));
}

void softib_frame_finalize(struct softib_frame *frame, enum softib_frame_type type, u16 flags,
			   u32 session)
{
	struct softib_frame_header *header = softib_frame_header(frame);

	header->magic = cpu_to_be16(SOFTIB_CABLE_MAGIC);
	header->version = SOFTIB_CABLE_VERSION;
	header->type = type;
	header->length = cpu_to_be16(frame->len);
	header->flags = cpu_to_be16(flags);
	header->session = cpu_to_be32(session);
	header->check = header_crc(frame, type);
}

static __le64 tag_of(const struct softib_frame *frame, const siphash_key_t *key)
{
	return cpu_to_le64(siphash(frame->data, frame->len, key));
}

void softib_frame_sign(struct softib_frame *frame, const siphash_key_t *key)
{
	__le64 tag = tag_of(frame, key);

	memcpy(frame->data + frame->len, &tag, SOFTIB_TAG_LEN);
	frame->len += SOFTIB_TAG_LEN;
}

u32 softib_frame_channel(const struct softib_frame *frame)
{
	const struct softib_frame_header *header = softib_frame_header(frame);

	if (frame->len < sizeof(*header))
		return U32_MAX;
	if (header->type != SOFTIB_FRAME_HELLO && header->session)
		return be32_to_cpu(header->session);
	/* Every cable on the carrier checks such a frame, so it must not be long. */
	return frame->len <= MAX_HELLO_LEN ? SOFTIB_EVERY_CHANNEL : U32_MAX;
}

static bool fail(enum softib_counter *reason, enum softib_counter why)
{
	*reason = why;
	return false;
}

static bool data_is_valid(const struct softib_frame *frame)
{
	const struct softib_data *data = softib_frame_data(frame);
	u32 count = FIELD_GET(SOFTIB_FRAGMENT_COUNT, data->fragment);
	u32 index = FIELD_GET(SOFTIB_FRAGMENT_INDEX, data->fragment);
	u32 len = frame->len - sizeof(*data);

	if (data->credit_vl >= SOFTIB_DATA_VLS)
		return false;
	if (likely(!data->fragment))
		return be16_to_cpu(data->continued) <= len;
	/* Only the last fragment may be short, so a reassembled frame has no holes. */
	return index < count && count <= SOFTIB_MAX_FRAGMENTS &&
	       (index + 1 == count ? len <= SOFTIB_FRAGMENT_LEN : len == SOFTIB_FRAGMENT_LEN);
}

/* @spare is the number of bytes that arrived after the frame's length. */
static bool is_authentic(const struct softib_frame *frame, u32 spare, const siphash_key_t *key)
{
	bool is_keyed = softib_frame_flags(frame) & SOFTIB_FRAME_KEYED;
	__le64 tag;

	if (!key)
		return !is_keyed;
	if (!is_keyed || spare < SOFTIB_TAG_LEN)
		return false;
	memcpy(&tag, frame->data + frame->len, SOFTIB_TAG_LEN);
	return tag == tag_of(frame, key);
}

bool softib_frame_check(struct softib_frame *frame, const siphash_key_t *key,
			enum softib_counter *reason)
{
	const struct softib_frame_header *header = softib_frame_header(frame);
	u32 length, arrived = frame->len;

	if (arrived < sizeof(*header))
		return fail(reason, SOFTIB_DROP_FRAME_TRUNCATED);
	if (be16_to_cpu(header->magic) != SOFTIB_CABLE_MAGIC)
		return fail(reason, SOFTIB_DROP_FRAME_FOREIGN);
	if (header->version != SOFTIB_CABLE_VERSION)
		return fail(reason, SOFTIB_DROP_FRAME_VERSION);
	if (header->type >= SOFTIB_FRAME_TYPES)
		return fail(reason, SOFTIB_DROP_FRAME_CORRUPT);

	length = be16_to_cpu(header->length);
	if (length > arrived || length < header_lengths[header->type])
		return fail(reason, SOFTIB_DROP_FRAME_TRUNCATED);
	frame->len = length;
	if (header->check != header_crc(frame, header->type) ||
	    (header->type == SOFTIB_FRAME_DATA && !data_is_valid(frame)))
		return fail(reason, SOFTIB_DROP_FRAME_CORRUPT);
	return is_authentic(frame, arrived - length, key) || fail(reason, SOFTIB_DROP_FRAME_KEY);
}
