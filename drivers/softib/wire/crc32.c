// SPDX-License-Identifier: GPL-2.0
/* Selects the fastest CRC-32 for a length, out of softib's two and the kernel's. */
#include <linux/crc32.h>

#include "compat.h"
#include "wire/copy.h"
#include "wire/crc32.h"

/* Below this, folding by shifts is no faster than a table. */
#define FOLD_FROM	256

u32 softib_crc32(u32 crc, const void *data, u32 len)
{
	if (softib_crc32_le_is_fast())
		return crc32_le(crc, data, len);
	if (len >= SOFTIB_VECTOR_CRC_FROM && softib_vector_unit &&
	    softib_vector_crc32(&crc, NULL, data, len))
		return crc;
	return len < FOLD_FROM ? crc32_le(crc, data, len) : softib_crc32_fold(crc, data, len);
}

u32 softib_crc32_copy(u32 crc, void *to, const void *from, u32 len)
{
	u32 head = -(uintptr_t)from % SOFTIB_WORD;

	if (softib_vector_unit && len >= head + SOFTIB_VECTOR_CRC_FROM) {
		if (head) {
			memcpy(to, from, head);
			crc = crc32_le(crc, to, head);
		}
		to += head;
		from += head;
		len -= head;
		if (softib_vector_crc32(&crc, to, from, len))
			return crc;
	}
	softib_load_bytes(to, from, len);
	return softib_crc32(crc, to, len);
}
