// SPDX-License-Identifier: GPL-2.0
// What happened between two snapshots.
#pragma once

#include "watch/snapshot.hpp"

namespace softib {

struct LaneActivity {
    uint64_t tx_rate = 0;
    uint64_t rx_rate = 0;
};

// Rates are in bits a second.
struct PortActivity {
    uint64_t tx_rate = 0;
    uint64_t rx_rate = 0;
    unsigned stalled = 0;  // percent of the time
    uint64_t retries = 0;  // packets that RC sent again, and frames that the cable did
    uint64_t drops = 0;
    Counters deltas = {};
    std::vector<LaneActivity> lanes = {};
};

// Refers to `after`, whose ports it describes.
class Activity {
public:
    Activity(const Snapshot& before, const Snapshot& after);

    const Snapshot& now() const { return now_; }
    double seconds() const { return seconds_; }
    const PortActivity& at(PortId port_id) const { return ports_[port_id.node][port_id.port - 1]; }

private:
    const Snapshot& now_;
    double seconds_;
    std::vector<std::vector<PortActivity>> ports_;
};

uint64_t value_of(const Counters& counters, std::string_view name);

// Whether the counter stands still on a sound fabric, however busy.
bool is_error(std::string_view counter);
uint64_t count_errors(const Counters& counters);

// With three digits and a multiple of 1000, or of 1024, as in 96.3M.
std::string abbreviate(uint64_t number, unsigned multiple = 1000);

}  // namespace softib
