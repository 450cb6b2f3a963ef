// SPDX-License-Identifier: GPL-2.0
// The sizes that differ between machines, and between 32-bit and 64-bit programs.
#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdint>

namespace softib::test {

inline const uint32_t kPageSize = sysconf(_SC_PAGESIZE);

constexpr bool kIs32Bit = sizeof(void*) == 4;

// The size of a mapping of which little is touched: 256 GiB, or 512 MiB in a 32-bit program.
constexpr size_t kSparseSize = size_t{1} << (kIs32Bit ? 29 : 38);

}  // namespace softib::test
