// SPDX-License-Identifier: GPL-2.0
// Writes a topology as iblinkinfo and `ibnetdiscover -p` would show it.
#pragma once

#include <array>
#include <map>

#include <fmt/core.h>

#include "topology/topology.hpp"

namespace softib {

// The output of iblinkinfo, of `iblinkinfo -l` and of `ibnetdiscover -p`.
enum class Layout { Headings, Lines, PortsReport };
constexpr std::array layouts{Layout::Headings, Layout::Lines, Layout::PortsReport};

// `cable` is null for a port that is down. Otherwise its end `a` is the row's own.
inline std::string ports_report_row(const Topology& topology, PortId own, const Cable* cable) {
    const auto end = [&](PortId id) {
        constexpr std::array types{"SW", "CA", "RT"};
        const Node& node = topology.nodes[id.node];
        return fmt::format("{} {:5} {:2} {}", types.at(static_cast<size_t>(node.type)),
                           node.lid(id.port).base, id.port, guid_text(node.port_guid(id.port)));
    };
    const std::string& description = topology.nodes[own.node].description;
    if (cable == nullptr) {
        return fmt::format("{} 4x ???{:36}'{}'\n", end(own), "", description);
    }
    return fmt::format("{} {} {} - {} ( '{}' - '{}' )\n", end(own),
                       name_of(cable->rate.width.value_or(Width::X4)),
                       name_of(cable->rate.speed.value_or(Speed::Sdr)), end(cable->b), description,
                       topology.nodes[cable->b.node].description);
}

inline std::string iblinkinfo_row(const Topology& topology, PortId own, const Cable* cable,
                                  bool line_mode) {
    constexpr std::array lane_rates{"2.5 Gbps",          "5.0 Gbps",     "10.0 Gbps",
                                    "10.0 Gbps (FDR10)", "14.0625 Gbps", "25.78125 Gbps",
                                    "53.125 Gbps",       "106.25 Gbps",  "212.5 Gbps"};
    const Node& node = topology.nodes[own.node];
    const std::string guid = guid_text(node.port_guid(own.port));
    std::string row = line_mode ? fmt::format("{} \"{:>30}\" ", guid, node.description)
                                : "      " + (node.is_switch() ? "" : guid + " ");
    row += fmt::format("{:6} {:4}[  ] ==(", node.lid(own.port).base, own.port);
    if (cable == nullptr) {
        return row + "                Down/ Polling)==>             [  ] \"\" ( )\n";
    }
    const Node& peer = topology.nodes[cable->b.node];
    return row +
           fmt::format("{:2}X {:>18} Active/  LinkUp)==>  {}{:6} {:4}[  ] \"{}\" ( )\n",
                       physical_lanes_of(cable->rate.width.value_or(Width::X4)),
                       lane_rates.at(static_cast<size_t>(cable->rate.speed.value_or(Speed::Sdr))),
                       line_mode ? guid_text(peer.port_guid(cable->b.port)) + " " : "",
                       peer.lid(cable->b.port).base, cable->b.port, peer.description);
}

inline std::string to_rows(const Topology& topology, Layout layout) {
    std::map<PortId, Cable> cables;
    for (const Cable& cable : topology.cables) {
        cables[cable.a] = cable;
        cables[cable.b] = {cable.b, cable.a, cable.rate};
    }
    std::string text;
    for (size_t index = 0; index < topology.nodes.size(); index++) {
        const Node& node = topology.nodes[index];
        if (layout == Layout::Headings) {
            text += node.is_switch()             ? "Switch: " + guid_text(node.port_guid(0))
                    : node.type == NodeType::Hca ? "CA:"
                                                 : "Router:";
            text += " " + node.description + ":\n";
        }
        for (unsigned i = 0; i < node.ports; i++) {
            const PortId own{index, layout == Layout::PortsReport ? node.ports - i : i + 1};
            const Cable* cable = cables.contains(own) ? &cables[own] : nullptr;
            text += layout == Layout::PortsReport
                        ? ports_report_row(topology, own, cable)
                        : iblinkinfo_row(topology, own, cable, layout == Layout::Lines);
        }
    }
    return text;
}

}  // namespace softib
