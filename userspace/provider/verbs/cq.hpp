// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include "rings/cq.hpp"
#include "verbs/domains.hpp"

namespace softib {

// ibv_cq_ex starts as ibv_cq does, so one object serves as either.
struct Cq : ibv_cq_ex {
    static Cq& from(ibv_cq_ex* cq) { return *static_cast<Cq*>(cq); }
    static Cq& from(ibv_cq* cq) { return from(reinterpret_cast<ibv_cq_ex*>(cq)); }

    CompletionQueue queue;
    softib_cqe current;  // what ibv_wc_read_*() read
    Ref<Pd> parent_domain;
};

}  // namespace softib
