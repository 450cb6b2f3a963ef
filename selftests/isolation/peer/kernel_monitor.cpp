// SPDX-License-Identifier: GPL-2.0
// Reads the kernel's memory use, log and CPU time from /proc and /dev/kmsg.
#include "kernel_monitor.hpp"

#include <fcntl.h>

#include <numeric>

#include "raw_link.hpp"

namespace softib::test {

namespace {

int64_t kernel_memory() {
    return bytes_listed("/proc/meminfo", "SUnreclaim:");
}

struct Ticks {
    uint64_t kernel;
    uint64_t all;
};

Ticks read_ticks() {
    enum { kSystem = 2, kInterrupts = 5, kSoftInterrupts = 6 };
    std::ifstream file("/proc/stat");
    std::string label;
    std::array<uint64_t, 7> ticks{};
    file >> label;
    for (uint64_t& column : ticks) {
        file >> column;
    }
    return {ticks[kSystem] + ticks[kInterrupts] + ticks[kSoftInterrupts],
            std::accumulate(ticks.begin(), ticks.end(), uint64_t{0})};
}

}  // namespace

KernelMonitor::KernelMonitor()
    : log_(open("/dev/kmsg", O_RDONLY | O_NONBLOCK), "/dev/kmsg"), memory_(kernel_memory()) {
    checked(lseek(log_.get(), 0, SEEK_END), "lseek");
}

void KernelMonitor::repeat(unsigned times, const std::function<void(unsigned)>& step) {
    for (unsigned i = 0; i < times; ++i, ++steps_) {
        step(i);
        if (i % 512 == 511 || i + 1 == times) {
            growth_ = std::max(growth_, kernel_memory() - memory_);
        }
    }
}

unsigned KernelMonitor::allowance(unsigned burst) const {
    return burst * (2 + (std::chrono::steady_clock::now() - start_) / std::chrono::seconds(5));
}

void KernelMonitor::expect_within_limits(int64_t bytes, unsigned other_lines) const {
    constexpr int64_t kSlack = 4 << 20;
    std::array<char, 8192> record{};
    unsigned lines = 0;
    while (read(log_.get(), record.data(), record.size()) > 0 || errno == EPIPE) {
        ++lines;
    }
    print_figure(fmt::format("{} steps; memory grew by {} KiB at most, the log by {} lines", steps_,
                             growth_ >> 10, lines));
    // The rate limit is 100 lines, and two more may report suppressed messages.
    EXPECT_LE(lines, allowance(102) + other_lines);
    // KASAN quarantines freed memory, so on a debug kernel only kmemleak checks for leaks.
    if (!options().slow) {
        EXPECT_LE(growth_, bytes + kSlack);
    }
}

void await_idle_kernel() {
    await("the kernel to use less than a quarter of the CPUs", [] {
        const Ticks before = read_ticks();
        std::this_thread::sleep_for(kShortWait);
        const Ticks after = read_ticks();
        return 4 * (after.kernel - before.kernel) < after.all - before.all;
    });
}

}  // namespace softib::test
