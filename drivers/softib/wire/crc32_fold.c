// SPDX-License-Identifier: GPL-2.0
/*
 * CRC-32 by shifts and XORs, for CPUs without carry-less multiplication.
 *
 * x^300 + x^155 + x^117 + x^89 + 1 is a multiple of CRC-32's polynomial (Sam Russell, "Chorba: A
 * novel CRC32 implementation"). So the CRC is unchanged if a set bit is cleared and the bits 145,
 * 183, 211 and 300 places after it are flipped. Only the last few words need a table.
 */
#include <linux/crc32.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "wire/crc32.h"

#define REACH		5	/* the 64-bit words that 300 bits span */
#define REACH_BYTES	(REACH * sizeof(u64))

/* Folds the word at @at into later ones. @flips holds the pending XORs for it and the next four. */
static __always_inline void fold_word(u64 *flips, const u8 *at)
{
	__le64 stored;
	u64 word;

	memcpy(&stored, at, sizeof(stored));
	word = le64_to_cpu(stored) ^ flips[0];
	flips[0] = flips[1];
	flips[1] = flips[2] ^ word << 17 ^ word << 55;
	flips[2] = flips[3] ^ word >> 47 ^ word >> 9 ^ word << 19;
	flips[3] = flips[4] ^ word >> 45 ^ word << 44;
	flips[4] = word >> 20;
}

u32 softib_crc32_fold(u32 crc, const void *data, u32 len)
{
	u64 flips[REACH] = { crc };
	__le64 rest[2 * REACH];

	for (; len >= sizeof(rest); len -= REACH_BYTES, data += REACH_BYTES) {
		fold_word(flips, data);
		fold_word(flips, data + 8);
		fold_word(flips, data + 16);
		fold_word(flips, data + 24);
		fold_word(flips, data + 32);
	}
	memcpy(rest, data, len);
	rest[0] ^= cpu_to_le64(flips[0]);
	rest[1] ^= cpu_to_le64(flips[1]);
	rest[2] ^= cpu_to_le64(flips[2]);
	rest[3] ^= cpu_to_le64(flips[3]);
	rest[4] ^= cpu_to_le64(flips[4]);
	return crc32_le(0, (u8 *)rest, len);
}
