// SPDX-License-Identifier: GPL-2.0
// Writes a drawing in Graphviz's DOT language, and converts that to SVG.
#pragma once

#include "draw/drawing.hpp"

namespace softib {

// Unless `in_full` is set, a large fabric is simplified: the idle HCAs of each switch share one
// vertex, parallel cables share one edge, and only the highlighted cables have labels.
std::string to_dot(const Drawing& drawing, bool in_full);

// Runs dot(1).
std::string to_svg(const std::string& dot);

}  // namespace softib
