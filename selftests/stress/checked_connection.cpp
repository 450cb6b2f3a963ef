// SPDX-License-Identifier: GPL-2.0
// Posts seeded RC requests on one connection, and checks each completion and byte.
#include "checked_connection.hpp"

#include <netinet/in.h>
#include <poll.h>

#include <algorithm>
#include <cstring>

#include "support/verbs/setup.hpp"

namespace softib::stress {
namespace {

constexpr int rights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                       IBV_ACCESS_REMOTE_ATOMIC;
constexpr uint8_t ack_timeout = 15;  // 134 ms, and so about a second for all retries
constexpr uint8_t blank = 0xa5;

// A wr_id holds the connection's number, the request's serial number, and this flag in bit 0.
constexpr uint64_t is_receive = 1;
constexpr uint32_t serial_mask = UINT32_MAX >> 1;

bool is_atomic(ibv_wr_opcode opcode) {
    return opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

bool has_immediate(ibv_wr_opcode opcode) {
    return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

bool returns_data(ibv_wr_opcode opcode) {
    return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

uint64_t address_of(const void* pointer) {
    return reinterpret_cast<uintptr_t>(pointer);
}

void write_pattern(uint8_t* bytes, uint32_t length, uint64_t seed) {
    Random random(seed);
    for (; length >= sizeof(uint64_t); length -= sizeof(uint64_t), bytes += sizeof(uint64_t)) {
        const uint64_t word = random.next();
        std::memcpy(bytes, &word, sizeof(word));
    }
    std::memcpy(bytes, &seed, length);
}

std::pair<int, ibv_gid> find_ipv4_gid(ibv_context* context) {
    for (int index = 0; index < 8; index++) {
        ibv_gid gid{};
        if (ibv_query_gid(context, 1, index, &gid) == 0 &&
            IN6_IS_ADDR_V4MAPPED(reinterpret_cast<const in6_addr*>(&gid))) {
            return {index, gid};
        }
    }
    throw std::system_error(EADDRNOTAVAIL, std::generic_category(), "an IPv4 GID");
}

}  // namespace

DeviceResources::DeviceResources(const std::string& device, size_t qps)
    : context(checked(test::try_open_device(device), "ibv_open_device")),
      domain(checked(ibv_alloc_pd(context), "ibv_alloc_pd")),
      completions(checked(ibv_create_cq(context, static_cast<int>(qps * CheckedConnection::depth),
                                        nullptr, nullptr, 0),
                          "ibv_create_cq")),
      memory(qps * CheckedConnection::memory_bytes),
      region(checked(ibv_reg_mr(domain, memory.data(), memory.size(), rights), "ibv_reg_mr")) {}

uint8_t* DeviceResources::take_memory() {
    return &memory.at(taken++ * CheckedConnection::memory_bytes);
}

ibv_port_attr DeviceResources::port() const {
    ibv_port_attr attributes{};
    check(ibv_query_port(context, 1, &attributes), "ibv_query_port");
    return attributes;
}

ibv_ah_attr DeviceResources::path_to(const DeviceResources& peer) const {
    const ibv_port_attr there = peer.port();
    ibv_ah_attr path{};
    path.port_num = 1;
    path.dlid = there.lid;
    if (there.link_layer == IBV_LINK_LAYER_ETHERNET) {
        path.is_global = path.grh.hop_limit = 1;
        path.grh.sgid_index = find_ipv4_gid(context).first;
        path.grh.dgid = find_ipv4_gid(peer.context).second;
    }
    return path;
}

bool DeviceResources::was_removed() const {
    pollfd events{.fd = context->async_fd, .events = POLLIN, .revents = 0};
    ibv_async_event event{};
    while (poll(&events, 1, 0) > 0) {
        if (ibv_get_async_event(context, &event) != 0) {
            return true;
        }
        ibv_ack_async_event(&event);
        if (event.event_type == IBV_EVENT_DEVICE_FATAL) {
            return true;
        }
    }
    return false;
}

CheckedConnection::CheckedConnection(uint32_t number, DeviceResources& requester,
                                     DeviceResources& responder, uint64_t seed)
    : number_(number),
      requester_(make_end(requester)),
      responder_(make_end(responder)),
      random_(seed) {
    connect();
}

CheckedConnection::End CheckedConnection::make_end(DeviceResources& resources) {
    ibv_qp* qp = test::try_create_qp(resources.domain, IBV_QPT_RC, resources.completions,
                                     {depth, depth, 1, 1, 0}, /*signal_all=*/true);
    return {&resources, checked(qp, "ibv_create_qp"), resources.take_memory()};
}

// New PSNs make the QPs discard packets of the previous connection. Some connections start just
// before the PSN wraps.
void CheckedConnection::connect() {
    ibv_qp_attr wanted{};
    wanted.port_num = 1;
    wanted.qp_access_flags = rights;
    wanted.path_mtu = static_cast<ibv_mtu>(
        std::min({IBV_MTU_512 + random_.below(4), uint32_t{requester_.resources->port().active_mtu},
                  uint32_t{responder_.resources->port().active_mtu}}));
    wanted.sq_psn = wanted.rq_psn =
        number_ % 8 == 0 && posted_ == 0 ? 0xffffff - random_.below(64) : random_.below(1 << 24);
    wanted.max_rd_atomic = wanted.max_dest_rd_atomic = depth;
    wanted.timeout = ack_timeout;
    wanted.retry_cnt = wanted.rnr_retry = 7;
    wanted.min_rnr_timer = 14;
    for (const auto& [own, peer] : {std::pair(requester_, responder_), {responder_, requester_}}) {
        wanted.ah_attr = own.resources->path_to(*peer.resources);
        wanted.dest_qp_num = peer.qp->qp_num;
        test::bring_qp_to(own.qp, IBV_QPS_RTS, wanted);
    }
    word_ = word();
    is_broken_ = false;
}

std::string CheckedConnection::name() const {
    const auto describe = [](const End& end) {
        return ibv_get_device_name(end.resources->context->device) +
               (" QP " + std::to_string(end.qp->qp_num));
    };
    return describe(requester_) + " to " + describe(responder_);
}

uint8_t* CheckedConnection::slot(const End& end, uint32_t serial) const {
    return end.memory + serial % depth * slot_bytes;
}

uint64_t& CheckedConnection::word() const {
    return *reinterpret_cast<uint64_t*>(responder_.memory + depth * slot_bytes);
}

void CheckedConnection::expect(bool holds, const char* otherwise, uint32_t serial) const {
    if (!holds) {
        const Request& request = requests_[serial % depth];
        throw TestFailure(name() + ": " + otherwise + ": request " + std::to_string(serial) +
                          " of " + std::to_string(posted_) + ", opcode " +
                          std::to_string(request.opcode) + ", " + std::to_string(request.length) +
                          " bytes");
    }
}

void CheckedConnection::fill(const Request& request, uint32_t serial) const {
    const bool back = returns_data(request.opcode);
    std::memset(slot(back ? requester_ : responder_, serial), blank, request.length + 2 * margin);
    write_pattern(slot(back ? responder_ : requester_, serial) + request.offset, request.length,
                  request.seed);
}

void CheckedConnection::post_receive(const Request& request, uint32_t serial) const {
    ibv_sge buffer{address_of(slot(responder_, serial) + request.offset), longest,
                   responder_.resources->region->lkey};
    ibv_recv_wr work{uint64_t{number_} << 32 | serial << 1 | is_receive, nullptr, &buffer, 1};
    ibv_recv_wr* refused = nullptr;
    check(ibv_post_recv(responder_.qp, &work, &refused), "ibv_post_recv");
}

void CheckedConnection::post_send(const Request& request, uint32_t serial) const {
    ibv_sge part{address_of(slot(requester_, serial) + request.offset), request.length,
                 requester_.resources->region->lkey};
    const uint32_t key = responder_.resources->region->rkey;
    ibv_send_wr work{};
    work.wr_id = uint64_t{number_} << 32 | serial << 1;
    work.opcode = request.opcode;
    work.sg_list = &part;
    work.num_sge = request.length != 0 ? 1 : 0;
    work.imm_data = has_immediate(request.opcode) ? static_cast<uint32_t>(request.seed) : 0;
    if (request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        work.wr.atomic = {address_of(&word()), request.seed, 0, key};
    } else if (request.opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
        work.wr.atomic = {address_of(&word()), request.word_before,
                          request.word_before + request.seed, key};
    } else {
        work.wr.rdma = {address_of(slot(responder_, serial) + request.offset), key};
    }
    ibv_send_wr* refused = nullptr;
    check(ibv_post_send(requester_.qp, &work, &refused), "ibv_post_send");
}

void CheckedConnection::post(ibv_wr_opcode opcode) {
    if (is_idle()) {
        waiting_since_ = seconds_now();
    }
    const uint32_t serial = posted_++;
    const uint32_t most = random_.below(2) == 0 ? 256 : longest;
    Request& request = requests_[serial % depth];
    request = {.opcode = opcode,
               .offset = random_.below(margin),
               .length = is_atomic(opcode) ? uint32_t{sizeof(word_)} : random_.below(most + 1),
               .seed = random_.next(),
               .word_before = word_,
               .awaits_send = true,
               .awaits_receive = opcode == IBV_WR_SEND || has_immediate(opcode),
               .has_failed = false};
    word_ += is_atomic(opcode) ? request.seed : 0;
    fill(request, serial);
    if (request.awaits_receive) {
        post_receive(request, serial);
    }
    post_send(request, serial);
}

// An atomic that was executed twice, or not at all, is detected by the result of the next one.
void CheckedConnection::check_data(const Request& request, uint32_t serial) const {
    static std::array<uint8_t, slot_bytes> wanted;
    const size_t size = request.length + 2 * margin;
    std::memset(wanted.data(), blank, size);
    if (is_atomic(request.opcode)) {
        std::memcpy(&wanted[request.offset], &request.word_before, sizeof(word_));
    } else {
        write_pattern(&wanted[request.offset], request.length, request.seed);
    }
    const uint8_t* actual = slot(returns_data(request.opcode) ? requester_ : responder_, serial);
    expect(std::memcmp(actual, wanted.data(), size) == 0, "a byte is wrong", serial);
}

void CheckedConnection::check_receive(const ibv_wc& completion, uint32_t serial) {
    const Request& request = requests_[serial % depth];
    if (completion.status != IBV_WC_SUCCESS) {
        expect(completion.status == IBV_WC_WR_FLUSH_ERR && is_broken_,
               ibv_wc_status_str(completion.status), serial);
        expect(request.awaits_send || request.has_failed, "a message never arrived", serial);
        return;
    }
    const bool says_immediate = (completion.wc_flags & IBV_WC_WITH_IMM) != 0;
    expect(completion.byte_len == request.length, "the length is wrong", serial);
    expect(says_immediate == has_immediate(request.opcode) &&
               (!says_immediate || completion.imm_data == static_cast<uint32_t>(request.seed)),
           "the immediate data is wrong", serial);
    check_data(request, serial);
}

void CheckedConnection::check_send(const ibv_wc& completion, uint32_t serial) {
    Request& request = requests_[serial % depth];
    if (completion.status == IBV_WC_SUCCESS) {
        expect(!is_broken_, "a request succeeded behind one that failed", serial);
        check_data(request, serial);
        return;
    }
    expect(completion.status == (is_broken_ ? IBV_WC_WR_FLUSH_ERR : IBV_WC_RETRY_EXC_ERR),
           ibv_wc_status_str(completion.status), serial);
    request.has_failed = true;
    if (!is_broken_) {
        is_broken_ = true;
        test::move_qp(responder_.qp, IBV_QPS_ERR);
    }
}

uint32_t CheckedConnection::retire(Statistics& statistics) {
    const uint32_t before = retired_;
    for (; !is_idle(); retired_++) {
        const Request& request = requests_[retired_ % depth];
        if (request.awaits_send || request.awaits_receive) {
            break;
        }
        (request.has_failed ? statistics.failures : statistics.requests)++;
        statistics.bytes += request.has_failed ? 0 : request.length;
        successes_ += request.has_failed ? 0 : 1;
    }
    if (is_idle() && is_broken_) {
        test::move_qp(requester_.qp, IBV_QPS_RESET);
        test::move_qp(responder_.qp, IBV_QPS_RESET);
        connect();
        statistics.reconnections++;
    }
    expect(!is_idle() || word() == word_, "the word of the atomics is wrong", retired_ - 1);
    return retired_ - before;
}

uint32_t CheckedConnection::complete(const ibv_wc& completion, Statistics& statistics) {
    const bool receives = (completion.wr_id & is_receive) != 0;
    const auto awaits = receives ? &Request::awaits_receive : &Request::awaits_send;
    uint32_t next = retired_;
    while (next != posted_ && !(requests_[next % depth].*awaits)) {
        next++;
    }
    const uint32_t serial = completion.wr_id >> 1 & serial_mask;
    expect(next != posted_ && serial == (next & serial_mask),
           "a completion came twice, or one before it was lost", serial);
    expect(completion.qp_num == (receives ? responder_ : requester_).qp->qp_num,
           "the completion names another QP", next);
    requests_[next % depth].*awaits = false;
    waiting_since_ = seconds_now();
    if (receives) {
        check_receive(completion, next);
    } else {
        check_send(completion, next);
    }
    return retire(statistics);
}

}  // namespace softib::stress
