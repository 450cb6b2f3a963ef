// SPDX-License-Identifier: GPL-2.0
// Checks the LIDs that a topology file states, and gives them to the ports.
#pragma once

#include <span>

#include "topology/parse.hpp"

namespace softib {

struct LidLine {
    size_t line;
    PortId port;
    StatedLid lid;
};

// Fills Node::lids. The first of `lines` that gives a port a LID counts. A LID that cannot be used
// is dropped with a warning, since a subnet manager can assign another.
void assign_lids(Topology& topology, std::span<const LidLine> lines, Diagnostics& diagnostics);

}  // namespace softib
