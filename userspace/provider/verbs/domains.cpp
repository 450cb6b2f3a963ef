// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Allocates, imports and frees protection, thread, parent and XRC domains.
#include "verbs/domains.hpp"

#include "abi/uverbs.hpp"
#include "util/object.hpp"
#include "verbs/verbs.hpp"

namespace softib {

ibv_pd* alloc_pd(ibv_context* context) {
    auto pd = allocate<Pd>();
    if (!pd) {
        return nullptr;
    }
    const ib_uverbs_alloc_pd request{};
    ib_uverbs_alloc_pd_resp response{};
    if (const int error = uverbs::execute(context, IB_USER_VERBS_CMD_ALLOC_PD, uverbs::in(request),
                                          uverbs::out(response))) {
        return fail(error);
    }
    pd->handle = response.pd_handle;
    return pd.release();
}

int dealloc_pd(ibv_pd* pd) {
    auto* self = static_cast<Pd*>(pd);
    if (self->refcount != 0) {
        return EBUSY;
    }
    const ib_uverbs_dealloc_pd request{pd->handle};
    const int error = self->base ? 0
                                 : uverbs::destroy(pd->context, IB_USER_VERBS_CMD_DEALLOC_PD,
                                                   uverbs::in(request));
    if (!error) {
        dispose(self);
    }
    return error;
}

// The kernel has no query for PDs, so a wrong handle shows only when the PD is used.
ibv_pd* import_pd(ibv_context* context, std::uint32_t handle) {
    auto pd = allocate<Pd>();
    if (pd) {
        pd->context = context;
        pd->handle = handle;
    }
    return pd.release();
}

void unimport_pd(ibv_pd* pd) {
    dispose(static_cast<Pd*>(pd));
}

ibv_td* alloc_td(ibv_context* context, ibv_td_init_attr* attr) {
    if (attr->comp_mask) {
        return fail(EOPNOTSUPP);
    }
    auto td = allocate<Td>();
    if (td) {
        td->context = context;
    }
    return td.release();
}

int dealloc_td(ibv_td* td) {
    auto* self = static_cast<Td*>(td);
    if (self->refcount != 0) {
        return EBUSY;
    }
    dispose(self);
    return 0;
}

// Custom allocators are accepted but never called. They are for buffers that a provider shares with
// its device, and the module allocates all of those.
ibv_pd* alloc_parent_domain(ibv_context* context, ibv_parent_domain_init_attr* attr) {
    if (attr->comp_mask &
        ~(IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)) {
        return fail(EOPNOTSUPP);
    }
    if (!belongs_to(context, attr->pd) || (attr->td && !belongs_to(context, attr->td))) {
        return fail(EINVAL);
    }
    auto parent = allocate<Pd>();
    if (parent) {
        parent->context = context;
        parent->handle = attr->pd->handle;
        parent->base = get_ref(static_cast<Pd*>(attr->pd));
        parent->td = get_ref(static_cast<Td*>(attr->td));
    }
    return parent.release();
}

ibv_xrcd* open_xrcd(ibv_context* context, ibv_xrcd_init_attr* attr) {
    constexpr std::uint32_t kFields = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS;
    if (attr->comp_mask != kFields) {
        return fail(attr->comp_mask & ~kFields ? EOPNOTSUPP : EINVAL);
    }
    auto xrcd = allocate<Xrcd>();
    if (!xrcd) {
        return nullptr;
    }
    ib_uverbs_open_xrcd request{};
    request.fd = attr->fd;
    request.oflags = attr->oflags;
    ib_uverbs_open_xrcd_resp response{};
    if (const int error = uverbs::execute(context, IB_USER_VERBS_CMD_OPEN_XRCD, uverbs::in(request),
                                          uverbs::out(response))) {
        return fail(error);
    }
    xrcd->context = context;
    xrcd->handle = response.xrcd_handle;
    return xrcd.release();
}

int close_xrcd(ibv_xrcd* xrcd) {
    const ib_uverbs_close_xrcd request{Xrcd::handle_of(xrcd)};
    const int error =
        uverbs::destroy(xrcd->context, IB_USER_VERBS_CMD_CLOSE_XRCD, uverbs::in(request));
    if (!error) {
        dispose(static_cast<Xrcd*>(xrcd));
    }
    return error;
}

}  // namespace softib
