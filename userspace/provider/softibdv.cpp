// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The direct verbs that softibdv.h declares.
#pragma GCC visibility push(default)
#include <infiniband/softibdv.h>
#pragma GCC visibility pop

#include "abi/uverbs.hpp"
#include "verbs/qp.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

static_assert(SOFTIBDV_WC_VERIFY == SOFTIB_WC_VERIFY &&
              SOFTIBDV_VERIFY_MISMATCH == SOFTIB_VERIFY_MISMATCH);
static_assert(int{SOFTIBDV_CAP_VERIFY} == SOFTIB_DEVICE_VERIFY &&
              int{SOFTIBDV_CAP_QP_CEILING} == SOFTIB_DEVICE_QP_CEILING);

bool is_softib_context(const ibv_context* context) {
    return context->ops.post_send == post_send;
}

}  // namespace
}  // namespace softib

using namespace softib;

int softibdv_query_device(ibv_context* context, softibdv_context* attributes) {
    if (!is_softib_context(context)) {
        return EOPNOTSUPP;
    }
    const ib_uverbs_ex_query_device request{};
    ib_uverbs_ex_query_device_resp response{};
    softib_query_device_resp own{};
    const int error = uverbs::execute(
        context, IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE,
        uverbs::in(request), uverbs::out(response), uverbs::out(own));
    if (!error) {
        attributes->comp_mask = 0;
        attributes->capabilities = own.flags & (SOFTIBDV_CAP_VERIFY | SOFTIBDV_CAP_QP_CEILING);
    }
    return error;
}

int softibdv_wr_verify(ibv_qp_ex* qp, uint32_t rkey, uint64_t remote_addr, uint32_t length,
                       uint32_t digest) {
    if (!is_softib_context(qp->qp_base.context)) {
        return EOPNOTSUPP;
    }
    SendQueue& queue = Qp::from(&qp->qp_base).sq;
    queue.add(SOFTIB_WR_VERIFY, qp->wr_id, qp->wr_flags);
    queue.set<SendWqeWriter::set_remote>(rkey, remote_addr);
    queue.set<SendWqeWriter::set_verify>(length, digest);
    return 0;
}

int softibdv_set_qp_ceiling(ibv_qp* qp, uint64_t bits_per_second) {
    constexpr uint64_t kKilobit = 1000;
    if (!is_softib_context(qp->context)) {
        return EOPNOTSUPP;
    }
    ib_uverbs_ex_modify_qp request{};
    request.base.qp_handle = qp->handle;
    request.base.attr_mask = IBV_QP_RATE_LIMIT;
    request.rate_limit = bits_per_second / kKilobit;
    if (request.rate_limit != bits_per_second / kKilobit ||
        (bits_per_second != 0 && request.rate_limit == 0)) {
        return EINVAL;
    }
    ib_uverbs_ex_modify_qp_resp response{};
    return uverbs::execute(qp->context,
                           IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_MODIFY_QP,
                           uverbs::in(request), uverbs::out(response));
}
