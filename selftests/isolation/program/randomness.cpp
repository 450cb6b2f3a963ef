// SPDX-License-Identifier: GPL-2.0
// Statistical tests of a sequence of keys: bias, correlation, linear complexity and stride.
#include "randomness.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <vector>

namespace softib::test {
namespace {

constexpr int kBits = 32;
constexpr size_t kLongestLag = 3;
// The tolerance in standard deviations. Each of about 3,300 counts exceeds it by chance with a
// probability of 3e-12.
constexpr double kTolerance = 7;
constexpr size_t kRecurrenceSample = 1000;

bool is_biased(size_t ones, size_t total) {
    const auto trials = static_cast<double>(total);
    return std::abs(static_cast<double>(ones) - trials / 2) > kTolerance * std::sqrt(trials) / 2;
}

// Whether a bit of one key tends to equal, or to differ from, a bit of the key @lag later.
bool bits_are_related(std::span<const uint32_t> keys, size_t lag, int earlier, int later) {
    size_t differences = 0;
    for (size_t i = lag; i < keys.size(); ++i) {
        differences += (keys[i - lag] >> earlier ^ keys[i] >> later) & 1;
    }
    return is_biased(differences, keys.size() - lag);
}

// The length of the shortest linear recurrence that yields this bit of each key, by the algorithm
// of Berlekamp and Massey. For random bits it lies within a few of half their number.
size_t linear_complexity(std::span<const uint32_t> keys, int bit) {
    using Polynomial = std::bitset<kRecurrenceSample + 1>;
    Polynomial recurrence{1};
    Polynomial previous{1};
    Polynomial history;
    size_t length = 0;
    for (size_t i = 0; i < kRecurrenceSample; ++i) {
        history <<= 1;
        history[0] = (keys[i] >> bit & 1) != 0;
        previous <<= 1;
        if ((recurrence & history).count() % 2 == 0) {
            continue;
        }
        const Polynomial failed = recurrence;
        recurrence ^= previous;
        if (2 * length <= i) {
            length = i + 1 - length;
            previous = failed;
        }
    }
    return length;
}

bool steps_repeat(std::span<const uint32_t> keys) {
    std::vector<uint32_t> steps;
    for (size_t i = 1; i < keys.size(); ++i) {
        steps.push_back(keys[i] - keys[i - 1]);
    }
    std::sort(steps.begin(), steps.end());
    const auto repeats = static_cast<double>(steps.end() - std::unique(steps.begin(), steps.end()));
    const double by_chance =
        std::pow(static_cast<double>(steps.size()), 2) / std::pow(2, kBits + 1);
    return repeats > 2 * by_chance + 15;
}

std::string find_pattern_in_bit(std::span<const uint32_t> keys, int bit) {
    const size_t ones = std::ranges::count_if(keys, [&](uint32_t key) { return key >> bit & 1; });
    if (is_biased(ones, keys.size())) {
        return "is biased";
    }
    if (linear_complexity(keys, bit) < kRecurrenceSample / 2 - 30) {
        return "follows a linear recurrence";
    }
    for (size_t lag = 1; lag <= kLongestLag; ++lag) {
        for (int earlier = 0; earlier < kBits; ++earlier) {
            if (bits_are_related(keys, lag, earlier, bit)) {
                return "follows bit " + std::to_string(earlier) + " of an earlier key";
            }
        }
    }
    return "";
}

}  // namespace

std::string find_pattern(std::span<const uint32_t> keys) {
    if (keys.size() < kRecurrenceSample) {
        return "too few keys";
    }
    for (int bit = 0; bit < kBits; ++bit) {
        if (const std::string pattern = find_pattern_in_bit(keys, bit); !pattern.empty()) {
            return "bit " + std::to_string(bit) + " " + pattern;
        }
    }
    return steps_repeat(keys) ? "the steps between keys repeat" : "";
}

}  // namespace softib::test
