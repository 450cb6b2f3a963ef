/* SPDX-License-Identifier: GPL-2.0 */
/* MRs, MWs and their keys. Every access to registered memory is checked and mapped here. */
#ifndef SOFTIB_MR_MR_H
#define SOFTIB_MR_MR_H

#include <linux/string.h>
#include <linux/uio.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>
#include <rdma/softib-abi.h>

#include "transport/diag/qp_error.h"
#include "transport/limits.h"
#include "transport/mr/page_table.h"
#include "wire/headers.h"
#include "wire/copy.h"

/* The local DMA L_Key: the SGE's address is a kernel virtual address. No MR has this key. */
#define SOFTIB_DMA_KEY		0x100

/* Pages are no smaller than the MTU, so one packet touches at most two pages of each SGE. */
#define SOFTIB_MIN_PAGE_SHIFT	12
#define SOFTIB_MAX_SPANS	(2 * SOFTIB_MAX_SGE)
/* The most that is mapped at once: a packet, and the partial word of the packet before it. */
#define SOFTIB_MAX_MAPPED	(SOFTIB_MTU + SOFTIB_WORD)

struct softib_pd {
	bool privileged;	/* a kernel user's PD, which may use SOFTIB_DMA_KEY */
};

/* IB_ACCESS_FLUSH_GLOBAL and IB_ACCESS_FLUSH_PERSISTENT, which older kernels lack. */
#define SOFTIB_ACCESS_FLUSH_GLOBAL	BIT(8)
#define SOFTIB_ACCESS_FLUSH_PERSISTENT	BIT(9)
#define SOFTIB_ACCESS_REMOTE		(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
					 IB_ACCESS_REMOTE_ATOMIC)

enum softib_mr_kind {
	SOFTIB_MR_USER,
	SOFTIB_MR_FAST_REG,	/* registered by IB_WR_REG_MR */
	SOFTIB_MW_TYPE_1,
	SOFTIB_MW_TYPE_2,
};

/* How an MR finds its memory. */
enum softib_mr_layout {
	SOFTIB_LAYOUT_PAGES,		/* pages of one size */
	SOFTIB_LAYOUT_ON_DEMAND,	/* a page table */
	SOFTIB_LAYOUT_EXTENTS,		/* pieces of any size: IB_MR_TYPE_SG_GAPS */
};

struct softib_extent {
	void *base;
	u64 end;		/* the offset in the MR at which the next extent begins */
};

/* What ib_map_mr_sg() has staged. The engine reads it only to execute IB_WR_REG_MR. */
struct softib_page_list {
	u32 count;
	u32 first_offset;
	u8 page_shift;
	union {
		void **pages;
		struct softib_extent *extents;
	};
};

/* A memory region (MR) or a memory window (MW). */
struct softib_mr {
	const struct softib_pd *pd;
	u32 key;
	u32 access;		/* enum ib_access_flags */
	u64 iova;
	u64 length;
	u64 first_offset;	/* of @iova: its offset in @pages, or its address in the process */
	u8 page_shift;
	u8 kind;		/* enum softib_mr_kind */
	bool is_free;		/* the Free state: not registered, or not bound */
	u8 layout;		/* enum softib_mr_layout */
	u32 extent_count;
	union {
		void **pages;
		struct softib_page_table *page_table;
		struct softib_extent *extents;
	};

	u32 num_mw;				/* MWs bound to this MR */
	u32 qpn;				/* the QP that bound a type 2 MW */
	struct softib_mr *parent;		/* the MR of a bound MW */
	const struct softib_page_list *staged;	/* SOFTIB_MR_FAST_REG only */
};

/*
 * An access to check: the PD and QP that it comes through, its key, and the rights that it needs.
 */
struct softib_mr_access {
	const struct softib_pd *pd;
	u32 qpn;
	u32 key;
	u32 access;
};

/* The result of the last lookup of a key. The main engine has one, and each QP in a shard. */
struct softib_mr_cache {
	struct softib_mr_table *table;
	const struct softib_mr *recent;
};

struct softib_mr_table {
	struct xarray by_index;
	struct softib_mr_cache cache;
};

