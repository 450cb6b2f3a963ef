// SPDX-License-Identifier: GPL-2.0
// Finds the peer of each row, groups the ports into nodes, and derives the nodes' types and GUIDs.
#include "topology/port_rows.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "topology/line_parser.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

// A node of unknown type with a higher port number is taken for a switch.
constexpr unsigned max_hca_port = 4;

// The distance between the port GUIDs of a Connect-IB. Other multi-port HCAs count up by one.
constexpr Guid connect_ib_stride = 8;

// What has one port GUID and one base LID: a whole switch, or one port of another node.
struct EndPort {
    size_t line;  // the first that mentions it
    size_t heading_line;
    bool has_row;
    std::optional<NodeType> type;
    Guid guid;
    std::string_view description;
    unsigned port;  // the highest that is mentioned
    bool has_several_ports = false;
    size_t first_of_node = 0;  // the index of the end port that stands for its node
    size_t node = 0;           // the index in ParsedFile::nodes

    bool is_switch() const {
        return type ? type == NodeType::Switch : has_several_ports || port > max_hca_port;
    }
};

bool is_unicast(uint64_t lid) {
    return lid != 0 && lid <= max_unicast_lid;
}

// iblinkinfo pads descriptions, so they are compared without their outer blanks.
std::string_view trimmed(std::string_view description) {
    return Cursor(description).rest();
}

// What identifies a port without its GUID: the LID if it has one, or else the description.
using Address = std::tuple<uint64_t, unsigned, std::string_view>;

Address address_of(const RowEnd& end) {
    return is_unicast(end.lid) ? Address{end.lid, end.port, ""}
                               : Address{0, end.port, trimmed(end.description)};
}

bool is_next_port_of_hca(const EndPort& previous, const EndPort& next) {
    const Guid ports = next.port - previous.port;
    const Guid distance = next.guid - previous.guid;
    return next.port > previous.port && next.type == previous.type &&
           (distance == ports || distance == ports * connect_ib_stride);
}

class NodeFinder {
public:
    NodeFinder(const std::vector<PortRow>& rows, Diagnostics& diagnostics)
        : rows_(rows), diagnostics_(diagnostics), own_(rows.size()), peers_(rows.size()) {}

    ParsedFile find() {
        add_own_ends();
        lists_switches_ = std::ranges::any_of(ends_, &EndPort::is_switch);
        add_peers();
        infer_types();
        group_by_heading();
        group_by_description();
        add_nodes();
        add_port_lines();
        return std::move(parsed_);
    }

private:
    size_t add_end(const RowEnd& end, const PortRow& row) {
        const bool is_own = &end == &row.own;
        ends_.push_back({row.line, is_own ? row.heading_line : 0, is_own, end.type, end.guid,
                         end.description, end.port});
        return ends_.back().first_of_node = ends_.size() - 1;
    }

    size_t end_with_guid(const RowEnd& end, const PortRow& row) {
        const auto found = by_guid_.find(end.guid);
        return found != by_guid_.end() ? found->second : by_guid_[end.guid] = add_end(end, row);
    }

    // Adds what a row says to what is known of an end port.
    void update(EndPort& known, const RowEnd& end, size_t line) const {
        if (end.type && end.type != known.type) {
            diagnostics_.fail(line,
                              "duplicate GUID {:#018x}: another type of node has it on line {}",
                              end.guid, known.line);
        }
        if (end.port != known.port && known.type && !known.is_switch()) {
            diagnostics_.fail(
                line, "{} is on port {} here, but on port {} on line {}",
                end.guid ? fmt::format("GUID {:#018x}", end.guid) : fmt::format("LID {}", end.lid),
                end.port, known.port, known.line);
        }
        known.has_several_ports |= end.port != known.port;
        known.port = std::max(known.port, end.port);
    }

    void add_own_ends() {
        std::map<PortId, size_t> lines;
        for (size_t index = 0; index < rows_.size(); index++) {
            const PortRow& row = rows_[index];
            const size_t end = own_[index] = end_with_guid(row.own, row);
            update(ends_[end], row.own, row.line);
            if (const auto [first, is_new] = lines.emplace(PortId{end, row.own.port}, row.line);
                !is_new) {
                diagnostics_.fail(row.line, "port {} of {} is used twice, here and on line {}",
                                  row.own.port, quote(row.own.description), first->second);
            }
            if (is_unicast(row.own.lid)) {
                by_lid_.emplace(std::pair(row.own.lid, trimmed(row.own.description)), end);
            }
            if (row.peer && !row.peer->guid) {
                by_link_[{address_of(row.own), address_of(*row.peer)}].push_back(index);
            }
        }
    }

