// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "object.hpp"
#include "uverbs.hpp"
#include "verbs.hpp"

namespace softib {

ibv_mr* reg_mr(ibv_pd* pd, void* address, std::size_t length, std::uint64_t iova, int access) {
    auto region = allocate<abi::Mr>();
    if (!region) {
        return nullptr;
    }
    ib_uverbs_reg_mr request{};
    request.pd_handle = pd->handle;
    request.start = reinterpret_cast<std::uintptr_t>(address);
    request.length = length;
    request.hca_va = iova;
    request.access_flags = access;
    ib_uverbs_reg_mr_resp response{};
    if (const int error = uverbs::execute(pd->context, IB_USER_VERBS_CMD_REG_MR,
                                          uverbs::in(request), uverbs::out(response))) {
        return fail(error);
    }
    region->access = access;
    region->mr.handle = response.mr_handle;
    region->mr.lkey = response.lkey;
    region->mr.rkey = response.rkey;
    return &region.release()->mr;
}

int dereg_mr(abi::Mr* region) {
    const ib_uverbs_dereg_mr request{region->mr.handle};
    const int error =
        uverbs::destroy(region->mr.context, IB_USER_VERBS_CMD_DEREG_MR, uverbs::in(request));
    if (!error) {
        dispose(region);
    }
    return error;
}

}  // namespace softib
