/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_SIPHASH_H
#define SHIM_LINUX_SIPHASH_H

#include <linux/types.h>

typedef struct {
	u64 key[2];
} siphash_key_t;

/* Depends on every bit of the key and the data, but is not SipHash and protects nothing. */
u64 siphash(const void *data, size_t len, const siphash_key_t *key);

#endif
