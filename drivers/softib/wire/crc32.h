/* SPDX-License-Identifier: GPL-2.0 */
/* CRC-32, for the ICRC and for the headers of a cable's frames. */
#ifndef SOFTIB_WIRE_CRC32_H
#define SOFTIB_WIRE_CRC32_H

#include <linux/types.h>

/* Continues Ethernet's reflected CRC-32 over @data. Neither @crc nor the result is complemented. */
u32 softib_crc32(u32 crc, const void *data, u32 len);
/* Copies as softib_load_bytes() does, and continues @crc over the copy. */
u32 softib_crc32_copy(u32 crc, void *to, const void *from, u32 len);
/* Like softib_crc32(), for a CPU without CRC instructions. @len must be at least 40. */
u32 softib_crc32_fold(u32 crc, const void *data, u32 len);

#endif
