// SPDX-License-Identifier: GPL-2.0
/*
 * Selects the fastest CRC-32 that the kernel and the CPU offer. In kernels whose crc32_le() uses a
 * table, carry-less multiplication is available only through the crypto API.
 */
#include <crypto/hash.h>
#include <linux/crc32.h>

#include "compat.h"
#include "wire/crc32.h"

/* Below this, entering an FPU section costs more than it saves. */
#define ACCELERATE_FROM	256

static struct crypto_shash *accelerator;

void softib_crc32_init(void)
{
	struct crypto_shash *tfm;

	if (softib_crc32_le_is_fast())
		return;
	tfm = crypto_alloc_shash("crc32", 0, 0);
	if (IS_ERR(tfm))
		return;
	/* The state must be the bare CRC, to be seeded. crc32-generic is no faster than a table. */
	if (crypto_shash_descsize(tfm) == sizeof(u32) &&
	    strcmp(crypto_shash_driver_name(tfm), "crc32-generic"))
		accelerator = tfm;
	else
		crypto_free_shash(tfm);
}

void softib_crc32_exit(void)
{
	if (accelerator)
		crypto_free_shash(accelerator);
}

static u32 accelerated_crc32(u32 crc, const void *data, u32 len)
{
	SHASH_DESC_ON_STACK(desc, accelerator);
	u32 *state = shash_desc_ctx(desc);

	desc->tfm = accelerator;
	*state = crc;
	if (crypto_shash_update(desc, data, len))
		return crc32_le(crc, data, len);
	return *state;
}

u32 softib_crc32(u32 crc, const void *data, u32 len)
{
	if (len < ACCELERATE_FROM)
		return crc32_le(crc, data, len);
	if (softib_cpu_lacks_crc32())
		return softib_crc32_fold(crc, data, len);
	if (accelerator)
		return accelerated_crc32(crc, data, len);
	return crc32_le(crc, data, len);
}
