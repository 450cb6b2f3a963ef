// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>

namespace softib::stress {

// The name of the device, node or fabric that an attempt makes.
inline const std::string new_name = "sibmade";

// Counts of all that an attempt could leave behind, as text.
std::string count_resources();

}  // namespace softib::stress
