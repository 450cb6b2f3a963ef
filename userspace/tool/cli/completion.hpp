// SPDX-License-Identifier: GPL-2.0
// `softib --complete WORD...`, which the shell calls. All comes from the tree of commands, so a
// new verb needs nothing here.
#pragma once

#include "cli/command.hpp"

namespace softib {

// Prints what the last of `words` may grow into, one a line. The line "/" asks for file names.
void print_completions(const Command& root, const std::vector<std::string>& words);

}  // namespace softib
