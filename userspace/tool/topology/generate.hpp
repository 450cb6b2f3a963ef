// SPDX-License-Identifier: GPL-2.0
// Generates fat trees, tori, rings and chains. A shape that cannot be built, or that exceeds the
// limits, throws UsageError.
#pragma once

#include "topology/topology.hpp"

namespace softib {

struct Style {
    std::string prefix = {};  // starts every node's name and description
    Rate rate = {Width::X4, Speed::Edr};
};

struct FatTree {
    unsigned hcas;
    unsigned radix = 36;
    std::optional<unsigned> levels = {};  // by default the fewest that hold the HCAs
};

// A torus; with one dimension, a ring or a chain.
struct Grid {
    std::vector<unsigned> sizes;
    bool wraps;
    unsigned hcas_per_switch = 1;
};

Topology generate(const FatTree& tree, const Style& style);
Topology generate(const Grid& grid, const Style& style);

}  // namespace softib
