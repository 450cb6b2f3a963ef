/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause) */
/*
 * What the softib module and its libibverbs provider share: the private data
 * of uverbs commands, and the rings. Documentation/internals/rings.md gives the rules.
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

/* The driver data of GET_CONTEXT, and of QUERY_CONTEXT when a device is imported. */
struct softib_alloc_context_req {
	__u32 ring_abi;		/* EPROTO unless the module has this version */
	__u32 reserved;
};

enum softib_device_flags {
	/* The device executes SOFTIB_WR_VERIFY. */
	SOFTIB_DEVICE_VERIFY		= 1 << 0,
	/* EX_MODIFY_QP takes IB_QP_RATE_LIMIT, with no other attribute. */
	SOFTIB_DEVICE_QP_CEILING	= 1 << 1,
};

/* The driver response of EX_QUERY_DEVICE. A module that lacks it leaves the buffer as it is. */
struct softib_query_device_resp {
	__u32 flags;		/* enum softib_device_flags */
	__u32 reserved;
};

/*
 * Where to mmap() a ring on the command descriptor, and how it is laid out. The offset and the size
 * are multiples of 4 KiB. Where pages are larger, map the page that holds the ring.
 */
struct softib_ring_info {
	__aligned_u64 mmap_offset;
	__aligned_u64 mmap_size;
	__u32 entries;		/* a power of two */
	__u32 stride;		/* bytes from one entry to the next */
};

struct softib_create_cq_resp {
	struct softib_ring_info ring;
};

/* A ring that the QP lacks is all zeros. An XRC target gets no response. */
struct softib_create_qp_resp {
	struct softib_ring_info send_ring;
	struct softib_ring_info recv_ring;
};

struct softib_create_srq_resp {
	struct softib_ring_info ring;
};

/*
 * RESIZE_CQ, and MODIFY_SRQ with a new size, are each sent twice, so that
 * nothing is lost if the new ring cannot be mapped.
 */
enum softib_resize_step {
	/* Allocates an empty ring and describes it. It replaces one not yet committed. */
	SOFTIB_RESIZE_OFFER		= 0,
	/* Moves entries, indices and arming to the new ring, and applies an SRQ's limit. */
	SOFTIB_RESIZE_COMMIT		= 1,
};

struct softib_resize_req {
	__u32 step;		/* enum softib_resize_step */
	__u32 reserved;
};

struct softib_resize_resp {
	struct softib_ring_info ring;	/* for SOFTIB_RESIZE_OFFER only */
};

struct softib_create_ah_resp {
	__u32 ah_number;
	__u32 reserved;
};

/* Methods of the module's own. Their numbers, and their attributes', are in the driver's range. */
enum softib_methods {
	/* Of UVERBS_OBJECT_DM. Its driver response is struct softib_query_dm_resp. */
	SOFTIB_METHOD_QUERY_DM		= 0x1000,
	/* Of UVERBS_OBJECT_SRQ. It takes struct softib_tag_op, and gives softib_tag_op_resp. */
	SOFTIB_METHOD_TAG_OP		= 0x1000,
};

/* The attribute that names the object of either method. The driver data has the two before it. */
#define SOFTIB_ATTR_HANDLE		0x1002

/* Where to mmap() device memory on the command descriptor. */
struct softib_query_dm_resp {
	__aligned_u64 mmap_offset;
	__aligned_u64 length;
};

enum softib_ring_flags {
	/* SQ, RQ: after a post, send POST_SEND or POST_RECV with no work requests. */
	SOFTIB_RING_NEED_DOORBELL	= 1 << 0,
	/* The queue was destroyed, or its device removed. Final. */
	SOFTIB_RING_DEAD		= 1 << 1,
	/* CQ: a CQE was lost because the ring was full. Final. */
	SOFTIB_RING_OVERRUN		= 1 << 2,
	/* SQ: a timer will find new posts. A program that waits for them may ring earlier. */
	SOFTIB_RING_LAZY_DOORBELL	= 1 << 3,
};

