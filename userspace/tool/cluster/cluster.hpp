// SPDX-License-Identifier: GPL-2.0
// What surrounds a fabric on this machine: its compute nodes, and its subnet manager.
#pragma once

#include "cluster/state.hpp"
#include "module/module.hpp"
#include "topology/plan.hpp"

namespace softib {

// Loads the modules of the RDMA core that the plan's nodes and opensm need.
void load_rdma_modules(const Plan& plan);

// Creates the plan's compute nodes, starts its opensm, and waits until they work. The fabric's
// devices must exist. A failure leaves nothing of this behind.
void create_cluster(Module& module, const Plan& plan);

// Ends the processes in the fabric's nodes and its opensm, and removes the nodes, if it has any.
void remove_cluster(const std::string& fabric);

}  // namespace softib
