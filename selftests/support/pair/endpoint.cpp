// SPDX-License-Identifier: GPL-2.0
// Builds the requests of planned transfers, and checks their completions, GRHs and data.
#include "support/pair/endpoint.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/ip.h>

#include <numeric>

namespace softib::test {
namespace {

constexpr uint64_t kBackgroundStream = 1ULL << 39;
constexpr uint64_t kOperandStream = 1ULL << 38;
constexpr uint8_t kMulticastPrefix = 0xff;

void expect_field(const ibv_wc& completion, const char* field, uint64_t actual, uint64_t expected) {
    if (actual != expected) {
        throw std::runtime_error(fmt::format("completion of request {}: {} is {:#x}, not {:#x}",
                                             completion.wr_id, field, actual, expected));
    }
}

uint32_t immediate_of(const Transfer& transfer) {
    return htonl(0xc0000000 | static_cast<uint32_t>(transfer.id));
}

uint64_t word_of(uint64_t stream) {
    uint64_t word = 0;
    std::memcpy(&word, pattern(stream, sizeof(word)).data(), sizeof(word));
    return word;
}

// What an atomic adds, or swaps in.
uint64_t operand_of(const Transfer& transfer) {
    return word_of(kOperandStream + transfer.id);
}

ibv_wc_opcode completion_opcode(const Transfer& transfer) {
    switch (transfer.opcode) {
    case IBV_WR_RDMA_READ:
        return IBV_WC_RDMA_READ;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
        return IBV_WC_COMP_SWAP;
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        return IBV_WC_FETCH_ADD;
    case IBV_WR_ATOMIC_WRITE:
        return IBV_WC_ATOMIC_WRITE;
    default:
        return transfer.is_send() ? IBV_WC_SEND : IBV_WC_RDMA_WRITE;
    }
}

CqSettings cq_settings(const Settings& settings) {
    return {.extended = settings.extended,
            .parent = settings.single_threaded ? settings.domain : nullptr};
}

struct NetworkHeader {
    uint32_t first_word;
    uint32_t length;  // of what follows
    uint8_t next;
    uint8_t hop_limit;
    ibv_gid source;
    ibv_gid destination;
};

NetworkHeader read_grh(const Bytes& bytes) {
    ibv_grh grh{};
    std::memcpy(&grh, bytes.data(), sizeof(grh));
    return {ntohl(grh.version_tclass_flow),
            ntohs(grh.paylen),
            grh.next_hdr,
            grh.hop_limit,
            grh.sgid,
            grh.dgid};
}

// For RoCE v2 over IPv4, the IP header is in the last 20 of the 40 bytes reserved for the GRH.
NetworkHeader read_ipv4(const Bytes& bytes) {
    iphdr ip{};
    std::memcpy(&ip, &bytes[kGrhLength - sizeof(ip)], sizeof(ip));
    const auto mapped = [](uint32_t address) {
        ibv_gid gid{};
        gid.global.interface_id = htobe64(0xffff00000000 | ntohl(address));
        return gid;
    };
    return {(ip.version + 2U) << 28 | ip.tos << 20,
            ntohs(ip.tot_len) - 4U * ip.ihl,
            ip.protocol,
            ip.ttl,
            mapped(ip.saddr),
            mapped(ip.daddr)};
}

void check_grh(const ibv_wc& completion, const Bytes& bytes, const ibv_global_route& route,
               const ibv_gid& source, const ibv_gid& destination, uint32_t payload) {
    constexpr uint32_t kBthDethIcrc = 12 + 8 + 4;
    constexpr uint32_t kFlowLabel = 0xfffff;
    const bool has_udp = device().is_roce_v2();
    const NetworkHeader header = has_udp && is_ipv4(source) ? read_ipv4(bytes) : read_grh(bytes);
    const uint32_t immediate = (completion.wc_flags & IBV_WC_WITH_IMM) != 0 ? 4 : 0;
    // rxe sends no flow label.
    const uint32_t ignored = has_udp ? kFlowLabel : 0;
    expect_field(completion, "the GRH's first word", header.first_word | ignored,
                 6U << 28 | route.traffic_class << 20 | route.flow_label | ignored);
    expect_field(completion, "the GRH's length", header.length,
                 (has_udp ? 8 : 0) + kBthDethIcrc + immediate + (payload + 3) / 4 * 4);
    expect_field(completion, "the GRH's next header", header.next, has_udp ? IPPROTO_UDP : 0x1b);
    // On Ethernet the RDMA core takes the hop limit from the IP route.
    if (!device().is_roce()) {
        expect_field(completion, "the GRH's hop limit", header.hop_limit,
                     route.hop_limit - (device().port_config().via != 0 ? 1 : 0));
    }
    compare(header.source.raw, source.raw, "source GID");
    compare(header.destination.raw, destination.raw, "destination GID");
}

}  // namespace

Bytes Transfer::outcome() const {
    Bytes bytes = message();
    if (is_atomic(opcode) && comparison_holds) {
        const uint64_t word =
            operand_of(*this) + (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? word_of(id) : 0);
        std::memcpy(bytes.data(), &word, sizeof(word));
    }
    return bytes;
}

Endpoint::Endpoint(const Settings& settings, Role role)
    : memory(settings.domain, settings.memory, kBackgroundStream + static_cast<uint64_t>(role),
             settings.on_demand),
      sends(2 * settings.depth, cq_settings(settings)),
      receives(2 * settings.depth, cq_settings(settings)),
      xrc_queue(settings.type == IBV_QPT_XRC_SEND && role == Role::kResponder
                    ? std::make_unique<SharedReceiveQueue>(settings.depth, settings.sges,
                                                           settings.domain, settings.xrc_file,
                                                           receives.get())
                    : nullptr),
      qp(settings, sends.get(), receives.get(), xrc_queue ? xrc_queue.get() : settings.srq),
      settings_(settings) {}

EndpointAddress Endpoint::name() const {
    return {qp.name(), memory.address(0), memory.region().rkey,
            xrc_queue ? xrc_queue->number() : 0};
}

void Endpoint::connect(Channel& channel) {
    peer_ = channel.exchange(name());
    qp.set_peer(peer_.qp);
    qp.bring_to(settings_.state);
    channel.exchange(true);
}

void Endpoint::connect_to_itself() {
    peer_ = name();
    qp.set_peer(peer_.qp);
    qp.bring_to(settings_.state);
}

Transfer Endpoint::plan(ibv_wr_opcode opcode, Lengths near, Lengths far, unsigned flags) {
    if (options().spares_rxe) {
        flags &= ~IBV_SEND_FENCE;
    }
    if (options().spares_rxe && std::accumulate(near.begin(), near.end(), 0U) == 0) {
        near = {1};
        far.clear();
    }
    if (far.empty()) {
        far = {std::accumulate(near.begin(), near.end(), is_datagram() ? kGrhLength : 0)};
    }
    const size_t alignment = is_atomic(opcode) || opcode == IBV_WR_ATOMIC_WRITE ? 8 : 1;
    return {next_id_++, opcode, flags, memory.place(near), memory.place(far, alignment)};
}

Transfers Endpoint::plan_each_opcode(const Lengths& lengths) {
    Transfers transfers;
    for (const ibv_wr_opcode opcode :
         {IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_SEND_WITH_IMM,
          IBV_WR_SEND}) {
        const bool is_send = opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
        if (opcode == IBV_WR_RDMA_READ ? is_reliable(settings_.type) : is_send || !is_datagram()) {
            for (const uint32_t length : lengths) {
                transfers.push_back(plan(opcode, {length}));
            }
        }
    }
    return transfers;
}

Request Endpoint::request(const Transfer& transfer) {
    if (!transfer.fetches()) {
        memory.store(transfer.near, transfer.message());
    }
    Request request{.id = transfer.id,
                    .opcode = transfer.opcode,
                    .sges = memory.sges(transfer.near),
                    .flags = transfer.flags,
                    .immediate = immediate_of(transfer),
                    .remote_address = peer_.memory + transfer.far.front().offset,
                    .rkey = peer_.rkey,
                    .srq_number = peer_.srq_number,
                    .key = transfer.invalidated_key};
    if (transfer.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        request.compare_add = operand_of(transfer);
    } else if (transfer.opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
        const uint64_t wrong_bit = transfer.comparison_holds ? 0 : 1ULL << transfer.id % 64;
        request.compare_add = word_of(transfer.id) ^ wrong_bit;
        request.swap = operand_of(transfer);
    }
    return request;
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
    } else if (transfer.fetches()) {
        memory.expect(transfer.near, transfer.message());
    }
}

