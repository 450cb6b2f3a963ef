// SPDX-License-Identifier: GPL-2.0
// The memory regions and windows that a fuzzer's requests and packets address.
#pragma once

#include "input.hpp"
#include "simulator/hca.hpp"

namespace softib::fuzz {

// Memory that no key gives access to is poisoned, so that ASan detects any access: the bytes around
// each region, and the whole of a region in another PD.
class MemoryRegions {
public:
    MemoryRegions(sim::Simulation& sim, sim::HcaBase& hca);

    // Returns a range inside, across the end of, or near one of the regions, usually with its key.
    softib_sge range(Input& input) const;
    sim::BindableKey& any_key(Input& input) const { return *input.any_of(keys_); }
    void deregister_one();
    // Invalidates a page of the on-demand region, and may change what is mapped there.
    void remap_page(Input& input);
    void verify();

private:
    sim::Simulation& sim_;
    softib_pd foreign_pd_{};
    sim::MemoryRegion& read_only_;
    sim::MemoryRegion& removable_;
    sim::MemoryRegion& on_demand_;
    sim::Bytes read_only_bytes_ = read_only_.all();
    std::vector<sim::BindableKey*> keys_;
    std::vector<const softib_mr*> regions_;
};

}  // namespace softib::fuzz
