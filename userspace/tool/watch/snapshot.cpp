// SPDX-License-Identifier: GPL-2.0
// Builds a snapshot from the module's netlink dumps.
#include "watch/snapshot.hpp"

#include <algorithm>
#include <cerrno>

#include "cli/values.hpp"
#include "watch/interval.hpp"

namespace softib {
namespace {

constexpr uint8_t no_port = 255;
constexpr uint64_t phys_state_disabled = 3;

uint64_t number_in(const Reply& reply, uint16_t attribute) {
    return reply.find_number(attribute).value_or(0);
}

std::string text_in(const Reply& reply, uint16_t attribute) {
    return std::string(reply.has(attribute) ? reply.text(attribute) : "");
}

LiveCable to_live_cable(const Reply& reply) {
    LiveCable cable;
    cable.medium = static_cast<softib_medium>(reply.number(SOFTIB_A_MEDIUM));
    cable.peer_guid = number_in(reply, SOFTIB_A_PEER_GUID);
    cable.peer_port = number_in(reply, SOFTIB_A_PEER_PORT);
    cable.pinned_guid = number_in(reply, SOFTIB_A_PINNED_GUID);
    cable.fabric_number = number_in(reply, SOFTIB_A_FABRIC_NUMBER);
    cable.netdev = text_in(reply, SOFTIB_A_NETDEV);
    cable.address = reply.has(SOFTIB_A_ADDRESS) ? address_text(reply.bytes(SOFTIB_A_ADDRESS)) : "";
    cable.udp_port = number_in(reply, SOFTIB_A_UDP_PORT);
    cable.local_udp_port = number_in(reply, SOFTIB_A_LOCAL_UDP_PORT);
    cable.mtu = reply.find_number(SOFTIB_A_MTU).value_or(cable.mtu);
    cable.keyed = reply.has(SOFTIB_A_KEYED);
    cable.offered = reply.has(SOFTIB_A_OFFERED);
    cable.pulled = number_in(reply, SOFTIB_A_PULLED) != 0;
    return cable;
}

std::vector<Lane> to_lanes(const Reply& status) {
    std::vector<Lane> lanes(
        std::min<uint64_t>(number_in(status, SOFTIB_STATUS_A_DATA_VLS), data_lanes));
    const auto read_set = [&](softib_status_attr attribute, bool Lane::*member) {
        const uint64_t set = number_in(status, attribute);
        for (size_t vl = 0; vl < lanes.size(); vl++) {
            lanes[vl].*member = (set >> vl & 1) != 0;
        }
    };
    const auto read_blocks = [&](softib_status_attr attribute, uint32_t Lane::*member) {
        const auto blocks = status.numbers<uint32_t>(attribute);
        for (size_t vl = 0; vl < std::min(lanes.size(), blocks.size()); vl++) {
            lanes[vl].*member = blocks[vl];
        }
    };
    read_set(SOFTIB_STATUS_A_WEIGHTED, &Lane::weighted);
    read_set(SOFTIB_STATUS_A_WAITING, &Lane::waiting);
    read_set(SOFTIB_STATUS_A_CREDITED, &Lane::credited);
    read_blocks(SOFTIB_STATUS_A_CREDITS, &Lane::credits);
    read_blocks(SOFTIB_STATUS_A_SENT, &Lane::sent);
    read_blocks(SOFTIB_STATUS_A_RECEIVED, &Lane::received);
    read_blocks(SOFTIB_STATUS_A_HELD, &Lane::held);
    return lanes;
}

void read_status(const Reply& status, LivePort& port) {
    port.unmanaged = status.has(SOFTIB_STATUS_A_UNMANAGED);
    port.is_sm = status.has(SOFTIB_STATUS_A_IS_SM);
    port.sm_lid = number_in(status, SOFTIB_STATUS_A_SM_LID);
    // An older module, which stays loaded after an upgrade, sends a flag with this number.
    if (const auto hint = status.numbers<uint32_t>(SOFTIB_STATUS_A_HINT); !hint.empty()) {
        port.hint = hint[0];
    }
    port.hint_value = number_in(status, SOFTIB_STATUS_A_HINT_VALUE);
    port.master = text_in(status, SOFTIB_STATUS_A_MASTER);
    port.faulty = status.has(SOFTIB_STATUS_A_FAULTY);
    port.pkeys = status.numbers<uint16_t>(SOFTIB_STATUS_A_PKEYS);
    port.sl2vl = status.numbers<uint8_t>(SOFTIB_STATUS_A_SL_TO_VL);
    port.lanes = to_lanes(status);
}

// Adds replies to a snapshot. Nodes may be added or removed between dumps, so a reply for an
// unknown port is ignored.
class Reader {
public:
    explicit Reader(Snapshot& snapshot) : snapshot_(snapshot) {
        for (size_t i = 0; i < snapshot.nodes.size(); i++) {
            by_name_.emplace(snapshot.nodes[i].name, i);
        }
    }

