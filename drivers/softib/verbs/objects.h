/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The verbs objects, each of which joins the RDMA core's structure (struct ib_qp) to the
 * transport's (struct softib_qp), and the functions that the files of verbs/ share.
 */
#ifndef SOFTIB_VERBS_OBJECTS_H
#define SOFTIB_VERBS_OBJECTS_H

#include <linux/kfifo.h>
#include <linux/mutex.h>
#include <linux/types.h>
#include <rdma/uverbs_ioctl.h>

#include "transport/qp.h"
#include "verbs/device.h"

/* Kernel memory that user space can map: device memory, a ring, or a page of small rings. */
struct softib_mapping {
	struct rdma_user_mmap_entry entry;
	void *memory;
	struct softib_memlock *charge;
	size_t used;		/* bytes given to rings, of which none is ever given again */
	u32 rings;		/* those not yet freed */
};

struct softib_context {
	struct ib_ucontext ibcontext;
	/* Guards @shared_page, and @used and @rings in the context's mappings. */
	struct mutex lock;
	struct softib_mapping *shared_page;	/* that the next small ring goes in, or NULL */
};

static inline struct softib_context *softib_context_of(struct ib_ucontext *ibcontext)
{
	return container_of(ibcontext, struct softib_context, ibcontext);
}

/* The memory is zeroed, and counts against RLIMIT_MEMLOCK. Removing the entry frees it. */
int softib_mapping_alloc(struct ib_ucontext *context, size_t size, struct softib_mapping **result);

/*
 * The new ring of a CQ or an SRQ, between the two steps of a resize (enum softib_resize_step). The
 * runner's lock guards it.
 */
struct softib_pending_ring {
	struct softib_ring ring;
	struct softib_mapping *mapping;		/* NULL unless a resize is pending */
};

/*
 * Allocates a ring of at least @entries. With @udata, the ring is one that user space can map, it
 * counts against RLIMIT_MEMLOCK, and @mapping is set.
 */
int softib_ring_alloc(struct softib_ring *ring, u32 entries, u32 stride,
		      struct ib_udata *udata, struct softib_mapping **mapping);
/*
 * Frees a ring, or does nothing if it was never allocated. Pages that user space has mapped stay
 * valid until it unmaps them.
 */
void softib_ring_free(struct softib_ring *ring, struct softib_mapping *mapping);
/* Returns what the provider needs to map @ring, or zeros if there is no @mapping. */
struct softib_ring_info softib_ring_describe(const struct softib_ring *ring,
					     const struct softib_mapping *mapping);

/* Returns the enum softib_resize_step that @udata asks for, or a negative errno. */
int softib_read_resize_step(struct ib_udata *udata);
/*
 * The first step of a resize: allocates the new ring, describes it in @udata, and stores it in
 * @pending_ring in place of any earlier one.
 */
int softib_pending_ring_alloc(struct softib_pending_ring *pending_ring,
			      struct softib_runner *runner, u32 entries, u32 stride,
			      struct ib_udata *udata);
void softib_pending_ring_free(struct softib_pending_ring *pending_ring);

int softib_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);
void softib_mmap_free(struct rdma_user_mmap_entry *entry);

/* Reads a uverbs command's driver data. Any bytes beyond @size must be zero. */
int softib_copy_from_udata(struct ib_udata *udata, void *request, size_t size);
/* Writes a uverbs response's driver data. Fails unless the command's own is all zeros. */
int softib_copy_to_udata(struct ib_udata *udata, const void *response, size_t size);

/*
 * Adds @pages to the calling process's pinned memory. Returns NULL if that would exceed
 * RLIMIT_MEMLOCK, or without memory.
 */
struct softib_memlock *softib_memlock_charge(u32 pages);
/*
 * Ends a charge just before its @memory, which may be NULL, is freed. Pages that are still mapped
 * stay charged.
 */
void softib_memlock_uncharge(struct softib_memlock *charge, const void *memory);
/* Uncharges the pages of freed rings that the calling process has since unmapped. */
void softib_memlock_reclaim(void);
void softib_memlock_exit(void);

struct softib_ib_pd {
	struct ib_pd ibpd;
	struct softib_pd pd;
	struct mutex lock;		/* guards @unreliable_qps */
	struct list_head unreliable_qps;	/* those whose sends are awaited (unsent.c) */
};

