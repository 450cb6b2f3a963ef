// SPDX-License-Identifier: GPL-2.0
// Describes running nodes as a topology, for `softib fabric save`.
#pragma once

#include "module/module.hpp"
#include "topology/read.hpp"

namespace softib {

// Returns the nodes of `fabric`, or all nodes, with their settings as directives. Warns of whatever
// a topology file cannot hold.
Topology read_live_topology(Module& module, const std::optional<std::string>& fabric,
                            const WarningSink& warn);

}  // namespace softib
