/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause) */
/*
 * What the softib module and its libibverbs provider share: the private data
 * of uverbs commands, and the rings. Documentation/rings.md gives the rules.
 *
 * Reserved fields must be zero; the module refuses anything else.
 */
#ifndef SOFTIB_ABI_H
#define SOFTIB_ABI_H

#include <linux/types.h>

/* Private, and far above the values of enum rdma_driver_id. */
#define SOFTIB_DRIVER_ID		0x5349

/* The device's abi_version in sysfs. Rings are versioned apart from it. */
#define SOFTIB_UVERBS_ABI_VERSION	1
#define SOFTIB_RING_ABI_VERSION		1

struct softib_alloc_context_req {
	__u32 ring_abi;		/* one that the module lacks: EPROTO */
	__u32 reserved;
};

/* Where to mmap() a ring on the command descriptor, and how it is laid out. */
struct softib_ring_info {
	__aligned_u64 mmap_offset;
	__aligned_u64 mmap_size;
	__u32 entries;		/* a power of two */
	__u32 stride;		/* bytes from one entry to the next */
};

struct softib_create_cq_resp {
	struct softib_ring_info ring;
};

struct softib_create_qp_resp {
	struct softib_ring_info send_ring;
	struct softib_ring_info recv_ring;
};

struct softib_create_ah_resp {
	__u32 ah_number;
	__u32 reserved;
};

enum softib_ring_flags {
	/* SQ, RQ: after a post, send POST_SEND or POST_RECV with no requests. */
	SOFTIB_RING_NEED_DOORBELL	= 1 << 0,
	/* The queue was destroyed, or its device removed. Final. */
	SOFTIB_RING_DEAD		= 1 << 1,
	/* CQ: a completion found no room. Final. */
	SOFTIB_RING_OVERRUN		= 1 << 2,
};

enum softib_cq_arm {
	SOFTIB_CQ_ARM_SOLICITED		= 1 << 0,
	SOFTIB_CQ_ARM_NEXT		= 1 << 1,
};

/*
 * The start of every ring; the entries follow it. Indices run freely from zero
 * and are never reset: index i names entry i & (entries - 1). Each word has a
 * pair of cache lines to itself.
 */
struct softib_ring_header {
	__u32 producer;
	__u32 reserved0[31];
	__u32 consumer;		/* SQ, RQ: moves before the completion shows */
	__u32 reserved1[31];
	__u32 flags;		/* enum softib_ring_flags; the module writes it */
	__u32 reserved2[31];
	__u32 arm;		/* enum softib_cq_arm; cleared with each event */
	__u32 reserved3[31];
};

struct softib_sge {
	__aligned_u64 addr;
	__u32 length;
	__u32 lkey;
};

/* The values are those of enum ibv_wr_opcode. */
enum softib_send_opcode {
	SOFTIB_WR_RDMA_WRITE		= 0,
	SOFTIB_WR_RDMA_WRITE_WITH_IMM	= 1,
	SOFTIB_WR_SEND			= 2,
	SOFTIB_WR_SEND_WITH_IMM		= 3,
	SOFTIB_WR_RDMA_READ		= 4,
};

/* The values are those of enum ibv_send_flags. */
enum softib_send_flags {
	SOFTIB_SEND_FENCE		= 1 << 0,
	SOFTIB_SEND_SIGNALED		= 1 << 1,
	SOFTIB_SEND_SOLICITED		= 1 << 2,
	SOFTIB_SEND_INLINE		= 1 << 3,
};

struct softib_wqe_rdma {
	__aligned_u64 remote_addr;
	__u32 rkey;
	__u32 reserved;
};

struct softib_wqe_ud {
	__u32 ah_number;
	__u32 remote_qpn;
	__u32 remote_qkey;
	__u16 pkey_index;	/* read for QP1 only */
	__u16 reserved;
};

/* Followed by @count struct softib_sge, or by @count bytes if inline. */
struct softib_send_wqe {
	__aligned_u64 wr_id;
	__u8 opcode;		/* enum softib_send_opcode */
	__u8 flags;		/* enum softib_send_flags */
	__u16 count;
	__be32 imm_data;
	union {
		struct softib_wqe_rdma rdma;
		struct softib_wqe_ud ud;
	};
	__aligned_u64 unused[2];	/* ignored for every opcode above */
};

/* Followed by @num_sge struct softib_sge. */
struct softib_recv_wqe {
	__aligned_u64 wr_id;
	__u32 num_sge;
	__u32 reserved;
};

/* @status, @opcode and @wc_flags hold the values of struct ibv_wc. */
struct softib_cqe {
	__aligned_u64 wr_id;
	__aligned_u64 owner;	/* zero in a user's ring */
	__u32 qp_num;
	__u32 byte_len;
	__be32 imm_data;
	__u32 src_qp;
	__u32 wc_flags;
	__u16 pkey_index;
	__u16 slid;
	__u8 status;
	__u8 opcode;
	__u8 sl;
	__u8 dlid_path_bits;
	__u32 vendor_err;
	__aligned_u64 reserved[2];
};

#endif /* SOFTIB_ABI_H */
