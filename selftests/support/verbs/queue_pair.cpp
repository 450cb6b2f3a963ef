// SPDX-License-Identifier: GPL-2.0
// Creates a QP from Settings, and posts requests through ibv_post_send or the ibv_wr_* calls.
#include "support/verbs/queue_pair.hpp"

#include "support/util/pattern.hpp"

namespace softib::test {
namespace {

constexpr uint32_t kPsnMask = 0xffffff;

ibv_ah_attr route_attributes(const Settings& settings, const Address& own) {
    ibv_ah_attr route{};
    route.port_num = device().port_config().port;
    route.sl = settings.sl;
    route.src_path_bits = settings.path_bits;
    if (settings.global || own.lid == 0 || device().port_config().via != 0) {
        route.is_global = 1;
        route.grh.sgid_index = settings.gid_index;
        route.grh.hop_limit = 9;
        route.grh.traffic_class = 0x28;
        route.grh.flow_label = 0xabcde;
    }
    return route;
}

uint64_t operations_of(ibv_qp_type type) {
    uint64_t operations = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
    if (type != IBV_QPT_UD) {
        operations |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
                      IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW;
    }
    if (is_reliable(type)) {
        operations |= IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
                      IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_SEND_WITH_INV |
                      (device().can(kCanWriteAtomically) ? IBV_QP_EX_WITH_ATOMIC_WRITE : 0);
    }
    return operations;
}

ibv_qp* make_target(ibv_xrcd* domain, uint32_t existing) {
    if (existing != 0) {
        ibv_qp_open_attr wanted{
            IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE, existing, domain,
            nullptr, IBV_QPT_XRC_RECV};
        return checked(ibv_open_qp(device().context(), &wanted), "ibv_open_qp");
    }
    ibv_qp_init_attr_ex wanted{};
    wanted.qp_type = IBV_QPT_XRC_RECV;
    wanted.comp_mask = IBV_QP_INIT_ATTR_XRCD;
    wanted.xrcd = domain;
    return checked(ibv_create_qp_ex(device().context(), &wanted), "ibv_create_qp_ex");
}

void* pointer_in(const ibv_sge& sge) {
    return reinterpret_cast<void*>(sge.addr);
}

// Returns whether the operation has a scatter list.
bool build_operation(ibv_qp_ex* qp, const Request& request) {
    const uint32_t rkey = request.rkey;
    const uint64_t address = request.remote_address;
    switch (request.opcode) {
    case IBV_WR_SEND:
        ibv_wr_send(qp);
        return true;
    case IBV_WR_SEND_WITH_IMM:
        ibv_wr_send_imm(qp, request.immediate);
        return true;
    case IBV_WR_SEND_WITH_INV:
        ibv_wr_send_inv(qp, request.key);
        return true;
    case IBV_WR_RDMA_WRITE:
        ibv_wr_rdma_write(qp, rkey, address);
        return true;
    case IBV_WR_RDMA_WRITE_WITH_IMM:
        ibv_wr_rdma_write_imm(qp, rkey, address, request.immediate);
        return true;
    case IBV_WR_RDMA_READ:
        ibv_wr_rdma_read(qp, rkey, address);
        return true;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
        ibv_wr_atomic_cmp_swp(qp, rkey, address, request.compare_add, request.swap);
        return true;
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        ibv_wr_atomic_fetch_add(qp, rkey, address, request.compare_add);
        return true;
    case IBV_WR_ATOMIC_WRITE:
        ibv_wr_atomic_write(qp, rkey, address, pointer_in(request.sges.at(0)));
        return false;
    case IBV_WR_LOCAL_INV:
        ibv_wr_local_inv(qp, request.key);
        return false;
    case IBV_WR_BIND_MW:
        ibv_wr_bind_mw(qp, request.window, request.key, &request.binding);
        return false;
    default:
        throw std::invalid_argument("no ibv_wr_* call has that opcode");
    }
}

void build_data(ibv_qp_ex* qp, const Request& request) {
    const std::vector<ibv_sge>& sges = request.sges;
    const bool is_inline = (request.flags & IBV_SEND_INLINE) != 0;
    if (sges.size() == 1 && is_inline) {
        ibv_wr_set_inline_data(qp, pointer_in(sges[0]), sges[0].length);
    } else if (sges.size() == 1) {
        ibv_wr_set_sge(qp, sges[0].lkey, sges[0].addr, sges[0].length);
    } else if (is_inline) {
        std::vector<ibv_data_buf> buffers;
        buffers.reserve(sges.size());
        for (const ibv_sge& sge : sges) {
            buffers.push_back({pointer_in(sge), sge.length});
        }
        ibv_wr_set_inline_data_list(qp, buffers.size(), buffers.data());
    } else {
        ibv_wr_set_sge_list(qp, sges.size(), sges.data());
    }
}

}  // namespace

ibv_qp_init_attr_ex creation_attributes(const Settings& settings, ibv_cq* send, ibv_cq* receive) {
    ibv_qp_init_attr_ex wanted{};
    wanted.qp_type = settings.type;
    wanted.send_cq = send;
    wanted.recv_cq = receive;
    wanted.sq_sig_all = settings.signal_all ? 1 : 0;
    wanted.cap = {settings.depth, settings.depth, settings.sges, settings.sges,
                  settings.inline_bytes};
    wanted.srq = settings.srq != nullptr ? settings.srq->get() : nullptr;
    wanted.pd = settings.domain;
    wanted.create_flags = settings.create_flags;
    wanted.send_ops_flags = operations_of(settings.type) | settings.more_operations;
    // With the PD alone, ibv_create_qp_ex is ibv_create_qp.
    wanted.comp_mask = IBV_QP_INIT_ATTR_PD |
                       (settings.create_flags != 0 ? IBV_QP_INIT_ATTR_CREATE_FLAGS : 0) |
                       (settings.extended ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0);
    return wanted;
}

QueuePair::QueuePair(const Settings& settings, ibv_cq* send, ibv_cq* receive,
                     const SharedReceiveQueue* srq)
    : extended_(settings.extended),
      srq_(srq),
      address_(
          device().address(device().port_config().port, settings.gid_index, settings.path_bits)) {
    if (srq != nullptr && srq->xrc_domain() != nullptr) {
        qp_.reset(make_target(srq->xrc_domain(), settings.xrc_target));
    } else {
        ibv_qp_init_attr_ex wanted = creation_attributes(settings, send, receive);
        qp_.reset(checked(ibv_create_qp_ex(device().context(), &wanted), "ibv_create_qp_ex"));
        capacity_ = wanted.cap;
    }

    attributes_.port_num = device().port_config().port;
    attributes_.pkey_index = settings.pkey_index;
    attributes_.qkey = kQKey;
    attributes_.qp_access_flags = settings.access;
    attributes_.ah_attr = route_attributes(settings, address_);
    attributes_.path_mtu = settings.mtu;
    attributes_.sq_psn = (settings.psn < 0 ? generator(qp_->qp_num)() : settings.psn) & kPsnMask;
    attributes_.max_rd_atomic = settings.reads;
    attributes_.max_dest_rd_atomic = settings.reads;
    attributes_.min_rnr_timer = settings.rnr_timer;
    attributes_.timeout = settings.timeout;
    attributes_.retry_cnt = settings.retries;
    attributes_.rnr_retry = settings.rnr_retries;
}

void QueuePair::set_peer(const QpAddress& peer) {
    attributes_.ah_attr.dlid = device().port_config().first_hop(peer.address.lid);
    if (attributes_.ah_attr.is_global != 0) {
        attributes_.ah_attr.grh.dgid = peer.address.gid;
    }
    attributes_.dest_qp_num = peer.number;
    attributes_.rq_psn = peer.psn;
    if (qp_->qp_type == IBV_QPT_UD) {
        route_.reset(checked(ibv_create_ah(qp_->pd, &attributes_.ah_attr), "ibv_create_ah"));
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
    const bool invalidates =
        request.opcode == IBV_WR_LOCAL_INV || request.opcode == IBV_WR_SEND_WITH_INV;
    work.imm_data = invalidates ? request.key : request.immediate;
    work.qp_type.xrc.remote_srqn = request.srq_number;
    work.bind_mw = {request.window, request.key, request.binding};
    if (qp_->qp_type == IBV_QPT_UD) {
        work.wr.ud = {route_.get(), attributes_.dest_qp_num, request.qkey};
    } else if (is_atomic(request.opcode)) {
        work.wr.atomic = {request.remote_address, request.compare_add, request.swap, request.rkey};
    } else {
        work.wr.rdma = {request.remote_address, request.rkey};
    }
    return work;
}

void QueuePair::build(const Request& request) const {
    ibv_qp_ex* qp = ibv_qp_to_qp_ex(get());
    qp->wr_id = request.id;
    qp->wr_flags = request.flags & ~IBV_SEND_INLINE;
    const bool has_data = build_operation(qp, request);
    if (qp_->qp_type == IBV_QPT_UD) {
        ibv_wr_set_ud_addr(qp, route_.get(), attributes_.dest_qp_num, request.qkey);
    } else if (qp_->qp_type == IBV_QPT_XRC_SEND) {
        ibv_wr_set_xrc_srqn(qp, request.srq_number);
    }
    if (has_data) {
        build_data(qp, request);
    }
}

int QueuePair::try_post(const std::vector<Request>& requests, size_t* accepted) const {
    if (extended_) {
        ibv_wr_start(ibv_qp_to_qp_ex(get()));
        for (const Request& request : requests) {
            build(request);
        }
        return ibv_wr_complete(ibv_qp_to_qp_ex(get()));
    }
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
    return srq_ != nullptr ? ibv_post_srq_recv(srq_->get(), &work, &refused)
                           : ibv_post_recv(get(), &work, &refused);
}

}  // namespace softib::test
