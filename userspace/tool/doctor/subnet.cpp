// SPDX-License-Identifier: GPL-2.0
// Divides a snapshot into subnets, and follows routes through the switches' LFTs and SL-to-VL
// tables.
#include "doctor/subnet.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace softib {
namespace {

// The module drops a packet after this many hops. The limit also ends the walk of a route that
// loops.
constexpr size_t max_hops = 255;

// The index of the subnet of each port that has been reached.
class SubnetIndexes {
public:
    static constexpr uint32_t none = UINT32_MAX;

    explicit SubnetIndexes(const Snapshot& now) {
        size_t ports = 0;
        for (const LiveNode& node : now.nodes) {
            first_ports_.push_back(std::exchange(ports, ports + node.ports.size()));
        }
        indexes_.assign(ports, none);
    }

    uint32_t& operator[](PortId port_id) {
        return indexes_[first_ports_[port_id.node] + port_id.port - 1];
    }

private:
    std::vector<size_t> first_ports_;  // by node
    std::vector<uint32_t> indexes_;
};

void add_owners(Subnet& subnet) {
    for (const PortId port_id : subnet.end_ports) {
        if (const LivePort& port = subnet.now.at(port_id); port.lid != 0) {
            for (unsigned lid = port.lid >> port.lmc << port.lmc; port.owns(lid); lid++) {
                subnet.owners.try_emplace(lid, port_id);
            }
        }
    }
}

// A breadth-first search from `start` along cables and through switches, but not through HCAs or
// routers.
void add_reachable_ports(Subnet& subnet, PortId start, size_t index, SubnetIndexes& subnet_of) {
    const Snapshot& now = subnet.now;
    const auto reach = [&](PortId port_id) {
        if (subnet_of[port_id] == SubnetIndexes::none && now.at(port_id).is_up()) {
            subnet_of[port_id] = index;
            subnet.ports.push_back(port_id);
        }
    };
    std::unordered_set<size_t> crossed;
    reach(start);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
    for (size_t next = 0; next < subnet.ports.size(); next++) {
        const PortId port_id = subnet.ports[next];
        if (const auto peer = now.at(port_id).peer()) {
            reach(*peer);
        } else {
            subnet.is_local = false;
        }
        if (!now.nodes[port_id.node].is_switch()) {
            subnet.end_ports.push_back(port_id);
        } else if (crossed.insert(port_id.node).second) {
            for (unsigned port = 1; port <= now.nodes[port_id.node].ports.size(); port++) {
                reach({port_id.node, port});
            }
        }
    }
    std::ranges::sort(subnet.ports);
    std::ranges::sort(subnet.end_ports);
}

}  // namespace

std::optional<PortId> Subnet::owner_of(unsigned lid) const {
    const auto owner = owners.find(lid);
    return owner == owners.end() ? std::nullopt : std::optional(owner->second);
}

std::vector<Subnet> find_subnets(const Snapshot& now) {
    std::vector<Subnet> subnets;
    SubnetIndexes subnet_of(now);
    std::unordered_map<std::string_view, size_t> node_named;
    for (const PortId port_id : now.port_ids()) {
        node_named.try_emplace(now.nodes[port_id.node].name, port_id.node);
        if (!now.nodes[port_id.node].roce && now.at(port_id).is_up() &&
            subnet_of[port_id] == SubnetIndexes::none) {
            subnets.push_back({now});
            add_reachable_ports(subnets.back(), port_id, subnets.size() - 1, subnet_of);
            add_owners(subnets.back());
        }
    }
    for (const QpStatus& qp : now.qps) {
        const auto node = node_named.find(qp.device);
        if (qp.gone || !qp.dlid || !qp.sl || node == node_named.end() || qp.port == 0 ||
            qp.port > now.nodes[node->second].ports.size()) {
            continue;
        }
        if (const PortId port_id{node->second, qp.port};
            subnet_of[port_id] != SubnetIndexes::none) {
            subnets[subnet_of[port_id]].connections.push_back({&qp, port_id, *qp.dlid, *qp.sl});
        }
    }
    return subnets;
}

std::optional<Channel> forward(const Snapshot& now, PortId ingress, unsigned dlid, unsigned sl) {
    const LiveNode& node = now.nodes[ingress.node];
    const unsigned egress = dlid < node.lft.size() ? node.lft[dlid] : 0;
    const Sl2Vl& maps = now.at(ingress).sl2vl;
    const size_t index = egress * service_levels + sl;
    if (egress == 0 || egress > node.ports.size() || egress == ingress.port ||
        index >= maps.size() || node.ports[egress - 1].state != PortState::Active) {
        return std::nullopt;
    }
    return Channel{{ingress.node, egress}, maps[index]};
}

std::vector<Channel> route_of(const Snapshot& now, const Connection& connection) {
    const LivePort& source = now.at(connection.port);
    if (source.owns(connection.dlid) || connection.sl >= source.sl2vl.size()) {
        return {};
    }
    std::vector<Channel> route{{connection.port, source.sl2vl[connection.sl]}};
    while (route.size() <= max_hops && is_operational(now, route.back())) {
        const auto ingress = now.at(route.back().port).peer();
        const auto next =
            ingress ? forward(now, *ingress, connection.dlid, connection.sl) : std::nullopt;
        if (!next) {
            break;
        }
        route.push_back(*next);
    }
    return route;
}

bool is_operational(const Snapshot& now, Channel channel) {
    return channel.vl < now.at(channel.port).lanes.size();
}

}  // namespace softib
