// SPDX-License-Identifier: GPL-2.0
#include "memory_regions.hpp"

#include <sanitizer/asan_interface.h>

namespace softib::fuzz {
using namespace sim;
namespace {

constexpr uint32_t kLarge = 10'000;
constexpr uint32_t kSmall = 1024;

void poison(const Memory& memory, size_t from, size_t to) {
    while (from < to) {
        const size_t length = std::min(to - from, Memory::kPage - from % Memory::kPage);
        [[maybe_unused]] auto* page =
            static_cast<uint8_t*>(memory.region.pages[from / Memory::kPage]);
        ASAN_POISON_MEMORY_REGION(page + from % Memory::kPage, length);
        from += length;
    }
}

Memory& add_fenced(World& world, Adapter& hca, uint32_t size, uint32_t access = kAllAccess) {
    auto& memory = world.add<Memory>(hca, size, access);
    poison(memory, 0, memory.region.first_offset);
    poison(memory, memory.region.first_offset + size, memory.page_count() * Memory::kPage);
    return memory;
}

}  // namespace

Territory::Territory(World& world, Adapter& hca)
    : world_(world),
      read_only_(add_fenced(world, hca, kSmall, IB_ACCESS_REMOTE_READ | IB_ACCESS_MW_BIND)),
      passing_(add_fenced(world, hca, kSmall)) {
    const softib_region* open = &add_fenced(world, hca, kLarge).region;
    auto& foreign = world.add<Memory>(hca, kSmall);
    foreign.region.pd = &foreign_pd_;
    poison(foreign, 0, foreign.page_count() * Memory::kPage);
    regions_ = {open, open, open, open, &read_only_.region, &passing_.region, &foreign.region};

    for (const auto kind : {SOFTIB_WINDOW_1, SOFTIB_WINDOW_2, SOFTIB_REGION_FAST}) {
        regions_.push_back(keys_.emplace_back(&world.add<Key>(hca, kind)));
    }
    keys_.back()->stage(world.add<Memory>(hca, kSmall));
}

softib_sge Territory::range(Input& input) const {
    const softib_region& region = *input.any_of(regions_);
    const uint64_t size = region.length;
    const auto offset = input.one_of<uint64_t>({0, 0, 8, 1, size / 2, size - 8});
    const auto length = input.one_of<uint64_t>({8, 8, 0, 1, 256, 300, 700, size - offset});
    return {input.around(region.iova + offset), input.around<uint32_t>(length),
            input.around<uint32_t>(input.below(64) == 63 ? SOFTIB_DMA_KEY : region.key)};
}

// The verbs refuse a region that has windows.
void Territory::deregister_one() {
    if (!passing_.region.windows) {
        passing_.deregister();
    }
}

void Territory::verify() {
    if (read_only_.all() != read_only_bytes_) {
        world_.fail("a region that nobody may write has changed");
    }
}

}  // namespace softib::fuzz
