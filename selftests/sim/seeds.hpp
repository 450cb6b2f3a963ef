// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>

namespace softib::sim {

// Seeds 1 to @count, unless SOFTIB_SIM_SEED names the first or SOFTIB_SIM_SEEDS how many.
inline void for_each_seed(uint64_t count, const std::function<void(uint64_t)>& run) {
    uint64_t first = 1;
    if (const char* seed = getenv("SOFTIB_SIM_SEED")) {
        first = std::stoull(seed);
        count = 1;
    }
    if (const char* seeds = getenv("SOFTIB_SIM_SEEDS")) {
        count = std::stoull(seeds);
    }
    for (uint64_t seed = first; seed < first + count; seed++) {
        // Beforehand, since a sanitizer ends the process without asking.
        printf("SOFTIB_SIM_SEED=%s\n", std::to_string(seed).c_str());
        fflush(stdout);
        run(seed);
    }
}

}  // namespace softib::sim
