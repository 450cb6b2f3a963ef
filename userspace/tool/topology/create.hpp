// SPDX-License-Identifier: GPL-2.0
// Creates a planned fabric in the module, and removes it again.
#pragma once

#include "module/module.hpp"
#include "topology/plan.hpp"

namespace softib {

// Creates the whole fabric or nothing. After the first second it shows progress on standard error.
void create_fabric(Module& module, const Plan& plan);
// Removes a fabric, with its compute nodes and its opensm.
void destroy_fabric(Module& module, const std::string& name);

}  // namespace softib
