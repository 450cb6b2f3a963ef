// SPDX-License-Identifier: GPL-2.0
// Checks that memory keys cannot be predicted from each other.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace softib::test {

// Describes a pattern in @keys, or returns an empty string. It needs at least 1,000 keys. For truly
// random keys the false positive rate is below one in ten million.
std::string find_pattern(std::span<const uint32_t> keys);

}  // namespace softib::test
