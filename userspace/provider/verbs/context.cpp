// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Opens and imports a device's context, and installs the provider's table of verbs.
#include "verbs/context.hpp"

#include <rdma/softib-abi.h>
#include <unistd.h>

#include <cstdio>

#include "abi/uverbs.hpp"
#include "util/object.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

void free_context(ibv_context* context) {
    const Libibverbs& library = *Context::from(context).library;
    void* verbs_ctx = reinterpret_cast<std::byte*>(context) - context_offset(*library.layout);
    library.uninit_context(verbs_ctx);
    std::free(verbs_ctx);
}

template <CntrEntry kEntry, CntrChange kChange>
int change_cntr(abi::CompCntr* cntr, std::uint64_t operand) {
    return modify_comp_cntr(cntr, kEntry, kChange, operand);
}

template <CntrEntry kEntry>
int read_cntr(abi::CompCntr* cntr, std::uint64_t* value) {
    return read_comp_cntr(cntr, kEntry, *value);
}

constexpr abi::Verbs kVerbs = [] {
    using enum CntrEntry;
    using enum CntrChange;
    abi::Verbs verbs{};
    verbs.advise_mr = advise_mr;
    verbs.alloc_dm = alloc_dm;
    verbs.alloc_mw = alloc_mw;
    verbs.alloc_parent_domain = alloc_parent_domain;
    verbs.alloc_pd = alloc_pd;
    verbs.alloc_td = alloc_td;
    verbs.attach_mcast = attach_mcast;
    verbs.bind_mw = bind_mw;
    verbs.close_xrcd = close_xrcd;
    verbs.create_ah = create_ah;
    verbs.create_comp_cntr = create_comp_cntr;
    verbs.create_cq = create_cq;
    verbs.create_cq_ex = create_cq_ex;
    verbs.create_qp = create_qp;
    verbs.create_qp_ex = create_qp_ex;
    verbs.create_srq = create_srq;
    verbs.create_srq_ex = create_srq_ex;
    verbs.dealloc_mw = dealloc_mw;
    verbs.dealloc_pd = dealloc_pd;
    verbs.dealloc_td = dealloc_td;
    verbs.dereg_mr = dereg_mr;
    verbs.destroy_ah = destroy_ah;
    verbs.destroy_comp_cntr = destroy_comp_cntr;
    verbs.destroy_cq = destroy_cq;
    verbs.destroy_qp = destroy_qp;
    verbs.destroy_srq = destroy_srq;
    verbs.detach_mcast = detach_mcast;
    verbs.free_context = free_context;
    verbs.free_dm = free_dm;
    verbs.get_srq_num = get_srq_num;
    verbs.import_dm = import_dm;
    verbs.import_mr = import_mr;
    verbs.import_pd = import_pd;
    verbs.inc_comp_cntr = change_cntr<kCompletions, kIncrement>;
    verbs.inc_err_comp_cntr = change_cntr<kErrors, kIncrement>;
    verbs.modify_cq = modify_cq;
    verbs.modify_qp = modify_qp;
    verbs.modify_srq = modify_srq;
    verbs.open_qp = open_qp;
    verbs.open_xrcd = open_xrcd;
    verbs.poll_cq = poll_cq;
    verbs.post_recv = post_recv;
    verbs.post_send = post_send;
    verbs.post_srq_ops = post_srq_ops;
    verbs.post_srq_recv = post_srq_recv;
    verbs.qp_attach_comp_cntr = qp_attach_comp_cntr;
    verbs.query_comp_cntr_caps = query_comp_cntr_caps;
    verbs.query_device = query_device;
    verbs.query_port = query_port;
    verbs.query_port_speed = query_port_speed;
    verbs.query_qp = query_qp;
    verbs.query_rt_values = query_rt_values;
    verbs.query_srq = query_srq;
    verbs.read_comp_cntr = read_cntr<kCompletions>;
    verbs.read_err_comp_cntr = read_cntr<kErrors>;
    verbs.reg_dm_mr = reg_dm_mr;
    verbs.reg_dmabuf_mr = reg_dmabuf_mr;
    verbs.reg_mr = reg_mr;
    verbs.reg_mr_ex = reg_mr_ex;
    verbs.req_notify_cq = req_notify_cq;
    verbs.rereg_mr = rereg_mr;
    verbs.resize_cq = resize_cq;
    verbs.set_comp_cntr = change_cntr<kCompletions, kSet>;
    verbs.set_err_comp_cntr = change_cntr<kErrors, kSet>;
    verbs.unimport_dm = unimport_dm;
    verbs.unimport_mr = unimport_mr;
    verbs.unimport_pd = unimport_pd;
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

void explain_unknown_layout(const ibv_device* device) {
    std::fprintf(stderr,
                 "softib: cannot open %s: this provider serves rdma-core %d to %d, and the loaded "
                 "libibverbs has the table of verbs of none of those. Use one of those releases, "
                 "or update softib.\n",
                 device->name, abi::kLayouts.front().release, abi::kNewestRelease);
}

// `first_command` sends the context's first command to the kernel, which checks the ring ABI.
template <class FirstCommand>
void* make_context(ibv_device* device, int command_fd, FirstCommand first_command) {
    const Libibverbs& library = Libibverbs::of(device);
    if (!library.layout) {
        explain_unknown_layout(device);
        close(command_fd);
        return fail(ELIBBAD);
    }
    const std::size_t offset = context_offset(*library.layout);
    void* verbs_ctx = library.init_and_alloc_context(device, command_fd, offset + sizeof(Context),
                                                     nullptr, SOFTIB_DRIVER_ID);
    if (!verbs_ctx) {
        return nullptr;
    }
    auto& context = *reinterpret_cast<Context*>(static_cast<std::byte*>(verbs_ctx) + offset);
    std::construct_at(&context.qp_number_mutex);
    context.library = &library;
    if (const int error = first_command(context)) {
        if (error == EPROTO || error == EPROTONOSUPPORT) {
            explain_ring_abi_mismatch(device);
        }
        free_context(&context);
        return fail(error);
    }
    library.set_ops(verbs_ctx, table_of_verbs(*library.layout, kVerbs).data());
    return verbs_ctx;
}

}  // namespace

void* alloc_context(ibv_device* device, int command_fd, void* /*private_data*/) {
    return make_context(device, command_fd, [](ibv_context& context) {
        ib_uverbs_get_context_resp response{};
        const int error = uverbs::get_context(context.cmd_fd, SOFTIB_RING_ABI_VERSION, response);
        if (!error) {
            context.async_fd = static_cast<int>(response.async_fd);
            context.num_comp_vectors = static_cast<int>(response.num_comp_vectors);
        }
        return error;
    });
}

// libibverbs allocates the descriptor for asynchronous events after this returns.
void* import_context(ibv_device* device, int command_fd) {
    return make_context(device, command_fd, [](ibv_context& context) {
        return uverbs::Method(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT)
            .value(UVERBS_ATTR_UHW_IN, softib_alloc_context_req{SOFTIB_RING_ABI_VERSION, 0})
            .output(UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS,
                    uverbs::out(context.num_comp_vectors))
            .run(&context);
    });
}

}  // namespace softib
