// SPDX-License-Identifier: GPL-2.0
// Turns what the module has found wrong with a cable into a cause and a remedy.
#include "doctor/checks.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

// A port that has a cable.
struct CableEnd {
    const Snapshot& now;
    const LiveNode& node;
    const LivePort& port;
    const LiveCable& cable;
    std::string name;
};

// " KEYWORD VALUE" for a command, or nothing if the value is the default.
std::string setting(std::string_view keyword, uint64_t value, uint64_t fallback) {
    return value == fallback ? "" : fmt::format(" {} {}", keyword, value);
}

std::string fabric_setting(const LiveCable& cable) {
    return setting("fabric", cable.fabric_number, 0);
}

std::string pairing_settings(const LiveCable& cable) {
    return fabric_setting(cable) +
           (cable.pinned_guid == 0 ? "" : " peer " + guid_text(cable.pinned_guid));
}

// Says where the other end is. The address of a listener's port is only that of its last peer.
std::string location(const LiveCable& cable) {
    if (cable.medium != SOFTIB_MEDIUM_UDP) {
        return "on " + cable.netdev;
    }
    return cable.offered ? fmt::format("that sends to UDP port {}", cable.local_udp_port)
                         : "at " + cable.address;
}

std::string mac_text(uint64_t address) {
    std::string text;
    for (int shift = 40; shift >= 0; shift -= 8) {
        text += fmt::format("{}{:02x}", text.empty() ? "" : ":", address >> shift & 0xff);
    }
    return text;
}

std::string replace_switch_command(std::string_view name, size_t ports, std::string_view settings) {
    return fmt::format("softib switch delete {0} && softib switch add {0} ports {1} {2}",
                       shell_word(name), ports, settings);
}

std::string replace_cable_command(const CableEnd& end, std::string_view settings) {
    return fmt::format("softib cable delete {0} && softib cable add {0} {1}{2}",
                       shell_word(end.name), settings, pairing_settings(end.cable));
}

std::string move_to_master_command(const CableEnd& end) {
    const std::string node = shell_word(end.node.name);
    const std::string netdev = "netdev " + shell_word(end.port.master);
    if (end.cable.offered && end.node.elected) {
        return "softib switch delete " + node;
    }
    if (end.cable.offered) {
        return replace_switch_command(end.node.name, end.node.ports.size(),
                                      netdev + fabric_setting(end.cable));
    }
    if (!end.node.device || end.node.ports.size() > 1) {
        return replace_cable_command(end, netdev);
    }
    // The HCA may be from `rdma link add`, whose cable cannot be deleted.
    const std::string pairing = pairing_settings(end.cable);
    return fmt::format("softib hca delete {0} && rdma link add {0} type softib {1}{2}", node,
                       netdev, pairing.empty() ? "" : " && softib port set " + node + pairing);
}

Problem explain_master(const CableEnd& end) {
    return {"wrong_netdev",
            {end.name},
            fmt::format("{0} is a port of {1}, which takes its frames. Use {1} instead.",
                        end.cable.netdev, end.port.master),
            move_to_master_command(end)};
}

Problem explain_crowded(const CableEnd& end) {
    return {"no_switch",
            {end.name},
            fmt::format("The only other HCAs {} are a pinned pair. Unpin them, on their hosts, and "
                        "a switch is elected.",
                        location(end.cable)),
            "softib port set PORT peer any"};
}

Problem explain_full_switch(const CableEnd& end) {
    const std::string offer = end.cable.medium == SOFTIB_MEDIUM_UDP
                                  ? listen_settings(end.cable)
                                  : "netdev NETDEV" + fabric_setting(end.cable);
    return {"switch_full",
            {end.name},
            fmt::format("The switch {} {} has no free port. Replace it with a larger one, on its "
                        "host.",
                        guid_text(end.port.hint_value), location(end.cable)),
            replace_switch_command("SWITCH", SOFTIB_MAX_PORTS, offer)};
}

// An elected switch gives way to any other switch, so what it has beside it is a pinned pair.
std::string join_subnets_command(const CableEnd& end) {
    if (!end.node.is_switch() && end.cable.pinned_guid != 0) {
        return fmt::format("softib port set {} peer any", shell_word(end.name));
    }
    const auto peer = end.port.peer();
    const LiveNode& hub = peer && !end.node.is_switch() ? end.now.nodes[peer->node] : end.node;
    if (hub.elected) {
        return "softib port set PORT peer any";
    }
    return "softib switch delete " + (hub.is_switch() ? shell_word(hub.name) : "SWITCH");
}

Problem explain_split(const CableEnd& end) {
    return {
        "split_fabric",
        {end.node.name},
        fmt::format("The fabric is split: {} is in another subnet {} with fabric number {}. "
                    "Unpin a pinned pair or delete one of two switches, on its host. Or cable "
                    "the switches together by a pinned port, or give all of one subnet another "
                    "fabric number.",
                    guid_text(end.port.hint_value), location(end.cable), end.cable.fabric_number),
        join_subnets_command(end)};
}

Problem explain_same_guid(const CableEnd& end) {
    return {"duplicate_guid",
            {end.name},
            fmt::format("A host {} has this port's GUID too, {}. Change one of the two, while it "
                        "has no QPs.",
                        location(end.cable), guid_text(end.port.guid)),
            fmt::format("softib {} set {} guid GUID", name_of(end.node.type),
                        shell_word(end.node.name))};
}

