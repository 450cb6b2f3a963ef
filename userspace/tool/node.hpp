// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>

#include "netlink.hpp"

namespace softib {

// Asks the module. It is an Error if there is no such node.
softib_node_type type_of(Module& module, const std::string& name);

}  // namespace softib
