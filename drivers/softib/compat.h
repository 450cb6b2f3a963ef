/* SPDX-License-Identifier: GPL-2.0 */
/* Hides the differences between kernel versions. Kbuild probes the headers for each HAVE_*. */
#ifndef SOFTIB_COMPAT_H
#define SOFTIB_COMPAT_H

#include <linux/hrtimer.h>
#include <net/netlink.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* Per-CPU workqueues are the default in older kernels. Newer ones warn without this flag. */
#ifndef HAVE_WQ_PERCPU
#define WQ_PERCPU			0
#endif

/*
 * Whether crc32_le() uses the CPU's CRC instructions or carry-less multiplication. On x86 only
 * recent kernels do, and User Mode Linux never does. There it is a lookup table.
 */
#if defined(CONFIG_UML) || (defined(CONFIG_X86_64) && !defined(HAVE_FAST_CRC32_LE))
#define softib_crc32_le_is_fast()	false
#elif defined(CONFIG_X86_64)
#define softib_crc32_le_is_fast()	cpu_feature_enabled(X86_FEATURE_PCLMULQDQ)
#else
#define softib_crc32_le_is_fast()	true
#endif

/* The length from which a CRC repays entering an FPU section. That is free in User Mode Linux. */
#define SOFTIB_VECTOR_CRC_FROM		(IS_ENABLED(CONFIG_UML) ? 16 : 256)

/*
 * The device capabilities for FLUSH and ATOMIC WRITE. Only newer kernels name the two bits for them
 * on on-demand memory, but all pass those on to user space.
 */
#ifdef HAVE_PLACEMENT_VERBS
#define SOFTIB_PLACEMENT_CAPABILITIES	(IB_DEVICE_FLUSH_GLOBAL | IB_DEVICE_ATOMIC_WRITE | \
	(IS_ENABLED(CONFIG_ARCH_HAS_PMEM_API) ? IB_DEVICE_FLUSH_PERSISTENT : 0))
#define SOFTIB_PLACEMENT_ODP_CAPABILITIES	(BIT(6) | BIT(7))
#else
#define SOFTIB_PLACEMENT_CAPABILITIES	0
#define SOFTIB_PLACEMENT_ODP_CAPABILITIES	0
#endif

#ifdef HAVE_COMP_CNTRS
#define SOFTIB_HAS_COMP_CNTRS		true
#else
#define SOFTIB_HAS_COMP_CNTRS		false
#endif

/* The highest speed that the RDMA core has a code for. */
#ifdef HAVE_SPEED_XDR
#define SOFTIB_HIGHEST_IB_SPEED		IB_SPEED_XDR
#else
#define SOFTIB_HIGHEST_IB_SPEED		IB_SPEED_NDR
#endif

/* The last argument of create_cq. It is NULL for kernel users. */
#ifdef HAVE_CREATE_CQ_BUNDLE
#define softib_cq_caller		uverbs_attr_bundle

static inline struct ib_udata *softib_cq_udata(struct softib_cq_caller *caller)
{
	return caller ? &caller->driver_udata : NULL;
}
#else
#define softib_cq_caller		ib_udata

static inline struct ib_udata *softib_cq_udata(struct softib_cq_caller *caller)
{
	return caller;
}
#endif

/* The name of the operation that resizes a CQ, and the type of its size. */
#ifdef HAVE_RESIZE_USER_CQ
#define softib_resize_cq_op		resize_user_cq
#define softib_cq_size			unsigned int
#else
#define softib_resize_cq_op		resize_cq
#define softib_cq_size			int
#endif

/* The last arguments of reg_user_mr. softib cannot allocate DMA handles, so @dmah is NULL. */
#ifdef HAVE_REG_MR_DMAH
#define SOFTIB_REG_MR_CALLER		struct ib_dmah *dmah, struct ib_udata *udata
#else
#define SOFTIB_REG_MR_CALLER		struct ib_udata *udata
#endif

