// SPDX-License-Identifier: GPL-2.0
// `softib switch`, `softib hca` and `softib router`: add, change, delete and list nodes.
#include "cli/listing.hpp"
#include "cli/settings.hpp"
#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "cmd/port.hpp"
#include "module/nodes.hpp"
#include "util/blocked_signals.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

// The keywords of `hca add` that describe its cable.
const std::initializer_list<const char*> cable_keywords{"udp", "port", "local-port",
                                                        "mtu", "key",  "fabric"};

void expect_type(const std::string& name, uint64_t actual, softib_node_type wanted) {
    if (actual != wanted) {
        throw Error("{} is {}, not {}", name, node_type_phrase(actual), node_type_phrase(wanted));
    }
}

Request request_for(softib_command command, const Arguments& arguments) {
    const auto parse = command == SOFTIB_CMD_NODE_NEW ? to_name : to_node;
    return new_request(command).put_string(SOFTIB_A_NODE, parse(arguments.text("NAME")));
}

Request new_node_request(softib_node_type type, const Arguments& arguments) {
    Request request = request_for(SOFTIB_CMD_NODE_NEW, arguments);
    request.put_number<uint8_t>(SOFTIB_A_TYPE, type);
    put_settings(request, arguments);
    if (type == SOFTIB_NODE_HCA && to_flag("device", arguments.find("device").value_or("on"))) {
        request.put_flag(SOFTIB_A_DEVICE);
    }
    return request;
}

void add_router(const Arguments& arguments) {
    Request request = new_node_request(SOFTIB_NODE_ROUTER, arguments);
    Module().change(std::move(request));
}

void add_switch(const Arguments& arguments) {
    const bool listens = arguments.values.contains("listen");
    const bool has_netdev = arguments.values.contains("netdev");
    if (listens && has_netdev) {
        throw UsageError("a switch takes just one of: netdev, listen");
    }
    if (listens && !arguments.values.contains("key")) {
        throw UsageError("listen needs key FILE; make one with 'openssl rand -hex 16 >FILE'");
    }
    allow_only_if(listens, arguments, {"port", "key"}, "a switch with listen");
    allow_only_if(listens || has_netdev, arguments, {"fabric"}, "a switch with netdev or listen");

    // The setting "port" is the other end's, but a listener's is its own.
    Arguments node = arguments;
    node.values.erase("port");
    const auto port = arguments.find("port");
    const uint16_t udp_port = port ? to_number("port", *port, 1, UINT16_MAX) : SOFTIB_UDP_PORT;
    Request request = new_node_request(SOFTIB_NODE_SWITCH, node);
    if (listens) {
        request.put_number<uint16_t>(SOFTIB_A_LOCAL_UDP_PORT, udp_port);
    }
    Module().change(std::move(request));
}

// With udp, the HCA is added together with its cable, or not at all.
void add_hca(const Arguments& arguments) {
    const bool has_cable = arguments.values.contains("udp");
    allow_only_if(has_cable, arguments, cable_keywords, "an HCA with udp");
    Arguments node = arguments;
    Arguments cable;
    for (const char* keyword : cable_keywords) {
        cable.values.insert(node.values.extract(keyword));
    }
    Request request = new_node_request(SOFTIB_NODE_HCA, node);
    if (!has_cable) {
        return Module().change(std::move(request));
    }
    Request cabling = cable_request({.node = node.text("NAME"), .port = 1}, cable);

    Module module;
    const BlockedSignals blocked;
    module.change(std::move(request));
    try {
        module.change(std::move(cabling));
    } catch (const Error& cause) {
        try {
            module.change(request_for(SOFTIB_CMD_NODE_DEL, node));
        } catch (const Error& error) {
            throw Error("{}; {} could not be removed again: {}", cause.what(), node.text("NAME"),
                        error.what());
        }
        throw;
    }
}

template <softib_node_type type>
void set(const Arguments& arguments) {
    Request request = request_for(SOFTIB_CMD_NODE_SET, arguments);
    request.put_number<uint8_t>(SOFTIB_A_TYPE, type);
    put_required_settings(request, arguments);
    Module().change(request);
}

template <softib_node_type type>
void remove(const Arguments& arguments) {
    Request request = request_for(SOFTIB_CMD_NODE_DEL, arguments);
    request.put_number<uint8_t>(SOFTIB_A_TYPE, type);
    Module().change(request);
}

