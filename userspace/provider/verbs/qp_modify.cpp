// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Modifies and queries QPs, and attaches them to multicast groups. A QP's state decides whether its
// SQ and RQ accept WRs.
#include <utility>

#include "abi/ah_attr.hpp"
#include "abi/uverbs.hpp"
#include "verbs/qp.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

// The attributes that the non-extended MODIFY_QP and QUERY_QP commands carry.
constexpr int kKnownAttributes = (IBV_QP_DEST_QPN << 1) - 1;

template <class To, class From>
void copy_attributes(To& to, const From& from) {
    to.qp_state = static_cast<decltype(to.qp_state)>(from.qp_state);
    to.cur_qp_state = static_cast<decltype(to.cur_qp_state)>(from.cur_qp_state);
    to.path_mtu = static_cast<decltype(to.path_mtu)>(from.path_mtu);
    to.path_mig_state = static_cast<decltype(to.path_mig_state)>(from.path_mig_state);
    to.qp_access_flags = from.qp_access_flags;
    to.port_num = from.port_num;
    to.pkey_index = from.pkey_index;
    to.qkey = from.qkey;
    to.dest_qp_num = from.dest_qp_num;
    to.sq_psn = from.sq_psn;
    to.rq_psn = from.rq_psn;
    to.max_rd_atomic = from.max_rd_atomic;
    to.max_dest_rd_atomic = from.max_dest_rd_atomic;
    to.timeout = from.timeout;
    to.retry_cnt = from.retry_cnt;
    to.rnr_retry = from.rnr_retry;
    to.min_rnr_timer = from.min_rnr_timer;
    to.alt_port_num = from.alt_port_num;
    to.alt_pkey_index = from.alt_pkey_index;
    to.alt_timeout = from.alt_timeout;
}

void copy_address(ib_uverbs_qp_dest& to, const ibv_ah_attr& from) {
    copy_local_path(to, from);
    copy_global_route(to, from.grh);
}

void copy_address(ibv_ah_attr& to, const ib_uverbs_qp_dest& from) {
    copy_local_path(to, from);
    copy_global_route(to.grh, from);
}

// The kernel ignores the fields that `mask` does not name.
int modify_in_kernel(const ibv_qp& qp, const ibv_qp_attr& attr, int mask) {
    ib_uverbs_modify_qp request{};
    request.qp_handle = qp.handle;
    request.attr_mask = mask;
    request.en_sqd_async_notify = attr.en_sqd_async_notify;
    copy_attributes(request, attr);
    copy_address(request.dest, attr.ah_attr);
    copy_address(request.alt_dest, attr.alt_ah_attr);
    return uverbs::execute(qp.context, IB_USER_VERBS_CMD_MODIFY_QP, uverbs::in(request));
}

void enter_state(Qp& self, ibv_qp_state state) {
    if (std::exchange(self.known_state, state) == state) {
        return;
    }
    self.rq.set_enabled(state != IBV_QPS_RESET);
    self.sq.set_enabled(state != IBV_QPS_RESET && state != IBV_QPS_INIT && state != IBV_QPS_RTR);
}

// The queues are disabled first. Otherwise a WQE posted after the module has emptied the rings
// would still be there when the QP is next used.
int reset(Qp& self, const ibv_qp_attr& attr, int mask) {
    const ibv_qp_state before = self.known_state;
    enter_state(self, IBV_QPS_RESET);
    if (const int error = modify_in_kernel(self.qp, attr, mask)) {
        enter_state(self, before);
        return error;
    }
    self.purge_completions();
    return 0;
}

template <class Request>
Request mcast_request(const ibv_qp* qp, const ibv_gid* gid, std::uint16_t lid) {
    Request request{};
    std::memcpy(request.gid, gid->raw, sizeof request.gid);
    request.qp_handle = qp->handle;
    request.mlid = lid;
    return request;
}

}  // namespace

int modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int mask) {
    if (mask & ~kKnownAttributes) {
        return EOPNOTSUPP;
    }
    Qp& self = Qp::from(qp);
    const std::lock_guard guard(self.state_mutex);
    const bool changes_state = mask & IBV_QP_STATE;
    if (changes_state && attr->qp_state == IBV_QPS_RESET) {
        return reset(self, *attr, mask);
    }
    const int error = modify_in_kernel(*qp, *attr, mask);
    if (!error && changes_state) {
        enter_state(self, attr->qp_state);
    }
    return error;
}

// The mask is a hint of what the caller needs; everything is returned.
int query_qp(ibv_qp* qp, ibv_qp_attr* attr, int /*mask*/, ibv_qp_init_attr* init_attr) {
    ib_uverbs_query_qp request{};
    request.qp_handle = qp->handle;
    request.attr_mask = kKnownAttributes;
    ib_uverbs_query_qp_resp response{};

    Qp& self = Qp::from(qp);
    const std::lock_guard guard(self.state_mutex);
    if (const int error = uverbs::execute(qp->context, IB_USER_VERBS_CMD_QUERY_QP,
                                          uverbs::in(request), uverbs::out(response))) {
        return error;
    }

    *attr = {};
    attr->sq_draining = response.sq_draining;
    copy_attributes(*attr, response);
    copy_address(attr->ah_attr, response.dest);
    copy_address(attr->alt_ah_attr, response.alt_dest);
    copy_qp_cap(attr->cap, response);
    *init_attr = {qp->qp_context, qp->send_cq, qp->recv_cq,        qp->srq,
                  attr->cap,      qp->qp_type, response.sq_sig_all};
    enter_state(self, attr->qp_state);  // the module moves a QP to Error by itself
    return 0;
}

int attach_mcast(ibv_qp* qp, const ibv_gid* gid, std::uint16_t lid) {
    const auto request = mcast_request<ib_uverbs_attach_mcast>(qp, gid, lid);
    return uverbs::execute(qp->context, IB_USER_VERBS_CMD_ATTACH_MCAST, uverbs::in(request));
}

int detach_mcast(ibv_qp* qp, const ibv_gid* gid, std::uint16_t lid) {
    const auto request = mcast_request<ib_uverbs_detach_mcast>(qp, gid, lid);
    return uverbs::destroy(qp->context, IB_USER_VERBS_CMD_DETACH_MCAST, uverbs::in(request));
}

}  // namespace softib
