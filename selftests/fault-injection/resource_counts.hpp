// SPDX-License-Identifier: GPL-2.0
// Counts the kernel resources that a failed attempt to create an object could leak.
#pragma once

#include <string>

namespace softib::stress {

// The name of the device, node or fabric that an attempt makes.
inline const std::string new_name = "sibmade";

// Returns the counts as text, to be compared before and after an attempt.
std::string count_resources();

}  // namespace softib::stress
