// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <infiniband/verbs.h>

#include "util/mutex.hpp"

namespace softib {

struct Context : verbs_context {
    static Context& from(ibv_context* context) {
        return *static_cast<Context*>(verbs_get_ctx(context));
    }

    // Keeps a new QP from taking the number of one whose completions are still to be purged.
    // It is not global, so that a forked child finds it free in the contexts that it opens.
    Mutex qp_number_mutex;
};

}  // namespace softib
