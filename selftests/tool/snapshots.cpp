// SPDX-License-Identifier: GPL-2.0
// Fills in the LIDs, ports and forwarding tables of the tests' snapshots.
#include "snapshots.hpp"

namespace softib {
namespace {

void plug(Snapshot& snapshot, PortId end, PortId peer) {
    const LiveNode& node = snapshot.nodes[end.node];
    LivePort& port = snapshot.at(end);
    port = {.guid = 0x100 + end.node,
            .state = PortState::Active,
            .lid = node.is_switch() ? 0 : node.lid,
            .cable = LiveCable{.peer = peer},
            .pkeys = {0xffff},
            .lanes = Lanes(std::vector(data_lanes, Lane{.credits = 4096}))};
    const size_t maps = node.is_switch() ? node.ports.size() + 1 : 1;
    std::vector<uint8_t> vls(maps * service_levels);
    for (size_t i = 0; i < vls.size(); i++) {
        vls[i] = i % service_levels % data_lanes;
    }
    port.sl2vl = Sl2Vl(vls);
}

void route_to(Snapshot& snapshot, size_t target) {
    const unsigned lid = snapshot.nodes[target].lid;
    std::vector<size_t> queue{target};
    for (size_t next = 0; next < queue.size(); next++) {
        for (const LivePort& port : snapshot.nodes[queue[next]].ports) {
            const PortId peer = port.peer().value_or(PortId{target, 0});
            LiveNode& node = snapshot.nodes[peer.node];
            if (peer.node != target && node.is_switch() && node.lft[lid] == 0) {
                node.lft[lid] = peer.port;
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
             .lft = std::vector<uint8_t>(node.is_switch() ? topology.nodes.size() + 1 : 0)});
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

PortId port_id_named(const Snapshot& snapshot, std::string_view name) {
    for (const PortId end : snapshot.port_ids()) {
        if (snapshot.name(end) == name) {
            return end;
        }
    }
    throw Error("the test's fabric has no port {}", name);
}

LivePort& port_named(Snapshot& snapshot, std::string_view name) {
    return snapshot.at(port_id_named(snapshot, name));
}

void set_lane(LivePort& port, size_t vl, const Lane& lane) {
    std::vector<Lane> lanes(port.lanes.size());
    for (size_t i = 0; i < lanes.size(); i++) {
        lanes[i] = i == vl ? lane : port.lanes[i];
    }
    port.lanes = Lanes(lanes);
}

void set_sl2vl(LivePort& port, size_t index, uint8_t vl) {
    std::vector<uint8_t> vls(port.sl2vl.entries().begin(), port.sl2vl.entries().end());
    vls.at(index) = vl;
    port.sl2vl = Sl2Vl(vls);
}

void take_down(Snapshot& snapshot, std::string_view name) {
    const PortId end = port_id_named(snapshot, name);
    snapshot.at(end).state = PortState::Down;
    snapshot.at(snapshot.at(end).peer().value_or(end)).state = PortState::Down;
}

}  // namespace softib
