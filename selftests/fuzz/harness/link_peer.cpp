// SPDX-License-Identifier: GPL-2.0
// Delivers a fuzzer's packets to a port, grants credits, and parses what the port sends.
#include "link_peer.hpp"

namespace softib::fuzz {
using namespace sim;
namespace {

constexpr uint32_t kBufferBlocks = 512;

softib_parse_result parse(softib_packet& packet, uint8_t framing, std::span<kvec> spans) {
    if (framing == SOFTIB_FRAMING_IB) {
        return softib_parse_ib(&packet, spans.data(), spans.size());
    }
    if (framing == SOFTIB_FRAMING_ROCE_V1) {
        return softib_parse_roce_v1(&packet, spans.data(), spans.size());
    }
    return softib_parse_roce_v2(&packet, spans.data(), spans.size());
}

std::vector<Bytes> cut(std::span<const uint8_t> bytes, Input& input) {
    std::vector<Bytes> pieces;
    for (int cuts = input.below(3); cuts && bytes.size() > 1; cuts--) {
        const size_t length = 1 + input.take<uint16_t>() % (bytes.size() - 1);
        pieces.emplace_back(bytes.begin(), bytes.subspan(length).begin());
        bytes = bytes.subspan(length);
    }
    pieces.emplace_back(bytes.begin(), bytes.end());
    return pieces;
}

}  // namespace

LinkPeer::LinkPeer(Simulation& sim, Node& host, softib_port& port)
    : softib_link{}, port(port), host_(host) {
    static const softib_link_ops kOps = {
        .transmit = [](softib_link* link) { return static_cast<LinkPeer*>(link)->transmit(); },
        .initialize = [](softib_link*) {},
        .retrain = [](softib_link* link,
                      const char*) { softib_port_link_down(&static_cast<LinkPeer*>(link)->port); },
        .train = nullptr,
        .reserve = [](softib_link*) { return true; },
        .write =
            [](softib_link* link, const softib_packet* packet) {
                static_cast<LinkPeer*>(link)->receive(*packet);
            },
        .write_frame = nullptr,
        .write_drop_report = nullptr,
        .delay = nullptr,
    };
    ops = &kOps;
    port.link = this;
    port.lanes.buffer_blocks = kBufferBlocks;
    host.ring(port.tx.task);
    sim.await("the link", [&] { return softib_port_is_up(&port); });
}

u64 LinkPeer::transmit() {
    if (!softib_port_is_up(&port)) {
        if (!softib_port_may_train(&port)) {
            return SOFTIB_NEVER;
        }
        softib_port_link_up(&port);
        softib_port_set_state(&port, IB_PORT_ACTIVE);
    }
    grant();
    return softib_port_send(&port);
}

void LinkPeer::grant() {
    for (uint8_t vl = 0; vl < SOFTIB_DATA_VLS; vl++) {
        if (!(blocked_ & BIT(vl))) {
            softib_lanes_grant(&port.lanes, vl, port.lanes.lane[vl].fctbs + kBufferBlocks);
        }
    }
}

void LinkPeer::block(uint16_t vls) {
    blocked_ = vls;
    host_.ring(port.tx.task);
}

void LinkPeer::receive(const softib_packet& packet) {
    Bytes bytes(packet.length);
    softib_packet_write(&packet, bytes.data());
    kvec span{bytes.data(), bytes.size()};
    softib_packet parsed{};
    if (parse(parsed, packet.ethernet.framing, {&span, 1}) && !packet.icrc_xor) {
        host_.sim.fail("a port has sent a malformed packet");
    }
    last_received.emplace(packet);
    grant();
}

void LinkPeer::send(const Bytes& bytes, uint8_t framing, Input& input) {
    if (!softib_port_is_up(&port) || bytes.empty()) {
        return;
    }
    std::vector<Bytes> pieces = cut(bytes, input);
    std::vector<kvec> spans;
    spans.reserve(pieces.size());
    for (Bytes& piece : pieces) {
        spans.push_back({piece.data(), piece.size()});
    }
    softib_packet packet{};
    if (const softib_parse_result verdict = parse(packet, framing, spans)) {
        softib_port_drop_malformed(&port, verdict);
        return;
    }
    if (port.is_roce) {
        packet.dlid = 0;
    }
    reconfigure(host_, [&] { softib_port_deliver(&port, &packet); });
}

void advance_time(Simulation& sim, Input& input) {
    const Time time = input.one_of({10 * kMicrosecond, 10 * kMicrosecond, 100 * kMicrosecond,
                                    3 * kMillisecond, 150 * kMillisecond, 3 * kSecond});
    sim.run_for(sim.now() < 15 * kSecond ? time : kMicrosecond);
}

void await_idle(Node& host) {
    const auto is_idle = [&] { return softib_engine_due(&host.engine) > host.sim.now(); };
    host.sim.await("the engine to rest", is_idle, 100 * kMillisecond);
}

}  // namespace softib::fuzz
