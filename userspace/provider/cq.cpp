// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cq.hpp"

#include <algorithm>

#include "object.hpp"
#include "uverbs.hpp"
#include "verbs.hpp"

namespace softib {
namespace {

int destroy_in_kernel(const Cq& cq, ib_uverbs_destroy_cq_resp& response) {
    ib_uverbs_destroy_cq request{};
    request.cq_handle = cq.handle;
    return uverbs::destroy(cq.context, IB_USER_VERBS_CMD_DESTROY_CQ, uverbs::in(request),
                           uverbs::out(response));
}

}  // namespace

// libibverbs fills in the rest of ibv_cq afterwards.
ibv_cq* create_cq(ibv_context* context, int entries, ibv_comp_channel* channel, int vector) {
    auto cq = allocate<Cq>();
    if (!cq) {
        return nullptr;
    }
    ib_uverbs_create_cq request{};
    request.user_handle = reinterpret_cast<std::uintptr_t>(static_cast<ibv_cq*>(cq.get()));
    request.cqe = entries;
    request.comp_vector = vector;
    request.comp_channel = channel ? channel->fd : -1;
    ib_uverbs_create_cq_resp response{};
    softib_create_cq_resp module_response{};
    if (const int error = uverbs::execute(context, IB_USER_VERBS_CMD_CREATE_CQ, uverbs::in(request),
                                          uverbs::out(response), uverbs::out(module_response))) {
        return fail(error);
    }

    cq->context = context;
    cq->handle = response.cq_handle;
    cq->cqe = static_cast<int>(response.cqe);
    if (const int error = cq->queue.map(context->cmd_fd, module_response.ring)) {
        ib_uverbs_destroy_cq_resp ignored{};
        destroy_in_kernel(*cq, ignored);
        return fail(error);
    }
    return cq.release();
}

int destroy_cq(ibv_cq* cq) {
    ib_uverbs_destroy_cq_resp response{};
    if (const int error = destroy_in_kernel(Cq::from(cq), response)) {
        return error;
    }
    await_acknowledgments(*cq, cq->comp_events_completed, response.comp_events_reported);
    await_acknowledgments(*cq, cq->async_events_completed, response.async_events_reported);
    dispose(&Cq::from(cq));
    return 0;
}

int poll_cq(ibv_cq* cq, int count, ibv_wc* completions) {
    return Cq::from(cq).queue.poll({completions, static_cast<std::size_t>(std::max(count, 0))});
}

int req_notify_cq(ibv_cq* cq, int solicited_only) {
    Cq::from(cq).queue.arm(solicited_only != 0);
    return 0;
}

}  // namespace softib
