// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Creates, opens and destroys QPs, and maps their SQ and RQ.
#include "verbs/qp.hpp"

#include <rdma/ib_user_ioctl_verbs.h>

#include "abi/uverbs.hpp"
#include "util/object.hpp"
#include "verbs/context.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

// Whether a QP of this type has a PD and a send CQ.
bool sends(ibv_qp_type type) {
    return opcodes_of(type) != 0;
}

// Whether a QP of this type has a receive CQ.
bool receives(ibv_qp_type type) {
    return sends(type) && type != IBV_QPT_XRC_SEND;
}

std::uint32_t create_flags_of(const ibv_qp_init_attr_ex& attr) {
    return attr.comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS ? attr.create_flags : 0;
}

int check(const ibv_context* context, const ibv_qp_init_attr_ex& attr) {
    constexpr std::uint32_t kFields = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD |
                                      IBV_QP_INIT_ATTR_CREATE_FLAGS |
                                      IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    const std::uint32_t flags = attr.qp_type == IBV_QPT_UD ? IBV_QP_CREATE_BLOCK_SELF_MCAST_LB : 0;
    if (attr.comp_mask & ~kFields || create_flags_of(attr) & ~flags) {
        return EOPNOTSUPP;
    }
    if (attr.qp_type == IBV_QPT_XRC_RECV) {
        return attr.comp_mask & IBV_QP_INIT_ATTR_XRCD && belongs_to(context, attr.xrcd) ? 0
                                                                                        : EINVAL;
    }
    if (!sends(attr.qp_type)) {
        return EOPNOTSUPP;
    }
    const bool can_send = attr.comp_mask & IBV_QP_INIT_ATTR_PD && belongs_to(context, attr.pd) &&
                          belongs_to(context, attr.send_cq);
    const bool can_receive =
        belongs_to(context, attr.recv_cq) && (!attr.srq || belongs_to(context, attr.srq));
    return can_send && (can_receive || !receives(attr.qp_type)) ? 0 : EINVAL;
}

Owned<Qp> allocate_qp(ibv_context* context, ibv_qp_type type, void* user_context) {
    auto self = allocate<Qp>();
    if (self) {
        self->qp.context = context;
        self->qp.qp_type = type;
        self->qp.qp_context = user_context;
        pthread_mutex_init(&self->qp.mutex, nullptr);
        pthread_cond_init(&self->qp.cond, nullptr);
    }
    return self;
}

// Copies the PD, the CQs and the SRQ from `attr`. Those that the QP's type does not use stay null.
void set_related_objects(Qp& self, const ibv_qp_init_attr_ex& attr) {
    if (sends(attr.qp_type)) {
        self.qp.pd = attr.pd;
        self.qp.send_cq = attr.send_cq;
        self.parent_domain = get_parent_domain(attr.pd);
    }
    if (receives(attr.qp_type)) {
        self.qp.recv_cq = attr.recv_cq;
        self.qp.srq = attr.srq;
    }
}

bool has_recv_ring(const ibv_qp& qp) {
    return qp.recv_cq && !qp.srq;
}

ib_uverbs_qp_cap requested_qp_cap(const ibv_qp& qp, const ibv_qp_cap& asked) {
    ib_uverbs_qp_cap cap{};
    if (qp.send_cq) {
        copy_qp_cap(cap, asked);
    }
    if (!has_recv_ring(qp)) {
        cap.max_recv_wr = cap.max_recv_sge = 0;
    }
    return cap;
}

// Replaces `cap` with what the module granted.
int create_in_kernel(ibv_qp& qp, const ibv_qp_init_attr_ex& attr, ib_uverbs_qp_cap& cap,
                     softib_create_qp_resp& rings) {
    uverbs::Method method(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE);
    if (qp.send_cq) {
        method.object(UVERBS_ATTR_CREATE_QP_PD_HANDLE, qp.pd->handle)
            .object(UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE, qp.send_cq->handle)
            .output(UVERBS_ATTR_UHW_OUT, uverbs::out(rings));
    } else {
        method.object(UVERBS_ATTR_CREATE_QP_XRCD_HANDLE, Xrcd::handle_of(attr.xrcd));
    }
    if (qp.recv_cq) {
        method.object(UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, qp.recv_cq->handle);
    }
    if (qp.srq) {
        method.object(UVERBS_ATTR_CREATE_QP_SRQ_HANDLE, qp.srq->handle);
    }
    const std::uint32_t flags =
        create_flags_of(attr) | (attr.sq_sig_all ? IB_UVERBS_QP_CREATE_SQ_SIG_ALL : 0);
    method.user_handle(UVERBS_ATTR_CREATE_QP_USER_HANDLE, &qp)
        .object(UVERBS_ATTR_CREATE_QP_EVENT_FD, qp.context->async_fd)
        .value(UVERBS_ATTR_CREATE_QP_TYPE, std::uint64_t{qp.qp_type})
        .value(UVERBS_ATTR_CREATE_QP_FLAGS, flags)
        .input(UVERBS_ATTR_CREATE_QP_CAP, uverbs::in(cap))
        .output(UVERBS_ATTR_CREATE_QP_RESP_CAP, uverbs::out(cap))
        .output(UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, uverbs::out(qp.qp_num));

    const std::lock_guard guard(Context::from(qp.context).qp_number_mutex);
    return method.create(qp.context, UVERBS_ATTR_CREATE_QP_HANDLE, qp.handle);
}

