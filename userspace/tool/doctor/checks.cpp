// SPDX-License-Identifier: GPL-2.0
// Runs the checks of the fabric in order.
#include "doctor/checks.hpp"

namespace softib {

// The order of the checks puts a problem before the problems that it can cause.
void check_fabric(const Host& host, const Baseline& before, const Snapshot& after,
                  Findings& findings) {
    check_hints(after, findings);
    check_peer_guids(after, findings);
    check_ports(host, after, findings);
    for (const Subnet& subnet : find_subnets(after)) {
        check_sm(host, subnet, findings);
        check_lanes(subnet, findings);
        check_partitions(subnet, findings);
        check_credit_loops(subnet, findings);
    }
    check_receive_queues(before, after, findings);
    check_counters(Activity(before, after), findings);
}

}  // namespace softib
