// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The device's clock, which is CLOCK_MONOTONIC in nanoseconds, for completion timestamps.
#pragma once

#include <cstdint>
#include <ctime>

namespace softib {

inline std::uint64_t nanoseconds(clockid_t clock) {
    constexpr std::uint64_t kPerSecond = 1'000'000'000;
    timespec now{};
    clock_gettime(clock, &now);
    return now.tv_sec * kPerSecond + now.tv_nsec;
}

inline std::uint64_t device_time() {
    return nanoseconds(CLOCK_MONOTONIC);
}

// Converts a timestamp to CLOCK_REALTIME. The offset between the two clocks changes only when the
// date is set.
inline std::uint64_t to_wallclock(std::uint64_t timestamp) {
    const std::uint64_t age = device_time() - timestamp;
    return nanoseconds(CLOCK_REALTIME) - age;
}

}  // namespace softib
