// SPDX-License-Identifier: GPL-2.0
// Sends numbered packets on each VL, and checks those that arrive.
#include "link_only_node.hpp"

namespace softib::sim {
namespace {

Bytes content(uint32_t number, size_t size) {
    return Random(number).bytes(size);
}

}  // namespace

LinkOnlyNode::Port::Port(LinkOnlyNode& node, uint64_t guid) : softib_port{}, node(node) {
    static const softib_port_ops kOps = {
        .pull = [](softib_port* port,
                   u8 lane) { return static_cast<Port*>(port)->node.pull(lane); },
        .sent = [](softib_port*) {},
        .receive = [](softib_port* port, softib_packet* packet) -> softib_port* {
            static_cast<Port*>(port)->node.receive(*packet);
            return nullptr;
        },
        .route = nullptr,
        .next_hop = nullptr,
        .take_drop_report = nullptr,
        .event = [](softib_port*, ib_event_type) {},
        .link_changed = nullptr,
        .integrity_error = nullptr,
        .report = [](softib_port*, const char*) {},
        .send_smp = nullptr,
        .sender = nullptr,
        .fail_request = nullptr,
        .force_event = nullptr,
        .assign_lid = nullptr,
        .is_trunked = nullptr,
    };
    const softib_identity identity{guid, SOFTIB_NODE_HCA, 1};
    softib_port_init(this, &kOps, &node.engine, &identity);
}

LinkOnlyNode::LinkOnlyNode(Simulation& sim, EthernetSegment& ethernet, uint64_t guid,
                           bool self_start)
    : Node(sim, "port " + std::to_string(guid)), port_(*this, guid), end(ethernet, *this, port_) {
    port_.self_start = self_start;
}

void LinkOnlyNode::send(uint8_t vl, uint32_t packets, uint32_t size) {
    wanted_[vl] += packets;
    size_[vl] = size;
    softib_port_wake(&port_, vl);
    wake();
}

softib_packet* LinkOnlyNode::pull(uint8_t vl) {
    if (sent[vl] == wanted_[vl]) {
        return nullptr;
    }
    softib_packet fields{};
    fields.opcode = SOFTIB_SEND_ONLY;
    fields.sl = vl;
    fields.psn = sent[vl]++;
    const size_t size = size_[vl] ? size_[vl] : Random(fields.psn).between(0, SOFTIB_MTU);
    fields.dest_qpn = size;
    pulled_ = Packet(fields, content(fields.psn, size));
    return &pulled_.view();
}

void LinkOnlyNode::receive(const softib_packet& packet) {
    if (packet.sl != packet.vl || packet.psn != received[packet.vl] ||
        payload_of(packet) != content(packet.psn, packet.dest_qpn)) {
        sim.fail(name + " awaited packet " + std::to_string(received[packet.vl]) + " on VL " +
                 std::to_string(packet.vl) + ", and got " + std::to_string(packet.psn) +
                 " or other bytes");
    }
    received[packet.vl]++;
    arrival_order.push_back(packet.vl);
}

}  // namespace softib::sim
