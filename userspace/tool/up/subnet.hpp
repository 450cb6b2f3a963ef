// SPDX-License-Identifier: GPL-2.0
// The IPv4 subnet in which `softib up` gives each device an address.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace softib {

struct IpSubnet {
    uint32_t base = 0;
    unsigned length = 0;

    // The address of the device with this index. The first device has the first host address.
    uint32_t host(size_t index) const { return base + index + 1; }
    std::string address(size_t index) const;
    std::string text() const;
    bool overlaps(IpSubnet other) const;
    bool operator==(const IpSubnet&) const = default;
};

// Parses ADDRESS/LENGTH. Throws UsageError unless that is a subnet of unicast addresses.
IpSubnet to_ip_subnet(const std::string& text);

// Returns `wanted`, or else a /24 that is free. Throws Error if the subnet is too small for
// `devices`, or overlaps one of `routes`, which is the output of `ip -4 route`.
IpSubnet choose_ip_subnet(std::optional<IpSubnet> wanted, size_t devices, std::string_view routes);

}  // namespace softib
