// SPDX-License-Identifier: GPL-2.0
// Writes a topology in ibnetdiscover's format, as JSON, or as a one-line summary.
#pragma once

#include "cli/json.hpp"
#include "topology/topology.hpp"

namespace softib {

// "N switches, N HCAs, N routers, N cables"
std::string summary(const Topology& topology);
Json summary_json(const Topology& topology);

// Uses ibnetdiscover's format, which omits node names, Cable::could_be, and the GUIDs and LIDs of
// ports without a cable.
std::string to_text(const Topology& topology);

// The summary, with every node and cable.
Json to_json(const Topology& topology);

}  // namespace softib
