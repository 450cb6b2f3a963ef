// SPDX-License-Identifier: GPL-2.0
// Queries about nodes that several commands share.
#pragma once

#include <set>
#include <string>

#include "module/module.hpp"

namespace softib {

// "a switch", "a router" or "an HCA".
std::string_view node_type_phrase(uint64_t type);

// Queries the module. Throws Error if there is no such node.
softib_node_type type_of(Module& module, const std::string& name);

// The names of this namespace's fabrics.
std::set<std::string> fabrics_of(Module& module);

// Whether the reply's node belongs to `fabric`. Every node does if that is empty.
bool is_in_fabric(const Reply& node, const std::optional<std::string>& fabric);

// The names of the RDMA devices of all drivers.
std::vector<std::string> rdma_devices();

// The names of all nodes and RDMA devices, none of which a new node can have.
std::set<std::string> names_in_use(Module& module);

}  // namespace softib