Entry describe(const Reply& node) {
    const NodeType type = node_type_for(node.number(SOFTIB_A_TYPE));
    Entry entry{.line = escape_controls(node.text(SOFTIB_A_NODE)) + ":"};
    entry.json.set("name", node.text(SOFTIB_A_NODE));
    entry.json.set("type", name_of(type));
    entry.copy_guid("guid", node, SOFTIB_A_GUID);
    if (node.number(SOFTIB_A_SYSTEM_GUID) == node.number(SOFTIB_A_GUID)) {
        entry.json.set("system_guid", guid_text(node.number(SOFTIB_A_GUID)));
    } else {
        entry.copy_guid("system_guid", node, SOFTIB_A_SYSTEM_GUID);
    }
    entry.json.set("vendor_id", node.find_number(SOFTIB_A_VENDOR_ID).value_or(0));
    entry.json.set("device_id", node.find_number(SOFTIB_A_DEVICE_ID).value_or(0));
    entry.copy_number("ports", node, SOFTIB_A_PORT_COUNT);
    if (type == NodeType::Hca) {
        entry.add_flag("device", node.has(SOFTIB_A_DEVICE));
    }
    entry.copy_number("lid", node, SOFTIB_A_LID);
    entry.copy_word("fabric", node, SOFTIB_A_FABRIC);
    entry.copy_word("netdev", node, SOFTIB_A_NETDEV);
    entry.copy_number("local_udp_port", node, SOFTIB_A_LOCAL_UDP_PORT);
    entry.copy_number("fabric_number", node, SOFTIB_A_FABRIC_NUMBER);
    if (type == NodeType::Switch) {
        entry.add_flag("elected", node.has(SOFTIB_A_ELECTED));
        entry.add_flag("adaptive", node.find_number(SOFTIB_A_ADAPTIVE) == 1);
    }
    entry.add_quoted("description", node.text(SOFTIB_A_DESCRIPTION));
    return entry;
}

template <softib_node_type type>
void show(const Arguments& arguments) {
    const auto name = arguments.find("NAME");
    const Request request =
        name ? request_for(SOFTIB_CMD_NODE_GET, arguments) : new_request(SOFTIB_CMD_NODE_GET);
    Listing listing(arguments.json);
    Module().dump(request, [&](const Reply& node) {
        if (name) {
            expect_type(*name, node.number(SOFTIB_A_TYPE), type);
        }
        if (node.number(SOFTIB_A_TYPE) == type) {
            listing.add(describe(node));
        }
    });
    listing.print();
}

template <softib_node_type type>
std::vector<Command> verbs(const char* add_summary, const std::vector<Keyword>& add_keywords,
                           void (*add)(const Arguments&)) {
    const Operand name{"NAME", fmt::format("The name of {}", node_type_phrase(type))};
    return {
        {.name = "add",
         .summary = add_summary,
         .operands = {name},
         .keywords = add_keywords,
         .run = add},
        {.name = "set",
         .summary = fmt::format("Change {}", node_type_phrase(type)),
         .operands = {name},
         .keywords = type == SOFTIB_NODE_SWITCH
                         ? settings({"guid", "description", "fabric", "adaptive"})
                         : settings({"guid", "description", "fabric"}),
         .run = set<type>},
        {.name = "delete",
         .summary = fmt::format("Remove {} and its cables", node_type_phrase(type)),
         .operands = {name},
         .run = remove<type>},
        {.name = "show",
         .summary = "List all, or show one",
         .operands = {{.name = name.name, .help = name.help, .optional = true}},
         .run = show<type>},
    };
}

}  // namespace

Command switch_object() {
    std::vector<Keyword> keywords =
        settings({"ports", "netdev", "fabric", "guid", "description", "adaptive"});
    keywords.push_back({"listen", "", "Offer ports over UDP to every host that has the key"});
    keywords.push_back(
        {"port", "N", fmt::format("The UDP port to listen on (default {})", SOFTIB_UDP_PORT)});
    keywords.push_back(settings({"key"}).front());
    return {.name = "switch",
            .summary = "Switches",
            .subcommands = verbs<SOFTIB_NODE_SWITCH>("Make a switch, of 36 ports by default",
                                                     keywords, add_switch)};
}

Command router_object() {
    return {.name = "router",
            .summary = "Routers between subnets",
            .subcommands =
                verbs<SOFTIB_NODE_ROUTER>("Make a router, of 2 ports by default",
                                          settings({"ports", "guid", "description"}), add_router)};
}

Command hca_object() {
    std::vector<Keyword> keywords = settings({"ports", "guid", "description"});
    keywords.push_back({"device", "on|off", "Whether it is an RDMA device (default on)"});
    for (const char* keyword : cable_keywords) {
        keywords.push_back(settings({keyword}).front());
    }
    return {.name = "hca",
            .summary = "Host channel adapters",
            .subcommands = verbs<SOFTIB_NODE_HCA>(
                "Make an HCA, of 1 port by default; with udp, cable it too", keywords, add_hca)};
}

}  // namespace softib
