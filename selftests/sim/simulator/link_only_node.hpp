// SPDX-License-Identifier: GPL-2.0
// A node with no transport, which shows what the link alone achieves.
#pragma once

#include <array>

#include "cable_end.hpp"

namespace softib::sim {

// Each lane carries numbered packets, whose content follows from the number. One that is missing,
// repeated, out of order or changed fails the world.
class LinkOnlyNode : public Node {
    struct Port : softib_port {
        Port(LinkOnlyNode& node, uint64_t guid);
        LinkOnlyNode& node;
    } port_;

public:
    LinkOnlyNode(Simulation& sim, EthernetSegment& ethernet, uint64_t guid, bool self_start = true);

    // A @size of zero stands for all sizes in turn.
    void send(uint8_t vl, uint32_t packets, uint32_t size = 0);

    CableEnd end;
    std::array<uint32_t, 16> sent{};
    std::array<uint32_t, 16> received{};
    std::vector<uint8_t> arrival_order;  // of VLs

private:
    softib_packet* pull(uint8_t vl);
    void receive(const softib_packet& packet);

    std::array<uint32_t, 16> wanted_{};
    std::array<uint32_t, 16> size_{};
    Packet pulled_{softib_packet{}, {}};
};

}  // namespace softib::sim
