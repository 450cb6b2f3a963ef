// SPDX-License-Identifier: GPL-2.0
// softib-transcript: prints what seeded requests, good and bad, do on a device, one to a line.
// It expects nothing itself: two devices' transcripts are compared.
#include <fmt/format.h>
#include <zlib.h>

#include <array>

#include "support/util/pattern.hpp"
#include "support/verbs/completion_queue.hpp"
#include "support/verbs/mapping.hpp"
#include "support/verbs/queue_pair.hpp"

namespace softib::test {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMemory = 32 << 10;
constexpr int kRequests = 12;

enum class Fault : uint8_t {
    kNone,
    kLocalKey,
    kLocalRange,
    kRemoteKey,
    kRemoteRange,
    kMisaligned,
    kNoReceive,
    kShortReceive,
    kReceiveKey,
};
constexpr std::array kFaultNames{"good",       "local-key",     "local-range",
                                 "remote-key", "remote-range",  "misaligned",
                                 "no-receive", "short-receive", "receive-key"};

struct Operation {
    const char* name;
    ibv_wr_opcode opcode;
    bool is_remote;
    bool consumes;
};
// An unreliable service gets only the first few: those whose arrival shows in a completion.
constexpr std::array<Operation, 7> kOperations{{
    {"send", IBV_WR_SEND, false, true},
    {"send-imm", IBV_WR_SEND_WITH_IMM, false, true},
    {"write-imm", IBV_WR_RDMA_WRITE_WITH_IMM, true, true},
    {"write", IBV_WR_RDMA_WRITE, true, false},
    {"read", IBV_WR_RDMA_READ, true, false},
    {"swap", IBV_WR_ATOMIC_CMP_AND_SWP, true, false},
    {"add", IBV_WR_ATOMIC_FETCH_AND_ADD, true, false},
}};

struct Service {
    const char* name;
    ibv_qp_type type;
    size_t operations;
};
constexpr std::array<Service, 4> kServices{
    {{"rc", IBV_QPT_RC, 7}, {"rc", IBV_QPT_RC, 7}, {"uc", IBV_QPT_UC, 3}, {"ud", IBV_QPT_UD, 2}}};

struct End {
    End(const Settings& settings, uint64_t stream)
        : memory(kMemory, kRemoteAccess | IBV_ACCESS_LOCAL_WRITE),
          completions(16),
          qp(settings, completions.get(), completions.get(), nullptr) {
        std::ranges::copy(pattern(stream, kMemory), memory.bytes().begin());
    }

    std::optional<ibv_wc> await(std::chrono::milliseconds patience) const {
        const auto deadline = std::chrono::steady_clock::now() + patience;
        std::optional<ibv_wc> completion;
        while (!(completion = completions.poll()) && std::chrono::steady_clock::now() < deadline) {
            std::this_thread::sleep_for(200us);
        }
        return completion;
    }

    uint32_t digest() const { return crc32(0, memory.bytes().data(), kMemory); }

    Mapping memory;
    CompletionQueue completions;
    QueuePair qp;
};

std::string describe(const std::optional<ibv_wc>& completion) {
    if (!completion || completion->status != IBV_WC_SUCCESS) {
        return completion ? ibv_wc_status_str(completion->status) : "nothing";
    }
    const bool received = (completion->opcode & IBV_WC_RECV) != 0;
    const bool has_immediate = received && (completion->wc_flags & IBV_WC_WITH_IMM) != 0;
    return fmt::format("opcode {} bytes {} immediate {}", static_cast<int>(completion->opcode),
                       received ? completion->byte_len : 0,
                       has_immediate ? completion->imm_data : 0);
}

// Runs seeded requests on one connection, up to the first bad request.
class Scenario {
public:
    explicit Scenario(uint64_t seed)
        : seed_(seed),
          random_(seed),
          service_(kServices[below(kServices.size())]),
          settings_{.type = service_.type,
                    .mtu = static_cast<ibv_mtu>(IBV_MTU_256 + below(3)),
                    .psn = static_cast<int32_t>(0xffffff - below(20)),
                    .rnr_retries = 0,
                    .rnr_timer = 1},
          near_(settings_, 2 * seed),
          far_(settings_, 2 * seed + 1) {
        near_.qp.set_peer(far_.qp.name());
        far_.qp.set_peer(near_.qp.name());
        near_.qp.bring_to(IBV_QPS_RTS);
        far_.qp.bring_to(IBV_QPS_RTS);
    }

