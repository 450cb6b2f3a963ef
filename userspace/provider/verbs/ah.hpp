// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

namespace softib {

struct Ah : ibv_ah {
    std::uint32_t number;  // names it in a send ring
};

}  // namespace softib
