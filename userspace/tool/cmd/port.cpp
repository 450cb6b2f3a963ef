// SPDX-License-Identifier: GPL-2.0
// `softib port` and `softib cable`. They share a file because a cable is named by one of its ports,
// and its attributes are reported with the port's.
#include "cmd/port.hpp"

#include <algorithm>
#include <set>

#include "cli/settings.hpp"
#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "module/nodes.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr const char* selection = "NODE|PORT";

void set(const Arguments& arguments) {
    Request request = new_request(SOFTIB_CMD_PORT_SET);
    put_required_settings(request, arguments);
    change_port(std::move(request), arguments);
}

// A width or speed limits the cable here, and elsewhere says what a port supports.
void set_cable(const Arguments& arguments) {
    const Rate limit = to_rate(arguments);
    Arguments others = arguments;
    others.values.erase("width");
    others.values.erase("speed");
    Request request = new_request(SOFTIB_CMD_PORT_SET);
    put_cable_rate(request, limit);
    (limit == Rate{} ? put_required_settings : put_settings)(request, others);
    change_port(std::move(request), arguments);
}

template <bool pulled>
void set_pulled(const Arguments& arguments) {
    change_port(new_request(SOFTIB_CMD_PORT_SET).put_number<uint8_t>(SOFTIB_A_PULLED, pulled),
                arguments);
}

void delete_cable(const Arguments& arguments) {
    change_port(new_request(SOFTIB_CMD_CABLE_DEL), arguments);
}

softib_medium medium_of(const Arguments& arguments) {
    const auto& given = arguments.values;
    if (given.count("to") + given.count("netdev") + given.count("udp") != 1) {
        throw UsageError("a cable needs just one of: to, netdev, udp");
    }
    allow_only_if(given.contains("udp"), arguments, {"port", "local-port", "mtu", "key"},
                  "a udp cable");
    allow_only_if(!given.contains("to"), arguments, {"fabric", "peer"}, "a netdev or udp cable");
    if (given.contains("to")) {
        return SOFTIB_MEDIUM_MEMORY;
    }
    return given.contains("udp") ? SOFTIB_MEDIUM_UDP : SOFTIB_MEDIUM_ETHERNET;
}

void add_cable(const Arguments& arguments) {
    Request request = cable_request(to_port_name(arguments.text("PORT")), arguments);
    Module().change(std::move(request));
}

std::string port_text(const Reply& port, softib_attr node, softib_attr number) {
    return fmt::format("{}/{}", escape_controls(port.text(node)), port.number(number));
}

// The text shows what a port supports only if that is more than it uses.
template <typename Part>
void describe_rate(Entry& entry, const char* key, const char* max_key, std::optional<Part> active,
                   std::optional<Part> highest) {
    entry.add(key, name_of(active.value()));
    if (highest > active) {
        entry.add(max_key, name_of(*highest));
    } else {
        entry.json.set(max_key, name_of(*active));
    }
}

// The states are spelled as in sysfs.
void describe_link(Entry& entry, const Reply& port) {
    entry.add("state", name_or_number({nullptr, "DOWN", "INIT", "ARMED", "ACTIVE"},
                                      port.number(SOFTIB_A_STATE)));
    entry.add("phys_state", name_or_number({nullptr, "Sleep", "Polling", "Disabled",
                                            "PortConfigurationTraining", "LinkUp"},
                                           port.number(SOFTIB_A_PHYS_STATE)));
    const Rate active = rate_in(port, SOFTIB_A_WIDTH, SOFTIB_A_SPEED);
    const Rate highest = rate_in(port, SOFTIB_A_MAX_WIDTH, SOFTIB_A_MAX_SPEED);
    describe_rate(entry, "width", "max_width", active.width, highest.width);
    describe_rate(entry, "speed", "max_speed", active.speed, highest.speed);
}

