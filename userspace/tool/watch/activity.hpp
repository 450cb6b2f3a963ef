// SPDX-License-Identifier: GPL-2.0
// The traffic and errors of each port between two snapshots.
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
    uint64_t retries = 0;  // RC packets and cable frames that were retransmitted
    uint64_t drops = 0;
    Counters deltas = {};
    std::vector<LaneActivity> lanes = {};  // up to the highest VL with traffic

    LaneActivity lane(size_t vl) const { return vl < lanes.size() ? lanes[vl] : LaneActivity(); }
};

// Describes the ports of `after`, and keeps a reference to it.
class Activity {
public:
    Activity(const Baseline& before, const Snapshot& after);

    const Snapshot& now() const { return now_; }
    double seconds() const { return seconds_; }
    const PortActivity& at(PortId port_id) const {
        const std::vector<PortActivity>& ports = ports_[port_id.node];
        return ports.empty() ? idle_ : ports[port_id.port - 1];
    }

private:
    const Snapshot& now_;
    double seconds_;
    std::vector<std::vector<PortActivity>> ports_;  // by node; empty if all its ports are idle
    PortActivity idle_;
};

// Whether the counter stays constant on a healthy fabric under any load.
bool is_error(std::string_view counter);
uint64_t count_errors(const Counters& counters);

// Formats a number with three digits and a prefix for powers of 1000 or 1024, as in 96.3M.
std::string abbreviate(uint64_t number, unsigned multiple = 1000);

}  // namespace softib
