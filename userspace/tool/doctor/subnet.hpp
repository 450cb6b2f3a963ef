// SPDX-License-Identifier: GPL-2.0
// The ports that share LIDs and a subnet manager, as far as this host has them.
#pragma once

#include "watch/snapshot.hpp"

namespace softib {

// A lane on which packets leave a port.
struct Channel {
    PortId port;
    unsigned vl;
};

// A connected QP.
struct Connection {
    const QpStatus* qp;
    PortId port;
    unsigned dlid;
    unsigned sl;
};

struct Subnet {
    const Snapshot& now;
    std::vector<PortId> ports = {};      // whose links are up
    std::vector<PortId> end_ports = {};  // those of HCAs and routers
    std::vector<Connection> connections = {};
    bool is_local = true;  // no wire leads to another host

    std::optional<PortId> owner_of(unsigned lid) const;
};

std::vector<Subnet> find_subnets(const Snapshot& now);

// How a switch sends on what enters it at `entry`. The lane may be one that is not operational.
std::optional<Channel> forward(const Snapshot& now, PortId ingress, unsigned dlid, unsigned sl);

// The channels of a connection's requests, up to where they arrive, leave this host or are dropped.
std::vector<Channel> route_of(const Snapshot& now, const Connection& connection);

bool is_operational(const Snapshot& now, Channel channel);

}  // namespace softib
