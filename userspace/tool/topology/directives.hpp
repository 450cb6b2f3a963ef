// SPDX-License-Identifier: GPL-2.0
// The meaning of the "#softib" lines of a topology file, which `fabric save` writes.
#pragma once

#include <set>

#include "cli/command.hpp"
#include "topology/topology.hpp"

namespace softib {

// A command to be run on a node of the new fabric. Its first operand is yet to be filled in.
struct NodeCommand {
    size_t line;
    size_t node;
    unsigned port;  // zero if the command is for the whole node
    Invocation invocation;
};

struct Directives {
    std::string source = {};
    bool states_devices = false;
    std::set<size_t> devices = {};
    std::vector<NodeCommand> commands = {};
};

// Checks the directives of the file `source`, and gives nodes the names and GUIDs that they state.
Directives read_directives(Topology& topology, const std::string& source);

// Runs the commands on the nodes that have `names`.
void run_directives(const Directives& directives, const std::vector<std::string>& names);

}  // namespace softib
