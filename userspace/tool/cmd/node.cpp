// SPDX-License-Identifier: GPL-2.0
// `softib switch`, `softib hca` and `softib router`: add, change, delete and list nodes.
#include "cli/listing.hpp"
#include "cli/settings.hpp"
#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "module/nodes.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

void expect_type(const std::string& name, uint64_t actual, softib_node_type wanted) {
    if (actual != wanted) {
        throw Error("{} is {}, not {}", name, node_type_phrase(actual), node_type_phrase(wanted));
    }
}

Request request_for(softib_command command, const Arguments& arguments) {
    return new_request(command).put_string(SOFTIB_A_NODE, to_name(arguments.text("NAME")));
}

template <softib_node_type type>
void add(const Arguments& arguments) {
    Request request = request_for(SOFTIB_CMD_NODE_NEW, arguments);
    request.put_number<uint8_t>(SOFTIB_A_TYPE, type);
    put_settings(request, arguments);
    if (type == SOFTIB_NODE_HCA && to_flag("device", arguments.find("device").value_or("on"))) {
        request.put_flag(SOFTIB_A_DEVICE);
    }
    Module().change(request);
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
    entry.copy_number("ports", node, SOFTIB_A_PORT_COUNT);
    if (type == NodeType::Hca) {
        entry.add_flag("device", node.has(SOFTIB_A_DEVICE));
    }
    entry.copy_number("lid", node, SOFTIB_A_LID);
    entry.copy_word("fabric", node, SOFTIB_A_FABRIC);
    entry.copy_word("netdev", node, SOFTIB_A_NETDEV);
    entry.copy_number("fabric_number", node, SOFTIB_A_FABRIC_NUMBER);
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
std::vector<Command> verbs(const char* add_summary, const std::vector<Keyword>& add_keywords) {
    const Operand name{"NAME", fmt::format("The name of {}", node_type_phrase(type))};
    return {
        {.name = "add",
         .summary = add_summary,
         .operands = {name},
         .keywords = add_keywords,
         .run = add<type>},
        {.name = "set",
         .summary = fmt::format("Change {}", node_type_phrase(type)),
         .operands = {name},
         .keywords = settings({"guid", "description", "fabric"}),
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
    return {.name = "switch",
            .summary = "Switches",
            .subcommands = verbs<SOFTIB_NODE_SWITCH>(
                "Make a switch, of 36 ports by default",
                settings({"ports", "netdev", "fabric", "guid", "description"}))};
}

Command router_object() {
    return {.name = "router",
            .summary = "Routers between subnets",
            .subcommands = verbs<SOFTIB_NODE_ROUTER>("Make a router, of 2 ports by default",
                                                     settings({"ports", "guid", "description"}))};
}

Command hca_object() {
    std::vector<Keyword> keywords = settings({"ports", "guid", "description"});
    keywords.push_back({"device", "on|off", "Whether it is an RDMA device (default on)"});
    return {.name = "hca",
            .summary = "Host channel adapters",
            .subcommands = verbs<SOFTIB_NODE_HCA>(
                "Make an HCA without cables, of 1 port by default", keywords)};
}

}  // namespace softib
