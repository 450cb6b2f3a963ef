// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "input.hpp"
#include "simulator/hca.hpp"

namespace softib::fuzz {

// The regions and windows on an HCA. What no key opens is poisoned, so that ASan sees any access:
// the bytes around each region, and all of a region in another PD.
class Territory {
public:
    Territory(sim::World& world, sim::Adapter& hca);

    // In, across or near any of them, with its key or another.
    softib_sge range(Input& input) const;
    sim::Key& any_key(Input& input) const { return *input.any_of(keys_); }
    void deregister_one();
    void verify();

private:
    sim::World& world_;
    softib_pd foreign_pd_{};
    sim::Memory& read_only_;
    sim::Memory& passing_;
    sim::Bytes read_only_bytes_ = read_only_.all();
    std::vector<sim::Key*> keys_;
    std::vector<const softib_region*> regions_;
};

}  // namespace softib::fuzz
