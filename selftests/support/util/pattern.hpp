// SPDX-License-Identifier: GPL-2.0
// Seeded test data, so that both sides can derive a message from its number alone.
#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "support/util/options.hpp"

namespace softib::test {

using Bytes = std::vector<uint8_t>;

inline std::mt19937_64 generator(uint64_t stream) {
    return std::mt19937_64((options().seed << 40) ^ stream);
}

Bytes pattern(uint64_t stream, size_t length);

// Throws, naming the first and last bytes that differ.
void compare(std::span<const uint8_t> actual, std::span<const uint8_t> expected,
             const std::string& what);

}  // namespace softib::test
