// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Creation and destruction of QPs.
#include "qp.hpp"

#include "object.hpp"
#include "uverbs.hpp"
#include "verbs.hpp"

namespace softib {
namespace {

// Keeps a new QP from taking the number of one whose completions are still to be purged.
constinit Mutex qp_number_mutex;

void initialise(ibv_qp& qp, ibv_pd* pd, const ibv_qp_init_attr& attr) {
    qp.context = pd->context;
    qp.pd = pd;
    qp.qp_context = attr.qp_context;
    qp.qp_type = attr.qp_type;
    qp.send_cq = attr.send_cq;
    qp.recv_cq = attr.recv_cq;
    qp.state = IBV_QPS_RESET;
    pthread_mutex_init(&qp.mutex, nullptr);
    pthread_cond_init(&qp.cond, nullptr);
}

// Replaces `cap` with what the module granted.
int create_in_kernel(ibv_qp& qp, bool signal_all, ibv_qp_cap& cap, softib_create_qp_resp& rings) {
    ib_uverbs_create_qp request{};
    request.user_handle = reinterpret_cast<std::uintptr_t>(&qp);
    request.pd_handle = qp.pd->handle;
    request.send_cq_handle = qp.send_cq->handle;
    request.recv_cq_handle = qp.recv_cq->handle;
    request.qp_type = qp.qp_type;
    request.sq_sig_all = signal_all;
    copy_capacities(request, cap);
    ib_uverbs_create_qp_resp response{};

    const std::lock_guard guard(qp_number_mutex);
    if (const int error =
            uverbs::execute(qp.context, IB_USER_VERBS_CMD_CREATE_QP, uverbs::in(request),
                            uverbs::out(response), uverbs::out(rings))) {
        return error;
    }
    qp.handle = response.qp_handle;
    qp.qp_num = response.qpn;
    copy_capacities(cap, response);
    return 0;
}

int destroy_in_kernel(const Qp& self, ib_uverbs_destroy_qp_resp& response) {
    ib_uverbs_destroy_qp request{};
    request.qp_handle = self.qp.handle;

    const std::lock_guard guard(qp_number_mutex);
    const int error = uverbs::destroy(self.qp.context, IB_USER_VERBS_CMD_DESTROY_QP,
                                      uverbs::in(request), uverbs::out(response));
    if (!error) {
        self.purge_completions();
    }
    return error;
}

int map_rings(Qp& self, const ibv_qp_cap& cap, const softib_create_qp_resp& rings) {
    const int fd = self.qp.context->cmd_fd;
    const SendFormat send_format{self.qp.qp_type, cap.max_send_sge, cap.max_inline_data};
    if (const int error = self.send_queue.map(fd, rings.send_ring, cap.max_send_wr, send_format)) {
        return error;
    }
    return self.recv_queue.map(fd, rings.recv_ring, cap.max_recv_wr, {cap.max_recv_sge});
}

}  // namespace

ibv_qp* create_qp(ibv_pd* pd, ibv_qp_init_attr* attr) {
    if ((attr->qp_type != IBV_QPT_RC && attr->qp_type != IBV_QPT_UD) || attr->srq) {
        return fail(EOPNOTSUPP);
    }
    for (const ibv_cq* cq : {attr->send_cq, attr->recv_cq}) {
        if (!cq || cq->context != pd->context) {
            return fail(EINVAL);
        }
    }
    auto self = allocate<Qp>();
    if (!self) {
        return nullptr;
    }
    initialise(self->qp, pd, *attr);

    ibv_qp_cap cap = attr->cap;
    softib_create_qp_resp rings{};
    if (const int error = create_in_kernel(self->qp, attr->sq_sig_all != 0, cap, rings)) {
        return fail(error);
    }
    if (const int error = map_rings(*self, cap, rings)) {
        ib_uverbs_destroy_qp_resp ignored{};
        destroy_in_kernel(*self, ignored);
        return fail(error);
    }
    attr->cap = cap;
    return &self.release()->qp;
}

int destroy_qp(ibv_qp* qp) {
    ib_uverbs_destroy_qp_resp response{};
    if (const int error = destroy_in_kernel(Qp::from(qp), response)) {
        return error;
    }
    await_acknowledgments(*qp, qp->events_completed, response.events_reported);
    dispose(&Qp::from(qp));
    return 0;
}

}  // namespace softib
