// SPDX-License-Identifier: GPL-2.0
// doctor's judgments. Each looks only at its arguments.
#pragma once

#include "doctor/findings.hpp"
#include "doctor/host.hpp"
#include "doctor/subnet.hpp"
#include "watch/activity.hpp"

namespace softib {

void check_installation(const Host& host, Findings& findings);

// All that follow. `after` has the forwarding tables, and both have the QPs.
void check_fabric(const Host& host, const Snapshot& before, const Snapshot& after,
                  Findings& findings);

void check_ports(const Host& host, const Snapshot& now, Findings& findings);
void check_sm(const Host& host, const Subnet& subnet, Findings& findings);
void check_lanes(const Subnet& subnet, Findings& findings);
void check_partitions(const Subnet& subnet, Findings& findings);
void check_credit_loops(const Subnet& subnet, Findings& findings);
void check_counters(const Activity& activity, Findings& findings);
void check_receive_queues(const Snapshot& before, const Snapshot& after, Findings& findings);

// Makes a running opensm read its files again, and sweep.
constexpr const char* reload_opensm = "kill -HUP $(pidof opensm)";

}  // namespace softib
