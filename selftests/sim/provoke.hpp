// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "protocol.hpp"
#include "seeds.hpp"

namespace softib::sim {

// Runs Scenario(seed, setting) for each seed, and shows that together they have provoked what they
// are meant to.
template <class Scenario, class Setting>
void provoke(uint64_t count, Setting setting, const std::vector<softib_counter>& provoked) {
    std::array<uint64_t, SOFTIB_COUNTERS> totals{};
    uint64_t seeds = 0;
    for_each_seed(count, [&](uint64_t seed) {
        Scenario scenario(seed, setting);
        scenario.run();
        for (const softib_counter counter : provoked) {
            totals[counter] += scenario.total(counter);
        }
        seeds++;
    });
    for (const softib_counter counter : provoked) {
        EXPECT_TRUE(seeds < count || totals[counter] > 0) << softib_counter_names[counter];
    }
}

}  // namespace softib::sim
