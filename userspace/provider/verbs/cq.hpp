// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The provider's completion queue (CQ).
#pragma once

#include "rings/cq.hpp"
#include "verbs/domains.hpp"
#include "verbs/lazy_doorbell.hpp"

namespace softib {

// ibv_cq_ex starts with the same fields as ibv_cq, so one object serves as both.
struct Cq : ibv_cq_ex {
    static Cq& from(ibv_cq_ex* cq) { return *static_cast<Cq*>(cq); }
    static Cq& from(ibv_cq* cq) { return from(reinterpret_cast<ibv_cq_ex*>(cq)); }

    CompletionQueue queue;
    LazyDoorbells lazy_doorbells;
    softib_cqe current;  // the CQE that ibv_wc_read_*() return fields of
    Ref<Pd> parent_domain;
};

}  // namespace softib
