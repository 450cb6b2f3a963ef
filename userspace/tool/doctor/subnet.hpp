// SPDX-License-Identifier: GPL-2.0
// Subnets, which are sets of ports that share LIDs and a subnet manager, and the routes within
// them. Only the ports on this host are known.
#pragma once

#include "watch/snapshot.hpp"

namespace softib {

// One VL of one egress port.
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
    std::vector<PortId> ports = {};      // all ports whose links are up, in order
    std::vector<PortId> end_ports = {};  // the subset that belongs to HCAs and routers
    std::vector<Connection> connections = {};
    bool is_local = true;                              // no cable leads to another host
    std::unordered_map<unsigned, PortId> owners = {};  // the first end port that has each LID

    std::optional<PortId> owner_of(unsigned lid) const;
};

std::vector<Subnet> find_subnets(const Snapshot& now);

// The channel on which a switch forwards a packet that arrives at `ingress`, if it does. The VL may
// be one that is not operational.
std::optional<Channel> forward(const Snapshot& now, PortId ingress, unsigned dlid, unsigned sl);

// The channels that a connection's requests cross, until they arrive, leave this host or are
// dropped.
std::vector<Channel> route_of(const Snapshot& now, const Connection& connection);

bool is_operational(const Snapshot& now, Channel channel);

}  // namespace softib
