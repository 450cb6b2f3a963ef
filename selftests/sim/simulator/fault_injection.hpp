// SPDX-License-Identifier: GPL-2.0
// Sets and clears the module's injected faults on a port, as `softib fault` does.
#pragma once

#include <cmath>
#include "fabric.hpp"

namespace softib::sim {

constexpr uint32_t kPercent = SOFTIB_FAULT_ALWAYS / 100;

struct FaultSpec {
    softib_fault_kind kind;
    bool below = false;
    uint32_t chance = 0;
    uint32_t nth = 0;
    uint32_t seed = 1;
    uint32_t qpn = SOFTIB_ANY;
    uint32_t vl = SOFTIB_ANY;
    std::optional<uint8_t> opcode = {};
    Time time = 0;
    Time period = 0;
    uint32_t value = 0;
    double ber = 0;
    double final_ber = 0;
};

// Returns the module's error message, or an empty string if the fault was set.
inline std::string set_fault(Node& host, softib_port& port, const FaultSpec& fault) {
    softib_fault_spec spec{
        .kind = fault.kind,
        .below = fault.below,
        .chance = fault.chance,
        .nth = fault.nth,
        .seed = fault.seed,
        .qpn = fault.qpn,
        .vl = fault.vl,
        .opcodes = {},
        .time = static_cast<u32>(fault.time / kMicrosecond),
        .period = static_cast<u32>(fault.period / kMicrosecond),
        .value = fault.value,
        .ber = static_cast<u64>(std::llround(fault.ber * SOFTIB_BER_BITS)),
        .final_ber = static_cast<u64>(std::llround(fault.final_ber * SOFTIB_BER_BITS))};
    if (fault.opcode) {
        spec.opcodes[*fault.opcode / 8] = BIT(*fault.opcode % 8);
    }
    if (const char* error = softib_fault_check(&port, &spec)) {
        return error;
    }
    if (!port.faults) {
        softib_faults_attach(
            &port, static_cast<softib_faults*>(kzalloc(sizeof(softib_faults), GFP_KERNEL)));
    }
    reconfigure(host, [&] { softib_fault_set(&port, &spec); });
    return {};
}

inline void clear_faults(Node& host, softib_port& port, softib_fault_kind kind = {}) {
    reconfigure(host, [&] { softib_faults_clear(&port, kind); });
}

}  // namespace softib::sim
