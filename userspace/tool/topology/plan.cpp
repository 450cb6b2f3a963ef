// SPDX-License-Identifier: GPL-2.0
// Chooses the names of a fabric and its nodes, its RDMA devices and its compute nodes.
#include "topology/plan.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "cli/aliases.hpp"
#include "cli/settings.hpp"
#include "cli/values.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

// Whether ibnetdiscover generated the name from a GUID, as in "H-0002c90300a1b2c0".
bool is_guid_label(std::string_view name) {
    return name.size() == 18 && name[1] == '-' && parse_number(name.substr(2), 16);
}

// Every HCA gets a name that would suit a device, so that names do not depend on `devices`.
bool can_keep_name(const Node& node) {
    return is_valid_name(node.name) && !node.name.starts_with('-') && !is_guid_label(node.name) &&
           (node.type != NodeType::Hca || node.name.size() <= SOFTIB_MAX_DEVICE_NAME);
}

// The HCAs of a topology, by their names here and in the file, descriptions and GUIDs.
class HcaFinder {
public:
    HcaFinder(const Topology& topology, const std::vector<std::string>& names) {
        for (size_t i = 0; i < topology.nodes.size(); i++) {
            if (const Node& node = topology.nodes[i]; node.type == NodeType::Hca) {
                indexes_.push_back(i);
                aliases_.push_back({names[i], {node.name, node.description}, node.port_guids});
                aliases_.back().guids.push_back(node.guid);
            }
        }
    }

    size_t find(std::string_view keyword, std::string_view word) const {
        try {
            return indexes_[find_by_alias(aliases_, word, "HCA")];
        } catch (const Error& error) {
            throw Error("{}: {}", keyword, error.what());
        }
    }

private:
    std::vector<size_t> indexes_;
    std::vector<Aliases> aliases_;
};

bool is_host_name(std::string_view name) {
    const auto allowed = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_'; };
    return !name.empty() && name.size() <= SOFTIB_MAX_NAME && name[0] != '-' &&
           name != "localhost" && std::ranges::all_of(name, allowed);
}

// rdma-ndd starts a description with the host's name. Several HCAs have the same one if it is the
// firmware's default, and each of those is a host by itself.
std::vector<ComputeNode> hosts_of(const Topology& topology, const std::vector<std::string>& names) {
    std::map<std::string_view, size_t> uses;
    for (const Node& node : topology.nodes) {
        uses[node.description]++;
    }
    std::vector<ComputeNode> hosts;
    std::map<std::string, size_t> by_name;
    for (size_t i = 0; i < topology.nodes.size(); i++) {
        const Node& node = topology.nodes[i];
        if (node.type != NodeType::Hca) {
            continue;
        }
        std::string name = node.description.substr(0, node.description.find_first_of(" ."));
        if (uses[node.description] > 1 || !is_host_name(name)) {
            name = is_host_name(names[i]) ? names[i] : fmt::format("host{}", i);
        }
        const auto [host, is_new] = by_name.emplace(name, hosts.size());
        (is_new ? hosts.emplace_back(ComputeNode{name}) : hosts[host->second]).hcas.push_back(i);
    }
    return hosts;
}

// The command line overrides what a saved fabric says.
void override_directives(Directives& directives, const std::string& keyword,
                         const std::string& value) {
    for (NodeCommand& command : directives.commands) {
        if (command.invocation.arguments.find(keyword)) {
            command.invocation.arguments.values[keyword] = value;
        }
    }
}

std::string_view name_prefix_for(NodeType type) {
    if (type == NodeType::Router) {
        return "rt";
    }
    return type == NodeType::Switch ? "sw" : "hca";
}

// The first 32 are taken however many ports they have, since verbs need no umad file.
std::set<size_t> first_hcas(const Topology& topology, UmadLimits limits) {
    std::set<size_t> chosen;
    for (size_t i = 0, ports = 0; i < topology.nodes.size() && chosen.size() < limits.devices;
         i++) {
        const Node& node = topology.nodes[i];
        if (node.type != NodeType::Hca || node.ports > SOFTIB_MAX_DEVICE_PORTS) {
            continue;
        }
        ports += node.ports;
        if (ports > limits.ports && chosen.size() >= UmadLimits().devices) {
            break;
        }
        chosen.insert(i);
    }
    return chosen;
}

}  // namespace

