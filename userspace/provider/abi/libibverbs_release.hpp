// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <optional>

namespace softib {

// The release of rdma-core that the loaded libibverbs is from, if its file's name tells.
std::optional<int> loaded_rdma_core_release();

}  // namespace softib
