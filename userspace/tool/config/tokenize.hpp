// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace softib {

// Splits a line as a shell would, with its quotes and comments. Whatever a shell would expand or
// act on is an Error, so a line never means one thing here and another when it is typed.
std::vector<std::string> split_words(std::string_view line);

// The part of a line that split_words() takes its words from.
std::string_view without_comment(std::string_view line);

}  // namespace softib
