// SPDX-License-Identifier: GPL-2.0
// Computes rates and counter deltas from two snapshots, and classifies counters as errors.
#include "watch/activity.hpp"

#include <algorithm>

namespace softib {
namespace {

// Some drops are normal and are not counted: other stations share the Ethernet segment, a
// retransmission can cross its ACK, and multicast reaches ports that are not members.
bool is_drop(std::string_view counter) {
    constexpr std::array<std::string_view, 5> harmless{"drop_frame_foreign", "drop_frame_stranger",
                                                       "drop_frame_duplicate",
                                                       "drop_stale_response", "drop_no_group"};
    return counter.starts_with("drop_") && std::ranges::count(harmless, counter) == 0;
}

// Counters never decrease, so a decrease means that a new node has taken the old one's name.
bool is_same_port(const Baseline::Port& before, const LivePort& after) {
    return before.counters == after.counters ||
           std::ranges::all_of(before.counters, [&](const auto& counter) {
               return after.counters.value_of(counter.name) >= counter.value;
           });
}

uint64_t to_rate(uint64_t bytes, double seconds) {
    return static_cast<uint64_t>(8 * static_cast<double>(bytes) / seconds);
}

Counters differences(const Counters& before, const Counters& after) {
    Counters deltas;
    if (before != after) {
        for (const auto& [name, value] : after) {
            if (const uint64_t delta = value - before.value_of(name); delta != 0) {
                deltas[name] = delta;
            }
        }
    }
    return deltas;
}

PortActivity compare(const Baseline::Port& before, const LivePort& after, double seconds) {
    PortActivity activity{.deltas = differences(before.counters, after.counters)};
    for (const auto& [name, delta] : activity.deltas) {
        activity.drops += is_drop(name) ? delta : 0;
    }
    const auto delta = [&](std::string_view name) { return activity.deltas.value_of(name); };
    activity.tx_rate = to_rate(delta("tx_bytes"), seconds);
    activity.rx_rate = to_rate(delta("rx_bytes"), seconds);
    activity.stalled = static_cast<unsigned>(
        std::min(100.0, static_cast<double>(delta("tx_wait_us")) / (seconds * 1e4)));
    activity.retries = delta("rc_retransmits") + delta("cable_resends");

    const bool restarted = delta("link_downed") != 0 || !before.is_up;
    for (size_t vl = 0; vl < after.lanes.size(); vl++) {
        const Lane old = restarted || vl >= before.lanes.size() ? Lane() : before.lanes[vl];
        const uint32_t sent = after.lanes[vl].sent - old.sent;
        const uint32_t received = after.lanes[vl].received - old.received;
        if (sent != 0 || received != 0) {
            activity.lanes.resize(vl);
            activity.lanes.push_back({to_rate(uint64_t{sent} * block_bytes, seconds),
                                      to_rate(uint64_t{received} * block_bytes, seconds)});
        }
    }
    return activity;
}

}  // namespace

Activity::Activity(const Baseline& before, const Snapshot& after)
    : now_(after), seconds_(after.seconds - before.seconds), ports_(after.nodes.size()) {
    const Baseline::Port absent;
    for (size_t node = 0; node < after.nodes.size(); node++) {
        const std::vector<LivePort>& ports = after.nodes[node].ports;
        const auto earlier = before.nodes.find(after.nodes[node].name);
        for (size_t i = 0; i < ports.size(); i++) {
            const bool is_known = earlier != before.nodes.end() && i < earlier->second.size() &&
                                  is_same_port(earlier->second[i], ports[i]);
            PortActivity activity =
                compare(is_known ? earlier->second[i] : absent, ports[i], seconds_);
            if (!activity.deltas.empty() || !activity.lanes.empty()) {
                ports_[node].resize(ports.size());
                ports_[node][i] = std::move(activity);
            }
        }
    }
}

bool is_error(std::string_view counter) {
    // pkey_violations is left out, because a drop counter counts the same packets.
    // So are the counters of FEC and of the error threshold, whose errors symbol_errors counts.
    constexpr std::array<std::string_view, 8> others{
        "symbol_errors",   "link_recoveries",           "link_downed",
        "rc_timeouts",     "rc_sequence_naks_received", "rc_error_naks_sent",
        "mkey_violations", "cc_key_violations"};
    return is_drop(counter) || std::ranges::count(others, counter) != 0;
}

uint64_t count_errors(const Counters& counters) {
    uint64_t sum = 0;
    for (const auto& [name, value] : counters) {
        sum += is_error(name) ? value : 0;
    }
    return sum;
}

std::string abbreviate(uint64_t number, unsigned multiple) {
    if (number < 1000) {
        return std::to_string(number);
    }
    const char* prefix = multiple == 1000 ? "kMGTPE" : "KMGTPE";
    double value = static_cast<double>(number) / multiple;
    for (; value >= 999.5; prefix++) {
        value /= multiple;
    }
    const int decimals = (value < 99.95 ? 1 : 0) + (value < 9.995 ? 1 : 0);
    return fmt::format("{:.{}f}{}", value, decimals, *prefix);
}

}  // namespace softib
