// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Registers, imports and frees memory regions (MRs), and allocates and frees memory windows (MWs).
#include <algorithm>

#include "abi/uverbs.hpp"
#include "util/object.hpp"
#include "verbs/domains.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

// The numbers of the attributes in which a method returns its new MR.
struct ResultAttributes {
    std::uint16_t handle;
    std::uint16_t lkey;
    std::uint16_t rkey;
};

// An implicit MR has the greatest length, which is greater for the kernel than for a 32-bit
// program.
std::uint64_t kernel_length(std::size_t length) {
    return length == SIZE_MAX ? UINT64_MAX : length;
}

ibv_mr* create_mr(uverbs::Method& method, ResultAttributes result, ibv_pd* pd, std::size_t length,
                  abi::Mr::Kind kind) {
    auto verbs_mr = allocate<abi::Mr>();
    if (!verbs_mr) {
        return nullptr;
    }
    ibv_mr& mr = verbs_mr->mr;
    if (const int error = method.output(result.lkey, uverbs::out(mr.lkey))
                              .output(result.rkey, uverbs::out(mr.rkey))
                              .create(pd->context, result.handle, mr.handle)) {
        return fail(error);
    }
    mr.context = pd->context;
    mr.pd = pd;
    mr.length = length;
    verbs_mr->kind = kind;
    return &verbs_mr.release()->mr;
}

}  // namespace

ibv_mr* reg_mr(ibv_pd* pd, void* address, std::size_t length, std::uint64_t iova, int access) {
    auto verbs_mr = allocate<abi::Mr>();
    if (!verbs_mr) {
        return nullptr;
    }
    ib_uverbs_reg_mr request{};
    request.pd_handle = pd->handle;
    request.start = reinterpret_cast<std::uintptr_t>(address);
    request.length = kernel_length(length);
    request.hca_va = iova;
    request.access_flags = access;
    ib_uverbs_reg_mr_resp response{};
    if (const int error = uverbs::execute(pd->context, IB_USER_VERBS_CMD_REG_MR,
                                          uverbs::in(request), uverbs::out(response))) {
        return fail(error);
    }
    verbs_mr->access = access;
    verbs_mr->mr.handle = response.mr_handle;
    verbs_mr->mr.lkey = response.lkey;
    verbs_mr->mr.rkey = response.rkey;
    return &verbs_mr.release()->mr;
}

ibv_mr* reg_dmabuf_mr(ibv_pd* pd, std::uint64_t offset, std::size_t length, std::uint64_t iova,
                      int fd, int access) {
    uverbs::Method method(UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR);
    method.object(UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE, pd->handle)
        .value(UVERBS_ATTR_REG_DMABUF_MR_OFFSET, offset)
        .value(UVERBS_ATTR_REG_DMABUF_MR_LENGTH, std::uint64_t{length})
        .value(UVERBS_ATTR_REG_DMABUF_MR_IOVA, iova)
        .value(UVERBS_ATTR_REG_DMABUF_MR_FD, fd)
        .value(UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS, access);
    return create_mr(method,
                     {UVERBS_ATTR_REG_DMABUF_MR_HANDLE, UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY,
                      UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY},
                     pd, length, abi::Mr::kDmaBuf);
}

// To libibverbs this is an MR like a dma-buf's: it covers none of the process's addresses.
ibv_mr* reg_dm_mr(ibv_pd* pd, ibv_dm* dm, std::uint64_t offset, std::size_t length,
                  unsigned access) {
    if (!belongs_to(pd->context, dm)) {
        return fail(EINVAL);
    }
    uverbs::Method method(UVERBS_OBJECT_MR, UVERBS_METHOD_DM_MR_REG);
    method.object(UVERBS_ATTR_REG_DM_MR_PD_HANDLE, pd->handle)
        .object(UVERBS_ATTR_REG_DM_MR_DM_HANDLE, dm->handle)
        .value(UVERBS_ATTR_REG_DM_MR_OFFSET, offset)
        .value(UVERBS_ATTR_REG_DM_MR_LENGTH, std::uint64_t{length})
        .value(UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS, access);
    return create_mr(method,
                     {UVERBS_ATTR_REG_DM_MR_HANDLE, UVERBS_ATTR_REG_DM_MR_RESP_LKEY,
                      UVERBS_ATTR_REG_DM_MR_RESP_RKEY},
                     pd, length, abi::Mr::kDmaBuf);
}

// A DMA handle is the only other field, and the device has none.
ibv_mr* reg_mr_ex(ibv_pd* pd, abi::MrInitAttr* attr) {
    using Attr = abi::MrInitAttr;
    constexpr std::uint64_t kDmaBufFields = Attr::kHasIova | Attr::kHasFd | Attr::kHasFdOffset;
    if (attr->comp_mask & ~(kDmaBufFields | Attr::kHasAddress)) {
        return fail(EOPNOTSUPP);
    }
    if (attr->comp_mask == kDmaBufFields) {
        return reg_dmabuf_mr(pd, attr->fd_offset, attr->length, attr->iova, attr->fd, attr->access);
    }
    if ((attr->comp_mask & ~Attr::kHasIova) != Attr::kHasAddress) {
        return fail(EINVAL);
    }
    return reg_mr(pd, attr->address, attr->length,
                  attr->comp_mask & Attr::kHasIova
                      ? attr->iova
                      : reinterpret_cast<std::uintptr_t>(attr->address),
                  attr->access);
}

