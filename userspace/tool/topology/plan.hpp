// SPDX-License-Identifier: GPL-2.0
// What `fabric up` decides before it changes anything: names, and which HCAs become devices.
#pragma once

#include <set>

#include "topology/topology.hpp"

namespace softib {

// opensm sees no more devices than this.
constexpr size_t max_opensm_devices = 32;

struct Plan {
    std::string fabric;
    uint64_t bit_rate = 0;  // of every cable; zero: unpaced
    Topology topology;
    std::vector<std::string> names = {};  // of each node
    std::set<size_t> devices = {};
};

// The base name of `path`, made valid.
std::string fabric_name_for(std::string_view path);

// A name for each node, none of them in `taken`.
std::vector<std::string> name_nodes(const Topology& topology, std::set<std::string> taken);

// Indexes of nodes. `list` is the value of the keyword `devices`.
std::set<size_t> choose_devices(const Topology& topology, const std::vector<std::string>& names,
                                const std::optional<std::string>& list);

}  // namespace softib