    void take_node(const Reply& reply) {
        LiveNode node{.name = text_in(reply, SOFTIB_A_NODE),
                      .type = node_type_for(reply.number(SOFTIB_A_TYPE)),
                      .description = text_in(reply, SOFTIB_A_DESCRIPTION),
                      .device = reply.has(SOFTIB_A_DEVICE),
                      .elected = reply.has(SOFTIB_A_ELECTED),
                      .netdev = text_in(reply, SOFTIB_A_NETDEV)};
        node.lid = number_in(reply, SOFTIB_A_LID);
        node.ports.resize(reply.number(SOFTIB_A_PORT_COUNT));
        add(std::move(node));
    }

    void take_port(const Reply& reply) {
        const auto port_id = find(reply, SOFTIB_A_NODE, SOFTIB_A_PORT);
        if (!port_id) {
            return;
        }
        LivePort& port = snapshot_.at(*port_id);
        port.guid = reply.number(SOFTIB_A_GUID);
        port.state = static_cast<PortState>(reply.number(SOFTIB_A_STATE));
        port.disabled = reply.number(SOFTIB_A_PHYS_STATE) == phys_state_disabled;
        port.lid = number_in(reply, SOFTIB_A_LID);
        port.lmc = number_in(reply, SOFTIB_A_LMC);
        if (reply.has(SOFTIB_A_MEDIUM)) {
            LiveCable& cable = port.cable.emplace(to_live_cable(reply));
            if (reply.has(SOFTIB_A_PEER_NODE)) {
                cable.peer = find(reply, SOFTIB_A_PEER_NODE, SOFTIB_A_PEER_PORT);
            }
        }
    }

    void take_status(const Reply& reply) {
        const Reply status = reply.nested(SOFTIB_A_STATUS);
        if (status.has(SOFTIB_STATUS_A_ROCE)) {
            add_roce_device(reply);
        }
        if (const auto port_id = find(reply, SOFTIB_A_NODE, SOFTIB_A_PORT)) {
            LivePort& port = snapshot_.at(*port_id);
            read_status(status, port);
            if (reply.has(SOFTIB_A_COUNTERS)) {
                for (const auto& [name, value] : netlink::counters_of(reply)) {
                    port.counters.emplace(name, value);
                }
            }
        }
    }

    void take_forwarding(const Reply& reply) {
        const auto node = by_name_.find(reply.text(SOFTIB_A_NODE));
        if (node != by_name_.end() && reply.has(SOFTIB_A_EXITS)) {
            const std::string_view part = reply.bytes(SOFTIB_A_EXITS);
            auto& lft = snapshot_.nodes[node->second].lft;
            lft.resize(reply.number(SOFTIB_A_LID), no_port);
            lft.insert(lft.end(), part.begin(), part.end());
        } else if (const auto port_id = find(reply, SOFTIB_A_NODE, SOFTIB_A_PORT)) {
            snapshot_.at(*port_id).sl2vl = reply.numbers<uint8_t>(SOFTIB_A_SL_MAPS);
        }
    }

private:
    void add(LiveNode node) {
        if (by_name_.emplace(node.name, snapshot_.nodes.size()).second) {
            snapshot_.nodes.push_back(std::move(node));
        }
    }

    // A RoCE device is not a node of the fabric, so it appears only in the status dump.
    void add_roce_device(const Reply& reply) {
        const LivePort port{.state = static_cast<PortState>(reply.number(SOFTIB_A_STATE)),
                            .cable = LiveCable{.medium = SOFTIB_MEDIUM_ETHERNET,
                                               .netdev = text_in(reply, SOFTIB_A_NETDEV)}};
        add({.name = text_in(reply, SOFTIB_A_NODE), .device = true, .roce = true, .ports = {port}});
    }

