// SPDX-License-Identifier: GPL-2.0
// The description of a compute node, which `fabric up` prints too.
#pragma once

#include "cli/listing.hpp"
#include "cluster/state.hpp"

namespace softib {

Entry describe_compute_node(const ClusterState& state, const std::string& name);

}  // namespace softib
