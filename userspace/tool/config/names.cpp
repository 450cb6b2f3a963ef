// SPDX-License-Identifier: GPL-2.0
// Collects the names that a configuration file creates, and checks each reference to one.
#include "config/names.hpp"

#include "cli/aliases.hpp"
#include "cli/values.hpp"
#include "topology/plan.hpp"
#include "topology/read.hpp"
#include "util/out_of_memory.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

void add_name(Names& names, const std::string& name, size_t line) {
    if (const auto [earlier, is_new] = names.emplace(name, line); !is_new) {
        throw Error("line {} has made {} already", earlier->second, quote(name));
    }
}

void add_fabric_nodes(Names& names, std::vector<Aliases>& nodes, const Step& step) {
    Plan plan = read_plan(step.invocation.arguments, [](std::string_view) {});
    std::set<std::string> taken;
    for (const auto& [name, line] : names) {
        taken.insert(name);
    }
    complete_plan(plan, step.invocation.arguments, std::move(taken));
    for (size_t i = 0; i < plan.names.size(); i++) {
        const Node& node = plan.topology.nodes[i];
        add_name(names, plan.names[i], step.line);
        nodes.push_back({plan.names[i], {node.description}, node.port_guids});
        nodes.back().guids.push_back(node.guid);
    }
}

Aliases aliases_of(const Step& step) {
    const Arguments& arguments = step.invocation.arguments;
    return {step.name,
            {arguments.find("description").value_or("")},
            {parse_guid(arguments.find("guid").value_or("")).value_or(0)}};
}

void require_made(const std::vector<Aliases>& nodes, const std::string& word) {
    try {
        find_by_alias(nodes, word, "node");
    } catch (const Error& error) {
        throw Error("no earlier line makes {}: {}", quote(word), error.what());
    }
}

// A line may change only nodes that the file creates, because no other change could be undone. The
// exception is a cable to the module's own switch "local": it is removed with the node at its other
// end.
void check_references(const Names& names, const std::vector<Aliases>& nodes,
                      const Arguments& arguments, bool has_local_switch) {
    for (const std::string key : {"NAME", "ROUTER", "PORT", "to"}) {
        const auto value = arguments.find(key);
        if (!value) {
            continue;
        }
        const std::string node = to_port_name(*value).node;
        if (!names.contains(node) && !(has_local_switch && key == "to" && node == "local")) {
            require_made(nodes, node);
        }
    }
}

}  // namespace

Names check_names(const Config& config) {
    Names names;
    Names fabrics;
    std::vector<Aliases> nodes;
    bool has_local_switch = false;
    for (const Step& step : config.steps) {
        const Arguments& arguments = step.invocation.arguments;
        config.at(step.line, [&] {
            if (step.creates == ObjectType::Nothing) {
                check_references(names, nodes, arguments, has_local_switch);
            } else if (step.creates == ObjectType::Fabric) {
                add_name(fabrics, step.name, step.line);
                working_on(arguments.text("FILE"), [&] { add_fabric_nodes(names, nodes, step); });
            } else {
                add_name(names, step.name, step.line);
                nodes.push_back(aliases_of(step));
            }
        });
        has_local_switch |= step.creates == ObjectType::Hca && arguments.find("netdev") == "lo";
    }
    return names;
}

}  // namespace softib
