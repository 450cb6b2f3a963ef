/* SPDX-License-Identifier: GPL-2.0 */
/* Keys, and the one way from a key and a range to memory. */
#ifndef SOFTIB_TRANSPORT_MEMORY_H
#define SOFTIB_TRANSPORT_MEMORY_H

#include <linux/uio.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>
#include <rdma/softib-abi.h>

#include "transport/limits.h"

/* Takes a kernel address as it is. No region has this key. */
#define SOFTIB_DMA_KEY		0x100

/* Pages are no smaller than the MTU, so a scatter entry touches two at most. */
#define SOFTIB_MIN_PAGE_SHIFT	12
#define SOFTIB_MAX_SPANS	(2 * SOFTIB_MAX_SGE)

struct softib_pd {
	bool privileged;	/* a kernel user's, who may use the DMA key */
};

struct softib_region {
	const struct softib_pd *pd;
	u32 key;
	u32 access;		/* enum ib_access_flags */
	u64 iova;
	u64 length;
	u32 first_offset;	/* of @iova in the first page */
	u8 page_shift;
	void **pages;
};

struct softib_keys {
	struct xarray regions;
	const struct softib_region *recent;
};

/* The memory of one packet's payload. It is borrowed until the pass ends. */
struct softib_spans {
	u32 count;
	struct kvec span[SOFTIB_MAX_SPANS];
};

/* A scatter list, checked for nothing but its size. */
struct softib_sge_list {
	const struct softib_pd *pd;
	const struct softib_sge *sge;
	u32 count;
};

void softib_keys_init(struct softib_keys *keys);
/* Gives @region a key, and publishes it. May sleep; needs no ownership. */
int softib_keys_add(struct softib_keys *keys, struct softib_region *region);
void softib_keys_remove(struct softib_keys *keys, const struct softib_region *region);

/* The region of @key, if it lies in @pd, holds the range and grants @access. */
const struct softib_region *softib_keys_check(struct softib_keys *keys,
					      const struct softib_pd *pd,
					      u32 key, u64 iova, u32 len, u32 access);

/* These two check likewise, and fill @spans. @len is at most the MTU. */
bool softib_map_remote(struct softib_keys *keys, const struct softib_pd *pd,
		       u32 key, u64 iova, u32 len, u32 access,
		       struct softib_spans *spans);
bool softib_map_local(struct softib_keys *keys, const struct softib_sge_list *list,
		      u32 offset, u32 len, u32 access, struct softib_spans *spans);

/* Fills all of @to. The last byte becomes visible last. */
void softib_spans_fill(const struct softib_spans *to, const struct kvec *from);

static inline u64 softib_sge_total(const struct softib_sge *sge, u32 count)
{
	u64 total = 0;

	while (count--)
		total += sge++->length;
	return total;
}

#endif
