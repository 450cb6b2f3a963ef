// SPDX-License-Identifier: GPL-2.0
// Parses directives as commands of the tool that lack their first operand, and runs them.
#include "topology/directives.hpp"

#include <algorithm>

#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "config/tokenize.hpp"
#include "module/module.hpp"
#include "util/text.hpp"
#include "util/text_file.hpp"

namespace softib {
namespace {

using Words = std::vector<std::string>;

// These verbs change only the node that they name, so a file cannot reach beyond its fabric.
const Command& grammar(bool for_port) {
    static const Command port_commands{
        .name = {},
        .summary = {},
        .subcommands = {with_verbs(cable_object(), {"set", "pull"}),
                        with_verbs(port_object(), {"set"}), with_verbs(qos_object(), {"set"}),
                        with_verbs(fault_object(), {"set"})}};
    static const Command node_commands{
        .name = {},
        .summary = {},
        .subcommands = {with_verbs(switch_object(), {"set"}), with_verbs(route_object(), {"add"}),
                        with_verbs(strict_object(), {"set"})}};
    return for_port ? port_commands : node_commands;
}

// Removes a leading "[N]" from `text`, and returns N, or else zero.
unsigned take_port(std::string_view& text, const Node& node) {
    const size_t close = text.find(']');
    if (!text.starts_with('[') || close == std::string_view::npos) {
        return 0;
    }
    const unsigned port = to_number("the port", text.substr(1, close - 1), 1, node.ports);
    text.remove_prefix(close + 1);
    return port;
}

Invocation parse_without_operand(Words words, bool for_port) {
    constexpr size_t operand_index = 2;
    if (words.size() >= operand_index) {
        words.insert(words.begin() + operand_index, "node");
    }
    Invocation invocation = parse_command(grammar(for_port), words);
    DryRun::check(*invocation.verb, invocation.arguments);
    return invocation;
}

void read_directive(Directives& directives, Node& node, size_t index, const Directive& directive) {
    const std::string ascii = replace_lookalikes(directive.text);
    std::string_view text = ascii;
    const unsigned port = take_port(text, node);
    const Words words = split_words(text);
    if (port == 0 && words.size() == 2 && words[0] == "name") {
        node.name = to_name(words[1]);
    } else if (port == 0 && words.size() == 2 && words[0] == "device") {
        if (node.type != NodeType::Hca) {
            throw Error("only an HCA can be a device");
        }
        directives.states_devices = true;
        if (to_flag("device", words[1])) {
            directives.devices.insert(index);
        }
    } else if (port != 0 && words.size() == 2 && words[0] == "guid") {
        if (node.is_switch()) {
            throw Error("only the port of an HCA or a router has a GUID of its own");
        }
        node.port_guids.at(node.port_index(port)) = to_guid(words[1]);
    } else {
        directives.commands.push_back(
            {directive.line, index, port, parse_without_operand(words, port != 0)});
    }
}

}  // namespace

Directives read_directives(Topology& topology, const std::string& source) {
    Directives directives{.source = source};
    for (size_t index = 0; index < topology.nodes.size(); index++) {
        Node& node = topology.nodes[index];
        for (const Directive& directive : node.directives) {
            at_line(source, directive.line,
                    [&] { read_directive(directives, node, index, directive); });
        }
    }
    return directives;
}

void run_directives(const Directives& directives, const std::vector<std::string>& names) {
    for (const NodeCommand& command : directives.commands) {
        const Command& verb = *command.invocation.verb;
        Arguments arguments = command.invocation.arguments;
        arguments.values[verb.operands[0].name] =
            names[command.node] + (command.port != 0 ? fmt::format("/{}", command.port) : "");
        at_line(directives.source, command.line, [&] { verb.run(arguments); });
    }
}

}  // namespace softib
