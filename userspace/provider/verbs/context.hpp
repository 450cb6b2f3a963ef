// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The provider's state for an open device.
#pragma once

#include <infiniband/verbs.h>

#include "abi/libibverbs.hpp"
#include "util/mutex.hpp"

namespace softib {

// ibv_context is the last member of verbs_context, whose size depends on the loaded libibverbs.
struct Context : ibv_context {
    static Context& from(ibv_context* context) { return *static_cast<Context*>(context); }
    static const Context& from(const ibv_context* context) {
        return *static_cast<const Context*>(context);
    }

    // Keeps a new QP from reusing the QPN of a destroyed QP whose CQEs are not yet purged. The
    // mutex is not global, so that it is unlocked in any context that a forked child opens.
    Mutex qp_number_mutex;
    const Libibverbs* library;
};

}  // namespace softib
