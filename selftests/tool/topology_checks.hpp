// SPDX-License-Identifier: GPL-2.0
// Invariants of a topology, which the property tests and the fuzzer share.
#pragma once

#include <algorithm>
#include <set>

#include "topology/topology.hpp"

namespace softib {

// Removes what ibnetdiscover's format does not keep, so that topologies can be compared.
inline Topology canonical(Topology topology) {
    std::set<PortId> cabled;
    for (Cable& cable : topology.cables) {
        cable = {std::min(cable.a, cable.b), std::max(cable.a, cable.b), cable.rate};
        cabled.insert({cable.a, cable.b});
    }
    std::ranges::sort(topology.cables, {}, &Cable::a);
    for (size_t index = 0; index < topology.nodes.size(); index++) {
        Node& node = topology.nodes[index];
        node.name.clear();
        for (unsigned port = 1; !node.is_switch() && port <= node.ports; port++) {
            if (!cabled.contains({index, port})) {
                node.port_guids[port - 1] = 0;
                node.lids[port - 1] = {};
            }
        }
    }
    return topology;
}

// Each cable has two ports of its own, each node and port a GUID of its own, and no LID two ports.
inline bool is_sound(const Topology& topology) {
    bool sound = true;
    std::set<PortId> ends;
    for (const Cable& cable : topology.cables) {
        for (const PortId end : {cable.a, cable.b}) {
            sound &= end.port >= 1 && end.port <= topology.nodes.at(end.node).ports &&
                     ends.insert(end).second;
        }
    }
    std::set<Guid> node_guids{0};
    std::set<Guid> port_guids{0};
    std::set<unsigned> lids;
    for (const Node& node : topology.nodes) {
        sound &= node_guids.insert(node.guid).second;
        for (const Guid guid : node.port_guids) {
            sound &= port_guids.insert(guid).second;
        }
        sound &= node.lids.size() == node.port_guids.size();
        for (const auto [base, lmc] : node.lids) {
            sound &= base <= max_unicast_lid && lmc <= max_lmc && base % (1U << lmc) == 0;
            for (unsigned offset = 0; base != 0 && offset < 1U << lmc; offset++) {
                sound &= lids.insert(base + offset).second;
            }
        }
    }
    return sound;
}

}  // namespace softib