int destroy_in_kernel(Qp& self, ib_uverbs_destroy_qp_resp& response) {
    ib_uverbs_destroy_qp request{};
    request.qp_handle = self.qp.handle;
    if (self.sq.ring().header()) {
        Cq::from(self.qp.send_cq).lazy_doorbells.remove(self.lazy_doorbell);
    }

    const std::lock_guard guard(Context::from(self.qp.context).qp_number_mutex);
    const int error = uverbs::destroy(self.qp.context, IB_USER_VERBS_CMD_DESTROY_QP,
                                      uverbs::in(request), uverbs::out(response));
    if (!error) {
        self.purge_completions();
    }
    return error;
}

int map_rings(Qp& self, const ib_uverbs_qp_cap& cap, const softib_create_qp_resp& rings) {
    const int fd = self.qp.context->cmd_fd;
    const Threads threads = threads_of(self.parent_domain);
    int error = 0;
    // A QP with a tag matching SRQ has a send CQ, but its SQ is the module's.
    if (rings.send_ring.entries) {
        const SendWqeWriter writer(self.qp.qp_type, cap.max_send_sge, cap.max_inline_data);
        error = self.sq.map(fd, rings.send_ring, cap.max_send_wr, writer, threads);
    }
    if (!error && has_recv_ring(self.qp)) {
        error = self.rq.map(fd, rings.recv_ring, cap.max_recv_wr, {cap.max_recv_sge}, threads);
        // ConnectX allows posting receives in the Reset state, and programs rely on that.
        self.rq.set_enabled(true);
    }
    return error;
}

}  // namespace

ibv_qp* create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* attr) {
    if (const int error = check(context, *attr)) {
        return fail(error);
    }
    auto self = allocate_qp(context, attr->qp_type, attr->qp_context);
    if (!self) {
        return nullptr;
    }
    set_related_objects(*self, *attr);
    if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
        if (const int error = init_wr_ops(*self, attr->send_ops_flags)) {
            return fail(error);
        }
    }

    ib_uverbs_qp_cap cap = requested_qp_cap(self->qp, attr->cap);
    softib_create_qp_resp rings{};
    if (const int error = create_in_kernel(self->qp, *attr, cap, rings)) {
        return fail(error);
    }
    if (const int error = map_rings(*self, cap, rings)) {
        ib_uverbs_destroy_qp_resp ignored{};
        destroy_in_kernel(*self, ignored);
        return fail(error);
    }
    copy_qp_cap(attr->cap, cap);
    return &self.release()->qp;
}

ibv_qp* create_qp(ibv_pd* pd, ibv_qp_init_attr* attr) {
    ibv_qp_init_attr_ex extended{};
    extended.qp_context = attr->qp_context;
    extended.send_cq = attr->send_cq;
    extended.recv_cq = attr->recv_cq;
    extended.srq = attr->srq;
    extended.cap = attr->cap;
    extended.qp_type = attr->qp_type;
    extended.sq_sig_all = attr->sq_sig_all;
    extended.comp_mask = IBV_QP_INIT_ATTR_PD;
    extended.pd = pd;
    ibv_qp* qp = create_qp_ex(pd->context, &extended);
    attr->cap = extended.cap;
    return qp;
}

ibv_qp* open_qp(ibv_context* context, ibv_qp_open_attr* attr) {
    constexpr std::uint32_t kRequired =
        IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE;
    if (attr->comp_mask & ~(kRequired | IBV_QP_OPEN_ATTR_CONTEXT)) {
        return fail(EOPNOTSUPP);
    }
    if ((attr->comp_mask & kRequired) != kRequired || attr->qp_type != IBV_QPT_XRC_RECV ||
        !belongs_to(context, attr->xrcd)) {
        return fail(EINVAL);
    }
    auto self =
        allocate_qp(context, attr->qp_type,
                    attr->comp_mask & IBV_QP_OPEN_ATTR_CONTEXT ? attr->qp_context : nullptr);
    if (!self) {
        return nullptr;
    }
    ib_uverbs_open_qp request{};
    request.user_handle = reinterpret_cast<std::uintptr_t>(&self->qp);
    request.pd_handle = Xrcd::handle_of(attr->xrcd);
    request.qpn = attr->qp_num;
    request.qp_type = attr->qp_type;
    ib_uverbs_create_qp_resp response{};
    if (const int error = uverbs::execute(context, IB_USER_VERBS_CMD_OPEN_QP, uverbs::in(request),
                                          uverbs::out(response))) {
        return fail(error);
    }
    self->qp.handle = response.qp_handle;
    self->qp.qp_num = response.qpn;
    self->qp.state = IBV_QPS_UNKNOWN;
    return &self.release()->qp;
}

int destroy_qp(ibv_qp* qp) {
    ib_uverbs_destroy_qp_resp response{};
    if (const int error = destroy_in_kernel(Qp::from(qp), response)) {
        return error;
    }
    wait_for_event_acks(*qp, qp->events_completed, response.events_reported);
    dispose(&Qp::from(qp));
    return 0;
}

}  // namespace softib
