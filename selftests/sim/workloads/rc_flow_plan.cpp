// SPDX-License-Identifier: GPL-2.0
// Generates the requests of an RcFlow, and computes their expected results.
#include <algorithm>
#include <utility>

#include "rc_flow.hpp"

namespace softib::sim {
namespace {

// The remote memory starts with a few words, for which all atomics compete.
constexpr size_t kWords = 3;
constexpr uint32_t kWord = sizeof(uint64_t);

// The masked addition, computed bit by bit so that it is independent of the module's version.
uint64_t add_fields(uint64_t left, uint64_t right, uint64_t field_ends) {
    uint64_t sum = 0;
    uint64_t carry = 0;
    for (int bit = 0; bit < 64; bit++) {
        const uint64_t total = (left >> bit & 1) + (right >> bit & 1) + carry;
        sum |= (total & 1) << bit;
        carry = field_ends >> bit & 1 ? 0 : total >> 1;
    }
    return sum;
}

Bytes bytes_of(uint64_t word) {
    Bytes bytes(kWord);
    memcpy(bytes.data(), &word, kWord);
    return bytes;
}

}  // namespace

// Allocates a scatter/gather list of @length bytes. Entries may be empty, adjacent or apart.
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

bool RcFlow::Request::is(std::initializer_list<int> opcodes) const {
    return std::ranges::count(opcodes, send.opcode) != 0;
}

void RcFlow::plan(size_t requests) {
    Random& random = sim_.random;
    remote_.size = kWords * kWord;
    while (requests_.size() < requests) {
        const uint64_t kind = random.between(0, 99);
        if (kind < 22) {
            requests_.push_back(draw_on_word());
        } else if (kind < 25) {
            requests_.push_back(draw_flush());
        } else if (kind < 40 && disturbs()) {
            requests_.push_back(draw_local());
        } else if (kind < 45 && disturbs()) {
            draw_through_window();
        } else if (kind >= 60 || !chain()) {
            requests_.push_back(
                draw_transfer(random.between(SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ)));
        }
    }

    for (auto [side, qp] : {std::pair{&local_, &requester_}, std::pair{&remote_, &responder_}}) {
        side->memory = &sim_.add<MemoryRegion>(qp->node, side->size + 64);
        side->model = side->memory->all();
    }
    if (requester_.pd->privileged) {
        fast_region_->stage(*local_.memory);
    }
    is_valid_.clear();
    for (size_t i = 0; i < requests_.size(); i++) {
        Request& request = requests_[i];
        // Only a completion tells a program that its ring has room again.
        if (random.chance(0.5) || i + 1 == requests_.size() ||
            (i + 1) % requester_.sq.ring.entries == 0) {
            request.send.flags |= SOFTIB_SEND_SIGNALED;
        }
        request.send.flags |= random.chance(0.05) ? SOFTIB_SEND_FENCE : 0;
        request.send.id = i;
        if (request.needs_receive()) {
            consumers_.push_back(i);
        }
        address(request);
        apply(request);
    }
}

uint32_t RcFlow::draw_length() {
    Random& random = sim_.random;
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

RcFlow::Request RcFlow::draw_transfer(uint8_t opcode) {
    Random& random = sim_.random;
    Request request;
    request.send.opcode = opcode;
    request.length = draw_length();
    if (!request.is_read() && request.length <= requester_.sq.max_inline && random.chance(0.5)) {
        request.send.flags = SOFTIB_SEND_INLINE;
    }
    const uint32_t pieces = srqs_.empty() ? responder_.rq.max_sge : srqs_.front()->max_sge;
    request.local = local_.place(random, request.length, requester_.sq.max_sge);
    request.remote = request.is_send()
                         ? remote_.place(random, request.length + random.one_of({0, 50}), pieces)
                         : remote_.place(random, request.length, 1);
    return request;
}

RcFlow::Request RcFlow::draw_on_word() {
    Random& random = sim_.random;
    Request request;
    request.send.opcode =
        random.one_of<uint8_t>({SOFTIB_WR_COMPARE_SWAP, SOFTIB_WR_FETCH_ADD, SOFTIB_WR_FETCH_ADD,
                                SOFTIB_WR_ATOMIC_WRITE, SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ});
    request.remote = {{random.between(0, kWords - 1) * kWord, kWord}};
    request.shares_remote = request.is_overwritten = true;
    // A READ may be executed late or twice, so a following change of the word needs a fence.
    if (std::exchange(words_are_being_read_, request.is_read()) && !request.is_read()) {
        request.send.flags = SOFTIB_SEND_FENCE;
    }
    if (request.is({SOFTIB_WR_ATOMIC_WRITE})) {
        return request;
    }
    request.length = kWord;
    if (request.is_atomic() && requester_.type == IB_QPT_RC && requester_.pd->privileged &&
        requester_.sq.max_sge > 1 && random.chance(0.5)) {
        request.send.opcode =
            random.one_of<uint8_t>({SOFTIB_WR_MASKED_COMPARE_SWAP, SOFTIB_WR_MASKED_FETCH_ADD});
        request.local = local_.place(random, kWord, 1);
    } else {
        request.local = local_.place(random, kWord, requester_.sq.max_sge);
    }
    return request;
}

RcFlow::Request RcFlow::draw_flush() {
    Random& random = sim_.random;
    Request request;
    request.send.opcode = SOFTIB_WR_FLUSH;
    request.send.selectivity = random.one_of({SOFTIB_FLUSH_RANGE, SOFTIB_FLUSH_REGION});
    request.remote = {{0, static_cast<uint32_t>(random.between(0, remote_.size))}};
    request.shares_remote = true;
    return request;
}

// A valid key cannot be bound or registered, so a request that runs twice or too early fails.
RcFlow::Request RcFlow::draw_local() {
    Request request;
    request.key = requester_.pd->privileged && sim_.random.chance(0.5) ? fast_region_ : window_;
    const bool was_valid = std::exchange(is_valid_[request.key], !is_valid_[request.key]);
    if (!was_valid) {
        request.send.opcode = request.key == window_ ? int{SOFTIB_WR_BIND_MW} : SOFTIB_WR_REG_MR;
        return request;
    }
    request.send.opcode = SOFTIB_WR_LOCAL_INV;
    // Earlier requests may need the region again.
    request.send.flags = request.key == fast_region_ ? SOFTIB_SEND_FENCE : 0;
    return request;
}

// Adds a transfer through a memory window, and a SEND that invalidates it, as storage targets do.
void RcFlow::draw_through_window() {
    Request transfer =
        draw_transfer(sim_.random.one_of<uint8_t>({SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ}));
    if (transfer.length == 0) {
        return;
    }
    Request reply = draw_transfer(SOFTIB_WR_SEND_WITH_INV);
    reply.key = transfer.key = &sim_.add<BindableKey>(responder_.node, SOFTIB_MW_TYPE_2);
    reply.send.flags |= transfer.is_read() ? SOFTIB_SEND_FENCE : 0;
    requests_.push_back(std::move(transfer));
    requests_.push_back(std::move(reply));
}

// Adds a request so that its result, or that of the one before, depends on their order.
bool RcFlow::chain() {
    if (requests_.empty() || !(requests_.back().is_read() || requests_.back().is_write()) ||
        requests_.back().remote.front().offset < kWords * kWord) {
        return false;
    }
    Random& random = sim_.random;
    Request& earlier = requests_.back();
    Request request;
    request.length = earlier.length;
    request.local = local_.place(random, request.length, requester_.sq.max_sge);
    request.remote = earlier.remote;
    request.shares_remote = earlier.shares_remote = true;
    if (earlier.is_write()) {
        request.send.opcode = SOFTIB_WR_RDMA_READ;
        earlier.is_overwritten = true;  // the READ checks the data instead
    } else if (random.chance(0.5)) {
        request.send = {.opcode = SOFTIB_WR_RDMA_WRITE, .flags = SOFTIB_SEND_FENCE};
    } else {
        request.send = {.opcode = SOFTIB_WR_SEND, .flags = SOFTIB_SEND_FENCE};
        request.local = earlier.local;
        request.remote = remote_.place(random, request.length, 1);
        request.shares_local = earlier.shares_local = true;
    }
    requests_.push_back(std::move(request));
    return true;
}

void RcFlow::address_local(Request& request) {
    BindableKey& key = *request.key;
    is_valid_[&key] = !request.is({SOFTIB_WR_LOCAL_INV});
    softib_sge range = local_.memory->sge(0, local_.model.size());
    if (request.is({SOFTIB_WR_REG_MR})) {
        range.addr = fast_iova_ = sim_.random.next() >> 8;
    }
    SendWr send = is_valid_[&key] ? key.bind_or_reg(range, kAllAccess) : key.invalidate();
    send.id = request.send.id;
    send.flags = request.send.flags;
    request.send = send;
}

void RcFlow::address(Request& request) {
    if (request.remote.empty()) {
        address_local(request);
        return;
    }
    SendWr& send = request.send;
    send.local = local_.sges(request.local);
    send.remote = remote_.sges(request.remote).front();
    send.immediate = ~static_cast<uint32_t>(send.id);
    if (is_valid_[fast_region_]) {
        for (softib_sge& sge : send.local) {
            sge = {sge.addr - local_.memory->region.iova + fast_iova_, sge.length,
                   fast_region_->latest};
        }
    }
    if (!srqs_.empty()) {
        request.srq = srqs_[sim_.random.between(0, srqs_.size() - 1)];
        send.srq_number = request.srq->xrcd ? request.srq->number : 0;
    }
    if (request.is({SOFTIB_WR_SEND_WITH_INV})) {
        send.immediate = request.key->key;
    } else if (request.key) {
        // Bind the window directly, since another flow may be using the peer's send queue.
        const uint32_t rights = SOFTIB_ACCESS_REMOTE | sim_.random.one_of<int>({0, IB_ZERO_BASED});
        const softib_mr_access claim{request.key->pd, responder_.number, request.key->key, rights};
        require(softib_bind_mw(&responder_.hca->mrs, &claim, send.remote.lkey, send.remote.addr,
                               send.remote.length),
                send.id, "got no window");
        send.remote = {rights & IB_ZERO_BASED ? 0 : send.remote.addr, 0, claim.key};
    }
}

void RcFlow::apply(Request& request) {
    if (request.is_atomic() || request.is({SOFTIB_WR_ATOMIC_WRITE})) {
        apply_to_word(request);
    } else if (request.is_read()) {
        request.data = remote_.expected(request.remote);
        local_.expect(request.local, request.data);
    } else {
        request.data = local_.expected(request.local);
        request.send.inline_data = request.send.flags & SOFTIB_SEND_INLINE ? request.data : Bytes{};
        remote_.expect(request.remote, request.data);
    }
}

void RcFlow::apply_to_word(Request& request) {
    Random& random = sim_.random;
    request.data = remote_.expected(request.remote);
    local_.expect(request.local, request.data);
    uint64_t word = 0;
    memcpy(&word, request.data.data(), kWord);

    auto& [operand, swap] = request.send.atomic = {random.next(), random.next()};
    auto& [mask, swap_mask] = request.send.masks = {random.next(), random.next()};
    const bool is_masked = request.is({SOFTIB_WR_MASKED_COMPARE_SWAP, SOFTIB_WR_MASKED_FETCH_ADD});
    if (request.is({SOFTIB_WR_ATOMIC_WRITE})) {
        word = operand;
    } else if (request.is({SOFTIB_WR_FETCH_ADD, SOFTIB_WR_MASKED_FETCH_ADD})) {
        word = add_fields(word, operand, is_masked ? mask : 0);
    } else {
        // It matches, or differs in one bit, which the mask may hide.
        const uint64_t difference = random.chance(0.5) ? 0 : 1ULL << random.between(0, 63);
        operand = word ^ difference;
        if (!(difference & (is_masked ? mask : ~0ULL))) {
            word ^= (word ^ swap) & (is_masked ? swap_mask : ~0ULL);
        }
    }
    remote_.expect(request.remote, bytes_of(word));
}

}  // namespace softib::sim
