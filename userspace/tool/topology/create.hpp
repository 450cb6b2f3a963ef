// SPDX-License-Identifier: GPL-2.0
// Creates a planned fabric in the module, for `softib fabric up`.
#pragma once

#include "module/module.hpp"
#include "topology/plan.hpp"

namespace softib {

// Creates the whole fabric or nothing. After the first second it shows progress on standard error.
void create_fabric(Module& module, const Plan& plan);

}  // namespace softib
