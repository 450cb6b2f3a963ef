// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "cli/json.hpp"
#include "topology/topology.hpp"

namespace softib {

// "N switches, N HCAs, N routers, N cables"
std::string summary(const Topology& topology);
Json summary_json(const Topology& topology);

// In ibnetdiscover's format, which has no place for names or for the GUIDs of uncabled ports.
std::string to_text(const Topology& topology);

// The summary, with every node and cable.
Json to_json(const Topology& topology);

}  // namespace softib
