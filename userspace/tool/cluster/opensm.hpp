// SPDX-License-Identifier: GPL-2.0
// The opensm of a managed fabric.
#pragma once

#include "cluster/state.hpp"
#include "module/module.hpp"
#include "topology/plan.hpp"

namespace softib {

// Starts opensm on the first device whose link is up, and waits until it reports SUBNET UP.
void start_opensm(Module& module, const ClusterState& state, const Plan& plan);
bool is_opensm_running(const ClusterState& state);
// Does nothing if none is running.
void stop_opensm(const ClusterState& state);

}  // namespace softib