void describe_cable(Entry& entry, const Reply& port) {
    entry.json.set("medium", name_or_number({nullptr, "memory", "ethernet", "udp"},
                                            port.number(SOFTIB_A_MEDIUM)));
    if (port.has(SOFTIB_A_PEER_NODE)) {
        entry.line += " to " + port_text(port, SOFTIB_A_PEER_NODE, SOFTIB_A_PEER_PORT);
        entry.json.set("peer_node", port.text(SOFTIB_A_PEER_NODE));
        entry.json.set("peer_port", port.number(SOFTIB_A_PEER_PORT));
    } else {
        entry.copy_word("netdev", port, SOFTIB_A_NETDEV);
        if (port.has(SOFTIB_A_ADDRESS)) {
            entry.add("address", address_text(port.bytes(SOFTIB_A_ADDRESS)));
        }
        entry.copy_number("udp_port", port, SOFTIB_A_UDP_PORT);
        entry.copy_number("local_udp_port", port, SOFTIB_A_LOCAL_UDP_PORT);
        entry.copy_number("mtu", port, SOFTIB_A_MTU);
        entry.copy_number("fabric_number", port, SOFTIB_A_FABRIC_NUMBER);
        entry.copy_guid("pinned_guid", port, SOFTIB_A_PINNED_GUID);
        entry.copy_guid("peer_guid", port, SOFTIB_A_PEER_GUID);
        entry.copy_number("peer_port", port, SOFTIB_A_PEER_PORT);
        entry.copy_number("path_mtu", port, SOFTIB_A_PATH_MTU);
        entry.copy_number("rtt_us", port, SOFTIB_A_RTT);
        entry.copy_number("cwnd", port, SOFTIB_A_CWND);
        if (port.number(SOFTIB_A_MEDIUM) == SOFTIB_MEDIUM_UDP) {
            entry.add_flag("keyed", port.has(SOFTIB_A_KEYED));
        }
        entry.add_flag("offered", port.has(SOFTIB_A_OFFERED));
    }
    if (port.has(SOFTIB_A_RATE) && port.number(SOFTIB_A_RATE) != 0) {
        entry.add_rate("rate", port.number(SOFTIB_A_RATE));
    }
    entry.add_flag("pulled", port.has(SOFTIB_A_PULLED) && port.number(SOFTIB_A_PULLED) != 0);
}

void describe_counters(Entry& entry, const Reply& port) {
    Json counters;
    for (const auto& [name, value] : netlink::counters_of(port)) {
        entry.line += fmt::format("\n    {} {}", name, value);
        counters.set(std::string(name).c_str(), value);
    }
    entry.json.set("counters", std::move(counters));
}

void show_ports(const Arguments& arguments) {
    const auto name = arguments.find(selection);
    const bool with_counters =
        arguments.json || arguments.details || (name && to_port_name(*name).port);
    Listing listing(arguments.json);
    dump_ports(arguments, [&](const Reply& port) {
        Entry entry = identify_port(port);
        entry.copy_guid("guid", port, SOFTIB_A_GUID);
        describe_link(entry, port);
        entry.copy_number("lid", port, SOFTIB_A_LID);
        entry.copy_number("lmc", port, SOFTIB_A_LMC);
        if (port.has(SOFTIB_A_PREFIX)) {
            entry.add("gid", gid_text(port.number(SOFTIB_A_PREFIX), port.number(SOFTIB_A_GUID)));
        }
        if (port.has(SOFTIB_A_MEDIUM)) {
            describe_cable(entry, port);
        }
        if (with_counters && port.has(SOFTIB_A_COUNTERS)) {
            describe_counters(entry, port);
        }
        listing.add(entry);
    });
    listing.print();
}

void show_cables(const Arguments& arguments) {
    Listing listing(arguments.json);
    std::set<std::string> far_ends;
    dump_ports(arguments, [&](const Reply& port) {
        if (!port.has(SOFTIB_A_MEDIUM) ||
            far_ends.erase(port_text(port, SOFTIB_A_NODE, SOFTIB_A_PORT)) != 0) {
            return;
        }
        if (port.has(SOFTIB_A_PEER_NODE)) {
            far_ends.insert(port_text(port, SOFTIB_A_PEER_NODE, SOFTIB_A_PEER_PORT));
        }
        Entry entry = identify_port(port);
        describe_cable(entry, port);
        describe_link(entry, port);
        listing.add(entry);
    });
    listing.print();
}

}  // namespace

