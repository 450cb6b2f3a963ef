// SPDX-License-Identifier: GPL-2.0
// The graph that `softib fabric draw` shows, of a running fabric or of a topology file.
#pragma once

#include "watch/activity.hpp"

namespace softib {

struct Vertex {
    std::string name;
    std::string description = {};
    // A Remote is a node on another host. A Network is the netdev or the address at which an
    // Ethernet or UDP cable without a known peer ends.
    enum Kind { Hca, Switch, Router, Remote, Network } kind = Hca;
};

// The state and traffic of a cable, combined from both of its ports if both are on this host.
struct CableStatus {
    PortState state = PortState::Active;
    bool pulled = false;
    bool faulty = false;
    uint64_t forward_rate = 0;  // from a to b
    uint64_t backward_rate = 0;
    unsigned stalled = 0;
    uint64_t errors = 0;
    uint64_t new_errors = 0;
};

struct Edge {
    PortId a;  // `node` is the index of a vertex; a Network has port 0
    PortId b;
    std::string carrier = {};                // the netdev or the peer's address
    std::optional<CableStatus> status = {};  // absent for a topology file
};

struct Drawing {
    std::vector<Vertex> vertices;
    std::vector<Edge> cables;
};

Drawing drawing_of(const Activity& activity);
Drawing drawing_of(const Topology& topology);

// One line of JSON, without a newline.
std::string json_text(const Drawing& drawing);

}  // namespace softib
