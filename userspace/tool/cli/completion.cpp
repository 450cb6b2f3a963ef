// SPDX-License-Identifier: GPL-2.0
// Lists the subcommands, keywords and values that can follow a partial command line.
#include "cli/completion.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "cluster/state.hpp"
#include "module/nodes.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

using Candidates = std::set<std::string>;

constexpr const char* any_file = "/";

// The position in the command tree after the words that are already complete.
struct Position {
    const Command* command;
    std::string object = {};
    size_t operands = 0;
    Candidates keywords = {};
    const Keyword* awaiting_value = nullptr;

    // Advances past `word`. Returns false if the word is not valid at this position.
    bool take(const std::string& word) {
        if (std::exchange(awaiting_value, nullptr) != nullptr) {
            return true;
        }
        const auto child = std::ranges::find(command->subcommands, word, &Command::name);
        const auto keyword = std::ranges::find(command->keywords, word, &Keyword::name);
        if (child != command->subcommands.end()) {
            object = object.empty() ? word : object;
            command = &*child;
        } else if (operands < command->operands.size() && !is_option(word)) {
            operands++;
        } else if (keyword != command->keywords.end()) {
            keywords.insert(word);
            awaiting_value = keyword->value.empty() ? nullptr : &*keyword;
        } else {
            return is_option(word);
        }
        return true;
    }
};

void add_all(Candidates& found, const std::vector<std::string>& names) {
    found.insert(names.begin(), names.end());
}

// A netlink request would load the module, which completion must not do.
void dump_if_loaded(softib_command command, const Module::Visitor& visit) {
    if (Module::is_loaded()) {
        Module().dump(new_request(command), visit);
    }
}

// Adds the nodes of the type that `object` names, or all nodes if `object` is not a node type.
void add_nodes(Candidates& found, const std::string& object) {
    static const std::map<std::string, uint64_t> types{
        {"hca", SOFTIB_NODE_HCA}, {"switch", SOFTIB_NODE_SWITCH}, {"router", SOFTIB_NODE_ROUTER}};
    dump_if_loaded(SOFTIB_CMD_NODE_GET, [&](const Reply& node) {
        if (!types.contains(object) || types.at(object) == node.number(SOFTIB_A_TYPE)) {
            found.emplace(node.text(SOFTIB_A_NODE));
        }
    });
}

// Adds all node names. A node's ports are added only after its full name has been typed, because
// there can be thousands.
void add_ports(Candidates& found, const std::string& partial) {
    dump_if_loaded(SOFTIB_CMD_NODE_GET, [&](const Reply& node) {
        const std::string name(node.text(SOFTIB_A_NODE));
        found.insert(name);
        if (partial == name || partial.starts_with(name + "/")) {
            for (uint64_t port = 1; port <= node.number(SOFTIB_A_PORT_COUNT); port++) {
                found.insert(fmt::format("{}/{}", name, port));
            }
        }
    });
}

// `form` is the placeholder that the help shows for the value, such as NODE|PORT or RATE|off.
void add_values(Candidates& found, const std::string& form, const Position& position,
                const std::string& partial) {
    for (const std::string_view kind : split(form, "|")) {
        if (!kind.empty() && kind[0] >= 'a' && kind[0] <= 'z') {
            found.emplace(kind);
        } else if (kind == "FILE") {
            found.insert(any_file);
        } else if (kind == "PORT") {
            add_ports(found, partial);
        } else if (kind == "NODE") {
            add_nodes(found, "");
        } else if (kind == "DEV") {
            add_ports(found, partial);
            add_all(found, rdma_devices());
        } else if (kind == "HOST") {
            for (const ClusterState& state : ClusterState::all()) {
                add_all(found, state.nodes());
            }
        } else if (kind == "ROUTER") {
            add_nodes(found, "router");
        } else if (kind == "NAME" && position.object == "fabric") {
            dump_if_loaded(SOFTIB_CMD_FABRIC_GET, [&](const Reply& fabric) {
                found.emplace(fabric.text(SOFTIB_A_FABRIC));
            });
        } else if (kind == "NAME" && position.command->name != "add") {
            add_nodes(found, position.object);
        }
    }
}

void add_keywords(Candidates& found, const Position& position) {
    for (const Keyword& keyword : position.command->keywords) {
        if (!position.keywords.contains(keyword.name)) {
            found.insert(keyword.name);
        }
    }
}

Candidates candidates(const Position& position, const std::string& partial) {
    const Command& command = *position.command;
    Candidates found;
    if (position.awaiting_value != nullptr && position.awaiting_value->name == "netdev") {
        add_all(found, entries_of("/sys/class/net"));
    } else if (position.awaiting_value != nullptr) {
        add_values(found, position.awaiting_value->value, position, partial);
    } else if (partial.starts_with('-')) {
        found = {"--details", "--help", "--json"};
        add_keywords(found, position);
    } else if (!command.run) {
        for (const Command& child : command.subcommands) {
            found.insert(child.name);
        }
    } else if (position.operands < command.operands.size()) {
        add_values(found, command.operands[position.operands].name, position, partial);
    } else {
        add_keywords(found, position);
    }
    return found;
}

}  // namespace

void print_completions(const Command& root, const std::vector<std::string>& words) {
    const std::string& partial = words.back();
    Position position{.command = &root};
    for (const std::string& word : std::span(words).first(words.size() - 1)) {
        if (!position.take(word)) {
            return;
        }
    }
    for (const std::string& candidate : candidates(position, partial)) {
        if (candidate == any_file || candidate.starts_with(partial)) {
            fmt::print("{}\n", escape_controls(candidate));
        }
    }
}

}  // namespace softib
