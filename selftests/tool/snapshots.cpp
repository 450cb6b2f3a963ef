// SPDX-License-Identifier: GPL-2.0
#include "snapshots.hpp"

namespace softib {
namespace {

void plug(Snapshot& snapshot, End end, End peer) {
    const LiveNode& node = snapshot.nodes[end.node];
    LivePort& port = snapshot.at(end);
    port = {.guid = 0x100 + end.node,
            .state = PortState::Active,
            .lid = node.is_switch() ? 0 : node.lid,
            .cable = Cabling{.peer = peer},
            .pkeys = {0xffff},
            .lanes = std::vector(data_lanes, Lane{.credits = 4096})};
    const size_t maps = node.is_switch() ? node.ports.size() + 1 : 1;
    for (size_t i = 0; i < maps * service_levels; i++) {
        port.sl_maps.push_back(i % service_levels % data_lanes);
    }
}

void route_to(Snapshot& snapshot, size_t target) {
    const unsigned lid = snapshot.nodes[target].lid;
    std::vector<size_t> queue{target};
    for (size_t next = 0; next < queue.size(); next++) {
        for (const LivePort& port : snapshot.nodes[queue[next]].ports) {
            const End peer = port.peer().value_or(End{target, 0});
            LiveNode& node = snapshot.nodes[peer.node];
            if (peer.node != target && node.is_switch() && node.exits[lid] == 0) {
                node.exits[lid] = peer.port;
                queue.push_back(peer.node);
            }
        }
    }
}

}  // namespace

Snapshot managed(const Topology& topology) {
    Snapshot snapshot;
    for (const Node& node : topology.nodes) {
        snapshot.nodes.push_back(
            {.name = node.name,
             .type = node.type,
             .description = node.description,
             .device = node.type == NodeType::Hca,
             .lid = static_cast<unsigned>(snapshot.nodes.size() + 1),
             .ports = std::vector<LivePort>(node.ports),
             .exits = std::vector<uint8_t>(node.is_switch() ? topology.nodes.size() + 1 : 0)});
    }
    for (const Cable& cable : topology.cables) {
        plug(snapshot, cable.a, cable.b);
        plug(snapshot, cable.b, cable.a);
    }
    for (size_t i = 0; i < snapshot.nodes.size(); i++) {
        route_to(snapshot, i);
    }
    return snapshot;
}

Snapshot one_switch(unsigned hcas) {
    return managed(generate(Grid{.sizes = {1}, .wraps = false, .hcas_per_switch = hcas}, {}));
}

Snapshot later(Snapshot snapshot) {
    snapshot.seconds++;
    return snapshot;
}

End end_named(const Snapshot& snapshot, std::string_view name) {
    for (const End end : snapshot.ends()) {
        if (snapshot.name(end) == name) {
            return end;
        }
    }
    throw Error("the test's fabric has no port {}", name);
}

LivePort& port_named(Snapshot& snapshot, std::string_view name) {
    return snapshot.at(end_named(snapshot, name));
}

void take_down(Snapshot& snapshot, std::string_view name) {
    const End end = end_named(snapshot, name);
    snapshot.at(end).state = PortState::Down;
    snapshot.at(snapshot.at(end).peer().value_or(end)).state = PortState::Down;
}

}  // namespace softib