struct softib_ib_xrcd {
	struct ib_xrcd ibxrcd;
	struct softib_xrcd xrcd;
};

/* What holds the memory of a user's MR. An empty MR and one over device memory need none. */
struct softib_mr_memory {
	u64 start;		/* the address in its process */
	struct ib_umem *umem;
	struct softib_odp *odp;
	struct softib_dmabuf *dmabuf;
};

struct softib_ib_mr {
	struct ib_mr ibmr;
	struct softib_mr core;	/* unused for the DMA key */
	struct softib_mr_memory memory;
	struct softib_page_list staged;	/* from map_mr_sg(), for the next REG_MR WQE */
	u32 max_pages;
};

struct softib_ib_ah {
	struct ib_ah ibah;
	struct softib_ah ah;
};

struct softib_ib_cq {
	struct ib_cq ibcq;
	struct softib_cq cq;
	struct softib_mapping *mapping;	/* NULL for a kernel user */
	struct softib_pending_ring pending_ring;
	spinlock_t poll_lock;		/* guards the consumer index of a kernel CQ */
	int cpu;			/* where a kernel user's handler runs */
	struct work_struct notify;
	struct work_struct overrun;
};

/* The posting end of a send or receive ring. */
struct softib_post_queue {
	struct softib_mapping *mapping;	/* NULL for a kernel user */
	spinlock_t lock;		/* guards the producer index of a kernel queue */
	u32 capacity;
};

struct softib_ib_srq {
	struct ib_srq ibsrq;
	struct softib_srq srq;
	struct softib_post_queue queue;
	struct softib_pending_ring pending_ring;
	struct work_struct event_work;
};

struct softib_ib_qp {
	struct ib_qp ibqp;
	struct softib_qp qp;
	bool is_user;
	struct list_head pd_node;	/* in the PD's unreliable_qps */
	unsigned long doorbell_at;	/* of the send queue, in jiffies */
	struct softib_post_queue send;
	struct softib_post_queue recv;
	/* Asynchronous events that await dispatch: in their order, and as a bit for each type. */
	DECLARE_KFIFO(events, u8, 16);
	unsigned long pending_events;
	struct work_struct event_work;
};

extern const struct ib_device_ops softib_context_ops;
extern const struct ib_device_ops softib_port_ops;
extern const struct ib_device_ops softib_mr_ops;
extern const struct ib_device_ops softib_fast_reg_ops;
extern const struct ib_device_ops softib_dmabuf_ops;
extern const struct ib_device_ops softib_dm_ops;
extern const struct ib_device_ops softib_mw_ops;
extern const struct ib_device_ops softib_ah_ops;
extern const struct ib_device_ops softib_cq_ops;
extern const struct ib_device_ops softib_poll_ops;
extern const struct ib_device_ops softib_srq_ops;
extern const struct ib_device_ops softib_qp_ops;
extern const struct ib_device_ops softib_qp_attr_ops;
extern const struct ib_device_ops softib_multicast_ops;
extern const struct ib_device_ops softib_post_ops;
extern const struct ib_device_ops softib_comp_cntr_ops;

/* The uverbs methods that the module adds. */
extern const struct uapi_definition softib_dm_uapi[];
extern const struct uapi_definition softib_srq_uapi[];

/* Allocates an MR that has no key yet. NULL without memory, or at the device's limit of MRs. */
struct softib_ib_mr *softib_mr_alloc(struct ib_pd *ibpd);
/* Checks and stores an MR's access flags and range. The range must not wrap around. */
int softib_mr_describe(struct softib_mr *core, u64 length, u64 iova, int access);
/* Makes the MR begin at @offset of the virtually contiguous kernel memory at @base. */
int softib_mr_set_contiguous(struct softib_mr *core, void *base, u64 offset);
/* Gives @mr its L_Key and R_Key. Frees it if that fails, or if @err says that its set-up did. */
struct ib_mr *softib_mr_finish(struct ib_pd *ibpd, struct softib_ib_mr *mr, int err);
void softib_dmabuf_release(struct softib_dmabuf *dmabuf);

/* These two convert between the RDMA core's address vector and the transport's path. */
int softib_path_from_attr(struct softib_path *path, const struct rdma_ah_attr *attr);
void softib_path_to_attr(const struct softib_path *path, struct rdma_ah_attr *attr);
/* Removes the completions of a kernel user's QP from its CQs. */
void softib_purge_completions(const struct ib_qp *ibqp);
/*
 * Sends the QP's delayed ACK, if it has one, before the QP is modified or destroyed. The caller
 * owns the engine.
 */
