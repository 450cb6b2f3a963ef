// SPDX-License-Identifier: GPL-2.0
// The PAIR_TEST macro, and the lists of opcodes, QP types and MTUs that tests loop over.
#pragma once

#include <gtest/gtest.h>

#include <array>

#include "support/pair/connection.hpp"

namespace softib::test {

[[maybe_unused]] constexpr std::array kRcOpcodes{IBV_WR_SEND, IBV_WR_SEND_WITH_IMM,
                                                 IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
                                                 IBV_WR_RDMA_READ};

[[maybe_unused]] constexpr std::array kConnectedTypes{IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_XRC_SEND};
[[maybe_unused]] constexpr std::array kReliableTypes{IBV_QPT_RC, IBV_QPT_XRC_SEND};
[[maybe_unused]] constexpr std::array kMtus{IBV_MTU_256, IBV_MTU_512, IBV_MTU_1024, IBV_MTU_2048,
                                            IBV_MTU_4096};

inline void report(const Verdict& verdict) {
    if (!verdict.failure.empty()) {
        FAIL() << verdict.failure;
    }
    if (!verdict.skip.empty()) {
        GTEST_SKIP() << verdict.skip;
    }
}

}  // namespace softib::test

// Like TEST, for a body that both sides run.
#define PAIR_TEST(suite, name)                        \
    void suite##name##Body();                         \
    TEST(suite, name) {                               \
        report(run_on_both_sides(suite##name##Body)); \
    }                                                 \
    void suite##name##Body()
