// SPDX-License-Identifier: GPL-2.0
#include "rc_flow.hpp"

#include <algorithm>

namespace softib::sim {

// Pieces may be empty, and may or may not touch.
RcFlow::List RcFlow::Side::place(Random& random, uint32_t length, uint32_t most_pieces) {
    List list;
    for (uint32_t left = random.between(1, most_pieces); left; left--) {
        const uint32_t part =
            left == 1 ? length : random.between(0, std::min(length, 2 * length / left));
        size += random.one_of({0, 1, 40});
        list.push_back({size, part});
        size += part;
        length -= part;
    }
    return list;
}

std::vector<softib_sge> RcFlow::Side::sges(const List& list) const {
    std::vector<softib_sge> result;
    for (const Range& range : list) {
        result.push_back(memory->sge(range.offset, range.length));
    }
    return result;
}

Bytes RcFlow::Side::expected(const List& list) const {
    Bytes data;
    for (const Range& range : list) {
        data.insert(data.end(), &model[range.offset], &model[range.offset + range.length]);
    }
    return data;
}

void RcFlow::Side::expect(const List& list, const Bytes& data) {
    size_t done = 0;
    for (const Range& range : list) {
        const size_t part = std::min<size_t>(range.length, data.size() - done);
        std::copy_n(data.data() + done, part, &model[range.offset]);
        done += part;
    }
}

bool RcFlow::Side::holds(const List& list, const Bytes& data) const {
    Bytes found;
    for (const Range& range : list) {
        const Bytes part = memory->read(range.offset, range.length);
        found.insert(found.end(), part.begin(), part.end());
    }
    found.resize(data.size());
    return found == data;
}

void RcFlow::Side::overwrite(Random& random, const List& list) {
    for (const Range& range : list) {
        const std::span bytes(&model[range.offset], range.length);
        random.fill(bytes);
        memory->write(range.offset, bytes);
    }
}

RcFlow::RcFlow(World& world, Qp& requester, Qp& responder, size_t requests)
    : world_(world),
      requester_(requester),
      responder_(responder),
      send_pause_(world.random.one_of({Time{0}, 20 * kMicrosecond, 500 * kMicrosecond})),
      receive_pause_(world.random.one_of({Time{0}, 100 * kMicrosecond, 5 * kMillisecond})) {
    for (size_t i = 0; i < requests; i++) {
        Request request = draw_request();
        if (i && world.random.chance(0.15)) {
            chain(requests_.back(), request);
        }
        // Only a completion tells a program that its ring has room again.
        if (i + 1 == requests || (i + 1) % requester.sq.ring.entries == 0) {
            request.flags |= SOFTIB_SEND_SIGNALED;
        }
        if (request.needs_receive()) {
            consumers_.push_back(i);
        }
        requests_.push_back(std::move(request));
    }

    for (auto [side, qp] : {std::pair{&local_, &requester}, std::pair{&remote_, &responder}}) {
        side->memory = &world.add<Memory>(qp->node, side->size + 64);
        side->model = side->memory->all();
    }
    for (Request& request : requests_) {
        if (request.is_read()) {
            request.data = remote_.expected(request.remote);
            local_.expect(request.local, request.data);
        } else {
            request.data = local_.expected(request.local);
            remote_.expect(request.remote, request.data);
        }
    }

    requester.send_cq.on_notify = [this] { poll_requests(); };
    responder.recv_cq.on_notify = [this] { poll_receives(); };
    poll_receives();
    poll_requests();
}

uint32_t RcFlow::draw_length() {
    Random& random = world_.random;
    const uint32_t mtu = 128U << requester_.attr.path_mtu;
    if (random.chance(0.004)) {
        return random.between(60'000, 400'000);
    }
    switch (random.between(0, 3)) {
    case 0:
        return random.between(0, 8);
    case 1:
        return random.between(0, 600);
    case 2:
        return mtu * random.between(1, 3) - 1 + random.between(0, 2);
    default:
        return random.between(0, 5 * mtu);
    }
}

RcFlow::Request RcFlow::draw_request() {
    Random& random = world_.random;
    Request request;
    request.opcode = random.between(SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ);
    request.length = draw_length();
    const bool may_inline = !request.is_read() && request.length <= requester_.sq.max_inline;
    request.flags = random.chance(0.5) ? SOFTIB_SEND_SIGNALED : 0;
    request.flags |= random.chance(0.05) ? SOFTIB_SEND_FENCE : 0;
    request.flags |= may_inline && random.chance(0.5) ? SOFTIB_SEND_INLINE : 0;
    request.local = local_.place(random, request.length, requester_.sq.max_sge);
    request.remote =
        request.is_send()
            ? remote_.place(random, request.length + random.one_of({0, 50}), responder_.rq.max_sge)
            : remote_.place(random, request.length, 1);
    return request;
}

// Makes the result of one of the two depend on their order.
void RcFlow::chain(Request& earlier, Request& request) {
    Random& random = world_.random;
    if (earlier.is_send()) {
        return;
    }
    request = {};
    request.length = earlier.length;
    request.shares_memory = earlier.shares_memory = true;
    request.local = local_.place(random, request.length, requester_.sq.max_sge);
    request.remote = earlier.remote;
    if (!earlier.is_read()) {
        request.opcode = SOFTIB_WR_RDMA_READ;
        earlier.is_overwritten = true;  // perhaps, and the READ checks it anyway
        return;
    }
    request.opcode = SOFTIB_WR_RDMA_WRITE;
    request.flags = SOFTIB_SEND_FENCE;
    if (random.chance(0.5)) {
        request.opcode = SOFTIB_WR_SEND;
        request.local = earlier.local;
        request.remote = remote_.place(random, request.length, responder_.rq.max_sge);
    }
}

void RcFlow::post_requests() {
    while (posted_ < requests_.size() && Qp::has_room(requester_.sq.ring)) {
        const Request& request = requests_[posted_];
        const bool is_inline = request.flags & SOFTIB_SEND_INLINE;
        requester_.post({.id = posted_,
                         .opcode = request.opcode,
                         .flags = request.flags,
                         .local = local_.sges(request.local),
                         .inline_data = is_inline ? request.data : Bytes{},
                         .remote = remote_.sges(request.remote).front(),
                         .immediate = ~static_cast<uint32_t>(posted_)});
        posted_++;
        if (send_pause_ && world_.random.chance(0.3)) {
            world_.at(world_.now() + world_.random.between(0, send_pause_),
                      [this] { post_requests(); });
            return;
        }
    }
}

void RcFlow::post_receives() {
    while (receives_posted_ < consumers_.size() && Qp::has_room(responder_.rq.ring)) {
        const size_t index = consumers_[receives_posted_++];
        const Request& request = requests_[index];
        responder_.post_receive(index, remote_.sges(request.is_send() ? request.remote : List{}));
        if (receive_pause_ && world_.random.chance(0.5)) {
            return;
        }
    }
}

void RcFlow::poll_requests() {
    while (const auto cqe = requester_.send_cq.poll()) {
        if (cqe->status) {
            world_.fail("request " + std::to_string(cqe->wr_id) + " of QP " +
                        std::to_string(requester_.number) + " on " + requester_.node.host.name +
                        " ended with status " + std::to_string(cqe->status));
            return;
        }
        for (bool signalled = false; !signalled && completed_ < posted_; completed_++) {
            const Request& request = requests_[completed_];
            signalled = request.flags & SOFTIB_SEND_SIGNALED;
            require(signalled == (cqe->wr_id == completed_), completed_, "completed out of turn");
            check_arrival(completed_);
            if (request.is_read()) {
                require(local_.holds(request.local, request.data), completed_, "read wrong bytes");
            }
            if (!request.shares_memory) {
                local_.overwrite(world_.random, request.local);
                remote_.overwrite(world_.random, request.needs_receive() ? List{} : request.remote);
            }
        }
        const Request& request = requests_[completed_ - 1];
        const int opcode = request.is_send()   ? IB_WC_SEND
                           : request.is_read() ? IB_WC_RDMA_READ
                                               : IB_WC_RDMA_WRITE;
        require(cqe->wr_id == completed_ - 1 && cqe->opcode == opcode &&
                    cqe->byte_len == request.length && cqe->qp_num == requester_.number,
                completed_ - 1, "has a wrong completion");
    }
    requester_.send_cq.arm(SOFTIB_CQ_ARM_NEXT);
    post_requests();
}

void RcFlow::poll_receives() {
    while (const auto cqe = responder_.recv_cq.poll()) {
        const size_t index = consumers_.at(receives_completed_++);
        const Request& request = requests_[index];
        require(cqe->status == IB_WC_SUCCESS && cqe->wr_id == index &&
                    cqe->opcode == (request.is_send() ? IB_WC_RECV : IB_WC_RECV_RDMA_WITH_IMM) &&
                    cqe->byte_len == request.length && cqe->qp_num == responder_.number &&
                    cqe->wc_flags == (request.has_immediate() ? IB_WC_WITH_IMM : 0) &&
                    (!request.has_immediate() || cqe->imm_data == ~static_cast<uint32_t>(index)),
                index, "has a wrong receive completion");
        check_arrival(index);
        if (!request.shares_memory) {
            remote_.overwrite(world_.random, request.remote);
        }
    }
    responder_.recv_cq.arm(SOFTIB_CQ_ARM_NEXT);
    world_.at(world_.now() + world_.random.between(0, receive_pause_), [this] { post_receives(); });
}

// A completion at either end vouches for all requests up to its own.
void RcFlow::check_arrival(size_t index) {
    for (; arrived_ <= index; arrived_++) {
        const Request& request = requests_[arrived_];
        require(request.is_read() || request.is_overwritten ||
                    remote_.holds(request.remote, request.data),
                arrived_, "has completed, but its bytes are not there");
    }
}

void RcFlow::require(bool condition, size_t index, const char* what) {
    if (!condition) {
        world_.fail("request " + std::to_string(index) + " of QP " +
                    std::to_string(requester_.number) + " on " + requester_.node.host.name + " " +
                    what);
    }
}

bool RcFlow::is_done() const {
    return completed_ == requests_.size() && receives_completed_ == consumers_.size();
}

void RcFlow::verify() {
    if (local_.memory->all() != local_.model || remote_.memory->all() != remote_.model) {
        world_.fail("memory differs from the model, for QP " + std::to_string(requester_.number) +
                    " on " + requester_.node.host.name);
    }
}

}  // namespace softib::sim
