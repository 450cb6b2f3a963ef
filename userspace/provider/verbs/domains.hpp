// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <infiniband/verbs.h>

#include <atomic>
#include <cstdint>
#include <memory>

#include "util/mutex.hpp"

namespace softib {

// The kernel knows nothing of thread and parent domains, so their users are counted here.
struct PutRef {
    template <class Domain>
    void operator()(Domain* domain) const {
        --domain->refcount;
    }
};

template <class Domain>
using Ref = std::unique_ptr<Domain, PutRef>;

template <class Domain>
Ref<Domain> get_ref(Domain* domain) {
    if (domain) {
        ++domain->refcount;
    }
    return Ref<Domain>(domain);
}

struct Td : ibv_td {
    std::atomic<unsigned> refcount;
};

// A protection domain, or a parent domain with the handle of the one that it extends.
struct Pd : ibv_pd {
    Ref<Pd> base;  // of a parent domain only
    Ref<Td> td;
    std::atomic<unsigned> refcount;
};

// Empty unless `pd` is a parent domain.
inline Ref<Pd> get_parent_domain(ibv_pd* pd) {
    auto* self = static_cast<Pd*>(pd);
    return get_ref(self && self->base ? self : nullptr);
}

inline Threads threads_of(const Ref<Pd>& parent_domain) {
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
