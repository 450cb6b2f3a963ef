// SPDX-License-Identifier: GPL-2.0
// Checks that a misbehaving peer cannot make the kernel use unbounded memory, log lines or CPU.
#pragma once

#include "isolation/common.hpp"
#include "support/util/descriptor.hpp"

namespace softib::test {

// Watches the kernel's memory and log, from when it is made.
class KernelMonitor {
public:
    KernelMonitor();

    // Calls @step so many times, and looks at the memory in between.
    void repeat(unsigned times, const std::function<void(unsigned)>& step);
    int64_t growth() const { return growth_; }
    // The most that something can have happened, at @burst in each 5 s.
    unsigned allowance(unsigned burst) const;
    // Memory has grown by no more than @bytes and some slack, and the log has kept to its rate,
    // but for @other_lines that are not softib's.
    void expect_within_limits(int64_t bytes = 0, unsigned other_lines = 0) const;

private:
    Descriptor log_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    int64_t memory_;
    int64_t growth_ = 0;
    unsigned steps_ = 0;
};

// Throws unless the kernel comes to rest.
void await_idle_kernel();

}  // namespace softib::test