std::string fabric_name_for(std::string_view path) {
    std::string name(path.substr(path.rfind('/') + 1, SOFTIB_MAX_NAME));
    std::ranges::replace_if(
        name,
        [](char c) {
            return c != '.' && !is_valid_name({&c, 1});
        },
        '_');
    if (name.starts_with('-')) {
        name[0] = '_';
    }
    return path != "-" && is_valid_name(name) ? name : "fabric";
}

std::vector<std::string> name_nodes(const Topology& topology, std::set<std::string> taken) {
    std::vector<std::string> names;
    names.reserve(topology.nodes.size());
    for (const Node& node : topology.nodes) {
        names.push_back(can_keep_name(node) && taken.insert(node.name).second ? node.name : "");
    }
    std::map<NodeType, size_t> counts;
    for (size_t i = 0; i < names.size(); i++) {
        while (names[i].empty()) {
            const std::string name = fmt::format("{}{}", name_prefix_for(topology.nodes[i].type),
                                                 counts[topology.nodes[i].type]++);
            names[i] = taken.contains(name) ? "" : name;
        }
    }
    return names;
}

std::set<size_t> choose_devices(const Topology& topology, const std::vector<std::string>& names,
                                const std::optional<std::string>& list, UmadLimits limits) {
    if (!list) {
        return first_hcas(topology, limits);
    }
    const HcaFinder hcas(topology, names);
    std::set<size_t> chosen;
    for (const std::string_view word : split(*list, ",")) {
        chosen.insert(hcas.find("devices", word));
    }
    return chosen;
}

std::vector<ComputeNode> choose_compute_nodes(const Topology& topology,
                                              const std::vector<std::string>& names,
                                              std::string_view list) {
    std::vector<ComputeNode> chosen = hosts_of(topology, names);
    if (list != "all") {
        const std::vector<ComputeNode> hosts = std::exchange(chosen, {});
        const HcaFinder hcas(topology, names);
        for (const std::string_view word : split(list, ",")) {
            auto host = std::ranges::find(hosts, word, &ComputeNode::name);
            if (host == hosts.end()) {
                host = std::ranges::find_if(hosts, [hca = hcas.find("nodes", word)](auto& each) {
                    return std::ranges::count(each.hcas, hca) != 0;
                });
            }
            if (std::ranges::count(chosen, *host) == 0) {
                chosen.push_back(*host);
            }
        }
    }
    if (chosen.empty() || chosen.size() > max_compute_nodes) {
        throw Error("nodes: a fabric can have 1 to {} nodes, not {}", max_compute_nodes,
                    chosen.size());
    }
    return chosen;
}

Plan read_plan(const Arguments& arguments, const WarningSink& warn) {
    const std::string& file = arguments.text("FILE");
    allow_only_if(arguments.values.contains("managed"), arguments, {"opensm-config"},
                  "a managed fabric");
    Plan plan{.fabric = to_name(arguments.find("name").value_or(fabric_name_for(file))),
              .bit_rate = to_bit_rate(arguments.find("rate").value_or("off")),
              .topology = read_topology_file(file, warn),
              .adaptive = arguments.values.contains("adaptive"),
              .managed = arguments.values.contains("managed"),
              .opensm_config = arguments.find("opensm-config")};
    plan.directives = read_directives(plan.topology, topology_source(file));
    if (const auto rate = arguments.find("rate")) {
        override_directives(plan.directives, "rate", *rate);
    }
    if (plan.managed && plan.topology.count(NodeType::Router) != 0) {
        throw Error(
            "managed starts one opensm, and a fabric with routers needs one for each subnet");
    }
    return plan;
}

void complete_plan(Plan& plan, const Arguments& arguments, std::set<std::string> taken) {
    const auto devices = arguments.find("devices");
    const auto nodes = arguments.find("nodes");
    plan.names = name_nodes(plan.topology, std::move(taken));
    if (devices || (!nodes && !plan.directives.states_devices)) {
        plan.devices = choose_devices(plan.topology, plan.names, devices, installed_umad_limits());
    } else {
        plan.devices = plan.directives.devices;
    }
    if (nodes) {
        plan.compute_nodes = choose_compute_nodes(plan.topology, plan.names, *nodes);
    }
    for (const ComputeNode& node : plan.compute_nodes) {
        plan.devices.insert(node.hcas.begin(), node.hcas.end());
    }
}

}  // namespace softib
