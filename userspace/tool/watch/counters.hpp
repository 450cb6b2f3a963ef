// SPDX-License-Identifier: GPL-2.0
// The counters of one port.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace softib {

// Counter values by name, in the order of their insertion. A counter that is absent is zero.
class Counters {
public:
    struct Counter {
        const char* name;  // all ports share one copy, which lasts as long as the program
        uint64_t value;

        bool operator==(const Counter&) const = default;
    };
    using Named = std::pair<std::string_view, uint64_t>;

    Counters() = default;
    // No name may be repeated.
    explicit Counters(std::span<const Named> values);
    Counters(std::initializer_list<Named> values) : Counters(std::span(values)) {}

    uint64_t value_of(std::string_view name) const;
    // Inserts the counter if it is absent.
    uint64_t& operator[](std::string_view name);

    auto begin() const { return counters_.begin(); }
    auto end() const { return counters_.end(); }
    bool empty() const { return counters_.empty(); }
    // Whether both have the same counters and values, in the same order.
    bool operator==(const Counters&) const = default;

private:
    std::vector<Counter> counters_;
};

}  // namespace softib
