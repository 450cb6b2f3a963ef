// SPDX-License-Identifier: GPL-2.0
#include "support/endpoint.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <numeric>

namespace softib::test {
namespace {

constexpr uint64_t kBackgroundStream = 1ULL << 39;

void expect_field(const ibv_wc& completion, const char* field, uint64_t actual, uint64_t expected) {
    if (actual != expected) {
        throw std::runtime_error(fmt::format("completion of request {}: {} is {:#x}, not {:#x}",
                                             completion.wr_id, field, actual, expected));
    }
}

uint32_t immediate_of(const Transfer& transfer) {
    return htonl(0xc0000000 | static_cast<uint32_t>(transfer.id));
}

ibv_wc_opcode completion_opcode(const Transfer& transfer) {
    if (transfer.opcode == IBV_WR_RDMA_READ) {
        return IBV_WC_RDMA_READ;
    }
    return transfer.is_send() ? IBV_WC_SEND : IBV_WC_RDMA_WRITE;
}

void check_grh(const ibv_wc& completion, const Bytes& bytes, const ibv_global_route& route,
               uint32_t payload) {
    constexpr uint32_t kBthDethIcrc = 12 + 8 + 4;
    ibv_grh grh{};
    std::memcpy(&grh, bytes.data(), sizeof(grh));
    const uint32_t immediate = (completion.wc_flags & IBV_WC_WITH_IMM) != 0 ? 4 : 0;
    expect_field(completion, "the GRH's first word", ntohl(grh.version_tclass_flow),
                 6U << 28 | route.traffic_class << 20 | route.flow_label);
    expect_field(completion, "the GRH's length", ntohs(grh.paylen),
                 kBthDethIcrc + immediate + (payload + 3) / 4 * 4);
    expect_field(completion, "the GRH's next header", grh.next_hdr, 0x1b);
    expect_field(completion, "the GRH's hop limit", grh.hop_limit, route.hop_limit);
    compare(grh.sgid.raw, route.dgid.raw, "source GID");
    compare(grh.dgid.raw, device().address().gid.raw, "destination GID");
}

}  // namespace

Endpoint::Endpoint(const Settings& settings, Role role)
    : memory(settings.memory, kBackgroundStream + static_cast<uint64_t>(role)),
      sends(2 * settings.depth),
      receives(2 * settings.depth),
      qp(settings, sends.get(), receives.get()),
      settings_(settings) {}

void Endpoint::connect(Channel& channel) {
    peer_ = channel.exchange(name());
    qp.aim_at(peer_.qp);
    qp.bring_to(settings_.state);
    channel.exchange(true);
}

void Endpoint::connect_to_itself() {
    peer_ = name();
    qp.aim_at(peer_.qp);
    qp.bring_to(settings_.state);
}

Transfer Endpoint::plan(ibv_wr_opcode opcode, const Lengths& near, Lengths far, unsigned flags) {
    if (far.empty()) {
        far = {std::accumulate(near.begin(), near.end(), is_datagram() ? kGrhLength : 0)};
    }
    return {next_id_++, opcode, flags, memory.place(near), memory.place(far)};
}

Request Endpoint::request(const Transfer& transfer) {
    if (transfer.opcode != IBV_WR_RDMA_READ) {
        memory.store(transfer.near, transfer.message());
    }
    return {.id = transfer.id,
            .opcode = transfer.opcode,
            .sges = memory.sges(transfer.near),
            .flags = transfer.flags,
            .immediate = immediate_of(transfer),
            .remote_address = peer_.memory + transfer.far.front().offset,
            .rkey = peer_.rkey};
}

void Endpoint::post(const Transfers& transfers) {
    std::vector<Request> requests;
    for (const Transfer& transfer : transfers) {
        requests.push_back(request(transfer));
    }
    qp.post(requests);
}

void Endpoint::expect_done(const Transfer& transfer) {
    if (settings_.signal_all || (transfer.flags & IBV_SEND_SIGNALED) != 0) {
        check_done(transfer, sends.next());
    } else if (transfer.opcode == IBV_WR_RDMA_READ) {
        memory.expect(transfer.near, transfer.message());
    }
}

void Endpoint::check_done(const Transfer& transfer, const ibv_wc& completion) {
    check_status(completion, transfer.id, IBV_WC_SUCCESS);
    expect_field(completion, "opcode", completion.opcode, completion_opcode(transfer));
    if (transfer.opcode == IBV_WR_RDMA_READ) {
        expect_field(completion, "byte_len", completion.byte_len, total_length(transfer.near));
        memory.expect(transfer.near, transfer.message());
    }
}

void Endpoint::prepare(const Transfer& transfer) {
    if (transfer.opcode == IBV_WR_RDMA_READ) {
        memory.store(transfer.far, transfer.message());
    } else if (transfer.takes_receive()) {
        qp.post_receive(transfer.id, memory.sges(transfer.is_send() ? transfer.far : Layout{}));
    }
}

void Endpoint::expect_arrival(const Transfer& transfer) {
    if (transfer.takes_receive()) {
        check_arrival(transfer, receives.next());
    } else {
        memory.expect(transfer.far, transfer.message());
    }
}

void Endpoint::check_arrival(const Transfer& transfer, const ibv_wc& completion) {
    check_status(completion, transfer.id, IBV_WC_SUCCESS);
    expect_field(completion, "opcode", completion.opcode,
                 transfer.is_send() ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
    expect_field(completion, "byte_len", completion.byte_len,
                 total_length(transfer.near) + (is_datagram() ? kGrhLength : 0));
    expect_field(completion, "the immediate flag", completion.wc_flags & IBV_WC_WITH_IMM,
                 transfer.has_immediate() ? IBV_WC_WITH_IMM : 0);
    if (transfer.has_immediate()) {
        expect_field(completion, "imm_data", completion.imm_data, immediate_of(transfer));
    }
    if (is_datagram()) {
        check_datagram(transfer, completion);
    } else {
        memory.expect(transfer.far, transfer.message());
    }
}

// Both ends use the same route settings, so this end's tell what the sender put in its headers.
void Endpoint::check_datagram(const Transfer& transfer, const ibv_wc& completion) {
    const ibv_ah_attr& route = qp.attributes().ah_attr;
    expect_field(completion, "src_qp", completion.src_qp, peer_.qp.number);
    expect_field(completion, "slid", completion.slid, peer_.qp.address.lid);
    expect_field(completion, "sl", completion.sl, route.sl);
    expect_field(completion, "the GRH flag", completion.wc_flags & IBV_WC_GRH,
                 route.is_global != 0 ? IBV_WC_GRH : 0);

    // Without a GRH, the room for it holds whatever the device likes.
    Bytes received = memory.accept(transfer.far, kGrhLength);
    if (route.is_global != 0) {
        check_grh(completion, received, route.grh, total_length(transfer.near));
    }
    const Bytes message = transfer.message();
    received.insert(received.end(), message.begin(), message.end());
    memory.expect(transfer.far, received);
}

void Endpoint::expect_status(const CompletionQueue& queue, uint64_t id,
                             ibv_wc_status status) const {
    check_status(queue.next(), id, status);
}

void Endpoint::expect_flushed(const CompletionQueue& queue, const Transfers& transfers) const {
    for (const Transfer& transfer : transfers) {
        expect_status(queue, transfer.id, IBV_WC_WR_FLUSH_ERR);
    }
}

void Endpoint::verify() const {
    for (const CompletionQueue* queue : {&sends, &receives}) {
        if (const auto extra = queue->poll()) {
            throw std::runtime_error(fmt::format(R"(request {} completed unexpectedly with "{}")",
                                                 extra->wr_id, ibv_wc_status_str(extra->status)));
        }
    }
    memory.verify();
}

void Endpoint::check_status(const ibv_wc& completion, uint64_t id, ibv_wc_status status) const {
    if (completion.wr_id != id || completion.status != status) {
        throw std::runtime_error(fmt::format(
            R"(expected "{}" for request {}, but got "{}" for request {})",
            ibv_wc_status_str(status), id, ibv_wc_status_str(completion.status), completion.wr_id));
    }
    expect_field(completion, "qp_num", completion.qp_num, qp.get()->qp_num);
}

}  // namespace softib::test