/* An access to on-demand memory, by the addresses of its process. */
struct softib_odp_access {
	struct softib_page_table *table;
	u64 address;
	u32 length;
	u32 room;		/* bytes from @address to the end of the SGE or MR */
	bool is_write;
	bool is_absent;		/* one of its pages is not present */
};

/* The memory of one packet's payload. The pointers are valid only until the pass ends. */
struct softib_spans {
	u32 count;
	struct softib_odp_access odp;	/* the last that was made; if none, its table is NULL */
	struct kvec span[SOFTIB_MAX_SPANS];
};

/* A WQE's SGEs and their PD. @count has been validated, but not the keys or the ranges. */
struct softib_sge_list {
	const struct softib_pd *pd;
	const struct softib_sge *sge;
	u32 count;
};

void softib_mr_table_init(struct softib_mr_table *table);
/* Gives @mr a key, and adds it to the table. May sleep, and does not need the engine lock. */
int softib_mr_table_add(struct softib_mr_table *table, struct softib_mr *mr);
void softib_mr_table_remove(struct softib_mr_table *table, const struct softib_mr *mr);

/* Returns the MR or MW in @pd that has the index of @key, or NULL. Ignores the key's low byte. */
struct softib_mr *softib_mr_table_find(struct softib_mr_table *table, const struct softib_pd *pd,
				       u32 key);

/* True if the key of @req allows that access to the whole range. */
bool softib_check_key(struct softib_mr_cache *cache, const struct softib_mr_access *req, u64 iova,
		      u32 len);

/*
 * Returns why softib_check_key() fails with these arguments. @req is passed by value, so that the
 * callers' fast paths can keep it in registers.
 */
struct softib_qp_error softib_key_error(struct softib_mr_cache *cache, struct softib_mr_access req,
					u64 iova, u32 len);
/* Returns why softib_map_sges() fails with these arguments. */
struct softib_qp_error softib_sge_error(struct softib_mr_cache *cache,
					const struct softib_sge_list *list, u32 offset, u32 len,
					u32 access, struct softib_spans *spans);
/*
 * softib_map_rkey() and softib_map_sges() check as softib_check_key() does, and fill @spans. @len
 * is at most SOFTIB_MAX_MAPPED. If it is zero, no key is checked. They also fail if a page is not
 * present, and @spans->odp then says so.
 */
bool softib_map_rkey(struct softib_mr_cache *cache, const struct softib_mr_access *req, u64 iova,
		     u32 len, struct softib_spans *spans);
bool softib_map_sges(struct softib_mr_cache *cache, const struct softib_sge_list *list, u32 offset,
		     u32 len, u32 access, struct softib_spans *spans);

/* For a bind and a fast registration, @req holds the new key and the rights to grant. */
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

/* The first bytes of an aligned word whose other bytes come in an RDMA WRITE's next packet. */
struct softib_partial_word {
	u8 bytes[SOFTIB_WORD - 1];
	u8 len;
};

/* Fills all of @scatter->to with the @len bytes of @from. */
void softib_scatter(struct softib_scatter *scatter, const struct kvec *from, u32 len);
/*
 * As softib_scatter(), for a packet of an RDMA WRITE. The bytes in @partial are stored first, so
 * @scatter->to must begin at their address. Unless @is_last, trailing bytes that do not fill an
 * aligned word are kept in @partial for the next packet.
 */
void softib_scatter_write(struct softib_scatter *scatter, const struct kvec *from, u32 len,
			  struct softib_partial_word *partial, bool is_last);

/* A key is a 24-bit index and a low byte that the consumer may choose. */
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

/* The list may be in a ring. */
static inline bool softib_sge_has_key(const struct softib_sge *sge, u32 count, u32 lkey)
{
	for (u32 i = 0; i < count; i++) {
		if (READ_ONCE(sge[i].lkey) == lkey)
			return true;
	}
	return false;
}

/*
 * Copies SGEs out of a ring. Most WQEs have one, for which memcpy() is not worth a call. The
 * barrier keeps the compiler from reading the ring again in place of the copy.
 */
static inline void softib_sge_copy(struct softib_sge *to, const struct softib_sge *from, u32 count)
{
	if (count == 1)
		*to = *from;
	else
		memcpy(to, from, count * sizeof(*to));
	barrier();
}

#endif
