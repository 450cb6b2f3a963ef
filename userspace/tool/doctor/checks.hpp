// SPDX-License-Identifier: GPL-2.0
// The checks of `softib doctor`. Each reads only its arguments, and adds what it finds to
// `findings`.
#pragma once

#include "doctor/findings.hpp"
#include "doctor/host.hpp"
#include "doctor/subnet.hpp"
#include "watch/activity.hpp"

namespace softib {

void check_installation(const Host& host, Findings& findings);

// Runs all the checks declared below. `after` must have the forwarding tables, and both it and
// `before` must have the QPs.
void check_fabric(const Host& host, const Baseline& before, const Snapshot& after,
                  Findings& findings);

void check_hints(const Snapshot& now, Findings& findings);
void check_peer_guids(const Snapshot& now, Findings& findings);
void check_ports(const Host& host, const Snapshot& now, Findings& findings);
void check_sm(const Host& host, const Subnet& subnet, Findings& findings);
void check_lanes(const Subnet& subnet, Findings& findings);
void check_partitions(const Subnet& subnet, Findings& findings);
void check_credit_loops(const Subnet& subnet, Findings& findings);
void check_counters(const Activity& activity, Findings& findings);
void check_receive_queues(const Baseline& before, const Snapshot& after, Findings& findings);

// The problem that the module has found with the port's cable or netdev, if any.
std::optional<Problem> explain_hint(const Snapshot& now, PortId port_id);

// The words of `switch add` for a listener that this UDP cable would reach.
std::string listen_settings(const LiveCable& cable);

// The command that makes a running opensm reread its files and sweep the subnet.
constexpr const char* reload_opensm = "kill -HUP $(pidof opensm)";

}  // namespace softib
