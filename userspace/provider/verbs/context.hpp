// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The provider's state for an open device.
#pragma once

#include <infiniband/verbs.h>

#include "util/mutex.hpp"

namespace softib {

struct Context : verbs_context {
    static Context& from(ibv_context* context) {
        return *static_cast<Context*>(verbs_get_ctx(context));
    }

    // Keeps a new QP from reusing the QPN of a destroyed QP whose CQEs are not yet purged. The
    // mutex is not global, so that it is unlocked in any context that a forked child opens.
    Mutex qp_number_mutex;
    // Of the loaded libibverbs, which decides the size of the structures that it passes.
    int rdma_core_release;
};

}  // namespace softib
