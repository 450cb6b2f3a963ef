// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The functions that libibverbs calls. They fail as the public verbs of the same names do.
#pragma once

#include "libibverbs_private.hpp"

namespace softib {

verbs_context* alloc_context(ibv_device* device, int command_fd, void* private_data);

int query_device(ibv_context* context, const ibv_query_device_ex_input* input,
                 ibv_device_attr_ex* attr, std::size_t size);
int query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* attr);

ibv_pd* alloc_pd(ibv_context* context);
int dealloc_pd(ibv_pd* pd);

ibv_mr* reg_mr(ibv_pd* pd, void* address, std::size_t length, std::uint64_t iova, int access);
int dereg_mr(abi::Mr* region);

ibv_ah* create_ah(ibv_pd* pd, ibv_ah_attr* attr);
int destroy_ah(ibv_ah* ah);

ibv_cq* create_cq(ibv_context* context, int entries, ibv_comp_channel* channel, int vector);
int destroy_cq(ibv_cq* cq);
int poll_cq(ibv_cq* cq, int count, ibv_wc* completions);
int req_notify_cq(ibv_cq* cq, int solicited_only);

ibv_qp* create_qp(ibv_pd* pd, ibv_qp_init_attr* attr);
int destroy_qp(ibv_qp* qp);
int modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int mask);
int query_qp(ibv_qp* qp, ibv_qp_attr* attr, int mask, ibv_qp_init_attr* init_attr);
int post_send(ibv_qp* qp, ibv_send_wr* list, ibv_send_wr** bad);
int post_recv(ibv_qp* qp, ibv_recv_wr* list, ibv_recv_wr** bad);

}  // namespace softib
