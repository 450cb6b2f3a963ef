// SPDX-License-Identifier: GPL-2.0
// What a test may decide about the kernel that the shims stand for.
#pragma once

#include <cstdint>
#include <functional>

namespace softib::shim {

// Restarts the sequence of get_random_u32().
void seed_random(uint64_t seed);

// If set, it is asked before each atomic allocation, which fails if it says so.
extern std::function<bool()> allocation_fails;
// If set, it is told of each range that is written back to persistent memory.
extern std::function<void(const void*, size_t)> on_write_back;

}  // namespace softib::shim
