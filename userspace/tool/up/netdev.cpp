// SPDX-License-Identifier: GPL-2.0
// Configures netdevs of one machine so that they reach each other through their common link.
#include "up/netdev.hpp"

#include <fcntl.h>

#include "cluster/system.hpp"
#include "util/descriptor.hpp"
#include "util/files.hpp"
#include "util/subprocess.hpp"

namespace softib {

std::string AddressedPort::path(std::string_view name) const {
    return fmt::format("/sys/class/infiniband/{}/ports/{}/{}", device, port, name);
}

bool AddressedPort::is_active() const {
    return first_line_of(path("state")).ends_with("ACTIVE");
}

// The result is ignored, since udev may be busy with other devices for longer.
void await_udev() {
    if (exists("/run/udev/control")) {
        run_program({"udevadm", "settle", "--timeout=20"});
    }
}

void set_netdev_sysctl(std::string_view family, std::string_view netdev, std::string_view name,
                       unsigned value) {
    if (!exists(fmt::format("/proc/sys/net/{}/conf", family))) {
        return;
    }
    const std::string path = fmt::format("/proc/sys/net/{}/conf/{}/{}", family, netdev, name);
    const std::string text = std::to_string(value);
    if (first_line_of(path) != text) {
        const int opened = open(path.c_str(), O_WRONLY | O_CLOEXEC);
        check_call(opened, "open {}", path);
        const Descriptor file(opened, "open");
        check_call(write(file.get(), text.data(), text.size()), "write {}", path);
    }
}

// The RDMA core resolves another device's address by ARP on the link. Only the netdev that has the
// address may answer, and it must accept a request whose sender is an address of this machine.
// Linux uses the higher of a netdev's rp_filter and that of "all", so only 2 overrides strict mode.
void assign_addresses(const std::vector<AddressedPort>& ports, IpSubnet subnet) {
    std::string commands;
    for (size_t i = 0; i < ports.size(); i++) {
        const std::string& netdev = ports[i].netdev;
        set_netdev_sysctl("ipv4", netdev, "arp_ignore", 1);
        set_netdev_sysctl("ipv4", netdev, "arp_filter", 0);
        set_netdev_sysctl("ipv4", netdev, "accept_local", 1);
        set_netdev_sysctl("ipv4", netdev, "rp_filter", 2);
        commands += fmt::format("link set dev {0} up\naddress replace {1}/{2} dev {0}\n", netdev,
                                subnet.address(i), subnet.length);
    }
    ip("", commands);
}

}  // namespace softib
