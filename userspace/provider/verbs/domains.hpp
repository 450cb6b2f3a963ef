// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The provider's protection, thread, parent and XRC domains.
#pragma once

#include <infiniband/verbs.h>

#include <atomic>
#include <cstdint>
#include <memory>

#include "util/mutex.hpp"

namespace softib {

// The kernel does not know of thread and parent domains, so the provider counts references to them.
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
    Ref<Pd> base;  // the PD that a parent domain extends; null in a plain PD
    Ref<Td> td;
    std::atomic<unsigned> refcount;
};

// Takes a reference if `pd` is a parent domain, and otherwise returns null.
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

// A kernel handle is valid only in the context that created it.
template <class Object>
bool belongs_to(const ibv_context* context, const Object* object) {
    return object && object->context == context;
}

}  // namespace softib
