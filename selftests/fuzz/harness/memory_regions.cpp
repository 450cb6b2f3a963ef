// SPDX-License-Identifier: GPL-2.0
// Registers memory regions with poisoned surroundings, and picks address ranges in them.
#include "memory_regions.hpp"

#include <sanitizer/asan_interface.h>

namespace softib::fuzz {
using namespace sim;
namespace {

constexpr uint32_t kLarge = 10'000;
constexpr uint32_t kSmall = 1024;

void poison(const MemoryRegion& memory, size_t from, size_t to) {
    while (from < to) {
        const size_t length = std::min(to - from, MemoryRegion::kPage - from % MemoryRegion::kPage);
        [[maybe_unused]] auto* page =
            static_cast<uint8_t*>(memory.region.pages[from / MemoryRegion::kPage]);
        ASAN_POISON_MEMORY_REGION(page + from % MemoryRegion::kPage, length);
        from += length;
    }
}

MemoryRegion& add_guarded(Simulation& sim, HcaBase& hca, uint32_t size,
                          uint32_t access = kAllAccess) {
    auto& memory = sim.add<MemoryRegion>(hca, size, access);
    poison(memory, 0, memory.region.first_offset);
    poison(memory, memory.region.first_offset + size, memory.page_count() * MemoryRegion::kPage);
    return memory;
}

}  // namespace

MemoryRegions::MemoryRegions(Simulation& sim, HcaBase& hca)
    : sim_(sim),
      read_only_(add_guarded(sim, hca, kSmall, IB_ACCESS_REMOTE_READ | IB_ACCESS_MW_BIND)),
      removable_(add_guarded(sim, hca, kSmall)),
      on_demand_(sim.add<MemoryRegion>(hca, kLarge)) {
    on_demand_.page_on_demand().pager.invalidation = 0.5;
    const softib_mr* open = &add_guarded(sim, hca, kLarge).region;
    auto& foreign = sim.add<MemoryRegion>(hca, kSmall);
    foreign.region.pd = &foreign_pd_;
    poison(foreign, 0, foreign.page_count() * MemoryRegion::kPage);
    regions_ = {open,
                open,
                &on_demand_.region,
                &on_demand_.region,
                &read_only_.region,
                &removable_.region,
                &foreign.region};

    for (const auto kind : {SOFTIB_MW_TYPE_1, SOFTIB_MW_TYPE_2, SOFTIB_MR_FAST_REG}) {
        regions_.push_back(keys_.emplace_back(&sim.add<BindableKey>(hca, kind)));
    }
    keys_.back()->stage(sim.add<MemoryRegion>(hca, kSmall));
}

softib_sge MemoryRegions::range(Input& input) const {
    const softib_mr& region = *input.any_of(regions_);
    const uint64_t size = region.length;
    const auto offset = input.one_of<uint64_t>({0, 0, 8, 1, size / 2, size - 8});
    const auto length = input.one_of<uint64_t>({8, 8, 0, 1, 256, 300, 700, size - offset});
    return {input.around(region.iova + offset), input.around<uint32_t>(length),
            input.around<uint32_t>(input.below(64) == 63 ? SOFTIB_DMA_KEY : region.key)};
}

// The verbs layer refuses to deregister a region that has windows bound to it.
void MemoryRegions::deregister_one() {
    if (!removable_.region.num_mw) {
        removable_.deregister();
    }
}

void MemoryRegions::remap_page(Input& input) {
    using enum PageTable::Mapping;
    PageTable& table = on_demand_.page_on_demand();
    const size_t page = input.below(on_demand_.page_count());
    table.remap(page, input.one_of({kWritable, kWritable, kReadOnly, kHole}));
    table.pager.latency = input.one_of({Time{0}, kMillisecond, 50 * kMillisecond, kNever});
}

void MemoryRegions::verify() {
    if (read_only_.all() != read_only_bytes_) {
        sim_.fail("a region that nobody may write has changed");
    }
}

}  // namespace softib::fuzz
