// SPDX-License-Identifier: GPL-2.0
// Stores the values of a port's counters, and one copy of each counter's name.
#include "watch/counters.hpp"

#include <algorithm>
#include <list>
#include <string>

namespace softib {
namespace {

// There are about a hundred names, of which most ports use the same few. Those are seen first, and
// so a linear search is faster than hashing.
const char* intern(std::string_view name) {
    static std::list<std::string> names;
    const auto found = std::ranges::find(names, name);
    return (found != names.end() ? *found : names.emplace_back(name)).c_str();
}

}  // namespace

Counters::Counters(std::span<const Named> values) {
    counters_.reserve(values.size());
    for (const auto& [name, value] : values) {
        counters_.push_back({intern(name), value});
    }
}

uint64_t Counters::value_of(std::string_view name) const {
    const auto found = std::ranges::find(counters_, name, &Counter::name);
    return found == counters_.end() ? 0 : found->value;
}

uint64_t& Counters::operator[](std::string_view name) {
    const auto found = std::ranges::find(counters_, name, &Counter::name);
    return found != counters_.end() ? found->value
                                    : counters_.emplace_back(Counter{intern(name), 0}).value;
}

}  // namespace softib
