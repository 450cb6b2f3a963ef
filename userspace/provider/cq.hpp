// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include "rings/completion_queue.hpp"

namespace softib {

struct Cq : ibv_cq {
    static Cq& from(ibv_cq* cq) { return *static_cast<Cq*>(cq); }

    CompletionQueue queue;
};

}  // namespace softib
