// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The provider's address handle (AH).
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

namespace softib {

struct Ah : ibv_ah {
    std::uint32_t number;  // identifies the AH in a UD send WQE
};

}  // namespace softib
