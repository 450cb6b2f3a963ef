// SPDX-License-Identifier: GPL-2.0
// Looks up the types and names of nodes, over netlink and in sysfs.
#include "module/nodes.hpp"

#include "util/files.hpp"

namespace softib {

std::string_view node_type_phrase(uint64_t type) {
    if (type == SOFTIB_NODE_ROUTER) {
        return "a router";
    }
    return type == SOFTIB_NODE_SWITCH ? "a switch" : "an HCA";
}

softib_node_type type_of(Module& module, const std::string& name) {
    std::optional<uint64_t> type;
    module.dump(new_request(SOFTIB_CMD_NODE_GET).put_string(SOFTIB_A_NODE, name),
                [&](const Reply& node) { type = node.number(SOFTIB_A_TYPE); });
    if (!type) {
        throw Error("there is no node {}", name);
    }
    return static_cast<softib_node_type>(*type);
}

std::set<std::string> fabrics_of(Module& module) {
    std::set<std::string> names;
    module.dump(new_request(SOFTIB_CMD_FABRIC_GET),
                [&](const Reply& fabric) { names.emplace(fabric.text(SOFTIB_A_FABRIC)); });
    return names;
}

bool is_in_fabric(const Reply& node, const std::optional<std::string>& fabric) {
    return !fabric || (node.has(SOFTIB_A_FABRIC) && node.text(SOFTIB_A_FABRIC) == *fabric);
}

std::vector<std::string> rdma_devices() {
    return entries_of("/sys/class/infiniband");
}

std::set<std::string> names_in_use(Module& module) {
    const std::vector<std::string> devices = rdma_devices();
    std::set<std::string> names(devices.begin(), devices.end());
    module.dump(new_request(SOFTIB_CMD_NODE_GET),
                [&](const Reply& node) { names.emplace(node.text(SOFTIB_A_NODE)); });
    return names;
}

}  // namespace softib