/* The last arguments of reg_user_mr_dmabuf. */
#if defined(HAVE_REG_MR_DMAH)
#define SOFTIB_REG_DMABUF_CALLER	struct ib_dmah *dmah, struct uverbs_attr_bundle *attrs
#elif defined(HAVE_REG_DMABUF_BUNDLE)
#define SOFTIB_REG_DMABUF_CALLER	struct uverbs_attr_bundle *attrs
#else
#define SOFTIB_REG_DMABUF_CALLER	struct ib_udata *udata
#endif

#ifndef HAVE_DMA_BUF_UNLOCKED
#define dma_buf_vmap_unlocked		dma_buf_vmap
#define dma_buf_vunmap_unlocked		dma_buf_vunmap
#endif

/* An importer that pins a dma-buf is told of no move, but older kernels insist on the callback. */
#ifdef HAVE_MOVE_NOTIFY
struct dma_buf_attachment;

static inline void softib_ignore_move(struct dma_buf_attachment *attachment)
{
}

#define SOFTIB_PINNED_IMPORTER_OPS	.move_notify = softib_ignore_move,
#else
#define SOFTIB_PINNED_IMPORTER_OPS
#endif

#ifdef HAVE_UNQUOTED_NS
#define SOFTIB_IMPORT_NS(name)		MODULE_IMPORT_NS(name)
#else
#define SOFTIB_IMPORT_NS(name)		MODULE_IMPORT_NS(#name)
#endif

#ifdef HAVE_GUP_VMAS
#define softib_get_user_pages(mm, start, count, flags, pages, locked) \
	get_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#else
#define softib_get_user_pages		get_user_pages_remote
#endif

#ifndef HAVE_UMEM_GET_VA
#define ib_umem_get_va			ib_umem_get
#endif

/*
 * Unless the driver has report_port_event, the RDMA core raises a port event for each change of the
 * netdev's carrier. softib's ports raise their own events, so the callback does nothing.
 */
#ifdef HAVE_REPORT_PORT_EVENT
static inline void softib_ignore_netdev_event(struct ib_device *ibdev, struct net_device *netdev,
					      unsigned long event)
{
}

#define SOFTIB_NETDEV_EVENT_OPS		.report_port_event = softib_ignore_netdev_event,
#else
#define SOFTIB_NETDEV_EVENT_OPS
#endif

#ifndef NLA_POLICY_MAX_LEN
#define NLA_POLICY_MAX_LEN(len)		NLA_POLICY_MAX(NLA_BINARY, len)
#endif

/* Before Linux 6.2 an extended ACK has no buffer, so callers serialize the use of a static one. */
#ifndef NL_SET_ERR_MSG_FMT
#define NL_SET_ERR_MSG_FMT(extack, ...) do {			\
	struct netlink_ext_ack *__extack = (extack);		\
	static char __text[80];					\
								\
	snprintf(__text, sizeof(__text), __VA_ARGS__);		\
	if (__extack)						\
		__extack->_msg = __text;			\
} while (0)
#endif

/* Each netlink command is either a do or a dump, so struct genl_ops can hold the same entries. */
#ifdef HAVE_GENL_SPLIT_OPS
#define SOFTIB_GENL_OPS(table)		.split_ops = (table), .n_split_ops = ARRAY_SIZE(table)
#else
#define genl_split_ops			genl_ops
#define SOFTIB_GENL_OPS(table)		.ops = (table), .n_ops = ARRAY_SIZE(table)
#endif

/* The functions that set up and release a UDP tunnel take a struct sock or a struct socket. */
#ifdef HAVE_TUNNEL_SK
#define softib_tunnel_socket(socket)	((socket)->sk)
#else
#define softib_tunnel_socket(socket)	(socket)
#endif

/* The last arguments of a UDP tunnel's transmit functions: a checksum, and no flags for IP. */
#ifdef HAVE_TUNNEL_FLAGS
#define SOFTIB_TUNNEL_CHECKSUMMED	false, 0
#else
#define SOFTIB_TUNNEL_CHECKSUMMED	false
#endif

#endif
