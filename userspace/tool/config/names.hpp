// SPDX-License-Identifier: GPL-2.0
// Checks the node names of a configuration file across its lines.
#pragma once

#include "config/parse.hpp"

namespace softib {

// For each node and device, the number of the line that creates it.
using Names = std::map<std::string, size_t>;

// Checks that no name is created twice, and that each line refers only to nodes that earlier lines
// create. It reads the topology files of `fabric up` lines.
Names check_names(const Config& config);

}  // namespace softib
