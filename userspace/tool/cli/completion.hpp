// SPDX-License-Identifier: GPL-2.0
// `softib --complete WORD...`, which the shell's completion calls. The candidates come from the
// command tree, so a new verb needs no code here.
#pragma once

#include "cli/command.hpp"

namespace softib {

// Prints the completions of the last of `words`, one on each line. The line "/" tells the shell to
// complete file names.
void print_completions(const Command& root, const std::vector<std::string>& words);

}  // namespace softib
