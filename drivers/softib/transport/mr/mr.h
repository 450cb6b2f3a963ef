/* SPDX-License-Identifier: GPL-2.0 */
/* Keys, and the one way from a key and a range to memory. */
#ifndef SOFTIB_MR_MR_H
#define SOFTIB_MR_MR_H

#include <linux/string.h>
#include <linux/uio.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>
#include <rdma/softib-abi.h>

#include "transport/diag/qp_error.h"
#include "transport/limits.h"
#include "wire/headers.h"
#include "wire/copy.h"

/* Takes a kernel address as it is. No region has this key. */
#define SOFTIB_DMA_KEY		0x100

/* Pages are no smaller than the MTU, so a scatter entry touches two at most. */
#define SOFTIB_MIN_PAGE_SHIFT	12
#define SOFTIB_MAX_SPANS	(2 * SOFTIB_MAX_SGE)

struct softib_pd {
	bool privileged;	/* a kernel user's, who may use the DMA key */
};

/* Rights that older kernels have no name for. */
#define SOFTIB_ACCESS_FLUSH_GLOBAL	BIT(8)
#define SOFTIB_ACCESS_FLUSH_PERSISTENT	BIT(9)
#define SOFTIB_ACCESS_REMOTE		(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
					 IB_ACCESS_REMOTE_ATOMIC)

enum softib_mr_kind {
	SOFTIB_MR_USER,
	SOFTIB_MR_FAST_REG,	/* registered by a work request */
	SOFTIB_MW_TYPE_1,
	SOFTIB_MW_TYPE_2,
};

/* What a fast registration will take. The engine reads it only then. */
struct softib_page_list {
	u32 count;
	u32 first_offset;
	u8 page_shift;
	void **pages;
};

/* What a key names: a memory region, or a window on one. */
struct softib_mr {
	const struct softib_pd *pd;
	u32 key;
	u32 access;		/* enum ib_access_flags */
	u64 iova;
	u64 length;
	u64 first_offset;	/* of @iova in @pages */
	u8 page_shift;
	u8 kind;		/* enum softib_mr_kind */
	bool is_free;		/* not registered, or not bound */
	void **pages;

	u32 num_mw;				/* that are bound to it */
	u32 qpn;				/* that a window of type 2 serves */
	struct softib_mr *parent;		/* of a bound window */
	const struct softib_page_list *staged;	/* of a fast region */
};

/* Who shows which key, and for what. */
struct softib_mr_access {
	const struct softib_pd *pd;
	u32 qpn;
	u32 key;
	u32 access;
};

struct softib_mr_table {
	struct xarray by_index;
	const struct softib_mr *recent;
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

void softib_mr_table_init(struct softib_mr_table *table);
/* Gives @mr a key, and publishes it. May sleep; needs no ownership. */
int softib_mr_table_add(struct softib_mr_table *table, struct softib_mr *mr);
void softib_mr_table_remove(struct softib_mr_table *table, const struct softib_mr *mr);

/* What has the index of @key, whatever its low byte, if it lies in @pd. */
struct softib_mr *softib_mr_table_find(struct softib_mr_table *table, const struct softib_pd *pd,
				       u32 key);

/* True if @req holds for all of the range. */
bool softib_check_key(struct softib_mr_table *table, const struct softib_mr_access *req, u64 iova,
		      u32 len);

/* Why @req does not hold. It is a copy, so that callers keep theirs in registers. */
struct softib_qp_error softib_key_error(struct softib_mr_table *table, struct softib_mr_access req,
					u64 iova, u32 len);
/* Why softib_map_sges() fails with these arguments. */
struct softib_qp_error softib_sge_error(struct softib_mr_table *table,
					const struct softib_sge_list *list, u32 offset, u32 len,
					u32 access, struct softib_spans *spans);
/* These two check as softib_check_key() does, and fill @spans. @len is at most the MTU plus 8. */
bool softib_map_rkey(struct softib_mr_table *table, const struct softib_mr_access *req, u64 iova,
		     u32 len, struct softib_spans *spans);
bool softib_map_sges(struct softib_mr_table *table, const struct softib_sge_list *list, u32 offset,
		     u32 len, u32 access, struct softib_spans *spans);

/* @req has the new key and rights of the window, or of the fast region. */
bool softib_bind_mw(struct softib_mr_table *table, const struct softib_mr_access *req, u32 mr_key,
		    u64 iova, u64 length);
bool softib_fast_reg_mr(struct softib_mr_table *table, const struct softib_mr_access *req, u64 iova,
			u64 length);
bool softib_invalidate_key(struct softib_mr_table *table, const struct softib_mr_access *req,
			   bool by_peer);
void softib_mr_set_free(struct softib_mr *mr);

struct softib_scatter {
	struct softib_spans to;
	u8 bounce[SOFTIB_MTU];	/* for a payload that overlaps @to */
};

/* The start of an aligned word whose rest comes in the next packet of a WRITE. */
struct softib_partial_word {
	u8 bytes[SOFTIB_WORD - 1];
	u8 len;
};

/* Fills all of @scatter->to with the @len bytes of @from. */
void softib_scatter(struct softib_scatter *scatter, const struct kvec *from, u32 len);
/*
 * As softib_scatter(), for a packet of a WRITE. @scatter->to starts with room for @partial. Unless
 * the packet @is_last, bytes that end it in the middle of a word are left in @partial.
 */
void softib_scatter_write(struct softib_scatter *scatter, const struct kvec *from, u32 len,
			  struct softib_partial_word *partial, bool is_last);

/* A key's low byte is left to its user, as InfiniBand has it. */
static inline u32 softib_key_index(u32 key)
{
	return key >> 8;
}

static inline bool softib_mr_contains(const struct softib_mr *mr, u64 iova, u64 len)
{
	return iova >= mr->iova && len <= mr->length && iova - mr->iova <= mr->length - len;
}

static inline u64 softib_sge_total(const struct softib_sge *sge, u32 count)
{
	u64 total = 0;

	while (count--)
		total += sge++->length;
	return total;
}

/* Most lists have one entry, which needs no call. Only the copy may be read afterwards. */
static inline void softib_sge_copy(struct softib_sge *to, const struct softib_sge *from, u32 count)
{
	if (count == 1)
		*to = *from;
	else
		memcpy(to, from, count * sizeof(*to));
	barrier();
}

#endif
