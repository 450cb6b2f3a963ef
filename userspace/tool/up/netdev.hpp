// SPDX-License-Identifier: GPL-2.0
// The netdevs that give the devices of `softib up` their IP addresses.
#pragma once

#include <chrono>
#include <vector>

#include "up/subnet.hpp"

namespace softib {

constexpr std::chrono::seconds ready_limit{60};

// A device's port, and the netdev by whose address rdma_cm finds it.
struct AddressedPort {
    std::string device;
    unsigned port;
    std::string netdev;
    std::optional<unsigned> gid_index = {};  // on RoCE, that of the address

    // The path of one of the port's files in sysfs.
    std::string path(std::string_view name) const;
    bool is_active() const;
};

// Waits until udev, if it runs, has named new netdevs and applied its settings to them.
void await_udev();

// Sets net.FAMILY.conf.NETDEV.NAME. It does nothing if the kernel lacks that family.
void set_netdev_sysctl(std::string_view family, std::string_view netdev, std::string_view name,
                       unsigned value);

// Gives the nth netdev the subnet's nth address, and sets it up. It may be repeated.
void assign_addresses(const std::vector<AddressedPort>& ports, IpSubnet subnet);

}  // namespace softib
