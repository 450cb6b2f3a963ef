// SPDX-License-Identifier: GPL-2.0
// The kernel modules that `softib up` loads and `softib down` unloads.
#pragma once

#include "up/record.hpp"

namespace softib {

// Loads what the record's link layer needs, and adds each module that was not loaded to the record.
// If the kernel lacks one, it loads none.
void load_modules(UpRecord& record);

// Unloads the record's modules, except those that something else has come to use.
void unload_modules(const UpRecord& record);

}  // namespace softib
