// SPDX-License-Identifier: GPL-2.0
// Explains why a port is not Active: its cable, its peer, or the lack of a subnet manager.
#include <algorithm>

#include "doctor/checks.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

Problem explain_network_cable(const Host& host, const Snapshot& now, PortId port_id,
                              const LiveCable& cable) {
    const std::string name = now.name(port_id);
    const std::string netdev = shell_word(cable.netdev);
    Problem problem{"no_peer", {name}, "", ""};
    if (host.netdevs_down.contains(cable.netdev)) {
        problem.text = fmt::format("Its interface {} is down.", cable.netdev);
        problem.command = fmt::format("ip link set {} up", netdev);
    } else if (now.nodes[port_id.node].roce) {
        problem.text = "Its interface has no carrier.";
        problem.command =
            cable.netdev.empty() ? "rdma link show " + shell_word(name) : "ip link show " + netdev;
    } else if (cable.pinned_guid != 0) {
        problem.text =
            fmt::format("It hears only {}, which does not answer.", guid_text(cable.pinned_guid));
        problem.command = fmt::format("softib port set {} peer any", shell_word(name));
    } else if (cable.keyed) {
        problem.text = fmt::format(
            "Nothing answers from {}, UDP port {}. Let that through, and add a switch that listens "
            "there, or a cable, with the same key and fabric number {}.",
            cable.address, cable.udp_port, cable.fabric_number);
        problem.command = "softib switch add SWITCH " + listen_settings(cable);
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
    return problem;
}

// The command that enables the port. An SMP cannot cross the disabled link, so it must be sent from
// this side.
std::string enable_port_command(const Snapshot& now, PortId port_id) {
    const LiveNode& node = now.nodes[port_id.node];
    if (node.device) {
        return fmt::format("ibportstate -C {0} -P {1} -D 0 {1} enable", shell_word(node.name),
                           port_id.port);
    }
    return fmt::format("ibportstate {} {} enable", node.lid, port_id.port);
}

std::optional<Problem> explain_down(const Host& host, const Snapshot& now, PortId port_id,
                                    const LiveCable& cable) {
    const std::string name = now.name(port_id);
    if (now.at(port_id).disabled) {
        return Problem{
            "no_peer", {name}, "It was disabled by management.", enable_port_command(now, port_id)};
    }
    // A cable in memory is pulled at both ends.
    if (cable.pulled && (!cable.peer || port_id < *cable.peer)) {
        return Problem{
            "no_peer", {name}, "Its cable is pulled.", "softib cable plug " + shell_word(name)};
    }
    if (cable.medium == SOFTIB_MEDIUM_MEMORY && !cable.peer && !explain_hint(now, port_id)) {
        return Problem{"no_peer",
                       {name},
                       "Its link is down. The other end is in the network namespace that has the "
                       "fabric, so look for the cause there.",
                       "softib doctor"};
    }
    // Any other cable in memory is down because its peer is disabled, a fault is set, or the ends
    // have no rate in common. Those are reported separately.
    if (cable.medium == SOFTIB_MEDIUM_MEMORY) {
        return std::nullopt;
    }
    // check_hints() has reported the cause.
    if (!host.netdevs_down.contains(cable.netdev) && explain_hint(now, port_id)) {
        return std::nullopt;
    }
    return explain_network_cable(host, now, port_id, cable);
}

std::string start_opensm_command(const Subnet& subnet) {
    const auto device = std::ranges::find_if(
        subnet.end_ports, [&](PortId port_id) { return subnet.now.nodes[port_id.node].device; });
    return device == subnet.end_ports.end()
               ? "opensm --daemon"
               : "opensm --daemon --guid " + guid_text(subnet.now.at(*device).guid);
}

// Whether the port was never configured, or the local port at its SM LID no longer runs an SM.
// Whether an SM on another host still runs cannot be seen from here.
bool lacks_sm(const Subnet& subnet, const LivePort& port) {
    const auto sm_port = subnet.owner_of(port.sm_lid);
    return port.unmanaged || (sm_port && !subnet.now.at(*sm_port).is_sm);
}

}  // namespace

void check_ports(const Host& host, const Snapshot& now, Findings& findings) {
    for (const PortId port_id : now.port_ids()) {
        const LiveNode& node = now.nodes[port_id.node];
        const LivePort& port = now.at(port_id);
        if (port.faulty) {
            findings.add({"fault_set",
                          {now.name(port_id)},
                          "A fault is set, on purpose. 'softib fault show' describes it.",
                          "softib fault clear " + shell_word(node.name)});
        }
        // Only a node with no cable at all is reported, because an unused second port is common.
        if (port_id.port == 1 && !node.is_switch() &&
            std::ranges::none_of(node.ports, [](const auto& p) { return p.cable.has_value(); })) {
            findings.add({"no_peer",
                          {now.name(port_id)},
                          "It has no cable.",
                          fmt::format("softib cable add {} to SWITCH", shell_word(node.name))});
        }
        if (port.cable && !port.is_up() && !now.is_unused(port_id)) {
            if (auto problem = explain_down(host, now, port_id, *port.cable)) {
                findings.add(std::move(*problem));
            }
        }
    }
}

void check_sm(const Host& host, const Subnet& subnet, Findings& findings) {
    const Snapshot& now = subnet.now;
    const auto sm = std::ranges::find_if(subnet.end_ports,
                                         [&](PortId port_id) { return now.at(port_id).is_sm; });
    const std::string start_opensm = start_opensm_command(subnet);
    Problem waiting{
        "no_manager", {}, "The link is up, and waits for a subnet manager.", start_opensm};
    if (sm != subnet.end_ports.end()) {
        waiting.text = fmt::format(
            "The link is up, but the subnet manager on {} has not made it "
            "Active. It may be sweeping still, or be stopped.",
            now.name(*sm));
        waiting.command = reload_opensm;
    }
    for (const PortId port_id : subnet.ports) {
        const auto ipoib =
            now.nodes[port_id.node].device ? host.ipoib.find(now.name(port_id)) : host.ipoib.end();
        if (now.at(port_id).state != PortState::Active) {
            waiting.places.push_back(now.name(port_id));
        } else if (ipoib != host.ipoib.end() && sm == subnet.end_ports.end() &&
                   lacks_sm(subnet, now.at(port_id))) {
            findings.add({"no_manager",
                          {ipoib->first},
                          fmt::format("The IPoIB interface {} is up, and needs a subnet manager "
                                      "that keeps running.",
                                      ipoib->second),
                          start_opensm});
        }
    }
    if (!waiting.places.empty()) {
        findings.add(std::move(waiting));
    }
}

}  // namespace softib
