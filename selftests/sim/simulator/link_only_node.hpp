// SPDX-License-Identifier: GPL-2.0
// A node without a transport layer, for tests of the link layer alone.
#pragma once

#include <array>

#include "cable_end.hpp"

namespace softib::sim {

// Each VL carries numbered packets whose payload is derived from the number. A packet that is
// missing, repeated, reordered or changed fails the simulation.
class LinkOnlyNode : public Node {
    struct Port : softib_port {
        Port(LinkOnlyNode& node, uint64_t guid);
        LinkOnlyNode& node;
    } port_;

public:
    LinkOnlyNode(Simulation& sim, EthernetSegment& ethernet, uint64_t guid, bool self_start = true);

    // If @size is zero, each packet gets a pseudo-random size up to the MTU.
    void send(uint8_t vl, uint32_t packets, uint32_t size = 0);

    CableEnd end;
    std::array<uint32_t, 16> sent{};
    std::array<uint32_t, 16> received{};
    std::vector<uint8_t> arrival_order;  // the VL of each packet received

private:
    softib_packet* pull(uint8_t vl);
    void receive(const softib_packet& packet);

    std::array<uint32_t, 16> wanted_{};
    std::array<uint32_t, 16> size_{};
    Packet pulled_{softib_packet{}, {}};
};

}  // namespace softib::sim
