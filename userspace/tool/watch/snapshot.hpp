// SPDX-License-Identifier: GPL-2.0
// The running fabric at one moment, as plain data. top, draw and doctor look at nothing else.
#pragma once

#include <array>
#include <map>

#include "module/qp_status.hpp"
#include "topology/topology.hpp"

namespace softib {

constexpr unsigned data_lanes = 15;
constexpr unsigned service_levels = 16;
constexpr unsigned block_bytes = 64;

// The values are PortInfo's.
enum class PortState : uint8_t { Down = 1, Init, Armed, Active };

// One that is absent is zero.
using Counters = std::map<std::string, uint64_t, std::less<>>;

// softib-debug.h describes these. Amounts are in blocks.
struct Lane {
    bool weighted = true;
    bool waiting = false;
    bool credited = true;
    uint32_t credits = 0;
    uint32_t sent = 0;
    uint32_t received = 0;
    uint32_t held = 0;
};

struct LiveCable {
    softib_medium medium = SOFTIB_MEDIUM_MEMORY;
    std::optional<PortId> peer = {};  // if that is in this snapshot
    Guid peer_guid = 0;               // on a wire, while the link is up
    unsigned peer_port = 0;
    Guid pinned_guid = 0;
    uint32_t fabric_number = 0;
    std::string netdev = {};
    std::string address = {};
    unsigned udp_port = 0;
    bool pulled = false;
};

struct LivePort {
    Guid guid = 0;
    PortState state = PortState::Down;
    bool disabled = false;
    unsigned lid = 0;
    unsigned lmc = 0;
    std::optional<LiveCable> cable = {};

    bool unmanaged = false;
    bool is_sm = false;
    unsigned sm_lid = 0;
    bool crowded = false;
    bool faulty = false;
    std::vector<uint16_t> pkeys = {};
    std::vector<Lane> lanes = {};  // the operational ones
    // The lane of each SL. On a switch, of what enters here, for each exit from 0.
    std::vector<uint8_t> sl2vl = {};
    Counters counters = {};

    std::optional<PortId> peer() const { return cable ? cable->peer : std::nullopt; }
    bool is_up() const { return state != PortState::Down; }
    bool owns(unsigned some_lid) const { return lid != 0 && some_lid >> lmc == lid >> lmc; }
};

struct LiveNode {
    std::string name;
    NodeType type = NodeType::Hca;
    std::string description = {};
    bool device = false;
    bool roce = false;
    unsigned lid = 0;
    std::string netdev = {};  // the netdev on which a switch offers its ports
    std::vector<LivePort> ports = {};
    std::vector<uint8_t> lft = {};  // a switch's port for each LID

    bool is_switch() const { return type == NodeType::Switch; }
};

struct Snapshot {
    double seconds = 0;  // since an arbitrary moment
    std::vector<LiveNode> nodes = {};
    std::vector<QpStatus> qps = {};

    const LivePort& at(PortId port_id) const { return nodes[port_id.node].ports[port_id.port - 1]; }
    LivePort& at(PortId port_id) { return nodes[port_id.node].ports[port_id.port - 1]; }
    std::vector<PortId> port_ids() const;
    // NODE/N
    std::string name(PortId port_id) const;
    // That of the peer, or its GUID if it is on another host. Empty without one.
    std::string peer_name(PortId port_id) const;
    // Whether nobody expects a link here: the port has no cable, or is a switch's open offer.
    bool is_unused(PortId port_id) const;
};

// As in sysfs.
std::string_view name_of(PortState state);

// Nodes, cables, lanes and counters.
Snapshot take_snapshot(Module& module);

// Adds the switches' tables.
void read_forwarding(Module& module, Snapshot& snapshot);

}  // namespace softib
