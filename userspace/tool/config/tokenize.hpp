// SPDX-License-Identifier: GPL-2.0
// Splits a line of a configuration file into words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace softib {

// Splits a line as a shell would, with quotes and comments. Throws Error at any character that a
// shell would expand or interpret, so that a line means the same here as when it is typed.
std::vector<std::string> split_words(std::string_view line);

// Returns `line` without its comment.
std::string_view without_comment(std::string_view line);

}  // namespace softib
