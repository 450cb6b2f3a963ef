// SPDX-License-Identifier: GPL-2.0
// Values as users write them. A malformed one is a UsageError.
#pragma once

#include "topology/topology.hpp"

namespace softib {

// NODE/N, or a bare NODE.
struct PortName {
    std::string node;
    std::optional<uint8_t> port;
};

// Whether the module takes it for a node or a fabric.
bool is_valid_name(std::string_view name);
std::string to_name(const std::string& text);
PortName to_port_name(const std::string& text);

uint64_t to_number(std::string_view what, std::string_view text, uint64_t least, uint64_t most);

// Hexadecimal, with or without 0x, or in groups as in 0002:c903:00a1:b2c0.
std::optional<Guid> parse_guid(std::string_view text);
Guid to_guid(std::string_view text);

Width to_width(const std::string& text);
Speed to_speed(std::string_view text);

// In bits a second, from tc's units. "off" is zero.
uint64_t to_bit_rate(std::string_view text);
std::string bit_rate_text(uint64_t bits);

// Between an IPv4 or IPv6 address and its 4 or 16 bytes.
std::string to_address(const std::string& text);
std::string address_text(std::string_view bytes);

}  // namespace softib
