// SPDX-License-Identifier: GPL-2.0
// What `fabric up` decides before it changes anything: names, and which HCAs become devices.
#pragma once

#include <set>

#include "topology/topology.hpp"

namespace softib {

// opensm sees at most this many RDMA devices.
constexpr size_t max_opensm_devices = 32;

struct Plan {
    std::string fabric;
    uint64_t bit_rate = 0;  // the pace of every cable; zero if unpaced
    Topology topology;
    std::vector<std::string> names = {};  // by index in `topology.nodes`
    std::set<size_t> devices = {};
};

// The base name of `path`, with the characters that a name cannot have replaced.
std::string fabric_name_for(std::string_view path);

// A name for each node, none of them in `taken`.
std::vector<std::string> name_nodes(const Topology& topology, std::set<std::string> taken);

// The indexes of the HCAs that become RDMA devices. `list` is the value of the keyword `devices`.
std::set<size_t> choose_devices(const Topology& topology, const std::vector<std::string>& names,
                                const std::optional<std::string>& list);

}  // namespace softib
