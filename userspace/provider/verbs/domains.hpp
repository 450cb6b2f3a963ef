// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <infiniband/verbs.h>

#include <atomic>
#include <cstdint>
#include <memory>

#include "util/mutex.hpp"

namespace softib {

// The kernel knows nothing of thread and parent domains, so their users are counted here.
struct Release {
    template <class Domain>
    void operator()(Domain* domain) const {
        --domain->users;
    }
};

template <class Domain>
using Hold = std::unique_ptr<Domain, Release>;

template <class Domain>
Hold<Domain> hold(Domain* domain) {
    if (domain) {
        ++domain->users;
    }
    return Hold<Domain>(domain);
}

struct Td : ibv_td {
    std::atomic<unsigned> users;
};

// A protection domain, or a parent domain with the handle of the one that it extends.
struct Pd : ibv_pd {
    Hold<Pd> base;  // of a parent domain only
    Hold<Td> td;
    std::atomic<unsigned> users;
};

// Empty unless `pd` is a parent domain.
inline Hold<Pd> hold_parent_domain(ibv_pd* pd) {
    auto* self = static_cast<Pd*>(pd);
    return hold(self && self->base ? self : nullptr);
}

inline Threads threads_of(const Hold<Pd>& parent_domain) {
    return parent_domain && parent_domain->td ? Threads::kOne : Threads::kMany;
}

struct Xrcd : ibv_xrcd {
    static std::uint32_t handle_of(const ibv_xrcd* xrcd) {
        return static_cast<const Xrcd*>(xrcd)->handle;
    }

    std::uint32_t handle;
};

// A handle means nothing outside its own context.
template <class Object>
bool belongs_to(const ibv_context* context, const Object* object) {
    return object && object->context == context;
}

}  // namespace softib