enum softib_cq_arm {
	SOFTIB_CQ_ARM_SOLICITED		= 1 << 0,
	SOFTIB_CQ_ARM_NEXT		= 1 << 1,
};

enum softib_sq_arm {
	/* The program rings lazy doorbells. Cleared when the timer has found posts instead. */
	SOFTIB_SQ_RINGS_LAZILY		= 1 << 0,
};

/*
 * The start of every ring; the entries follow it. Indices run freely from zero
 * and are never reset: index i names entry i & (entries - 1). Each word has a
 * pair of cache lines to itself.
 */
struct softib_ring_header {
	__u32 producer;
	__u32 reserved0[31];
	__u32 consumer;		/* of WQEs: advances before their CQE is visible */
	__u32 reserved1[31];
	__u32 flags;		/* enum softib_ring_flags; the module writes it */
	__u32 reserved2[31];
	__u32 arm;		/* enum softib_cq_arm, cleared with each event, or softib_sq_arm */
	__u32 reserved3[31];
};

struct softib_sge {
	__aligned_u64 addr;
	__u32 length;
	__u32 lkey;
};

/* The values are those of enum ibv_wr_opcode, but for softib's own VERIFY. */
enum softib_send_opcode {
	SOFTIB_WR_RDMA_WRITE		= 0,
	SOFTIB_WR_RDMA_WRITE_WITH_IMM	= 1,
	SOFTIB_WR_SEND			= 2,
	SOFTIB_WR_SEND_WITH_IMM		= 3,
	SOFTIB_WR_RDMA_READ		= 4,
	SOFTIB_WR_COMPARE_SWAP		= 5,
	SOFTIB_WR_FETCH_ADD		= 6,
	SOFTIB_WR_LOCAL_INV		= 7,
	SOFTIB_WR_BIND_MW		= 8,
	SOFTIB_WR_SEND_WITH_INV		= 9,
	SOFTIB_WR_FLUSH			= 14,
	SOFTIB_WR_ATOMIC_WRITE		= 15,
	SOFTIB_WR_VERIFY		= 31,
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
	__u32 srq_number;	/* of every WQE on an XRC QP; else zero */
};

struct softib_wqe_ud {
	__u32 ah_number;
	__u32 remote_qpn;
	__u32 remote_qkey;
	__u16 pkey_index;	/* read for QP1 only */
	__u16 reserved;
};

struct softib_wqe_atomic {
	__aligned_u64 compare_add;
	__aligned_u64 swap;
};

/* BIND_MW: the MR's address and L_Key are in @rdma, and the MW's new R_Key is in @key. */
struct softib_wqe_bind {
	__aligned_u64 length;
	__u32 access;		/* enum ibv_access_flags */
	__u32 reserved;
};

struct softib_wqe_flush {
	__u32 length;
	__u8 placement;		/* enum ibv_placement_type */
	__u8 selectivity;	/* enum ibv_selectivity_level */
	__u16 reserved;
};

struct softib_wqe_verify {
	__u32 length;
	__u32 digest;		/* CRC-32, as zlib computes it */
};

/*
 * A send WQE. It is followed by @count struct softib_sge, or by @count bytes if inline. LOCAL_INV,
 * BIND_MW, FLUSH, ATOMIC_WRITE and VERIFY have neither: @count is zero.
 */
struct softib_send_wqe {
	__aligned_u64 wr_id;
	__u8 opcode;		/* enum softib_send_opcode */
	__u8 flags;		/* enum softib_send_flags */
	__u16 count;
	union {
		__be32 imm_data;
		__u32 key;	/* to invalidate, or to bind */
	};
	union {
		struct softib_wqe_rdma rdma;
		struct softib_wqe_ud ud;
	};
	/* Each opcode reads only its own member, and ignores the other bytes. */
	union {
		struct softib_wqe_atomic atomic;
		struct softib_wqe_bind bind;
		struct softib_wqe_flush flush;
		struct softib_wqe_verify verify;
		__u8 atomic_write[8];
		__aligned_u64 unused[2];
	};
};

