// SPDX-License-Identifier: GPL-2.0
// Builds a snapshot from the module's netlink dumps.
#include "watch/snapshot.hpp"

#include <algorithm>
#include <bitset>
#include <cerrno>

#include "cli/values.hpp"
#include "util/heap.hpp"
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

std::span<const uint8_t> as_octets(std::string_view bytes) {
    return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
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

Lanes to_lanes(const Reply& status) {
    const auto blocks = [&](softib_status_attr attribute) {
        return status.first_numbers<uint32_t, data_lanes>(attribute);
    };
    const std::bitset<data_lanes> weighted = number_in(status, SOFTIB_STATUS_A_WEIGHTED);
    const std::bitset<data_lanes> waiting = number_in(status, SOFTIB_STATUS_A_WAITING);
    const std::bitset<data_lanes> credited = number_in(status, SOFTIB_STATUS_A_CREDITED);
    const auto credits = blocks(SOFTIB_STATUS_A_CREDITS);
    const auto sent = blocks(SOFTIB_STATUS_A_SENT);
    const auto received = blocks(SOFTIB_STATUS_A_RECEIVED);
    const auto held = blocks(SOFTIB_STATUS_A_HELD);

    std::array<Lane, data_lanes> lanes;
    for (size_t vl = 0; vl < lanes.size(); vl++) {
        lanes[vl] = {.weighted = weighted[vl],
                     .waiting = waiting[vl],
                     .credited = credited[vl],
                     .credits = credits[vl],
                     .sent = sent[vl],
                     .received = received[vl],
                     .held = held[vl]};
    }
    return Lanes(std::span(lanes).first(
        std::min<uint64_t>(number_in(status, SOFTIB_STATUS_A_DATA_VLS), data_lanes)));
}

Counters to_counters(const Reply& reply) {
    return reply.has(SOFTIB_A_COUNTERS) ? Counters(netlink::counters_of(reply)) : Counters();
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
        const auto port_id = port_of(reply);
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
                cable.peer = find_port(find_node(reply.text(SOFTIB_A_PEER_NODE)), cable.peer_port);
            }
        }
    }

    void take_status(const Reply& reply) {
        const Reply status = reply.nested(SOFTIB_A_STATUS);
        if (status.has(SOFTIB_STATUS_A_ROCE)) {
            add_roce_device(reply);
        }
        if (const auto port_id = port_of(reply)) {
            LivePort& port = snapshot_.at(*port_id);
            read_status(status, port);
            port.counters = to_counters(reply);
            if (status.has(SOFTIB_STATUS_A_SL_TO_VL)) {
                port.sl2vl = share(status.bytes(SOFTIB_STATUS_A_SL_TO_VL));
            }
        }
    }

    void take_forwarding(const Reply& reply) {
        if (reply.has(SOFTIB_A_EXITS)) {
            take_lft_part(reply);
            return;
        }
        // A port without maps has those of the message before.
        if (reply.has(SOFTIB_A_SL_MAPS)) {
            share(reply.bytes(SOFTIB_A_SL_MAPS));
        }
        if (const auto port_id = port_of(reply)) {
            snapshot_.at(*port_id).sl2vl = last_sl2vl_;
        }
    }

private:
    void take_lft_part(const Reply& reply) {
        if (const auto node = node_of(reply)) {
            const auto part = as_octets(reply.bytes(SOFTIB_A_EXITS));
            auto& lft = snapshot_.nodes[*node].lft;
            // The switches of a subnet have tables of one size.
            lft.reserve(snapshot_.nodes[last_lft_].lft.size());
            lft.resize(reply.number(SOFTIB_A_LID), no_port);
            lft.insert(lft.end(), part.begin(), part.end());
            last_lft_ = *node;
        }
    }

    // Most ports have the same tables as the port before, and share its copy.
    const Sl2Vl& share(std::string_view tables) {
        if (!std::ranges::equal(as_octets(tables), last_sl2vl_.entries())) {
            last_sl2vl_ = Sl2Vl(as_octets(tables));
        }
        return last_sl2vl_;
    }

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

    std::optional<size_t> find_node(std::string_view name) const {
        const auto node = by_name_.find(std::string(name));
        return node == by_name_.end() ? std::nullopt : std::optional(node->second);
    }

    // The node that a reply is about, which is usually that of the reply before.
    std::optional<size_t> node_of(const Reply& reply) {
        const std::string_view name = reply.text(SOFTIB_A_NODE);
        if (!last_node_ || snapshot_.nodes[*last_node_].name != name) {
            last_node_ = find_node(name);
        }
        return last_node_;
    }

    std::optional<PortId> find_port(std::optional<size_t> node, unsigned port) const {
        if (!node || port == 0 || port > snapshot_.nodes[*node].ports.size()) {
            return std::nullopt;
        }
        return PortId{*node, port};
    }

    std::optional<PortId> port_of(const Reply& reply) {
        return find_port(node_of(reply), number_in(reply, SOFTIB_A_PORT));
    }

    Snapshot& snapshot_;
    std::unordered_map<std::string, size_t> by_name_;
    std::optional<size_t> last_node_;
    size_t last_lft_ = 0;  // the node whose LFT was last added to
    Sl2Vl last_sl2vl_;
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