Request request_for(softib_command command, const PortName& name) {
    Request request = new_request(command);
    request.put_string(SOFTIB_A_NODE, name.node);
    if (name.port) {
        request.put_number<uint8_t>(SOFTIB_A_PORT, *name.port);
    }
    return request;
}

Request cable_request(const PortName& name, const Arguments& arguments) {
    Request request = request_for(SOFTIB_CMD_CABLE_NEW, name);
    request.put_number<uint8_t>(SOFTIB_A_MEDIUM, medium_of(arguments));
    put_settings(request, arguments);
    return request;
}

void change_port(Request request, const Arguments& arguments) {
    const auto [node, port] = to_port_name(arguments.text("PORT"));
    Module module;
    if (const auto type = port ? SOFTIB_NODE_HCA : type_of(module, node); type != SOFTIB_NODE_HCA) {
        throw Error("{0} is {1}: name one of its ports, as in {0}/1", node, node_type_phrase(type));
    }
    request.put_string(SOFTIB_A_NODE, node).put_number<uint8_t>(SOFTIB_A_PORT, port.value_or(1));
    module.change(std::move(request));
}

Entry identify_port(const Reply& port) {
    Entry entry{.line = port_text(port, SOFTIB_A_NODE, SOFTIB_A_PORT) + ":"};
    entry.json.set("node", port.text(SOFTIB_A_NODE));
    entry.json.set("port", port.number(SOFTIB_A_PORT));
    return entry;
}

void dump_ports(const Arguments& arguments, const Module::Visitor& visit) {
    const auto name = arguments.find(selection);
    const Request request = name ? request_for(SOFTIB_CMD_PORT_GET, to_port_name(*name))
                                 : new_request(SOFTIB_CMD_PORT_GET);
    Module().dump(request, visit);
}

Operand one_port() {
    return {"PORT", "NODE/N; an HCA's name alone means its port 1"};
}

Operand some_ports() {
    return {.name = selection, .help = "Only this node, or this NODE/N", .optional = true};
}

Command cable_object() {
    return {.name = "cable",
            .summary = "Cables in memory, over Ethernet and over UDP",
            .subcommands = {
                {.name = "add",
                 .summary = "Cable a port; give one of to, netdev and udp",
                 .operands = {{"PORT", "NODE/N; a name alone means the first free port"}},
                 .keywords = settings({"to", "netdev", "udp", "port", "local-port", "mtu", "key",
                                       "rate", "width", "speed", "fabric", "peer"}),
                 .run = add_cable},
                {.name = "set",
                 .summary = "Change a cable",
                 .operands = {one_port()},
                 .keywords = settings({"rate", "width", "speed"}),
                 .run = set_cable},
                {.name = "pull",
                 .summary = "Take the link down, but remember the cable",
                 .operands = {one_port()},
                 .run = set_pulled<true>},
                {.name = "plug",
                 .summary = "Put a pulled cable back",
                 .operands = {one_port()},
                 .run = set_pulled<false>},
                {.name = "delete",
                 .summary = "Remove a cable",
                 .operands = {one_port()},
                 .run = delete_cable},
                {.name = "show",
                 .summary = "List cables",
                 .operands = {some_ports()},
                 .run = show_cables},
            }};
}

Command port_object() {
    return {.name = "port",
            .summary = "Ports of switches, HCAs and routers",
            .subcommands = {
                {.name = "set",
                 .summary = "Change a port",
                 .operands = {one_port()},
                 .keywords = settings({"fabric", "peer", "width", "speed"}),
                 .run = set},
                {.name = "show",
                 .summary = "List ports, or show one with its counters",
                 .operands = {some_ports()},
                 .run = show_ports},
            }};
}

}  // namespace softib
