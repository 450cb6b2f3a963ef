// SPDX-License-Identifier: GPL-2.0
// Seeded, checked RC traffic on many connections. A connection that runs out of retries is
// reconnected.
#pragma once

#include <map>

#include "checked_connection.hpp"

namespace softib::stress {

struct Path {
    std::string requester;
    std::string responder;
};

struct TrafficPlan {
    std::vector<Path> paths;  // the connections take them in turn
    uint32_t connections = 0;
    uint64_t seed = 0;
    double patience = 0;  // seconds, after which a completion counts as lost
    bool only_writes = false;
};

class Traffic {
public:
    explicit Traffic(const TrafficPlan& plan);

    // Posts some requests, and checks the completions that have arrived.
    void step();
    // Waits for all outstanding requests, and then briefly for any surplus completion.
    void drain();

    const Statistics& statistics() const { return statistics_; }
    // The lowest number of successful requests on any connection.
    uint64_t least_successes() const;

private:
    void post_some();
    void poll();
    void check_progress();

    TrafficPlan plan_;
    Random random_;
    std::map<std::string, DeviceResources> devices_;
    std::vector<CheckedConnection> connections_;
    Statistics statistics_;
    uint32_t outstanding_ = 0;
    double next_check_ = 0;
};

}  // namespace softib::stress