    // If the file lists no switch, it is that of --cas-only, and the missing peers are switches.
    void infer_types() {
        for (EndPort& end : ends_) {
            const bool is_switch = end.is_switch() || (!end.has_row && !lists_switches_);
            end.type = end.type.value_or(is_switch ? NodeType::Switch : NodeType::Hca);
        }
    }

    // The end port whose row shows the same link from the other side.
    std::optional<size_t> opposite_end(size_t index, const RowEnd& peer) const {
        const PortRow& row = rows_[index];
        const auto found = by_link_.find({address_of(peer), address_of(row.own)});
        if (found == by_link_.end()) {
            return std::nullopt;
        }
        std::optional<size_t> match;
        for (const size_t other : found->second) {
            if (other != index && match) {
                diagnostics_.fail(row.line,
                                  "the peer may be the port on line {} or on line {}, since no LID "
                                  "tells them apart; use iblinkinfo -l or ibnetdiscover",
                                  rows_[*match].line, rows_[other].line);
            }
            match = other != index ? other : match;
        }
        return match ? std::optional(own_[*match]) : std::nullopt;
    }

    size_t find_peer(size_t index, const RowEnd& peer) {
        const PortRow& row = rows_[index];
        if (peer.guid) {
            return end_with_guid(peer, row);
        }
        if (const auto end = opposite_end(index, peer)) {
            return *end;
        }
        // HCAs without LIDs often have equal descriptions, so each is a new end port.
        if (!is_unicast(peer.lid) && lists_switches_) {
            return add_end(peer, row);
        }
        const std::pair key(peer.lid, trimmed(peer.description));
        const auto found = by_lid_.find(key);
        return found != by_lid_.end() ? found->second : by_lid_[key] = add_end(peer, row);
    }

    void add_peers() {
        const size_t listed = ends_.size();
        for (size_t index = 0; index < rows_.size(); index++) {
            if (const auto& peer = rows_[index].peer) {
                peers_[index] = find_peer(index, *peer);
                EndPort& end = ends_[peers_[index]];
                update(end, *peer, rows_[index].line);
                // Only a peer's description is shown with exactly its own blanks.
                if (trimmed(end.description) == trimmed(peer->description)) {
                    end.description = peer->description;
                }
            }
        }
        if (ends_.size() > listed) {
            diagnostics_.warn(ends_[listed].line,
                              "the file shows {} only as a peer, so it may lack part of the fabric",
                              quote(ends_[listed].description) +
                                  (ends_.size() == listed + 1
                                       ? ""
                                       : fmt::format(" and {} more", ends_.size() - listed - 1)));
        }
    }

    void group_by_heading() {
        for (size_t index = 1; index < ends_.size(); index++) {
            const EndPort& previous = ends_[index - 1];
            if (previous.heading_line && previous.heading_line == ends_[index].heading_line) {
                ends_[index].first_of_node = previous.first_of_node;
            }
        }
    }

    // `group` holds ports that have one description, in the order of their GUIDs.
    void group_ports(std::span<EndPort* const> group) {
        std::set<unsigned> numbers;
        for (const EndPort* end : group) {
            numbers.insert(end->port);
        }
        for (size_t i = 1; i < group.size(); i++) {
            if (group[i]->guid ? is_next_port_of_hca(*group[i - 1], *group[i])
                               : numbers.size() == group.size()) {
                group[i]->first_of_node = group[i - 1]->first_of_node;
            }
        }
    }

    void group_by_description() {
        std::map<std::string_view, std::vector<EndPort*>> groups;
        for (EndPort& end : ends_) {
            if (!end.heading_line && !end.is_switch()) {
                groups[trimmed(end.description)].push_back(&end);
            }
        }
        for (auto& [description, group] : groups) {
            std::ranges::stable_sort(group, {}, &EndPort::guid);
            group_ports(group);
        }
    }

