// SPDX-License-Identifier: GPL-2.0
// What `fabric up` decides before it changes anything: names, devices and compute nodes.
#pragma once

#include <set>

#include "topology/directives.hpp"
#include "topology/read.hpp"
#include "topology/umad_limits.hpp"

namespace softib {

// Each namespace adds a view of every RDMA device to sysfs, so their cost grows with the square.
constexpr size_t max_compute_nodes = 64;

// A host of the topology that becomes a set of namespaces.
struct ComputeNode {
    std::string name;
    std::vector<size_t> hcas = {};

    bool operator==(const ComputeNode&) const = default;
};

struct Plan {
    std::string fabric;
    uint64_t bit_rate = 0;  // the pace of every cable; zero if unpaced
    Topology topology;
    std::vector<std::string> names = {};  // by index in `topology.nodes`
    std::set<size_t> devices = {};
    std::vector<ComputeNode> compute_nodes = {};
    Directives directives = {};
    bool adaptive = false;
    bool managed = false;
    std::optional<std::string> opensm_config = {};
};

// The two steps of planning `fabric up`. The first reads the file, and the second needs the names
// that are `taken`.
Plan read_plan(const Arguments& arguments, const WarningSink& warn);
void complete_plan(Plan& plan, const Arguments& arguments, std::set<std::string> taken);

// The base name of `path`, with the characters that a name cannot have replaced.
std::string fabric_name_for(std::string_view path);

// A name for each node, none of them in `taken`.
std::vector<std::string> name_nodes(const Topology& topology, std::set<std::string> taken);

// The indexes of the HCAs that become RDMA devices. `list` is the value of the keyword `devices`.
// Without one, they are the first HCAs, as many as `limits` allow.
std::set<size_t> choose_devices(const Topology& topology, const std::vector<std::string>& names,
                                const std::optional<std::string>& list, UmadLimits limits = {});

// The hosts in `list`, which is the value of the keyword `nodes`.
std::vector<ComputeNode> choose_compute_nodes(const Topology& topology,
                                              const std::vector<std::string>& names,
                                              std::string_view list);

}  // namespace softib
