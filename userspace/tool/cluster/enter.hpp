// SPDX-License-Identifier: GPL-2.0
// Moves the calling process into a compute node.
#pragma once

#include "cluster/state.hpp"

namespace softib {

// `type` is the CLONE_NEW* flag of the namespace at `path`.
void join_namespace(const std::string& path, int type);

// Afterwards the process has the node's netdevs, host name and shared memory, and sees no RDMA
// device of another node.
void enter_node(const ClusterState& state, const std::string& node);

// The path below /sys of the parent of an RDMA device.
std::string parent_of(const std::string& device);

// Gives the process a mount namespace in which the only RDMA device is that of `parent`.
void see_only_hca(const std::string& parent);

// Sets the variables, if they are unset, that make mpirun use the nodes and their fabric.
void configure_mpi(const ClusterState& state);

}  // namespace softib
