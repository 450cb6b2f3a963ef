// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace softib::test {

// How one of @keys helps to guess another, or nothing. It needs 1,000 of them at least. Truly
// random keys are accused less than once in ten million times.
std::string find_pattern(std::span<const uint32_t> keys);

}  // namespace softib::test
