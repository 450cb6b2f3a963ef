// SPDX-License-Identifier: GPL-2.0
// A fault to inject, and its syntax on the command line. softib.yaml describes the fields.
#pragma once

#include <array>
#include <cstdint>

#include <rdma/softib-netlink.h>

#include "cli/command.hpp"

namespace softib {

// A bitmap of BTH opcodes, as in SOFTIB_FAULT_A_OPCODES.
using Opcodes = std::array<uint8_t, 32>;

struct Fault {
    using Number = std::optional<uint32_t>;

    softib_fault_kind kind = SOFTIB_FAULT_LOSS;
    bool below = false;
    std::optional<Opcodes> opcodes;
    Number chance;
    Number nth;
    Number seed;
    Number qpn;
    Number vl;
    Number time;
    Number period;
    Number value;
    std::optional<uint64_t> ber;
    std::optional<uint64_t> final_ber;
};

std::vector<Keyword> fault_keywords();

// These throw UsageError if the arguments are invalid.
Fault to_fault(const Arguments& arguments);
softib_fault_kind to_fault_kind(std::string_view text);
Opcodes to_opcodes(std::string_view text);

// The arguments of `fault set` that would create this fault.
std::string fault_text(const Fault& fault);
std::string fault_kind_text(softib_fault_kind kind);
std::string opcodes_text(Opcodes opcodes);
// The name of a completion's status, or of an event.
std::string fault_value_text(softib_fault_kind kind, uint32_t value);

}  // namespace softib
