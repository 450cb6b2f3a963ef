// SPDX-License-Identifier: GPL-2.0
// Finds invalid, misaligned, contradictory and overlapping LIDs.
#include "topology/lids.hpp"

#include <algorithm>
#include <map>

#include "util/text.hpp"

namespace softib {
namespace {

class LidTable {
public:
    LidTable(Topology& topology, Diagnostics& diagnostics)
        : topology_(topology), diagnostics_(diagnostics) {}

    void add(const LidLine& entry) {
        Node& node = topology_.nodes[entry.port.node];
        const PortId port{entry.port.node, node.is_switch() ? 0 : entry.port.port};
        const auto [known, is_new] = by_port_.emplace(port, &entry);
        if (const LidLine& first = *known->second; !is_new) {
            if (first.lid.base != entry.lid.base) {
                drop(entry, fmt::format("line {} gives it LID {}", first.line, first.lid.base));
            }
        } else if (const std::string reason = why_unusable(entry.lid); !reason.empty()) {
            drop(entry, reason);
        } else {
            std::ranges::fill(owners(entry.lid), &entry);
            node.lids[node.port_index(port.port)] = {static_cast<uint16_t>(entry.lid.base),
                                                     static_cast<uint8_t>(entry.lid.lmc)};
        }
    }

private:
    std::span<const LidLine*> owners(StatedLid lid) {
        return std::span(by_lid_).subspan(lid.base, size_t{1} << lid.lmc);
    }

    std::string why_unusable(StatedLid lid) {
        if (lid.base > max_unicast_lid) {
            return fmt::format("unicast LIDs are 1 to {}", max_unicast_lid);
        }
        if (lid.lmc > max_lmc) {
            return fmt::format("an LMC is at most {}, not {}", max_lmc, lid.lmc);
        }
        if (const unsigned count = 1U << lid.lmc; lid.base % count != 0) {
            return fmt::format("LMC {} needs a multiple of {}", lid.lmc, count);
        }
        for (const LidLine* owner : owners(lid)) {
            if (owner != nullptr) {
                return fmt::format("{} has LID {} on line {}", describe(owner->port),
                                   std::max(lid.base, owner->lid.base), owner->line);
            }
        }
        return {};
    }

    std::string describe(PortId port) const {
        const Node& node = topology_.nodes[port.node];
        return node.is_switch() ? quote(node.name)
                                : fmt::format("port {} of {}", port.port, quote(node.name));
    }

    void drop(const LidLine& entry, std::string_view reason) {
        diagnostics_.warn(entry.line, "ignored LID {} of {}: {}", entry.lid.base,
                          describe(entry.port), reason);
    }

    Topology& topology_;
    Diagnostics& diagnostics_;
    std::map<PortId, const LidLine*> by_port_;
    std::vector<const LidLine*> by_lid_ = std::vector<const LidLine*>(max_unicast_lid + 1);
};

}  // namespace

void assign_lids(Topology& topology, std::span<const LidLine> lines, Diagnostics& diagnostics) {
    for (Node& node : topology.nodes) {
        node.lids.resize(node.end_ports());
    }
    LidTable table(topology, diagnostics);
    for (const LidLine& entry : lines) {
        if (entry.lid.base != 0) {
            table.add(entry);
        }
    }
}

}  // namespace softib
