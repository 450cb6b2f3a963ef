/* SPDX-License-Identifier: GPL-2.0 */
/* The core's objects, each around the transport's. One file serves each kind. */
#ifndef SOFTIB_VERBS_OBJECTS_H
#define SOFTIB_VERBS_OBJECTS_H

#include <linux/kfifo.h>
#include <linux/types.h>

#include "transport/qp.h"
#include "verbs/device.h"

struct softib_mapping;

/* The ring into which a CQ or an SRQ is about to move. Its engine's owner has it. */
struct softib_pending_ring {
	struct softib_ring ring;
	struct softib_mapping *mapping;		/* NULL unless there is one */
};

/* Makes @ring hold at least @entries. Only with @udata is @mapping set. */
int softib_ring_alloc(struct softib_ring *ring, u32 entries, u32 stride,
		      struct ib_udata *udata, struct softib_mapping **mapping);
/* Also takes a ring that was not made. What a user has mapped stays valid for that user. */
void softib_ring_free(struct softib_ring *ring, struct softib_mapping *mapping);
struct softib_ring_info softib_ring_describe(const struct softib_ring *ring,
					     const struct softib_mapping *mapping);

/* Returns an enum softib_resize_step, or an error. */
int softib_read_resize_step(struct ib_udata *udata);
int softib_pending_ring_alloc(struct softib_pending_ring *pending_ring,
			      struct softib_runner *runner, u32 entries, u32 stride,
			      struct ib_udata *udata);
void softib_pending_ring_free(struct softib_pending_ring *pending_ring);

int softib_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);
void softib_mmap_free(struct rdma_user_mmap_entry *entry);

/* The module's own parts of a command and of its response. */
int softib_copy_from_udata(struct ib_udata *udata, void *request, size_t size);
/* Refuses a command whose own part is not all zeros. */
int softib_copy_to_udata(struct ib_udata *udata, const void *response, size_t size);

/* Charges the calling process. NULL if that passes its limit, too. */
struct softib_memlock *softib_memlock_charge(u32 pages);
/* @memory, if any, is about to be freed. What is still mapped of it stays charged. */
void softib_memlock_uncharge(struct softib_memlock *charge, const void *memory);
/* Refunds to the calling process the pages that it has let go of since. */
void softib_memlock_reclaim(void);
void softib_memlock_exit(void);

struct softib_ib_pd {
	struct ib_pd ibpd;
	struct softib_pd pd;
};

struct softib_ib_xrcd {
	struct ib_xrcd ibxrcd;
	struct softib_xrcd xrcd;
};

struct softib_ib_mr {
	struct ib_mr ibmr;
	struct softib_mr core;	/* unused for the DMA key */
	struct ib_umem *umem;		/* of a user's, unless it is empty */
	struct softib_page_list staged;	/* of a fast one */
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
	spinlock_t poll_lock;		/* guards a kernel user's consumer */
	int cpu;			/* where a kernel user's handler runs */
	struct work_struct notify;
	struct work_struct overrun;
};

/* The posting end of a send or receive ring. */
struct softib_post_queue {
	struct softib_mapping *mapping;	/* NULL for a kernel user */
	spinlock_t lock;		/* guards a kernel user's producer */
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
	bool is_users;
	struct softib_post_queue send;
	struct softib_post_queue recv;
	/* Events that have yet to be announced: in their order, and as a bit for each type. */
	DECLARE_KFIFO(events, u8, 16);
	unsigned long pending_events;
	struct work_struct event_work;
};

extern const struct ib_device_ops softib_context_ops;
extern const struct ib_device_ops softib_port_ops;
extern const struct ib_device_ops softib_mr_ops;

extern const struct ib_device_ops softib_mw_ops;
extern const struct ib_device_ops softib_ah_ops;
extern const struct ib_device_ops softib_cq_ops;
extern const struct ib_device_ops softib_poll_ops;
extern const struct ib_device_ops softib_srq_ops;
extern const struct ib_device_ops softib_qp_ops;
extern const struct ib_device_ops softib_qp_attr_ops;
extern const struct ib_device_ops softib_multicast_ops;
extern const struct ib_device_ops softib_post_ops;

int softib_path_from_attr(struct softib_path *path, const struct rdma_ah_attr *attr);
void softib_path_to_attr(const struct softib_path *path, struct rdma_ah_attr *attr);
/* Removes the completions of a kernel user's QP from its CQs. */
void softib_purge_completions(const struct ib_qp *ibqp);
/* The caller owns the engine. Sends the ACK that a QP owes, before it stops. */
void softib_send_pending_ack(struct softib_ib_qp *qp);
void softib_report_capacities(const struct softib_ib_qp *qp, struct ib_qp_cap *cap);
void softib_qp_dispatch_event(struct softib_qp *qp, enum ib_event_type type);
void softib_srq_dispatch_event(struct softib_srq *srq);
/* IPoIB's UD QP is in Error. Flushes the sends of its connected mode. */
void softib_ipoib_flush_connections(struct ib_qp *datagram_qp);
/* That QP is being destroyed. Waits until the QPs of those connections have been. */
void softib_ipoib_await_connections(struct ib_qp *datagram_qp);
bool softib_dying_drops_mad(const struct softib_device *device, const struct softib_mad *received);
/* @wr is for QP1. */
bool softib_dying_blocks_send(const struct softib_device *device, const struct ib_send_wr *wr);

/* True if a queue that is being made with @udata is to be strict. */
static inline bool softib_makes_strict(const struct ib_device *ibdev, const struct ib_udata *udata)
{
	return udata && READ_ONCE(softib_device_of(ibdev)->is_strict);
}

/* How many entries of @ring its user gets. */
static inline u32 softib_granted(const struct softib_ring *ring, u32 asked, bool is_strict)
{
	return asked && !is_strict ? ring->entries : asked;
}

/* ConnectX grants one scatter entry at least, and programs leave the number at zero. */
static inline u32 softib_granted_sges(u32 asked, bool is_strict)
{
	return is_strict ? asked : max(asked, 1U);
}

static inline struct softib_pd *softib_pd_of(struct ib_pd *ibpd)
{
	return &container_of(ibpd, struct softib_ib_pd, ibpd)->pd;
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

/* No other kernel user blocks multicast loopback. */
static inline bool softib_is_ipoib_qp(struct ib_qp *ibqp)
{
	const struct softib_ib_qp *qp = softib_ib_qp_of(ibqp);

	return !qp->is_users && qp->qp.ignores_own_multicast;
}

#endif
