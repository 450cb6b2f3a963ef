// SPDX-License-Identifier: GPL-2.0
#include "target_qp.hpp"

#include <fcntl.h>

#include <numeric>

namespace softib::test {
namespace {

constexpr uint32_t kPsnMask = 0xffffff;

int64_t kernel_memory() {
    return bytes_listed("/proc/meminfo", "SUnreclaim:");
}

bool is_sequence_nak(const Packet& packet) {
    return packet.opcode == kAcknowledge && packet.body.at(0) == kNakSequence;
}

struct Ticks {
    uint64_t kernel;
    uint64_t all;
};

Ticks read_ticks() {
    enum { kSystem = 2, kInterrupts = 5, kSoftInterrupts = 6 };
    std::ifstream file("/proc/stat");
    std::string label;
    std::array<uint64_t, 7> ticks{};
    file >> label;
    for (uint64_t& column : ticks) {
        file >> column;
    }
    return {ticks[kSystem] + ticks[kInterrupts] + ticks[kSoftInterrupts],
            std::accumulate(ticks.begin(), ticks.end(), uint64_t{0})};
}

}  // namespace

Bytes fields(std::initializer_list<std::pair<uint64_t, size_t>> integers, const Bytes& payload) {
    Bytes bytes;
    for (const auto& [value, width] : integers) {
        bytes.resize(bytes.size() + width);
        put(bytes, bytes.size() - width, width, value);
    }
    bytes.insert(bytes.end(), payload.begin(), payload.end());
    return bytes;
}

TargetQp::TargetQp(RawLink& link, ibv_qp_type type)
    : Endpoint({.type = type, .memory = kSize, .depth = 8, .mtu = IBV_MTU_256, .timeout = 0},
               Role::kResponder),
      link_(link) {
    reconnect();
}

void TargetQp::reconnect() {
    static uint32_t connections;
    ++connections;
    // Near the wrap, now and then.
    expected_psn_ = ((connections << 21) - 1) & kPsnMask;
    peer().qp = {link_.address(), 0x100 + connections, expected_psn_};
    qp.move(IBV_QPS_RESET);
    qp.set_peer(peer().qp);
    qp.bring_to(IBV_QPS_RTS);
}

Packet TargetQp::packet(uint8_t opcode, const Bytes& body, uint32_t ahead) const {
    return {opcode, qp.get()->qp_num, (expected_psn_ + ahead) & kPsnMask, body};
}

Packet TargetQp::await_packet(uint32_t psn, const std::optional<Packet>& request) {
    std::optional<Packet> received;
    await(fmt::format("a packet with PSN {}", psn & kPsnMask), [&] {
        if (request) {
            link_.send(*request);
        }
        do {
            received = link_.receive(kShortWait);
        } while (received && (received->qpn != peer().qp.number ||
                              received->psn != (psn & kPsnMask) || is_sequence_nak(*received)));
        return received.has_value();
    });
    return received.value_or(Packet{});
}

void TargetQp::expect_working() {
    const Bytes message = pattern(expected_psn_, 99);
    const auto reth = [&](const Bytes& payload) {
        return fields({{start(), 8}, {key(), 4}, {message.size(), 4}}, payload);
    };
    const Packet ack = await_packet(expected_psn_, packet(kWriteOnly, reth(message)));
    const Packet answer = await_packet(expected_psn_ + 1, packet(kReadRequest, reth({}), 1));
    if (ack.opcode != kAcknowledge || ack.body.at(0) >= kRnrNak || answer.opcode != kReadOnly) {
        throw std::runtime_error("a valid request was refused");
    }
    expected_psn_ = (expected_psn_ + 2) & kPsnMask;
    compare(std::span(answer.body).subspan(4), message, "the response to a valid READ");
    memory.expect({{Memory::kMargin, static_cast<uint32_t>(message.size())}}, message);
    verify();
}

KernelMonitor::KernelMonitor()
    : log_(open("/dev/kmsg", O_RDONLY | O_NONBLOCK), "/dev/kmsg"), memory_(kernel_memory()) {
    checked(lseek(log_.get(), 0, SEEK_END), "lseek");
}

void KernelMonitor::repeat(unsigned times, const std::function<void(unsigned)>& step) {
    for (unsigned i = 0; i < times; ++i, ++steps_) {
        step(i);
        if (i % 512 == 511 || i + 1 == times) {
            growth_ = std::max(growth_, kernel_memory() - memory_);
        }
    }
}

unsigned KernelMonitor::allowance(unsigned burst) const {
    return burst * (2 + (std::chrono::steady_clock::now() - start_) / std::chrono::seconds(5));
}

void KernelMonitor::expect_within_limits(int64_t bytes, unsigned other_lines) const {
    constexpr int64_t kSlack = 4 << 20;
    std::array<char, 8192> record{};
    unsigned lines = 0;
    while (read(log_.get(), record.data(), record.size()) > 0 || errno == EPIPE) {
        ++lines;
    }
    print_figure(fmt::format("{} steps; memory grew by {} KiB at most, the log by {} lines", steps_,
                             growth_ >> 10, lines));
    // With a line or two that tell of what was suppressed.
    EXPECT_LE(lines, allowance(102) + other_lines);
    // KASAN keeps what is freed. There kmemleak has the last word.
    if (!options().slow) {
        EXPECT_LE(growth_, bytes + kSlack);
    }
}

void await_idle_kernel() {
    await("the kernel to use less than a quarter of the CPUs", [] {
        const Ticks before = read_ticks();
        std::this_thread::sleep_for(kShortWait);
        const Ticks after = read_ticks();
        return 4 * (after.kernel - before.kernel) < after.all - before.all;
    });
}

}  // namespace softib::test
