// SPDX-License-Identifier: GPL-2.0
// Posts the requests of an RcFlow, and checks their completions and data.
#include "rc_flow.hpp"

#include <algorithm>

namespace softib::sim {
namespace {

int completion_opcode(uint8_t opcode) {
    static const std::map<int, int> kOpcodes = {
        {SOFTIB_WR_RDMA_WRITE, IB_WC_RDMA_WRITE},
        {SOFTIB_WR_RDMA_WRITE_WITH_IMM, IB_WC_RDMA_WRITE},
        {SOFTIB_WR_SEND, IB_WC_SEND},
        {SOFTIB_WR_SEND_WITH_IMM, IB_WC_SEND},
        {SOFTIB_WR_SEND_WITH_INV, IB_WC_SEND},
        {SOFTIB_WR_RDMA_READ, IB_WC_RDMA_READ},
        {SOFTIB_WR_COMPARE_SWAP, IB_WC_COMP_SWAP},
        {SOFTIB_WR_FETCH_ADD, IB_WC_FETCH_ADD},
        {SOFTIB_WR_MASKED_COMPARE_SWAP, IB_WC_MASKED_COMP_SWAP},
        {SOFTIB_WR_MASKED_FETCH_ADD, IB_WC_MASKED_FETCH_ADD},
        {SOFTIB_WR_FLUSH, SOFTIB_WC_FLUSH},
        {SOFTIB_WR_ATOMIC_WRITE, SOFTIB_WC_ATOMIC_WRITE},
        {SOFTIB_WR_LOCAL_INV, IB_WC_LOCAL_INV},
        {SOFTIB_WR_BIND_MW, IB_WC_BIND_MW},
        {SOFTIB_WR_REG_MR, IB_WC_REG_MR},
    };
    return kOpcodes.at(opcode);
}

}  // namespace

RcFlow::RcFlow(Simulation& sim, Qp& requester, Qp& responder, size_t requests, double disturbance)
    : sim_(sim),
      requester_(requester),
      responder_(responder),
      disturbance_(disturbance),
      window_(&sim.add<BindableKey>(requester.node, SOFTIB_MW_TYPE_2)),
      fast_region_(&sim.add<BindableKey>(requester.node, SOFTIB_MR_FAST_REG)),
      send_pause_(sim.random.one_of({Time{0}, 20 * kMicrosecond, 500 * kMicrosecond})),
      receive_pause_(sim.random.one_of({Time{0}, 100 * kMicrosecond, 5 * kMillisecond})) {
    if (responder.rq.srq) {
        srqs_.push_back(static_cast<Srq*>(responder.rq.srq));
    }
    while (responder.rq.xrcd && srqs_.size() < 3) {
        srqs_.push_back(
            &sim.add<Srq>(responder.node, SrqOptions{.entries = sim.random.one_of({1U, 16U}),
                                                     .xrcd = responder.rq.xrcd,
                                                     .cq = &responder.recv_cq}));
    }
    plan(requests);

    requester.send_cq.on_notify = [this] { poll_requests(); };
    responder.recv_cq.on_notify = [this] { poll_receives(); };
    poll_receives();
    poll_requests();
}

void RcFlow::post_requests() {
    while (posted_ < requests_.size() && Qp::has_room(requester_.sq.ring)) {
        requester_.post(requests_[posted_++].send);
        if (sim_.random.chance(0.04) && disturbs()) {
            sim_.at(sim_.now() + sim_.random.between(0, 200 * kMicrosecond),
                    [this] { reconfigure_queues(); });
        }
        if (send_pause_ && sim_.random.chance(0.3)) {
            sim_.at(sim_.now() + sim_.random.between(0, send_pause_), [this] { post_requests(); });
            return;
        }
    }
}

// Resizes or moderates a CQ, resizes the SRQs, or drains the send queue. None of these may change
// the result of a request.
void RcFlow::reconfigure_queues() {
    Random& random = sim_.random;
    Cq& cq = random.chance(0.5) ? requester_.send_cq : responder_.recv_cq;
    switch (random.between(0, 3)) {
    case 0:
        require(cq.resize(random.one_of({1024, 2048})), posted_, "saw a CQ refuse its new size");
        break;
    case 1:
        requester_.node.host.recall();
        softib_cq_moderate(&cq, random.one_of({0, 1, 4}), random.one_of({0, 50}));
        break;
    case 2:
        for (Srq* srq : srqs_) {
            const uint32_t entries = 1U << random.between(0, 5);
            const bool fits = srq->ring.header->producer - srq->ring.header->consumer <= entries;
            require(srq->resize(entries) == fits, posted_, "saw an SRQ misjudge its new size");
        }
        break;
    default:
        if (requester_.state == IB_QPS_RTS) {
            requester_.enter(IB_QPS_SQD);
            drains_++;
            resume_when_drained(requester_.sq.started);
        }
    }
}

void RcFlow::resume_when_drained(uint32_t started) {
    require(requester_.sq.started == started, posted_, "saw a request start in SQD");
    if (std::ranges::count(requester_.events, IB_EVENT_SQ_DRAINED) != drains_) {
        sim_.at(sim_.now() + kMillisecond, [this, started] { resume_when_drained(started); });
        return;
    }
    require(requester_.sq.completed == started, posted_, "heard of a drained queue too soon");
    requester_.enter(IB_QPS_RTS);
}

void RcFlow::post_receives() {
    while (receives_posted_ < consumers_.size()) {
        const size_t index = consumers_[receives_posted_];
        const Request& request = requests_[index];
        if (!Qp::has_room(request.srq ? request.srq->ring : responder_.rq.ring)) {
            return;
        }
        const auto list = remote_.sges(request.is_send() ? request.remote : List{});
        if (request.srq) {
            request.srq->post(index, list);
        } else {
            responder_.post_receive(index, list);
        }
        receives_posted_++;
        if (receive_pause_ && sim_.random.chance(0.5)) {
            return;
        }
    }
}

void RcFlow::retire(size_t index) {
    const Request& request = requests_[index];
    check_arrival(index);
    if (request.is_read() || request.is_atomic()) {
        require(local_.holds(request.local, request.data), index, "fetched wrong bytes");
    }
    if (!request.shares_local) {
        local_.overwrite(sim_.random, request.local);
    }
    if (!request.shares_remote && !request.needs_receive()) {
        remote_.overwrite(sim_.random, request.remote);
    }
}

void RcFlow::poll_requests() {
    while (const auto cqe = requester_.send_cq.poll()) {
        if (cqe->status) {
            require(false, cqe->wr_id,
                    ("ended with status " + std::to_string(cqe->status)).c_str());
            return;
        }
        for (bool signalled = false; !signalled && completed_ < posted_; completed_++) {
            signalled = requests_[completed_].send.flags & SOFTIB_SEND_SIGNALED;
            require(signalled == (cqe->wr_id == completed_), completed_, "completed out of turn");
            retire(completed_);
        }
        const Request& request = requests_[completed_ - 1];
        require(cqe->wr_id == completed_ - 1 &&
                    cqe->opcode == completion_opcode(request.send.opcode) &&
                    cqe->byte_len == request.length && cqe->qp_num == requester_.number,
                completed_ - 1, "has a wrong completion");
    }
    requester_.send_cq.arm(SOFTIB_CQ_ARM_NEXT);
    post_requests();
}

void RcFlow::check_receive(size_t index, const softib_cqe& cqe) {
    const Request& request = requests_[index];
    const bool invalidates = request.is({SOFTIB_WR_SEND_WITH_INV});
    const uint32_t flags =
        (request.has_immediate() ? IB_WC_WITH_IMM : 0) | (invalidates ? SOFTIB_WC_WITH_INV : 0);
    require(cqe.status == IB_WC_SUCCESS && cqe.wr_id == index &&
                cqe.opcode == (request.is_send() ? IB_WC_RECV : IB_WC_RECV_RDMA_WITH_IMM) &&
                cqe.byte_len == request.length && cqe.qp_num == responder_.number &&
                cqe.wc_flags == flags && (!flags || cqe.imm_data == request.send.immediate),
            index, "has a wrong receive completion");
    require(!invalidates || request.key->is_free, index, "has left its window bound");
}

void RcFlow::poll_receives() {
    while (const auto cqe = responder_.recv_cq.poll()) {
        const size_t index = consumers_.at(receives_completed_++);
        check_receive(index, *cqe);
        check_arrival(index);
        if (!requests_[index].shares_remote) {
            remote_.overwrite(sim_.random, requests_[index].remote);
        }
    }
    responder_.recv_cq.arm(SOFTIB_CQ_ARM_NEXT);
    sim_.at(sim_.now() + sim_.random.between(0, receive_pause_), [this] { post_receives(); });
}

// A completion at either end implies that the data of all requests up to @index is in place.
void RcFlow::check_arrival(size_t index) {
    for (; arrived_ <= index; arrived_++) {
        const Request& request = requests_[arrived_];
        require(!(request.is_send() || request.is_write()) || request.is_overwritten ||
                    remote_.holds(request.remote, request.data),
                arrived_, "has completed, but its bytes are not there");
    }
}

void RcFlow::require(bool condition, size_t index, const char* what) {
    if (!condition) {
        sim_.fail("request " + std::to_string(index) + " of QP " +
                  std::to_string(requester_.number) + " on " + requester_.node.host.name + " " +
                  what);
    }
}

bool RcFlow::is_done() const {
    return completed_ == requests_.size() && receives_completed_ == consumers_.size();
}

void RcFlow::verify() {
    require(local_.memory->all() == local_.model && remote_.memory->all() == remote_.model,
            completed_ - 1, "has left memory unlike the model");
    for (BindableKey* key : {window_, fast_region_}) {
        require(key->is_free != is_valid_[key] && key->key == key->latest, completed_ - 1,
                "has left a key unlike the model");
    }
    require(local_.memory->region.num_mw == (is_valid_[window_] ? 1 : 0) &&
                remote_.memory->region.num_mw == 0,
            completed_ - 1, "has left a region with a wrong count of windows");
}

}  // namespace softib::sim
