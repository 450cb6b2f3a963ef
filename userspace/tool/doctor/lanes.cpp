// SPDX-License-Identifier: GPL-2.0
// Finds SLs that map to no operational VL, and VLs that are in use but have no arbitration weight.
// A VL that is not in use needs no weight.
#include <algorithm>
#include <set>

#include "doctor/checks.hpp"

namespace softib {
namespace {

// Adds the VLs that SL 0 maps to, because SL 0 is the default of programs and management packets.
void add_default_lanes(const Subnet& subnet, std::map<PortId, std::set<unsigned>>& used) {
    const Snapshot& now = subnet.now;
    for (const PortId ingress : subnet.ports) {
        const Sl2Vl& maps = now.at(ingress).sl2vl;
        if (!now.nodes[ingress.node].is_switch()) {
            if (!maps.empty()) {
                used[ingress].insert(maps[0]);
            }
            continue;
        }
        const size_t ports = now.nodes[ingress.node].ports.size();
        for (unsigned egress = 1; egress <= ports && egress * service_levels < maps.size();
             egress++) {
            if (egress != ingress.port) {
                used[{ingress.node, egress}].insert(maps[egress * service_levels]);
            }
        }
    }
}

// Whether packets wait on the channel, which is the only sign of datagrams and of traffic from
// other hosts. On a device, one of its QPs must also be waiting for a weight.
bool has_packets(const Snapshot& now, Channel channel) {
    const LiveNode& node = now.nodes[channel.port.node];
    return now.at(channel.port).lanes[channel.vl].waiting &&
           (!node.device || std::ranges::any_of(now.qps, [&](const QpStatus& qp) {
               return qp.device == node.name && qp.port == channel.port.port &&
                      qp.wait == SOFTIB_WAIT_LANE_WEIGHT;
           }));
}

void report_unmapped(const Snapshot& now, PortId port, unsigned sl, Findings& findings) {
    findings.add({"no_lane",
                  {now.name(port)},
                  fmt::format("SL {} is in use, but maps to no operational lane, so its packets "
                              "are dropped. Change qos_sl2vl or max_op_vls for opensm.",
                              sl),
                  reload_opensm});
}

}  // namespace

void check_lanes(const Subnet& subnet, Findings& findings) {
    const Snapshot& now = subnet.now;
    std::map<PortId, std::set<unsigned>> used;
    add_default_lanes(subnet, used);
    std::erase_if(
        used, [&](const auto& lanes) { return now.at(lanes.first).state != PortState::Active; });
    for (const auto& [port, lanes] : used) {
        if (!is_operational(now, {port, *lanes.rbegin()})) {
            report_unmapped(now, port, 0, findings);
        }
    }
    for (const Connection& connection : subnet.connections) {
        for (const Channel channel : route_of(now, connection)) {
            used[channel.port].insert(channel.vl);
            if (!is_operational(now, channel)) {
                report_unmapped(now, channel.port, connection.sl, findings);
            }
        }
    }
    for (const PortId port : subnet.ports) {
        const Lanes& lanes = now.at(port).lanes;
        for (unsigned vl = 0; vl < lanes.size(); vl++) {
            if (!lanes[vl].weighted && (used[port].contains(vl) || has_packets(now, {port, vl}))) {
                findings.add({"no_weight",
                              {now.name(port)},
                              fmt::format("VL {0} is in use, but has no weight, so it never sends. "
                                          "Add {0}:64 to qos_vlarb_low for opensm.",
                                          vl),
                              reload_opensm});
            }
        }
    }
}

}  // namespace softib
