// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Finds out at run time which release of rdma-core the loaded libibverbs is from.
#pragma once

#include <optional>

namespace softib {

// Returns nothing if the library's file name does not show the release.
std::optional<int> loaded_rdma_core_release();

}  // namespace softib