void Endpoint::check_done(const Transfer& transfer, const ibv_wc& completion) {
    check_status(completion, transfer.id, IBV_WC_SUCCESS);
    expect_field(completion, "opcode", completion.opcode, completion_opcode(transfer));
    if (transfer.fetches()) {
        expect_field(completion, "byte_len", completion.byte_len, total_length(transfer.near));
        memory.expect(transfer.near, transfer.message());
    }
}

void Endpoint::prepare(const Transfer& transfer) {
    if (transfer.fetches()) {
        memory.store(transfer.far, transfer.message());
    } else if (transfer.takes_receive()) {
        qp.post_receive(transfer.id, memory.sges(transfer.is_send() ? transfer.far : Layout{}));
    }
}

void Endpoint::expect_arrival(const Transfer& transfer) {
    if (transfer.takes_receive()) {
        check_arrival(transfer, receives.next());
    } else {
        memory.expect(transfer.far, transfer.outcome());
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
    const bool invalidates = transfer.opcode == IBV_WR_SEND_WITH_INV;
    // rxe reports the kernel's IB_WC_WITH_INVALIDATE, which has the value of IBV_WC_IP_CSUM_OK.
    const unsigned flag = device().is_rxe() ? IBV_WC_IP_CSUM_OK : IBV_WC_WITH_INV;
    expect_field(completion, "the invalidation flag", completion.wc_flags & flag,
                 invalidates ? flag : 0);
    if (invalidates) {
        expect_field(completion, "invalidated_rkey", completion.invalidated_rkey,
                     transfer.invalidated_key);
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
    expect_field(completion, "slid", completion.slid,
                 device().port_config().first_hop(peer_.qp.address.lid));
    if (!device().is_roce()) {
        expect_field(completion, "sl", completion.sl, route.sl);
    } else if (!device().is_rxe()) {
        // ConnectX reports the packet's type in the SL field: v1, v2 over IPv6, or v2 over IPv4.
        const int version_2 = is_ipv4(route.grh.dgid) ? 2 : 1;
        expect_field(completion, "sl", completion.sl, device().is_roce_v2() ? version_2 : 0);
    }
    const bool multicast =
        route.grh.dgid.raw[0] == kMulticastPrefix ||
        (is_ipv4(route.grh.dgid) && IN_MULTICAST(be64toh(route.grh.dgid.global.interface_id)));
    if (!multicast) {
        expect_field(completion, "dlid_path_bits", completion.dlid_path_bits, route.src_path_bits);
    }
    expect_field(completion, "the GRH flag", completion.wc_flags & IBV_WC_GRH,
                 route.is_global != 0 ? IBV_WC_GRH : 0);

    // If the packet had no GRH, the first 40 bytes of the buffer are undefined.
    Bytes received = memory.accept(transfer.far, kGrhLength);
    if (route.is_global != 0) {
        check_grh(completion, received, route.grh, peer_.qp.address.gid,
                  multicast ? route.grh.dgid : qp.name().address.gid, total_length(transfer.near));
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

void Loopback::run(const Transfers& transfers) {
    for (const Transfer& transfer : transfers) {
        prepare(transfer);
    }
    post(transfers);
    for (const Transfer& transfer : transfers) {
        expect_done(transfer);
        expect_arrival(transfer);
    }
    verify();
}

}  // namespace softib::test
