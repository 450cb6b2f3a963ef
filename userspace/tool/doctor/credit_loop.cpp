// SPDX-License-Identifier: GPL-2.0
// Finds credit loops. A packet holds the credit of one channel while it waits for the next. If
// those dependencies form a cycle, load can deadlock every channel in it.
//
// The routes and lanes of connected QPs are known. All other traffic is assumed to use SL 0 between
// any two end ports, because no table in the fabric shows which SL the SA gives to a path.
#include <algorithm>
#include <bitset>
#include <list>
#include <set>
#include <utility>

#include "doctor/checks.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

// The channel dependency graph.
class Dependencies {
public:
    explicit Dependencies(const Subnet& subnet) : now_(subnet.now) {
        vertices_.reserve(subnet.ports.size());
        hops_.reserve(subnet.ports.size());
    }

    // Adds the routes on SL 0 from each of `ingress_ports` to each of `dlids`.
    void add_routes(const std::vector<PortId>& ingress_ports, const std::vector<unsigned>& dlids) {
        std::vector<Ingress> starts;
        starts.reserve(ingress_ports.size());
        for (const PortId port_id : ingress_ports) {
            starts.push_back(ingress_at(port_id));
        }
        for (const unsigned dlid : dlids) {
            for (const Ingress start : starts) {
                follow(start, dlid);
            }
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

    // Values of Turns::vertices that are not the index of a vertex.
    static constexpr uint32_t unknown = UINT32_MAX;
    static constexpr uint32_t dropped = UINT32_MAX - 1;

    // Caches what forward() returns for SL 0, for all ports of a switch that have the same SL-to-VL
    // tables. A large fabric has millions of routes, but few different turns.
    struct Turns {
        size_t node;
        Sl2Vl sl2vl;
        std::span<const uint8_t> lft;
        std::vector<uint32_t> vertices;  // by egress port
    };

    struct Ingress {
        Turns* turns = nullptr;  // null if the port forwards nothing
        unsigned port = 0;
    };

    struct Vertex {
        Channel channel;
        std::vector<uint32_t> next = {};
    };

    // What follow() needs of a vertex. It is apart from Vertex so that more fit in the CPU's cache.
    struct Hop {
        Ingress peer = {};  // set when a route first reaches the vertex
        unsigned last_lid = 0;
        // The peer's egress ports to which a dependency has been added.
        std::bitset<UINT8_MAX + 1> followed = {};
    };

    // Adds the route to `dlid`, up to the point where it joins a route that was added before.
    void follow(Ingress at, unsigned dlid) {
        for (uint32_t held = unknown; at.turns != nullptr && dlid < at.turns->lft.size();) {
            const unsigned egress = at.turns->lft[dlid];
            const uint32_t wanted = turn(at, egress, dlid);
            if (wanted == dropped) {
                return;
            }
            if (held != unknown && !hops_[held].followed[egress]) {
                hops_[held].followed[egress] = true;
                depend(held, wanted);
            }
            if (std::exchange(hops_[wanted].last_lid, dlid) == dlid) {
                return;
            }
            held = wanted;
            at = hops_[wanted].peer;
        }
    }

    // Returns the vertex by which a packet for `dlid` leaves, or `dropped`.
    uint32_t turn(Ingress at, unsigned egress, unsigned dlid) {
        if (egress == at.port || egress >= at.turns->vertices.size()) {
            return dropped;
        }
        uint32_t& vertex = at.turns->vertices[egress];
        if (vertex == unknown) {
            vertex = resolve({at.turns->node, at.port}, dlid);
        }
        return vertex;
    }

    uint32_t resolve(PortId ingress, unsigned dlid) {
        const auto channel = forward(now_, ingress, dlid, 0);
        if (!channel || !is_operational(now_, *channel)) {
            return dropped;
        }
        const size_t vertex = index_of(*channel);
        hops_.resize(vertices_.size());
        if (const auto peer = now_.at(channel->port).peer()) {
            hops_[vertex].peer = ingress_at(*peer);
        }
        return vertex;
    }

    Ingress ingress_at(PortId port_id) {
        const LiveNode& node = now_.nodes[port_id.node];
        if (node.lft.empty()) {
            return {};
        }
        const Sl2Vl& sl2vl = now_.at(port_id).sl2vl;
        std::list<Turns>& all = turns_[port_id.node];
        auto turns = std::ranges::find(all, sl2vl, &Turns::sl2vl);
        if (turns == all.end()) {
            turns = all.insert(turns, {port_id.node, sl2vl, node.lft,
                                       std::vector(node.ports.size() + 1, unknown)});
        }
        return {&*turns, port_id.port};
    }

    // A node's vertices for one lane are made when the first of them is needed.
    size_t index_of(Channel channel) {
        const size_t node = channel.port.node;
        const auto [first, is_new] = first_.try_emplace({node, channel.vl}, vertices_.size());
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
    std::map<std::pair<size_t, unsigned>, size_t> first_;  // index of port 1, by node and VL
    std::vector<Vertex> vertices_;
    std::vector<Hop> hops_;                               // by vertex
    std::unordered_map<size_t, std::list<Turns>> turns_;  // by node
};

// The switch ports at which traffic enters the fabric. Of the ports of one switch that have the
// same SL-to-VL tables, only one is returned.
std::vector<PortId> find_ingress_ports(const Subnet& subnet) {
    const Snapshot& now = subnet.now;
    std::vector<PortId> ingress_ports;
    std::unordered_map<size_t, std::vector<Sl2Vl>> seen;  // by node
    for (const PortId port_id : subnet.ports) {
        const LivePort& port = now.at(port_id);
        const auto peer = port.peer();
        if (!now.nodes[port_id.node].is_switch() || (peer && now.nodes[peer->node].is_switch())) {
            continue;
        }
        if (auto& tables = seen[port_id.node]; std::ranges::count(tables, port.sl2vl) == 0) {
            tables.push_back(port.sl2vl);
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
    std::vector<unsigned> dlids;
    for (unsigned lid = 1; lid < lids; lid++) {
        if (!switch_lids.contains(lid)) {
            dlids.push_back(lid);
        }
    }
    dependencies.add_routes(find_ingress_ports(subnet), dlids);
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
    Dependencies dependencies(subnet);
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