    void tell() {
        for (int count = 0; count < kRequests && step(); count++) {
        }
    }

private:
    size_t below(size_t limit) { return random_() % limit; }
    bool is_datagram() const { return service_.type == IBV_QPT_UD; }

    Fault draw_fault(const Operation& operation) {
        const auto fault = static_cast<Fault>(below(4) == 0 ? below(kFaultNames.size()) : 0);
        switch (fault) {
        case Fault::kRemoteKey:
        case Fault::kRemoteRange:
            return operation.is_remote ? fault : Fault::kNone;
        case Fault::kMisaligned:
            return is_atomic(operation.opcode) ? fault : Fault::kNone;
        case Fault::kNoReceive:
            return operation.consumes ? fault : Fault::kNone;
        case Fault::kShortReceive:
        case Fault::kReceiveKey:
            return operation.is_remote ? Fault::kNone : fault;
        default:
            return fault;
        }
    }

    Request draw_request(const Operation& operation, Fault fault, uint32_t length) {
        ibv_sge local = near_.memory.sge(below(kMemory - length), length);
        Request request{.opcode = operation.opcode,
                        .immediate = static_cast<uint32_t>(random_()),
                        .remote_address = far_.memory.sge(below(kMemory - length) & ~7UL, 0).addr,
                        .rkey = far_.memory.region().rkey,
                        .compare_add = random_(),
                        .swap = random_()};
        local.lkey ^= fault == Fault::kLocalKey ? 0x400000 : 0;
        local.addr += fault == Fault::kLocalRange ? kMemory : 0;
        request.rkey ^= fault == Fault::kRemoteKey ? 0x400000 : 0;
        request.remote_address += fault == Fault::kRemoteRange ? kMemory : 0;
        request.remote_address += fault == Fault::kMisaligned ? 1 : 0;
        request.sges = {local};
        return request;
    }

    // Returns the size of the GRH area, whose contents differ between devices.
    std::span<uint8_t> post_receive(Fault fault, uint32_t length) {
        const uint32_t header = is_datagram() ? kGrhLength : 0;
        const size_t offset = below(kMemory - header - length);
        ibv_sge buffer = far_.memory.sge(offset, header + length);
        buffer.length -= fault == Fault::kShortReceive ? 1 : 0;
        buffer.lkey ^= fault == Fault::kReceiveKey ? 0x400000 : 0;
        far_.qp.post_receive(0, {buffer});
        return far_.memory.bytes().subspan(offset, header);
    }

    bool step() {
        const Operation& operation = kOperations[below(service_.operations)];
        const Fault fault = draw_fault(operation);
        const bool is_good = fault == Fault::kNone;
        const uint32_t longest = is_datagram() ? 1024 : 5000;
        const uint32_t length = is_atomic(operation.opcode) ? 8 : 2 + below(longest - 1);
        const bool has_receive = operation.consumes && fault != Fault::kNoReceive;
        const std::span<uint8_t> header =
            has_receive ? post_receive(fault, length) : std::span<uint8_t>();

        const bool is_refused = near_.qp.try_post({draw_request(operation, fault, length)}) != 0;
        const std::string sent = is_refused ? "refused" : describe(near_.await(5s));
        // An unreliable request completes before it arrives, even if it then finds no receive.
        const auto patience = is_good ? 5000ms : 200ms;
        const std::string received = describe(far_.await(operation.consumes ? patience : 0ms));
        std::ranges::fill(header, 0);
        // It is unspecified how much of a message is placed if it does not fit.
        const uint32_t far_digest = fault == Fault::kShortReceive ? 0 : far_.digest();
        fmt::print("{} {} {} {} {}|{}|{}|{:08x} {:08x}\n", seed_, service_.name, operation.name,
                   kFaultNames[static_cast<size_t>(fault)], length, sent, received, near_.digest(),
                   far_digest);
        return is_good;
    }

    uint64_t seed_;
    std::mt19937_64 random_;
    Service service_;
    Settings settings_;
    End near_;
    End far_;
};

}  // namespace
}  // namespace softib::test

int main(int count, char** arguments) try {
    using namespace softib::test;
    if (count != 4) {
        throw std::invalid_argument("usage: DEVICE GID_INDEX SEEDS");
    }
    const Device hca({.device = arguments[1],
                      .gid_index = static_cast<uint8_t>(std::stoi(arguments[2])),
                      .netdev = {}});
    use_device(hca);
    for (uint64_t seed = 1; seed <= std::stoul(arguments[3]); seed++) {
        Scenario(seed).tell();
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "softib-transcript: %s\n", error.what());
    return 1;
}
