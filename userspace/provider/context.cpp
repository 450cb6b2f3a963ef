// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/softib-abi.h>

#include <cstdio>

#include "object.hpp"
#include "uverbs.hpp"
#include "verbs.hpp"

namespace softib {
namespace {

void free_context(ibv_context* context) {
    verbs_context* whole = verbs_get_ctx(context);
    abi::verbs_uninit_context(whole);
    std::free(whole);
}

constexpr abi::Verbs kVerbs = [] {
    abi::Verbs verbs{};
    verbs.alloc_pd = alloc_pd;
    verbs.create_ah = create_ah;
    verbs.create_cq = create_cq;
    verbs.create_qp = create_qp;
    verbs.dealloc_pd = dealloc_pd;
    verbs.dereg_mr = dereg_mr;
    verbs.destroy_ah = destroy_ah;
    verbs.destroy_cq = destroy_cq;
    verbs.destroy_qp = destroy_qp;
    verbs.free_context = free_context;
    verbs.modify_qp = modify_qp;
    verbs.poll_cq = poll_cq;
    verbs.post_recv = post_recv;
    verbs.post_send = post_send;
    verbs.query_device = query_device;
    verbs.query_port = query_port;
    verbs.query_qp = query_qp;
    verbs.reg_mr = reg_mr;
    verbs.req_notify_cq = req_notify_cq;
    return verbs;
}();

void explain_ring_abi_mismatch(const ibv_device* device) {
    static_assert(SOFTIB_RING_ABI_VERSION == 1,
                  "the module may now be the older side: find out which is, and say so");
    std::fprintf(stderr,
                 "softib: cannot open %s: this provider speaks ring ABI %d, and the loaded module "
                 "needs a newer one. Update the provider: run \"make install\" in the source "
                 "tree that the module came from.\n",
                 device->name, SOFTIB_RING_ABI_VERSION);
}

}  // namespace

verbs_context* alloc_context(ibv_device* device, int command_fd, void* /*private_data*/) {
    verbs_context* whole = abi::_verbs_init_and_alloc_context(
        device, command_fd, sizeof(verbs_context), nullptr, SOFTIB_DRIVER_ID);
    if (!whole) {
        return nullptr;
    }

    ib_uverbs_get_context_resp response{};
    if (const int error = uverbs::get_context(command_fd, SOFTIB_RING_ABI_VERSION, response)) {
        if (error == EPROTO || error == EPROTONOSUPPORT) {
            explain_ring_abi_mismatch(device);
        }
        free_context(&whole->context);
        return fail(error);
    }

    whole->context.async_fd = static_cast<int>(response.async_fd);
    whole->context.num_comp_vectors = static_cast<int>(response.num_comp_vectors);
    abi::verbs_set_ops(whole, &kVerbs);
    return whole;
}

}  // namespace softib