void dump(Module& module, softib_command command, const Module::Visitor& visit) {
    module.dump(new_request(command), [&](const Reply& reply) {
        visit(reply);
        prefault_heap();
    });
}

// Returns the time of the middle of the dump.
double dump_status(Module& module, const Module::Visitor& visit) {
    const double start = seconds_now();
    try {
        dump(module, SOFTIB_CMD_STATUS_GET, visit);
    } catch (const KernelError& error) {
        if (error.code() != EOPNOTSUPP) {
            throw;
        }
        throw KernelError(EOPNOTSUPP,
                          "the loaded module is older than this tool; run 'softib doctor'");
    }
    return (start + seconds_now()) / 2;
}

}  // namespace

std::string LiveCable::carrier() const {
    return address.empty() && local_udp_port != 0 ? fmt::format("udp:{}", local_udp_port)
                                                  : netdev + address;
}

std::vector<PortId> Snapshot::port_ids() const {
    size_t count = 0;
    for (const LiveNode& node : nodes) {
        count += node.ports.size();
    }
    std::vector<PortId> all;
    all.reserve(count);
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
    dump(module, SOFTIB_CMD_NODE_GET, [&](const Reply& node) { reader.take_node(node); });
    dump(module, SOFTIB_CMD_PORT_GET, [&](const Reply& port) { reader.take_port(port); });
    snapshot.seconds = dump_status(module, [&](const Reply& port) { reader.take_status(port); });
    link_local_peers(snapshot);
    return snapshot;
}

Baseline take_baseline(Module& module) {
    Baseline baseline;
    std::string name;
    std::vector<Baseline::Port> ports;  // of the node with that name
    const auto finish_node = [&] {
        if (!ports.empty()) {
            baseline.nodes[name].assign(std::move_iterator(ports.begin()),
                                        std::move_iterator(ports.end()));
            ports.clear();
        }
    };
    baseline.seconds = dump_status(module, [&](const Reply& reply) {
        if (reply.text(SOFTIB_A_NODE) != name) {
            finish_node();
            name = reply.text(SOFTIB_A_NODE);
        }
        if (const size_t number = number_in(reply, SOFTIB_A_PORT); number != 0) {
            ports.resize(number - 1);
            ports.push_back(
                {.is_up = static_cast<PortState>(reply.number(SOFTIB_A_STATE)) != PortState::Down,
                 .lanes = to_lanes(reply.nested(SOFTIB_A_STATUS)),
                 .counters = to_counters(reply)});
        }
    });
    finish_node();
    return baseline;
}

Baseline to_baseline(Snapshot snapshot) {
    Baseline baseline{.seconds = snapshot.seconds, .qps = std::move(snapshot.qps)};
    for (LiveNode& node : snapshot.nodes) {
        std::vector<Baseline::Port>& ports = baseline.nodes[node.name];
        ports.reserve(node.ports.size());
        for (LivePort& port : node.ports) {
            ports.push_back({port.is_up(), std::move(port.lanes), std::move(port.counters)});
        }
    }
    return baseline;
}

std::vector<std::string> read_device_names(Module& module) {
    std::vector<std::string> names;
    // Only this dump has RoCE devices too, and only the port of a device has a strict mode.
    module.dump(new_request(SOFTIB_CMD_STATUS_GET).put_number<uint8_t>(SOFTIB_A_PORT, 1),
                [&](const Reply& port) {
                    if (port.has(SOFTIB_A_STRICT) && !port.has(SOFTIB_A_INACCESSIBLE)) {
                        names.emplace_back(port.text(SOFTIB_A_NODE));
                    }
                });
    return names;
}

void read_forwarding(Module& module, Snapshot& snapshot) {
    Reader reader(snapshot);
    dump(module, SOFTIB_CMD_FORWARDING_GET,
         [&](const Reply& part) { reader.take_forwarding(part); });
}

}  // namespace softib
