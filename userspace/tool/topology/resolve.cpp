// SPDX-License-Identifier: GPL-2.0
// Builds a Topology from the parsed lines of a file, and reports lines that contradict each other.
#include <algorithm>
#include <unordered_map>

#include "topology/lids.hpp"
#include "topology/parse.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

class Resolver {
public:
    Resolver(const ParsedFile& parsed, Diagnostics& diagnostics)
        : parsed_(parsed), diagnostics_(diagnostics) {}

    Topology resolve() {
        for (const NodeLine& entry : parsed_.nodes) {
            add_node(entry);
        }
        for (const PortLine& entry : parsed_.ports) {
            add_cable(entry);
        }
        // A port's own line comes first, because only that has the LMC.
        own_lids_.insert(own_lids_.end(), peer_lids_.begin(), peer_lids_.end());
        assign_lids(topology_, own_lids_, diagnostics_);
        assign_fdr10_ids();
        continue_guid_series();
        assign_missing_guids(topology_);
        return std::move(topology_);
    }

private:
    struct GuidOwner {
        PortId owner;
        size_t line;
    };

    std::string describe(PortId end) const {
        return fmt::format("port {} of {}", end.port, quote(topology_.nodes[end.node].name));
    }

    void add_node(const NodeLine& entry) {
        const size_t index = topology_.nodes.size();
        Node& node = topology_.nodes.emplace_back(entry.node);
        if (node.guid) {
            if (const auto [other, is_new] = by_guid_.emplace(node.guid, index); !is_new) {
                const NodeLine& first = parsed_.nodes[other->second];
                diagnostics_.fail(entry.guid_line, "duplicate GUID {:#018x}: {} has it on line {}",
                                  node.guid, quote(first.node.name), first.guid_line);
            }
        }
        if (const auto [other, is_new] = by_name_.emplace(entry.node.name, index); !is_new) {
            diagnostics_.fail(entry.line, "duplicate node {}: it is defined on line {}",
                              quote(node.name), parsed_.nodes[other->second].line);
        }
        node.port_guids.resize(node.end_ports());
        if (node.is_switch()) {
            register_port_guid({index, 0}, node.port_guids[0], entry.guid_line);
            own_lids_.push_back({entry.line, {index, 0}, entry.lid});
        }
        cable_at_port_.emplace_back(node.ports + 1);
    }

    void register_port_guid(PortId end, Guid guid, size_t line) {
        if (!guid) {
            return;
        }
        const GuidOwner& registered =
            port_guid_owners_.emplace(guid, GuidOwner{end, line}).first->second;
        if (registered.owner != end) {
            diagnostics_.fail(line, "duplicate GUID {:#018x}: {} has it on line {}", guid,
                              describe(registered.owner), registered.line);
        }
    }

    void set_port_guid(PortId end, Guid guid, size_t line) {
        Node& node = topology_.nodes[end.node];
        if (!guid || node.is_switch()) {
            return;
        }
        register_port_guid(end, guid, line);
        Guid& known = node.port_guids[end.port - 1];
        if (known && known != guid) {
            diagnostics_.fail(line, "{} has the GUID {:#018x} here, but {:#018x} on line {}",
                              describe(end), guid, known, port_guid_owners_.at(known).line);
        }
        known = guid;
    }

    PortId find_peer(const PortLine& entry) const {
        const auto found = by_name_.find(entry.peer_name);
        if (found == by_name_.end()) {
            diagnostics_.fail(entry.line,
                              "missing peer: {} leads to {}, which the file does not define",
                              describe(entry.end), quote(entry.peer_name));
        }
        const NodeLine& peer = parsed_.nodes[found->second];
        if (entry.peer_port == 0 || entry.peer_port > peer.node.ports) {
            diagnostics_.fail(entry.line, "{} has no port {}: line {} gives it ports 1 to {}",
                              quote(entry.peer_name), entry.peer_port, peer.line, peer.node.ports);
        }
        return {found->second, entry.peer_port};
    }

