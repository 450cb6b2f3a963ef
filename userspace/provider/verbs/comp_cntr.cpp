// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Creates, attaches, reads and changes completion counters, which the kernel keeps.
#include <algorithm>
#include <cstring>

#include "abi/uverbs.hpp"
#include "util/object.hpp"
#include "verbs/domains.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

// The kernel's numbers, which older headers lack. Each method's attributes count from zero.
constexpr std::uint16_t kObject = 19;
constexpr std::uint16_t kCreate = 0;
constexpr std::uint16_t kDestroy = 1;
constexpr std::uint16_t kModify = 2;
constexpr std::uint16_t kRead = 3;
constexpr std::uint16_t kAttachToQp = 2;
constexpr std::uint16_t kQueryCapsOfDevice = 8;

constexpr std::uint32_t kKnownOperations = 0x3f;

// A kernel without completion counters does not know their methods.
int result_of(int error) {
    return error == EPROTONOSUPPORT ? EOPNOTSUPP : error;
}

}  // namespace

int query_comp_cntr_caps(ibv_context* context, abi::CompCntrCaps* caps, std::size_t size) {
    abi::CompCntrCaps all{};
    const int error = uverbs::Method(UVERBS_OBJECT_DEVICE, kQueryCapsOfDevice)
                          .output(0, uverbs::out(all.max_counters))
                          .output(1, uverbs::out(all.max_value))
                          .output(2, uverbs::out(all.supported_qp_attach_ops))
                          .run(context);
    if (!error) {
        std::memset(caps, 0, size);
        std::memcpy(caps, &all, std::min(size, sizeof all));
    }
    return result_of(error);
}

// Only the type that counts work requests, which is zero, is supported.
abi::CompCntr* create_comp_cntr(ibv_context* context, abi::CompCntrInitAttr* attr) {
    if (attr->comp_mask || attr->flags || attr->type) {
        return fail(attr->comp_mask || attr->flags ? EINVAL : EOPNOTSUPP);
    }
    auto self = allocate<abi::CompCntr>();
    if (!self) {
        return nullptr;
    }
    if (const int error = uverbs::Method(kObject, kCreate).create(context, 0, self->handle)) {
        return fail(result_of(error));
    }
    self->context = context;
    return self.release();
}

int destroy_comp_cntr(abi::CompCntr* cntr) {
    const int error =
        uverbs::Method(kObject, kDestroy).object(0, cntr->handle).destroy(cntr->context);
    if (!error) {
        dispose(cntr);
    }
    return error;
}

int qp_attach_comp_cntr(ibv_qp* qp, abi::CompCntr* cntr, abi::CompCntrAttachAttr* attr) {
    if (attr->comp_mask || !belongs_to(qp->context, cntr)) {
        return EINVAL;
    }
    if (attr->op_mask & ~kKnownOperations) {
        return EOPNOTSUPP;
    }
    return uverbs::Method(UVERBS_OBJECT_QP, kAttachToQp)
        .object(0, qp->handle)
        .object(1, cntr->handle)
        .value(2, attr->op_mask)
        .run(qp->context);
}

int modify_comp_cntr(abi::CompCntr* cntr, CntrEntry entry, CntrChange change,
                     std::uint64_t operand) {
    return uverbs::Method(kObject, kModify)
        .object(0, cntr->handle)
        .value(1, static_cast<std::uint64_t>(entry))
        .value(2, static_cast<std::uint64_t>(change))
        .value(3, operand)
        .run(cntr->context);
}

int read_comp_cntr(abi::CompCntr* cntr, CntrEntry entry, std::uint64_t& value) {
    return uverbs::Method(kObject, kRead)
        .object(0, cntr->handle)
        .value(1, static_cast<std::uint64_t>(entry))
        .output(2, uverbs::out(value))
        .run(cntr->context);
}

}  // namespace softib
