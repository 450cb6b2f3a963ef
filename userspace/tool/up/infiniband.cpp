// SPDX-License-Identifier: GPL-2.0
// `softib up` on InfiniBand: a managed fabric, and an IPoIB address for each of its devices.
#include <algorithm>

#include "cluster/cluster.hpp"
#include "cluster/nodes.hpp"
#include "cluster/opensm.hpp"
#include "cluster/system.hpp"
#include "module/nodes.hpp"
#include "topology/create.hpp"
#include "up/link_layer.hpp"
#include "util/files.hpp"
#include "util/subprocess.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

void require_opensm() {
    if (!run_program({"opensm", "--version"})) {
        throw Error("opensm is not in PATH; install it, or run 'softib up roce', which needs none");
    }
}

std::vector<UpRecord::Device> plan_devices(UpRequest& request) {
    require_opensm();
    Module module;
    if (fabrics_of(module).contains(up_name)) {
        throw Error("a fabric {} exists already, and 'softib up' has not made it", up_name);
    }
    Plan& plan = request.plan;
    const std::set<std::string> taken = names_in_use(module);
    // The generated topology is one switch, followed by its HCAs.
    for (size_t node = 1; const std::string& name : free_device_names(request.hcas, taken)) {
        plan.topology.nodes[node].name = plan.topology.nodes[node].description = name;
        plan.directives.states_devices = true;
        plan.directives.devices.insert(node++);
    }
    complete_plan(plan, {}, taken);
    if (plan.devices.empty()) {
        throw Error("the topology has no HCA that becomes an RDMA device");
    }
    std::vector<UpRecord::Device> devices;
    for (const size_t node : plan.devices) {
        devices.push_back({plan.names[node], node});
    }
    return devices;
}

void create(const UpRequest& request, const UpRecord&) {
    Module module;
    create_fabric(module, request.plan);
}

// A fabric that is still pending is that of a killed run, and the module is about to remove it.
bool has_fabric() {
    bool found = false;
    Module().dump(new_request(SOFTIB_CMD_FABRIC_GET), [&](const Reply& fabric) {
        found |= fabric.text(SOFTIB_A_FABRIC) == up_name && !fabric.has(SOFTIB_A_PENDING);
    });
    return found;
}

size_t count(const UpRecord& record) {
    std::set<std::string> nodes;
    if (Module::is_loaded() && has_fabric()) {
        Module().dump(new_request(SOFTIB_CMD_NODE_GET), [&](const Reply& node) {
            if (is_in_fabric(node, up_name)) {
                nodes.emplace(node.text(SOFTIB_A_NODE));
            }
        });
    }
    return std::ranges::count_if(record.devices, [&](const UpRecord::Device& device) {
        return nodes.contains(device.name);
    });
}

// A child interface has the same parent and port, and a file `parent`.
AddressedPort find_port(const Plan& plan, const UpRecord::Device& device) {
    const unsigned index = first_cabled_port(plan, {device.name, {device.node}}).value_or(0);
    const std::string directory = fmt::format("/sys/class/infiniband/{}/device/net/", device.name);
    for (const std::string& netdev : entries_of(directory)) {
        if (parse_number(first_line_of(directory + netdev + "/dev_port")) == index &&
            !exists(directory + netdev + "/parent")) {
            return {device.name, index + 1, netdev};
        }
    }
    throw Error("{} has no IPoIB netdev in this network namespace", device.name);
}

// Returns whether it had ended.
bool revive_opensm(Plan plan, const UpRecord& record) {
    auto state = ClusterState::find(up_name);
    if (state && is_opensm_running(*state)) {
        return false;
    }
    require_opensm();
    plan.names.resize(plan.topology.nodes.size());
    for (const UpRecord::Device& device : record.devices) {
        plan.names.at(device.node) = device.name;
        plan.devices.insert(device.node);
    }
    Module module;
    start_opensm(module, state ? *state : ClusterState::create(up_name), plan);
    return true;
}

// IPoIB reports a carrier once the SA has let it join the broadcast group.
void await_carrier(const AddressedPort& port) {
    const std::string path = fmt::format("/sys/class/net/{}/operstate", port.netdev);
    if (!await(ready_limit, [&] { return first_line_of(path) == "up" || !port.is_active(); })) {
        throw Error("{} of {} has not joined IPoIB's broadcast group in {} s", port.netdev,
                    port.device, ready_limit.count());
    }
    if (!port.is_active()) {
        report(fmt::format("warning: {}/{} is not Active, so its address does not work",
                           port.device, port.port));
    }
}

std::vector<AddressedPort> configure(const UpRequest& request, const UpRecord& record) {
    const bool is_new_sm = revive_opensm(request.plan, record);
    await_udev();
    std::vector<AddressedPort> ports;
    for (const UpRecord::Device& device : record.devices) {
        const std::string& netdev = ports.emplace_back(find_port(request.plan, device)).netdev;
        // No link-local address is made, since IPv6's multicast raises error counters.
        set_netdev_sysctl("ipv6", netdev, "addr_gen_mode", 1);
        // The carrier would not show whether the netdev has joined the new SM's group.
        if (is_new_sm) {
            ip("", fmt::format("link set dev {} down\n", netdev));
        }
    }
    assign_addresses(ports, record.subnet);
    std::ranges::for_each(ports, await_carrier);
    return ports;
}

void remove(const UpRecord&) {
    try {
        if (Module::is_loaded()) {
            Module module;
            destroy_fabric(module, up_name);
        }
    } catch (const KernelError& error) {
        if (error.code() != ENOENT) {
            throw;
        }
    }
    remove_cluster(up_name);
}

}  // namespace

const LinkLayer infiniband_layer{plan_devices, create, count, configure, remove};

}  // namespace softib
