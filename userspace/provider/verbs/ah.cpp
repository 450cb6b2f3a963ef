// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Creates and destroys address handles.
#include "verbs/ah.hpp"

#include <rdma/softib-abi.h>

#include "abi/ah_attr.hpp"
#include "abi/uverbs.hpp"
#include "util/object.hpp"
#include "verbs/verbs.hpp"

namespace softib {

ibv_ah* create_ah(ibv_pd* pd, ibv_ah_attr* attr) {
    auto ah = allocate<Ah>();
    if (!ah) {
        return nullptr;
    }
    ib_uverbs_create_ah request{};
    request.pd_handle = pd->handle;
    copy_local_path(request.attr, *attr);
    copy_global_route(request.attr.grh, attr->grh);
    ib_uverbs_create_ah_resp response{};
    softib_create_ah_resp module_response{};
    if (const int error =
            uverbs::execute(pd->context, IB_USER_VERBS_CMD_CREATE_AH, uverbs::in(request),
                            uverbs::out(response), uverbs::out(module_response))) {
        return fail(error);
    }
    ah->handle = response.ah_handle;
    ah->number = module_response.ah_number;
    return ah.release();
}

int destroy_ah(ibv_ah* ah) {
    const ib_uverbs_destroy_ah request{ah->handle};
    const int error =
        uverbs::destroy(ah->context, IB_USER_VERBS_CMD_DESTROY_AH, uverbs::in(request));
    if (!error) {
        dispose(static_cast<Ah*>(ah));
    }
    return error;
}

}  // namespace softib
