// SPDX-License-Identifier: GPL-2.0
// Compute nodes: a network namespace for each host of a topology, with its HCAs, their IPoIB
// netdevs, and eth0 on a management network.
#pragma once

#include "cluster/state.hpp"
#include "module/module.hpp"
#include "topology/plan.hpp"

namespace softib {

// Ports are counted from 0, over all the HCAs of the node.
std::optional<unsigned> first_cabled_port(const Plan& plan, const ComputeNode& node);

void create_nodes(Module& module, const ClusterState& state, const Plan& plan);
// Waits until each Active port of each node has joined IPoIB's broadcast group.
void await_ipoib(const ClusterState& state, const Plan& plan);
// Also removes nodes that were made only in part.
void remove_nodes(const ClusterState& state);

}  // namespace softib
