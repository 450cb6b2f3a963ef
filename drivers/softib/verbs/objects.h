/* SPDX-License-Identifier: GPL-2.0 */
/* The core's objects, each around the transport's. One file serves each kind. */
#ifndef SOFTIB_VERBS_OBJECTS_H
#define SOFTIB_VERBS_OBJECTS_H

#include "transport/qp.h"
#include "verbs/device.h"
#include "verbs/mapping.h"

struct softib_ib_pd {
	struct ib_pd ibpd;
	struct softib_pd pd;
};

struct softib_ib_ah {
	struct ib_ah ibah;
	struct softib_ah ah;
};

struct softib_ib_cq {
	struct ib_cq ibcq;
	struct softib_cq cq;
	struct softib_mapping *mapping;	/* NULL for a kernel user */
	spinlock_t poll_lock;		/* guards a kernel user's consumer */
	struct work_struct notify;
	struct work_struct overrun;
};

/* The posting end of a send or receive ring. */
struct softib_post_queue {
	struct softib_mapping *mapping;	/* NULL for a kernel user */
	spinlock_t lock;		/* guards a kernel user's producer */
	u32 capacity;
};

struct softib_ib_qp {
	struct ib_qp ibqp;
	struct softib_qp qp;
	struct softib_post_queue send;
	struct softib_post_queue recv;
	unsigned long events;		/* a bit for each enum ib_event_type */
	struct work_struct announce;
};

extern const struct ib_device_ops softib_context_ops;
extern const struct ib_device_ops softib_port_ops;
extern const struct ib_device_ops softib_mr_ops;
extern const struct ib_device_ops softib_ah_ops;
extern const struct ib_device_ops softib_cq_ops;
extern const struct ib_device_ops softib_qp_ops;
extern const struct ib_device_ops softib_post_ops;

int softib_path_from_attr(struct softib_path *path, const struct rdma_ah_attr *attr);
void softib_path_to_attr(const struct softib_path *path, struct rdma_ah_attr *attr);
/* Removes a QP's completions from a kernel user's CQ. */
void softib_cq_purge(struct ib_cq *ibcq, const struct ib_qp *ibqp);
void softib_qp_announce(struct softib_qp *qp, enum ib_event_type type);

static inline struct softib_pd *softib_pd_of(struct ib_pd *ibpd)
{
	return &container_of(ibpd, struct softib_ib_pd, ibpd)->pd;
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

#endif
