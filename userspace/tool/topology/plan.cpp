// SPDX-License-Identifier: GPL-2.0
// Chooses the names of a fabric and its nodes, and the HCAs that become RDMA devices.
#include "topology/plan.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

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

// The HCAs that `word` matches. It is tried as a node name, a name in the file, a description and a
// GUID, and the first kind that matches any HCA decides.
std::vector<size_t> find_hcas(const Topology& topology, const std::vector<std::string>& names,
                              std::string_view word) {
    const auto& nodes = topology.nodes;
    const Guid guid = parse_guid(word).value_or(0);
    const std::array<std::function<bool(size_t)>, 4> matchers{
        [&](size_t i) { return names[i] == word; }, [&](size_t i) { return nodes[i].name == word; },
        [&](size_t i) { return nodes[i].description == word; },
        [&](size_t i) {
            return nodes[i].guid == guid || std::ranges::count(nodes[i].port_guids, guid) != 0;
        }};
    std::vector<size_t> found;
    for (const auto& matches : matchers) {
        for (size_t i = 0; i < nodes.size(); i++) {
            if (nodes[i].type == NodeType::Hca && matches(i)) {
                found.push_back(i);
            }
        }
        if (!found.empty()) {
            break;
        }
    }
    return found;
}

std::string_view name_prefix_for(NodeType type) {
    if (type == NodeType::Router) {
        return "rt";
    }
    return type == NodeType::Switch ? "sw" : "hca";
}

std::set<size_t> first_hcas(const Topology& topology) {
    std::set<size_t> chosen;
    for (size_t i = 0; i < topology.nodes.size() && chosen.size() < max_opensm_devices; i++) {
        const Node& node = topology.nodes[i];
        if (node.type == NodeType::Hca && node.ports <= SOFTIB_MAX_DEVICE_PORTS) {
            chosen.insert(i);
        }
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
                                const std::optional<std::string>& list) {
    if (!list) {
        return first_hcas(topology);
    }
    std::set<size_t> chosen;
    for (const std::string_view word : split(*list, ",")) {
        const std::vector<size_t> found = find_hcas(topology, names, word);
        if (found.empty()) {
            throw Error("devices: no HCA has the name, description or GUID {}", quote(word));
        }
        if (found.size() > 1) {
            throw Error("devices: {} fits {} HCAs, such as {} and {}; use a name or a GUID",
                        quote(word), found.size(), names[found[0]], names[found[1]]);
        }
        chosen.insert(found[0]);
    }
    return chosen;
}

}  // namespace softib