void softib_send_pending_ack(struct softib_ib_qp *qp);
/* Makes the next three functions wait for @qp, if it is a user's UD or UC QP and is not strict. */
void softib_track_sends(struct softib_ib_qp *qp);
/*
 * Each of these sleeps, for a second at most, until the posted sends that use an object have left.
 * The first also undoes softib_track_sends().
 */
void softib_await_sends_of_qp(struct softib_ib_qp *qp);
void softib_await_sends_of_ah(struct ib_ah *ibah);
void softib_await_sends_of_mr(struct ib_mr *ibmr);
void softib_report_capacities(const struct softib_ib_qp *qp, struct ib_qp_cap *cap);
/* Queues an asynchronous event for the QP's handler, which runs from a workqueue. */
void softib_qp_dispatch_event(struct softib_qp *qp, enum ib_event_type type);
/* Queues IB_EVENT_SRQ_LIMIT_REACHED for the SRQ's handler, which runs from a workqueue. */
void softib_srq_dispatch_event(struct softib_srq *srq);
/*
 * Called when IPoIB's UD QP has entered Error. Fails and flushes each connected-mode QP that shares
 * its send CQ and has outstanding send WQEs.
 */
void softib_ipoib_flush_connections(struct ib_qp *datagram_qp);
/*
 * Called when IPoIB's UD QP is being destroyed. Waits, for a second at most, until the
 * connected-mode QPs that share its CQs have been destroyed.
 */
void softib_ipoib_await_connections(struct ib_qp *datagram_qp);
/* True if @received is a Get or Set that must be dropped because @device is being removed. */
bool softib_dying_drops_mad(const struct softib_device *device, const struct softib_mad *received);
/* True if @wr, posted to QP1, is an SA Get that must fail because @device is being removed. */
bool softib_dying_blocks_send(const struct softib_device *device, const struct ib_send_wr *wr);

/* True if a queue that is being created with @udata is in strict mode. No kernel queue is. */
static inline bool softib_makes_strict(const struct ib_device *ibdev, const struct ib_udata *udata)
{
	return udata && READ_ONCE(softib_device_of(ibdev)->is_strict);
}

/*
 * The capacity that is reported for @ring: all of its entries, or exactly @asked in strict mode or
 * if @asked is zero.
 */
static inline u32 softib_granted(const struct softib_ring *ring, u32 asked, bool is_strict)
{
	return asked && !is_strict ? ring->entries : asked;
}

/*
 * Outside strict mode a queue gets at least one SGE: ConnectX grants that, and programs rely on it
 * by asking for zero.
 */
static inline u32 softib_granted_sges(u32 asked, bool is_strict)
{
	return is_strict ? asked : max(asked, 1U);
}

static inline struct softib_ib_pd *softib_ib_pd_of(struct ib_pd *ibpd)
{
	return container_of(ibpd, struct softib_ib_pd, ibpd);
}

static inline struct softib_pd *softib_pd_of(struct ib_pd *ibpd)
{
	return &softib_ib_pd_of(ibpd)->pd;
}

static inline struct softib_xrcd *softib_xrcd_of(struct ib_xrcd *ibxrcd)
{
	return &container_of(ibxrcd, struct softib_ib_xrcd, ibxrcd)->xrcd;
}

static inline struct softib_ib_mr *softib_ib_mr_of(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct softib_ib_mr, ibmr);
}

static inline struct softib_ib_srq *softib_ib_srq_of(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct softib_ib_srq, ibsrq);
}

static inline struct softib_ah *softib_ah_of(struct ib_ah *ibah)
{
	return &container_of(ibah, struct softib_ib_ah, ibah)->ah;
}

static inline struct softib_ib_cq *softib_ib_cq_of(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct softib_ib_cq, ibcq);
}

static inline struct softib_ib_qp *softib_ib_qp_of(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct softib_ib_qp, ibqp);
}

/* Recognizes IPoIB's UD QP: it is the only kernel QP that blocks multicast loopback. */
static inline bool softib_is_ipoib_qp(struct ib_qp *ibqp)
{
	const struct softib_ib_qp *qp = softib_ib_qp_of(ibqp);

	return !qp->is_user && qp->qp.ignores_own_multicast;
}

#endif
