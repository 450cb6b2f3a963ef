// SPDX-License-Identifier: GPL-2.0
// What `softib top` shows of one interval.
#pragma once

#include "cli/json.hpp"
#include "watch/activity.hpp"

namespace softib {

struct ScreenSize {
    size_t columns;
    size_t rows;
};

// Those that have a cable, of one node or of all. Ports in trouble lead, and then the busiest.
std::vector<PortId> rank_ports(const Activity& activity, const std::optional<std::string>& node);

// Every port, as plain text.
std::string table_text(const Activity& activity, const std::vector<PortId>& ports);

// As many as fit, with a terminal's attributes.
std::vector<std::string> table_lines(const Activity& activity, const std::vector<PortId>& ports,
                                     ScreenSize screen_size);

Json table_json(const Activity& activity, const std::vector<PortId>& ports);

}  // namespace softib
