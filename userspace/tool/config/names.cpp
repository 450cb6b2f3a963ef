// SPDX-License-Identifier: GPL-2.0
// Collects the names that a configuration file creates, and checks each reference to one.
#include "config/names.hpp"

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

void add_fabric_node_names(Names& names, const Step& step) {
    const Arguments& arguments = step.invocation.arguments;
    const Topology topology = read_topology_file(arguments.text("FILE"), [](std::string_view) {});
    std::set<std::string> taken;
    for (const auto& [name, line] : names) {
        taken.insert(name);
    }
    const std::vector<std::string> nodes = name_nodes(topology, std::move(taken));
    choose_devices(topology, nodes, arguments.find("devices"));
    for (const std::string& node : nodes) {
        add_name(names, node, step.line);
    }
}

// A line may change only nodes that the file creates, because no other change could be undone. The
// exception is a cable to the module's own switch "local": it is removed with the node at its other
// end.
void check_references(const Names& names, const Arguments& arguments, bool has_local_switch) {
    for (const std::string key : {"NAME", "ROUTER", "PORT", "to"}) {
        const auto value = arguments.find(key);
        if (!value) {
            continue;
        }
        const std::string node = to_port_name(*value).node;
        if (!names.contains(node) && !(has_local_switch && key == "to" && node == "local")) {
            throw Error("no earlier line makes {}", quote(node));
        }
    }
}

}  // namespace

Names check_names(const Config& config) {
    Names names;
    Names fabrics;
    bool has_local_switch = false;
    for (const Step& step : config.steps) {
        const Arguments& arguments = step.invocation.arguments;
        config.at(step.line, [&] {
            if (step.creates == ObjectType::Nothing) {
                check_references(names, arguments, has_local_switch);
            } else if (step.creates == ObjectType::Fabric) {
                add_name(fabrics, step.name, step.line);
                working_on(arguments.text("FILE"), [&] { add_fabric_node_names(names, step); });
            } else {
                add_name(names, step.name, step.line);
            }
        });
        has_local_switch |= step.creates == ObjectType::Hca && arguments.find("netdev") == "lo";
    }
    return names;
}

}  // namespace softib