/* A receive WQE. It is followed by @num_sge struct softib_sge. */
struct softib_recv_wqe {
	__aligned_u64 wr_id;
	__u32 num_sge;
	__u32 reserved;
};

#define SOFTIB_MAX_TAG_SGE		4

/* The values are those of enum ibv_ops_wr_opcode and enum ibv_ops_flags. */
enum softib_tag_opcode {
	SOFTIB_TAG_ADD			= 0,
	SOFTIB_TAG_DEL			= 1,
	SOFTIB_TAG_SYNC			= 2,
};

enum softib_tag_op_flags {
	SOFTIB_TAG_OP_SIGNALED		= 1 << 0,
	SOFTIB_TAG_OP_SYNC		= 1 << 1,
};

/* An operation on the list of a tag matching SRQ. It has taken effect when the method returns. */
struct softib_tag_op {
	__aligned_u64 wr_id;
	__u8 opcode;		/* enum softib_tag_opcode */
	__u8 flags;		/* enum softib_tag_op_flags */
	__u16 num_sge;
	__u32 unexpected_count;	/* with SOFTIB_TAG_OP_SYNC */
	__u32 handle;		/* of the tag to delete */
	__u32 reserved;
	__aligned_u64 recv_wr_id;
	__aligned_u64 tag;
	__aligned_u64 mask;
	struct softib_sge sge[SOFTIB_MAX_TAG_SGE];
};

struct softib_tag_op_resp {
	__u32 handle;		/* of the tag that was added */
	__u32 reserved;
};

/* Values of struct ibv_wc that the kernel's headers lack, or define differently. */
#define SOFTIB_WC_FLUSH			8
#define SOFTIB_WC_ATOMIC_WRITE		9
#define SOFTIB_WC_TM_ADD		130	/* IBV_WC_TM_DEL and IBV_WC_TM_SYNC follow */
#define SOFTIB_WC_TM_RECV		133
#define SOFTIB_WC_TM_NO_TAG		134
#define SOFTIB_WC_VERIFY		135	/* IBV_WC_DRIVER1 */
#define SOFTIB_WC_WITH_INV		0x8
#define SOFTIB_WC_TM_SYNC_REQ		0x10
#define SOFTIB_WC_TM_MATCH		0x20
#define SOFTIB_WC_TM_DATA_VALID		0x40
#define SOFTIB_WC_TM_ERR		22
#define SOFTIB_WC_TM_RNDV_INCOMPLETE	23

/* The @vendor_err of a VERIFY that has run, and found another digest. */
#define SOFTIB_VERIFY_MISMATCH		1

#define SOFTIB_CQE_VLAN			0x1000

/* A CQE. @status, @opcode and @wc_flags hold the values of struct ibv_wc. */
struct softib_cqe {
	__aligned_u64 wr_id;
	union {
		__aligned_u64 owner;	/* a kernel QP's struct ib_qp */
		__aligned_u64 tag;	/* in user space: zero, except with SOFTIB_WC_TM_MATCH */
	};
	__u32 qp_num;
	__u32 byte_len;
	union {
		__be32 imm_data;
		__u32 invalidated_rkey;
		__u32 digest;	/* that a VERIFY has found */
	};
	__u32 src_qp;
	__u32 wc_flags;
	__u16 pkey_index;
	__u16 slid;
	__u8 status;
	__u8 opcode;
	__u8 sl;
	__u8 dlid_path_bits;
	__u32 vendor_err;
	__aligned_u64 timestamp;	/* CLOCK_MONOTONIC in ns, if the CQ asked */
	__u16 vlan;		/* UD on RoCE: SOFTIB_CQE_VLAN | VLAN ID, or zero */
	__u16 reserved;
	__u32 app_ctx;		/* with SOFTIB_WC_TM_MATCH */
};

#endif /* SOFTIB_ABI_H */
