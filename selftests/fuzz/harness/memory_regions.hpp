// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "input.hpp"
#include "simulator/hca.hpp"

namespace softib::fuzz {

// The regions and windows on an HCA. What no key opens is poisoned, so that ASan sees any access:
// the bytes around each region, and all of a region in another PD.
class MemoryRegions {
public:
    MemoryRegions(sim::Simulation& sim, sim::HcaBase& hca);

    // In, across or near any of them, with its key or another.
    softib_sge range(Input& input) const;
    sim::BindableKey& any_key(Input& input) const { return *input.any_of(keys_); }
    void deregister_one();
    void verify();

private:
    sim::Simulation& sim_;
    softib_pd foreign_pd_{};
    sim::MemoryRegion& read_only_;
    sim::MemoryRegion& removable_;
    sim::Bytes read_only_bytes_ = read_only_.all();
    std::vector<sim::BindableKey*> keys_;
    std::vector<const softib_region*> regions_;
};

}  // namespace softib::fuzz
