// SPDX-License-Identifier: GPL-2.0
// Finds SLs that map to no operational VL, and VLs that are in use but have no arbitration weight.
// A VL that is not in use needs no weight.
#include <algorithm>

#include "doctor/checks.hpp"

namespace softib {
namespace {

// The VLs in use at each egress port.
class UsedLanes {
public:
    explicit UsedLanes(const Snapshot& now) : now_(now) {}

    // A mask of VLs for each port of the node, from port 1.
    std::vector<uint16_t>& of_node(size_t node) {
        return masks_.try_emplace(node, now_.nodes[node].ports.size()).first->second;
    }
    uint16_t& at(PortId port) { return of_node(port.node)[port.port - 1]; }
    const auto& by_node() const { return masks_; }

private:
    const Snapshot& now_;
    std::map<size_t, std::vector<uint16_t>> masks_;
};

// VL 15 and any higher number are alike in never being operational.
uint16_t mask_of(unsigned vl) {
    return 1U << std::min(vl, data_lanes);
}

// Adds the VLs that SL 0 maps to at Active ports, because SL 0 is the default of programs and
// management packets.
void add_default_lanes(const Subnet& subnet, UsedLanes& used) {
    for (const PortId ingress : subnet.ports) {
        const LiveNode& node = subnet.now.nodes[ingress.node];
        const std::span<const uint8_t> maps = subnet.now.at(ingress).sl2vl.entries();
        std::vector<uint16_t>& masks = used.of_node(ingress.node);
        const auto add = [&](unsigned egress, size_t entry) {
            if (entry < maps.size() && node.ports[egress - 1].state == PortState::Active) {
                masks[egress - 1] |= mask_of(maps[entry]);
            }
        };
        if (!node.is_switch()) {
            add(ingress.port, 0);
            continue;
        }
        for (unsigned egress = 1; egress <= masks.size(); egress++) {
            if (egress != ingress.port) {
                add(egress, egress * service_levels);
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
    UsedLanes used(now);
    add_default_lanes(subnet, used);
    for (const auto& [node, masks] : used.by_node()) {
        for (PortId port{node, 1}; port.port <= masks.size(); port.port++) {
            if (masks[port.port - 1] >> now.at(port).lanes.size() != 0) {
                report_unmapped(now, port, 0, findings);
            }
        }
    }
    for (const Connection& connection : subnet.connections) {
        for (const Channel channel : route_of(now, connection)) {
            used.at(channel.port) |= mask_of(channel.vl);
            if (!is_operational(now, channel)) {
                report_unmapped(now, channel.port, connection.sl, findings);
            }
        }
    }
    for (const PortId port : subnet.ports) {
        const Lanes& lanes = now.at(port).lanes;
        for (unsigned vl = 0; vl < lanes.size(); vl++) {
            if (!lanes[vl].weighted &&
                ((used.at(port) & mask_of(vl)) != 0 || has_packets(now, {port, vl}))) {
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