// An attribute's length has 16 bits, so a long list takes several calls.
int advise_mr(ibv_pd* pd, ibv_advise_mr_advice advice, std::uint32_t flags, ibv_sge* sg_list,
              std::uint32_t count) {
    constexpr std::size_t kMaxSges = UINT16_MAX / sizeof(ibv_sge);
    int error = 0;
    for (std::span<const ibv_sge> rest(sg_list, count); !error && !rest.empty();) {
        const auto part = rest.first(std::min(rest.size(), kMaxSges));
        error = uverbs::Method(UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR)
                    .object(UVERBS_ATTR_ADVISE_MR_PD_HANDLE, pd->handle)
                    .value(UVERBS_ATTR_ADVISE_MR_ADVICE, std::uint64_t{advice})
                    .value(UVERBS_ATTR_ADVISE_MR_FLAGS, flags)
                    .input(UVERBS_ATTR_ADVISE_MR_SGE_LIST, std::as_bytes(part))
                    .run(pd->context);
        rest = rest.subspan(part.size());
    }
    return error;
}

int dereg_mr(abi::Mr* verbs_mr) {
    const ib_uverbs_dereg_mr request{verbs_mr->mr.handle};
    const int error =
        uverbs::destroy(verbs_mr->mr.context, IB_USER_VERBS_CMD_DEREG_MR, uverbs::in(request));
    if (!error) {
        dispose(verbs_mr);
    }
    return error;
}

// libibverbs updates the PD, the address and the length afterwards, and reports only errno.
int rereg_mr(abi::Mr* verbs_mr, int changes, ibv_pd* pd, void* address, std::size_t length,
             int access) {
    ibv_mr& mr = verbs_mr->mr;
    const bool changes_pd = changes & IBV_REREG_MR_CHANGE_PD;
    if (changes_pd && !belongs_to(mr.context, pd)) {
        errno = EINVAL;
        return EINVAL;
    }
    ib_uverbs_rereg_mr request{};
    request.mr_handle = mr.handle;
    request.flags = changes;
    request.start = request.hca_va = reinterpret_cast<std::uintptr_t>(address);
    request.length = kernel_length(length);
    request.pd_handle = changes_pd ? pd->handle : 0;
    request.access_flags = access;
    ib_uverbs_rereg_mr_resp response{};
    if (const int error = uverbs::execute(mr.context, IB_USER_VERBS_CMD_REREG_MR,
                                          uverbs::in(request), uverbs::out(response))) {
        return error;
    }
    mr.lkey = response.lkey;
    mr.rkey = response.rkey;
    return 0;
}

// The address stays null: it belongs to the process that registered the memory.
ibv_mr* import_mr(ibv_pd* pd, std::uint32_t handle) {
    auto verbs_mr = allocate<abi::Mr>();
    if (!verbs_mr) {
        return nullptr;
    }
    ibv_mr& mr = verbs_mr->mr;
    std::uint64_t length = 0;
    if (const int error = uverbs::Method(UVERBS_OBJECT_MR, UVERBS_METHOD_QUERY_MR)
                              .object(UVERBS_ATTR_QUERY_MR_HANDLE, handle)
                              .output(UVERBS_ATTR_QUERY_MR_RESP_LKEY, uverbs::out(mr.lkey))
                              .output(UVERBS_ATTR_QUERY_MR_RESP_RKEY, uverbs::out(mr.rkey))
                              .output(UVERBS_ATTR_QUERY_MR_RESP_LENGTH, uverbs::out(length))
                              .run(pd->context)) {
        return fail(error);
    }
    mr.context = pd->context;
    mr.pd = pd;
    mr.handle = handle;
    mr.length = length;
    verbs_mr->kind = abi::Mr::kImported;
    return &verbs_mr.release()->mr;
}

void unimport_mr(ibv_mr* mr) {
    dispose(reinterpret_cast<abi::Mr*>(mr));
}

ibv_mw* alloc_mw(ibv_pd* pd, ibv_mw_type type) {
    if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2) {
        return fail(EINVAL);
    }
    auto mw = allocate<ibv_mw>();
    if (!mw) {
        return nullptr;
    }
    ib_uverbs_alloc_mw request{};
    request.pd_handle = pd->handle;
    request.mw_type = type;
    ib_uverbs_alloc_mw_resp response{};
    if (const int error = uverbs::execute(pd->context, IB_USER_VERBS_CMD_ALLOC_MW,
                                          uverbs::in(request), uverbs::out(response))) {
        return fail(error);
    }
    *mw = {pd->context, pd, response.rkey, response.mw_handle, type};
    return mw.release();
}

int dealloc_mw(ibv_mw* mw) {
    const ib_uverbs_dealloc_mw request{mw->handle};
    const int error =
        uverbs::destroy(mw->context, IB_USER_VERBS_CMD_DEALLOC_MW, uverbs::in(request));
    if (!error) {
        dispose(mw);
    }
    return error;
}

}  // namespace softib
