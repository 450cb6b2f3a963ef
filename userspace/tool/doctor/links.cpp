// SPDX-License-Identifier: GPL-2.0
// Why a port is not Active.
#include <algorithm>

#include "doctor/checks.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

Problem explain_wire(const Host& host, const Snapshot& now, End end, const Cabling& cable) {
    const std::string name = now.name(end);
    const std::string netdev = shell_word(cable.netdev);
    Problem problem{"no_peer", {name}, "", ""};
    if (host.netdevs_down.contains(cable.netdev)) {
        problem.text = fmt::format("Its interface {} is down.", cable.netdev);
        problem.command = fmt::format("ip link set {} up", netdev);
    } else if (now.nodes[end.node].roce) {
        problem.text = "Its interface has no carrier.";
        problem.command =
            cable.netdev.empty() ? "rdma link show " + shell_word(name) : "ip link show " + netdev;
    } else if (cable.pinned_guid != 0) {
        problem.text =
            fmt::format("It hears only {}, which does not answer.", guid_text(cable.pinned_guid));
        problem.command = fmt::format("softib port set {} peer any", shell_word(name));
    } else if (now.at(end).crowded) {
        problem.kind = "no_switch";
        problem.text = fmt::format(
            "The other HCAs on {} are cabled to each other. Three hosts need a switch, on any one.",
            cable.netdev);
        std::string free_name = "sw0";
        for (int n = 1; std::ranges::count(now.nodes, free_name, &LiveNode::name) != 0; n++) {
            free_name = fmt::format("sw{}", n);
        }
        problem.command = fmt::format("softib switch add {} netdev {}", free_name, netdev);
    } else if (cable.medium == SOFTIB_MEDIUM_UDP) {
        problem.text = fmt::format(
            "Nothing answers from {}, UDP port {}. Let that through, and add the other end there.",
            cable.address, cable.udp_port);
        problem.command = "softib cable add NODE udp THIS_HOST";
    } else {
        problem.text = fmt::format(
            "No free port with fabric number {} is heard on {}. Add one, on another host.",
            cable.fabric_number, cable.netdev);
        problem.command = "rdma link add ib0 type softib netdev NETDEV";
    }
    if (cable.fabric_number != 0 && problem.kind == "no_switch") {
        problem.command += fmt::format(" fabric {}", cable.fabric_number);
    }
    return problem;
}

// An SMP cannot cross the dead link, so it must start on this side.
std::string enabling(const Snapshot& now, End end) {
    const LiveNode& node = now.nodes[end.node];
    if (node.device) {
        return fmt::format("ibportstate -C {0} -P {1} -D 0 {1} enable", shell_word(node.name),
                           end.port);
    }
    return fmt::format("ibportstate {} {} enable", node.lid, end.port);
}

std::optional<Problem> explain_down(const Host& host, const Snapshot& now, End end,
                                    const Cabling& cable) {
    const std::string name = now.name(end);
    if (now.at(end).disabled) {
        return Problem{"no_peer", {name}, "It was disabled by management.", enabling(now, end)};
    }
    // A cable in memory is pulled at both ends.
    if (cable.pulled && (!cable.peer || end < *cable.peer)) {
        return Problem{
            "no_peer", {name}, "Its cable is pulled.", "softib cable plug " + shell_word(name)};
    }
    // If it is down otherwise, its other end is disabled, or a fault is set: those are reported.
    if (cable.medium == SOFTIB_MEDIUM_MEMORY) {
        return std::nullopt;
    }
    return explain_wire(host, now, end, cable);
}

std::string starting_opensm(const Subnet& subnet) {
    const auto device = std::ranges::find_if(
        subnet.end_ports, [&](End end) { return subnet.now.nodes[end.node].device; });
    return device == subnet.end_ports.end()
               ? "opensm --daemon"
               : "opensm --daemon --guid " + guid_text(subnet.now.at(*device).guid);
}

// One on another host may have gone too, but that does not show here.
bool lacks_manager(const Subnet& subnet, const LivePort& port) {
    const auto home = subnet.owner_of(port.manager_lid);
    return port.unmanaged || (home && !subnet.now.at(*home).runs_manager);
}

}  // namespace

void check_ports(const Host& host, const Snapshot& now, Findings& findings) {
    for (const End end : now.ends()) {
        const LiveNode& node = now.nodes[end.node];
        const LivePort& port = now.at(end);
        if (port.faulty) {
            findings.add({"fault_set",
                          {now.name(end)},
                          "A fault is set, on purpose. 'softib fault show' describes it.",
                          "softib fault clear " + shell_word(node.name)});
        }
        // A second port without a cable is usual.
        if (end.port == 1 && !node.is_switch() &&
            std::ranges::none_of(node.ports, [](const auto& p) { return p.cable.has_value(); })) {
            findings.add({"no_peer",
                          {now.name(end)},
                          "It has no cable.",
                          fmt::format("softib cable add {} to SWITCH", shell_word(node.name))});
        }
        if (port.cable && !port.is_up() && !now.is_spare(end)) {
            if (auto problem = explain_down(host, now, end, *port.cable)) {
                findings.add(std::move(*problem));
            }
        }
    }
}

void check_manager(const Host& host, const Subnet& subnet, Findings& findings) {
    const Snapshot& now = subnet.now;
    const auto manager =
        std::ranges::find_if(subnet.end_ports, [&](End end) { return now.at(end).runs_manager; });
    Problem waiting{"no_manager",
                    {},
                    "The link is up, and waits for a subnet manager.",
                    starting_opensm(subnet)};
    if (manager != subnet.end_ports.end()) {
        waiting.text = fmt::format(
            "The link is up, but the subnet manager on {} has not made it "
            "Active. It may be sweeping still, or be stopped.",
            now.name(*manager));
        waiting.command = wake_opensm;
    }
    for (const End end : subnet.ports) {
        const auto ipoib = host.ipoib.find(now.name(end));
        if (now.at(end).state != PortState::Active) {
            waiting.places.push_back(now.name(end));
        } else if (ipoib != host.ipoib.end() && manager == subnet.end_ports.end() &&
                   lacks_manager(subnet, now.at(end))) {
            findings.add({"no_manager",
                          {ipoib->first},
                          fmt::format("The IPoIB interface {} is up, and needs a subnet manager "
                                      "that keeps running.",
                                      ipoib->second),
                          starting_opensm(subnet)});
        }
    }
    if (!waiting.places.empty()) {
        findings.add(std::move(waiting));
    }
}

}  // namespace softib
