// SPDX-License-Identifier: GPL-2.0
// Finds the node that a user means by a name, a description or a GUID.
#pragma once

#include <string>
#include <vector>

#include "topology/topology.hpp"

namespace softib {

// What one node may be called.
struct Aliases {
    std::string name;
    std::vector<std::string> texts = {};  // such as its description, in the order to be tried
    std::vector<Guid> guids = {};
};

// Returns the index of the node that `word` means. Names are tried first, then each kind of text,
// and then GUIDs. Throws Error if several nodes fit, or none, and then names the nearest. `noun`
// is what the messages call a node.
size_t find_by_alias(const std::vector<Aliases>& nodes, std::string_view word,
                     std::string_view noun);

}  // namespace softib
