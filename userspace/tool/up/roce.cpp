// SPDX-License-Identifier: GPL-2.0
// `softib up` on RoCE: each device has a macvlan, and all of those are on one dummy netdev. A
// bridge would pass their frames through the firewall's FORWARD chain, where Docker drops them.
#include <net/if.h>

#include "cluster/system.hpp"
#include "config/rdma_link.hpp"
#include "module/nodes.hpp"
#include "up/link_layer.hpp"
#include "util/files.hpp"

namespace softib {
namespace {

// A frame then holds a packet of the largest path MTU.
constexpr unsigned netdev_mtu = 4200;

std::string netdev_name(size_t index) {
    return fmt::format("softib-roce{}", index);
}

bool has_netdev(const std::string& name) {
    return if_nametoindex(name.c_str()) != 0;
}

AddressedPort port_of(const UpRecord& record, size_t index) {
    return {record.devices[index].name, 1, netdev_name(index)};
}

// The name may have passed to a device on another netdev.
bool has_device(const AddressedPort& port) {
    return first_line_of(port.path("gid_attrs/ndevs/0")) == port.netdev;
}

std::vector<UpRecord::Device> plan_devices(UpRequest& request) {
    for (size_t i = 0; i <= request.hcas; i++) {
        if (const std::string name = i == 0 ? up_name : netdev_name(i - 1); has_netdev(name)) {
            throw Error("a netdev {} exists already, and 'softib up' has not made it", name);
        }
    }
    Module module;
    std::vector<UpRecord::Device> devices;
    for (const std::string& name : free_device_names(request.hcas, names_in_use(module))) {
        devices.push_back({name});
    }
    return devices;
}

// udev would replace a random MAC address, and a device's GUID and first GID derive from it.
void create(const UpRequest&, const UpRecord& record) {
    std::string commands = fmt::format("link add {} mtu {} type dummy\n", up_name, netdev_mtu);
    for (size_t i = 0; i < record.devices.size(); i++) {
        const uint32_t host = record.subnet.host(i);
        commands += fmt::format(
            "link add {} link {} address 02:53:{:x}:{:x}:{:x}:{:x} type macvlan mode bridge\n",
            netdev_name(i), up_name, host >> 24, host >> 16 & 0xff, host >> 8 & 0xff, host & 0xff);
    }
    ip("", commands);
    for (size_t i = 0; i < record.devices.size(); i++) {
        require_uninterrupted();
        try {
            add_rdma_link(record.devices[i].name, roce_link_type, netdev_name(i));
        } catch (const KernelError& error) {
            if (error.code() == EADDRINUSE) {
                throw Error("RoCE's UDP port 4791 is in use; if rdma_rxe is loaded, unload it");
            }
            throw;
        }
    }
}

size_t count(const UpRecord& record) {
    size_t found = 0;
    for (size_t i = 0; i < record.devices.size(); i++) {
        found += has_device(port_of(record, i)) ? 1 : 0;
    }
    return found;
}

// The RDMA core adds the GID of a new address later, in a work item.
std::optional<unsigned> find_gid(const AddressedPort& port, uint32_t address) {
    const std::string gid =
        fmt::format("0000:0000:0000:0000:0000:ffff:{:04x}:{:04x}", address >> 16, address & 0xffff);
    for (unsigned index = 0; exists(port.path(fmt::format("gids/{}", index))); index++) {
        if (first_line_of(port.path(fmt::format("gids/{}", index))) == gid &&
            first_line_of(port.path(fmt::format("gid_attrs/types/{}", index))) == "RoCE v2") {
            return index;
        }
    }
    return std::nullopt;
}

std::vector<AddressedPort> configure(const UpRequest&, const UpRecord& record) {
    await_udev();
    set_netdev_sysctl("ipv6", up_name, "disable_ipv6", 1);
    ip("", fmt::format("link set dev {} up\n", up_name));
    std::vector<AddressedPort> ports;
    for (size_t i = 0; i < record.devices.size(); i++) {
        // GID 0 is the link-local address, which is unusable while it is checked for duplicates.
        set_netdev_sysctl("ipv6", ports.emplace_back(port_of(record, i)).netdev, "accept_dad", 0);
    }
    assign_addresses(ports, record.subnet);
    for (size_t i = 0; AddressedPort & port : ports) {
        const auto is_ready = [&, address = record.subnet.host(i++)] {
            port.gid_index = find_gid(port, address);
            return port.gid_index && port.is_active();
        };
        if (!await(ready_limit, is_ready)) {
            throw Error("{} has not become Active with a GID for its address in {} s", port.device,
                        ready_limit.count());
        }
    }
    return ports;
}

// A device would also go with its netdev, but only after this has returned.
void remove(const UpRecord& record) {
    for (size_t i = 0; i < record.devices.size(); i++) {
        if (const AddressedPort port = port_of(record, i); has_device(port)) {
            delete_rdma_link(port.device);
        }
    }
    if (has_netdev(up_name)) {
        ip("", fmt::format("link delete {}\n", up_name));
    }
}

}  // namespace

const LinkLayer roce_layer{plan_devices, create, count, configure, remove};

}  // namespace softib
