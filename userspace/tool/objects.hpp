// SPDX-License-Identifier: GPL-2.0
// The OBJECTs of `softib OBJECT VERB`, each in the source file of its name.
#pragma once

#include "command.hpp"

namespace softib {

Command fabric_object();

}  // namespace softib
