// SPDX-License-Identifier: GPL-2.0
// Finds credit loops. A packet holds the credit of one channel while it waits for the next. If
// those dependencies form a cycle, load can deadlock every channel in it.
//
// The routes and lanes of connected QPs are known. All other traffic is assumed to use SL 0 between
// any two end ports, because no table in the fabric shows which SL the SA gives to a path.
#include <algorithm>
#include <set>
#include <utility>

#include "doctor/checks.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

// The channel dependency graph.
class Dependencies {
public:
    explicit Dependencies(const Snapshot& now) : now_(now), first_(now.nodes.size()) {}

    // Adds the route to `dlid` on SL 0, up to the point where it joins a route that was added
    // before.
    void follow(PortId ingress, unsigned dlid) {
        std::optional<size_t> held;
        for (std::optional<PortId> at = ingress; at;) {
            const auto channel = forward(now_, *at, dlid, 0);
            if (!channel || !is_operational(now_, *channel)) {
                return;
            }
            const size_t wanted = index_of(*channel);
            if (held) {
                depend(*held, wanted);
            }
            if (std::exchange(vertices_[wanted].last_lid, dlid) == dlid) {
                return;
            }
            held = wanted;
            at = now_.at(channel->port).peer();
        }
    }

    void add(const std::vector<Channel>& route) {
        for (size_t i = 1; i < route.size() && is_operational(now_, route[i]); i++) {
            const size_t held = index_of(route[i - 1]);
            depend(held, index_of(route[i]));
        }
    }

    // Returns the channels of one cycle in order, or nothing if the graph has no cycle.
    std::vector<Channel> find_cycle() const {
        std::vector<Mark> marks(vertices_.size(), Mark::Unvisited);
        for (size_t root = 0; root < vertices_.size(); root++) {
            if (auto cycle = search(root, marks); !cycle.empty()) {
                return cycle;
            }
        }
        return {};
    }

private:
    enum class Mark { Unvisited, OnPath, Done };

    struct Vertex {
        Channel channel;
        unsigned last_lid = 0;
        std::vector<size_t> next = {};
    };

    // A node's vertices for one lane are made when the first of them is needed.
    size_t index_of(Channel channel) {
        const size_t node = channel.port.node;
        const auto [first, is_new] = first_[node].try_emplace(channel.vl, vertices_.size());
        for (unsigned port = 1; is_new && port <= now_.nodes[node].ports.size(); port++) {
            vertices_.push_back({{{node, port}, channel.vl}});
        }
        return first->second + channel.port.port - 1;
    }

    void depend(size_t held, size_t wanted) {
        if (auto& next = vertices_[held].next; std::ranges::find(next, wanted) == next.end()) {
            next.push_back(wanted);
        }
    }

    // A depth-first search. It does not recurse, because a path may cross every switch.
    std::vector<Channel> search(size_t root, std::vector<Mark>& marks) const {
        std::vector<std::pair<size_t, size_t>> path{{root, 0}};  // each vertex and its edges tried
        while (!path.empty()) {
            auto& [vertex, tried] = path.back();
            if (marks[vertex] == Mark::Done || tried == vertices_[vertex].next.size()) {
                marks[vertex] = Mark::Done;
                path.pop_back();
                continue;
            }
            marks[vertex] = Mark::OnPath;
            const size_t next = vertices_[vertex].next[tried++];
            if (marks[next] == Mark::OnPath) {
                std::vector<Channel> cycle;
                for (const auto& step : path) {
                    if (step.first == next || !cycle.empty()) {
                        cycle.push_back(vertices_[step.first].channel);
                    }
                }
                return cycle;
            }
            path.emplace_back(next, 0);
        }
        return {};
    }

    const Snapshot& now_;
    std::vector<std::map<unsigned, size_t>> first_;  // index of port 1, by node and VL
    std::vector<Vertex> vertices_;
};

// The switch ports at which traffic enters the fabric. Of the ports of one switch that have the
// same SL-to-VL tables, only one is returned.
std::vector<PortId> find_ingress_ports(const Subnet& subnet) {
    const Snapshot& now = subnet.now;
    std::set<std::pair<size_t, std::vector<uint8_t>>> seen;
    std::vector<PortId> ingress_ports;
    for (const PortId port_id : subnet.ports) {
        const auto peer = now.at(port_id).peer();
        const auto tables = now.at(port_id).sl2vl.entries();
        if (now.nodes[port_id.node].is_switch() && !(peer && now.nodes[peer->node].is_switch()) &&
            seen.emplace(port_id.node, std::vector(tables.begin(), tables.end())).second) {
            ingress_ports.push_back(port_id);
        }
    }
    return ingress_ports;
}

// Routes to the LIDs of switches are left out. They carry little traffic, and form cycles in many
// fat trees that work well.
void add_default_routes(const Subnet& subnet, Dependencies& dependencies) {
    std::set<unsigned> switch_lids;
    size_t lids = 0;
    for (const PortId port_id : subnet.ports) {
        if (const LiveNode& node = subnet.now.nodes[port_id.node]; node.is_switch()) {
            switch_lids.insert(node.lid);
            lids = std::max(lids, node.lft.size());
        }
    }
    const std::vector<PortId> ingress_ports = find_ingress_ports(subnet);
    for (unsigned lid = 1; lid < lids; lid++) {
        if (!switch_lids.contains(lid)) {
            for (const PortId ingress : ingress_ports) {
                dependencies.follow(ingress, lid);
            }
        }
    }
}

// Reports a cycle if there is one, and returns whether there is. `when` describes the traffic that
// causes it.
bool report_cycle(const Snapshot& now, const Dependencies& dependencies, std::string_view when,
                  Findings& findings) {
    std::vector<std::string> places;
    std::set<unsigned> lanes;
    for (const Channel channel : dependencies.find_cycle()) {
        places.push_back(now.name(channel.port));
        lanes.insert(channel.vl);
    }
    if (places.empty()) {
        return false;
    }
    findings.add(
        {"credit_loop", std::move(places),
         fmt::format("On VL {}, each of these ports can wait for the next, so load can deadlock "
                     "them. {} Stop opensm, and route anew.",
                     join(lanes, " and ", [](unsigned vl) { return std::to_string(vl); }), when),
         "opensm --daemon --routing_engine nue"});
    return true;
}

}  // namespace

void check_credit_loops(const Subnet& subnet, Findings& findings) {
    const Snapshot& now = subnet.now;
    Dependencies dependencies(now);
    for (const Connection& connection : subnet.connections) {
        dependencies.add(route_of(now, connection));
    }
    if (report_cycle(now, dependencies, "QPs that are connected now go all the way round.",
                     findings)) {
        return;
    }
    add_default_routes(subnet, dependencies);
    report_cycle(now, dependencies,
                 "That holds for programs that use SL 0. doctor cannot tell whether the SA gives "
                 "out other SLs, as under lash or dfsssp: then programs that ask it are safe.",
                 findings);
}

}  // namespace softib