    // Up to ConnectX-3, and in ibsim, port n has the node GUID plus n. On mlx5 devices the first
    // port has the node GUID itself. `ports` is in ascending order.
    Guid derive_node_guid(std::span<EndPort* const> ports) {
        const EndPort& first = *ports.front();
        if (first.is_switch() || first.guid <= first.port) {
            return first.guid;
        }
        const Guid base = first.guid - first.port;
        const bool counts_up =
            ports.size() > 1 ? ports[1]->guid - ports[1]->port == base
                             : base % 2 == 0 && first.description.find("mlx5") == std::string::npos;
        return counts_up && !by_guid_.contains(base) && derived_guids_.insert(base).second
                   ? base
                   : first.guid;
    }

    // A node without a GUID gets one from its name, so that name is its description if possible.
    std::string unique_name(const Node& node, size_t line) {
        const char initial = node.is_switch() ? 'S' : node.type == NodeType::Hca ? 'H' : 'R';
        std::string name =
            node.guid ? fmt::format("{}-{:016x}", initial, node.guid) : node.description;
        while (name.empty() || !names_.insert(name).second) {
            name += fmt::format("#{}", line);
        }
        return name;
    }

    void add_node(std::span<EndPort*> ports) {
        const EndPort& first = *ports.front();
        std::ranges::stable_sort(ports, {}, &EndPort::port);
        Node node{.type = first.type.value_or(NodeType::Hca), .ports = ports.back()->port};
        node.description = fit_description(first.description, first.line, diagnostics_);
        node.guid = derive_node_guid(ports);
        node.name = unique_name(node, first.line);
        node.port_guids.resize(node.end_ports());
        const EndPort* previous = nullptr;
        for (EndPort* end : ports) {
            if (previous != nullptr && previous->port == end->port) {
                diagnostics_.fail(end->line, "port {} of {} is used twice, here and on line {}",
                                  end->port, quote(node.description), previous->line);
            }
            node.port_guids[node.port_index(end->port)] = end->guid;
            end->node = parsed_.nodes.size();
            previous = end;
        }
        total_ports_ += node.ports;
        check_limits(parsed_.nodes.size() + 1, total_ports_, first.line, diagnostics_);
        parsed_.nodes.push_back({first.line, first.line, std::move(node), 0});
    }

    void add_nodes() {
        std::map<size_t, std::vector<EndPort*>> nodes;
        for (EndPort& end : ends_) {
            nodes[end.first_of_node].push_back(&end);
        }
        for (auto& [first, ports] : nodes) {
            add_node(ports);
        }
    }

    void add_port_lines() {
        for (size_t index = 0; index < rows_.size(); index++) {
            const PortRow& row = rows_[index];
            const size_t node = ends_[own_[index]].node;
            if (row.peer) {
                const Node& peer = parsed_.nodes[ends_[peers_[index]].node].node;
                parsed_.ports.push_back({.line = row.line,
                                         .end = {node, row.own.port},
                                         .peer_name = peer.name,
                                         .peer_port = row.peer->port,
                                         .rate = row.rate,
                                         .could_be = row.could_be,
                                         .lid = {row.own.lid},
                                         .peer_lid = {row.peer->lid}});
            }
            if (NodeLine& entry = parsed_.nodes[node]; entry.node.is_switch() && !entry.lid.base) {
                entry.lid = {row.own.lid};
            }
        }
    }

    const std::vector<PortRow>& rows_;
    Diagnostics& diagnostics_;
    std::vector<EndPort> ends_;
    std::vector<size_t> own_;    // by row: the index of its end port
    std::vector<size_t> peers_;  // by row: the index of its peer's end port
    std::map<Guid, size_t> by_guid_;
    std::map<std::pair<uint64_t, std::string_view>, size_t> by_lid_;      // LID and description
    std::map<std::pair<Address, Address>, std::vector<size_t>> by_link_;  // rows, by own and peer
    bool lists_switches_ = false;
    std::set<Guid> derived_guids_;
    std::set<std::string> names_;
    size_t total_ports_ = 0;
    ParsedFile parsed_;
};

}  // namespace

ParsedFile nodes_from_rows(const std::vector<PortRow>& rows, Diagnostics& diagnostics) {
    return NodeFinder(rows, diagnostics).find();
}

}  // namespace softib
