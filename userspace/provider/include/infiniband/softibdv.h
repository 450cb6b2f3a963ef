/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* softib's direct verbs: what only its devices can do. Link with -lsoftibdv; see softibdv(7). */
#ifndef SOFTIBDV_H
#define SOFTIBDV_H

#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

enum softibdv_capabilities {
    SOFTIBDV_CAP_VERIFY = 1 << 0,
    SOFTIBDV_CAP_QP_CEILING = 1 << 1,
};

struct softibdv_context {
    uint64_t comp_mask; /* the later fields that are wanted; there are none yet */
    uint64_t capabilities;
};

/* The opcode of a VERIFY's completion, and its vendor_err if the digests differ. */
#define SOFTIBDV_WC_VERIFY ((enum ibv_wc_opcode)135)
#define SOFTIBDV_VERIFY_MISMATCH 1U

/* Each returns zero or an errno, which is EOPNOTSUPP for another driver's device. */

int softibdv_query_device(struct ibv_context* context, struct softibdv_context* attributes);
int softibdv_wr_verify(struct ibv_qp_ex* qp, uint32_t rkey, uint64_t remote_addr, uint32_t length,
                       uint32_t digest);
int softibdv_set_qp_ceiling(struct ibv_qp* qp, uint64_t bits_per_second);

#ifdef __cplusplus
}
#endif

#endif
