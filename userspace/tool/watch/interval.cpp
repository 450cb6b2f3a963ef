// SPDX-License-Identifier: GPL-2.0
// Parses the `interval` keyword, and reads and waits on the monotonic clock.
#include "watch/interval.hpp"

#include <charconv>
#include <chrono>
#include <thread>

#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {

Keyword interval_keyword() {
    return {"interval", "SECONDS", "Over which counters are compared (default 1)"};
}

double interval_of(const Arguments& arguments) {
    const std::string text = arguments.find("interval").value_or("1");
    double seconds = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
    const bool in_range = seconds >= 0.01 && seconds <= 3600;
    if (error != std::errc() || end != text.data() + text.size() || !in_range) {
        throw UsageError("interval must be from 0.01 to 3600 seconds, not {}", quote(text));
    }
    return seconds;
}

double seconds_now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

void sleep_until(double seconds) {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds - seconds_now()));
}

}  // namespace softib
