// SPDX-License-Identifier: GPL-2.0
// The state of the running fabric at one moment, as plain data. It is the only view of the fabric
// that top, fabric draw and doctor have.
#pragma once

#include <array>
#include <map>
#include <unordered_map>

#include "module/qp_status.hpp"
#include "topology/topology.hpp"
#include "watch/counters.hpp"
#include "watch/lanes.hpp"

namespace softib {

// The values are those of PortInfo's PortState.
enum class PortState : uint8_t { Down = 1, Init, Armed, Active };

struct LiveCable {
    softib_medium medium = SOFTIB_MEDIUM_MEMORY;
    std::optional<PortId> peer = {};  // if the peer is in this snapshot
    Guid peer_guid = 0;               // of an Ethernet or UDP cable whose link is up
    unsigned peer_port = 0;
    Guid pinned_guid = 0;
    uint32_t fabric_number = 0;
    std::string netdev = {};
    std::string address = {};
    unsigned udp_port = 0;
    unsigned local_udp_port = 0;
    unsigned mtu = SOFTIB_MAX_FRAME;
    bool keyed = false;
    bool offered = false;  // a switch has opened the port for a host that may come
    bool pulled = false;

    // The netdev, the peer's address, or the UDP port of a listener that has had no peer.
    std::string carrier() const;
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
    uint32_t hint = SOFTIB_HINT_NONE;  // a softib_hint, or a later module's addition to it
    uint64_t hint_value = 0;           // as softib.yaml describes it
    std::string master = {};  // the bridge or bond that takes the frames of the cable's netdev
    bool faulty = false;
    std::vector<uint16_t> pkeys = {};  // the P_Key table, up to its last entry in use
    Lanes lanes = {};
    // The VL of each SL. A switch port has one such table for each egress port, from port 0, which
    // applies to packets that arrive here.
    Sl2Vl sl2vl = {};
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
    bool elected = false;
    unsigned lid = 0;
    std::string netdev = {};  // the netdev on which a switch offers its ports
    std::vector<LivePort> ports = {};
    std::vector<uint8_t> lft = {};  // a switch's linear forwarding table: the egress port by LID

    bool is_switch() const { return type == NodeType::Switch; }
};

struct Snapshot {
    double seconds = 0;  // since an arbitrary moment
    std::vector<LiveNode> nodes = {};
    std::vector<QpStatus> qps = {};

    const LivePort& at(PortId port_id) const { return nodes[port_id.node].ports[port_id.port - 1]; }
    LivePort& at(PortId port_id) { return nodes[port_id.node].ports[port_id.port - 1]; }
    std::vector<PortId> port_ids() const;
    // The port's name, NODE/N.
    std::string name(PortId port_id) const;
    // The peer as NODE/N, or as GUID/N if it is on another host. Empty if there is no peer.
    std::string peer_name(PortId port_id) const;
    // Whether no link is expected: the port has no cable, or it is a free port that a switch offers
    // on its netdev or UDP port.
    bool is_unused(PortId port_id) const;
};

// The part of a snapshot that a later one is compared with.
struct Baseline {
    struct Port {
        bool is_up = false;
        Lanes lanes = {};
        Counters counters = {};
    };

    double seconds = 0;
    std::unordered_map<std::string, std::vector<Port>> nodes = {};  // the ports, by node name
    std::vector<QpStatus> qps = {};
};

// The state's name as sysfs spells it.
std::string_view name_of(PortState state);

// Reads the nodes, cables, lanes and counters from the module.
Snapshot take_snapshot(Module& module);

// Reads only the lanes and counters, which takes about half as long as take_snapshot().
Baseline take_baseline(Module& module);
Baseline to_baseline(Snapshot snapshot);

// The names of the RDMA devices that this namespace may open, in the order of a snapshot's nodes.
std::vector<std::string> read_device_names(Module& module);

// Adds the switches' LFTs and SL-to-VL tables to a snapshot.
void read_forwarding(Module& module, Snapshot& snapshot);

}  // namespace softib
