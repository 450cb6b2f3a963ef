// SPDX-License-Identifier: GPL-2.0
// Connects a QP to the misbehaving peer, and checks that it still serves valid requests.
#include "target_qp.hpp"

namespace softib::test {
namespace {

constexpr uint32_t kPsnMask = 0xffffff;

bool is_sequence_nak(const Packet& packet) {
    return packet.opcode == kAcknowledge && packet.body.at(0) == kNakSequence;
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
    // Every eighth connection starts just before the PSN wraps.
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

}  // namespace softib::test