    // The cable that an earlier line attached to `end`, if any. Fails unless it leads to `peer`.
    std::optional<size_t> cable_at(PortId end, PortId peer, size_t line) const {
        const std::optional<size_t> index = cable_at_port_[end.node][end.port];
        if (index) {
            const Cable& cable = topology_.cables[*index];
            const PortId other = cable.a == end ? cable.b : cable.a;
            if (other != peer) {
                diagnostics_.fail(
                    line, "{} is used twice: it leads to {} here, but to {} on line {}",
                    describe(end), describe(peer), describe(other), cable_lines_[*index]);
            }
        }
        return index;
    }

    // A link may retrain during discovery, so its two ends may report different rates. That is only
    // a warning.
    template <typename Part>
    void merge(std::optional<Part>& known, std::optional<Part> stated, size_t line,
               size_t earlier) {
        if (!known || !stated) {
            known = known ? known : stated;
        } else if (*known != *stated) {
            diagnostics_.warn(line, "the cable is {} here, but {} on line {}; taking the lower",
                              name_of(*stated), name_of(*known), earlier);
            known = std::min(*known, *stated);
        }
    }

    void add_cable(const PortLine& entry) {
        const PortId end = entry.end;
        const PortId peer = find_peer(entry);
        if (peer == end) {
            diagnostics_.fail(entry.line, "{} is cabled to itself", describe(end));
        }
        cable_at(peer, end, entry.line);
        if (const auto index = cable_at(end, peer, entry.line)) {
            Rate& rate = topology_.cables[*index].rate;
            merge(rate.width, entry.rate.width, entry.line, cable_lines_[*index]);
            merge(rate.speed, entry.rate.speed, entry.line, cable_lines_[*index]);
            Rate& could_be = topology_.cables[*index].could_be;
            could_be = {std::max(could_be.width, entry.could_be.width),
                        std::max(could_be.speed, entry.could_be.speed)};
        } else {
            cable_at_port_[end.node][end.port] = cable_at_port_[peer.node][peer.port] =
                topology_.cables.size();
            topology_.cables.push_back({end, peer, entry.rate, entry.could_be});
            cable_lines_.push_back(entry.line);
        }
        set_port_guid(end, entry.guid, entry.line);
        set_port_guid(peer, entry.peer_guid, entry.line);
        own_lids_.push_back({entry.line, end, entry.lid});
        peer_lids_.push_back({entry.line, peer, entry.peer_lid});
    }

    void assign_fdr10_ids() {
        for (const Cable& cable : topology_.cables) {
            if (cable.rate.speed != Speed::Fdr10 && cable.could_be.speed != Speed::Fdr10) {
                continue;
            }
            for (const PortId end : {cable.a, cable.b}) {
                if (!parsed_.nodes[end.node].states_ids) {
                    use_fdr10_ids(topology_.nodes[end.node]);
                }
            }
        }
    }

    // Assigns the GUIDs that ibsim would derive by counting up, except those that the file
    // explicitly gives to another node or port.
    void continue_guid_series() {
        for (size_t index = 0; index < topology_.nodes.size(); index++) {
            Node& node = topology_.nodes[index];
            const Guid guid = parsed_.nodes[index].next_in_series;
            if (!node.guid && !port_guid_owners_.contains(guid) &&
                by_guid_.emplace(guid, index).second) {
                node.guid = guid;
            }
        }
    }

    const ParsedFile& parsed_;
    Diagnostics& diagnostics_;
    Topology topology_;
    std::unordered_map<std::string_view, size_t> by_name_;
    std::unordered_map<Guid, size_t> by_guid_;
    std::unordered_map<Guid, GuidOwner> port_guid_owners_;
    std::vector<std::vector<std::optional<size_t>>> cable_at_port_;  // by node and port
    std::vector<size_t> cable_lines_;
    std::vector<LidLine> own_lids_;
    std::vector<LidLine> peer_lids_;
};

}  // namespace

Topology resolve(const ParsedFile& parsed, Diagnostics& diagnostics) {
    return Resolver(parsed, diagnostics).resolve();
}

}  // namespace softib
