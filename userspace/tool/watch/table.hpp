// SPDX-License-Identifier: GPL-2.0
// The table that `softib top` shows for one interval.
#pragma once

#include "watch/activity.hpp"

namespace softib {

struct ScreenSize {
    size_t columns;
    size_t rows;
};

// The ports in use, of one node or of all. Ports with a problem come first, and then the busiest.
std::vector<PortId> rank_ports(const Activity& activity, const std::optional<std::string>& node);

// Every port, as plain text.
std::string table_text(const Activity& activity, const std::vector<PortId>& ports);

// The lines of a full screen, with as many ports as fit, and with ANSI styles.
std::vector<std::string> table_lines(const Activity& activity, const std::vector<PortId>& ports,
                                     ScreenSize screen_size);

// Every port, as one line of JSON without a newline.
std::string table_json(const Activity& activity, const std::vector<PortId>& ports);

}  // namespace softib
