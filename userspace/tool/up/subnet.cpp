// SPDX-License-Identifier: GPL-2.0
// Parses IPv4 subnets, and compares them with the machine's routes.
#include "up/subnet.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr unsigned address_bits = 32;
// A route with a shorter prefix is a default route, or a part of one as VPNs add them.
constexpr unsigned min_length = 8;
constexpr unsigned max_length = 30;

uint64_t size_of(IpSubnet subnet) {
    return uint64_t{1} << (address_bits - subnet.length);
}

std::string dotted(uint32_t address) {
    return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 0xff, address >> 8 & 0xff,
                       address & 0xff);
}

// An address without a length is a subnet of one.
std::optional<IpSubnet> parse(std::string_view text) {
    const auto parts = split(text, "/");
    const auto length = parts.size() == 1 ? address_bits : parse_number(parts[1]).value_or(~0U);
    in_addr address{};
    if (parts.size() > 2 || length > address_bits ||
        inet_pton(AF_INET, std::string(parts[0]).c_str(), &address) != 1) {
        return std::nullopt;
    }
    return IpSubnet{ntohl(address.s_addr), static_cast<unsigned>(length)};
}

// The destination is a line's first word, or its second after a type such as "local".
std::optional<std::string_view> route_within(IpSubnet subnet, std::string_view routes) {
    for (const std::string_view line : split(routes, "\n")) {
        const auto words = split(line, " ");
        const auto route = words.size() < 2 || parse(words[0]) ? parse(words[0]) : parse(words[1]);
        if (route && route->length >= min_length && route->overlaps(subnet)) {
            return line.substr(0, line.find_last_not_of(' ') + 1);
        }
    }
    return std::nullopt;
}

// RFC 2544 reserves 198.18.0.0/15 for tests. Compute nodes take their networks from its start, so
// this searches from its end.
IpSubnet free_subnet(std::string_view routes) {
    constexpr IpSubnet range{0xc6120000, 15};
    for (IpSubnet subnet{0xc613ff00, 24}; subnet.overlaps(range); subnet.base -= size_of(subnet)) {
        if (!route_within(subnet, routes)) {
            return subnet;
        }
    }
    throw Error("all of {} is in use; name a free subnet with 'subnet CIDR'", range.text());
}

}  // namespace

std::string IpSubnet::address(size_t index) const {
    return dotted(host(index));
}

std::string IpSubnet::text() const {
    return fmt::format("{}/{}", dotted(base), length);
}

bool IpSubnet::overlaps(IpSubnet other) const {
    return (base ^ other.base) < std::max(size_of(*this), size_of(other));
}

IpSubnet to_ip_subnet(const std::string& text) {
    const auto subnet = parse(text);
    if (!subnet || subnet->length < min_length || subnet->length > max_length) {
        throw UsageError("subnet must be like 192.168.50.0/24, with a length of {} to {}, not {}",
                         min_length, max_length, quote(text));
    }
    if (const uint32_t host = subnet->base % size_of(*subnet); host != 0) {
        throw UsageError("{} is an address in the subnet {}; give that", text,
                         IpSubnet{subnet->base - host, subnet->length}.text());
    }
    if (const unsigned first = subnet->base >> 24; first == 0 || first == 127 || first >= 224) {
        throw UsageError("a netdev cannot have an address in {}", text);
    }
    return *subnet;
}

IpSubnet choose_ip_subnet(std::optional<IpSubnet> wanted, size_t devices, std::string_view routes) {
    const IpSubnet subnet = wanted ? *wanted : free_subnet(routes);
    if (devices > size_of(subnet) - 2) {
        throw Error("{} has addresses for {} devices, not {}", subnet.text(), size_of(subnet) - 2,
                    devices);
    }
    if (const auto route = route_within(subnet, routes)) {
        throw Error("{} is in use, by the route '{}'", subnet.text(), *route);
    }
    return subnet;
}

}  // namespace softib
