// SPDX-License-Identifier: GPL-2.0
// A drawing in the language of Graphviz.
#pragma once

#include "draw/drawing.hpp"

namespace softib {

// Unless it is to be drawn `in_full`, a large fabric has one box for the quiet HCAs of each
// switch, one line for parallel cables, and labels only where there is most to see.
std::string to_dot(const Drawing& drawing, bool in_full);

// Runs Graphviz.
std::string to_svg(const std::string& dot);

}  // namespace softib
