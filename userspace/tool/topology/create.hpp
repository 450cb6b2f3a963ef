// SPDX-License-Identifier: GPL-2.0
// Builds a planned fabric in the module.
#pragma once

#include "module/module.hpp"
#include "topology/plan.hpp"

namespace softib {

// All or nothing. Shows progress on standard error once it has taken a second.
void create_fabric(Module& module, const Plan& plan);

}  // namespace softib
