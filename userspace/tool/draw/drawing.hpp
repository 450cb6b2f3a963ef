// SPDX-License-Identifier: GPL-2.0
// What `softib fabric draw` knows, of a running fabric or of a topology file.
#pragma once

#include "cli/json.hpp"
#include "watch/activity.hpp"

namespace softib {

struct Vertex {
    std::string name;
    std::string description = {};
    // A Remote is a node of another host. A Network is what a wire without a known peer ends in.
    enum Kind { Hca, Switch, Router, Remote, Network } kind = Hca;
};

// From both ends, where both are known.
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
    PortId a;  // the index of a box; a Network has port 0
    PortId b;
    std::string carrier = {};                // of a wire
    std::optional<CableStatus> status = {};  // a file has none
};

struct Drawing {
    std::vector<Vertex> vertices;
    std::vector<Edge> cables;
};

Drawing drawing_of(const Activity& activity);
Drawing drawing_of(const Topology& topology);

Json to_json(const Drawing& drawing);

}  // namespace softib
