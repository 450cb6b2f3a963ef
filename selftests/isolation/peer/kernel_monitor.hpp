// SPDX-License-Identifier: GPL-2.0
// Checks that a misbehaving peer cannot make the kernel use unbounded memory, log lines or CPU.
#pragma once

#include "isolation/common.hpp"
#include "support/util/descriptor.hpp"

namespace softib::test {

// Tracks the kernel's memory use and log from its construction.
class KernelMonitor {
public:
    KernelMonitor();

    // Calls @step @times times, and samples the kernel's memory use in between.
    void repeat(unsigned times, const std::function<void(unsigned)>& step);
    int64_t growth() const { return growth_; }
    // How many events a rate limit of @burst in each 5 s can have let through so far.
    unsigned allowance(unsigned burst) const;
    // Expects that memory has grown by at most @bytes and some slack, and that the log has kept to
    // its rate limit. @other_lines is the number of log lines that are not softib's.
    void expect_within_limits(int64_t bytes = 0, unsigned other_lines = 0) const;

private:
    Descriptor log_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    int64_t memory_;
    int64_t growth_ = 0;
    unsigned steps_ = 0;
};

// Throws unless the kernel's CPU use falls below a quarter.
void await_idle_kernel();

}  // namespace softib::test
