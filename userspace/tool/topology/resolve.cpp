// SPDX-License-Identifier: GPL-2.0
// Joins the lines of a topology file into a fabric, and finds their contradictions.
#include <algorithm>
#include <unordered_map>

#include "topology/parse.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

class Resolver {
public:
    Resolver(const Draft& draft, Diagnostics& diagnostics)
        : draft_(draft), diagnostics_(diagnostics) {}

    Topology resolve() {
        for (const NodeLine& entry : draft_.nodes) {
            add_node(entry);
        }
        for (const PortLine& entry : draft_.ports) {
            add_cable(entry);
        }
        continue_guid_series();
        assign_missing_guids(topology_);
        return std::move(topology_);
    }

private:
    struct Claim {
        End owner;
        size_t line;
    };

    std::string describe(End end) const {
        return fmt::format("port {} of {}", end.port, quote(topology_.nodes[end.node].name));
    }

    void add_node(const NodeLine& entry) {
        const size_t index = topology_.nodes.size();
        Node& node = topology_.nodes.emplace_back(entry.node);
        if (node.guid) {
            if (const auto [other, fresh] = by_guid_.emplace(node.guid, index); !fresh) {
                const NodeLine& first = draft_.nodes[other->second];
                diagnostics_.fail(entry.guid_line, "duplicate GUID {:#018x}: {} has it on line {}",
                                  node.guid, quote(first.node.name), first.guid_line);
            }
        }
        if (const auto [other, fresh] = by_name_.emplace(entry.node.name, index); !fresh) {
            diagnostics_.fail(entry.line, "duplicate node {}: it is defined on line {}",
                              quote(node.name), draft_.nodes[other->second].line);
        }
        node.port_guids.resize(node.is_switch() ? 1 : node.ports);
        if (node.is_switch()) {
            claim_port_guid({index, 0}, node.port_guids[0], entry.guid_line);
        }
        plugs_.emplace_back(node.ports + 1);
    }

    void claim_port_guid(End end, Guid guid, size_t line) {
        if (!guid) {
            return;
        }
        const Claim& claim = port_claims_.emplace(guid, Claim{end, line}).first->second;
        if (claim.owner != end) {
            diagnostics_.fail(line, "duplicate GUID {:#018x}: {} has it on line {}", guid,
                              describe(claim.owner), claim.line);
        }
    }

    void set_port_guid(End end, Guid guid, size_t line) {
        Node& node = topology_.nodes[end.node];
        if (!guid || node.is_switch()) {
            return;
        }
        claim_port_guid(end, guid, line);
        Guid& known = node.port_guids[end.port - 1];
        if (known && known != guid) {
            diagnostics_.fail(line, "{} has the GUID {:#018x} here, but {:#018x} on line {}",
                              describe(end), guid, known, port_claims_.at(known).line);
        }
        known = guid;
    }

    End find_peer(const PortLine& entry) const {
        const auto found = by_name_.find(entry.peer_name);
        if (found == by_name_.end()) {
            diagnostics_.fail(entry.line,
                              "missing peer: {} leads to {}, which the file does not define",
                              describe(entry.end), quote(entry.peer_name));
        }
        const NodeLine& peer = draft_.nodes[found->second];
        if (entry.peer_port == 0 || entry.peer_port > peer.node.ports) {
            diagnostics_.fail(entry.line, "{} has no port {}: line {} gives it ports 1 to {}",
                              quote(entry.peer_name), entry.peer_port, peer.line, peer.node.ports);
        }
        return {found->second, entry.peer_port};
    }

    // The cable that an earlier line put in `end`, which must lead to `peer`.
    std::optional<size_t> cable_at(End end, End peer, size_t line) const {
        const std::optional<size_t> index = plugs_[end.node][end.port];
        if (index) {
            const Cable& cable = topology_.cables[*index];
            const End other = cable.a == end ? cable.b : cable.a;
            if (other != peer) {
                diagnostics_.fail(
                    line, "{} is used twice: it leads to {} here, but to {} on line {}",
                    describe(end), describe(peer), describe(other), cable_lines_[*index]);
            }
        }
        return index;
    }

    // A link may retrain while it is being discovered, so ends that differ are no contradiction.
    template <typename Part>
    void merge(std::optional<Part>& known, std::optional<Part> said, size_t line, size_t earlier) {
        if (!known || !said) {
            known = known ? known : said;
        } else if (*known != *said) {
            diagnostics_.warn(line, "the cable is {} here, but {} on line {}; taking the lower",
                              name_of(*said), name_of(*known), earlier);
            known = std::min(*known, *said);
        }
    }

    void add_cable(const PortLine& entry) {
        const End end = entry.end;
        const End peer = find_peer(entry);
        if (peer == end) {
            diagnostics_.fail(entry.line, "{} is cabled to itself", describe(end));
        }
        cable_at(peer, end, entry.line);
        if (const auto index = cable_at(end, peer, entry.line)) {
            Rate& rate = topology_.cables[*index].rate;
            merge(rate.width, entry.rate.width, entry.line, cable_lines_[*index]);
            merge(rate.speed, entry.rate.speed, entry.line, cable_lines_[*index]);
        } else {
            plugs_[end.node][end.port] = plugs_[peer.node][peer.port] = topology_.cables.size();
            topology_.cables.push_back({end, peer, entry.rate});
            cable_lines_.push_back(entry.line);
        }
        set_port_guid(end, entry.guid, entry.line);
        set_port_guid(peer, entry.peer_guid, entry.line);
    }

    // The file does not state these, so they give way to any GUID that it does.
    void continue_guid_series() {
        for (size_t index = 0; index < topology_.nodes.size(); index++) {
            Node& node = topology_.nodes[index];
            const Guid guid = draft_.nodes[index].next_in_series;
            if (!node.guid && !port_claims_.contains(guid) &&
                by_guid_.emplace(guid, index).second) {
                node.guid = guid;
            }
        }
    }

    const Draft& draft_;
    Diagnostics& diagnostics_;
    Topology topology_;
    std::unordered_map<std::string_view, size_t> by_name_;
    std::unordered_map<Guid, size_t> by_guid_;
    std::unordered_map<Guid, Claim> port_claims_;
    std::vector<std::vector<std::optional<size_t>>> plugs_;  // the cable, by node and port
    std::vector<size_t> cable_lines_;
};

}  // namespace

Topology resolve(const Draft& draft, Diagnostics& diagnostics) {
    return Resolver(draft, diagnostics).resolve();
}

}  // namespace softib
