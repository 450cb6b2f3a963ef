/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that change what a key names. Each does all, or nothing. */
#ifndef SOFTIB_TRANSPORT_BINDING_H
#define SOFTIB_TRANSPORT_BINDING_H

#include "transport/mr/mr.h"

/* @claim has the new key and rights of the window, or of the fast region. */
bool softib_bind_window(struct softib_keys *keys, const struct softib_claim *claim,
			u32 region_key, u64 iova, u64 length);
bool softib_register_fast(struct softib_keys *keys, const struct softib_claim *claim,
			  u64 iova, u64 length);
bool softib_invalidate(struct softib_keys *keys, const struct softib_claim *claim,
		       bool by_peer);
void softib_vacate(struct softib_region *region);

#endif