    std::optional<PortId> find(const Reply& reply, softib_attr name, softib_attr number) const {
        const auto node = by_name_.find(reply.text(name));
        const unsigned port = number_in(reply, number);
        if (node == by_name_.end() || port == 0 ||
            port > snapshot_.nodes[node->second].ports.size()) {
            return std::nullopt;
        }
        return PortId{node->second, port};
    }

    Snapshot& snapshot_;
    std::map<std::string, size_t, std::less<>> by_name_;
};

// Finds the peers of Ethernet and UDP cables whose two ends are both on this host.
void link_local_peers(Snapshot& snapshot) {
    std::map<std::pair<Guid, unsigned>, PortId> by_guid;
    for (const PortId port_id : snapshot.port_ids()) {
        if (const LivePort& port = snapshot.at(port_id); port.cable && port.cable->peer_guid != 0) {
            by_guid.emplace(std::pair(port.guid, port_id.port), port_id);
        }
    }
    for (const auto& [identity, port_id] : by_guid) {
        if (auto& cable = snapshot.at(port_id).cable) {
            if (const auto peer = by_guid.find({cable->peer_guid, cable->peer_port});
                peer != by_guid.end()) {
                cable->peer = peer->second;
            }
        }
    }
}

}  // namespace

std::string LiveCable::carrier() const {
    return address.empty() && local_udp_port != 0 ? fmt::format("udp:{}", local_udp_port)
                                                  : netdev + address;
}

std::vector<PortId> Snapshot::port_ids() const {
    std::vector<PortId> all;
    for (size_t node = 0; node < nodes.size(); node++) {
        for (unsigned port = 1; port <= nodes[node].ports.size(); port++) {
            all.push_back({node, port});
        }
    }
    return all;
}

std::string Snapshot::name(PortId port_id) const {
    return fmt::format("{}/{}", nodes[port_id.node].name, port_id.port);
}

std::string Snapshot::peer_name(PortId port_id) const {
    const auto& cable = at(port_id).cable;
    if (cable && cable->peer) {
        return name(*cable->peer);
    }
    return cable && cable->peer_guid != 0
               ? fmt::format("{}/{}", guid_text(cable->peer_guid), cable->peer_port)
               : "";
}

bool Snapshot::is_unused(PortId port_id) const {
    const LiveNode& node = nodes[port_id.node];
    const LivePort& port = at(port_id);
    if (node.roce || port.is_up()) {
        return false;
    }
    if (!port.cable) {
        return true;
    }
    const bool offered =
        port.cable->offered || (!node.netdev.empty() && port.cable->netdev == node.netdev);
    return offered && port.cable->pinned_guid == 0 && !port.cable->pulled && !port.disabled;
}

std::string_view name_of(PortState state) {
    switch (state) {
    case PortState::Init:
        return "INIT";
    case PortState::Armed:
        return "ARMED";
    case PortState::Active:
        return "ACTIVE";
    default:
        return "DOWN";
    }
}

Snapshot take_snapshot(Module& module) {
    Snapshot snapshot;
    Reader reader(snapshot);
    module.dump(new_request(SOFTIB_CMD_NODE_GET),
                [&](const Reply& node) { reader.take_node(node); });
    module.dump(new_request(SOFTIB_CMD_PORT_GET),
                [&](const Reply& port) { reader.take_port(port); });
    const double start = seconds_now();
    try {
        module.dump(new_request(SOFTIB_CMD_STATUS_GET),
                    [&](const Reply& port) { reader.take_status(port); });
    } catch (const KernelError& error) {
        if (error.code() != EOPNOTSUPP) {
            throw;
        }
        throw KernelError(EOPNOTSUPP,
                          "the loaded module is older than this tool; run 'softib doctor'");
    }
    snapshot.seconds = (start + seconds_now()) / 2;
    link_local_peers(snapshot);
    return snapshot;
}

void read_forwarding(Module& module, Snapshot& snapshot) {
    Reader reader(snapshot);
    module.dump(new_request(SOFTIB_CMD_FORWARDING_GET),
                [&](const Reply& part) { reader.take_forwarding(part); });
}

}  // namespace softib
