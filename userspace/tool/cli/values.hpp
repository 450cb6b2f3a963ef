// SPDX-License-Identifier: GPL-2.0
// Parses and formats the values on the command line. Each to_*() throws UsageError if its text is
// malformed.
#pragma once

#include "topology/topology.hpp"

namespace softib {

// NODE/N, or a bare NODE.
struct PortName {
    std::string node;
    std::optional<uint8_t> port;
};

// A GID prefix of up to 64 bits.
struct Prefix {
    uint64_t bits;
    uint8_t length;
};

// Whether the module accepts `name` as the name of a node or a fabric.
bool is_valid_name(std::string_view name);
std::string to_name(const std::string& text);
// A node's name, description or GUID. Module finds out which of them it is.
std::string to_node(const std::string& text);
PortName to_port_name(const std::string& text);

uint64_t to_number(std::string_view what, std::string_view text, uint64_t min, uint64_t max);
uint32_t to_qpn(std::string_view text);
// Accepts "on" or "off".
bool to_flag(std::string_view what, std::string_view text);

// Hexadecimal, with or without 0x, or in groups as in 0002:c903:00a1:b2c0.
std::optional<Guid> parse_guid(std::string_view text);
Guid to_guid(std::string_view text);

Width to_width(const std::string& text);
Speed to_speed(std::string_view text);

// These convert between a rate in the units of tc(8) and bits a second. "off" is zero.
uint64_t to_bit_rate(std::string_view text);
std::string bit_rate_text(uint64_t bits);

// These convert between a percentage and parts of SOFTIB_FAULT_ALWAYS.
uint32_t to_chance(std::string_view what, std::string_view text);
std::string chance_text(uint32_t chance);

// These convert between a bit error ratio and the errors in SOFTIB_BER_BITS bits.
uint64_t to_ber(std::string_view what, std::string_view text);
std::string ber_text(uint64_t errors);

// These convert between a time with a unit, of up to an hour, and microseconds.
uint32_t to_microseconds(std::string_view what, std::string_view text);
std::string time_text(uint32_t microseconds);

// These convert between an IPv4 or IPv6 address and its 4 or 16 bytes.
std::string to_address(const std::string& text);
std::string address_text(std::string_view bytes);

// GIDs and prefixes are written as IPv6 addresses are. to_gid() returns the GID's 16 bytes.
std::string to_gid(const std::string& text);
std::string gid_text(uint64_t prefix, Guid guid);
Prefix to_prefix(const std::string& text);
std::string prefix_text(Prefix prefix);

}  // namespace softib
