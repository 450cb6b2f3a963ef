// SPDX-License-Identifier: GPL-2.0
// What the stress and fault-injection programs share: failures, waits and random numbers.
#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "support/util/checks.hpp"
#include "support/util/descriptor.hpp"

namespace softib::stress {

using test::check;
using test::checked;
using test::Descriptor;

// A result that is always wrong. A failed call throws std::system_error instead, because a test may
// have caused it on purpose.
struct TestFailure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline double seconds_now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

template <typename Condition>
void await(const std::string& what, double seconds, Condition holds) {
    const double deadline = seconds_now() + seconds;
    for (bool is_late = false; !holds(); is_late = seconds_now() > deadline) {
        if (is_late) {
            throw TestFailure("timed out waiting until " + what);
        }
        usleep(10000);
    }
}

// SplitMix64: <random>'s engines are several times slower in an emulated guest.
class Random {
public:
    explicit Random(uint64_t seed) : state_(seed) {}

    uint64_t next() {
        uint64_t value = state_ += 0x9e3779b97f4a7c15;
        value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
        value = (value ^ value >> 27) * 0x94d049bb133111eb;
        return value ^ value >> 31;
    }

    uint32_t below(uint64_t limit) { return next() % limit; }

private:
    uint64_t state_;
};

}  // namespace softib::stress