Problem explain_same_mac(const CableEnd& end) {
    return {"duplicate_mac",
            {end.name},
            fmt::format("Another host has the MAC address of {}, {}. Change it on one of the two.",
                        end.cable.netdev, mac_text(end.port.hint_value)),
            fmt::format("ip link set {} address MAC", shell_word(end.cable.netdev))};
}

Problem explain_version(const CableEnd& end) {
    return {"version_mismatch",
            {end.name},
            fmt::format("A host {} speaks version {} of the cable protocol, and this one does not. "
                        "Install the same softib on both, and reload the module.",
                        location(end.cable), end.port.hint_value),
            "make && make install && rmmod softib && modprobe softib"};
}

Problem explain_key(const CableEnd& end) {
    const LiveCable& cable = end.cable;
    if (cable.offered) {
        return {"key_mismatch",
                {end.name},
                fmt::format("A host {} has a wrong key, or none. If it should join, copy this "
                            "switch's key file to it, and add its cable again there.",
                            location(cable)),
                fmt::format("softib cable delete PORT && softib cable add PORT udp THIS_HOST{} key "
                            "FILE{}",
                            setting("port", cable.local_udp_port, SOFTIB_UDP_PORT),
                            fabric_setting(cable))};
    }
    const std::string settings = "udp " + cable.address +
                                 setting("port", cable.udp_port, SOFTIB_UDP_PORT) +
                                 setting("local-port", cable.local_udp_port, SOFTIB_UDP_PORT) +
                                 setting("mtu", cable.mtu, SOFTIB_MAX_FRAME) + " key FILE";
    return {"key_mismatch",
            {end.name},
            fmt::format("The host {} has {}. Give both ends the same key file.", location(cable),
                        cable.keyed ? "another key, or none" : "a key, and this cable has none"),
            replace_cable_command(end, settings)};
}

Problem explain_rates(const CableEnd& end) {
    return {"no_common_rate",
            {end.name},
            "The two ends of its cable enable no width, or no speed, in common. Enable them all "
            "again at the end that was restricted.",
            "ibportstate LID PORT width 255 speed 15 espeed 31"};
}

}  // namespace

std::string listen_settings(const LiveCable& cable) {
    return "listen" + setting("port", cable.udp_port, SOFTIB_UDP_PORT) + " key FILE" +
           fabric_setting(cable);
}

std::optional<Problem> explain_hint(const Snapshot& now, PortId port_id) {
    const LivePort& port = now.at(port_id);
    if (!port.cable) {
        return std::nullopt;
    }
    const CableEnd end{now, now.nodes[port_id.node], port, *port.cable, now.name(port_id)};
    if (!port.master.empty()) {
        return explain_master(end);
    }
    // A pinned port waits for its own peer, whether or not others have room for it.
    const Guid pin = end.cable.pinned_guid;
    switch (port.hint) {
    case SOFTIB_HINT_CROWDED:
        return pin == 0 ? std::optional(explain_crowded(end)) : std::nullopt;
    case SOFTIB_HINT_SWITCH_FULL:
        return pin == 0 || pin == port.hint_value ? std::optional(explain_full_switch(end))
                                                  : std::nullopt;
    case SOFTIB_HINT_SPLIT:
        return explain_split(end);
    case SOFTIB_HINT_SAME_GUID:
        return explain_same_guid(end);
    case SOFTIB_HINT_SAME_MAC:
        return explain_same_mac(end);
    case SOFTIB_HINT_VERSION:
        return explain_version(end);
    case SOFTIB_HINT_KEY:
        return explain_key(end);
    case SOFTIB_HINT_NO_RATE:
        return explain_rates(end);
    default:
        return std::nullopt;
    }
}

void check_hints(const Snapshot& now, Findings& findings) {
    std::set<size_t> split_nodes;
    for (const PortId port_id : now.port_ids()) {
        auto problem = explain_hint(now, port_id);
        if (problem &&
            (problem->kind != "split_fabric" || split_nodes.insert(port_id.node).second)) {
            findings.add(std::move(*problem));
        }
    }
}

// Parallel cables to one switch have the same peer GUID too, but they end at different ports.
void check_peer_guids(const Snapshot& now, Findings& findings) {
    std::map<std::tuple<size_t, Guid, unsigned>, std::vector<std::string>> ports_by_peer;
    for (const PortId port_id : now.port_ids()) {
        const auto& cable = now.at(port_id).cable;
        if (now.nodes[port_id.node].is_switch() && now.at(port_id).is_up() && cable &&
            cable->peer_guid != 0) {
            ports_by_peer[{port_id.node, cable->peer_guid, cable->peer_port}].push_back(
                now.name(port_id));
        }
    }
    for (auto& [peer, ports] : ports_by_peer) {
        if (ports.size() > 1) {
            findings.add({"duplicate_guid", std::move(ports),
                          fmt::format("These ports lead to different nodes that have one GUID, {}. "
                                      "Change all but one, on their hosts, while they have no QPs.",
                                      guid_text(std::get<1>(peer))),
                          "softib hca set HCA guid GUID"});
        }
    }
}

}  // namespace softib
