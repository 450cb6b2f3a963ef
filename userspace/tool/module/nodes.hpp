// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <set>
#include <string>

#include "module/module.hpp"

namespace softib {

// With its article.
std::string_view node_type_phrase(uint64_t type);

// Asks the module. It is an Error if there is no such node.
softib_node_type type_of(Module& module, const std::string& name);

// Of every driver.
std::vector<std::string> rdma_devices();

// Those that a new node cannot have.
std::set<std::string> names_in_use(Module& module);

}  // namespace softib
