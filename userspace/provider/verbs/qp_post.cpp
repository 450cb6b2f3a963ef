// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// ibv_post_send(), ibv_post_recv() and ibv_bind_mw(), and the doorbell that wakes the module.
#include "abi/uverbs.hpp"
#include "verbs/qp.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

struct SendDoorbell {
    static constexpr std::uint32_t kCommand = IB_USER_VERBS_CMD_POST_SEND;
    static constexpr std::uint32_t kWqeSize = sizeof(ib_uverbs_send_wr);
    using Request = ib_uverbs_post_send;
    using Response = ib_uverbs_post_send_resp;
};

struct RecvDoorbell {
    static constexpr std::uint32_t kCommand = IB_USER_VERBS_CMD_POST_RECV;
    static constexpr std::uint32_t kWqeSize = sizeof(ib_uverbs_recv_wr);
    using Request = ib_uverbs_post_recv;
    using Response = ib_uverbs_post_recv_resp;
};

// A doorbell is a POST_SEND or POST_RECV command without WRs. The kernel still checks wqe_size.
template <class Doorbell>
int ring_doorbell(const ibv_qp* qp) {
    typename Doorbell::Request request{};
    request.qp_handle = qp->handle;
    request.wqe_size = Doorbell::kWqeSize;
    typename Doorbell::Response response{};
    return uverbs::execute(qp->context, Doorbell::kCommand, uverbs::in(request),
                           uverbs::out(response));
}

template <class Doorbell, class Queue, class Wr>
int post(ibv_qp* qp, Queue& queue, Wr* wr, Wr** bad_wr) {
    const PostResult result = queue.post(wr, bad_wr);
    if (result.needs_doorbell) {
        // The doorbell fails only if the device has been removed, and then none of the WRs will
        // run.
        if (const int error = ring_doorbell<Doorbell>(qp)) {
            *bad_wr = wr;
            return error;
        }
    } else if (result.is_lazy) {
        Qp::from(qp).note_lazy_post();
    }
    return result.error;
}

}  // namespace

int ring_send_doorbell(const ibv_qp* qp) {
    return ring_doorbell<SendDoorbell>(qp);
}

int post_send(ibv_qp* qp, ibv_send_wr* wr, ibv_send_wr** bad_wr) {
    return post<SendDoorbell>(qp, Qp::from(qp).sq, wr, bad_wr);
}

int bind_mw(ibv_qp* qp, ibv_mw* mw, ibv_mw_bind* bind) {
    ibv_send_wr wr{};
    wr.wr_id = bind->wr_id;
    wr.opcode = IBV_WR_BIND_MW;
    wr.send_flags = bind->send_flags;
    wr.bind_mw = {mw, ibv_inc_rkey(mw->rkey), bind->bind_info};
    ibv_send_wr* bad_wr = nullptr;
    const int error = post_send(qp, &wr, &bad_wr);
    if (!error) {
        mw->rkey = wr.bind_mw.rkey;
    }
    return error;
}

int post_recv(ibv_qp* qp, ibv_recv_wr* wr, ibv_recv_wr** bad_wr) {
    return post<RecvDoorbell>(qp, Qp::from(qp).rq, wr, bad_wr);
}

}  // namespace softib
