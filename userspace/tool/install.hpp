// SPDX-License-Identifier: GPL-2.0
// Builds a planned fabric in the module.
#pragma once

#include <set>

#include "netlink.hpp"
#include "topology/topology.hpp"

namespace softib {

struct Plan {
    std::string fabric;
    uint64_t bit_rate = 0;  // of every cable; zero: unpaced
    Topology topology;
    std::vector<std::string> names = {};  // of each node
    std::set<size_t> devices = {};
};

// All or nothing. Shows progress on standard error once it has taken a second.
void install(Module& module, const Plan& plan);

}  // namespace softib
