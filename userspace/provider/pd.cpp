// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "object.hpp"
#include "uverbs.hpp"
#include "verbs.hpp"

namespace softib {

ibv_pd* alloc_pd(ibv_context* context) {
    auto pd = allocate<ibv_pd>();
    if (!pd) {
        return nullptr;
    }
    const ib_uverbs_alloc_pd request{};
    ib_uverbs_alloc_pd_resp response{};
    if (const int error = uverbs::execute(context, IB_USER_VERBS_CMD_ALLOC_PD, uverbs::in(request),
                                          uverbs::out(response))) {
        return fail(error);
    }
    pd->handle = response.pd_handle;
    return pd.release();
}

int dealloc_pd(ibv_pd* pd) {
    const ib_uverbs_dealloc_pd request{pd->handle};
    const int error =
        uverbs::destroy(pd->context, IB_USER_VERBS_CMD_DEALLOC_PD, uverbs::in(request));
    if (!error) {
        dispose(pd);
    }
    return error;
}

}  // namespace softib
