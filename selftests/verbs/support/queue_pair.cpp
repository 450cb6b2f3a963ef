// SPDX-License-Identifier: GPL-2.0
#include "support/queue_pair.hpp"

#include "support/pattern.hpp"

namespace softib::test {
namespace {

constexpr uint32_t kPsnMask = 0xffffff;
constexpr uint8_t kRnrTimer = 18;  // 5.12 ms

ibv_ah_attr route_attributes(const Settings& settings) {
    ibv_ah_attr route{};
    route.port_num = device().attachment().port;
    route.sl = settings.sl;
    if (settings.global || device().address().lid == 0) {
        route.is_global = 1;
        route.grh.sgid_index = device().attachment().gid_index;
        route.grh.hop_limit = 9;
        route.grh.traffic_class = 0x28;
        route.grh.flow_label = 0xabcde;
    }
    return route;
}

}  // namespace

int required_mask(ibv_qp_type type, ibv_qp_state from, ibv_qp_state to) {
    const bool rc = type == IBV_QPT_RC;
    int mask = IBV_QP_STATE;
    if (from == IBV_QPS_RESET && to == IBV_QPS_INIT) {
        mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT | (rc ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
    } else if (from == IBV_QPS_INIT && to == IBV_QPS_RTR && rc) {
        mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    } else if (from == IBV_QPS_RTR && to == IBV_QPS_RTS) {
        mask |= IBV_QP_SQ_PSN;
        if (rc) {
            mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
        }
    }
    return mask;
}

ibv_qp_init_attr creation_attributes(const Settings& settings, ibv_cq* send, ibv_cq* receive) {
    ibv_qp_init_attr wanted{};
    wanted.qp_type = settings.type;
    wanted.send_cq = send;
    wanted.recv_cq = receive;
    wanted.sq_sig_all = settings.signal_all ? 1 : 0;
    wanted.cap = {settings.depth, settings.depth, settings.sges, settings.sges,
                  settings.inline_bytes};
    return wanted;
}

QueuePair::QueuePair(const Settings& settings, ibv_cq* send, ibv_cq* receive) {
    ibv_qp_init_attr wanted = creation_attributes(settings, send, receive);
    qp_.reset(checked(ibv_create_qp(device().domain(), &wanted), "ibv_create_qp"));
    capacity_ = wanted.cap;

    attributes_.port_num = device().attachment().port;
    attributes_.pkey_index = settings.pkey_index;
    attributes_.qkey = kQKey;
    attributes_.qp_access_flags = settings.access;
    attributes_.ah_attr = route_attributes(settings);
    attributes_.path_mtu = settings.mtu;
    attributes_.sq_psn = (settings.psn < 0 ? generator(qp_->qp_num)() : settings.psn) & kPsnMask;
    attributes_.max_rd_atomic = settings.reads;
    attributes_.max_dest_rd_atomic = settings.reads;
    attributes_.min_rnr_timer = kRnrTimer;
    attributes_.timeout = settings.timeout;
    attributes_.retry_cnt = settings.retries;
    attributes_.rnr_retry = settings.rnr_retries;
}

void QueuePair::aim_at(const QpName& peer) {
    attributes_.ah_attr.dlid = peer.address.lid;
    if (attributes_.ah_attr.is_global != 0) {
        attributes_.ah_attr.grh.dgid = peer.address.gid;
    }
    attributes_.dest_qp_num = peer.number;
    attributes_.rq_psn = peer.psn;
    if (qp_->qp_type == IBV_QPT_UD) {
        route_.reset(checked(ibv_create_ah(qp_->pd, &attributes_.ah_attr), "ibv_create_ah"));
    }
}

int QueuePair::try_move(ibv_qp_state to, int mask) {
    attributes_.qp_state = to;
    return ibv_modify_qp(get(), &attributes_, mask);
}

void QueuePair::move(ibv_qp_state to, int further_mask) {
    check(try_move(to, required_mask(qp_->qp_type, qp_->state, to) | further_mask),
          "ibv_modify_qp to state " + std::to_string(to));
}

void QueuePair::bring_to(ibv_qp_state goal) {
    for (const ibv_qp_state step : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
        if (qp_->state < step && step <= goal) {
            move(step);
        }
    }
    if (qp_->state != goal) {
        move(goal);
    }
}

ibv_qp_attr QueuePair::query() const {
    constexpr int kEverything = (IBV_QP_DEST_QPN << 1) - 1;
    ibv_qp_attr current{};
    ibv_qp_init_attr created{};
    check(ibv_query_qp(get(), &current, kEverything, &created), "ibv_query_qp");
    return current;
}

ibv_send_wr QueuePair::work_request(const Request& request) const {
    ibv_send_wr work{};
    work.wr_id = request.id;
    work.opcode = request.opcode;
    work.sg_list = const_cast<ibv_sge*>(request.sges.data());
    work.num_sge = static_cast<int>(request.sges.size());
    work.send_flags = request.flags;
    work.imm_data = request.immediate;
    if (qp_->qp_type == IBV_QPT_UD) {
        work.wr.ud = {route_.get(), attributes_.dest_qp_num, request.qkey};
    } else {
        work.wr.rdma = {request.remote_address, request.rkey};
    }
    return work;
}

int QueuePair::try_post(const std::vector<Request>& requests, size_t* accepted) const {
    std::vector<ibv_send_wr> list(requests.size());
    for (size_t i = 0; i < list.size(); ++i) {
        list[i] = work_request(requests[i]);
        list[i].next = i + 1 < list.size() ? &list[i + 1] : nullptr;
    }
    ibv_send_wr* refused = nullptr;
    const int error = ibv_post_send(get(), list.data(), &refused);
    if (accepted != nullptr) {
        *accepted = error == 0 ? list.size() : refused - list.data();
    }
    return error;
}

int QueuePair::try_post_receive(uint64_t id, std::vector<ibv_sge> sges) const {
    ibv_recv_wr work{id, nullptr, sges.data(), static_cast<int>(sges.size())};
    ibv_recv_wr* refused = nullptr;
    return ibv_post_recv(get(), &work, &refused);
}

}  // namespace softib::test
